//! What some metrics need beside the text: finding it before any decode, and preparing it as the
//! text is prepared.

use super::scorer::prepare;
use super::{Host, Line, Member, MetricSet, Scoring, meteor, sempos};
use crate::data::nbest::Hypothesis;
use crate::text::alignment::Reordering;
use crate::text::corpus::Corpus;
use crate::text::preparation::Preparation;
use crate::text::side_files::{read_lemma_weights, read_reorderings, read_trees};
use crate::text::tree::head_word_chains;
use crate::util::error::Result;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    Text,
    Alignments,
    Trees,
    /// Of words, which are given as `lemma|class`.
    Classes,
    MeteorProgram,
}

/// One sentence's share. Each part is empty unless a metric needs it.
#[derive(Clone, Copy, Default)]
pub struct Side<'a> {
    /// One for each reference.
    pub reorderings: &'a [Reordering],
    pub tree: &'a str,
    /// Those of all references of the corpus.
    pub classes: &'a [String],
    pub lemma_weights: Option<&'a BTreeMap<String, f32>>,
}

impl<'a> Line<'a> {
    pub(super) fn structure_columns(self) -> impl Iterator<Item = &'a str> {
        self.structure.split("|||").skip(1).map(str::trim_ascii)
    }
}

impl Member {
    /// Whether it needs more of a reference than its text, or of all references together.
    pub(super) fn reads_side_data(&self) -> bool {
        matches!(
            self.metric.needs(),
            Needs::Alignments | Needs::Trees | Needs::Classes
        )
    }

    pub fn reads_alignments(&self) -> bool {
        self.metric.needs() == Needs::Alignments
    }

    /// An external or precomputed metric may do without.
    pub fn needs_references(&self) -> bool {
        self.supplied.is_none() || self.metric.needs() != Needs::Text
    }
}

impl Scoring {
    /// Adds to a corpus, which has its source by now, what the metrics read beside the references.
    pub fn add_side_data(&self, mut corpus: Corpus, references: &[PathBuf]) -> Result<Corpus> {
        let metrics = MetricSet::new(self)?;
        let is_needed = |needs| {
            metrics
                .members()
                .iter()
                .any(|member| member.metric.needs() == needs)
        };
        if is_needed(Needs::MeteorProgram) {
            meteor::check_program(self.meteor_jar.as_deref())?;
        }
        if is_needed(Needs::Alignments) {
            corpus.side.reorderings = read_reorderings(&mut corpus, references, &self.side_files)?;
        }
        if is_needed(Needs::Trees) {
            corpus.side.trees = read_trees(&corpus, references)?;
        }
        if let Some(path) = self
            .side_files
            .lemma_weights
            .as_ref()
            .filter(|_| is_needed(Needs::Classes))
        {
            corpus.side.lemma_weights = read_lemma_weights(path)?;
        }
        Ok(corpus)
    }
}

/// The side data as it is after one preparation.
#[derive(Default)]
pub struct SideView {
    /// The steps that leave a tree a tree.
    preparation: Preparation,
    trees: Vec<String>,
    classes: Vec<String>,
}

impl SideView {
    /// For the members that have this preparation, which `references` have had.
    pub fn new(
        metrics: &MetricSet,
        preparation: &Preparation,
        references: &[Vec<String>],
        corpus: &Corpus,
        host: &Host,
    ) -> Result<Self> {
        let mut view = Self::default();
        for member in metrics
            .members()
            .iter()
            .filter(|member| member.preparation == *preparation)
        {
            match member.metric.needs() {
                Needs::Classes => view.classes = sempos::classes(references)?,
                Needs::Trees => {
                    view.preparation.filter = preparation.filter.clone();
                    view.preparation.lowercase = preparation.lowercase;
                    let trees = vec![corpus.side.trees.iter().map(Cow::from).collect()];
                    view.trees = prepare(&view.preparation, host, trees)?
                        .into_iter()
                        .flatten()
                        .map(Cow::into_owned)
                        .collect();
                    let check = |tree: &String| head_word_chains(tree).map(drop);
                    view.trees
                        .iter()
                        .try_for_each(check)
                        .map_err(|error| error.detail("after the filter"))?;
                }
                Needs::MeteorProgram if member.supplied.is_none() => meteor::check_program(None)?,
                _ => {}
            }
        }
        Ok(view)
    }

    /// Each hypothesis' structure; none at all unless a metric reads them.
    pub fn structures<'a>(
        &self,
        hypotheses: &[Vec<Hypothesis<'a>>],
        corpus: &Corpus,
        host: &Host,
    ) -> Result<Vec<Vec<Cow<'a, str>>>> {
        let of_sentence = |sentence: &Vec<Hypothesis<'a>>| {
            if corpus.side.has_structure() {
                sentence
                    .iter()
                    .map(|hypothesis| hypothesis.structure.into())
                    .collect()
            } else {
                Vec::new()
            }
        };
        prepare(
            &self.preparation,
            host,
            hypotheses.iter().map(of_sentence).collect(),
        )
    }

    pub fn of<'a>(&'a self, sentence: usize, corpus: &'a Corpus) -> Side<'a> {
        Side {
            reorderings: corpus
                .side
                .reorderings
                .get(sentence)
                .map_or(&[], Vec::as_slice),
            tree: self.trees.get(sentence).map_or("", String::as_str),
            classes: &self.classes,
            lemma_weights: Some(&corpus.side.lemma_weights),
        }
    }
}

/// In a file of translations, the structure follows the text after `|||`.
pub fn with_structure_apart(hypothesis: Hypothesis<'_>) -> Hypothesis<'_> {
    match hypothesis
        .text
        .find("|||")
        .map(|at| hypothesis.text.split_at(at))
    {
        Some((text, structure)) if hypothesis.structure.is_empty() => Hypothesis {
            text: text.trim_ascii_end(),
            structure,
            ..hypothesis
        },
        _ => hypothesis,
    }
}
