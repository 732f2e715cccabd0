//! What some metrics read beside the references: their alignments, their trees, and weights of lemmas.

use super::alignment::Reordering;
use super::corpus::{Corpus, fit, mismatch, read_with};
use super::tree::head_word_chains;
use super::{squeeze, word_count};
use crate::util::error::{Result, excerpt, refuse};
use crate::util::files;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The files that only Moses' `--scconfig` names.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SideFiles {
    /// In place of `REFERENCE.align`, in the order of the references.
    pub alignments: Vec<PathBuf>,
    /// In place of the corpus' own source.
    pub source: Option<PathBuf>,
    pub lemma_weights: Option<PathBuf>,
}

/// Each part is empty unless a metric reads it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SideData {
    /// For each sentence, one for each reference.
    pub reorderings: Vec<Vec<Reordering>>,
    pub trees: Vec<String>,
    pub lemma_weights: BTreeMap<String, f32>,
}

impl SideData {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Alignments or trees that the `earlier` data lacks are those of a metric that has been added.
    pub fn contradicts(&self, earlier: &Self) -> bool {
        self.lemma_weights != earlier.lemma_weights
            || !earlier.reorderings.is_empty() && self.reorderings != earlier.reorderings
            || !earlier.trees.is_empty() && self.trees != earlier.trees
    }

    /// Whether hypotheses must come with their alignments or trees.
    pub fn has_structure(&self) -> bool {
        !self.reorderings.is_empty() || !self.trees.is_empty()
    }
}

impl SideFiles {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The file beside a reference that holds its alignments or trees.
fn beside(reference: &Path, ending: &str, contents: &str) -> Result<PathBuf> {
    let path = PathBuf::from(format!("{}.{ending}", reference.display()));
    if !path.exists() {
        refuse!("there is no {}, which the metric reads beside the references", path.display(); "put there {contents}, a line for each sentence");
    }
    Ok(path)
}

fn line_for_each(corpus: &Corpus, lines: Vec<String>, path: &Path, reference: &Path) -> Result<Vec<String>> {
    fit(lines, corpus.len()).map_err(|count| mismatch(path, count, reference, corpus.len()))
}

pub fn read_reorderings(
    corpus: &mut Corpus,
    references: &[PathBuf],
    given: &SideFiles,
) -> Result<Vec<Vec<Reordering>>> {
    let sources = match &given.source {
        Some(path) => corpus.clone().with_source(path, 0, &references[0])?.sources,
        None if corpus.sources.is_empty() => {
            refuse!("a metric of word order needs the source sentences"; "name them with --source, or for Moses' programs with `--scconfig source:FILE`")
        }
        None => corpus.sources.clone(),
    };
    corpus.reach(sources.len());
    let read = |path: &Path| {
        let lines = read_with(path, |line| Ok(squeeze(line).into_owned()))?;
        line_for_each(corpus, lines, path, &references[0])
    };
    if given.alignments.len() > references.len() {
        refuse!("refalign names {} files for {} reference(s)", given.alignments.len(), references.len(); "give one alignment for each reference, in their order");
    }
    let paths = if given.alignments.is_empty() {
        let contents = "each reference's word alignment with the source, as in `0-0 1-2 2-1`";
        references.iter().map(|reference| beside(reference, "align", contents)).collect::<Result<_>>()?
    } else {
        given.alignments.clone()
    };
    // The corpus leaves out blank references, and with them which file each of the others came from.
    let has_blanks = corpus.references.iter().any(|texts| texts.len() < references.len());
    let mut reorderings = vec![Vec::new(); corpus.len()];
    for (at, path) in paths.iter().enumerate() {
        let targets = match has_blanks {
            true => read(&references[at])?,
            false => corpus.references.iter().map(|texts| texts[at].clone()).collect(),
        };
        for (sentence, alignment) in read(path)?.iter().enumerate() {
            let parsed = Reordering::parse(alignment, word_count(&sources[sentence]), word_count(&targets[sentence]));
            reorderings[sentence].push(parsed.map_err(|error| error.in_file(path).on_line(sentence + 1))?);
        }
    }
    Ok(reorderings)
}

pub fn read_trees(corpus: &Corpus, references: &[PathBuf]) -> Result<Vec<String>> {
    let [reference] = references else {
        refuse!("hwcm reads one reference, not {}", references.len(); "name only the one whose trees are in REFERENCE.trees")
    };
    let path = beside(reference, "trees", "its dependency trees, as in `[root [subj [N dogs]] [V bark]]`")?;
    let trees = read_with(&path, |line| head_word_chains(line).map(|_| squeeze(line).into_owned()))?;
    line_for_each(corpus, trees, &path, reference)
}

pub fn read_lemma_weights(path: &Path) -> Result<BTreeMap<String, f32>> {
    let mut weights = BTreeMap::new();
    files::for_each_line(path, |_, line| {
        let weight = |text: &str| text.parse::<f32>().ok().filter(|weight| (0.0..=1e6).contains(weight));
        match line.split_ascii_whitespace().take(3).collect::<Vec<_>>()[..] {
            [] => {}
            [lemma, number] if let Some(weight) = weight(number) => _ = weights.insert(lemma.to_owned(), weight),
            _ => {
                refuse!("`{}` is not a lemma and its weight", excerpt(line); "write the lemma, a tab, and a number from 0 to 1000000")
            }
        }
        Ok(())
    })?;
    Ok(weights)
}
