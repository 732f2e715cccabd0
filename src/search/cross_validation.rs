//! How much of a reranker's improvement to expect on new text, and how much the list could give at best.

use super::Session;
use super::strategy::sweep;
use crate::data::matrix::argmax;
use crate::objective::{Objective, pareto};
use crate::util::error::Result;
use serde::{Deserialize, Serialize};

/// Enough for the oracle's frontier to look like a curve.
const ORACLE_STEPS: usize = 10;

#[derive(Serialize, Deserialize)]
pub struct CrossValidation {
    pub folds: usize,
    /// The scores of each part of the list under weights that were learned and chosen without it.
    pub cross_validated: Option<Vec<f64>>,
    /// Scores of choosing each sentence's best hypothesis with the references in hand, for several preferences.
    pub oracle: Vec<Vec<f64>>,
}

/// Folds are contiguous, since neighbouring sentences often share a document.
fn cross_validate(session: &Session, folds: usize) -> Result<Vec<f64>> {
    let (all, metrics) = (session.sentences(), &session.plan.metrics);
    let mut sums = vec![0.0; metrics.width()];
    for fold in 0..folds {
        let held_out = fold * all.len() / folds..(fold + 1) * all.len() / folds;
        let weights = session.on_subset([&all[..held_out.start], &all[held_out.end..]].concat()).finish_on_pool()?;
        let translations = session.pool().rerank(&weights, &all[held_out]);
        sums.iter_mut().zip(translations.sums()).for_each(|(sum, part)| *sum += part);
    }
    Ok(metrics.corpus_scores(&sums))
}

fn oracle_frontier(session: &Session) -> Vec<Vec<f64>> {
    let (metrics, all) = (&session.plan.metrics, session.pool().all());
    let scores = |preference: Vec<f64>| {
        let objective = Objective::linear(metrics, &preference);
        let rows: Vec<usize> = all.iter().map(|sentence| argmax(&objective.labels(sentence))).collect();
        metrics.corpus_scores(&objective.over(&all).sum_rows(&rows))
    };
    let mut points: Vec<Vec<f64>> = sweep::preferences(metrics.len(), ORACLE_STEPS).into_iter().map(scores).collect();
    points.dedup();
    let gains: Vec<Vec<f64>> = points.iter().map(|scores| metrics.gains(scores)).collect();
    pareto::frontier(&gains).into_iter().map(|member| points[member].clone()).collect()
}

impl CrossValidation {
    /// With fewer than two folds there is only the oracle.
    pub fn measure(session: &Session, folds: usize) -> Result<Self> {
        let folds = folds.min(session.sentences().len());
        let cross_validated = (folds > 1).then(|| cross_validate(session, folds)).transpose()?;
        Ok(Self { folds, cross_validated, oracle: oracle_frontier(session) })
    }
}
