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
        if self.metrics.tunes_on_set_metrics() {
            return self.labels_on_sets(sentence);
        }
        match self.labels {
            Some(labels) => labels.assign(&sentence.gains, &self.preference),
            None => {
                let mut sums = Vec::new();
                sentence.gains.combine(&self.preference, &mut sums);
                sums
            }
        }
    }

    /// Labels the hypotheses by those metrics alone that count the sentence. The labels have their
    /// usual range, however small a share of the objective those metrics have.
    fn labels_on_sets(&self, sentence: &Sentence) -> Vec<f32> {
        let share = self.share_that_counts(sentence);
        if share == 0.0 {
            return vec![0.0; sentence.rows()];
        }
        let Some(labels) = self.labels else {
            let shares = Vec::from_iter(self.preference.iter().map(|own| own / share));
            let mut sums = Vec::new();
            sentence.gains.combine(&shares, &mut sums);
            return sums;
        };
        let first_row = Vec::from_iter(sentence.statistics.row(0).map(f64::from));
        let mut positions = Vec::from_iter(0..self.metrics.len());
        positions.retain(|&position| self.metrics.depends_on(position, &first_row));
        let gains = Columns::from_fn(sentence.rows(), positions.len(), |row, column| {
            sentence.gains.get(row, positions[column])
        });
        let shares = positions.iter().map(|&at| self.preference[at] / share);
        labels.assign(&gains, &shares.collect())
    }

    /// Returns the sum that says how much each metric matters. Pareto labels treat the metrics
    /// alike, unless they are weighted.
    fn importance(&self) -> WeightedSum<'a> {
        match self.labels {
            None | Some(Labels::Weighted) => self.metrics.weighted_sum(&self.preference),
            Some(_) => {
                let equal_shares = Preference(vec![1.0; self.metrics.len()]);
                self.metrics.weighted_sum(&equal_shares)
            }
        }
    }

    /// Returns the share of the objective that belongs to metrics which count this sentence.
    fn share_that_counts(&self, sentence: &Sentence) -> f64 {
        let mut counting = 0.0;
        let mut total = 0.0;
        for (member, weight) in self.importance().terms() {
            total += weight;
            if member.counts_sentence_of(&sentence.statistics) {
                counting += weight;
            }
        }
        counting / total
    }

    /// Returns how much each sentence counts in a fit, from 0 to 1. A metric spreads its share of
    /// the objective evenly over the sentences of its set, so a small set counts as much as a large
    /// one. If all metrics are over all sentences, each sentence has the weight 1.
    pub fn sentence_weights(&self, sentences: &[&Sentence]) -> Vec<f64> {
        if !self.metrics.tunes_on_set_metrics() {
            return vec![1.0; sentences.len()];
        }
        let mut weights = vec![0.0; sentences.len()];
        for (member, share) in self.importance().terms() {
            let mut counted = Vec::from_iter(0..sentences.len());
            counted.retain(|&at| member.counts_sentence_of(&sentences[at].statistics));
            for &at in &counted {
                weights[at] += share / counted.len() as f64;
            }
        }
        let largest = weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        weights.iter().map(|weight| weight / largest).collect()
    }

    /// Returns the objective over a whole corpus, for the optimisers that work on summed
    /// statistics.
    pub fn over<'b>(&'b self, sentences: &[&'b Sentence]) -> CorpusObjective<'b> {
        let sentence_weights = self.sentence_weights(sentences);
        let statistics = |(sentence, &weight): (&&'b Sentence, &f64)| match self.labels {
            None => Cow::Borrowed(&sentence.statistics),
            Some(_) => {
                let labels = self.labels(sentence);
                Cow::Owned(Columns::from_fn(labels.len(), 2, |row, column| {
                    let value = if column == 0 { labels[row] } else { 1.0 };
                    weight as f32 * value
                }))
            }
        };
        let weighted_sum = match self.labels {
            None => Some(self.metrics.weighted_sum(&self.preference)),
            Some(_) => None,
        };
        let weighted_sentences = sentences.par_iter().zip(&sentence_weights);
        CorpusObjective {
            statistics: weighted_sentences.map(statistics).collect(),
            sentence_weights,
            weighted_sum,
        }
    }
}

/// A corpus objective gives each hypothesis statistics that add up, and gives their sum a value.
/// Under Pareto labels the statistics are the label and a count of 1, both times the sentence's
/// weight, and the value is the mean label.
pub struct CorpusObjective<'a> {
    pub statistics: Vec<Cow<'a, Columns>>,
    /// These come from `Objective::sentence_weights`.
    pub sentence_weights: Vec<f64>,
    weighted_sum: Option<WeightedSum<'a>>,
}

impl CorpusObjective<'_> {
    pub fn width(&self) -> usize {
        self.statistics.first().map_or(0, |columns| columns.width())
    }

    /// Counts the sentences, each by its weight.
    pub fn total_weight(&self) -> f64 {
        self.sentence_weights.iter().sum()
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
