//! This file makes one fit of the online strategy, for a step or for an end of the curve.

use crate::data::features::Weights;
use crate::objective::Objective;
use crate::optimizer::{Optimizer, Options, SparsePenalty, length};
use crate::search::context::FitContext;
use crate::search::method::Strategy;
use crate::search::plan::SearchPlan;
use crate::search::session::Session;

/// Returns the optimiser that fits a weighted sum of the metrics. A classic loop's own optimiser
/// may be one that cannot serve every preference.
pub fn optimizer_of_curve(plan: &SearchPlan) -> Optimizer {
    match plan.method.strategy {
        Strategy::Online => plan.method.optimizer,
        Strategy::Paper => Optimizer::Ensemble,
    }
}

/// Runs an optimiser, and corrects the output's length if that optimiser does not.
pub fn fit(
    context: &FitContext,
    optimizer: Optimizer,
    objective: &Objective,
    start: &[f64],
    sparse_penalty: SparsePenalty,
) -> Vec<f64> {
    let options = Options {
        sparse_penalty,
        ..context.options.clone()
    };
    let context = FitContext {
        options: &options,
        ..*context
    };
    let mut weights = optimizer.fit(&context.problem(objective, start));
    if optimizer.ranks_sentences() && objective.penalises_brevity() {
        weights = context
            .problem(objective, &weights)
            .solve_with(true, length::search_nearby);
    }
    context.with_length_of_fit(objective, weights)
}

/// Fits the run's main objective on the session's sentences, from its start.
pub fn fit_main_objective(
    session: &Session,
    optimizer: Optimizer,
    sparse_penalty: SparsePenalty,
) -> Weights {
    let pool = session.pool();
    let start = pool.flatten(session.start());
    session.with_context(|context| {
        let objective = context.main_objective();
        pool.name(&fit(context, optimizer, &objective, &start, sparse_penalty))
    })
}
