//! The one sequence that sets a run up, whichever command asks for it.

use super::manifest::FORMAT;
use super::{Lock, Run, Settings, Tuner, checks, dry_run, results, resume, state_folder};
use crate::exec::own_job::{own_job, was_requeued};
use crate::search::Plan;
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

/// The two steps that a command may do in its own way.
pub trait SetupHooks {
    /// The working directory is locked by now, unless this is a dry run.
    fn load_system(&mut self, settings: &mut Settings, corpus: &Corpus) -> Result<Arc<dyn System>> {
        settings.system.load(corpus, &settings.scoring)
    }

    /// Every input has been accepted, and the stored run is about to be looked at.
    fn prepare_folder(&mut self) -> Result<()> {
        Ok(())
    }
}

impl SetupHooks for () {}

/// For runs that share a system which is loaded already.
impl SetupHooks for Arc<dyn System> {
    fn load_system(&mut self, _: &mut Settings, _: &Corpus) -> Result<Arc<dyn System>> {
        Ok(self.clone())
    }
}

/// Settings that make sense, and their sentences.
pub struct Setup {
    settings: Settings,
    corpus: Corpus,
    folder: PathBuf,
}

impl Setup {
    pub fn new(settings: Settings, folder: &Path) -> Result<Self> {
        let plan = settings.plan()?;
        plan.check_selection()?;
        settings.system.check()?;
        let corpus = settings.read_corpus(&plan.metrics, settings.source.as_deref(), &settings.references)?;
        Ok(Self::with_corpus(settings, corpus, folder))
    }

    /// For sentences that were read before.
    pub fn with_corpus(settings: Settings, corpus: Corpus, folder: &Path) -> Self {
        Self { settings, corpus, folder: folder.to_owned() }
    }

    /// The plan comes last, since loading may complete the settings.
    fn load(&mut self, hooks: &mut dyn SetupHooks) -> Result<(Plan, Inputs)> {
        let system = hooks.load_system(&mut self.settings, &self.corpus)?;
        let plan = self.settings.plan()?;
        if system.is_exhaustive() && (plan.method.batches.is_some() || plan.method.no_verify) {
            refuse!("--batches and --no-verify save decoding, and a fixed list needs none"; "leave them out");
        }
        checks::warn_if_all_frozen(&plan, system.layout())?;
        Ok((plan, Inputs { corpus: std::mem::take(&mut self.corpus), system }))
    }

    /// For several runs on one system.
    pub fn into_inputs(mut self) -> Result<Inputs> {
        Ok(self.load(&mut ())?.1)
    }

    /// `--check`.
    pub fn dry_run(mut self, hooks: &mut dyn SetupHooks, out: &mut dyn Write) -> Result<()> {
        let (plan, inputs) = self.load(hooks)?;
        dry_run::run(&self.settings, &plan, inputs, &self.folder, out)
    }

    /// Locks the working directory, and creates the run there or opens the one that it holds.
    pub fn open(mut self, start: Start, hooks: &mut dyn SetupHooks) -> Result<Tuner> {
        let lock = Lock::acquire(&self.folder)?;
        let start = if start == Start::Fresh && is_own_requeued_run(&self.folder) { Start::Resume } else { start };
        results::protect_starting_file(&mut self.settings, &self.folder, start)?;
        let (plan, inputs) = self.load(hooks)?;
        hooks.prepare_folder()?;
        let stored = Run::stored(&self.folder)?;
        stored.iter().try_for_each(|run| self.check_stored(run, &inputs, start))?;
        checks::disk_space(&plan, &inputs, &self.folder)?;

        let (folder, plan) = (self.folder, Arc::new(plan));
        logging::copy_to(&folder.join("pmo.log"))?;
        let state = state_folder(&folder);
        [&folder, &state, &state.join("decodes"), &folder.join("frontier"), &folder.join("report")]
            .into_iter()
            .try_for_each(|folder| files::remove_unfinished(folder))?;
        // This cancels any job that a killed run has left, before its files go.
        let decoder = inputs.system.decoder(&inputs.corpus, &Run::scratch(&folder))?;
        let mut run = match stored {
            Some(mut run) => {
                (run.plan, run.system, run.manifest.settings) = (plan, inputs.system.clone(), self.settings);
                run
            }
            None => {
                if matches!(start, Start::Fresh | Start::Replace) {
                    remove_leftovers(&folder)?;
                }
                Run::create(&folder, self.settings, plan, &inputs)?
            }
        };
        (run.manifest.format, run.manifest.sentences, run.manifest.job) = (FORMAT, inputs.corpus.len(), own_job());
        run.save_system()?;
        Tuner::new(run, inputs.corpus, decoder, lock)
    }

    fn check_stored(&self, run: &Run, inputs: &Inputs, start: Start) -> Result<()> {
        match start {
            Start::Fresh | Start::Replace => Err(Error::new(format!(
                "the working directory already holds a run of {} decodes",
                run.manifest.describe_passes()
            ))
            .in_file(&self.folder)
            .remedy("add --continue to resume it, or choose another --working-dir")),
            Start::Resume => resume::check_unchanged(run, &self.settings, inputs),
            Start::Extend => resume::check_unchanged(run, &resume::without_added_metrics(&self.settings, run)?, inputs),
        }
    }
}

/// A scheduler starts a requeued job's command again, without `--continue`.
pub fn is_own_requeued_run(folder: &Path) -> bool {
    was_requeued() && own_job().is_some() && Run::open(folder).is_ok_and(|run| run.manifest.job == own_job())
}

/// Models and metrics may have changed since a run that finished no decode left these.
fn remove_leftovers(folder: &Path) -> Result<()> {
    let state = state_folder(folder);
    let caches = files::names_in(&state).into_iter().filter(|name| name.starts_with("metric-"));
    caches.into_iter().try_for_each(|name| files::remove(&state.join(name)))?;
    if was_requeued() { Ok(()) } else { files::remove(&Run::scratch(folder)) }
}
