//! What a candidate would score if it were decoded, and which candidate is worth a decode.

use crate::objective::pareto;
use crate::optimizer::line_search::advance;
use crate::search::Origin;
use crate::search::context::{Candidate, Context, Point};

/// A decode may turn out better than its estimate by `improvement`, about as often as `weight` says.
struct OptimismBonus {
    improvement: f64,
    weight: f64,
}

/// Without these, no candidate just inside the frontier would ever be tried.
const BONUSES: [OptimismBonus; 3] = [
    OptimismBonus { improvement: 0.0, weight: 1.0 },
    OptimismBonus { improvement: 0.001, weight: 0.3 },
    OptimismBonus { improvement: 0.003, weight: 0.03 },
];
/// The first metric gets a decode of its own only for this much, a tenth of a point.
const MINIMUM_IMPROVEMENT: f64 = 0.001;

/// The pool joins many searches, so it holds hypotheses that any one search misses, and its scores are optimistic.
/// That bias is known for the weights that were decoded, and interpolated between those.
pub struct BiasCorrection<'a> {
    context: &'a Context<'a>,
    biases: Vec<(&'a [f64], Vec<f64>)>,
}

impl<'a> BiasCorrection<'a> {
    pub fn new(context: &'a Context, decoded: &[&'a Point]) -> Self {
        // Weights that rank nothing take each sentence's first row, which says nothing about others.
        let ranking = decoded.iter().filter(|point| context.covariance.score_deviation(&point.weights) > 0.0);
        let bias =
            |point: &&'a Point| (&point.weights[..], advance(&context.pool_gains(&point.weights), &point.gains, -1.0));
        Self { context, biases: ranking.map(bias).collect() }
    }

    pub fn candidate(&self, weights: Vec<f64>, origin: Origin) -> Candidate {
        let mut candidate = self.context.candidate(weights, origin);
        let nearness = |decoded: &[f64]| self.context.distance(decoded, &candidate.weights).max(1e-9).powi(-2);
        let nearness: Vec<f64> = self.biases.iter().map(|(decoded, _)| nearness(decoded)).collect();
        for ((_, bias), near) in self.biases.iter().zip(&nearness) {
            candidate.estimate = advance(&candidate.estimate, bias, -near / nearness.iter().sum::<f64>());
        }
        candidate
    }
}

/// Well below the frontier that is in sight, so that its ends count, but not as far as a poor start may lie.
fn reference_point(points: &[Vec<f64>]) -> Vec<f64> {
    let frontier = pareto::frontier(points);
    let below = |metric: usize| {
        let values = || frontier.iter().map(|&member| points[member][metric]);
        let (low, high) = (values().fold(f64::INFINITY, f64::min), values().fold(f64::NEG_INFINITY, f64::max));
        low - (high - low) / 2.0 - 2.0 * MINIMUM_IMPROVEMENT
    };
    (0..points[0].len()).map(below).collect()
}

/// The candidate that adds most hypervolume to the `known` gains. The first metric decides the result, so
/// every other decode is its own while it still improves.
pub fn most_promising(candidates: Vec<Candidate>, known: &[Vec<f64>]) -> Option<Candidate> {
    let estimates: Vec<Vec<f64>> = candidates.iter().map(|candidate| candidate.estimate.clone()).collect();
    let best_first = |points: &[Vec<f64>]| points.iter().map(|gains| gains[0]).fold(f64::NEG_INFINITY, f64::max);
    let is_turn_of_first = known.len() % 2 == 1 && best_first(&estimates) > best_first(known) + MINIMUM_IMPROVEMENT;
    let reference = reference_point(&[known, &estimates].concat());
    let volume = |estimate: &[f64], bonus: f64| {
        pareto::hypervolume(&[known, &[estimate.iter().map(|gain| gain + bonus).collect()]].concat(), &reference)
    };
    let promise = |estimate: &Vec<f64>| match is_turn_of_first {
        true => estimate[0],
        false => BONUSES.iter().map(|bonus| bonus.weight * volume(estimate, bonus.improvement)).sum(),
    };
    let promised = estimates.iter().map(promise).zip(candidates);
    // Where nothing promises an improvement, the best estimate overall decides.
    let overall = |candidate: &Candidate| candidate.estimate.iter().sum::<f64>();
    promised
        .max_by(|a, b| a.0.total_cmp(&b.0).then(overall(&a.1).total_cmp(&overall(&b.1))))
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_is_filled_unless_the_first_metric_has_its_turn() {
        let choose = |known: &[[f64; 2]]| {
            let candidates = [[0.402, 0.70], [0.38, 0.78], [0.30, 0.79]].map(|gains| Candidate {
                weights: Vec::new(),
                origin: Origin::Mixture,
                estimate: gains.to_vec(),
            });
            let known: Vec<Vec<f64>> = known.iter().map(|gains| gains.to_vec()).collect();
            most_promising(candidates.into(), &known).unwrap().estimate
        };
        assert_eq!(choose(&[[0.40, 0.70], [0.30, 0.80]]), [0.38, 0.78]);
        assert_eq!(choose(&[[0.40, 0.70], [0.30, 0.80], [0.1, 0.1]]), [0.402, 0.70]);
        assert_eq!(choose(&[[0.41, 0.70], [0.30, 0.80], [0.1, 0.1]]), [0.38, 0.78]);
        assert_eq!(choose(&[[0.9, 0.9]]), [0.38, 0.78]);
    }
}
