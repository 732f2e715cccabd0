//! This file lists the commands that settings hold, for the checks of privacy and trust. A new kind
//! of command must be listed here.

use super::{Settings, state_folder};
use crate::check::trust::{self, FOREIGN_COMMANDS, StoredCommand};
use crate::metric::MetricSet;
use crate::util::error::Result;
use crate::util::privacy;
use serde_json::Value;
use std::path::Path;

/// Under this key, a stored record holds the mark of the user who typed its commands.
const MARK: &str = "maker";

impl Settings {
    /// Returns the commands of the external metrics and tokenisers whose keys in `programs` are
    /// wanted.
    pub fn program_commands(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<StoredCommand> {
        let folder = |key: &str| {
            self.programs
                .get(key)
                .and_then(|program| program.folder.clone())
        };
        let wanted = self
            .commands()
            .into_iter()
            .filter(|(key, _)| is_wanted(key));
        wanted
            .map(|(key, text)| StoredCommand {
                text,
                folder: folder(&key).unwrap_or(self.folder.clone()),
            })
            .collect()
    }

    /// Returns the commands that scoring with these metrics runs.
    pub fn scoring_commands(&self, metrics: &MetricSet) -> Vec<StoredCommand> {
        self.program_site().commands(&self.scoring, metrics)
    }

    pub fn all_commands(&self) -> Vec<StoredCommand> {
        [
            self.system.commands(),
            self.program_commands(|_| true),
            self.program_site().filter_commands(&self.scoring),
        ]
        .concat()
    }

    /// Marks a record that holds these settings, so that pmo can later tell that this user typed
    /// their commands.
    pub fn marked(&self, mut record: Value) -> Value {
        record[MARK] = trust::mark(&self.all_commands()).into();
        record
    }

    /// Tells the checks of trust and privacy that these settings were read from `record`, which
    /// lies at `path` in the working directory `folder`.
    pub fn note_stored(&mut self, record: &Value, path: &Path, folder: &Path) {
        // A stored waiver of this check is dropped, since whoever wrote the commands could have
        // written the waiver too.
        self.waived.remove(FOREIGN_COMMANDS.name);
        trust::note_stored(self.all_commands(), record[MARK].as_str(), path, folder);
        privacy::note_input(&state_folder(folder));
        for input in [self.source_files(), self.reference_files()].concat() {
            privacy::note_input(input);
        }
        for input in self.raw_sources.values() {
            privacy::note_input(input);
        }
    }

    /// Keeps the working directory as private as these settings and the inputs that have been read
    /// so far.
    pub fn guard_folder(&self, folder: &Path) -> Result<()> {
        trust::note_secrets(&self.all_commands());
        trust::guard_folder(folder, &[state_folder(folder), folder.join("pmo.log")])
    }
}
