//! Pool and objective in, weights out. No files, no processes.
//!
//! Weights are one vector: the dense columns, then the pool's sparse features.

mod covariance;
mod descent;
mod ensemble;
mod envelope;
pub mod expected;
pub mod length;
pub mod line_search;
pub mod mert;
pub mod mira;
mod prefix_sums;
pub mod pro;
pub mod ranksvm;
mod shortlist;
mod space;
#[cfg(test)]
mod tests;

pub use covariance::Covariance;
use shortlist::shortlist;
pub use space::{Constraints, Space};

use crate::objective::Objective;
use crate::pool::Sentence;
use crate::util::names::choices;
use serde::{Deserialize, Serialize};
use std::sync::{Arc, OnceLock};

choices! {
    pub enum Optimizer {
        /// A ranking SVM over all pairs
        Ranksvm = "ranksvm",
        /// Sampled pairs and logistic regression (Hopkins and May)
        Pro = "pro",
        /// Exact line searches from many starts (Och)
        Mert = "mert",
        /// Batch MIRA (Cherry and Foster)
        Mira = "mira",
        /// Gradient ascent on the expected metric
        Expected = "expected",
        /// The mean of the weights of all these but MERT
        Ensemble = "ensemble",
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// The methods as published: no length correction or outlier filter, and features at their own
    /// scale.
    pub textbook: bool,
    /// Multiplies each method's usual penalty on large weights.
    pub regularization: Option<f64>,
    pub mert: mert::Options,
    pub mira: mira::Options,
    /// Why the first fit under these options that ended far from its optimum did so, for the caller
    /// to report.
    #[serde(skip)]
    pub failure: Arc<OnceLock<String>>,
}

impl Options {
    fn penalty(&self, usual: f64) -> f64 {
        usual * self.regularization.unwrap_or(1.0)
    }
}

#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub sentences: &'a [&'a Sentence],
    pub covariance: &'a Covariance,
    pub objective: &'a Objective<'a>,
    pub start: &'a [f64],
    pub constraints: &'a Constraints,
    pub options: &'a Options,
    pub seed: u64,
}

impl Problem<'_> {
    /// Runs `fit` within the constraints: weights that leave their range are clamped to it, and the
    /// rest fitted again.
    pub fn solve_with(
        &self,
        standardise: bool,
        fit: impl Fn(&Problem, &Space) -> Vec<f64>,
    ) -> Vec<f64> {
        let mut start = self.start.to_vec();
        let mut constraints = self.constraints.clone();
        loop {
            let problem = Problem {
                start: &start,
                constraints: &constraints,
                ..*self
            };
            let space = Space::new(self.covariance, &start, &constraints, standardise);
            let mut weights = space.finish(&fit(&problem, &space));
            if !constraints.clamp_and_freeze(&mut weights) {
                return weights;
            }
            start = weights;
        }
    }
}

impl Optimizer {
    pub fn fit(self, problem: &Problem) -> Vec<f64> {
        let scale_free = !problem.options.textbook;
        match self {
            Self::Ranksvm => problem.solve_with(true, ranksvm::fit),
            Self::Pro => problem.solve_with(scale_free, pro::fit),
            Self::Mert => problem.solve_with(scale_free, mert::fit),
            Self::Mira => problem.solve_with(scale_free, mira::fit),
            Self::Expected => problem.solve_with(true, expected::fit),
            Self::Ensemble => problem.solve_with(true, ensemble::fit),
        }
    }

    /// Rankers learn from sentence scores, which favour short output.
    pub fn ranks_sentences(self) -> bool {
        matches!(self, Self::Ranksvm | Self::Pro)
    }
}
