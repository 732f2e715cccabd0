//! This file opens and saves a comparison, and takes over the folder of an earlier one.

use super::comparison::{Comparison, FORMAT, ListedRun};
use super::migrate::{self, READABLE_FORMATS};
use crate::metric::{Scores, Scoring};
use crate::run::{Manifest, Recovery, Settings};
use crate::store::folders::state_folder;
use crate::store::{outputs, sealed};
use crate::testset::{TestSet, TestStore};
use crate::util::error::{InFile, Result};
use std::path::{Path, PathBuf};

fn manifest_path(folder: &Path) -> PathBuf {
    state_folder(folder).join("comparison.json")
}

impl Comparison {
    /// Makes a comparison in memory, as yet without test sets.
    pub(super) fn new(
        folder: &Path,
        entries: Vec<ListedRun>,
        reference_point: Option<Scores>,
        settings: Settings,
    ) -> Self {
        Self {
            format: FORMAT,
            folder: folder.to_owned(),
            entries,
            held_out: TestStore::default(),
            reference_point,
            baseline: None,
            tests_frontiers: false,
            settings,
            has_loose_translations: false,
        }
    }

    pub fn exists(folder: &Path) -> bool {
        sealed::exists(&manifest_path(folder))
    }

    pub fn open(folder: &Path) -> Result<Self> {
        Self::read(folder, false)
    }

    /// Opens the comparison in this folder, if there is one. During a repair, a comparison whose
    /// manifest is lost counts as absent, since the manifest can be made again from the command
    /// line.
    pub fn stored(folder: &Path, recovery: Recovery) -> Result<Option<Self>> {
        if !Self::exists(folder) {
            return Ok(None);
        }
        let path = manifest_path(folder);
        if !sealed::is_lost(&path, READABLE_FORMATS) {
            return Self::read(folder, recovery.repair).map(Some);
        }
        if recovery.repair {
            return Ok(None);
        }
        Err(sealed::damaged(&path)
            .detail("no decode of a run is lost with it")
            .remedy(sealed::REPAIR))
    }

    fn read(folder: &Path, repair: bool) -> Result<Self> {
        let path = manifest_path(folder);
        let record = sealed::read(&path, READABLE_FORMATS, repair)?;
        let mut comparison = migrate::comparison(record.clone()).in_file(&path)?;
        comparison.settings.note_stored(&record, &path, folder);
        comparison.folder = folder.to_owned();
        comparison.inherit_text_settings();
        Ok(comparison)
    }

    pub(super) fn save(&mut self) -> Result<()> {
        self.held_out.write_sentences(&self.folder)?;
        let record = self.settings.marked(serde_json::to_value(&*self)?);
        sealed::write(&manifest_path(&self.folder), record)
    }

    /// Gives the scoring of a run that has finished a decode.
    fn scoring_of(&self, entry: &ListedRun) -> Option<Scoring> {
        // An error is passed over here, since a damaged run is refused or repaired later.
        match Manifest::stored(&self.folder.join(&entry.folder), false) {
            Ok(Some(manifest)) if manifest.has_begun() => Some(manifest.settings.scoring),
            _ => None,
        }
    }

    /// Gives the scoring of the first run that the comparison itself has begun.
    pub(super) fn scoring_of_own_runs(&self) -> Option<Scoring> {
        let mut own = self.entries.iter().filter(|entry| entry.is_own());
        own.find_map(|entry| self.scoring_of(entry))
    }

    /// Takes the text settings from the comparison's runs, if its own are still undecided. When a
    /// decoder is tuned, they are decided only by the first decode of the first run.
    pub(super) fn inherit_text_settings(&mut self) {
        if self.settings.scoring.is_open()
            && let Some(decided) = self.entries.iter().find_map(|entry| self.scoring_of(entry))
        {
            self.settings.scoring.inherit(&decided);
        }
    }

    /// Takes over the translations of the comparison that was in the folder. If that had a test set
    /// which is not among `sets`, its report is moved aside and so kept.
    pub(super) fn succeed(&mut self, earlier: Self, sets: &[TestSet]) -> Result<()> {
        let report = self.folder.join("report");
        if earlier.held_out.has_set_outside(sets) && report.exists() {
            let aside = outputs::unused_path(&self.folder, "previous-report");
            std::fs::rename(&report, &aside).in_file(&report)?;
            log::warn!(
                "the comparison was made with {} test set; its report is moved to {}, and its \
                 translations are kept",
                if sets.is_empty() { "a" } else { "another" },
                aside.display()
            );
        }
        self.held_out = earlier.held_out;
        self.tests_frontiers |= earlier.tests_frontiers;
        self.has_loose_translations = earlier.has_loose_translations;
        Ok(())
    }
}
