//! A run's weights can be applied to a new list. This file gives them, with the way in which their
//! features were computed.

use super::Run;
use crate::format::named_weights::WeightsFile;
use crate::rerank::FeatureConfig;
use crate::store::outputs;
use crate::system::SystemSettings;
use crate::util::error::{Result, refuse};
use std::path::Path;

impl Run {
    /// Gives the weights of the point that `select` names, or the run's result if it is empty.
    pub fn weights_to_apply(&self, select: &str) -> Result<WeightsFile> {
        let iteration = self.select(select)?;
        let weights =
            WeightsFile::of_reranker(self.system.layout(), &self.weights(iteration)?, None);
        if select.is_empty() {
            self.check_files_agree(&weights, iteration)?;
        }
        Ok(weights)
    }

    /// Checks that the run's result file and `chosen.json` hold these weights, since a user who
    /// names the folder may mean one of those files. An edited result file is refused, and any
    /// other difference gets a warning.
    fn check_files_agree(&self, weights: &WeightsFile, iteration: usize) -> Result<()> {
        let differs =
            |file: &Path| WeightsFile::read(file).is_ok_and(|other| !other.has_weights_of(weights));
        let result = self.result_file();
        if differs(&result) && !outputs::is_own(&result) {
            refuse!(
                format!(
                    "{} was edited, so it is not clear which weights are meant",
                    result.display()
                ),
                "give that file to --apply, or add --select {iteration} for the weights that the \
                 run learned"
            );
        }
        for file in [result, self.folder.join("chosen.json")] {
            if differs(&file) {
                let file = file.display();
                log::warn!(
                    "the run's result, iteration {iteration}, is applied, and {file} has other \
                     weights; for those, use --apply {file}"
                );
            }
        }
        Ok(())
    }

    /// Tells how the run prepared its text, and how it computed any features that it added.
    pub fn feature_config(&self) -> Result<FeatureConfig> {
        let settings = self.settings();
        if let SystemSettings::List(list) = &settings.system
            && let Some(stored) = self.system.feature_config()
        {
            let config = list.feature_config(settings.has_source(), &settings.scoring)?;
            return Ok(config.with_findings_of(stored.clone()));
        }
        Ok(FeatureConfig {
            text: settings.scoring.preparation.clone(),
            ..FeatureConfig::default()
        })
    }
}
