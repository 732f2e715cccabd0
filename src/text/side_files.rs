//! This module reads what some metrics need beside the references: their alignments, their trees,
//! and weights of lemmas.

use super::alignment::Reordering;
use super::corpus::Corpus;
use super::lines::{fit, mismatch, read_with};
use super::tree::head_word_chains;
use super::{squeeze, word_count};
use crate::util::error::{Result, excerpt, refuse};
use crate::util::files;
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// These are the files that only Moses' `--scconfig` names.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SideFiles {
    /// These replace the files `REFERENCE.align`, in the order of the references.
    pub alignments: Vec<PathBuf>,
    /// This replaces the corpus' own source.
    pub source: Option<PathBuf>,
    pub lemma_weights: Option<PathBuf>,
}

impl SideFiles {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// Finds the file beside a reference that holds its alignments or trees. `contents` describes them
/// for the message if the file is missing.
fn beside(reference: &Path, ending: &str, contents: &str) -> Result<PathBuf> {
    let path = PathBuf::from(format!("{}.{ending}", reference.display()));
    if !path.exists() {
        refuse!(
            format!(
                "there is no {}, which the metric reads beside the references",
                path.display()
            ),
            "put there {contents}, a line for each sentence"
        );
    }
    Ok(path)
}

fn line_for_each(
    corpus: &Corpus,
    lines: Vec<String>,
    path: &Path,
    reference: &Path,
) -> Result<Vec<String>> {
    fit(lines, corpus.len()).map_err(|count| mismatch(path, count, reference, corpus.len()))
}

/// Returns the words of a decoder's input that its alignments count, without further columns or
/// markup.
fn translated_words(source: &str) -> Result<String> {
    static TAG: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("</?[A-Za-z][^<>]*>").expect("a fixed pattern"));
    if source.contains('\n') || source.starts_with("(((") {
        refuse!(
            "a metric of word order needs the source's words, and this input is lattices, \
             networks or forests",
            "use `pmo mert-moses`, and name the plain sentences with `--scconfig source:FILE`"
        );
    }
    let text = source.split('\t').next().unwrap_or_default();
    // A tag that nothing closes, such as `<unk>`, is a word.
    let has_markup = text.contains("</") || text.contains("/>");
    Ok(if has_markup {
        TAG.replace_all(text, " ").into_owned()
    } else {
        text.to_owned()
    })
}

pub fn read_reorderings(
    corpus: &mut Corpus,
    references: &[PathBuf],
    given: &SideFiles,
) -> Result<Vec<Vec<Reordering>>> {
    let sources = match &given.source {
        Some(path) => corpus.clone().with_source(path, 0, &references[0])?.sources,
        None if corpus.sources.is_empty() => {
            refuse!(
                "a metric of word order needs the source sentences",
                "name them with --source, or for Moses' programs with `--scconfig source:FILE`"
            )
        }
        None => corpus
            .sources
            .iter()
            .map(|source| translated_words(source))
            .collect::<Result<_>>()?,
    };
    corpus.reach(sources.len());
    let read = |path: &Path| {
        let lines = read_with(path, |line| Ok(squeeze(line).into_owned()))?;
        line_for_each(corpus, lines, path, &references[0])
    };
    if given.alignments.len() > references.len() {
        refuse!(
            format!(
                "refalign names {} files for {} reference(s)",
                given.alignments.len(),
                references.len()
            ),
            "give one alignment for each reference, in their order"
        );
    }
    let paths = if given.alignments.is_empty() {
        let contents = "each reference's word alignment with the source, as in `0-0 1-2 2-1`";
        references
            .iter()
            .map(|reference| beside(reference, "align", contents))
            .collect::<Result<_>>()?
    } else {
        given.alignments.clone()
    };
    // The corpus leaves out blank references, so if there are any, a reference's position no longer
    // tells which file it came from. The reference files are then read again.
    let has_blanks = corpus
        .references
        .iter()
        .any(|texts| texts.len() < references.len());
    let mut reorderings = vec![Vec::new(); corpus.len()];
    for (at, path) in paths.iter().enumerate() {
        let targets = if has_blanks {
            read(&references[at])?
        } else {
            corpus
                .references
                .iter()
                .map(|texts| texts[at].clone())
                .collect()
        };
        for (sentence, alignment) in read(path)?.iter().enumerate() {
            let parsed = Reordering::parse(
                alignment,
                word_count(&sources[sentence]),
                word_count(&targets[sentence]),
            );
            reorderings[sentence]
                .push(parsed.map_err(|error| error.in_file(path).on_line(sentence + 1))?);
        }
    }
    Ok(reorderings)
}

pub fn read_trees(corpus: &Corpus, references: &[PathBuf]) -> Result<Vec<String>> {
    let [reference] = references else {
        refuse!(
            format!("hwcm reads one reference, not {}", references.len()),
            "name only the one whose trees are in REFERENCE.trees"
        )
    };
    let path = beside(
        reference,
        "trees",
        "its dependency trees, as in `[root [subj [N dogs]] [V bark]]`",
    )?;
    let trees = read_with(&path, |line| {
        head_word_chains(line).map(|_| squeeze(line).into_owned())
    })?;
    line_for_each(corpus, trees, &path, reference)
}

pub fn read_lemma_weights(path: &Path) -> Result<BTreeMap<String, f32>> {
    let mut weights = BTreeMap::new();
    files::for_each_line(path, |_, line| {
        let weight = |text: &str| {
            text.parse::<f32>()
                .ok()
                .filter(|weight| (0.0..=1e6).contains(weight))
        };
        let words: Vec<&str> = line.split_ascii_whitespace().take(3).collect();
        match (&words[..], words.last().and_then(|last| weight(last))) {
            ([], _) => {}
            (&[lemma, _], Some(weight)) => _ = weights.insert(lemma.to_owned(), weight),
            _ => {
                refuse!(
                    format!("`{}` is not a lemma and its weight", excerpt(line)),
                    "write the lemma, a tab, and a number from 0 to 1000000"
                )
            }
        }
        Ok(())
    })?;
    Ok(weights)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn alignments_count_the_words_that_are_translated() {
        for (source, words) in [
            ("a <unk> c", 3),
            ("a b\tnews 2020", 2),
            (r#"a <n translation="x y">b</n> <wall/> c"#, 3),
            (r#"<seg id="3" grammar="g/3.gz"> a b </seg>"#, 2),
        ] {
            assert_eq!(
                word_count(&translated_words(source).unwrap()),
                words,
                "{source}"
            );
        }
        assert!(translated_words("((('a',1,1),),)").is_err());
        assert!(translated_words("a 0.5 b 0.5\n").is_err());
    }
}
