//! A problem is all that an optimiser is given for one fit.

use super::covariance::Covariance;
use super::options::{Options, SparsePenalty};
use super::space::{Constraints, Space};
use crate::objective::Objective;
use crate::pool::Sentence;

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
    /// Runs `fit` within the constraints, on the hypotheses that the objective can score.
    pub fn solve_with(
        &self,
        standardise: bool,
        fit: impl Fn(&Problem, &Space) -> Vec<f64>,
    ) -> Vec<f64> {
        let sentences = self.objective.scored(self.sentences);
        let scored = Problem {
            sentences: &sentences,
            ..*self
        };
        scored.solve_on_all(standardise, fit)
    }

    /// Runs `fit` on all hypotheses, so it must read no costly metric. Weights that leave their
    /// range are clamped to it, and the rest fitted again.
    pub fn solve_on_all(
        &self,
        standardise: bool,
        fit: impl Fn(&Problem, &Space) -> Vec<f64>,
    ) -> Vec<f64> {
        let mut start = self.start.to_vec();
        let mut constraints = self.constraints.clone();
        let sparse_units = match self.options.sparse_penalty {
            // The penalty is on the squares of the parameters.
            SparsePenalty::Times(factor) => 1.0 / factor.sqrt(),
            SparsePenalty::LeftOut => {
                start[self.covariance.dense..].fill(0.0);
                0.0
            }
        };
        loop {
            let problem = Problem {
                start: &start,
                constraints: &constraints,
                ..*self
            };
            let space = Space::new(self.covariance, &start, &constraints, standardise)
                .with_sparse_units(sparse_units);
            let mut weights = space.finish(&fit(&problem, &space));
            if !constraints.clamp_and_freeze(&mut weights) {
                return weights;
            }
            start = weights;
        }
    }
}
