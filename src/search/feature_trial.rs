//! This file decides by cross-validation which of the features that pmo has added unasked are
//! worth keeping. `docs/rerank.md` defines the rule.

use super::cross_validation::margins;
use super::folds::{held_out_choices, number_of_folds};
use super::paired::PairedChange;
use super::session::Session;
use super::strategy::online::{CAUTIOUS_PENALTY, fit_main_objective};
use crate::data::features::Weights;
use crate::data::vector::subtract;
use crate::metric::SentenceStatistics;
use crate::optimizer::Optimizer;
use serde::{Deserialize, Serialize};

/// A feature is left out if the fits without it are better by this many standard errors. The
/// features on trial help on most lists, so a smaller loss is more often noise than harm.
const CLEAR_LOSS: f64 = 1.0;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FeatureVerdict {
    pub column: usize,
    pub is_kept: bool,
    /// These are the held-out scores with the feature minus those without it.
    pub changes: Vec<f64>,
    /// These are half the widths of the changes' 90% intervals.
    pub margins: Vec<f64>,
}

/// Makes a quick fit to the main objective, which stands for the run's own fits in the trial.
fn quick_fit(learner: &Session) -> Weights {
    fit_main_objective(learner, Optimizer::Pro, CAUTIOUS_PENALTY)
}

/// Translates each sentence by a fit that has seen neither it nor the features in these columns.
fn translate_without(session: &Session, folds: usize, columns: &[usize]) -> SentenceStatistics {
    let mut whole = session.on_subset(session.sentences().to_vec());
    whole.leave_out(columns);
    held_out_choices(&whole, folds, quick_fit)
}

/// Keeps a feature if the translations with it are no worse than noise explains. One that changes
/// no score is of no use either.
fn judge(
    session: &Session,
    column: usize,
    with: &SentenceStatistics,
    without: &SentenceStatistics,
) -> FeatureVerdict {
    let metrics = &session.plan.metrics;
    let goal = session.plan.method.main_preference(metrics);
    let paired = PairedChange::on_whole_set(session, without, with, &goal);
    let difference = session.jackknife(with).minus(&session.jackknife(without));
    FeatureVerdict {
        column,
        is_kept: paired.change > -CLEAR_LOSS * paired.standard_error,
        changes: subtract(
            &metrics.corpus_scores(&with.sums()),
            &metrics.corpus_scores(&without.sums()),
        ),
        margins: margins(&difference, metrics),
    }
}

/// Judges the features in these columns one after another, each beside those that are still kept.
/// One whose weight the user has set or bounded is not judged, and without folds none is.
pub fn try_features(session: &Session, columns: &[usize]) -> Vec<FeatureVerdict> {
    let mut verdicts = Vec::new();
    let Some(folds) = number_of_folds(session) else {
        return verdicts;
    };
    let mut best = translate_without(session, folds, &[]);
    let mut left_out = Vec::new();
    for &column in columns {
        if !session.is_free_and_zero(column) {
            continue;
        }
        left_out.push(column);
        let without = translate_without(session, folds, &left_out);
        let verdict = judge(session, column, &best, &without);
        if verdict.is_kept {
            left_out.pop();
        } else {
            best = without;
        }
        verdicts.push(verdict);
    }
    verdicts
}
