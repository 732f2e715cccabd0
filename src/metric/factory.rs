//! Scorers for single metrics, such as features and MBR need beside the metrics of a run.

use super::{Scorer, Scoring};
use crate::util::error::Result;
use std::sync::Arc;

type Build = Arc<dyn Fn(&Scoring) -> Result<Scorer> + Send + Sync>;

#[derive(Clone)]
pub struct ScorerFactory {
    /// Each scorer gets the text settings and the declared programs from this.
    pub scoring: Scoring,
    /// This function knows where programs run and where their answers are kept.
    pub build: Build,
    /// If this is set, programs are only tried on a few sentences.
    pub is_trial: bool,
}

impl ScorerFactory {
    /// Builds a scorer of one metric. It gets its sentences later, through `Scorer::score_against`.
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
