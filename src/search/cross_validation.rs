//! This file measures the forecast, for every strategy.
//!
//! A tuned point scores better on the development set than it will on new text. That optimism is
//! measured by repeating the fit on folds of the pool, and is taken off the point's score.
//! `docs/methods.md` gives the formulas.

use super::folds::{number_of_folds, optimism};
use super::forecast::{Expected, Forecast, TEST_SENTENCES};
use super::method::{Method, Strategy};
use super::origin::Origin;
use super::plan::SearchPlan;
use super::session::{Evaluation, Session};
use super::strategy::online::{Estimator, chosen_penalty, preference_of, with_estimator};
use super::strategy::paper;
use crate::data::vector::{add, subtract};
use crate::metric::{Gains, MetricSet};
use crate::stats::Jackknife;

/// This many standard errors to either side hold 90% of a normal distribution.
const HALF_WIDTH: f64 = 1.645;
/// A decode contradicts its estimate if it falls this many standard errors below it on some metric.
const CLEAR_SHORTFALL: f64 = 3.0;
/// This many are enough if the decode loses most of the estimated gain over the start. On a small
/// set the standard error is so large that even a collapse may be within `CLEAR_SHORTFALL`.
const LIKELY_SHORTFALL: f64 = 2.0;

/// Returns half the width of each metric's 90% interval, in the metric's own units.
pub fn margins(jackknife: &Jackknife, metrics: &MetricSet) -> Vec<f64> {
    let margin = |position: usize| {
        // The development set and the test set are both samples, so their variances add.
        let sentences = jackknife.sentences(position) as f64;
        let both_samples = (1.0 + sentences / TEST_SENTENCES as f64).sqrt();
        let gain = HALF_WIDTH * both_samples * jackknife.standard_error(&metrics.only(position));
        (metrics.score_of_gain(position, gain) - metrics.score_of_gain(position, 0.0)).abs()
    };
    (0..metrics.len()).map(margin).collect()
}

/// Returns the expected gains of each iteration that the classic loop fitted.
fn gains_of_classic_fits(session: &Session, folds: usize) -> Vec<(usize, Gains)> {
    let is_used = |origin: &Origin| {
        session
            .points()
            .any(|point| point.proposal.origin == *origin)
    };
    let kinds: Vec<Origin> = [Origin::Fit, Origin::FitWithLength]
        .into_iter()
        .filter(is_used)
        .collect();
    let optimism = optimism(session, folds, |learner| {
        kinds
            .iter()
            .map(|kind| paper::fit_from_start(learner, kind))
            .collect()
    });
    let mut expected = Vec::new();
    for (iteration, point) in session.points().enumerate() {
        if let Some(kind) = kinds.iter().position(|kind| *kind == point.proposal.origin) {
            expected.push((
                iteration,
                subtract(
                    &session.gains_of(&point.translations),
                    &optimism[kind].of_scores,
                ),
            ));
        }
    }
    expected
}

/// Returns a decode's gains less those of its estimate, if it fell clearly short on some metric.
fn shortfall(session: &Session, decoded: &Evaluation, estimator: &Estimator) -> Option<Gains> {
    let metrics = &session.plan.metrics;
    let stand_in = estimator.stand_in(&decoded.proposal.weights);
    let estimated = session.pool().rerank(&stand_in, session.sentences());
    let estimate: Gains = subtract(&session.gains_of(&estimated), estimator.bias());
    let change: Gains = subtract(&session.gains_of(&decoded.translations), &estimate);
    let noise = session
        .jackknife(&decoded.translations)
        .minus(&session.jackknife(&estimated));
    let promised: Gains = subtract(&estimate, &estimator.expected_gains_of_start());
    let falls_short = |metric: usize| {
        let shortfall = -change[metric];
        let error = noise.standard_error(&metrics.only(metric));
        let loses_most_of_gain = promised[metric] > 0.0 && shortfall > promised[metric] / 2.0;
        shortfall > CLEAR_SHORTFALL * error
            || loses_most_of_gain && shortfall > LIKELY_SHORTFALL * error
    };
    (0..metrics.len()).any(falls_short).then_some(change)
}

/// Returns the expected gains of the start and of the points on the curve, each with its iteration.
fn gains_of_curve(session: &Session) -> Vec<(usize, Gains)> {
    with_estimator(session, |estimator| {
        let mut expected = Vec::new();
        let mut correction = None;
        for (iteration, point) in session.points().enumerate() {
            let weights = &point.proposal.weights;
            let Some(place) = preference_of(&session.plan, &point.proposal.origin) else {
                continue;
            };
            expected.push((iteration, estimator.expected_gains(weights, &place)));
            if point.is_decoded() && !session.is_fixed_list() {
                correction = shortfall(session, point, estimator).or(correction);
            }
        }
        // All estimates rest on the same pool, so a decode that falls short corrects them all.
        if let Some(correction) = correction {
            for (_, gains) in &mut expected {
                *gains = add(gains, &correction);
            }
        }
        expected.push((0, estimator.expected_gains_of_start()));
        expected
    })
}

/// Lowers the expected scores of plain MBR by the margins of its difference from the first tuned
/// point, so that it is the result only where its lead is clear. Tuned weights can choose as MBR
/// does, so a small lead of MBR is mostly the noise of the folds.
fn handicap_mbr(session: &Session, forecast: &mut Forecast) {
    let metrics = &session.plan.metrics;
    let is_tuned = |point: &&Evaluation| matches!(point.proposal.origin, Origin::Preference(_));
    let Some(tuned) = session.points().find(is_tuned) else {
        return;
    };
    for (point, expected) in session.points().zip(&mut forecast.points) {
        if let Origin::Mbr(_) = point.proposal.origin
            && let Some(expected) = expected
        {
            let own = session.jackknife(&point.translations);
            let difference = own.minus(&session.jackknife(&tuned.translations));
            expected.worsen(&margins(&difference, metrics), metrics);
        }
    }
}

/// Lowers the expected scores of a decoder's start by the standard errors of its difference from
/// the best tuned point. Starting weights are seldom good, and otherwise the noise of a small
/// development set would often throw the tuning away.
fn handicap_start(plan: &SearchPlan, forecast: &mut Forecast) {
    let metrics = &plan.metrics;
    let main = plan.method.main_preference(metrics);
    let value = |expected: &Expected| main.value_of(&metrics.gains(&expected.scores));
    let [Some(start), tuned @ ..] = &mut forecast.points[..] else {
        return;
    };
    let tuned = tuned.iter().flatten();
    if let Some(best) = tuned.max_by(|a, b| value(a).total_cmp(&value(b))) {
        let errors = best.change_margins.iter().map(|margin| margin / HALF_WIDTH);
        start.worsen(&Vec::from_iter(errors), metrics);
    }
}

/// Chooses the result of a run in which the user has selected none.
fn recommend(session: &Session, forecast: &Forecast) -> Option<usize> {
    let plan = &session.plan;
    let mut forecast = forecast.clone();
    handicap_mbr(session, &mut forecast);
    if !session.is_fixed_list() {
        handicap_start(plan, &mut forecast);
    }
    plan.choose_by(&plan.default_selection(), &session.gains(), Some(&forecast))
        .ok()
}

/// Tells whether a tuned point is expected to beat the start on another set than the first
/// metric's. Tuning then does good, even if the start is the best for the first.
fn gains_on_other_sets(forecast: &Forecast, metrics: &MetricSet) -> bool {
    let Some(preference) = Method::preference_of_other_sets(metrics) else {
        return false;
    };
    let value = |expected: &Expected| preference.value_of(&metrics.gains(&expected.scores));
    let start = forecast.of_point(0).map_or(f64::INFINITY, value);
    let mut points = forecast.points.iter().flatten();
    points.any(|point| value(point) > start)
}

/// Measures the forecast. There is none with fewer than two folds or distinct sentences.
pub fn measure_forecast(session: &Session) -> Option<Forecast> {
    let plan = &session.plan;
    let metrics = &plan.metrics;
    let folds = number_of_folds(session)?;
    let points: Vec<&Evaluation> = session.points().collect();
    let start_jackknife = session.jackknife(&points.first()?.translations);
    let mut known = gains_of_curve(session);
    if plan.method.strategy == Strategy::Paper {
        known.extend(gains_of_classic_fits(session, folds));
    }
    for (iteration, point) in points.iter().enumerate() {
        // MBR was fitted to nothing, so it is expected to score as it did here.
        if matches!(point.proposal.origin, Origin::Mbr(_)) {
            known.push((iteration, session.gains_of(&point.translations)));
        }
    }
    known.sort_by_key(|(iteration, _)| *iteration);
    let start_scores = metrics.scores_of_gains(&known[0].1);
    let mut forecast = Forecast {
        folds,
        points: vec![None; points.len()],
        recommended: 0,
        expects_harm: false,
        sparse_penalty: None,
    };
    if plan.method.strategy == Strategy::Online {
        forecast.sparse_penalty = chosen_penalty(session);
    }
    for (iteration, gains) in &known {
        let jackknife = session.jackknife(&points[*iteration].translations);
        let scores = metrics.scores_of_gains(gains);
        forecast.points[*iteration] = Some(Expected {
            margins: margins(&jackknife, metrics),
            changes: subtract(&scores, &start_scores),
            change_margins: margins(&jackknife.minus(&start_jackknife), metrics),
            scores,
        });
    }
    forecast.recommended = recommend(session, &forecast)?;
    forecast.expects_harm = plan.method.strategy == Strategy::Online
        && forecast.recommended == 0
        && known.len() > 1
        && !gains_on_other_sets(&forecast, metrics);
    Some(forecast)
}
