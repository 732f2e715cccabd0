//! `pmo compare` turns its options into the plan of a comparison, and has it carried out.

use crate::analysis::Analysis;
use crate::compare::{self, Comparison, ComparisonPlan, FinishedRun, PlannedRun, PresentSystem};
use crate::compat;
use crate::exec::shutdown;
use crate::metric::{MetricSet, Scores};
use crate::options::{
    self, ClusterOptions, DecoderOptions, Given, JudgeOptions, ListOptions, MethodOptions,
    RecoveryOptions, ScoringOptions, StopOptions, TestOptions,
};
use crate::run::FeaturePrograms;
use crate::run::feature_scorers::feature_caches;
use crate::run::{Plan, Settings};
use crate::search::{Method, ObjectiveKind, Selection, Strategy};
use crate::system::SystemSettings;
use crate::util::error::{Result, refuse};
use clap::{Args, ValueEnum};
use std::io::Write;
use std::path::PathBuf;

#[derive(Clone, Copy, ValueEnum)]
enum Protocol {
    /// PMO-PRO five times against linear combinations at five preferences, 20 iterations each
    Paper,
}

/// Run methods side by side, or compare finished runs, with significance tests
#[derive(Args)]
#[command(
    before_help = "Examples:\n  pmo compare --source dev.src --refs dev.ref --decoder moses \
                   --config moses.ini --methods pmo-pro,pro \\\n              --runs 3 \
                   --test-source test.src --test-refs test.ref --working-dir comparison\n  pmo \
                   compare --nbest dev.nbest --refs dev.ref --test-nbest test.nbest --test-refs \
                   test.ref\n  pmo compare ours=work moses=mert-work --working-dir comparison"
)]
#[command(next_help_heading = "Comparison")]
#[command(mut_arg("nbest", |nbest| nbest.value_name("N|[NAME=]FILE").help(
    "Hypotheses a sentence in each decode [default: 100]; or a fixed list in place of a decoder, \
     which may be repeated"
)))]
#[command(mut_arg("weights", |weights| weights.help(
    "The starting weights of a command with {weights}, or of a fixed list: `name value` \
     lines, or JSON"
)))]
pub struct Compare {
    /// Finished runs of pmo or of Moses; those with one NAME are runs of one method
    #[arg(value_name = "[NAME=]FOLDER")]
    finished: Vec<String>,
    /// From online, pmo-pro, pmo-sampled, pmo-mert, pmo-mira, pmo-expected; and ranksvm, pro, mert,
    /// mira, expected, ensemble, which tune the first metric or a preference: `pro:0.7:0.3`
    /// [default: online,pmo-pro,pro]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    methods: Vec<String>,
    /// Runs of each method: the first from the config, the others from shared random weights
    #[arg(long, value_name = "N", default_value_t = 3)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1000))]
    runs: u16,
    /// A published experiment, in place of --methods and --runs
    #[arg(long, ignore_case = true, conflicts_with_all = ["methods", "runs", "preference"])]
    protocol: Option<Protocol>,
    /// Test the others against this method alone, or against `untuned` [default: test all pairs]
    #[arg(long, value_name = "METHOD")]
    baseline: Option<String>,
    /// Translate the test sets with each run's whole frontier, not only with its selected point
    #[arg(long)]
    test_frontier: bool,
    /// The scores, as fractions, that hypervolumes are measured from [default: the untuned scores]
    #[arg(
        long,
        value_name = "SCORES",
        value_delimiter = ',',
        allow_negative_numbers = true
    )]
    reference_point: Option<Vec<f64>>,
    /// Where the comparison is kept; the same command resumes it
    #[arg(long, value_name = "FOLDER", default_value = "pmo-comparison")]
    #[arg(value_parser = options::path)]
    working_dir: PathBuf,
    /// Accepted as in `pmo tune`; a comparison always resumes
    #[arg(long = "continue")]
    _resume: bool,
    /// Check files, features, disk space and a short trial, and stop
    #[arg(long)]
    check: bool,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    system: DecoderOptions,
    #[command(flatten)]
    list: ListOptions,
    #[command(flatten)]
    test: TestOptions,
    #[command(flatten)]
    scoring: ScoringOptions,
    #[command(flatten)]
    judges: JudgeOptions,
    #[command(flatten)]
    method: MethodOptions,
    #[command(flatten)]
    stop: StopOptions,
    #[command(flatten)]
    recovery: RecoveryOptions,
}

impl Compare {
    pub fn run(self, given: &Given, out: &mut dyn Write) -> Result<()> {
        shutdown::stop_on_signals()?;
        let plan = self.plan(given)?;
        if self.check {
            return compare::dry_run(plan, out);
        }
        let compared = compare::execute(plan, compat::import_run)?;
        let analysis = Analysis::of_comparison(&compared.comparison, &compared.runs)?;
        super::report::write_and_print(&analysis, None, self.json, out)
    }

    /// Parses and checks the options, and reads the sentences that they name.
    fn plan(&self, given: &Given) -> Result<ComparisonPlan<'_>> {
        let recovery = self.recovery.get();
        let finished = FinishedRun::open_all(&self.finished)?;
        let mut settings = self.settings(given, &finished)?;
        let earlier = Comparison::stored(&self.working_dir, recovery)?;
        compare::inherit_from_earlier(&mut settings, earlier.as_ref(), recovery);

        let planned = self.plan_runs(&settings)?;
        if self.check {
            given.among(&["--json"]).warn("with --check");
        }
        if planned.is_empty() {
            self.check_used_by_finished_runs(given, &finished)?;
        } else {
            self.check_used_by_planned_runs(given, &planned)?;
        }
        let metrics = MetricSet::new(&settings.scoring)?;
        self.scoring
            .warn_of_unused(&settings.metrics_with_features()?);
        self.method.warn_of_unused(&metrics);
        Selection::parse(&settings.select, &metrics)?;
        let reference_point = self.reference_point(&metrics)?;
        let baseline = match &self.baseline {
            Some(typed) => Some(compare::find_baseline(typed, &finished, &planned)?),
            None => None,
        };
        if self.test.is_empty() {
            given.among(&["--test-frontier"]).warn("without a test set");
        }

        let first_run = match planned.first() {
            Some(first) => Some(self.plan_first_run(&first.settings)?),
            None => None,
        };
        let test_sets = self.test.read(&settings)?;
        let names_sentences =
            (given.has("--refs") || given.has("--source")) && settings.has_references();
        let has_run_of_pmo = finished.iter().any(|finished| finished.run.is_some());
        let mut named_sentences = None;
        if planned.is_empty() && names_sentences && has_run_of_pmo {
            named_sentences = Some(settings.read_development_set(&metrics)?);
        }
        let adjust = |system: &mut SystemSettings| {
            self.system.apply_to_system(system)?;
            system.check()
        };
        Ok(ComparisonPlan {
            folder: self.working_dir.clone(),
            settings,
            earlier,
            finished,
            planned,
            first_run,
            named_sentences,
            test_sets,
            present_system: PresentSystem {
                adjust: Box::new(adjust),
                has_config: given.has("--config"),
                recovery,
            },
            reference_point,
            baseline,
            // The paper's own comparison is one of frontiers.
            tests_frontiers: self.test_frontier || self.protocol.is_some(),
            recovery,
        })
    }

    /// Builds the comparison's settings. Where the options name no system or metrics, those of the
    /// first finished run of pmo are used.
    fn settings(&self, given: &Given, finished: &[FinishedRun]) -> Result<Settings> {
        if self.method.strategy.is_some()
            || self.method.optimizer.is_some()
            || self.method.objective.is_some()
        {
            refuse!(
                "in a comparison each method has its own strategy, optimiser and objective",
                "name them with --methods"
            );
        }
        let lists = self.system.lists();
        let defaults = if lists.is_empty() {
            Settings::default()
        } else {
            Settings::for_lists()
        };
        let mut settings = compare::base_settings(finished, defaults);
        let has_decoder = settings.system.execution().is_some();
        if !lists.is_empty() && (has_decoder || given.has("--decoder") || given.has("--config")) {
            refuse!(
                "--nbest names a fixed list, but this comparison has a decoder",
                "give --nbest a number, or compare on the list alone"
            );
        }
        self.system.apply(&mut settings)?;
        options::use_default_threads(settings.system.execution())?;
        self.scoring.apply(&mut settings)?;
        self.judges.apply(&mut settings);
        if has_decoder {
            given.in_group::<ListOptions>().refuse(
                "with a decoder",
                "name a fixed list with --nbest, or leave that out",
            )?;
        } else {
            given.in_group::<ClusterOptions>().warn("on fixed lists");
            self.list.apply(&mut settings)?;
        }
        self.method.apply(&mut settings.method)?;
        if !has_decoder {
            options::choose_list_start(self.system.weights(), &mut settings)?;
        }
        self.stop.apply(&mut settings);
        settings.feature_programs = if self.check {
            FeaturePrograms::Trial
        } else {
            FeaturePrograms::Cached(feature_caches(&self.working_dir))
        };
        Ok(settings)
    }

    fn plan_runs(&self, settings: &Settings) -> Result<Vec<PlannedRun>> {
        let folder = &self.working_dir;
        let runs = self.runs.into();
        let planned = match self.protocol {
            Some(Protocol::Paper) => compare::paper_protocol(settings)?,
            None if self.methods.is_empty() && self.finished.is_empty() => {
                compare::plan_default_methods(folder, settings, runs)?
            }
            None => compare::plan_methods(folder, settings, &self.methods, runs)?,
        };
        let has_online_run = any_method(&planned, |method| method.strategy == Strategy::Online);
        if (settings.method.batches.is_some() || settings.method.no_verify) && !has_online_run {
            refuse!(
                "--batches and --no-verify belong to the method `online`",
                "add it to --methods, or leave them out"
            );
        }
        self.method.check_used_by(|optimizer| {
            any_method(&planned, |method| method.optimizer == optimizer)
        })?;
        Ok(planned)
    }

    fn plan_first_run(&self, settings: &Settings) -> Result<Plan> {
        if settings.system.execution().is_some() {
            DecoderOptions::check_complete(&mut settings.clone())?;
        } else if !settings.has_references() {
            refuse!("the list has no references", "add --refs");
        }
        Plan::new(settings.clone(), &self.working_dir)
    }

    fn reference_point(&self, metrics: &MetricSet) -> Result<Option<Scores>> {
        let Some(point) = &self.reference_point else {
            return Ok(None);
        };
        let count = metrics.len();
        if point.len() != count || point.iter().any(|score| !score.is_finite()) {
            refuse!(
                "--reference-point does not hold {count} scores",
                "give a fraction for each metric, as in 0.25,0.78"
            );
        }
        Ok(Some(Scores(point.clone())))
    }

    /// Refuses, or warns of, the options that have no effect where only finished runs are compared.
    fn check_used_by_finished_runs(&self, given: &Given, finished: &[FinishedRun]) -> Result<()> {
        let of_tuning = given
            .among(&["--runs"])
            .and(given.in_group::<ListOptions>())
            .and(given.in_group::<MethodOptions>())
            .and(given.in_group::<StopOptions>())
            .except(&["--seed", "--select"]);
        of_tuning.refuse(
            "on finished runs",
            "name methods to run beside them with --methods, or leave that out",
        )?;
        given
            .among(&["--nbest", "--weights", "--raw-source"])
            .warn("on finished runs");
        if self.test.is_empty() {
            let mut of_decoding = given
                .among(&[
                    "--decoder",
                    "--config",
                    "--input-type",
                    "--hypergraphs",
                    "--hypergraph-edges",
                ])
                .and(given.in_group::<ClusterOptions>());
            // A run of Moses' driver may need these two options to be read at all.
            if finished.iter().any(|finished| finished.run.is_none()) {
                of_decoding = of_decoding.except(&["--config", "--input-type"]);
            }
            of_decoding.warn("on finished runs without a test set");
        }
        Ok(())
    }

    /// Refuses the options that none of the planned runs heeds.
    fn check_used_by_planned_runs(&self, given: &Given, planned: &[PlannedRun]) -> Result<()> {
        let check = |option: &str, is_used_by: fn(&Method) -> bool| {
            if any_method(planned, is_used_by) {
                return Ok(());
            }
            given.among(&[option]).refuse(
                "on any of these methods",
                "change --methods, or leave it out",
            )
        };
        check("--labels", |method| {
            method.objective != Some(ObjectiveKind::Linear)
        })?;
        check("--textbook", |method| method.options.textbook)?;
        check("--regularization", |method| {
            method.options.regularization.is_some()
        })?;
        check("--preference", |method| !method.preference.is_empty())?;
        if !self.methods.is_empty() && self.methods.iter().all(|method| method.contains(':')) {
            given
                .among(&["--preference"])
                .refuse("on methods that name their own", "leave it out")?;
        }
        Ok(())
    }
}

/// Tells whether the method of any planned run passes the test.
fn any_method(planned: &[PlannedRun], test: impl Fn(&Method) -> bool) -> bool {
    planned.iter().any(|run| test(&run.settings.method))
}
