//! This file runs the classic loop, which is Algorithm 2 of Duh et al. (2012): fit one objective on
//! the whole pool, decode the whole set, and repeat.

use crate::data::features::Weights;
use crate::objective::Objective;
use crate::optimizer::{Optimizer, length};
use crate::search::context::{DecodedWeights, FitContext};
use crate::search::noise;
use crate::search::origin::Origin;
use crate::search::session::{Next, Proposal, Session};
use std::cell::LazyCell;

/// `--historic-interpolation` sets in after this many fits, as in Moses' driver.
const UNMIXED_FITS: usize = 3;

const CONVERGED: &str =
    "converged: the method has no weights left to try that were not decoded already";

pub fn propose(session: &Session) -> Next {
    let plan = &session.plan;
    let seconds: Vec<f64> = session
        .history()
        .iter()
        .map(|evaluation| evaluation.seconds)
        .collect();
    if let Some(reason) = plan.stop.reason(plan.budget, &session.gains(), &seconds) {
        return Next::Stop(reason);
    }
    if let Some(reason) = noise::reason_to_stop(session) {
        return Next::Stop(reason);
    }
    if session.history().is_empty() {
        return Next::Evaluate(Proposal::of_whole_set(
            session.start().clone(),
            Origin::Start,
        ));
    }
    match next_fit(session) {
        Some(proposal) => Next::Evaluate(proposal),
        None => Next::Stop(CONVERGED.to_owned()),
    }
}

/// Proposes the next weights, unless every fit gives weights that were decoded before.
pub fn next_fit(session: &Session) -> Option<Proposal> {
    session.with_context(|context| {
        // Both kinds of fit may need the plain one, which is costly.
        let plain = LazyCell::new(|| plain_fit(context));
        for origin in kinds_to_try(context) {
            let weights = weights_for(context, &origin, || plain.clone());
            if context.is_new(&weights) {
                let weights = session.pool().name(&weights);
                let estimate = Some(session.gains_on_pool(&weights));
                return Some(Proposal {
                    estimate,
                    ..Proposal::of_whole_set(weights, origin)
                });
            }
        }
        None
    })
}

/// Makes one fit of this kind on the session's pool, as if only the start had been decoded.
pub fn fit_from_start(session: &Session, kind: &Origin) -> Weights {
    let start = DecodedWeights {
        weights: session.pool().flatten(session.start()),
        origin: Origin::Start,
    };
    let weights = session.with_context_on(session.sentences(), &[start], |context| {
        weights_for(context, kind, || plain_fit(context))
    });
    session.pool().name(&weights)
}

/// A fit to sentence scores gives short output, so its length is corrected. Short output may be
/// best on another metric, though, so a Pareto run decodes both kinds in turn.
fn kinds_to_try(context: &FitContext) -> Vec<Origin> {
    let method = context.method;
    let is_pareto = method.is_pareto(context.metrics);
    let fits_sentence_scores = is_pareto || method.optimizer.ranks_sentences();
    if !fits_sentence_scores || method.options.textbook || method.drop_in.refine_with_mert {
        vec![Origin::Fit]
    } else if !is_pareto {
        vec![Origin::FitWithLength]
    } else if context.last().origin == Origin::FitWithLength {
        vec![Origin::Fit, Origin::FitWithLength]
    } else {
        vec![Origin::FitWithLength, Origin::Fit]
    }
}

fn weights_for(
    context: &FitContext,
    origin: &Origin,
    plain_fit: impl FnOnce() -> Vec<f64>,
) -> Vec<f64> {
    if *origin == Origin::Fit {
        return plain_fit();
    }
    // Pareto labels have no corpus score, so the length is chosen for the main objective.
    let objective = context.main_objective();
    if context.method.optimizer == Optimizer::Ensemble {
        // The ensemble has a length search of its own.
        return fit(context, &objective);
    }
    context
        .problem(&objective, &plain_fit())
        .solve_with(true, length::search)
}

fn plain_fit(context: &FitContext) -> Vec<f64> {
    fit(context, &context.method.objective(context.metrics))
}

/// Runs the optimiser from the latest weights, and then the steps that Moses' options add.
fn fit(context: &FitContext, objective: &Objective) -> Vec<f64> {
    let method = context.method;
    let last = &context.last().weights;
    let mut weights = method.optimizer.fit(&context.problem(objective, last));
    if method.drop_in.refine_with_mert {
        weights = Optimizer::Mert.fit(&context.problem(objective, &weights));
    }
    if let Some(share) = method.drop_in.interpolation
        && context.history.len() > UNMIXED_FITS
    {
        for (new, old) in weights.iter_mut().zip(last) {
            // Mixing a frozen weight with itself could change its last digit.
            if new != old {
                *new = share * *new + (1.0 - share) * old;
            }
        }
    }
    weights
}
