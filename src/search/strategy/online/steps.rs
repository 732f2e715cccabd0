//! This file takes one step of learning. Two tracks share the pool and take a pass each in turn:
//! PRO on the first metric, and PMO-PRO on all metrics.

use super::schedule::Schedule;
use crate::data::features::Weights;
use crate::objective::Objective;
use crate::optimizer::{Optimizer, length};
use crate::search::context::FitContext;
use crate::search::origin::Origin;
use crate::search::session::{Coverage, Evaluation, Proposal, Session};

/// A step goes this share of the way to a fit, since a fit on few lists knows nothing of the
/// hypotheses outside them.
const STEP: f64 = 0.5;
/// This is the radius of the trust region: the farthest that weights may move from weights that
/// were decoded, as `FitContext::distance` measures it.
const RADIUS: f64 = 0.6;

/// Moves `share` of the way from decoded weights to a fit, but stays within the trust region.
pub fn move_towards(context: &FitContext, decoded: &[f64], fitted: &[f64], share: f64) -> Vec<f64> {
    // Weights that score all hypotheses alike give no place to set out from.
    if context.covariance.score_deviation(decoded) == 0.0 {
        return fitted.to_vec();
    }
    let share = share.min(RADIUS / context.distance(decoded, fitted));
    context.covariance.interpolate(decoded, fitted, share)
}

/// Runs an optimiser, and corrects the output's length if that optimiser does not.
pub fn fit(
    context: &FitContext,
    optimizer: Optimizer,
    objective: &Objective,
    start: &[f64],
) -> Vec<f64> {
    let weights = optimizer.fit(&context.problem(objective, start));
    if optimizer.ranks_sentences() && objective.penalises_brevity() {
        return context
            .problem(objective, &weights)
            .solve_with(true, length::search_nearby);
    }
    weights
}

/// Returns the weights that a track sets out from: its own latest, or else the other track's. The
/// first step sets out from the best point, which is the start unless the run took over other
/// decodes.
fn latest_weights<'a>(session: &'a Session, track: &Origin) -> &'a Weights {
    let batches = || {
        session
            .history()
            .iter()
            .rev()
            .filter(|step| step.is_batch())
    };
    let main = session.plan.method.main_preference(&session.plan.metrics);
    let value = |point: &Evaluation| main.value_of(&session.gains_of(&point.translations));
    let latest = batches()
        .find(|step| step.proposal.origin == *track)
        .or_else(|| batches().next())
        .or_else(|| {
            session
                .points()
                .max_by(|a, b| value(a).total_cmp(&value(b)))
        });
    latest.map_or(session.start(), |step| &step.proposal.weights)
}

pub fn next(session: &Session, schedule: &Schedule) -> Proposal {
    let plan = &session.plan;
    let pass = schedule.steps / schedule.batches;
    // With one batch in a pass, pass 0 holds only the start, so learning begins in pass 1.
    let first_pass = usize::from(schedule.batches == 1);
    let is_pareto = plan.method.is_pareto(&plan.metrics) && pass % 2 != first_pass;
    let origin = if is_pareto {
        Origin::ParetoStep
    } else {
        Origin::LinearStep
    };
    // Ranking is cheap, and robust on a thin pool, so the ensemble is kept for the points.
    let optimizer = match plan.method.optimizer {
        Optimizer::Ensemble if is_pareto => Optimizer::Ranksvm,
        Optimizer::Ensemble => Optimizer::Pro,
        named => named,
    };
    let last = session.pool().flatten(latest_weights(session, &origin));
    let weights = session.with_context_on(&schedule.sentences_to_fit(), &[], |context| {
        let objective = if is_pareto {
            plan.method.objective(context.metrics)
        } else {
            context.main_objective()
        };
        let fitted = fit(context, optimizer, &objective, &last);
        move_towards(context, &last, &fitted, STEP)
    });
    let coverage = Coverage::Batch(schedule.batch(schedule.steps));
    Proposal {
        weights: session.pool().name(&weights),
        origin,
        coverage,
        estimate: None,
    }
}
