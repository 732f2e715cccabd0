//! A reranker's features are computed before the run directory is made. This file gives their
//! metrics and programs what they need from the settings.

use super::settings::{FeaturePrograms, Settings};
use crate::metric::{MetricSet, ScorerFactory, Scoring};
use crate::rerank::AddedFeature;
use crate::store::folders::state_folder;
use crate::system::SystemSettings;
use crate::util::error::Result;
use indexmap::IndexSet;
use std::path::{Path, PathBuf};

pub fn feature_caches(working_dir: &Path) -> PathBuf {
    state_folder(working_dir).join("features")
}

impl Settings {
    pub fn feature_scorers(&self) -> ScorerFactory {
        let mut stamped = self.clone();
        let mut caches = None;
        if let FeaturePrograms::Cached(folder) = &self.feature_programs
            && !self.feature_metrics().is_empty()
        {
            // Cached answers hold only while a program's files stay the same.
            stamped.stamp_programs(None, false);
            caches = Some(folder.clone());
        }
        ScorerFactory {
            scoring: self.scoring.clone(),
            site: stamped.program_site(),
            caches,
            is_trial: self.feature_programs == FeaturePrograms::Trial,
        }
    }

    /// Names the metrics that compute the added features. Only a fixed list has any.
    fn feature_metrics(&self) -> Vec<String> {
        match &self.system {
            SystemSettings::List(list) => list
                .features
                .iter()
                .filter_map(AddedFeature::metric)
                .collect(),
            _ => Vec::new(),
        }
    }

    /// Gives the run's metrics with those of its features, which together tell whether an option
    /// has an effect.
    pub fn metrics_with_features(&self) -> Result<MetricSet> {
        let metrics = self.search_plan()?.metrics;
        let of_features = self.feature_metrics();
        if of_features.is_empty() {
            return Ok(metrics);
        }
        let all: IndexSet<String> = metrics
            .with_judges()
            .names()
            .iter()
            .cloned()
            .chain(of_features)
            .collect();
        // If the joint set cannot be made, the run's own metrics stand in. Either a feature is
        // faulty, which is reported when the list is loaded, or the set has `m2`, which cannot be
        // combined with another metric.
        Ok(MetricSet::new(&Scoring {
            metrics: Vec::from_iter(all).join(","),
            judges: String::new(),
            ..self.scoring.clone()
        })
        .unwrap_or(metrics))
    }
}
