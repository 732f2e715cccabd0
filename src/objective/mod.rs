//! An objective says what "better" means. It is either a weighted sum of metrics, of which one
//! metric is the simplest case, or Pareto labels.

mod dominance_tree;
mod labels;
pub mod pareto;

pub use labels::{Labels, frontier_size};

use crate::data::matrix::Columns;
use crate::metric::{MetricSet, Preference, WeightedSum};
use crate::pool::Sentence;
use rayon::prelude::*;
use std::borrow::Cow;

/// If the metrics with a brevity penalty have less than this share of the objective, the penalty
/// hardly changes which length of output scores best.
const MIN_SHARE_OF_BREVITY: f64 = 0.2;

pub struct Objective<'a> {
    metrics: &'a MetricSet,
    /// The preference has one share for each metric, and the shares sum to 1.
    preference: Preference,
    /// With labels the objective is Pareto's, and without them it is the weighted sum.
    labels: Option<Labels>,
}

impl<'a> Objective<'a> {
    pub fn linear(metrics: &'a MetricSet, preference: &Preference) -> Self {
        Self::new(metrics, preference, None)
    }

    /// An empty preference means equal shares.
    pub fn new(metrics: &'a MetricSet, preference: &Preference, labels: Option<Labels>) -> Self {
        let shares = if preference.is_empty() {
            vec![1.0; metrics.len()]
        } else {
            preference.to_vec()
        };
        let total: f64 = shares.iter().sum();
        Self {
            metrics,
            preference: shares.iter().map(|share| share / total).collect(),
            labels,
        }
    }

    /// Tells whether the corpus objective wants longer output than the sentence scores do.
    pub fn penalises_brevity(&self) -> bool {
        self.labels.is_none()
            && self.metrics.share_with_brevity_penalty(&self.preference) > MIN_SHARE_OF_BREVITY
    }

    /// Tells whether the objective reads a costly metric, which may have scored only a sample.
    pub fn is_costly(&self) -> bool {
        match self.labels {
            Some(_) => self.metrics.has_costly(),
            None => self.metrics.weighted_sum(&self.preference).is_costly(),
        }
    }

    /// Gives each sentence with those of its hypotheses that this objective can score.
    pub fn scored<'b>(&self, sentences: &[&'b Sentence]) -> Vec<&'b Sentence> {
        if !self.is_costly() {
            return sentences.to_vec();
        }
        sentences.iter().map(|sentence| sentence.scored()).collect()
    }

    /// Returns the merit of each hypothesis on its own, which the rankers learn from.
    pub fn labels(&self, sentence: &Sentence) -> Vec<f32> {
        match self.labels {
            Some(labels) => labels.assign(&sentence.gains, &self.preference),
            None => {
                let mut sums = Vec::new();
                sentence.gains.combine(&self.preference, &mut sums);
                sums
            }
        }
    }

    /// Returns the objective over a whole corpus, for the optimisers that work on summed
    /// statistics.
    pub fn over<'b>(&'b self, sentences: &[&'b Sentence]) -> CorpusObjective<'b> {
        let statistics = |sentence: &&'b Sentence| match self.labels {
            None => Cow::Borrowed(&sentence.statistics),
            Some(_) => {
                let labels = self.labels(sentence);
                Cow::Owned(Columns::from_fn(labels.len(), 2, |row, column| {
                    if column == 0 { labels[row] } else { 1.0 }
                }))
            }
        };
        let weighted_sum = match self.labels {
            None => Some(self.metrics.weighted_sum(&self.preference)),
            Some(_) => None,
        };
        CorpusObjective {
            statistics: sentences.par_iter().map(statistics).collect(),
            weighted_sum,
        }
    }
}

/// A corpus objective gives each hypothesis statistics that add up, and gives their sum a value.
/// Under Pareto labels the statistics are the label and a count of 1, and the value is the mean
/// label.
pub struct CorpusObjective<'a> {
    pub statistics: Vec<Cow<'a, Columns>>,
    weighted_sum: Option<WeightedSum<'a>>,
}

impl CorpusObjective<'_> {
    pub fn width(&self) -> usize {
        self.statistics.first().map_or(0, |columns| columns.width())
    }

    pub fn value(&self, sums: &[f64]) -> f64 {
        match &self.weighted_sum {
            Some(weighted_sum) => weighted_sum.gain(sums),
            None => sums[0] / sums[1],
        }
    }

    pub fn smooth_value(&self, sums: &[f64]) -> f64 {
        match &self.weighted_sum {
            Some(weighted_sum) => weighted_sum.smooth_gain(sums),
            None => sums[0] / sums[1],
        }
    }

    /// Returns the value of choosing these rows, one for each sentence.
    pub fn value_of(&self, rows: &[usize]) -> f64 {
        self.value(&self.sum_rows(rows))
    }

    pub fn sum_rows(&self, rows: &[usize]) -> Vec<f64> {
        let mut sums = vec![0.0; self.width()];
        for (columns, &row) in self.statistics.iter().zip(rows) {
            columns.add_row(row, 1.0, &mut sums);
        }
        sums
    }

    /// Fills `values` with `scale` times the value that each hypothesis of a sentence has when it
    /// is added to the statistics in `background`. All values may be off by the same constant.
    pub fn values_in_context(
        &self,
        sentence: usize,
        background: &[f64],
        scale: f64,
        values: &mut Vec<f32>,
    ) {
        let rows = &self.statistics[sentence];
        match &self.weighted_sum {
            Some(weighted_sum) => {
                values.clear();
                values.resize(rows.rows(), 0.0);
                weighted_sum.add_gains_in_context(background, rows, scale, values);
            }
            None => rows.combine(&[scale / (background[1] + 1.0), 0.0], values),
        }
    }
}
