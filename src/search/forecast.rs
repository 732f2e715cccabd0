//! What each point of an online run can be expected to score on new text, and which to hand over.

use super::cross_validation::split_into_folds;
use super::selection::merit;
use super::strategy::online::{point_for, preference_of};
use super::{Evaluation, Session, Strategy};
use crate::metric::{MetricSet, Translations};
use crate::objective::pareto;
use crate::optimizer::line_search::advance;
use serde::{Deserialize, Serialize};

pub const USUAL_FOLDS: usize = 5;
/// An interval is for a test set of this many sentences.
pub const TEST_SENTENCES: usize = 1000;
/// The standard errors to either side that hold 90% of a normal distribution.
const HALF_WIDTH: f64 = 1.645;
/// In standard errors. It is wider than one test needs, since the leader is the luckiest of several points.
const CLEAR_LEAD: f64 = 2.5;

/// Scores as they are printed, each with half the width of its 90% interval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Expected {
    pub scores: Vec<f64>,
    pub margins: Vec<f64>,
    /// Against the start on the same new text, which is known much better than either score.
    pub changes: Vec<f64>,
    pub change_margins: Vec<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Forecast {
    pub folds: usize,
    /// By iteration; `None` for weights that another program fitted.
    pub points: Vec<Option<Expected>>,
    /// The start, if no point is expected to beat it.
    pub recommended: usize,
    pub expects_harm: bool,
}

/// The gains of the set without each sentence in turn, and without its repeats.
struct Jackknife(Vec<Vec<f64>>);

impl Jackknife {
    fn of(session: &Session, translations: &Translations) -> Self {
        let metrics = &session.plan.metrics;
        let sums = translations.sums();
        let rows = session.groups().merge(&translations.rows);
        Self(rows.iter().map(|row| metrics.corpus_gains(&advance(&sums, row, -1.0))).collect())
    }

    fn minus(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(own, other)| advance(own, other, -1.0)).collect())
    }

    /// Of a weighted sum of the gains.
    fn standard_error(&self, preference: &[f64]) -> f64 {
        let values: Vec<f64> = self.0.iter().map(|gains| merit(gains, preference)).collect();
        let (count, mean) = (values.len() as f64, values.iter().sum::<f64>() / values.len() as f64);
        (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() * (count - 1.0) / count).sqrt()
    }

    /// In printed scores. The development set and the test set are both samples, so their variances add.
    fn margins(&self, metrics: &MetricSet) -> Vec<f64> {
        let both = (1.0 + self.0.len() as f64 / TEST_SENTENCES as f64).sqrt();
        let margin = |position: usize| {
            let gain = HALF_WIDTH * both * self.standard_error(&metrics.only(position));
            (metrics.score_of_gain(position, gain) - metrics.score_of_gain(position, 0.0)).abs()
        };
        (0..metrics.len()).map(margin).collect()
    }
}

/// For each preference, how much better its fit scores on its own sentences than on others.
fn optimism(session: &Session, preferences: &[Vec<f64>], folds: usize) -> Vec<Vec<f64>> {
    let metrics = &session.plan.metrics;
    let mut own = vec![vec![0.0; metrics.width()]; preferences.len()];
    let mut held_out = own.clone();
    for fold in split_into_folds(session, folds) {
        let mut learner = session.on_subset(fold.training.clone());
        for (at, preference) in preferences.iter().enumerate() {
            let proposal = learner.proposal(point_for(&learner, preference));
            for (sums, sentences) in [(&mut own[at], &fold.training), (&mut held_out[at], &fold.held_out)] {
                *sums = advance(sums, &session.pool().rerank(&proposal.weights, sentences).sums(), 1.0);
            }
            learner.observe_on_pool(proposal);
        }
    }
    // Optimism falls with the number of sentences, and a fold learns from fewer than the run.
    let to_whole_set = (folds - 1) as f64 / folds as f64;
    let difference = |(own, held_out): (&Vec<f64>, &Vec<f64>)| {
        let gap = advance(&metrics.corpus_gains(own), &metrics.corpus_gains(held_out), -1.0);
        gap.iter().map(|gap| to_whole_set * gap).collect()
    };
    own.iter().zip(&held_out).map(difference).collect()
}

/// How much better the batches score when the pool is reranked under their weights than they did when decoded. The
/// pool joins several searches, so it has hypotheses that one search misses.
fn bias_of_pool(session: &Session) -> Vec<f64> {
    let metrics = &session.plan.metrics;
    let (mut reranked, mut decoded) = (vec![0.0; metrics.width()], vec![0.0; metrics.width()]);
    for Evaluation { proposal, translations, .. } in session.history().iter().filter(|step| step.is_batch()) {
        let on_pool = session.pool().rerank(&proposal.weights, session.covered(&proposal.coverage));
        (reranked, decoded) = (advance(&reranked, &on_pool.sums(), 1.0), advance(&decoded, &translations.sums(), 1.0));
    }
    advance(&metrics.corpus_gains(&reranked), &metrics.corpus_gains(&decoded), -1.0)
}

/// A point, with all that is known of it.
struct Judged {
    iteration: usize,
    preference: Option<Vec<f64>>,
    decoded: Vec<f64>,
    /// As expected on new text.
    gains: Vec<f64>,
    jackknife: Jackknife,
}

/// The point that was fitted for the main preference, unless another leads it by more than noise. `None` if no point
/// is expected to beat the start.
fn recommend<'a>(start: &Judged, others: &'a [Judged], main: &[f64]) -> Option<&'a Judged> {
    let value = |point: &Judged| merit(&point.gains, main);
    let helpful = || others.iter().filter(|point| value(point) > value(start));
    let leader = helpful().max_by(|a, b| value(a).total_cmp(&value(b)))?;
    let is_level = |point: &&Judged| {
        value(leader) - value(point) <= CLEAR_LEAD * leader.jackknife.minus(&point.jackknife).standard_error(main)
    };
    let is_main = |point: &&Judged| point.preference.as_deref() == Some(main);
    let Some(own) = helpful().rfind(is_main).filter(is_level) else { return Some(leader) };
    // A mixture that is mostly this point is about as good on new text, so there the Pareto-optimal one is kept.
    let stands_in = |point: &&Judged| {
        let is_mostly_own = point.preference.as_ref().is_some_and(|shares| merit(shares, main) > 0.5);
        is_mostly_own && value(point) > value(own) && pareto::dominates(&point.decoded, &own.decoded)
    };
    Some(helpful().rfind(stands_in).unwrap_or(own))
}

impl Forecast {
    /// `None` for other strategies, and with fewer than two folds or distinct sentences.
    pub fn measure(session: &Session, folds: usize) -> Option<Self> {
        let (plan, folds) = (&session.plan, folds.min(session.groups().count()));
        if plan.method.strategy != Strategy::Online || folds < 2 {
            return None;
        }
        let (metrics, points) = (&plan.metrics, session.points().collect::<Vec<_>>());
        let mut preferences: Vec<Vec<f64>> = Vec::new();
        for preference in points.iter().filter_map(|point| preference_of(plan, &point.proposal.origin)) {
            preferences.extend((!preferences.contains(&preference)).then_some(preference));
        }
        let (optimism, bias) = (optimism(session, &preferences, folds), bias_of_pool(session));
        let decoded = session.gains();
        let is_own = |&at: &usize| at == 0 || preference_of(plan, &points[at].proposal.origin).is_some();
        let own: Vec<usize> = (0..points.len()).filter(is_own).collect();
        let judge = |&iteration: &usize| {
            let point = points[iteration];
            let preference = preference_of(plan, &point.proposal.origin);
            let mut gains = decoded[iteration].clone();
            if let Some(at) = preferences.iter().position(|known| Some(known) == preference.as_ref()) {
                gains = advance(&gains, &optimism[at], -1.0);
            }
            if !point.is_decoded() {
                gains = advance(&gains, &bias, -1.0);
            }
            Judged {
                iteration,
                preference,
                decoded: decoded[iteration].clone(),
                gains,
                jackknife: Jackknife::of(session, &point.translations),
            }
        };
        let judged: Vec<Judged> = own.iter().map(judge).collect();
        let (start, others) = judged.split_first()?;
        let mut expected = vec![None; points.len()];
        for point in &judged {
            let scores = metrics.scores_of_gains(&point.gains);
            expected[point.iteration] = Some(Expected {
                margins: point.jackknife.margins(metrics),
                changes: advance(&scores, &metrics.scores_of_gains(&start.gains), -1.0),
                change_margins: point.jackknife.minus(&start.jackknife).margins(metrics),
                scores,
            });
        }
        let recommended = recommend(start, others, &plan.method.main_preference(metrics));
        // Weights of another program have no forecast, so only their decodes can speak for them.
        let has_imported = own.len() < points.len();
        let fallback = if has_imported { plan.choose(&decoded, None).ok()? } else { 0 };
        Some(Self {
            folds,
            points: expected,
            recommended: recommended.map_or(fallback, |point| point.iteration),
            expects_harm: recommended.is_none() && !others.is_empty() && !has_imported,
        })
    }

    pub fn of_point(&self, iteration: usize) -> Option<&Expected> {
        self.points.get(iteration)?.as_ref()
    }

    /// Whether a point is expected to fall below the start on this weighted sum.
    pub fn expects_loss(&self, iteration: usize, preference: &[f64], metrics: &MetricSet) -> bool {
        let value = |at: usize| Some(merit(&metrics.gains(&self.of_point(at)?.scores), preference));
        value(iteration).zip(value(0)).is_some_and(|(own, start)| own < start)
    }
}
