//! The points along the frontier: an end for each metric, fitted on the pool, and mixtures of the ends.

use super::schedule::{batches_in_a_pass, explored_sentences, fitted_steps};
use super::steps::{fit, move_towards};
use crate::objective::Objective;
use crate::optimizer::length;
use crate::search::context::{Candidate, Context};
use crate::search::{Evaluation, Origin, Plan, Session};

/// The first metric's share at the other ends: a metric ends higher beside another (Duh et al. 2012).
const MINIMUM_SHARE: f64 = 0.1;
/// The centre leans this far to the first metric, near whose end the frontier bends most.
const LEAN: f64 = 0.2;
/// Reranking a single 100-best list changes the output's length about half as much as a new decode would.
const LENGTH_RESPONSE: f64 = 0.5;

/// In the order in which they are decoded: the ends, the centre, those that a constraint calls for, and the points
/// halfway between the centre and the ends.
pub fn preferences(plan: &Plan) -> Vec<Vec<f64>> {
    let metrics = &plan.metrics;
    if !plan.method.is_pareto(metrics) {
        return vec![plan.method.main_preference(metrics)];
    }
    let ends: Vec<Vec<f64>> = (0..metrics.len()).map(|position| metrics.only(position)).collect();
    let centre: Vec<f64> = ends[0].iter().map(|share| LEAN * share + (1.0 - LEAN) / metrics.len() as f64).collect();
    let halfway = |end: &Vec<f64>| end.iter().zip(&centre).map(|(a, b)| (a + b) / 2.0).collect();
    let mut preferences = ends.clone();
    for mixture in [centre.clone()].into_iter().chain(plan.selection.trade_offs()).chain(ends.iter().map(halfway)) {
        if !preferences.contains(&mixture) {
            preferences.push(mixture);
        }
    }
    preferences
}

/// What a point was fitted for. Metrics that were added since have no share.
pub fn preference_of(plan: &Plan, origin: &Origin) -> Option<Vec<f64>> {
    let (Origin::Preference(shares) | Origin::Requested(shares)) = origin else { return None };
    Some(shares.iter().copied().chain(std::iter::repeat(0.0)).take(plan.metrics.len()).collect())
}

/// The output's length over the references' in the latest pass of the first metric's track.
fn decoded_length_ratio(session: &Session) -> Option<f64> {
    let own: Vec<&Evaluation> =
        fitted_steps(session).filter(|step| step.proposal.origin == Origin::LinearStep).collect();
    let latest = || own.iter().rev().take(batches_in_a_pass(session));
    let sentences = latest().flat_map(|step| session.covered(&step.proposal.coverage));
    let reference: f64 = sentences.map(|&at| f64::from(session.pool().sentences[at].reference_length)).sum();
    (reference > 0.0).then(|| latest().map(|step| step.translations.words).sum::<f64>() / reference)
}

/// The pool has short lists from the other track and none that are longer, so a fit that lengthens the output overshoots.
fn damp_lengthening(context: &Context, objective: &Objective, weights: Vec<f64>, decoded_ratio: f64) -> Vec<f64> {
    let reference: f64 = context.sentences.iter().map(|sentence| f64::from(sentence.reference_length)).sum();
    let (decoded, fitted) = (decoded_ratio * reference, length::words(context.sentences, &weights));
    if fitted <= decoded {
        return weights;
    }
    let wanted = decoded + LENGTH_RESPONSE * (fitted - decoded);
    context.problem(objective, &weights).solve_with(true, |problem, space| length::reach(problem, space, wanted))
}

fn fit_on(session: &Session, context: &Context, preference: &[f64]) -> Vec<f64> {
    let (plan, pool) = (&session.plan, session.pool());
    let mut shares = preference.to_vec();
    if preference != plan.method.main_preference(&plan.metrics) {
        let others: f64 = shares[1..].iter().sum();
        shares[0] = shares[0].max(others * MINIMUM_SHARE / (1.0 - MINIMUM_SHARE));
    }
    let objective = Objective::linear(context.metrics, &shares);
    let mut weights = fit(context, plan.method.optimizer, &objective, &pool.flatten(session.start()));
    if let Some(ratio) = decoded_length_ratio(session).filter(|_| objective.penalises_brevity()) {
        weights = damp_lengthening(context, &objective, weights, ratio);
    }
    let decoded = session.history().iter().filter(|evaluation| evaluation.is_decoded() && !session.is_exhaustive);
    let nearest = decoded
        .map(|evaluation| pool.flatten(&evaluation.proposal.weights))
        .min_by(|a, b| context.distance(a, &weights).total_cmp(&context.distance(b, &weights)));
    nearest.map_or_else(|| weights.clone(), |decoded| move_towards(context, &decoded, &weights, 1.0))
}

/// A fit of its own for any preference.
pub fn fit_preference(session: &Session, preference: &[f64]) -> Candidate {
    let sentences = explored_sentences(session).unwrap_or_else(|| session.sentences().to_vec());
    let weights = session.with_context_on(&sentences, &[], |context| fit_on(session, context, preference));
    session.candidate(weights, Origin::Preference(preference.to_vec()))
}

/// The points since the last batch; earlier ones were fitted on less.
fn latest_points<'a>(session: &'a Session) -> impl Iterator<Item = &'a Evaluation> + Clone {
    session.history().iter().rev().take_while(|evaluation| !evaluation.is_batch())
}

fn latest_for<'a>(session: &'a Session, preference: &[f64]) -> Option<&'a Evaluation> {
    let is_for =
        |point: &&Evaluation| preference_of(&session.plan, &point.proposal.origin).as_deref() == Some(preference);
    latest_points(session).find(is_for)
}

/// An end is fitted. A point between ends that the session has is their mixture, which costs nothing and averages
/// their errors.
pub fn point_for(session: &Session, preference: &[f64]) -> Candidate {
    let metrics = &session.plan.metrics;
    let end = |(position, &share): (usize, &f64)| {
        Some((session.pool().flatten(&latest_for(session, &metrics.only(position))?.proposal.weights), share))
    };
    let ends: Vec<(Vec<f64>, f64)> =
        preference.iter().enumerate().filter(|(_, share)| **share > 0.0).filter_map(end).collect();
    if ends.len() < 2 {
        return fit_preference(session, preference);
    }
    session.with_context(|context| {
        let mix = |(mixed, total): (Vec<f64>, f64), (end, share): (Vec<f64>, f64)| {
            (context.covariance.interpolate(&mixed, &end, share / (total + share)), total + share)
        };
        let (weights, _) = ends.into_iter().reduce(mix).expect("two or more");
        context.candidate(weights, Origin::Preference(preference.to_vec()))
    })
}

/// The next of the first `most` points, leaving out those that choose just what an earlier point chooses.
pub fn next(session: &Session, most: usize) -> Option<Candidate> {
    let on_pool =
        |point: &Evaluation| session.gains_of(&session.pool().rerank(&point.proposal.weights, session.sentences()));
    let known: Vec<Vec<f64>> = session.points().map(on_pool).collect();
    let preferences = preferences(&session.plan);
    let next =
        preferences.iter().rposition(|preference| latest_for(session, preference).is_some()).map_or(0, |last| last + 1);
    let mut candidates = preferences.iter().take(most).skip(next).map(|preference| point_for(session, preference));
    candidates.find(|candidate| !known.contains(&candidate.estimate))
}
