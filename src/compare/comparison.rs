//! The directory of a comparison: which runs it has, and their translations of the test sets.

use super::Rescorer;
use crate::check::statistics;
use crate::metric::{MetricSet, Scores, Scoring};
use crate::run::held_out::HeldOut;
use crate::run::{Manifest, Recovery, Run, Settings, TestSet, state_folder};
use crate::search::{SearchPlan, Selection};
use crate::store::{outputs, sealed};
use crate::text::corpus::Corpus;
use crate::util::error::{InFile, Result, refuse};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const FORMAT: u32 = 2;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    pub method: String,
    /// Relative to the comparison's folder, unless the run was made elsewhere.
    pub folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct Comparison {
    pub(super) format: u32,
    #[serde(skip)]
    pub folder: PathBuf,
    /// In the order of each method's runs.
    pub entries: Vec<Entry>,
    #[serde(default)]
    pub held_out: HeldOut,
    /// The one test set of format 1, which joins `held_out` as it is read.
    #[serde(default, skip_serializing)]
    test: Option<Corpus>,
    /// The scores that hypervolumes are measured from; by default the untuned ones.
    pub reference_point: Option<Scores>,
    /// Of these, the scoring, the seed and the selection serve the comparison itself.
    pub settings: Settings,
    /// The folder may hold translations of format 1 that have not been taken over yet.
    #[serde(default)]
    pub(super) has_format_1: bool,
}

fn manifest_path(folder: &Path) -> PathBuf {
    state_folder(folder).join("comparison.json")
}

impl Comparison {
    pub fn new(
        folder: &Path,
        entries: Vec<Entry>,
        test_sets: Vec<TestSet>,
        reference_point: Option<Scores>,
        settings: Settings,
    ) -> Self {
        let mut held_out = HeldOut::default();
        held_out.use_sets(test_sets);
        Self {
            format: FORMAT,
            folder: folder.to_owned(),
            entries,
            held_out,
            test: None,
            reference_point,
            settings,
            has_format_1: false,
        }
    }

    pub fn exists(folder: &Path) -> bool {
        sealed::exists(&manifest_path(folder))
    }

    pub fn open(folder: &Path) -> Result<Self> {
        Self::read(folder, false)
    }

    fn read(folder: &Path, repair: bool) -> Result<Self> {
        let path = manifest_path(folder);
        let record = sealed::read(&path, FORMAT, repair)?;
        let mut comparison = Self::deserialize(&record).in_file(&path)?;
        comparison.settings.note_stored(&record, &path, folder);
        comparison
            .held_out
            .sets
            .extend(comparison.test.take().map(TestSet::unnamed));
        comparison.folder = folder.to_owned();
        comparison.inherit_text_settings();
        Ok(comparison)
    }

    fn scoring_of(&self, entry: &Entry) -> Option<Scoring> {
        // A damaged run is refused or repaired when its turn comes.
        let manifest = Manifest::stored(&self.folder.join(&entry.folder), false).ok()??;
        manifest.has_begun().then_some(manifest.settings.scoring)
    }

    /// That of the first run which the comparison itself has begun.
    pub fn scoring_of_own_runs(&self) -> Option<Scoring> {
        self.entries
            .iter()
            .filter(|entry| entry.folder.starts_with("runs"))
            .find_map(|entry| self.scoring_of(entry))
    }

    /// With a decoder, the text settings are decided by the first decode of the first run.
    pub fn inherit_text_settings(&mut self) {
        if self.settings.scoring.is_open()
            && let Some(decided) = self.entries.iter().find_map(|entry| self.scoring_of(entry))
        {
            self.settings.scoring.inherit(&decided);
        }
    }

    pub fn save(&self) -> Result<()> {
        sealed::write(
            &manifest_path(&self.folder),
            self.settings.marked(serde_json::to_value(self)?),
        )
    }

    /// The comparison in this folder, if there is one. The command line says all that a lost one
    /// would.
    pub fn stored(folder: &Path, recovery: Recovery) -> Result<Option<Self>> {
        let path = manifest_path(folder);
        match Self::exists(folder) {
            false => Ok(None),
            true if !sealed::is_lost(&path, FORMAT) => {
                Self::read(folder, recovery.repair).map(Some)
            }
            true if recovery.repair => Ok(None),
            true => Err(sealed::damaged(&path)
                .detail("no decode of a run is lost with it")
                .remedy(sealed::REPAIR)),
        }
    }

    /// Takes the place of an earlier comparison. A report on a test set that is no longer named is
    /// kept.
    pub fn succeed(&mut self, earlier: Self) -> Result<()> {
        let sets = std::mem::take(&mut self.held_out.sets);
        let report = self.folder.join("report");
        let is_dropped = |old: &TestSet| sets.iter().all(|new| !new.has_sentences_of(old));
        if earlier.held_out.sets.iter().any(is_dropped) && report.exists() {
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
        self.has_format_1 = earlier.has_format_1 || earlier.format == 1;
        self.held_out.use_sets(sets);
        Ok(())
    }

    /// The runs that have finished a decode, each with its method's name, all scored alike.
    pub fn runs(&self) -> Result<Vec<(String, Run)>> {
        let mut runs = Vec::new();
        for entry in &self.entries {
            let folder = self.folder.join(&entry.folder);
            let is_foreign = entry.folder.is_absolute();
            let run = (is_foreign || Run::exists(&folder))
                .then(|| Run::open(&folder))
                .transpose()?;
            let Some(mut run) = run.filter(|run| !run.decodes().is_empty()) else {
                continue;
            };
            self.rescore(&mut run)?;
            // The other runs have it among their own settings.
            if let Some(selection) =
                Selection::parse(&self.settings.select, run.metrics())?.filter(|_| is_foreign)
            {
                let metrics = MetricSet::new(&self.settings.scoring)?;
                let method = run.plan.method.clone();
                let stop = run.plan.stop.clone();
                run.plan = Arc::new(SearchPlan {
                    metrics,
                    method,
                    stop,
                    selection,
                    user_has_selected: true,
                    ..*run.plan
                });
            }
            runs.push((entry.method.clone(), run));
        }
        Ok(runs)
    }

    /// Refuses runs on other sentences, whose scores would only seem comparable.
    pub fn check_same_sentences(&self, planned: Option<&Corpus>) -> Result<()> {
        let mut expected = planned.cloned();
        // Planned runs are held to the sentences when they resume.
        for entry in self
            .entries
            .iter()
            .filter(|entry| !entry.folder.starts_with("runs"))
        {
            let run = Run::open(&self.folder.join(&entry.folder))?;
            self.check_same_listed_metrics(&run)?;
            let corpus = run.corpus()?;
            let expected = expected.get_or_insert_with(|| corpus.clone());
            let sides_differ =
                corpus.side.contradicts(&expected.side) && expected.side.contradicts(&corpus.side);
            if expected.references != corpus.references
                || expected.annotations != corpus.annotations
                || sides_differ
            {
                refuse!(
                    format!(
                        "{} was tuned on other references than the rest",
                        run.folder.display()
                    ),
                    "compare runs on one development set"
                );
            }
            if expected.sources.is_empty() {
                expected.sources.clone_from(&corpus.sources);
            }
            if !self.held_out.sets.is_empty() && !run.system.is_exhaustive() {
                statistics::check_same_source(&run.folder, &corpus.sources, &expected.sources)?;
            } else if planned.is_some()
                && expected.sources != corpus.sources
                && !corpus.sources.is_empty()
            {
                // The scores are right, since the stored translations are of the run's own source.
                log::warn!(
                    "{} was tuned on another source than the comparison's --source",
                    run.folder.display()
                );
            }
        }
        Ok(())
    }

    fn check_same_listed_metrics(&self, run: &Run) -> Result<()> {
        let listed = |settings: &Settings| {
            settings
                .scoring
                .supplied
                .iter()
                .filter(|supplied| supplied.command.is_none())
                .cloned()
                .collect::<Vec<_>>()
        };
        // Stored hypotheses hold such values by position.
        let wanted = MetricSet::new(&self.settings.scoring)?;
        if wanted.supplied().iter().any(|used| used.command.is_none())
            && listed(run.settings()) != listed(&self.settings)
        {
            refuse!(
                format!(
                    "the list of {} has other precomputed metrics than that of the first run",
                    run.folder.display()
                ),
                "give all lists the same ones, in the same order"
            );
        }
        Ok(())
    }

    /// Gives a run that was tuned on other metrics the comparison's, in memory. It keeps its own
    /// choice of decode.
    fn rescore(&self, run: &mut Run) -> Result<()> {
        let wanted = MetricSet::new(&self.settings.scoring)?;
        if run.settings().scoring_fingerprint(run.metrics()).name()
            == self.settings.scoring_fingerprint(&wanted).name()
        {
            return Ok(());
        }
        let mut rescorer = Rescorer::new(&self.folder, &self.settings, run.corpus()?);
        let selection = Selection::Iteration(run.selected()?);
        for iteration in 0..run.decodes().len() {
            let translations = rescorer.measure(run, iteration)?;
            run.manifest.decodes[iteration].scores = wanted.corpus_scores(&translations.sums());
        }
        rescorer.finish()?;
        run.manifest.signatures = wanted.signatures(
            rescorer
                .corpus
                .references
                .iter()
                .map(Vec::len)
                .max()
                .unwrap_or(0),
        );
        run.plan = Arc::new(SearchPlan {
            metrics: wanted,
            selection,
            user_has_selected: true,
            ..run.settings().plan()?
        });
        run.manifest.forecast = None;
        run.manifest.settings.programs = self.settings.programs.clone();
        run.manifest.settings.scoring = self.settings.scoring.clone();
        Ok(())
    }
}
