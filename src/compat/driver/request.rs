//! The driver's command line, as settings for the loop and for what goes on around it.

use super::filter::Filter;
use super::method::{self, PassedOn};
use super::syntax::OwnOptions;
use super::{cluster, decoder_flags};
use crate::compat::getopt::Parsed;
use crate::compat::optimizer_options::{names, threads};
use crate::compat::scorer_type::ScorerType;
use crate::exec::backend::Backend;
use crate::exec::process;
use crate::format::config::Config;
use crate::options;
use crate::run::{Manifest, Recovery, Settings, is_own_requeued_run};
use crate::search::{SearchPlan, Selection, Strategy};
use crate::store::fingerprint::checksum_of;
use crate::system::SystemSettings;
use crate::system::moses::{DropInDecoding, ModelCache, MosesSettings, Transform, Wrapper};
use crate::text::corpus::reference_series;
use crate::text::preparation::Subwords;
use crate::util::error::{Result, refuse};
use crate::util::files::{self, text_of};
use crate::util::logging;
use std::path::{Component, Path, PathBuf};

/// Stands for "no limit".
const ENDLESS: usize = 1_000_000;

pub struct Request {
    pub settings: Settings,
    pub folder: PathBuf,
    pub filter: Option<Filter>,
    /// Whose statistics go into `scores.dat`; none with `--metrics`.
    pub data_scorer: Option<ScorerType>,
    pub binary_data: bool,
    pub keep_duplicates: bool,
    pub resume: bool,
    pub recovery: Recovery,
    pub skip_decoder: bool,
    pub check: bool,
    /// What the user should know about how an option was taken.
    pub notices: Vec<String>,
    /// The features that are not frozen; all if it is empty.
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

/// Moses' `scripts` folder, as given or as found from this script, the decoder or --mertdir.
fn scripts_folder(parsed: &Parsed, decoder: &str) -> Result<Option<PathBuf>> {
    let from_environment = std::env::var("SCRIPTS_ROOTDIR")
        .ok()
        .filter(|path| !path.is_empty());
    if let Some(given) = parsed.text("rootdir").or(from_environment.as_deref()) {
        return files::resolve(given).map(Some);
    }
    let decoder = process::find_on_path(decoder).unwrap_or_else(|| decoder.into());
    let starts = [
        std::env::var_os("PMO_SCRIPT_FOLDER").map(PathBuf::from),
        Some(decoder.clone()).filter(|path| path.is_absolute()),
        decoder.canonicalize().ok(),
        parsed.path("mertdir")?,
    ];
    let candidates = starts
        .iter()
        .flatten()
        .flat_map(|start| start.ancestors())
        .flat_map(|folder| [folder.to_owned(), folder.join("scripts")]);
    Ok(candidates
        .into_iter()
        .find(|folder| folder.join(Filter::SCRIPT).is_file()))
}

fn moses_script(scripts: Option<&Path>, name: &str, option: &str) -> Result<PathBuf> {
    match scripts
        .map(|folder| folder.join(name))
        .filter(|path| path.is_file())
    {
        Some(path) => Ok(path),
        None => {
            refuse!(
                "--{option} needs Moses' script {name}, which was not found",
                "name Moses' scripts folder with --rootdir"
            )
        }
    }
}

/// Moses runs every command in the working directory, and so fails on a config whose relative paths
/// start where the user is. With such a config the commands run there.
fn command_folder(config: &Path, folder: &Path) -> Result<PathBuf> {
    let config = Config::read(config)?;
    let here = std::env::current_dir()?;
    let settings = config
        .values("feature")
        .into_iter()
        .flat_map(str::split_ascii_whitespace);
    let mut paths = settings
        .filter_map(|word| word.strip_prefix("path="))
        .chain(config.values("weight-file"));
    // The path of a binary table is the stem of its files.
    let is_found = |path: PathBuf| {
        let stem = text_of(Path::new(path.file_name().unwrap_or_default()));
        files::names_in(path.parent().unwrap_or(&path))
            .iter()
            .any(|name| name.starts_with(&stem))
    };
    // The working directory may not exist yet, so `..` is not left to the system.
    let from_folder = |path: &str| {
        Path::new(path)
            .components()
            .fold(folder.to_owned(), |mut joined, part| {
                if part == Component::ParentDir {
                    _ = joined.pop()
                } else {
                    joined.push(part)
                }
                joined
            })
    };
    let starts_here = paths.any(|path| is_found(here.join(path)) && !is_found(from_folder(path)));
    Ok(if starts_here { here } else { folder.to_owned() })
}

fn transform(typed: &str) -> Result<Transform> {
    Ok(match typed.to_lowercase().as_str() {
        "bpe" => Transform::Subwords(Subwords::Bpe),
        "sentencepiece" => Transform::Subwords(Subwords::Sentencepiece),
        _ if Path::new(typed).is_file() => {
            Transform::Command(process::quote_path(&files::resolve(typed)?))
        }
        _ if typed.contains(' ') || process::find_on_path(typed).is_some() => {
            Transform::Command(typed.to_owned())
        }
        _ => refuse!(
            "--transform-decoded-file names `{typed}`, which is no program",
            "give a command, or `bpe`"
        ),
    })
}

/// All that is said to the filter, but for the name of its program, which may move.
fn filter_arguments(parsed: &Parsed) -> Result<String> {
    let typed = parsed
        .text("filtercmd")
        .map(process::absolute_command)
        .transpose()?
        .unwrap_or_default();
    let text = parsed
        .path("filterfile")?
        .map(|path| checksum_of(&path))
        .transpose()?
        .flatten();
    Ok(process::join(typed.into_iter().skip(1).chain(text)))
}

impl Request {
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
            // Moses' driver stops at a gap too.
            references: reference_series(&files::resolve(references)?, |gap| {
                log::warn!("{gap}");
                Ok(())
            })?,
            ..Settings::default()
        };
        let ignored = ["nonorm", "verbose"]
            .into_iter()
            .filter(|name| parsed.has(name));
        let mut notices: Vec<String> = ignored
            .map(|name| format!("--{name} has no effect, as in Moses"))
            .collect();
        let overruled = ["input", "refs", "decoder", "config"]
            .into_iter()
            .filter(|name| parsed.has(name) && !parsed.positionals.is_empty());
        notices.extend(overruled.map(|name| {
            format!("--{name} has no effect beside the four positional arguments, as in Moses")
        }));
        notices.extend(
            parsed
                .has("mertdir")
                .then(|| "--mertdir is not needed: pmo has those programs built in".to_owned()),
        );
        notices.extend(
            parsed.has("qsubwrapper").then(|| {
                "--qsubwrapper has no effect: only decodes become cluster jobs".to_owned()
            }),
        );
        let resume =
            parsed.has("continue") || own.recovery.resumes() || is_own_requeued_run(&folder);
        let stored = resume
            .then(|| Manifest::stored(&folder, own.recovery.get().repair))
            .transpose()?
            .flatten();
        let stored = stored
            .as_ref()
            .filter(|run| run.has_begun())
            .map(|run| &run.settings.method);
        let data_scorer =
            method::apply(parsed, &passed, &own, stored, &mut settings, &mut notices)?;
        Self::apply_stopping(parsed, &own, &mut settings)?;
        own.scoring.warn_of_unused(&settings.plan()?.metrics);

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
        let drop_in = DropInDecoding {
            filter_arguments: Some(filter_arguments(parsed)?),
            overrides: decoder_flags::sections(&decoder_flags)?,
            lattice_samples: parsed.number("lattice-samples", 0..=100_000)?.unwrap_or(0),
            transform: parsed
                .text("transform-decoded-file")
                .filter(|typed| !typed.is_empty())
                .map(transform)
                .transpose()?,
            config_weights_first: parsed.has("use-config-weights-for-first-run"),
            parallel_script: cluster::parallel_script(parsed)?,
            ..DropInDecoding::default()
        };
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
        Self::apply_wrappers(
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
        let idle = [
            ("queue-flags", decoder.execution.backend == Backend::Local),
            ("mosesparallelcmd", true),
            ("cache-model", decoder.drop_in.model_cache.is_none()),
        ];
        let has_script = decoder.drop_in.parallel_script.is_some();
        let idle = idle
            .into_iter()
            .filter(|&(name, is_idle)| is_idle && !has_script && parsed.has(name));
        notices.extend(
            idle.map(|(name, _)| {
                format!("--{name} has no effect without cluster jobs, as in Moses")
            }),
        );
        if parsed.has("no-filter-phrase-table") || parsed.has("nofilter-phrase-table") {
            let idle = ["filtercmd", "filterfile"]
                .into_iter()
                .filter(|name| parsed.has(name) && !parsed.has("filter-phrase-table"));
            notices.extend(
                idle.map(|name| format!("--{name} has no effect without filtering, as in Moses")),
            );
        }
        settings.system = SystemSettings::Moses(Box::new(decoder));
        // The driver takes no command from a stored run.
        crate::check::trust::note_typed(settings.all_commands());
        Ok(Self {
            filter: Filter::new(
                parsed,
                scripts.as_deref(),
                &folder,
                &files::resolve(input)?,
                &mut notices,
            )?,
            active_features: [
                parsed.text("activate-features"),
                passed.mert.text("optimize"),
            ]
            .into_iter()
            .flatten()
            .flat_map(names)
            .map(str::to_owned)
            .collect(),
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
        let usual = (settings.method.strategy == Strategy::Paper).then_some(25);
        let fits = parsed.number("maximum-iterations", 0..=ENDLESS)?.or(usual);
        // 0 means "until it converges", and online steps go on as long as the budget does.
        let fits = fits.filter(|&fits| fits > 0 || settings.method.strategy != Strategy::Online);
        settings.stop.decodes = fits.map(|fits| if fits == 0 { ENDLESS } else { fits + 1 });
        if own.classic {
            settings.stop.patience = 0;
        }
        if own.classic && !parsed.has("return-best-dev") {
            settings.select = "last".to_owned();
        }
        own.stop.apply(settings);
        Ok(())
    }

    fn apply_wrappers(
        parsed: &Parsed,
        scripts: Option<&Path>,
        reference: &Path,
        decoder: &mut MosesSettings,
    ) -> Result<()> {
        let jobs = cluster::jobs(parsed)?;
        if let Some(name) = ["multi-moses", "spe-symal"]
            .into_iter()
            .find(|name| parsed.has(name) && jobs > 1)
        {
            refuse!(
                "--{name} works with serial decoding only",
                "leave out --jobs, or --{name}"
            );
        }
        if parsed.has("multi-moses") {
            decoder.command.insert(
                0,
                text_of(&moses_script(
                    scripts,
                    "generic/multi_moses.py",
                    "multi-moses",
                )?),
            );
        }
        if let Some(symal) = parsed.path("spe-symal")? {
            let after = [
                "-ref".to_owned(),
                text_of(reference),
                "-symal".to_owned(),
                text_of(&symal),
                "-tmp".to_owned(),
                text_of(&decoder.folder),
            ];
            let before = vec![text_of(&moses_script(
                scripts,
                "generic/moses_sim_pe.py",
                "spe-symal",
            )?)];
            decoder.drop_in.wrapper = Wrapper {
                before,
                after: after.into(),
            };
        }
        if let Some(cache) = parsed
            .path("cache-model")?
            .filter(|_| decoder.execution.jobs > 1)
        {
            let program = moses_script(scripts, "ems/support/cache-model.perl", "cache-model")?;
            decoder.drop_in.model_cache = Some(ModelCache {
                program,
                folder: cache,
            });
        }
        Ok(())
    }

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
