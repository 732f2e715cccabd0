//! A context holds what a fit may see: some sentences of the pool, and what was measured on those
//! alone.

use super::method::Method;
use super::origin::Origin;
use crate::data::vector::subtract;
use crate::metric::{Gains, MetricSet};
use crate::objective::Objective;
use crate::optimizer::{Constraints, Covariance, Options, Problem};
use crate::pool::{Sentence, best_statistics};

/// Weights that are nearer to each other than this give the same translations, but for rounding.
const SAME_RANKING: f64 = 1e-5;

/// These weights were decoded on the whole set. They are held as one flat vector.
pub struct DecodedWeights {
    pub weights: Vec<f64>,
    pub origin: Origin,
}

/// A strategy may ask to have these weights decoded. They are held as one flat vector.
pub struct FittedWeights {
    pub weights: Vec<f64>,
    pub origin: Origin,
    /// These are the gains of reranking the pool under these weights.
    pub estimate: Gains,
}

#[derive(Clone, Copy)]
pub struct FitContext<'a> {
    pub sentences: &'a [&'a Sentence],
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

    /// Returns the weights together with the gains of reranking this context's sentences under
    /// them.
    pub fn estimate(&self, weights: Vec<f64>, origin: Origin) -> FittedWeights {
        let estimate = self
            .metrics
            .corpus_gains(&best_statistics(self.sentences, &weights));
        FittedWeights {
            weights,
            origin,
            estimate,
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
