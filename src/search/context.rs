//! A context holds what a fit may see: some sentences of the pool, and what was measured on those
//! alone.

use super::method::Method;
use super::origin::Origin;
use crate::data::vector::subtract;
use crate::metric::MetricSet;
use crate::objective::Objective;
use crate::optimizer::{Constraints, Covariance, Options, Problem, length};
use crate::pool::{Pool, Sentence};
use rayon::prelude::*;

/// Weights that are nearer to each other than this give the same translations, but for rounding.
const SAME_RANKING: f64 = 1e-5;
/// This is the temperature of the softmax in smoothed statistics, in standard deviations of the
/// model score.
pub const SMOOTHING: f64 = 0.05;
/// A feature is rare if less than this share of the hypotheses differ in it from their sentence's
/// first.
const RARE: f64 = 0.25;
/// Decoders print feature values with few digits, so a smaller difference may be none.
const ROUNDING: f32 = 1e-3;

/// These weights were decoded on the whole set. They are held as one flat vector.
pub struct DecodedWeights {
    pub weights: Vec<f64>,
    pub origin: Origin,
}

#[derive(Clone, Copy)]
pub struct FitContext<'a> {
    pub sentences: &'a [&'a Sentence],
    /// The sentences belong to this pool, which has their hypotheses scored when they are needed.
    pub pool: &'a Pool,
    /// This says how the features vary within these sentences, which gives each feature its scale.
    pub covariance: &'a Covariance,
    pub metrics: &'a MetricSet,
    pub method: &'a Method,
    pub constraints: &'a Constraints,
    pub options: &'a Options,
    /// These are the decodes of the whole set, from the start on. The online strategy's fits get
    /// none.
    pub history: &'a [DecodedWeights],
    pub seed: u64,
}

impl FitContext<'_> {
    pub fn last(&self) -> &DecodedWeights {
        &self.history[self.history.len() - 1]
    }

    /// Returns the weighted sum that counts most, whose shares come from `Method::main_preference`.
    pub fn main_objective(&self) -> Objective<'_> {
        Objective::linear(self.metrics, &self.method.main_preference(self.metrics))
    }

    pub fn problem<'b>(&'b self, objective: &'b Objective, start: &'b [f64]) -> Problem<'b> {
        let Self {
            sentences,
            covariance,
            constraints,
            options,
            seed,
            ..
        } = *self;
        Problem {
            sentences,
            covariance,
            objective,
            start,
            constraints,
            options,
            seed,
        }
    }

    fn reference_words(&self) -> f64 {
        self.sentences
            .iter()
            .map(|sentence| f64::from(sentence.reference_length))
            .sum::<f64>()
            .max(1.0)
    }

    /// Returns the length of the pool's best hypotheses under these weights, divided by that of the
    /// references.
    pub fn length_ratio(&self, weights: &[f64]) -> f64 {
        length::words(self.sentences, weights) / self.reference_words()
    }

    /// Returns the length ratio of all the sentences at which those that the objective counts are
    /// as long as their references. It is 1 unless a metric is on one set, whose references may be
    /// wordier or terser than the others'.
    pub fn full_length_ratio(&self, objective: &Objective, weights: &[f64]) -> f64 {
        if !self.metrics.tunes_on_set_metrics() {
            return 1.0;
        }
        let mut words = 0.0;
        let mut reference_words = 0.0;
        let shares = objective.sentence_weights(self.sentences);
        for (sentence, share) in self.sentences.iter().zip(shares) {
            words += share * length::words(&[sentence], weights);
            reference_words += share * f64::from(sentence.reference_length);
        }
        if words == 0.0 {
            return 1.0;
        }
        self.length_ratio(weights) * reference_words / words
    }

    /// Changes the length alone, so that the pool's best hypotheses have this length ratio.
    pub fn with_length_ratio(&self, weights: &[f64], ratio: f64) -> Vec<f64> {
        let words = ratio * self.reference_words();
        self.problem(&self.main_objective(), weights)
            .solve_on_all(true, |problem, space| length::reach(problem, space, words))
    }

    /// Gives fitted weights the length on all hypotheses that they have on those that the fit saw.
    /// A sample has fewer lengths to choose from, so weights that suit its brevity penalty would
    /// overshoot on the whole pool.
    pub fn with_length_of_fit(&self, objective: &Objective, weights: Vec<f64>) -> Vec<f64> {
        if !self.pool.is_sampled() || !objective.is_costly() || !objective.penalises_brevity() {
            return weights;
        }
        let words = length::words(&objective.scored(self.sentences), &weights);
        self.with_length_ratio(&weights, words / self.reference_words())
    }

    /// Sums the statistics of all hypotheses, each weighted by a sharp softmax of its model score.
    /// Scores from these sums change smoothly with the weights, so that neighbouring weights can be
    /// told apart.
    pub fn smoothed_statistics(&self, weights: &[f64]) -> Vec<f64> {
        self.pool.expected_statistics(
            self.sentences,
            &self.covariance.rescale(weights, 1.0 / SMOOTHING),
        )
    }

    /// Finds the dense features in which few hypotheses differ from their sentence's first. Each
    /// comes with the typical size of such a difference.
    pub fn rare_features(&self) -> Vec<(usize, f64)> {
        let hypotheses: usize = self.sentences.iter().map(|sentence| sentence.rows()).sum();
        let if_rare = |column: usize| {
            let mut squares = 0.0;
            let mut count = 0.0;
            // The pool keeps differences from each sentence's first hypothesis.
            let differences = self
                .sentences
                .iter()
                .flat_map(|sentence| sentence.features.dense.column(column));
            for &difference in differences.filter(|difference| difference.abs() > ROUNDING) {
                squares += f64::from(difference).powi(2);
                count += 1.0;
            }
            let is_rare = count > 0.0 && count < RARE * hypotheses as f64;
            is_rare.then(|| (column, (squares / count).sqrt()))
        };
        (0..self.covariance.dense)
            .into_par_iter()
            .filter_map(if_rare)
            .collect()
    }

    /// Rescales the weights in `mixed` of the dense features that never vary, so that they have the
    /// same size relative to the other dense weights as in `before`. Without this they would grow
    /// in proportion, since the other weights shrink when opposite signs cancel in a mixture.
    pub fn keep_share_of_constants(&self, mixed: &mut [f64], before: &[f64]) {
        // A frozen weight fixes the scale, and then constant features keep their values.
        let frozen = &self.constraints.frozen;
        if frozen.iter().any(|&column| before[column] != 0.0) {
            return;
        }
        let (varying, constant): (Vec<usize>, Vec<usize>) =
            (0..self.covariance.dense).partition(|&column| self.covariance.scales[column] > 0.0);
        let size = |weights: &[f64]| varying.iter().map(|&at| weights[at].abs()).sum::<f64>();
        let factor = size(mixed) / size(before);
        if factor.is_normal() {
            for column in constant {
                mixed[column] = factor * before[column];
            }
        }
    }

    /// Measures how differently two weight vectors rank hypotheses, from 0 to 2, whatever their
    /// scales.
    pub fn distance(&self, a: &[f64], b: &[f64]) -> f64 {
        let a = self.covariance.rescale(a, 1.0);
        let b = self.covariance.rescale(b, 1.0);
        let difference: Vec<f64> = subtract(&a, &b);
        self.covariance.score_deviation(&difference)
    }

    /// Tells whether these weights rank differently from all that have been decoded.
    pub fn is_new(&self, weights: &[f64]) -> bool {
        self.history
            .iter()
            .all(|decoded| self.distance(&decoded.weights, weights) > SAME_RANKING)
    }
}
