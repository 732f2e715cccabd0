//! `pmo tune`, and what `pmo rerank` shares with it.

use crate::exec::shutdown;
use crate::options::{
    self, DecoderOptions, MethodOptions, RecoveryOptions, ScoringOptions, StopOptions, TestOptions,
};
use crate::report;
use crate::run::{self, Manifest, Plan, RunMode, Settings, Start};
use crate::testset::TestSet;
use crate::util::error::{Result, refuse};
use clap::Args;
use std::io::Write;
use std::path::PathBuf;

/// Tune a decoder; leaves moses.ini or weights, the frontier and a report
#[derive(Args)]
#[command(
    before_help = "Examples:\n  pmo tune --source dev.src --refs dev.ref --decoder \"moses \
                   -threads 2\" --config moses.ini \\\n           --metrics bleu,ribes \
                   --working-dir work\n  pmo tune --source dev.src --refs dev.ref --weights \
                   start.weights \\\n           --decoder \"cdec -c cdec.ini -w {weights} -k \
                   {nbest}\""
)]
pub struct Tune {
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    system: DecoderOptions,
}

#[derive(Args)]
pub struct RunOptions {
    /// Where the run is kept and its results go
    #[arg(long, value_name = "FOLDER", default_value = "pmo-work", value_parser = options::path, help_heading = "Run")]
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
    method: MethodOptions,
    #[command(flatten)]
    stop: StopOptions,
    #[command(flatten)]
    recovery: RecoveryOptions,
}

impl RunOptions {
    fn start(&self) -> Start {
        match (
            self.add_metric.is_some(),
            self.resume || self.recovery.resumes(),
        ) {
            (true, _) => Start::Extend,
            (_, true) => Start::Resume,
            _ => Start::Fresh,
        }
    }

    /// That of the run which is resumed.
    fn stored(&self) -> Result<Option<Manifest>> {
        match self.start() {
            Start::Fresh => Ok(None),
            _ => Manifest::stored(&self.working_dir, self.recovery.get().repair),
        }
    }

    /// The stored run's settings or else `defaults`, with these options applied.
    pub fn settings(&self, defaults: Settings) -> Result<Settings> {
        let stored = self.stored()?;
        let has_begun = stored.as_ref().is_some_and(Manifest::has_begun);
        let mut settings = stored.map_or(defaults, |manifest| manifest.settings);
        let implied = self.method.implied_strategy();
        if let Some(strategy) =
            implied.filter(|&strategy| !has_begun && strategy != settings.method.strategy)
        {
            settings.method.use_strategy(strategy);
        }
        self.scoring.apply(&mut settings)?;
        self.method.apply(&mut settings.method)?;
        self.method
            .check_used_by(|optimizer| optimizer == settings.method.optimizer)?;
        self.stop.apply(&mut settings);
        self.add_metric
            .iter()
            .try_for_each(|typed| settings.add_metrics(typed))?;
        Ok(settings)
    }

    /// Those that are named, or else the stored run's.
    fn test_sets(&self, settings: &Settings) -> Result<Vec<TestSet>> {
        if !self.test.is_empty() {
            return self.test.read(settings);
        }
        match self.stored()? {
            Some(manifest) => manifest.held_out.sets(&self.working_dir),
            None => Ok(Vec::new()),
        }
    }

    /// Plans the run, has it carried out, and prints the end of its report.
    pub fn carry_out(&self, settings: Settings, out: &mut dyn Write) -> Result<()> {
        shutdown::stop_on_signals()?;
        self.scoring
            .warn_of_unused(&settings.metrics_with_features()?);
        let plan = Plan::new(settings.clone(), &self.working_dir)?
            .starting(self.start(), self.recovery.get())
            .with_test_sets(self.test_sets(&settings)?);
        if self.check {
            return run::dry_run(plan, RunMode::Tune, out);
        }
        let executed = run::execute(plan, RunMode::Tune)?;
        let run = &executed.run;
        write!(out, "{}", report::conclude(run)?)?;
        for signature in run.signatures_on_all_sets() {
            writeln!(out, "{signature}")?;
        }
        Ok(())
    }
}

impl Tune {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        if !self.system.lists().is_empty() {
            refuse!(
                "--nbest names a file, and here it is the size of the decoder's lists",
                "give a number, or learn on that list with `pmo rerank`"
            );
        }
        let mut settings = self.run.settings(Settings::default())?;
        self.system.apply(&mut settings)?;
        options::use_default_threads(settings.system.execution())?;
        DecoderOptions::check_complete(&mut settings)?;
        self.run.carry_out(settings, out)
    }
}
