//! This file turns the driver's command line into settings for the tuning loop, and for what goes
//! on around it.

use super::decoding::{apply_wrappers, command_folder, drop_in_decoding, scripts_folder};
use super::filter::ModelFilter;
use super::passed_on::PassedOn;
use super::syntax::OwnOptions;
use super::{cluster, decoder_flags, method};
use crate::compat::getopt::Parsed;
use crate::compat::optimizer_options::{names, threads};
use crate::compat::scorer_type::ScorerType;
use crate::exec::backend::Backend;
use crate::exec::process;
use crate::options;
use crate::run::{Manifest, Recovery, Settings, is_own_requeued_run};
use crate::search::{SearchPlan, Selection, Strategy};
use crate::system::SystemSettings;
use crate::system::moses::MosesSettings;
use crate::text::corpus::reference_series;
use crate::util::error::{Result, refuse};
use crate::util::files;
use crate::util::logging;
use std::path::PathBuf;

/// This many iterations stand for "no limit".
const ENDLESS: usize = 1_000_000;
/// Moses' driver stops after this many iterations.
const DEFAULT_FITS: usize = 25;

pub struct DriverRequest {
    pub settings: Settings,
    pub folder: PathBuf,
    pub filter: Option<ModelFilter>,
    /// This scorer's statistics go into `scores.dat`. With `--metrics` there is none.
    pub data_scorer: Option<ScorerType>,
    pub binary_data: bool,
    pub keep_duplicates: bool,
    pub resume: bool,
    pub recovery: Recovery,
    pub skip_decoder: bool,
    pub check: bool,
    /// The notices tell the user how an option was taken.
    pub notices: Vec<String>,
    /// Only these features are tuned. If the list is empty, all are.
    pub active_features: Vec<String>,
}

fn four_arguments(parsed: &Parsed) -> Result<[&str; 4]> {
    let named = ["input", "refs", "decoder", "config"].map(|name| parsed.text(name));
    match (&parsed.positionals[..], named) {
        ([input, references, decoder, config], _) => Ok([input, references, decoder, config]),
        ([], [Some(input), Some(references), Some(decoder), Some(config)]) => {
            Ok([input, references, decoder, config])
        }
        (words, _) => {
            let hint = match words.len() {
                3 if words[2].ends_with(".ini") => {
                    "the config stands in the decoder's place, so the decoder is probably missing"
                }
                0..=3 => "one is missing, or an option took it as its value",
                _ => {
                    "a value with spaces, such as that of --decoder-flags, has probably lost its \
                     quotes"
                }
            };
            refuse!(
                format!(
                    "expected the four positional arguments INPUT REFS DECODER CONFIG, found {}: \
                     {}",
                    words.len(),
                    process::join(words)
                ),
                "{hint}"
            )
        }
    }
}

/// Notes the options that are accepted but never do anything.
fn notices_of_ignored_options(parsed: &Parsed) -> Vec<String> {
    let mut notices = Vec::new();
    for name in ["nonorm", "verbose"] {
        if parsed.has(name) {
            notices.push(format!("--{name} has no effect, as in Moses"));
        }
    }
    for name in ["input", "refs", "decoder", "config"] {
        if parsed.has(name) && !parsed.positionals.is_empty() {
            notices.push(format!(
                "--{name} has no effect beside the four positional arguments, as in Moses"
            ));
        }
    }
    if parsed.has("mertdir") {
        notices.push("--mertdir is not needed: pmo has those programs built in".to_owned());
    }
    if parsed.has("qsubwrapper") {
        notices.push("--qsubwrapper has no effect: only decodes become cluster jobs".to_owned());
    }
    notices
}

/// Notes the options that do nothing because there are no cluster jobs, or there is no filtering.
fn note_idle_options(parsed: &Parsed, decoder: &MosesSettings, notices: &mut Vec<String>) {
    if decoder.drop_in.parallel_script.is_none() {
        let of_jobs = [
            ("queue-flags", decoder.execution.backend == Backend::Local),
            ("mosesparallelcmd", true),
            ("cache-model", decoder.drop_in.model_cache.is_none()),
        ];
        for (name, is_idle) in of_jobs {
            if is_idle && parsed.has(name) {
                notices.push(format!(
                    "--{name} has no effect without cluster jobs, as in Moses"
                ));
            }
        }
    }
    let is_turned_off = parsed.has("no-filter-phrase-table") || parsed.has("nofilter-phrase-table");
    if is_turned_off && !parsed.has("filter-phrase-table") {
        for name in ["filtercmd", "filterfile"] {
            if parsed.has(name) {
                notices.push(format!(
                    "--{name} has no effect without filtering, as in Moses"
                ));
            }
        }
    }
}

impl DriverRequest {
    pub fn new(parsed: &Parsed) -> Result<Self> {
        let own = OwnOptions::of(parsed)?;
        let passed = PassedOn::of(parsed, &own)?;
        let [input, references, decoder, config] = four_arguments(parsed)?;
        if own.quiet {
            logging::be_quiet();
        }
        let execution = cluster::execution(parsed, &own)?;
        match threads(parsed)?.or(threads(&passed.mert)?) {
            Some(count) => options::use_threads(Some(count))?,
            None => options::use_default_threads(Some(&execution))?,
        }
        let folder = files::resolve(parsed.text("working-dir").unwrap_or("mert-work"))?;
        let mut settings = Settings {
            source: Some(files::resolve(input)?),
            // Moses' driver also stops at a gap in the numbering of the reference files.
            references: reference_series(&files::resolve(references)?, |gap| {
                log::warn!("{gap}");
                Ok(())
            })?,
            ..Settings::default()
        };
        let mut notices = notices_of_ignored_options(parsed);
        let resume =
            parsed.has("continue") || own.recovery.resumes() || is_own_requeued_run(&folder);
        let stored = if resume {
            Manifest::stored(&folder, own.recovery.get().repair)?
        } else {
            None
        };
        let stored = stored
            .as_ref()
            .filter(|run| run.has_begun())
            .map(|run| &run.settings.method);
        let data_scorer =
            method::apply(parsed, &passed, &own, stored, &mut settings, &mut notices)?;
        Self::apply_stopping(parsed, &own, &mut settings)?;
        let metrics = settings.search_plan()?.metrics;
        own.scoring.warn_of_unused(&metrics);
        own.method.warn_of_unused(&metrics);
        if let Some(stored) = stored {
            settings.method.inherit_score_share(stored);
        }

        let decoder_flags = decoder_flags::split(
            parsed.text("decoder-flags").unwrap_or_default(),
            &mut notices,
        )?;
        if decoder_flags::overrule_first_best(&decoder_flags) {
            notices.push(
                "scores are those of each list's first entry, not of the MBR output, as in Moses"
                    .to_owned(),
            );
        }
        let program = process::absolute_command(decoder)?;
        let scripts = scripts_folder(parsed, program.first().map_or("", String::as_str))?;
        let drop_in = drop_in_decoding(parsed, &decoder_flags)?;
        let mut decoder = MosesSettings {
            command: [program, decoder_flags].concat(),
            folder: folder.clone(),
            config: files::resolve(config)?,
            nbest: parsed.number("nbest", 0..=usize::MAX)?.unwrap_or(100),
            input_type: parsed.number("inputtype", 0..=6)?,
            graph_edges: passed.graph_edges(parsed, &own, &mut notices)?,
            scores_printed: false,
            execution,
            drop_in,
        };
        decoder.check()?;
        apply_wrappers(
            parsed,
            scripts.as_deref(),
            &settings.references[0],
            &mut decoder,
        )?;
        decoder.folder = command_folder(&decoder.config, &folder)?;
        if decoder.folder != folder {
            notices.push(
                "the config's relative paths start in the current folder, so commands run there"
                    .to_owned(),
            );
        }
        note_idle_options(parsed, &decoder, &mut notices);
        settings.system = SystemSettings::Moses(Box::new(decoder));
        // The driver takes no command from a stored run, so all its commands count as typed by the
        // user.
        crate::check::trust::note_typed(settings.all_commands());
        let filter = ModelFilter::new(
            parsed,
            scripts.as_deref(),
            &folder,
            &files::resolve(input)?,
            &mut notices,
        )?;
        let active_lists = [
            parsed.text("activate-features"),
            passed.mert.text("optimize"),
        ];
        let active_features = active_lists.into_iter().flatten().flat_map(names);
        Ok(Self {
            filter,
            active_features: active_features.map(str::to_owned).collect(),
            binary_data: passed.extractor.has("binary"),
            keep_duplicates: passed.extractor.has("allow-duplicates"),
            resume,
            recovery: own.recovery.get(),
            skip_decoder: parsed.has("skip-decoder"),
            check: own.check,
            settings,
            folder,
            data_scorer,
            notices,
        })
    }

    fn apply_stopping(parsed: &Parsed, own: &OwnOptions, settings: &mut Settings) -> Result<()> {
        let strategy = settings.method.strategy;
        settings.stop.decodes = match parsed.number("maximum-iterations", 0..=ENDLESS)? {
            // A limit of 0 means "until it converges". For the online strategy no limit is set, so
            // it runs as it does by default. The other strategies get a limit that is never
            // reached.
            Some(0) if strategy == Strategy::Online => None,
            Some(0) => Some(ENDLESS),
            // The starting weights are decoded too, so there is one more decode than there are
            // fits.
            Some(fits) => Some(fits + 1),
            None if strategy == Strategy::Paper => Some(DEFAULT_FITS + 1),
            None => None,
        };
        if own.classic {
            settings.stop.patience = 0;
        }
        if own.classic && !parsed.has("return-best-dev") {
            settings.select = "last".to_owned();
        }
        own.stop.apply(settings);
        Ok(())
    }

    /// Says which decode the run will keep as its result.
    pub fn describe_choice(&self, plan: &SearchPlan) -> String {
        match self.settings.select.as_str() {
            "" if plan.method.strategy == Strategy::Online => {
                "the point expected to be best on new text is kept".to_owned()
            }
            "" if plan.selection == Selection::best(plan.metrics.only(0)) => {
                format!(
                    "the decode with the best {} is kept",
                    plan.metrics.names()[0].to_uppercase()
                )
            }
            "" => "the decode with the best weighted sum is kept".to_owned(),
            "last" => "the last weights are kept".to_owned(),
            other => format!("the decode kept is the best by `{other}`"),
        }
    }
}
