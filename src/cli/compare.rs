//! `pmo compare`.

use crate::check::trust;
use crate::compare::{self, Comparison, Entry, Finished, Planned, PresentSystem};
use crate::compat;
use crate::exec::shutdown;
use crate::metric::{MetricSet, Scores};
use crate::options::{
    self, DecoderOptions, Given, ListOptions, MethodOptions, RecoveryOptions, ScoringOptions,
    StopOptions, TestOptions,
};
use crate::run::feature_scorers::{FeaturePrograms, feature_caches};
use crate::run::{Lock, Plan, Run, RunMode, Settings, Start, TestSystems};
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
#[command(mut_arg("nbest", |nbest| nbest.value_name("N|FILE").help(
    "Hypotheses a sentence in each decode [default: 100]; or a fixed list in place of a decoder, which may be repeated"
)))]
#[command(mut_arg("weights", |weights| weights.help(
    "The starting weights of a command with {weights}, or of a fixed list: `name value` lines, or JSON"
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
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..=1000))]
    runs: u16,
    /// A published experiment, in place of --methods and --runs
    #[arg(long, ignore_case = true, conflicts_with_all = ["methods", "runs", "preference"])]
    protocol: Option<Protocol>,
    /// The scores, as fractions, that hypervolumes are measured from [default: the untuned scores]
    #[arg(
        long,
        value_name = "SCORES",
        value_delimiter = ',',
        allow_negative_numbers = true
    )]
    reference_point: Option<Vec<f64>>,
    /// Where the comparison is kept; the same command resumes it
    #[arg(long, value_name = "FOLDER", default_value = "pmo-comparison", value_parser = options::path)]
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
    method: MethodOptions,
    #[command(flatten)]
    stop: StopOptions,
    #[command(flatten)]
    recovery: RecoveryOptions,
}

impl Compare {
    /// Finished runs lend their system and metrics, where the options say nothing.
    fn settings(&self, given: &Given, finished: &[Finished]) -> Result<Settings> {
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
        let mut settings = compare::base_settings(finished, defaults)?;
        let has_decoder = settings.system.execution().is_some();
        if !lists.is_empty() && (has_decoder || given.has("--decoder") || given.has("--config")) {
            refuse!(
                "--nbest names a fixed list, but this comparison has a decoder",
                "give --nbest a number, or compare on the list alone"
            );
        }
        // Each method has its own default budget, and not that of a finished run.
        settings.stop.decodes = None;
        self.system.apply(&mut settings)?;
        options::use_default_threads(settings.system.execution())?;
        self.scoring.apply(&mut settings)?;
        if has_decoder {
            given.among(&["List"]).refuse(
                "with a decoder",
                "name a fixed list with --nbest, or leave that out",
            )?;
        } else {
            given.among(&["Cluster"]).warn("on fixed lists");
            self.list.apply(&lists, &mut settings)?;
        }
        self.method.apply(&mut settings.method)?;
        if !has_decoder {
            options::choose_list_start(self.system.weights(), &mut settings)?;
        }
        self.stop.apply(&mut settings);
        Ok(settings)
    }

    fn plan(&self, settings: &Settings) -> Result<Vec<Planned>> {
        let planned = match self.protocol {
            Some(Protocol::Paper) => compare::paper_protocol(settings)?,
            None if self.methods.is_empty() && self.finished.is_empty() => {
                compare::plan(settings, &compare::default_methods(), self.runs.into())?
            }
            None => compare::plan(settings, &self.methods, self.runs.into())?,
        };
        if (settings.method.batches.is_some() || settings.method.no_verify)
            && planned
                .iter()
                .all(|plan| plan.settings.method.strategy != Strategy::Online)
        {
            refuse!(
                "--batches and --no-verify belong to the method `online`",
                "add it to --methods, or leave them out"
            );
        }
        self.method.check_used_by(|optimizer| {
            planned
                .iter()
                .any(|plan| plan.settings.method.optimizer == optimizer)
        })?;
        Ok(planned)
    }

    /// Refuses or names the options that none of the runs heeds.
    fn check_used(&self, given: &Given, planned: &[Planned], finished: &[Finished]) -> Result<()> {
        if self.check {
            given.among(&["--json"]).warn("with --check");
        }
        if planned.is_empty() {
            let of_tuning = given
                .among(&["--runs", "List", "Method", "Stopping and choosing"])
                .except(&["--seed", "--select"]);
            of_tuning.refuse(
                "on finished runs",
                "name methods to run beside them with --methods, or leave that out",
            )?;
            given
                .among(&["--nbest", "--weights"])
                .warn("on finished runs");
            if self.test.is_empty() {
                // A run of Moses' driver may need them to be read at all.
                let has_moses_run = finished.iter().any(|run| !Run::exists(&run.folder));
                let needed: &[&str] = if has_moses_run {
                    &["--config", "--input-type"]
                } else {
                    &[]
                };
                let of_decoding = given
                    .among(&[
                        "Cluster",
                        "--decoder",
                        "--config",
                        "--input-type",
                        "--hypergraphs",
                        "--hypergraph-edges",
                    ])
                    .except(needed);
                of_decoding.warn("on finished runs without a test set");
            }
            return Ok(());
        }
        type IsUsedBy = fn(&Method) -> bool;
        let uses: [(&str, IsUsedBy); 4] = [
            ("--labels", |method| {
                method.objective != Some(ObjectiveKind::Linear)
            }),
            ("--textbook", |method| method.options.textbook),
            ("--regularization", |method| {
                method.options.regularization.is_some()
            }),
            ("--preference", |method| !method.preference.is_empty()),
        ];
        for (option, is_used_by) in uses {
            if !planned.iter().any(|plan| is_used_by(&plan.settings.method)) {
                given.among(&[option]).refuse(
                    "on any of these methods",
                    "change --methods, or leave it out",
                )?;
            }
        }
        if !self.methods.is_empty() && self.methods.iter().all(|method| method.contains(':')) {
            given
                .among(&["--preference"])
                .refuse("on methods that name their own", "leave it out")?;
        }
        Ok(())
    }

    /// Where a finished run is to be read: a run of pmo in its place, one of Moses in a converted
    /// copy.
    fn take_in(&self, finished: Finished, settings: &Settings) -> Result<Entry> {
        if Run::exists(&finished.folder) {
            Run::open(&finished.folder)?.rely_on_scores(settings)?;
        }
        let folder = if Run::exists(&finished.folder) {
            finished.check_has_decodes().map(|()| finished.folder)?
        } else {
            compat::import_run(
                &finished.folder,
                settings.clone(),
                &self.working_dir,
                !self.test.is_empty(),
                self.recovery.get(),
            )?
        };
        Ok(Entry {
            method: finished.method,
            folder,
        })
    }

    pub fn run(self, given: &Given, out: &mut dyn Write) -> Result<()> {
        shutdown::stop_on_signals()?;
        let finished = Finished::parse_all(&self.finished)?;
        let mut settings = self.settings(given, &finished)?;
        let recovery = self.recovery.get();
        let earlier = Comparison::stored(&self.working_dir, recovery)?;
        if let Some(earlier) = &earlier {
            settings.stop.decodes = settings.stop.decodes.or(earlier.settings.stop.decodes);
        }
        settings.stamp_programs(
            earlier.as_ref().map(|earlier| &earlier.settings),
            recovery.assume_unchanged,
        );
        settings.feature_programs = if self.check {
            FeaturePrograms::Trial
        } else {
            FeaturePrograms::Cached(feature_caches(&self.working_dir))
        };
        if let Some(decided) = earlier.as_ref().and_then(Comparison::scoring_of_own_runs) {
            settings.scoring.inherit(&decided);
        }
        let mut planned = self.plan(&settings)?;
        self.check_used(given, &planned, &finished)?;
        let metrics = MetricSet::new(&settings.scoring)?;
        self.scoring
            .warn_of_unused(&settings.metrics_with_features()?);
        Selection::parse(&settings.select, &metrics)?;
        let count = metrics.len();
        if self.reference_point.as_ref().is_some_and(|point| {
            point.len() != count || point.iter().any(|score| !score.is_finite())
        }) {
            refuse!(
                "--reference-point does not hold {count} scores",
                "give a fraction for each metric, as in 0.25,0.78"
            );
        }
        let set_up = |first: &Planned| {
            if first.settings.system.execution().is_some() {
                DecoderOptions::check_complete(&mut first.settings.clone())?;
            } else if first.settings.references.is_empty() {
                refuse!("the list has no references", "add --refs");
            }
            Plan::new(first.settings.clone(), &self.working_dir)
        };
        let setup = planned.first().map(set_up).transpose()?;
        let mut tests = TestSystems::new(self.test.read(&settings)?);
        let adjust = |system: &mut SystemSettings| {
            self.system
                .apply_to_system(system)
                .and_then(|()| system.check())
        };
        let present = PresentSystem {
            adjust: &adjust,
            has_config: given.has("--config"),
            recovery,
        };
        let check_testable = |tests: &mut TestSystems| {
            let mut of_pmo = finished.iter().filter(|run| Run::exists(&run.folder));
            of_pmo.try_for_each(|run| present.check(&Run::open(&run.folder)?, tests, &settings))
        };
        // Finished runs are held to the sentences that are named for them.
        let names_sentences = planned.is_empty()
            && (given.has("--refs") || given.has("--source"))
            && !settings.references.is_empty();
        let read =
            || settings.read_corpus(&metrics, settings.source.as_deref(), &settings.references);
        let named = (names_sentences && finished.iter().any(|run| Run::exists(&run.folder)))
            .then(read)
            .transpose()?;
        if self.check {
            check_testable(&mut tests)?;
            for run in finished.iter().filter(|run| Run::exists(&run.folder)) {
                run.check_has_decodes()?;
                writeln!(out, "ok  {} holds a run", run.folder.display())?;
            }
            let Some(plan) = setup else {
                return tests.describe(out);
            };
            let plan = plan
                .starting(Start::Resume, Default::default())
                .with_test_sets(tests.sets);
            return crate::run::dry_run(plan, RunMode::Tune, out);
        }
        if Run::exists(&self.working_dir) {
            refuse!(
                format!("{} holds a single run", self.working_dir.display()),
                "choose another --working-dir for the comparison"
            );
        }
        let _lock = Lock::acquire(&self.working_dir)?;
        // Opening the finished runs shows how private they are, before anything of theirs is
        // copied.
        for run in finished.iter().filter(|run| Run::exists(&run.folder)) {
            trust::note_secrets(&Run::open(&run.folder)?.settings().all_commands());
        }
        settings.guard_folder(&self.working_dir)?;
        let mut scoring = settings.scoring.clone();
        let inputs = setup
            .map(|plan| crate::run::load_shared_inputs(plan, &mut tests, &mut scoring))
            .transpose()?;
        check_testable(&mut tests)?;
        settings.scoring.inherit(&scoring);
        planned
            .iter_mut()
            .for_each(|plan| plan.settings.scoring.inherit(&scoring));
        inputs.iter().try_for_each(|inputs| {
            compare::check_resumable(&self.working_dir, &planned, inputs, recovery)
        })?;
        let mut entries: Vec<Entry> = finished
            .into_iter()
            .map(|run| self.take_in(run, &settings))
            .collect::<Result<_>>()?;
        entries.extend(planned.iter().map(Planned::entry));
        let mut comparison = Comparison::new(
            &self.working_dir,
            entries,
            tests.sets.clone(),
            self.reference_point.clone().map(Scores),
            settings,
        );
        comparison.check_same_sentences(
            inputs
                .as_ref()
                .map(|inputs| &inputs.corpus)
                .or(named.as_ref()),
        )?;
        earlier
            .map(|earlier| comparison.succeed(earlier))
            .transpose()?;
        comparison.settings.guard_folder(&self.working_dir)?;
        comparison.save()?;
        let recheck = inputs
            .map(|inputs| compare::run_all(&self.working_dir, &planned, &inputs, recovery))
            .transpose()?;
        comparison.inherit_text_settings();
        comparison.save()?;
        crate::util::logging::copy_to(&self.working_dir.join("pmo.log"))?;
        comparison.translate_test_sets(&mut tests, &present, &recheck.unwrap_or_default())?;
        super::report::write_and_print(&self.working_dir, None, self.json, out)
    }
}
