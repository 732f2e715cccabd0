//! This file stamps the files that decide a decode. They are the models that the config names, and
//! whatever the decoder's command names.

use super::{MosesSettings, Transform};
use crate::format::config::Config;
use crate::store::stamps::{self, Stamps};
use crate::system::named_files::{NamedFiles, stamp_program};
use crate::util::files;
use std::path::Path;

/// Moses looks for a table at its path with each of these suffixes added, even where the path
/// itself is a file.
const TABLE_SUFFIXES: [&str; 5] = [".gz", ".minphr", ".minlexr", ".binphr.", ".binlexr."];

/// Stamps the model at this path. A binary table is a folder, or several files whose names start
/// with the path, so all of those are stamped together.
fn stamp_model(path: &Path) -> Option<String> {
    let folder = path.parent()?;
    let stem = path.file_name()?.to_str()?;
    let is_stem = !path.exists();
    let belongs = |rest: &str| {
        is_stem || rest.is_empty() || TABLE_SUFFIXES.iter().any(|suffix| rest.starts_with(suffix))
    };
    let mut names = files::names_in(folder);
    names.retain(|name| name.strip_prefix(stem).is_some_and(belongs));
    // If the folder's permissions forbid listing it, no names were found above. The file at the
    // path itself may still be readable, so it is tried alone.
    stamps::stamp(folder, &names).or_else(|| stamps::stamp(folder, &[stem.to_owned()]))
}

/// Stamps the models that the features name. A feature may name one under `path` or under a key of
/// its own, so any key with `path` or `file` in it counts, as does a value that is a file's path.
pub fn stamp_models(settings: &MosesSettings, config: &Config) -> Stamps {
    let sections = [
        "feature",
        "feature-add",
        "feature-overwrite",
        "alternate-weight-setting",
    ];
    let lines = sections.into_iter().flat_map(|name| config.values(name));
    let typed = settings
        .command
        .iter()
        .map(String::as_str)
        .filter(|word| word.contains(' '));
    let pairs = lines
        .chain(typed)
        .flat_map(str::split_ascii_whitespace)
        .filter_map(|word| word.split_once('='));
    let stamped = |(key, value): (&str, &str)| {
        let key = key.to_lowercase();
        let path = settings.folder.join(value);
        let names_model = key.contains("path")
            || key.contains("file")
            || value.contains(['/', '.']) && path.is_file();
        if !names_model || key.contains("debug") || value.is_empty() {
            return None;
        }
        Some((value.to_owned(), stamp_model(&path)?))
    };
    pairs.filter_map(stamped).collect()
}

/// Stamps the files that the decoder's switches and the transform name.
pub fn stamp_arguments(settings: &MosesSettings) -> Stamps {
    let mut arguments = stamps::of_command(
        &settings.program_and_switches().1.concat(),
        &settings.folder,
    );
    if let Some(Transform::Command(command)) = &settings.drop_in.transform {
        arguments.extend(stamps::of_shell_text(command, &settings.folder));
    }
    arguments
}

pub fn stamp_files(settings: &MosesSettings, config: &Config) -> NamedFiles {
    NamedFiles {
        models: stamp_models(settings, config),
        arguments: stamp_arguments(settings),
        programs: stamp_program(settings.program_and_switches().0, &settings.folder),
    }
}
