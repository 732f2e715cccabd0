//! This file fits the ends of the curve, one for each metric, and mixes them.

use super::fit::{fit, optimizer_of_curve};
use crate::metric::Preference;
use crate::objective::Objective;
use crate::optimizer::SparsePenalty;
use crate::search::context::FitContext;
use crate::search::method::Method;
use crate::search::plan::SearchPlan;
use crate::search::selection::NEGLIGIBLE_POINTS;
use crate::search::session::Session;
use crate::search::trust::Trust;

/// The first metric keeps this share at the other metrics' ends, since a metric ends higher when
/// it is tuned beside another (Duh et al. 2012).
const MIN_FIRST_SHARE: f64 = 0.1;
/// `lean_first_end` tries mixing these shares of the other metrics' ends into the first metric's
/// end, largest first.
const LEANS: [f64; 3] = [0.3, 0.2, 0.1];

/// A design holds weights, and the length ratio that their output should have.
#[derive(Clone)]
pub struct Design {
    pub weights: Vec<f64>,
    pub length_ratio: f64,
}

/// Lists the preferences that get a fit of their own: each metric alone, or else a linear
/// objective.
pub fn end_preferences(plan: &SearchPlan) -> Vec<Preference> {
    let metrics = &plan.metrics;
    if plan.method.is_pareto(metrics) {
        (0..metrics.len())
            .map(|position| metrics.only(position))
            .collect()
    } else {
        vec![plan.method.main_preference(metrics)]
    }
}

pub fn fit_end(
    session: &Session,
    context: &FitContext,
    trust: &Trust,
    preference: &Preference,
    penalty: SparsePenalty,
) -> Design {
    let plan = &session.plan;
    let mut shares = preference.to_vec();
    // Between sets the ends are left pure. Sets can want very different lengths, and even a small
    // share of another set's brevity penalty would hold an end far from its own set's best.
    let is_pure = Method::is_between_sets(&plan.metrics);
    if *preference != plan.method.main_preference(&plan.metrics) && !is_pure {
        let others: f64 = shares[1..].iter().sum();
        shares[0] = shares[0].max(others * MIN_FIRST_SHARE / (1.0 - MIN_FIRST_SHARE));
    }
    let objective = Objective::linear(context.metrics, &Preference(shares));
    let start = session.pool().flatten(session.start());
    let fitted = fit(
        context,
        optimizer_of_curve(plan),
        &objective,
        &start,
        penalty,
    );
    let length_ratio = context.length_ratio(&fitted);
    let mut weights = trust.stay_near_decodes(session, context, fitted);
    // The steps used the sparse features, so weights that were drawn towards a step have them too.
    if penalty == SparsePenalty::LeftOut {
        weights[context.covariance.dense..].fill(0.0);
    }
    Design {
        weights,
        length_ratio,
    }
}

/// Mixes the ends' rankings, and their lengths, by these shares.
pub fn mix(context: &FitContext, ends: &[Design], shares: &[f64]) -> Design {
    let mut mixture = ends[0].clone();
    let mut mixed_share = 0.0;
    for (end, &share) in ends.iter().zip(shares).filter(|(_, share)| **share > 0.0) {
        mixed_share += share;
        let way = share / mixed_share;
        mixture.weights = context
            .covariance
            .interpolate(&mixture.weights, &end.weights, way);
        mixture.length_ratio += way * (end.length_ratio - mixture.length_ratio);
    }
    context.keep_share_of_constants(&mut mixture.weights, &ends[0].weights);
    mixture
}

/// Mixes some of the other ends into the first, and keeps the first's length. Each end has fitted
/// the noise of the development set in its own way, so on new text the mixture is often better on
/// every metric. The mixture may cost the first metric at most `NEGLIGIBLE_POINTS` on the pool.
fn lean_first_end(context: &FitContext, ends: &[Design]) -> Design {
    let first_gain = |design: &Design| {
        let weights = context.with_length_ratio(&design.weights, design.length_ratio);
        context
            .metrics
            .corpus_gains(&context.smoothed_statistics(&weights))[0]
    };
    let floor = first_gain(&ends[0]) - context.metrics.gain_of_points(0, NEGLIGIBLE_POINTS);
    for lean in LEANS {
        let mut shares = vec![lean / (ends.len() - 1) as f64; ends.len()];
        shares[0] = 1.0 - lean;
        let leaning = Design {
            length_ratio: ends[0].length_ratio,
            ..mix(context, ends, &shares)
        };
        if first_gain(&leaning) >= floor {
            return leaning;
        }
    }
    ends[0].clone()
}

/// Fits an end for each of `end_preferences`.
pub fn fit_ends(
    session: &Session,
    context: &FitContext,
    trust: &Trust,
    penalty: SparsePenalty,
) -> Vec<Design> {
    let fit_one = |preference: &Preference| fit_end(session, context, trust, preference, penalty);
    let mut ends: Vec<Design> = end_preferences(&session.plan).iter().map(fit_one).collect();
    if ends.len() > 1 && !Method::is_between_sets(&session.plan.metrics) {
        ends[0] = lean_first_end(context, &ends);
    }
    ends
}
