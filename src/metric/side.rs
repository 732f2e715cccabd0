//! This file handles the alignments, trees and word classes that some metrics need beside the text.
//! They are read before any decode, and prepared as the text is.

use super::definition::SentenceSideData;
use super::preparing::{into_owned, prepare};
use super::{Host, MetricSet, Needs, Scoring, meteor, sempos};
use crate::data::nbest::Hypothesis;
use crate::text::corpus::Corpus;
use crate::text::preparation::Preparation;
use crate::text::side_files::{read_lemma_weights, read_reorderings, read_trees};
use crate::text::tree::head_word_chains;
use crate::util::error::Result;
use std::borrow::Cow;
use std::path::PathBuf;

impl Scoring {
    /// Adds to a corpus what the metrics read beside the references. The corpus must already have
    /// its source.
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
        if is_needed(Needs::Classes)
            && let Some(path) = &self.side_files.lemma_weights
        {
            corpus.side.lemma_weights = read_lemma_weights(path)?;
        }
        Ok(corpus)
    }
}

/// This is the side data as it is after one preparation.
#[derive(Default)]
pub struct SideView {
    /// This holds only those steps of the text's preparation that keep a tree's brackets intact.
    preparation: Preparation,
    trees: Vec<String>,
    classes: Vec<String>,
}

impl SideView {
    /// Prepares the side data for the members that have this preparation. The `references` have
    /// already had it.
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
                Needs::Classes => view.classes = sempos::classes(references, corpus)?,
                Needs::Trees => {
                    view.preparation.filter = preparation.filter.clone();
                    view.preparation.lowercase = preparation.lowercase;
                    let trees = vec![corpus.side.trees.iter().map(Cow::from).collect()];
                    view.trees = into_owned(prepare(&view.preparation, host, trees)?).concat();
                    for tree in &view.trees {
                        head_word_chains(tree).map_err(|error| error.detail("after the filter"))?;
                    }
                }
                Needs::MeteorProgram if member.supplied.is_none() => meteor::check_program(None)?,
                _ => {}
            }
        }
        Ok(view)
    }

    /// Prepares the alignment or tree of each hypothesis. Every sentence's list is empty unless a
    /// metric reads them.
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

    pub fn of<'a>(&'a self, sentence: usize, corpus: &'a Corpus) -> SentenceSideData<'a> {
        SentenceSideData {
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

/// Separates a line of a file of translations into its text and the alignment or tree that follows
/// `|||`.
pub fn with_structure_apart(hypothesis: Hypothesis<'_>) -> Hypothesis<'_> {
    match hypothesis.text.find("|||") {
        Some(at) if hypothesis.structure.is_empty() => Hypothesis {
            text: hypothesis.text[..at].trim_ascii_end(),
            structure: &hypothesis.text[at..],
            ..hypothesis
        },
        _ => hypothesis,
    }
}
