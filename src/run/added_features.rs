//! A reranker's added features bear on its search in two ways. Those that pmo has added unasked
//! must pass a trial, and each consensus makes plain MBR a rival of the tuned points.

use super::directory::Run;
use crate::rerank::AddedFeature;
use crate::rerank::baselines::mbr_weights;
use crate::search::{self, FeatureVerdict, Session};
use crate::util::error::Result;

impl Run {
    /// Gives a new session the run's MBR points, and any verdicts that the run has stored.
    pub(super) fn tell_of_added_features(&self, session: &mut Session) -> Result<()> {
        if let Some(config) = self.system.feature_config()
            && config.offers_mbr
        {
            let scoring = &self.settings().scoring;
            for (name, weights) in mbr_weights(config, self.system.layout(), scoring)? {
                session.offer_mbr(name, weights);
            }
        }
        session.leave_out(&self.columns_left_out());
        Ok(())
    }

    /// Holds the trial once the list is in the pool. Its verdicts are stored with the next step, so
    /// that the run keeps its features when it is resumed or gets a further metric.
    pub(super) fn try_features(&mut self, session: &mut Session) {
        let Some(config) = self.system.feature_config() else {
            return;
        };
        if !config.are_on_trial || !self.has_begun() || self.manifest.feature_verdicts.is_some() {
            return;
        }
        let added = config.added_columns(self.system.layout());
        let columns: Vec<usize> = added.map(|(_, column)| column).collect();
        self.manifest.feature_verdicts = Some(search::try_features(session, &columns));
        session.leave_out(&self.columns_left_out());
    }

    fn columns_left_out(&self) -> Vec<usize> {
        let verdicts = self.manifest.feature_verdicts.iter().flatten();
        let left_out = verdicts.filter(|verdict| !verdict.is_kept);
        left_out.map(|verdict| verdict.column).collect()
    }

    /// Lists the features that pmo has added unasked, each with its verdict if it has one.
    pub fn tried_features(&self) -> Vec<(&AddedFeature, Option<&FeatureVerdict>)> {
        let mut tried = Vec::new();
        if let Some(verdicts) = &self.manifest.feature_verdicts
            && let Some(config) = self.system.feature_config()
        {
            for (feature, column) in config.added_columns(self.system.layout()) {
                let verdict = verdicts.iter().find(|verdict| verdict.column == column);
                tried.push((feature, verdict));
            }
        }
        tried
    }
}
