//! Noticing that a model or a program has changed under its name, without reading gigabytes.

use super::files;
use super::fingerprint::{checksum_of, content_name};
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// For each path as it was typed, a name that changes with what lies there.
pub type Stamps = BTreeMap<String, String>;

/// Up to this size a model goes by its contents, so that copying or touching it changes nothing.
const MOST_BYTES_READ: u64 = 16 << 20;
/// Links may form a loop.
const MOST_DEPTH: usize = 4;

fn collect(path: PathBuf, depth: usize, found: &mut Vec<PathBuf>) {
    if path.is_file() {
        found.push(path);
    // A working directory changes by itself.
    } else if depth < MOST_DEPTH && !path.join("pmo-state").exists() {
        let names = files::names_in(&path).into_iter().filter(|name| !name.starts_with(['.', '_']));
        names.for_each(|name| collect(path.join(name), depth + 1, found));
    }
}

/// One stamp for these files and folders in `base`; `None` if they hold no file.
pub fn stamp(base: &Path, names: &[String]) -> Option<String> {
    let mut paths = Vec::new();
    names.iter().for_each(|name| collect(base.join(name), 0, &mut paths));
    let found: Vec<_> = paths.iter().filter_map(|path| Some((path, path.metadata().ok()?))).collect();
    let is_small = found.iter().map(|(_, metadata)| metadata.len()).sum::<u64>() <= MOST_BYTES_READ;
    let describe = |(path, metadata): &(&PathBuf, std::fs::Metadata)| {
        let contents = is_small.then(|| checksum_of(path).ok().flatten()).flatten();
        contents.unwrap_or_else(|| format!("{} {}.{}", metadata.len(), metadata.mtime(), metadata.mtime_nsec()))
    };
    (!found.is_empty()).then(|| content_name(&found.iter().map(describe).collect::<Vec<_>>()))
}

/// Whether the word before a path says that the program writes there.
fn announces_output(word: &str) -> bool {
    let parts = ["log", "logfile", "out", "output", "err", "debug", "details", "graph", "cache", "tmp", "temp"];
    let short = ["tee", "cd", "-a", "-o", "-T", "-Tall", "-Ttree", "-osg", "-osgx", "-owg", "-usg", "-slf"];
    let is_switch = word.starts_with('-') && word.split(['-', '_']).any(|part| parts.contains(&part));
    is_switch || word.ends_with('>') || short.contains(&word)
}

/// The files that a command, run in `folder`, names and seems to read; and the folders that its switches name.
pub fn of_command(words: &[String], folder: &Path) -> Stamps {
    let words: Vec<&str> = words.iter().flat_map(|word| word.splitn(2, '=')).collect();
    let stamped = |(before, word): (&str, &str)| {
        let is_output = announces_output(before) || [".log", ".err", ".out"].iter().any(|end| word.ends_with(end));
        let is_name = word.contains(char::is_alphabetic) && !word.starts_with("/dev/") && !word.starts_with("/proc/");
        let is_input =
            is_name && (folder.join(word).is_file() || before.contains("model") || before.contains("checkpoint"));
        (is_input && !is_output).then(|| Some((word.to_owned(), stamp(folder, &[word.to_owned()])?)))?
    };
    [""].into_iter().chain(words.iter().copied()).zip(words.iter().copied()).filter_map(stamped).collect()
}

/// As `of_command`, for text that a shell runs.
pub fn of_shell_text(text: &str, folder: &Path) -> Stamps {
    let words = shlex::split(text).unwrap_or_default();
    of_command(&words.iter().map(|word| word.trim_end_matches(';').to_owned()).collect::<Vec<_>>(), folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_stamped_by_what_it_reads() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("comet")).unwrap();
        for name in ["score.py", "comet/weights", "vocabulary", "asked", "notes", "trace.log", "2"] {
            std::fs::write(folder.path().join(name), name).unwrap();
        }
        let command = "tee -a asked | python3 score.py --model comet --words=vocabulary --log notes -n 2 trace.log";
        assert_eq!(
            Vec::from_iter(of_shell_text(command, folder.path()).into_keys()),
            ["comet", "score.py", "vocabulary"]
        );
    }
}
