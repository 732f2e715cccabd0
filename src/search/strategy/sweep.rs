//! The whole frontier from one pool. Two ranking steps fill the pool; after that many candidates are
//! fitted on it, and each decode goes to the one that promises most.

use super::acquisition::{BiasCorrection, most_promising};
use super::paper;
use crate::objective::Objective;
use crate::objective::pareto;
use crate::optimizer::{expected, length, shortlist};
use crate::search::Origin;
use crate::search::context::{Candidate, Context, Point};
use crate::search::selection::merit;

/// The hypotheses of a sentence that candidates are fitted and judged on: about one n-best list, so that the cost of
/// a fit does not grow with the pool.
const SHORTLIST: usize = 128;
/// The latest decodes, which anchor the shortlist even if they are off the frontier.
const RECENT: usize = 2;
/// Two metrics then get four fits: both ends, and two between.
const PREFERENCE_STEPS: usize = 3;
/// The first metric's least share: a metric that is hard to tune ends higher beside another (Duh et al. 2012).
const MINIMUM_SHARE: f64 = 0.1;
/// Each fit is mixed with this many decodes of the frontier, which with two metrics is one on either side.
const NEIGHBOURS: usize = 2;

/// All ways to share `steps` equal parts among the metrics, the first metric's end first.
pub fn preferences(metrics: usize, steps: usize) -> Vec<Vec<f64>> {
    fn share(metrics: usize, parts: usize) -> Vec<Vec<usize>> {
        if metrics == 1 {
            return vec![vec![parts]];
        }
        (0..=parts)
            .rev()
            .flat_map(|first| {
                share(metrics - 1, parts - first).into_iter().map(move |rest| [vec![first], rest].concat())
            })
            .collect()
    }
    // The number of ways grows fast with the metrics.
    let steps = steps.div_ceil((metrics - 1).max(1));
    let shares = |parts: Vec<usize>| parts.into_iter().map(|part| part as f64 / steps as f64).collect();
    let centre = (steps == 1 && metrics > 1).then(|| vec![1.0 / metrics as f64; metrics]);
    share(metrics, steps).into_iter().map(shares).chain(centre).collect()
}

/// The expected-metric fit from the best decode for this preference, after a length search and without one.
fn fit(context: &Context, preference: &[f64]) -> [Vec<f64>; 2] {
    let value = |point: &Point| merit(&point.gains, preference);
    let best = context.history.iter().max_by(|a, b| value(a).total_cmp(&value(b))).expect("not empty");
    let objective = Objective::linear(context.metrics, preference);
    let fitted = context.problem(&objective, &best.weights).solve_with(true, expected::fit);
    [context.problem(&objective, &fitted).solve_with(true, length::search), fitted]
}

/// Gives `work` the shortlist round the frontier and the latest decodes, and the bias seen at them.
fn near_frontier<R>(context: &Context, work: impl FnOnce(&Context, &BiasCorrection) -> R) -> R {
    let frontier = pareto::frontier(&context.gains());
    let is_anchor = |at: &usize| frontier.contains(at) || at + RECENT >= context.history.len();
    let anchors: Vec<&Point> = (0..context.history.len()).filter(is_anchor).map(|at| &context.history[at]).collect();
    let weights: Vec<&[f64]> = anchors.iter().map(|point| &point.weights[..]).collect();
    let sentences = shortlist(context.sentences, context.covariance, &weights, SHORTLIST);
    let sentences: Vec<_> = sentences.iter().collect();
    // The feature scales stay those of the whole lists, which is what the decoder ranks.
    let context = Context { sentences: &sentences, ..*context };
    work(&context, &BiasCorrection::new(&context, &anchors))
}

pub fn fit_preference(context: &Context, preference: &[f64]) -> Candidate {
    near_frontier(context, |context, correction| {
        let [weights, _] = fit(context, preference);
        correction.candidate(weights, Origin::Sweep(preference.to_vec()))
    })
}

/// Keeps frozen weights exact, and ranges, since both ends lie within them.
fn halfway(a: &[f64], b: &[f64]) -> (Vec<f64>, Origin) {
    (a.iter().zip(b).map(|(a, b)| (a + b) / 2.0).collect(), Origin::Mixture)
}

fn candidates(context: &Context) -> Vec<(Vec<f64>, Origin)> {
    let mut frontier: Vec<&[f64]> =
        pareto::frontier(&context.gains()).into_iter().map(|at| &context.history[at].weights[..]).collect();
    let (mut candidates, mut previous) = (Vec::new(), None::<Vec<f64>>);
    for mut preference in preferences(context.metrics.len(), PREFERENCE_STEPS) {
        preference.iter_mut().for_each(|share| *share *= 1.0 - MINIMUM_SHARE);
        preference[0] += MINIMUM_SHARE;
        let fits = fit(context, &preference);
        frontier.sort_by_cached_key(|weights| context.distance(weights, &fits[0]).to_bits());
        let neighbours = frontier.iter().copied().take(NEIGHBOURS).chain(previous.as_deref());
        candidates.extend(neighbours.map(|neighbour| halfway(neighbour, &fits[0])));
        previous = Some(fits[0].clone());
        candidates.extend(fits.map(|weights| (weights, Origin::Sweep(preference.clone()))));
    }
    candidates
}

/// Ranking is robust on a thin pool, where the expected metric strays. Its second step gets a length search,
/// so that the pool has good hypotheses both shorter and longer than the references.
fn filling(context: &Context) -> Option<Candidate> {
    let (weights, origin) = match context.history.len() {
        1 => (paper::fit(context), Origin::Fit),
        2 => (paper::correct_length(context, &paper::fit(context)), Origin::FitWithLength),
        _ => return None,
    };
    context.is_new(&weights).then(|| context.candidate(weights, origin))
}

pub fn propose(context: &Context) -> Option<Candidate> {
    filling(context).or_else(|| {
        near_frontier(context, |context, correction| {
            let fresh = candidates(context).into_iter().filter(|(weights, _)| context.is_new(weights));
            let candidates = fresh.map(|(weights, origin)| correction.candidate(weights, origin));
            most_promising(candidates.collect(), &context.gains())
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn preferences_reach_every_end_and_stay_few() {
        assert_eq!(preferences(1, 3), [[1.0]]);
        assert_eq!(preferences(2, 2), [[1.0, 0.0], [0.5, 0.5], [0.0, 1.0]]);
        assert_eq!(preferences(3, 3).len(), 6);
        assert_eq!(preferences(16, 3).len(), 17);
    }
}
