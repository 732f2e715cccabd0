//! Scorers for single metrics, such as features and MBR need beside the metrics of a run.

use super::{Scorer, Scoring};
use crate::util::error::Result;
use std::sync::Arc;

type Build = Arc<dyn Fn(&Scoring) -> Result<Scorer> + Send + Sync>;

#[derive(Clone)]
pub struct ScorerFactory {
    /// The text settings and the declared programs.
    pub scoring: Scoring,
    /// Knows where programs run and where their answers are kept.
    pub build: Build,
    /// Whether programs are only to be tried, on a few sentences.
    pub is_trial: bool,
}

impl ScorerFactory {
    /// It has no sentences yet; see `Scorer::score_against`.
    pub fn scorer(&self, metric: &str) -> Result<Scorer> {
        let metrics = metric.to_owned();
        let preparation_by_metric = Vec::new();
        (self.build)(&Scoring {
            metrics,
            preparation_by_metric,
            ..self.scoring.clone()
        })
    }
}
