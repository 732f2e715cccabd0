//! This file makes sure that a command's external programs still give the answers that a finished
//! run was made with.

use super::feature_scorers::feature_caches;
use super::{Run, Settings, state_folder, tokenizer_key};
use crate::check::stale::CHANGED_PROGRAM;
use crate::system::SystemSettings;
use crate::util::error::{Error, Result};
use std::path::Path;

impl Run {
    /// Arranges for the program of this name in `present` to be asked a few of the requests stored
    /// in `caches` before any other. Returns whether there are such requests.
    fn rely_on_answers(&self, name: &str, caches: &Path, present: &Settings) -> bool {
        let own = self.settings();
        let Some(command) = own.commands().remove(name) else {
            return false;
        };
        let Some(present_command) = present.commands().remove(name) else {
            return false;
        };
        let folder = present
            .programs
            .get(name)
            .and_then(|program| program.folder.clone())
            .unwrap_or(present.folder.clone());
        let program = own.programs.get(name).cloned().unwrap_or_default();
        program.rely_on_answers(&command, caches, &self.folder, &(present_command, folder))
    }

    /// Requires the external metrics of `present` to give the answers that this run has stored. A
    /// command needs this if it shows stored scores beside new ones.
    pub fn rely_on_scores(&self, present: &Settings) -> Result<()> {
        // If the scoring differs, the run is scored again, so its stored answers need not hold.
        if self.settings().scoring_fingerprint(self.metrics()).name()
            == present
                .scoring_fingerprint(&present.search_plan()?.metrics)
                .name()
        {
            for supplied in self.metrics().supplied() {
                self.rely_on_answers(&supplied.name, &state_folder(&self.folder), present);
            }
        }
        Ok(())
    }

    /// Requires the feature programs of `present` to give the numbers that this run's weights were
    /// learned on. Where no answers are stored, as for a tokeniser, the files that its command
    /// names must be the same.
    pub fn rely_on_features(&self, present: &Settings) -> Result<()> {
        let own = self.settings();
        let SystemSettings::List(list) = &own.system else {
            return Ok(());
        };
        let config = list.feature_config(own.has_source(), &own.scoring)?;
        let mut now = own.clone();
        now.stamp_programs(None, false);
        for key in config
            .commands
            .keys()
            .cloned()
            .chain(config.tokenizers.keys().map(|name| tokenizer_key(name)))
        {
            if self.rely_on_answers(&key, &feature_caches(&self.folder), present) {
                continue;
            }
            let files = |settings: &Settings| {
                settings
                    .programs
                    .get(&key)
                    .and_then(|program| program.files.clone())
            };
            if files(own).is_some() && files(own) != files(&now) {
                let problem = format!(
                    "a file of the program `{key}` has changed since the weights were learned, \
                     and they hold only if it gives the same output"
                );
                CHANGED_PROGRAM.refuse(
                    Error::new(problem)
                        .in_file(&self.folder)
                        .remedy("undo the change, or learn the weights again"),
                )?;
            }
        }
        Ok(())
    }
}
