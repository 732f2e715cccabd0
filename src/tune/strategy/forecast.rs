//! What a candidate would score if it were decoded, and which candidate is worth a decode.

use super::{Context, Origin, Proposal, Visit};
use crate::objective::pareto;
use crate::optimizer::line_search::advance;

/// How much better than its forecast a decode may turn out, and the weight of each hope.
const HOPES: [(f64, f64); 3] = [(0.0, 1.0), (0.001, 0.3), (0.003, 0.03)];
/// The least gain in the first metric that earns it a decode of its own.
const WORTH_A_TURN: f64 = 0.001;

/// The pool joins many searches, so it holds hypotheses that any one search misses, and flatters all weights.
/// By how much is known where they were decoded, and interpolated between those.
pub struct Forecast<'a> {
    context: &'a Context<'a>,
    shortfalls: Vec<(&'a [f64], Vec<f64>)>,
}

impl<'a> Forecast<'a> {
    pub fn new(context: &'a Context, decoded: &[&'a Visit]) -> Self {
        // Weights that rank nothing take each sentence's first row, which says nothing about others.
        let ranking = decoded.iter().filter(|visit| context.covariance.score_deviation(&visit.weights) > 0.0);
        let shortfall =
            |visit: &&'a Visit| (&visit.weights[..], advance(&context.pool_gains(&visit.weights), &visit.gains, -1.0));
        Self { context, shortfalls: ranking.map(shortfall).collect() }
    }

    pub fn proposal(&self, weights: Vec<f64>, origin: Origin) -> Proposal {
        let mut proposal = self.context.proposal(weights, origin);
        let nearness = |decoded: &[f64]| self.context.distance(decoded, &proposal.weights).max(1e-9).powi(-2);
        let nearness: Vec<f64> = self.shortfalls.iter().map(|(decoded, _)| nearness(decoded)).collect();
        for ((_, shortfall), near) in self.shortfalls.iter().zip(&nearness) {
            proposal.estimate = advance(&proposal.estimate, shortfall, -near / nearness.iter().sum::<f64>());
        }
        proposal
    }
}

/// Well below the frontier that is in sight, so that its ends count, but not as far as a poor start may lie.
fn reference_point(points: &[Vec<f64>]) -> Vec<f64> {
    let frontier = pareto::frontier(points);
    let below = |metric: usize| {
        let values = || frontier.iter().map(|&member| points[member][metric]);
        let (low, high) = (values().fold(f64::INFINITY, f64::min), values().fold(f64::NEG_INFINITY, f64::max));
        low - (high - low) / 2.0 - 2.0 * WORTH_A_TURN
    };
    (0..points[0].len()).map(below).collect()
}

/// The proposal that adds most hypervolume to the `known` gains. The first metric decides the result, so
/// every other decode is its own while it still gains.
pub fn most_promising(proposals: Vec<Proposal>, known: &[Vec<f64>]) -> Option<Proposal> {
    let estimates: Vec<Vec<f64>> = proposals.iter().map(|proposal| proposal.estimate.clone()).collect();
    let best_first = |points: &[Vec<f64>]| points.iter().map(|gains| gains[0]).fold(f64::NEG_INFINITY, f64::max);
    let is_turn_of_first = known.len() % 2 == 1 && best_first(&estimates) > best_first(known) + WORTH_A_TURN;
    let reference = reference_point(&[known, &estimates].concat());
    let volume = |estimate: &[f64], hope: f64| {
        pareto::hypervolume(&[known, &[estimate.iter().map(|gain| gain + hope).collect()]].concat(), &reference)
    };
    let promise = |estimate: &Vec<f64>| match is_turn_of_first {
        true => estimate[0],
        false => HOPES.iter().map(|&(hope, weight)| weight * volume(estimate, hope)).sum(),
    };
    let promised = estimates.iter().map(promise).zip(proposals);
    // Where nothing promises a gain, the best forecast overall decides.
    let overall = |proposal: &Proposal| proposal.estimate.iter().sum::<f64>();
    promised
        .max_by(|a, b| a.0.total_cmp(&b.0).then(overall(&a.1).total_cmp(&overall(&b.1))))
        .map(|(_, proposal)| proposal)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_is_filled_unless_the_first_metric_has_its_turn() {
        let choose = |known: &[[f64; 2]]| {
            let proposals = [[0.402, 0.70], [0.38, 0.78], [0.30, 0.79]].map(|gains| Proposal {
                weights: Vec::new(),
                origin: Origin::Mixture,
                estimate: gains.to_vec(),
            });
            let known: Vec<Vec<f64>> = known.iter().map(|gains| gains.to_vec()).collect();
            most_promising(proposals.into(), &known).unwrap().estimate
        };
        assert_eq!(choose(&[[0.40, 0.70], [0.30, 0.80]]), [0.38, 0.78]);
        assert_eq!(choose(&[[0.40, 0.70], [0.30, 0.80], [0.1, 0.1]]), [0.402, 0.70]);
        assert_eq!(choose(&[[0.41, 0.70], [0.30, 0.80], [0.1, 0.1]]), [0.38, 0.78]);
        assert_eq!(choose(&[[0.9, 0.9]]), [0.38, 0.78]);
    }
}
