//! The metrics and programs behind a reranker's features, which run before the run directory is
//! made.

use super::{Settings, state_folder};
use crate::metric::{MetricSet, ScorerFactory, Scoring};
use crate::rerank::AddedFeature;
use crate::system::SystemSettings;
use crate::text::corpus::Corpus;
use crate::util::error::Result;
use crate::util::files;
use indexmap::IndexSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Debug, Clone, Default, PartialEq)]
pub enum FeaturePrograms {
    #[default]
    Uncached,
    /// Their answers are kept in this folder.
    Cached(PathBuf),
    /// They are only tried, for `--check`.
    Trial,
}

pub fn feature_caches(working_dir: &Path) -> PathBuf {
    state_folder(working_dir).join("features")
}

impl Settings {
    pub fn feature_scorers(&self) -> ScorerFactory {
        let own = self.clone();
        let build = move |scoring: &Scoring| {
            let mut settings = Self {
                scoring: scoring.clone(),
                ..own.clone()
            };
            let has_program = !MetricSet::new(scoring)?.supplied().is_empty();
            let caches = match &own.feature_programs {
                FeaturePrograms::Cached(folder) if has_program => {
                    files::create_folder(folder)?;
                    settings.stamp_programs(None, false);
                    Some(folder.clone())
                }
                _ => None,
            };
            settings.scorer(Corpus::default(), caches)
        };
        let is_trial = self.feature_programs == FeaturePrograms::Trial;
        ScorerFactory {
            scoring: self.scoring.clone(),
            build: Arc::new(build),
            is_trial,
        }
    }

    /// The run's metrics and those of its features, to tell which options have an effect.
    pub fn metrics_with_features(&self) -> Result<MetricSet> {
        let metrics = self.plan()?.metrics;
        let SystemSettings::List(list) = &self.system else {
            return Ok(metrics);
        };
        let of_features = list.features.iter().filter_map(AddedFeature::metric);
        let all: IndexSet<String> = metrics.names().iter().cloned().chain(of_features).collect();
        // A faulty feature is refused when the list is loaded, and m2 joins no other metric.
        Ok(MetricSet::new(&Scoring {
            metrics: Vec::from_iter(all).join(","),
            ..self.scoring.clone()
        })
        .unwrap_or(metrics))
    }
}
