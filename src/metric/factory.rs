//! This file makes scorers for single metrics, which a reranker's features and MBR need.

use super::site::ProgramSite;
use super::{MetricSet, Scorer, Scoring};
use crate::text::corpus::Corpus;
use crate::util::error::Result;
use crate::util::files;
use std::path::PathBuf;

#[derive(Clone)]
pub struct ScorerFactory {
    /// Every scorer gets these text settings and declared programs.
    pub scoring: Scoring,
    pub site: ProgramSite,
    /// Programs keep their answers in this folder, which is made only once a program needs it.
    pub caches: Option<PathBuf>,
    /// In a trial, programs score only a few sentences.
    pub is_trial: bool,
}

impl ScorerFactory {
    /// Makes a scorer that has no sentences yet. `Scorer::score_against` gives it some.
    pub fn scorer(&self, metric: &str) -> Result<Scorer> {
        let scoring = Scoring {
            sets: Vec::new(),
            ..self.scoring.for_metrics(metric)
        };
        let has_program = !MetricSet::new(&scoring)?.supplied().is_empty();
        let mut caches = None;
        if has_program && let Some(folder) = &self.caches {
            files::create_folder(folder)?;
            caches = Some(folder.clone());
        }
        self.site.scorer(&scoring, Corpus::default(), caches)
    }
}
