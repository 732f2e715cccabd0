//! The whole frontier from one pool. A few ranking steps fill the pool; after that many candidates are
//! fitted on it, and each decode goes to the one that promises most hypervolume.

use super::{Context, Origin, Proposal, Visit, paper};
use crate::objective::Objective;
use crate::optimizer::expected;
use crate::pareto;

/// Ranking steps before the sweep begins.
const FILLING: usize = 2;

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
    let steps = (steps / (metrics - 1).max(1)).max(1);
    share(metrics, steps)
        .into_iter()
        .map(|parts| parts.into_iter().map(|part| part as f64 / steps as f64).collect())
        .collect()
}

fn best_visit<'a>(context: &'a Context, preference: &[f64]) -> &'a Visit {
    let merit = |visit: &&Visit| visit.gains.iter().zip(preference).map(|(gain, share)| gain * share).sum::<f64>();
    context.history.iter().max_by(|a, b| merit(a).total_cmp(&merit(b))).expect("not empty")
}

pub fn fit_preference(context: &Context, preference: &[f64]) -> Proposal {
    let objective = Objective::linear(context.metrics, preference);
    let weights = context.problem(&objective, &best_visit(context, preference).weights).solve_with(true, expected::fit);
    context.proposal(weights, Origin::Sweep(preference.to_vec()))
}

pub fn propose(context: &Context) -> Option<Proposal> {
    if let Some(proposal) = (context.history.len() <= FILLING).then(|| paper::propose(context)).flatten() {
        return Some(proposal);
    }
    let known: Vec<Vec<f64>> = context.history.iter().map(|visit| visit.gains.clone()).collect();
    let promise = |proposal: &Proposal| {
        pareto::hypervolume(&[&known[..], std::slice::from_ref(&proposal.estimate)].concat(), &known[0])
    };
    let candidates =
        preferences(context.metrics.len(), 4).into_iter().map(|preference| fit_preference(context, &preference));
    candidates.filter(|proposal| context.is_new(&proposal.weights)).max_by(|a, b| promise(a).total_cmp(&promise(b)))
}
