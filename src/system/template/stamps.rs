//! This file stamps the files that decide a decode. They are those that the command names, and
//! those that the configs among them name in turn.

use super::TemplateSettings;
use crate::store::stamps::{self, Stamps};
use crate::system::named_files::{NamedFiles, stamp_program};
use crate::util::files;
use std::path::Path;

const CONFIG_ENDINGS: [&str; 8] = [
    ".ini", ".cfg", ".conf", "config", ".yml", ".yaml", ".toml", ".json",
];
/// A file that is named like a config but is larger than this is taken for a vocabulary or a model.
const MAX_CONFIG_BYTES: u64 = 64 << 10;

/// Stamps the files that a decoder's config names. Each line is read like a command's switch and
/// its values, whether it is `lm = a.arpa`, `lm: [a.arpa]` or `"lm": "a.arpa"`.
fn stamp_config(path: &Path, folder: &Path) -> Stamps {
    let is_config = CONFIG_ENDINGS
        .iter()
        .any(|ending| files::text_of(path).ends_with(ending))
        && path
            .metadata()
            .is_ok_and(|metadata| metadata.len() <= MAX_CONFIG_BYTES);
    if !is_config {
        return Stamps::default();
    }
    let text = files::read_text(path).unwrap_or_default();
    let stamp_line = |line: &str| {
        let words = line.split([' ', '\t', '=', ':', ',', '"', '\'', '[', ']', '{', '}']);
        let mut words = words
            .filter(|word| !word.is_empty())
            .take_while(|word| !word.starts_with('#'))
            .peekable();
        // A path may start in the decoder's folder or in the config's.
        let as_path = |word: &str| {
            let beside = path.with_file_name(word);
            if beside.is_file() && !folder.join(word).exists() {
                Some(files::text_of(&beside))
            } else if word.contains('/') || folder.join(word).is_file() {
                Some(word.to_owned())
            } else {
                None
            }
        };
        // The first word is the key, unless it is a path, as on a line inside an array.
        let key = words
            .next_if(|word| as_path(word).is_none())
            .map(|key| format!("--{key}"));
        stamps::of_command(
            &Vec::from_iter(key.into_iter().chain(words.filter_map(as_path))),
            folder,
        )
    };
    text.lines().flat_map(stamp_line).collect()
}

pub fn stamp_files(settings: &TemplateSettings) -> NamedFiles {
    let command = &settings.command;
    let folder = &settings.folder;
    let (program, rest) = command.words().split_at(1);
    let mut arguments = stamps::of_command(rest, folder);
    arguments.extend(
        command
            .scripts()
            .flat_map(|script| stamps::of_shell_text(script, folder)),
    );
    let models = arguments
        .keys()
        .flat_map(|name| stamp_config(&folder.join(name), folder))
        .collect();
    NamedFiles {
        models,
        arguments,
        programs: stamp_program(program, folder),
    }
}
