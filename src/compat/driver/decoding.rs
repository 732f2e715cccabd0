//! This file works out how the driver calls the decoder: in which folder, through which of Moses'
//! scripts, and with what done to its output.

use super::{cluster, decoder_flags};
use crate::compat::getopt::Parsed;
use crate::exec::process;
use crate::format::config::Config;
use crate::store::fingerprint::checksum_of;
use crate::system::moses::filter::{find_scripts, named_scripts};
use crate::system::moses::{DropInDecoding, ModelCache, MosesSettings, Transform, Wrapper};
use crate::text::preparation::Subwords;
use crate::util::error::{Result, refuse};
use crate::util::files::{self, text_of};
use std::path::{Component, Path, PathBuf};

/// Finds Moses' `scripts` folder. Unless it is given, it is looked for above this script, the
/// decoder and --mertdir.
pub fn scripts_folder(parsed: &Parsed, decoder: &str) -> Result<Option<PathBuf>> {
    if let Some(given) = parsed.path("rootdir")?.or(named_scripts()?) {
        return Ok(Some(given));
    }
    let decoder = process::find_on_path(decoder).unwrap_or_else(|| decoder.into());
    let starts = [
        std::env::var_os("PMO_SCRIPT_FOLDER").map(PathBuf::from),
        Some(decoder.clone()).filter(|path| path.is_absolute()),
        decoder.canonicalize().ok(),
        parsed.path("mertdir")?,
    ];
    Ok(find_scripts(&Vec::from_iter(starts.into_iter().flatten())))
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

/// Chooses the folder that commands run in. Moses' driver always uses the working directory, and so
/// fails on a config whose relative paths start in the user's current directory. For such a config
/// this gives the current directory, and for any other the working directory.
pub fn command_folder(config: &Path, folder: &Path) -> Result<PathBuf> {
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
    // The working directory may not exist yet, and then the operating system cannot resolve a `..`
    // that follows it. So each `..` is resolved here.
    let from_folder = |path: &str| {
        let mut joined = folder.to_owned();
        for part in Path::new(path).components() {
            if part == Component::ParentDir {
                joined.pop();
            } else {
                joined.push(part);
            }
        }
        joined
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

/// Describes all that the filter is told, except the name of its program, which may move.
fn filter_arguments(parsed: &Parsed) -> Result<String> {
    let mut words = Vec::new();
    if let Some(typed) = parsed.text("filtercmd") {
        words.extend(process::absolute_command(typed)?.into_iter().skip(1));
    }
    if let Some(path) = parsed.path("filterfile")? {
        words.extend(checksum_of(&path)?);
    }
    Ok(process::join(words))
}

/// Reads the settings of decoding that only the drop-in has. `flags` are the decoder's.
pub fn drop_in_decoding(parsed: &Parsed, flags: &[String]) -> Result<DropInDecoding> {
    Ok(DropInDecoding {
        filter_arguments: Some(filter_arguments(parsed)?),
        overrides: decoder_flags::sections(flags)?,
        lattice_samples: parsed.number("lattice-samples", 0..=100_000)?.unwrap_or(0),
        transform: match parsed.text("transform-decoded-file") {
            None | Some("") => None,
            Some(typed) => Some(transform(typed)?),
        },
        config_weights_first: parsed.has("use-config-weights-for-first-run"),
        parallel_script: cluster::parallel_script(parsed)?,
        ..DropInDecoding::default()
    })
}

/// Has the decoder run through those of Moses' scripts that the options ask for.
pub fn apply_wrappers(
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
        let script = moses_script(scripts, "generic/multi_moses.py", "multi-moses")?;
        decoder.command.insert(0, text_of(&script));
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
        let script = moses_script(scripts, "generic/moses_sim_pe.py", "spe-symal")?;
        let before = vec![text_of(&script)];
        decoder.drop_in.wrapper = Wrapper {
            before,
            after: after.into(),
        };
    }
    if let Some(cache) = parsed.path("cache-model")?
        && decoder.execution.jobs > 1
    {
        let program = moses_script(scripts, "ems/support/cache-model.perl", "cache-model")?;
        decoder.drop_in.model_cache = Some(ModelCache {
            program,
            folder: cache,
        });
    }
    Ok(())
}
