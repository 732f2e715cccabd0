//! The one sequence that sets a run up, whichever command asks for it.

use super::feature_scorers::{FeaturePrograms, feature_caches};
use super::starting_copy::StartingCopy;
use super::{
    Lock, Manifest, Recovery, Run, Settings, TestSet, Tuner, checks, dry_run, integrity,
    moving_note, results, resume, state_folder,
};
use crate::check::{self, trust};
use crate::exec::own_job::{own_job, was_requeued};
use crate::metric::{Scoring, suitability};
use crate::search::SearchPlan;
use crate::system::System;
use crate::text::corpus::Corpus;
use crate::util::error::{Error, Result, refuse};
use crate::util::{files, logging};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What to do about a run that is already in the working directory.
#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    /// Refuse, unless it is this very cluster job's.
    Fresh,
    /// Start afresh, once `SetupHooks::prepare_folder` has moved it away.
    Replace,
    Resume,
    /// Resume, with further metrics.
    Extend,
}

#[derive(Clone)]
pub struct Inputs {
    pub corpus: Corpus,
    pub system: Arc<dyn System>,
}

/// The steps that a command may do in its own way.
pub trait SetupHooks {
    /// The working directory is locked by now, unless this is a dry run.
    fn load_system(&mut self, settings: &mut Settings, corpus: &Corpus) -> Result<Arc<dyn System>> {
        let mut scorers = settings.feature_scorers();
        let system = settings.system.load(corpus, &mut scorers)?;
        settings.scoring = scorers.scoring;
        Ok(system)
    }

    /// Whether `load_system` gives a system that is loaded already.
    fn has_system(&self) -> bool {
        false
    }

    fn test_sets(&self) -> &[TestSet] {
        &[]
    }

    /// Every input has been accepted, and the stored run is about to be looked at.
    fn prepare_folder(&mut self) -> Result<()> {
        Ok(())
    }

    /// Whether the command makes room for its result itself, so that a file in that place is no
    /// reason to refuse.
    fn makes_room_for_result(&self) -> bool {
        false
    }
}

impl SetupHooks for () {}

/// For runs that share a system which is loaded already.
impl SetupHooks for Arc<dyn System> {
    fn load_system(&mut self, _: &mut Settings, _: &Corpus) -> Result<Arc<dyn System>> {
        Ok(self.clone())
    }

    fn has_system(&self) -> bool {
        true
    }
}

/// Settings that make sense, and their sentences.
pub struct Setup {
    settings: Settings,
    corpus: Corpus,
    folder: PathBuf,
    recovery: Recovery,
}

impl Setup {
    pub fn new(settings: Settings, folder: &Path) -> Result<Self> {
        let plan = settings.plan()?;
        plan.check()?;
        if !Run::exists(folder) {
            plan.metrics.check_directions()?;
        }
        settings.system.check()?;
        let corpus = settings.read_corpus(
            &plan.metrics,
            settings.source.as_deref(),
            &settings.references,
        )?;
        Ok(Self::with_corpus(settings, corpus, folder))
    }

    /// For sentences that were read before.
    pub fn with_corpus(settings: Settings, corpus: Corpus, folder: &Path) -> Self {
        Self {
            settings,
            corpus,
            folder: folder.to_owned(),
            recovery: Recovery::default(),
        }
    }

    pub fn with_recovery(self, recovery: Recovery) -> Self {
        Self { recovery, ..self }
    }

    fn find_features(&mut self, hooks: &dyn SetupHooks, is_local: bool) -> Result<()> {
        // This is the first step that may run a program or write a sentence.
        trust::check_may_run(&self.settings.system.commands())?;
        self.settings.guard_folder(&self.folder)?;
        if hooks.has_system() || !self.settings.system.needs_trial() {
            return Ok(());
        }
        let (scratch, _removal) = dry_run::trial_folder(&self.folder)?;
        self.settings
            .system
            .find_features(&self.corpus, &scratch, is_local)
    }

    /// A run that has begun keeps its text settings, also when its command line is given again.
    fn inherit_text_settings(&mut self) {
        // A damaged run is refused or repaired later.
        let stored = Manifest::stored(&self.folder, self.recovery.repair)
            .ok()
            .flatten();
        if let Some(manifest) = stored.filter(Manifest::has_begun) {
            self.settings.scoring.inherit(&manifest.settings.scoring);
        }
    }

    /// The first decode settles the text settings, and must not be spent on references that no
    /// tokeniser here can split.
    fn try_tokenizer(&self) -> Result<()> {
        let scoring = suitability::foresee(&self.settings.scoring, &self.corpus)?;
        if scoring.preparation.external_tokenizer
            != self.settings.scoring.preparation.external_tokenizer
        {
            Settings {
                scoring,
                ..self.settings.clone()
            }
            .scorer(self.corpus.clone(), None)?;
        }
        Ok(())
    }

    /// The plan comes last, since loading may complete the settings.
    fn load(&mut self, hooks: &mut dyn SetupHooks) -> Result<(SearchPlan, Inputs)> {
        if self.settings.scoring.is_open() {
            self.inherit_text_settings();
        }
        if self.settings.scoring.is_open() {
            self.try_tokenizer()?;
        }
        self.find_features(hooks, false)?;
        let system = hooks.load_system(&mut self.settings, &self.corpus)?;
        self.settings.guard_folder(&self.folder)?;
        self.settings
            .system
            .keep_findings(system.layout(), system.habits());
        if !hooks.has_system() {
            system.check_covers(&self.corpus.sources, None)?;
        }
        let plan = self.settings.plan()?;
        if system.is_exhaustive() && (plan.method.batches.is_some() || plan.method.no_verify) {
            refuse!(
                "--batches and --no-verify save decoding, and a fixed list needs none",
                "leave them out"
            );
        }
        checks::warn_if_all_frozen(&plan, system.layout())?;
        Ok((
            plan,
            Inputs {
                corpus: std::mem::take(&mut self.corpus),
                system,
            },
        ))
    }

    /// For several runs on one system.
    /// Gives `shared` the text settings that loading has decided.
    pub fn into_inputs(
        mut self,
        hooks: &mut dyn SetupHooks,
        shared: &mut Scoring,
    ) -> Result<Inputs> {
        let (_, inputs) = self.load(hooks)?;
        shared.inherit(&self.settings.scoring);
        Ok(inputs)
    }

    /// `--check`.
    pub fn dry_run(
        mut self,
        start: Start,
        hooks: &mut dyn SetupHooks,
        out: &mut dyn Write,
    ) -> Result<()> {
        let copy = StartingCopy::plan(&mut self.settings, &self.folder, Start::Resume)?;
        self.settings.feature_programs = if Run::exists(&self.folder) {
            FeaturePrograms::Cached(feature_caches(&self.folder))
        } else {
            FeaturePrograms::Trial
        };
        self.find_features(hooks, true)?;
        let (plan, inputs) = self.load(hooks)?;
        if !Run::exists(&self.folder) {
            let with_result = copy.is_none() && !hooks.makes_room_for_result();
            results::check_free(&self.folder, inputs.system.result_name(), with_result)?;
        }
        let resuming = matches!(start, Start::Resume | Start::Extend).then_some(self.recovery);
        dry_run::run(
            &self.settings,
            &plan,
            inputs,
            &self.folder,
            resuming,
            hooks.test_sets(),
            out,
        )
    }

    /// Locks the working directory, and creates the run there or opens the one that it holds.
    pub fn open(mut self, start: Start, hooks: &mut dyn SetupHooks) -> Result<Tuner> {
        let lock = Lock::acquire(&self.folder)?;
        // A command that takes its settings from the run has not read any options of scoring.
        check::waive(&self.settings.waived);
        let start = if start == Start::Fresh && is_own_requeued_run(&self.folder) {
            Start::Resume
        } else {
            start
        };
        if state_folder(&self.folder).join("comparison.json").exists() {
            refuse!(
                format!("{} holds a comparison", self.folder.display()),
                "choose another --working-dir for a single run"
            );
        }
        let copy = StartingCopy::plan(&mut self.settings, &self.folder, start)?;
        // As in `remove_leftovers`, but features are computed before that.
        if start == Start::Fresh && !Run::exists(&self.folder) && !was_requeued() {
            files::remove(&feature_caches(&self.folder))?;
        }
        self.settings.feature_programs = FeaturePrograms::Cached(feature_caches(&self.folder));
        let (plan, inputs) = self.load(hooks)?;
        hooks.prepare_folder()?;
        let stored = self.stored_run(&inputs, start)?;
        checks::disk_space(&plan, &inputs, &self.folder)?;
        let with_result = copy.is_none() && !hooks.makes_room_for_result();
        results::check_free(&self.folder, inputs.system.result_name(), with_result)?;
        copy.map(|copy| copy.make(&mut self.settings)).transpose()?;
        self.settings.stamp_programs(
            stored.as_ref().map(Run::settings),
            self.recovery.assume_unchanged,
        );

        let folder = self.folder;
        let plan = Arc::new(plan);
        logging::copy_to(&folder.join("pmo.log"))?;
        let state = state_folder(&folder);
        [
            &folder,
            &state,
            &state.join("decodes"),
            &folder.join("frontier"),
            &folder.join("report"),
        ]
        .into_iter()
        .try_for_each(|folder| files::remove_unfinished(folder))?;
        // This cancels any job that a killed run has left, before its files go.
        let decoder = inputs
            .system
            .decoder(&inputs.corpus, &Run::scratch(&folder))?;
        let mut run = match stored {
            Some(mut run) => {
                run.manifest.add_checksums(&folder)?;
                run.plan = plan;
                run.system = inputs.system.clone();
                run.manifest.settings = self.settings;
                run
            }
            None => {
                if matches!(start, Start::Fresh | Start::Replace) {
                    remove_leftovers(&folder)?;
                }
                Run::create(&folder, self.settings, plan, &inputs)?
            }
        };
        run.manifest.sentences = inputs.corpus.len();
        run.manifest.job = own_job();
        Tuner::new(run, inputs, decoder, lock)
    }

    /// The run that the folder holds, if it has begun. Refuses one that may not go on.
    fn stored_run(&self, inputs: &Inputs, start: Start) -> Result<Option<Run>> {
        if moving_note(&self.folder).exists() {
            refuse!(
                format!(
                    "mert-moses was stopped while it moved an earlier run out of {}",
                    self.folder.display()
                ),
                "run it there again, which finishes the move, or choose another --working-dir"
            );
        }
        let adopt_results =
            || Run::open(&self.folder).map_or(Ok(()), |run| results::adopt_unrecorded(&run));
        if self.recovery.repair {
            // Before steps are dropped, while their results can still be told from the user's
            // files.
            adopt_results()?;
            integrity::repair(&self.folder, inputs, self.recovery)?;
        }
        let Some(run) = Run::stored(&self.folder)? else {
            return Ok(None);
        };
        self.check_stored(&run, inputs, start)?;
        run.manifest.check_whole(&self.folder)?;
        results::adopt_unrecorded(&run)?;
        Ok(Some(run))
    }

    fn check_stored(&self, run: &Run, inputs: &Inputs, start: Start) -> Result<()> {
        match start {
            Start::Fresh | Start::Replace => Err(Error::new(format!(
                "the working directory already holds a run of {} decodes",
                run.manifest.describe_passes()
            ))
            .in_file(&self.folder)
            .remedy("add --continue to resume it, or choose another --working-dir")),
            Start::Resume => resume::check_unchanged(run, &self.settings, inputs, self.recovery),
            Start::Extend => resume::check_unchanged(
                run,
                &resume::without_added_metrics(&self.settings, run)?,
                inputs,
                self.recovery,
            ),
        }
    }
}

/// A scheduler starts a requeued job's command again, without `--continue`.
pub fn is_own_requeued_run(folder: &Path) -> bool {
    was_requeued()
        && own_job().is_some()
        && Run::open(folder).is_ok_and(|run| run.manifest.job == own_job())
}

/// Models and metrics may have changed since a run that finished no decode left these.
fn remove_leftovers(folder: &Path) -> Result<()> {
    let state = state_folder(folder);
    let caches = files::names_in(&state)
        .into_iter()
        .filter(|name| name.starts_with("metric-"));
    caches
        .into_iter()
        .try_for_each(|name| files::remove(&state.join(name)))?;
    if was_requeued() {
        Ok(())
    } else {
        files::remove(&Run::scratch(folder))
    }
}
