//! This file measures the forecast, for every strategy.
//!
//! A tuned point scores better on the development set than it will on new text. That optimism is
//! measured by repeating the point's fit on folds of the pool, and is taken off its score.
//! `docs/methods.md` gives the formulas.

use super::forecast::{Expected, Forecast, TEST_SENTENCES};
use super::method::Strategy;
use super::session::{Evaluation, Session};
use super::strategy::{FitKind, repeat_fit};
use crate::data::vector::{add, subtract};
use crate::metric::{Gains, MetricSet, Preference, SentenceStatistics};
use crate::objective::pareto;
use crate::stats::Jackknife;

/// This many standard errors to either side hold 90% of a normal distribution.
const HALF_WIDTH: f64 = 1.645;
/// A point leads another by more than noise if it leads by this many standard errors. That is more
/// than a single test needs, since the leader is the luckiest of several points.
const CLEAR_LEAD: f64 = 2.5;

struct Fold {
    training: Vec<usize>,
    held_out: Vec<usize>,
}

/// Folds are contiguous, since neighbouring sentences often share a document. A repeated sentence
/// goes where it first occurs, since a fit that had seen one copy would know the others.
fn split_into_folds(session: &Session, folds: usize) -> Vec<Fold> {
    let groups = session.groups();
    let split = |fold: usize| {
        let held_out_groups = fold * groups.count() / folds..(fold + 1) * groups.count() / folds;
        let is_held_out =
            |sentence: &&usize| held_out_groups.contains(&groups.group_of(**sentence));
        let (held_out, training) = session.sentences().iter().partition(is_held_out);
        Fold { training, held_out }
    };
    (0..folds).map(split).collect()
}

/// Measures how much better each kind of fit scores on its own sentences than on others.
fn optimism(session: &Session, fits: &[FitKind], folds: usize) -> Vec<Gains> {
    let metrics = &session.plan.metrics;
    let mut training_sums = vec![vec![0.0; metrics.width()]; fits.len()];
    let mut held_out_sums = training_sums.clone();
    for fold in split_into_folds(session, folds) {
        let mut learner = session.on_subset(fold.training.clone());
        for (at, fit) in fits.iter().enumerate() {
            let proposal = repeat_fit(&learner, fit);
            let sums_on =
                |sentences: &[usize]| session.pool().rerank(&proposal.weights, sentences).sums();
            training_sums[at] = add(&training_sums[at], &sums_on(&fold.training));
            held_out_sums[at] = add(&held_out_sums[at], &sums_on(&fold.held_out));
            // A later point may be a mixture of this one and others.
            learner.observe_on_pool(proposal);
        }
    }
    let start = session.gains_on_pool(session.start());
    let mut optimism = Vec::new();
    for (training, held_out) in training_sums.iter().zip(&held_out_sums) {
        let training = metrics.corpus_gains(training);
        let held_out = metrics.corpus_gains(held_out);
        let of_metric = |at: usize| {
            // A fold learns from fewer sentences than the run does, so the run closes a part of the
            // gap. But the further sentences cannot teach more than as many taught in the fold.
            let gap = training[at] - held_out[at];
            let learned = (held_out[at] - start[at]).max(0.0);
            gap - (gap / folds as f64).min(learned / (folds - 1) as f64)
        };
        optimism.push((0..metrics.len()).map(of_metric).collect());
    }
    optimism
}

/// Measures how much better the batches score when the pool is reranked under their weights than
/// they did when decoded. The pool joins several searches, so it has hypotheses that one search
/// misses.
fn bias_of_pool(session: &Session) -> Gains {
    let metrics = &session.plan.metrics;
    let mut reranked_sums = vec![0.0; metrics.width()];
    let mut decoded_sums = reranked_sums.clone();
    for batch in session.history().iter().filter(|step| step.is_batch()) {
        let sentences = session.covered(&batch.proposal.coverage);
        let reranked = session.pool().rerank(&batch.proposal.weights, sentences);
        reranked_sums = add(&reranked_sums, &reranked.sums());
        decoded_sums = add(&decoded_sums, &batch.translations.sums());
    }
    subtract(
        &metrics.corpus_gains(&reranked_sums),
        &metrics.corpus_gains(&decoded_sums),
    )
}

/// Makes a jackknife that leaves out each sentence in turn, together with its repeats.
fn jackknife_of(session: &Session, translations: &SentenceStatistics) -> Jackknife {
    let rows = session.groups().merge(&translations.rows);
    Jackknife::new(&session.plan.metrics, &translations.sums(), &rows)
}

/// Returns half the width of each metric's 90% interval, in the metric's own units.
fn margins(jackknife: &Jackknife, metrics: &MetricSet) -> Vec<f64> {
    // The development set and the test set are both samples, so their variances add.
    let both_samples = (1.0 + jackknife.sentences() as f64 / TEST_SENTENCES as f64).sqrt();
    let margin = |position: usize| {
        let gain = HALF_WIDTH * both_samples * jackknife.standard_error(&metrics.only(position));
        (metrics.score_of_gain(position, gain) - metrics.score_of_gain(position, 0.0)).abs()
    };
    (0..metrics.len()).map(margin).collect()
}

/// This holds what is measured of one point to make its forecast.
struct ForecastPoint {
    iteration: usize,
    /// This says how the point was fitted. It is `None` for the start, which was not fitted.
    fit: Option<FitKind>,
    development_gains: Gains,
    expected_gains: Gains,
    jackknife: Jackknife,
}

impl ForecastPoint {
    fn preference(&self) -> Option<&Preference> {
        match &self.fit {
            Some(FitKind::ForPreference(preference)) => Some(preference),
            _ => None,
        }
    }

    fn expected(&self, start: &Self, metrics: &MetricSet) -> Expected {
        let scores = metrics.scores_of_gains(&self.expected_gains);
        Expected {
            margins: margins(&self.jackknife, metrics),
            changes: subtract(&scores, &metrics.scores_of_gains(&start.expected_gains)),
            change_margins: margins(&self.jackknife.minus(&start.jackknife), metrics),
            scores,
        }
    }
}

/// Measures the start, and then each point whose fit can be repeated.
fn forecast_points(session: &Session, folds: usize) -> Vec<ForecastPoint> {
    let fit_of = |point: &Evaluation| FitKind::of(&session.plan, &point.proposal.origin);
    let mut fits = Vec::new();
    for fit in session.points().filter_map(fit_of) {
        if !fits.contains(&fit) {
            fits.push(fit);
        }
    }
    let optimism = optimism(session, &fits, folds);
    let bias = bias_of_pool(session);
    let mut points = Vec::new();
    for (iteration, point) in session.points().enumerate() {
        let fit = fit_of(point);
        if fit.is_none() && iteration > 0 {
            continue;
        }
        let development_gains = session.gains_of(&point.translations);
        let mut expected_gains = development_gains.clone();
        if let Some(at) = fits.iter().position(|known| Some(known) == fit.as_ref()) {
            expected_gains = subtract(&expected_gains, &optimism[at]);
        }
        if !point.is_decoded() {
            expected_gains = subtract(&expected_gains, &bias);
        }
        let jackknife = jackknife_of(session, &point.translations);
        points.push(ForecastPoint {
            iteration,
            fit,
            development_gains,
            expected_gains,
            jackknife,
        });
    }
    points
}

/// Returns the point that was fitted for the main preference, unless another leads it by more than
/// noise. There is none if no point is expected to beat the start.
fn recommend<'a>(
    start: &ForecastPoint,
    tuned: &'a [ForecastPoint],
    main: &Preference,
) -> Option<&'a ForecastPoint> {
    let value = |point: &ForecastPoint| main.value_of(&point.expected_gains);
    let helpful: Vec<&ForecastPoint> = tuned
        .iter()
        .filter(|point| value(point) > value(start))
        .collect();
    let leader = *helpful
        .iter()
        .max_by(|a, b| value(a).total_cmp(&value(b)))?;
    let Some(&own) = helpful
        .iter()
        .rfind(|point| point.preference() == Some(main))
    else {
        return Some(leader);
    };
    let noise = leader.jackknife.minus(&own.jackknife).standard_error(main);
    if value(leader) - value(own) > CLEAR_LEAD * noise {
        return Some(leader);
    }
    // A mixture that is mostly this point is about as good on new text. It takes this point's place
    // if it dominates it, so that the result is Pareto-optimal.
    let is_mostly_own = |preference: &Preference| {
        preference
            .iter()
            .zip(main.iter())
            .map(|(share, main_share)| share * main_share)
            .sum::<f64>()
            > 0.5
    };
    let stands_in = |point: &&ForecastPoint| {
        point.preference().is_some_and(is_mostly_own)
            && value(point) > value(own)
            && pareto::dominates(&point.development_gains, &own.development_gains)
    };
    Some(helpful.into_iter().rfind(stands_in).unwrap_or(own))
}

/// Measures the forecast, or returns `None` with fewer than two folds or distinct sentences.
pub fn measure_forecast(session: &Session) -> Option<Forecast> {
    let plan = &session.plan;
    let folds = plan.folds.min(session.groups().count());
    if folds < 2 {
        return None;
    }
    let points = forecast_points(session, folds);
    let (start, tuned) = points.split_first()?;
    let mut expected = vec![None; session.points().count()];
    for point in &points {
        expected[point.iteration] = Some(point.expected(start, &plan.metrics));
    }
    let best_decode = plan.choose(&session.gains(), None).ok()?;
    let mut forecast = Forecast {
        folds,
        points: expected,
        recommended: best_decode,
        expects_harm: false,
    };
    // The classic loop is a baseline, so it keeps its best decode, as the published method does.
    if plan.method.strategy == Strategy::Paper {
        return Some(forecast);
    }
    // A point that has no forecast can be judged only by its decode.
    let all_have_forecasts = forecast.points.iter().all(Option::is_some);
    match recommend(start, tuned, &plan.method.main_preference(&plan.metrics)) {
        Some(point) => forecast.recommended = point.iteration,
        None if all_have_forecasts => {
            forecast.recommended = 0;
            forecast.expects_harm = !tuned.is_empty();
        }
        None => {}
    }
    Some(forecast)
}
