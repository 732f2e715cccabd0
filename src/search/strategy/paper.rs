//! Algorithm 2 of Duh et al. (2012): fit one objective on the whole pool, decode, and repeat.

use crate::objective::Objective;
use crate::optimizer::{Optimizer, length};
use crate::search::Origin;
use crate::search::context::{Candidate, Context};
use std::cell::LazyCell;

/// The fits before interpolation sets in, as in Moses' driver.
const UNMIXED_FITS: usize = 3;

pub fn fit(context: &Context) -> Vec<f64> {
    fit_objective(context, &context.method.objective(context.metrics))
}

fn fit_objective(context: &Context, objective: &Objective) -> Vec<f64> {
    let (method, last) = (context.method, &context.last().weights);
    let mut weights = method.optimizer.fit(&context.problem(objective, last));
    if method.drop_in.refine_with_mert {
        weights = Optimizer::Mert.fit(&context.problem(objective, &weights));
    }
    match method.drop_in.interpolation.filter(|_| context.history.len() > UNMIXED_FITS) {
        Some(share) => weights
            .iter()
            .zip(last)
            .map(|(new, old)| if new == old { *new } else { share * new + (1.0 - share) * old })
            .collect(),
        None => weights,
    }
}

/// Pareto labels have no corpus score, so the length then serves the first metric.
pub fn correct_length(context: &Context, weights: &[f64]) -> Vec<f64> {
    context.problem(&context.main_objective(), weights).solve_with(true, length::search)
}

/// Fits to sentence scores give short output. That is corrected; but since short output may be best on
/// another metric, Pareto runs decode both kinds in turn.
pub fn propose(context: &Context) -> Option<Candidate> {
    let method = context.method;
    let pareto = method.is_pareto(context.metrics);
    let fitted = LazyCell::new(|| fit(context));
    let corrects_length =
        !method.options.textbook && !method.drop_in.refine_with_mert && (pareto || method.optimizer.ranks_sentences());
    let kinds: &[Origin] = match (corrects_length, pareto) {
        (false, _) => &[Origin::Fit],
        (true, true) if context.last().origin == Origin::FitWithLength => &[Origin::Fit, Origin::FitWithLength],
        (true, true) => &[Origin::FitWithLength, Origin::Fit],
        (true, false) => &[Origin::FitWithLength],
    };
    kinds.iter().find_map(|origin| {
        let weights = match origin {
            Origin::Fit => fitted.clone(),
            // The ensemble has its own length search, for the corpus score that Pareto labels lack.
            _ if method.optimizer == Optimizer::Ensemble => fit_objective(context, &context.main_objective()),
            _ => correct_length(context, &fitted),
        };
        context.is_new(&weights).then(|| context.candidate(weights, origin.clone()))
    })
}
