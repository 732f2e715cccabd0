//! This file makes one step of learning. Two tracks share the pool and take a pass each in turn:
//! one fits the first metric, and the other is PMO-PRO, which fits Pareto labels of all metrics.
//! Between development sets, the second track fits the metrics on the other sets instead.

use super::fit::fit;
use super::schedule::Schedule;
use super::sparse::CAUTIOUS_PENALTY;
use crate::objective::Objective;
use crate::optimizer::Optimizer;
use crate::search::context::FitContext;
use crate::search::length_model::LengthModel;
use crate::search::method::Method;
use crate::search::origin::Origin;
use crate::search::session::{Coverage, Proposal, Session};
use crate::search::trust::Trust;

/// A step goes this share of the way to a fit, since a fit on few lists knows nothing of the
/// hypotheses outside them.
const STEP: f64 = 0.6;

/// Returns the length ratio that a step aims at if its objective has a brevity penalty. The pool
/// may lack hypotheses near the references' length, and so hold the fit's length back. The step may
/// therefore go on to the length that is predicted for the fit, but never past the references'.
fn length_to_aim_at(
    lengths: &LengthModel,
    context: &FitContext,
    objective: &Objective,
    fitted: &[f64],
) -> f64 {
    let on_pool = context.length_ratio(fitted);
    let full = context.full_length_ratio(objective, fitted);
    lengths
        .predict(fitted)
        .clamp(on_pool.min(full), on_pool.max(full))
}

pub fn next(session: &Session, schedule: &Schedule, trust: &Trust) -> Proposal {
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
    let of_other_sets = Method::preference_of_other_sets(&plan.metrics);
    let optimizer = match plan.method.optimizer {
        // The ensemble needs a corpus score, which Pareto labels lack.
        Optimizer::Ensemble if is_pareto && of_other_sets.is_none() => Optimizer::Ranksvm,
        named => named,
    };
    let last = session
        .pool()
        .flatten(trust.latest_weights(session, &origin));
    let weights = session.with_context_on(&schedule.sentences_to_fit(), &[], |context| {
        let objective = match &of_other_sets {
            _ if !is_pareto => context.main_objective(),
            Some(preference) => Objective::linear(context.metrics, preference),
            None => plan.method.objective(context.metrics),
        };
        let fitted = fit(context, optimizer, &objective, &last, CAUTIOUS_PENALTY);
        let moved = trust.move_towards(context, &last, &fitted, STEP);
        let lengths = LengthModel::measure(session, context, &trust.decodes);
        let length_ratio = if objective.penalises_brevity() {
            length_to_aim_at(&lengths, context, &objective, &fitted)
        } else {
            context.length_ratio(&moved)
        };
        lengths.with_decoded_length(&moved, length_ratio)
    });
    let coverage = Coverage::Batch(schedule.batch(schedule.steps));
    Proposal {
        weights: session.pool().name(&weights),
        origin,
        coverage,
        estimate: None,
        stand_in: None,
    }
}
