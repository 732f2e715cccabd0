//! This file lists the optimisers that a user can name, and runs the chosen one.

use super::covariance::Covariance;
use super::problem::Problem;
use super::{ensemble, expected, mert, mira, pro, ranksvm};
use crate::util::names::choices;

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

impl Optimizer {
    /// Fits on the sentences that the objective counts. If there are none, the start is kept.
    pub fn fit(self, problem: &Problem) -> Vec<f64> {
        let weights = problem.objective.sentence_weights(problem.sentences);
        let mut counted = Vec::new();
        for (&sentence, weight) in problem.sentences.iter().zip(weights) {
            if weight > 0.0 {
                counted.push(sentence);
            }
        }
        if counted.len() == problem.sentences.len() {
            return self.fit_on_all(problem);
        }
        if counted.is_empty() {
            return problem.start.to_vec();
        }
        self.fit_on_all(&Problem {
            sentences: &counted,
            covariance: &Covariance::of(&counted, problem.start.len()),
            ..*problem
        })
    }

    fn fit_on_all(self, problem: &Problem) -> Vec<f64> {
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
