//! One step of learning. Two tracks take a pass each in turn, and share the pool: PRO on the first metric, and PMO-PRO.

use super::schedule::Schedule;
use crate::objective::Objective;
use crate::optimizer::{Optimizer, length};
use crate::search::context::Context;
use crate::search::{Coverage, Origin, Proposal, Session};

/// The share of the way to a fit that a step goes. A fit on few lists knows nothing of what lies outside them.
const STEP: f64 = 0.5;
/// The trust region: the farthest that weights move from those of a decode, as `Context::distance` measures.
const RADIUS: f64 = 0.6;

/// Moves `share` of the way to a fit, but stays within the trust region.
pub fn move_towards(context: &Context, decoded: &[f64], fitted: &[f64], share: f64) -> Vec<f64> {
    if context.covariance.score_deviation(decoded) == 0.0 {
        return fitted.to_vec();
    }
    context.covariance.interpolate(decoded, fitted, share.min(RADIUS / context.distance(decoded, fitted)))
}

/// Adds the length search where the optimiser lacks it.
pub fn fit(context: &Context, optimizer: Optimizer, objective: &Objective, start: &[f64]) -> Vec<f64> {
    let weights = optimizer.fit(&context.problem(objective, start));
    if optimizer.ranks_sentences() && objective.penalises_brevity() {
        return context.problem(objective, &weights).solve_with(true, length::search_nearby);
    }
    weights
}

pub fn next(session: &Session, schedule: &Schedule) -> Proposal {
    let (plan, pass) = (&session.plan, schedule.steps / schedule.batches);
    // With one batch, pass 0 is only the start.
    let first_pass = usize::from(schedule.batches == 1);
    let is_pareto = plan.method.is_pareto(&plan.metrics) && pass % 2 != first_pass;
    let origin = if is_pareto { Origin::ParetoStep } else { Origin::LinearStep };
    // A track sets out from where the other has got to.
    let mut steps = session.history().iter().rev().filter(|step| step.is_batch());
    let last = steps.clone().find(|step| step.proposal.origin == origin).or(steps.next());
    let last = session.pool().flatten(last.map_or(session.start(), |step| &step.proposal.weights));
    let weights = session.with_context_on(&schedule.seen(), &[], |context| {
        // Ranking is robust on a thin pool, and cheap; the ensemble is kept for the points.
        let optimizer = match plan.method.optimizer {
            Optimizer::Ensemble if is_pareto => Optimizer::Ranksvm,
            Optimizer::Ensemble => Optimizer::Pro,
            named => named,
        };
        let objective = if is_pareto { plan.method.objective(context.metrics) } else { context.main_objective() };
        let fitted = fit(context, optimizer, &objective, &last);
        move_towards(context, &last, &fitted, STEP)
    });
    let coverage = Coverage::Batch(schedule.batch(schedule.steps));
    Proposal { weights: session.pool().name(&weights), origin, coverage, estimate: None }
}
