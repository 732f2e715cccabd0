//! This file turns the driver's command line into settings for the tuning loop, and for what goes
//! on around it.

use super::decoding::{apply_wrappers, command_folder, drop_in_decoding, scripts_folder};
use super::earlier_run::has_steps_to_take_over;
use super::filter::ModelFilter;
use super::method::EarlierWork;
use super::passed_on::PassedOn;
use super::syntax::OwnOptions;
use super::{cluster, decoder_flags, method, stopping};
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
use crate::testset::TestSet;
use crate::text::corpus::reference_series;
use crate::util::error::{Result, refuse};
use crate::util::files;
use crate::util::logging;
use std::path::PathBuf;

/// Each of these names, with `.out`, is that of one of Moses' working files. So is `runN`.
const NAMES_OF_WORKING_FILES: [&str; 5] = ["eval", "extract", "filterphrases", "final", "mert"];

pub struct DriverRequest {
    pub settings: Settings,
    pub folder: PathBuf,
    pub filter: Option<ModelFilter>,
    pub test_sets: Vec<TestSet>,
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

/// Refuses a test set whose translation would take the name of a working file.
fn check_names_are_free(test_sets: &[TestSet]) -> Result<()> {
    for TestSet { name, .. } in test_sets {
        let number = name.strip_prefix("run").unwrap_or_default();
        if NAMES_OF_WORKING_FILES.contains(&name.as_str()) || number.parse::<usize>().is_ok() {
            refuse!(
                "the translation of the test set `{name}` would replace Moses' {name}.out",
                "give the set another name"
            );
        }
    }
    Ok(())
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
        let begun = stored.as_ref().filter(|run| run.has_begun());
        let begun = begun.map(|run| &run.settings);
        let earlier = match begun {
            Some(settings) => EarlierWork::OwnRun(&settings.method),
            None if resume && has_steps_to_take_over(&folder) => EarlierWork::StepsOfMoses,
            None => EarlierWork::Nothing,
        };
        let data_scorer =
            method::apply(parsed, &passed, &own, earlier, &mut settings, &mut notices)?;
        stopping::apply(parsed, &own, begun, &mut settings, &mut notices)?;
        let metrics = settings.search_plan()?.metrics;
        own.scoring.warn_of_unused(&metrics);
        own.method.warn_of_unused(&metrics);
        if let Some(begun) = begun {
            settings.method.inherit_score_share(&begun.method);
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
        let filter = ModelFilter::new(
            parsed,
            own.classic,
            scripts.as_deref(),
            &folder,
            &files::resolve(input)?,
            &mut notices,
        )?;
        let mut drop_in = drop_in_decoding(parsed, &decoder_flags)?;
        // Either option says that Moses' script may not suit the input as it stands, as when a
        // wrapper changes it. Test sets are then filtered only as `pmo tune` would filter them.
        if !parsed.has("filtercmd") && !parsed.has("filterfile") {
            drop_in.scripts.clone_from(&scripts);
        }
        let mut decoder = MosesSettings {
            command: [program, decoder_flags].concat(),
            folder: folder.clone(),
            config: files::resolve(config)?,
            nbest: parsed.number("nbest", 0..=usize::MAX)?.unwrap_or(100),
            input_type: parsed.number("inputtype", 0..=6)?,
            graph_edges: passed.graph_edges(parsed, &own, &mut notices)?,
            scores_printed: false,
            whole_tables: filter.is_none(),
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
        let test_sets = own
            .test
            .read_or_resume(&settings, stored.as_ref(), &folder)?;
        check_names_are_free(&test_sets)?;
        let active_lists = [
            parsed.text("activate-features"),
            passed.mert.text("optimize"),
        ];
        let active_features = active_lists.into_iter().flatten().flat_map(names);
        Ok(Self {
            filter,
            test_sets,
            active_features: active_features.map(str::to_owned).collect(),
            binary_data: passed.extractor.has("binary"),
            keep_duplicates: passed.extractor.has("allow-duplicates"),
            resume,
            recovery: own.recovery.get(),
            skip_decoder: parsed.has("skip-decoder") && settings.method.strategy == Strategy::Paper,
            check: own.check,
            settings,
            folder,
            data_scorer,
            notices,
        })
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
