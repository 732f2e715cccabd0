//! `pmo tune` and `pmo rerank` share these options. They become a plan, which `run::execute`
//! carries out, and then the outcome is printed.

use crate::exec::shutdown;
use crate::options::{
    self, JudgeOptions, MethodOptions, RecoveryOptions, ScoringOptions, StopOptions, TestOptions,
};
use crate::report;
use crate::run::{self, Manifest, Plan, RunMode, Settings, Start};
use crate::util::error::Result;
use clap::Args;
use std::io::Write;
use std::path::PathBuf;

#[derive(Args)]
pub struct RunOptions {
    /// Where the run is kept and its results go
    #[arg(long, value_name = "FOLDER", default_value = "pmo-work")]
    #[arg(value_parser = options::path, help_heading = "Run")]
    pub working_dir: PathBuf,
    /// Resume the run in that folder, if there is one; options left out keep their stored values
    #[arg(long = "continue", help_heading = "Run")]
    resume: bool,
    /// Resume with further metrics, scoring what is stored instead of decoding it again
    #[arg(long, value_name = "LIST", help_heading = "Run")]
    add_metric: Option<String>,
    /// Check files, features, disk space and a short trial, and stop
    #[arg(long, help_heading = "Run")]
    check: bool,
    #[command(flatten)]
    test: TestOptions,
    #[command(flatten)]
    pub scoring: ScoringOptions,
    #[command(flatten)]
    judges: JudgeOptions,
    #[command(flatten)]
    method: MethodOptions,
    #[command(flatten)]
    stop: StopOptions,
    #[command(flatten)]
    recovery: RecoveryOptions,
}

impl RunOptions {
    fn start(&self) -> Start {
        if self.add_metric.is_some() {
            Start::Extend
        } else if self.resume || self.recovery.resumes() {
            Start::Resume
        } else {
            Start::Fresh
        }
    }

    /// Returns the manifest of the run that is resumed, if there is one.
    fn stored(&self) -> Result<Option<Manifest>> {
        match self.start() {
            Start::Fresh => Ok(None),
            _ => Manifest::stored(&self.working_dir, self.recovery.get().repair),
        }
    }

    /// Applies these options to the stored run's settings, or to `defaults` if no run is resumed.
    pub fn settings(&self, defaults: Settings) -> Result<Settings> {
        let stored = self.stored()?;
        let has_begun = stored.as_ref().is_some_and(Manifest::has_begun);
        let mut settings = stored.map_or(defaults, |manifest| manifest.settings);
        // A run that has begun changes its strategy only if --strategy names another.
        if let Some(strategy) = self.method.implied_strategy()
            && !has_begun
            && strategy != settings.method.strategy
        {
            settings.method.use_strategy(strategy);
        }
        self.scoring.apply(&mut settings)?;
        self.judges.apply(&mut settings);
        self.method.apply(&mut settings.method)?;
        self.method
            .check_used_by(|optimizer| optimizer == settings.method.optimizer)?;
        self.stop.apply(&mut settings);
        if let Some(typed) = &self.add_metric {
            settings.add_metrics(typed)?;
        }
        Ok(settings)
    }

    /// Plans the run, has it carried out, and prints the end of its report.
    pub fn carry_out(&self, settings: Settings, out: &mut dyn Write) -> Result<()> {
        shutdown::stop_on_signals()?;
        self.scoring
            .warn_of_unused(&settings.metrics_with_features()?);
        self.method.warn_of_unused(&settings.search_plan()?.metrics);
        let plan = Plan::new(settings.clone(), &self.working_dir)?;
        let stored = self.stored()?;
        let test_sets = self
            .test
            .read_or_resume(&settings, stored.as_ref(), &self.working_dir)?;
        let plan = plan
            .starting(self.start(), self.recovery.get())
            .with_test_sets(test_sets);
        if self.check {
            return run::dry_run(plan, RunMode::Tune, out);
        }
        let executed = run::execute(plan, RunMode::Tune)?;
        let run = &executed.run;
        for signature in run.signatures_on_all_sets() {
            log::info!("signature: {signature}");
        }
        Ok(write!(out, "{}", report::write_and_summarise(run)?)?)
    }
}
