//! This file finds the points along the frontier. An end is fitted on the pool for each metric, and
//! the points between the ends are mixtures of them.

use super::preferences::{preference_of, preferences};
use super::schedule::{batches_in_a_pass, explored_sentences, fitted_steps};
use super::steps::{fit, move_towards};
use crate::metric::{Gains, Preference};
use crate::objective::Objective;
use crate::optimizer::{Optimizer, length};
use crate::search::context::{FitContext, FittedWeights};
use crate::search::method::Strategy;
use crate::search::origin::Origin;
use crate::search::session::{Evaluation, Session};

/// The first metric keeps this share at the other metrics' ends, since a metric ends higher when
/// it is tuned beside another (Duh et al. 2012).
const MIN_FIRST_SHARE: f64 = 0.1;
/// Reranking one 100-best list changes the output's length about half as much as a new decode does.
const LENGTH_RESPONSE: f64 = 0.5;

/// Returns the ratio of the output's length to the references', in the latest pass of steps on the
/// first metric.
fn decoded_length_ratio(session: &Session) -> Option<f64> {
    let mut steps: Vec<&Evaluation> = fitted_steps(session)
        .filter(|step| step.proposal.origin == Origin::LinearStep)
        .collect();
    steps.reverse();
    steps.truncate(batches_in_a_pass(session));
    let sentences = steps
        .iter()
        .flat_map(|step| session.covered(&step.proposal.coverage));
    let reference_words: f64 = sentences
        .map(|&at| f64::from(session.pool().sentences[at].reference_length))
        .sum();
    let output_words: f64 = steps.iter().map(|step| step.translations.words).sum();
    (reference_words > 0.0).then(|| output_words / reference_words)
}

/// Holds back a fit that lengthens the output. The pool has few hypotheses that are longer than
/// the decoder's choices, so it understates how much longer the output would get.
fn damp_lengthening(
    context: &FitContext,
    objective: &Objective,
    weights: Vec<f64>,
    decoded_ratio: f64,
) -> Vec<f64> {
    let reference_words: f64 = context
        .sentences
        .iter()
        .map(|sentence| f64::from(sentence.reference_length))
        .sum();
    let decoded_words = decoded_ratio * reference_words;
    let fitted_words = length::words(context.sentences, &weights);
    if fitted_words <= decoded_words {
        return weights;
    }
    let wanted = decoded_words + LENGTH_RESPONSE * (fitted_words - decoded_words);
    context
        .problem(objective, &weights)
        .solve_with(true, |problem, space| length::reach(problem, space, wanted))
}

/// Keeps fitted weights within the trust region of the nearest weights that were decoded.
fn stay_near_decodes(session: &Session, context: &FitContext, weights: Vec<f64>) -> Vec<f64> {
    // A fixed list has no hypotheses outside the pool, so any weights can be trusted.
    if session.is_fixed_list() {
        return weights;
    }
    let decoded = session
        .history()
        .iter()
        .filter(|evaluation| evaluation.is_decoded());
    let nearest = decoded
        .map(|evaluation| session.pool().flatten(&evaluation.proposal.weights))
        .min_by(|a, b| {
            context
                .distance(a, &weights)
                .total_cmp(&context.distance(b, &weights))
        });
    match nearest {
        Some(nearest) => move_towards(context, &nearest, &weights, 1.0),
        None => weights,
    }
}

fn fit_on(session: &Session, context: &FitContext, preference: &Preference) -> Vec<f64> {
    let plan = &session.plan;
    let mut shares = preference.to_vec();
    if *preference != plan.method.main_preference(&plan.metrics) {
        let others: f64 = shares[1..].iter().sum();
        shares[0] = shares[0].max(others * MIN_FIRST_SHARE / (1.0 - MIN_FIRST_SHARE));
    }
    let objective = Objective::linear(context.metrics, &Preference(shares));
    let start = session.pool().flatten(session.start());
    // A classic loop's optimiser may be one that cannot serve every preference.
    let optimizer = match plan.method.strategy {
        Strategy::Online => plan.method.optimizer,
        Strategy::Paper => Optimizer::Ensemble,
    };
    let mut weights = fit(context, optimizer, &objective, &start);
    if objective.penalises_brevity()
        && let Some(ratio) = decoded_length_ratio(session)
    {
        weights = damp_lengthening(context, &objective, weights, ratio);
    }
    stay_near_decodes(session, context, weights)
}

/// Fits weights for this preference, whatever other points the session has.
pub fn fit_preference(session: &Session, preference: &Preference) -> FittedWeights {
    let sentences = explored_sentences(session).unwrap_or_else(|| session.sentences().to_vec());
    let weights = session.with_context_on(&sentences, &[], |context| {
        fit_on(session, context, preference)
    });
    session.estimate(weights, Origin::Preference(preference.clone()))
}

/// Finds the latest point for this preference. One from before the last batch does not count, since
/// it was fitted on a smaller pool.
fn latest_point_for<'a>(session: &'a Session, preference: &Preference) -> Option<&'a Evaluation> {
    let mut since_last_batch = session
        .history()
        .iter()
        .rev()
        .take_while(|evaluation| !evaluation.is_batch());
    since_last_batch.find(|point| {
        preference_of(&session.plan, &point.proposal.origin).as_ref() == Some(preference)
    })
}

/// Returns the weights for a preference. An end of the frontier is fitted. A point between ends
/// that the session already has is a mixture of them, which costs nothing and averages their
/// errors.
pub fn point_for(session: &Session, preference: &Preference) -> FittedWeights {
    let mut ends: Vec<(Vec<f64>, f64)> = Vec::new();
    for (position, &share) in preference.iter().enumerate() {
        if share > 0.0
            && let Some(end) = latest_point_for(session, &session.plan.metrics.only(position))
        {
            ends.push((session.pool().flatten(&end.proposal.weights), share));
        }
    }
    if ends.len() < 2 {
        return fit_preference(session, preference);
    }
    session.with_context(|context| {
        let (mut mixture, mut mixed_share) = ends[0].clone();
        for (end, share) in &ends[1..] {
            mixed_share += share;
            mixture = context
                .covariance
                .interpolate(&mixture, end, share / mixed_share);
        }
        context.estimate(mixture, Origin::Preference(preference.clone()))
    })
}

/// Returns the point for the next of the first `max_points` preferences. A point is skipped if it
/// would choose from the pool just what an earlier point chooses.
pub fn next(session: &Session, max_points: usize) -> Option<FittedWeights> {
    let known: Vec<Gains> = session
        .points()
        .map(|point| session.gains_on_pool(&point.proposal.weights))
        .collect();
    let preferences = preferences(&session.plan);
    let last_done = preferences
        .iter()
        .rposition(|preference| latest_point_for(session, preference).is_some());
    let done = last_done.map_or(0, |last| last + 1);
    let to_do = preferences.iter().take(max_points).skip(done);
    to_do
        .map(|preference| point_for(session, preference))
        .find(|fitted| !known.contains(&fitted.estimate))
}
