//! `pmo compare`.

use crate::compare::{self, Comparison, Entry, Planned};
use crate::compat;
use crate::exec::shutdown;
use crate::options::{self, DecoderOptions, MethodOptions, ScoringOptions, StopOptions};
use crate::text::corpus::Corpus;
use crate::tune::{Inputs, Lock, Run, Settings, Strategy, rehearse};
use crate::util::error::{Result, refuse};
use crate::util::files;
use clap::{Args, ValueEnum};
use std::io::Write;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, ValueEnum)]
enum Protocol {
    /// PMO-PRO five times against linear combinations at five preferences, 20 iterations each
    Paper,
}

/// Run methods side by side, or compare finished runs, with significance tests
#[derive(Args)]
#[command(
    before_help = "Examples:\n  pmo compare --source dev.src --refs dev.ref --decoder moses --config moses.ini --methods pmo-pro,pro \\\n              \
                         --runs 3 --test-source test.src --test-refs test.ref --working-dir comparison\n  \
                         pmo compare ours=work moses=mert-work --working-dir comparison"
)]
#[command(next_help_heading = "Comparison")]
pub struct Compare {
    /// Finished runs of pmo or of Moses; those with one NAME are runs of one method
    #[arg(value_name = "[NAME=]FOLDER")]
    finished: Vec<String>,
    /// From sweep, pmo-pro, pmo-sampled, pmo-mert, pmo-mira, pmo-expected; and ranksvm, pro, mert, mira, expected,
    /// which tune the first metric or a preference: `pro:0.7:0.3` [default: sweep,pmo-pro,pro]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    methods: Vec<String>,
    /// Runs of each method: the first from the config, the others from shared random weights
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..=1000))]
    runs: u16,
    /// A published experiment, in place of --methods and --runs
    #[arg(long, ignore_case = true, conflicts_with_all = ["methods", "runs", "preference"])]
    protocol: Option<Protocol>,
    /// Held-out sentences, on which the chosen weights are reported
    #[arg(long, value_name = "FILE", value_parser = options::path, requires = "test_refs")]
    test_source: Option<PathBuf>,
    /// Their references
    #[arg(long, value_name = "FILE", value_parser = options::path, requires = "test_source")]
    test_refs: Vec<PathBuf>,
    /// The scores, as fractions, that hypervolumes are measured from [default: the untuned scores]
    #[arg(long, value_name = "SCORES", value_delimiter = ',', allow_negative_numbers = true)]
    reference_point: Option<Vec<f64>>,
    /// Where the comparison is kept; the same command resumes it
    #[arg(long, value_name = "FOLDER", default_value = "pmo-comparison", value_parser = options::path)]
    working_dir: PathBuf,
    /// Accepted as in `pmo tune`; a comparison always resumes
    #[arg(long = "continue")]
    _resume: bool,
    /// Check files, features, disk space and a two-sentence trial, and stop
    #[arg(long)]
    check: bool,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    system: DecoderOptions,
    #[command(flatten)]
    scoring: ScoringOptions,
    #[command(flatten)]
    method: MethodOptions,
    #[command(flatten)]
    stop: StopOptions,
}

impl Compare {
    /// Finished runs lend their system and metrics, where the options say nothing.
    fn settings(&self, finished: &[(String, PathBuf)]) -> Result<Settings> {
        if self.method.strategy.is_some() || self.method.optimizer.is_some() || self.method.objective.is_some() {
            refuse!("in a comparison each method has its own strategy, optimiser and objective"; "name them with --methods");
        }
        let mut settings = match finished.iter().find(|(_, folder)| Run::exists(folder)) {
            Some((_, folder)) => Settings {
                method: Default::default(),
                stop: Default::default(),
                select: String::new(),
                ..Run::open(folder)?.manifest.settings
            },
            None => Settings::default(),
        };
        // Equal budgets: no method is stopped for standing still.
        settings.stop.patience = 0;
        settings.stop.decodes =
            Some(if self.protocol.is_some() { Strategy::Paper } else { Strategy::Sweep }.usual_decodes());
        if settings.decoder().is_some() {
            self.system.apply(&mut settings)?;
        }
        self.scoring.apply(&mut settings)?;
        self.method.apply(&mut settings.method)?;
        self.stop.apply(&mut settings);
        Ok(settings)
    }

    fn plan(&self, settings: &Settings) -> Result<Vec<Planned>> {
        let planned = match self.protocol {
            Some(Protocol::Paper) => compare::paper_protocol(settings)?,
            None if self.methods.is_empty() && self.finished.is_empty() => {
                compare::plan(settings, &["sweep", "pmo-pro", "pro"].map(String::from), self.runs.into())?
            }
            None => compare::plan(settings, &self.methods, self.runs.into())?,
        };
        if !planned.is_empty() && settings.decoder().is_none() {
            refuse!("--methods and --protocol need a decoder, but the first run reranks a fixed list"; "run `pmo rerank` once for each method, and name those folders");
        }
        self.method
            .check_used_by(|optimizer| planned.iter().any(|plan| plan.settings.method.optimizer == optimizer))?;
        Ok(planned)
    }

    fn test_set(&self, settings: &Settings) -> Result<Option<Corpus>> {
        let Some(source) = &self.test_source else { return Ok(None) };
        Inputs::read_corpus(settings, Some(source), &options::references(&self.test_refs)?).map(Some)
    }

    /// Where a finished run is to be read: a run of pmo in its place, one of Moses in a converted copy.
    fn take_in(&self, folder: PathBuf, settings: &Settings) -> Result<PathBuf> {
        if Run::exists(&folder) {
            let run = Run::open(&folder)?;
            if run.decodes().is_empty() {
                refuse!("{} has no finished decode to compare", folder.display(); "resume it with --continue");
            }
            if run.manifest.stopped.is_none() {
                log::warn!(
                    "{} is not finished; its {} decodes so far are compared",
                    folder.display(),
                    run.decodes().len()
                );
            }
            return Ok(folder);
        }
        compat::import_run(&folder, settings.clone(), &self.working_dir, self.test_source.is_some())
    }

    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        shutdown::stop_on_signals()?;
        let finished: Vec<(String, PathBuf)> =
            self.finished.iter().map(|typed| name_and_folder(typed)).collect::<Result<_>>()?;
        let settings = self.settings(&finished)?;
        let planned = self.plan(&settings)?;
        let count = crate::metric::MetricSet::new(&settings.scoring)?.len();
        if self
            .reference_point
            .as_ref()
            .is_some_and(|point| point.len() != count || point.iter().any(|score| !score.is_finite()))
        {
            refuse!("--reference-point does not hold {count} scores"; "give a fraction for each metric, as in 0.25,0.78");
        }
        let inputs = planned
            .first()
            .map(|first| DecoderOptions::check_complete(&settings).and_then(|()| Inputs::read(&first.settings)))
            .transpose()?;
        let test = self.test_set(&settings)?;
        if self.check {
            return inputs.map_or(Ok(()), |inputs| rehearse(&planned[0].settings, &inputs, &self.working_dir, out));
        }
        if Run::exists(&self.working_dir) {
            refuse!("{} holds a single run", self.working_dir.display(); "choose another --working-dir for the comparison");
        }
        let _lock = Lock::acquire(&self.working_dir)?;
        inputs.iter().try_for_each(|inputs| compare::check_resumable(&self.working_dir, &planned, inputs))?;
        let mut entries = Vec::new();
        for (method, folder) in finished {
            entries.push(Entry { method, folder: self.take_in(folder, &settings)? });
        }
        entries.extend(planned.iter().map(Planned::entry));
        let comparison = Comparison::new(&self.working_dir, entries, test, self.reference_point.clone(), settings);
        comparison.check_same_sentences(inputs.as_ref().map(|inputs| &inputs.corpus))?;
        comparison.save()?;
        inputs.map(|inputs| compare::run_all(&self.working_dir, &planned, inputs)).transpose()?;
        crate::util::logging::copy_to(&self.working_dir.join("pmo.log"))?;
        compare::decode_test_set(&comparison, |settings| self.system.apply(settings))?;
        super::report::write_and_print(&self.working_dir, None, self.json, out)
    }
}

/// Without a name the whole path serves as one, so that `a/work` and `b/work` stay two methods.
fn name_and_folder(typed: &str) -> Result<(String, PathBuf)> {
    let named = typed.split_once('=').filter(|_| !Path::new(typed).exists());
    let (name, folder) = named.unwrap_or((typed.trim_end_matches('/'), typed));
    Ok((name.to_owned(), files::resolve(folder)?))
}
