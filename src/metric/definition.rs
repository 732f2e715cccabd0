//! This file defines the trait that every metric implements, and the text that a metric is given.

use super::external::MetricProtocol;
use crate::check::lists::metrics::Declaration;
use crate::data::matrix::Columns;
use crate::text::Token;
use crate::text::alignment::Reordering;
use crate::text::edits::AnnotatedSentence;
use crate::text::preparation::Preparation;
use crate::util::error::Result;
use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;

/// This is a hypothesis or a reference after the text settings have been applied to it.
#[derive(Clone, Copy, Default)]
pub struct PreparedText<'a> {
    /// This is the text before a built-in tokeniser has split it.
    pub text: &'a str,
    pub tokens: &'a [Token],
    /// A metric that a program or the list supplies finds its score or its statistics here.
    pub supplied: &'a [f64],
    /// These are the columns that follow the text, such as an alignment or a tree.
    pub structure: &'a str,
}

/// A segment holds what one sentence's hypotheses are measured against.
pub struct Segment<'a> {
    /// There is always a reference. A sentence that has none gets an empty one.
    pub references: &'a [PreparedText<'a>],
    /// Every token of the references and of the hypotheses is less than this.
    pub vocabulary_size: usize,
    pub annotation: Option<&'a AnnotatedSentence>,
    pub side: SentenceSideData<'a>,
    /// A metric sets this when it had to stop its search before it had measured a hypothesis.
    pub search_was_cut_short: &'a Cell<bool>,
}

/// This function writes the statistics of one hypothesis. It is made once for a sentence, so that
/// the references are indexed once for all of its hypotheses.
pub type Measure<'a> = Box<dyn FnMut(PreparedText<'_>, &mut [f64]) + 'a>;

/// This says what a metric needs beside the text of the references.
#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    Text,
    Alignments,
    Trees,
    /// Each word comes with its class, as `lemma|class`.
    Classes,
    MeteorProgram,
}

/// This is what the side files hold for one sentence. Each part is empty unless a metric needs it.
#[derive(Clone, Copy, Default)]
pub struct SentenceSideData<'a> {
    /// Each reference has one reordering.
    pub reorderings: &'a [Reordering],
    pub tree: &'a str,
    /// These are the word classes that occur in any reference of the corpus.
    pub classes: &'a [String],
    pub lemma_weights: Option<&'a BTreeMap<String, f32>>,
}

impl<'a> PreparedText<'a> {
    pub(super) fn structure_columns(self) -> impl Iterator<Item = &'a str> {
        self.structure.split("|||").skip(1).map(str::trim_ascii)
    }
}

pub trait Metric: Send + Sync {
    /// Returns the number of statistics in a sentence's row.
    fn width(&self) -> usize;

    fn prepare<'a>(&'a self, segment: &Segment<'a>) -> Measure<'a>;

    /// Scores summed statistics, in the direction in which the score is printed.
    fn corpus(&self, sums: &[f64]) -> f64;

    fn sentence(&self, statistics: &[f64]) -> f64 {
        self.corpus(statistics)
    }

    /// Approximates `corpus` by a differentiable function, for optimisers that follow a gradient.
    fn smooth(&self, sums: &[f64]) -> f64 {
        self.corpus(sums)
    }

    /// Turns a score so that higher is better and 1 is best.
    fn gain(&self, score: f64) -> f64 {
        score
    }

    /// Tells which statistic is the references' length in words, if the metric has one.
    fn reference_length_column(&self) -> Option<usize> {
        None
    }

    /// Tells whether the corpus as a whole is penalised for being short.
    fn has_brevity_penalty(&self) -> bool {
        false
    }

    /// Tells whether the metric matches whole words, and so depends on the tokeniser.
    fn compares_words(&self) -> bool {
        true
    }

    /// Returns the most tokens that a reference may have. A metric whose cost is linear has no
    /// limit, and a hypothesis may always have any length.
    fn token_limit(&self) -> Option<usize> {
        None
    }

    /// Returns the factor by which a score is multiplied when it is shown to people.
    fn display_scale(&self) -> f64 {
        100.0
    }

    /// Returns the metric itself if it only counts n-grams, so that MBR can count a list's n-grams
    /// once.
    fn of_ngrams(&self) -> Option<&dyn NgramMetric> {
        None
    }

    /// Tells, for a supplied metric, whether the user has declared its direction and range.
    fn declaration(&self) -> Option<Declaration> {
        None
    }

    /// Tells whether a formula of the user's scores the summed statistics.
    fn has_formula(&self) -> bool {
        false
    }

    /// Tells whether the metric's reference is an M2 file of corrections.
    fn reads_annotations(&self) -> bool {
        false
    }

    fn needs(&self) -> Needs {
        Needs::Text
    }

    /// Refuses a hypothesis that the metric cannot measure.
    fn check(&self, _segment: &Segment<'_>, _hypothesis: PreparedText<'_>) -> Result<()> {
        Ok(())
    }

    /// Tells how to talk to the metric's program, if a program computes it.
    fn protocol(&self) -> MetricProtocol {
        MetricProtocol::Json { numbers: 1 }
    }

    /// Adds to each row's entry of `gains` what that row is worth as part of a corpus: `weight`
    /// times the change in gain when the row is added to the summed statistics `background`. The
    /// metric's statistics are the columns `own` of `rows`.
    fn add_gains_in_context(
        &self,
        background: &[f64],
        rows: &Columns,
        own: Range<usize>,
        weight: f64,
        gains: &mut [f32],
    ) {
        let alone = self.gain(self.corpus(background));
        let mut sums = background.to_vec();
        for (row, gain) in gains.iter_mut().enumerate() {
            for ((sum, base), column) in sums.iter_mut().zip(background).zip(own.clone()) {
                *sum = base + f64::from(rows.get(row, column));
            }
            *gain += (weight * (self.gain(self.corpus(&sums)) - alone)) as f32;
        }
    }
}

/// These are several texts as sequences of characters or of words, with the longest order of n-gram
/// that counts.
pub struct Sequences {
    pub symbols: Vec<Vec<u32>>,
    pub order: usize,
}

/// This kind of metric has statistics that, against one reference, follow from the two texts'
/// n-gram counts and clipped matches.
pub trait NgramMetric: Metric {
    fn sequences(&self, texts: &[Cow<str>], preparation: &Preparation) -> Vec<Sequences>;

    /// Writes the statistics of one pair. `matches`, `hypothesis` and `reference` each hold a count
    /// for every order of each of the `sequences`.
    fn statistics(
        &self,
        matches: &[f64],
        hypothesis: &[f64],
        reference: &[f64],
        statistics: &mut [f64],
    );

    /// Scores `a` against `b`, and then `b` against `a`. `statistics` is scratch space.
    fn both_ways(&self, matches: &[f64], a: &[f64], b: &[f64], statistics: &mut [f64]) -> [f64; 2] {
        [(a, b), (b, a)].map(|(hypothesis, reference)| {
            self.statistics(matches, hypothesis, reference, statistics);
            self.sentence(statistics)
        })
    }
}
