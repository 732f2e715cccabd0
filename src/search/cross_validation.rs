//! How much of a reranker's improvement to expect on new text, and how much the list could give at best.

use super::strategy::sweep;
use super::{Expected, Session};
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

pub struct Fold {
    pub training: Vec<usize>,
    pub held_out: Vec<usize>,
}

/// Folds are contiguous, since neighbouring sentences often share a document. A repeated sentence goes where it first
/// occurs, since a fit that had seen one copy would know the others.
pub fn split_into_folds<'a>(session: &'a Session, folds: usize) -> impl Iterator<Item = Fold> + 'a {
    let sentences = session.sentences();
    let groups = session.groups();
    (0..folds).map(move |fold| {
        let own = fold * groups.count() / folds..(fold + 1) * groups.count() / folds;
        let (held_out, training) = sentences.iter().partition(|&&sentence| own.contains(&groups.group_of(sentence)));
        Fold { training, held_out }
    })
}

fn cross_validate(session: &Session, folds: usize) -> Result<Vec<f64>> {
    let metrics = &session.plan.metrics;
    let mut sums = vec![0.0; metrics.width()];
    for Fold { training, held_out } in split_into_folds(session, folds) {
        let translations = session.pool().rerank(&session.on_subset(training).finish_on_pool()?, &held_out);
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
    /// With fewer than two folds there is only the oracle. `forecast` is the result's, if the run has one already.
    pub fn measure(session: &Session, folds: usize, forecast: Option<&Expected>) -> Result<Self> {
        let folds = folds.min(session.groups().count());
        let cross_validated = match forecast {
            Some(expected) => Some(expected.scores.clone()),
            None => (folds > 1).then(|| cross_validate(session, folds)).transpose()?,
        };
        Ok(Self { folds, cross_validated, oracle: oracle_frontier(session) })
    }
}
