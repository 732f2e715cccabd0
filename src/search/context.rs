//! What a fit may see: some sentences of the pool, and what was measured on those alone.

use super::{Method, Origin};
use crate::metric::MetricSet;
use crate::objective::Objective;
use crate::optimizer::{Constraints, Covariance, Options, Problem};
use crate::pool::{Sentence, best_statistics};

/// Weights nearer to each other than this give the same translations, but for rounding.
const SAME_RANKING: f64 = 1e-5;

/// Weights that were decoded, as one vector, and what they scored.
pub struct Point {
    pub weights: Vec<f64>,
    pub gains: Vec<f64>,
    pub origin: Origin,
}

/// Weights that may be decoded.
pub struct Candidate {
    pub weights: Vec<f64>,
    pub origin: Origin,
    /// The gains that a decode is expected to give.
    pub estimate: Vec<f64>,
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub sentences: &'a [&'a Sentence],
    /// The feature scales.
    pub covariance: &'a Covariance,
    pub metrics: &'a MetricSet,
    pub method: &'a Method,
    pub constraints: &'a Constraints,
    pub options: &'a Options,
    /// The decodes of the whole set, from the start on; none if the fit sees only a part of it.
    pub history: &'a [Point],
    pub seed: u64,
}

impl Context<'_> {
    pub fn gains(&self) -> Vec<Vec<f64>> {
        self.history.iter().map(|point| point.gains.clone()).collect()
    }

    pub fn last(&self) -> &Point {
        &self.history[self.history.len() - 1]
    }

    pub fn main_objective(&self) -> Objective<'_> {
        Objective::linear(self.metrics, &self.method.main_preference(self.metrics))
    }

    pub fn problem<'b>(&'b self, objective: &'b Objective, start: &'b [f64]) -> Problem<'b> {
        let Self { sentences, covariance, constraints, options, seed, .. } = *self;
        Problem { sentences, covariance, objective, start, constraints, options, seed }
    }

    pub fn pool_gains(&self, weights: &[f64]) -> Vec<f64> {
        self.metrics.corpus_gains(&best_statistics(self.sentences, weights))
    }

    pub fn candidate(&self, weights: Vec<f64>, origin: Origin) -> Candidate {
        Candidate { estimate: self.pool_gains(&weights), weights, origin }
    }

    /// How differently two weight vectors rank, from 0 to 2, whatever their scales.
    pub fn distance(&self, a: &[f64], b: &[f64]) -> f64 {
        let [a, b] = [a, b].map(|weights| self.covariance.rescale(weights, 1.0));
        self.covariance.score_deviation(&a.iter().zip(b).map(|(a, b)| a - b).collect::<Vec<_>>())
    }

    pub fn is_new(&self, weights: &[f64]) -> bool {
        self.history.iter().all(|point| self.distance(&point.weights, weights) > SAME_RANKING)
    }
}
