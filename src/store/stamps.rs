//! This file makes stamps of models and programs. A stamp shows that one has changed under the same
//! name, without the need to read gigabytes.

use super::fingerprint::{checksum_of, content_name};
use super::folders::state_folder;
use crate::util::files;
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// This maps each path, as it was typed, to its stamp: a short text that changes when the file or
/// folder at that path does.
pub type Stamps = BTreeMap<String, String>;

/// A model of up to this size is stamped by its contents, so that copying or touching it does not
/// change its stamp.
const MAX_BYTES_READ: u64 = 16 << 20;
/// Folders are searched only this deep, since links may form a loop.
const MAX_DEPTH: usize = 4;
/// This mark starts the stamp of a folder that a command names without saying what it is for. The
/// program may write there, so a change of such a stamp need not mean that an input has changed.
const UNSURE: &str = "?";
/// A folder of unknown use may be a whole source tree, so only its first files count.
const MAX_UNSURE_FILES: usize = 2_000;

/// Adds the file at `path`, or the files below it, until `found` has `max_files`.
fn collect(path: PathBuf, depth: usize, max_files: usize, found: &mut Vec<PathBuf>) {
    if found.len() == max_files {
        return;
    }
    if path.is_file() {
        found.push(path);
        return;
    }
    // A working directory of pmo is left out, since it changes by itself.
    if depth >= MAX_DEPTH || state_folder(&path).exists() {
        return;
    }
    for name in files::names_in(&path) {
        if !name.starts_with('.') && name != "__pycache__" {
            collect(path.join(name), depth + 1, max_files, found);
        }
    }
}

/// Gives one stamp for these files and folders in `base`, or `None` if they hold no file.
pub fn stamp(base: &Path, names: &[String]) -> Option<String> {
    let mut paths = Vec::new();
    for name in names {
        collect(base.join(name), 0, usize::MAX, &mut paths);
    }
    stamp_files(&paths)
}

fn stamp_unsure(folder: PathBuf) -> Option<String> {
    let mut paths = Vec::new();
    collect(folder, 0, MAX_UNSURE_FILES, &mut paths);
    paths.retain(|path| !is_log(&files::text_of(path)));
    Some(UNSURE.to_owned() + &stamp_files(&paths)?)
}

/// Makes one stamp from the contents of small files, and the sizes and times of change of large
/// ones.
fn stamp_files(paths: &[PathBuf]) -> Option<String> {
    let found: Vec<_> = paths
        .iter()
        .filter_map(|path| Some((path, path.metadata().ok()?)))
        .collect();
    if found.is_empty() {
        return None;
    }
    let total_bytes: u64 = found.iter().map(|(_, metadata)| metadata.len()).sum();
    let mut descriptions = Vec::new();
    for (path, metadata) in found {
        if total_bytes <= MAX_BYTES_READ
            && let Ok(Some(checksum)) = checksum_of(path)
        {
            descriptions.push(checksum);
        } else {
            let time = format!("{}.{}", metadata.mtime(), metadata.mtime_nsec());
            descriptions.push(format!("{} {time}", metadata.len()));
        }
    }
    Some(content_name(&descriptions))
}

/// Tells whether an input has changed, given its `earlier` stamp and one taken `now`, while the
/// program is in use. A folder of unknown use never counts, since the program may write there.
pub fn input_has_changed(earlier: &str, now: &str) -> bool {
    earlier != now && !earlier.starts_with(UNSURE)
}

fn is_log(name: &str) -> bool {
    [".log", ".err", ".out"]
        .iter()
        .any(|end| name.ends_with(end))
}

/// Tells whether a word has one of these parts between its dashes and underscores, alone or before
/// `dir` or `file`.
fn has_part(word: &str, parts: &[&str]) -> bool {
    let is_one =
        |part: &str| parts.contains(&part.trim_end_matches("dir").trim_end_matches("file"));
    word.to_lowercase().split(['-', '_']).any(is_one)
}

/// Tells whether the word before a path says that a model lies there.
fn announces_model(word: &str) -> bool {
    let parts = [
        "m",
        "lm",
        "ckpt",
        "weights",
        "vocab",
        "vocabulary",
        "dict",
        "dictionary",
        "grammar",
        "embeddings",
    ];
    ["model", "checkpoint"]
        .iter()
        .any(|part| word.to_lowercase().contains(part))
        || has_part(word, &parts)
}

/// Tells whether the words before a path say that the program writes there.
fn announces_output(before: &[&str]) -> bool {
    let parts = [
        "log", "out", "output", "err", "debug", "details", "graph", "cache", "tmp", "temp",
    ];
    let short = [
        "tee", "cd", "-o", "-T", "-Tall", "-Ttree", "-osg", "-osgx", "-owg", "-usg", "-slf",
    ];
    let Some(&word) = before.last() else {
        return false;
    };
    // A switch such as `--output-vocab` names a file that is read, although it has `output` in its
    // name. So a switch whose last part announces a model is not taken for an output.
    let names_input = announces_model(word.rsplit(['-', '_']).next().unwrap_or(word));
    let is_switch = word.starts_with('-') && has_part(word, &parts) && !names_input;
    is_switch || word.ends_with('>') || short.contains(&word) || before.ends_with(&["tee", "-a"])
}

/// Stamps the files and folders that a command, which runs in `folder`, names and seems to read.
pub fn of_command(words: &[String], folder: &Path) -> Stamps {
    let words: Vec<&str> = words.iter().flat_map(|word| word.splitn(2, '=')).collect();
    let mut written = Vec::new();
    for (position, &word) in words.iter().enumerate() {
        if announces_output(&words[..position]) {
            written.push(word);
        }
    }
    let mut stamps = Stamps::new();
    for (position, &word) in words.iter().enumerate() {
        let may_name_file = word.contains(char::is_alphabetic)
            && (!word.starts_with("/dev/") || word.starts_with("/dev/shm/"))
            && !word.starts_with("/proc/");
        if !may_name_file || written.contains(&word) || is_log(word) {
            continue;
        }
        let path = folder.join(word);
        let is_announced_model = position > 0 && announces_model(words[position - 1]);
        let found = if path.is_file() || is_announced_model {
            stamp(folder, &[word.to_owned()])
        } else if folder.starts_with(&path) {
            // The folder that the command runs in holds the user's other work too.
            None
        } else {
            stamp_unsure(path)
        };
        if let Some(found) = found {
            stamps.insert(word.to_owned(), found);
        }
    }
    stamps
}

/// Does the same as `of_command`, for a command that is written as text for a shell.
pub fn of_shell_text(text: &str, folder: &Path) -> Stamps {
    let words: Vec<String> = shlex::split(text)
        .unwrap_or_default()
        .iter()
        .map(|word| word.trim_end_matches(';').to_owned())
        .collect();
    of_command(&words, folder)
}

/// Stamps the scripts that a shell command runs, also where none of its words is their path: as a
/// Python module, after a `cd`, inside quotes, or with no space before a `|`.
pub fn of_scripts(text: &str, folder: &Path) -> Stamps {
    let is_separator = |letter: char| letter.is_whitespace() || "|&;<>()'\"".contains(letter);
    let mut stamps = Stamps::new();
    let mut base = PathBuf::new();
    let mut previous = "";
    for word in text.split(is_separator).filter(|word| !word.is_empty()) {
        let is_script = [".py", ".sh", ".pl"].iter().any(|end| word.ends_with(end));
        let mut script = None;
        if previous == "cd" {
            base.push(word);
        } else if is_script {
            script = Some(base.join(word));
        } else if previous == "-m" {
            script = Some(base.join(word.replace('.', "/") + ".py"));
        }
        if let Some(name) = script.map(|path| files::text_of(&path))
            && let Some(found) = stamp(folder, std::slice::from_ref(&name))
        {
            stamps.insert(name, found);
        }
        previous = word;
    }
    stamps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_found_however_the_command_runs_it() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("own")).unwrap();
        std::fs::write(folder.path().join("own/score.py"), "").unwrap();
        for command in [
            "python3 -m own.score",
            "cd own && python3 score.py",
            "cd own; python3 -m score",
            "sh -c 'python3 own/score.py -m absent'",
            "python3 own/score.py|cut -f1",
        ] {
            let names = Vec::from_iter(of_scripts(command, folder.path()).into_keys());
            assert_eq!(names, ["own/score.py"], "{command}");
        }
    }

    #[test]
    fn a_command_is_stamped_by_what_it_reads() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("comet")).unwrap();
        for name in [
            "score.py",
            "comet/weights",
            "vocabulary",
            "asked",
            "notes",
            "trace.log",
            "2",
        ] {
            std::fs::write(folder.path().join(name), name).unwrap();
        }
        let command = "tee -a asked | python3 score.py --model comet --words=vocabulary --log \
                       notes -n 2 trace.log";
        assert_eq!(
            Vec::from_iter(of_shell_text(command, folder.path()).into_keys()),
            ["comet", "score.py", "vocabulary"]
        );
        for command in [
            "-m comet",
            "comet",
            "-x comet",
            "-a comet/weights",
            "--output-vocab comet/weights",
        ] {
            assert_eq!(of_shell_text(command, folder.path()).len(), 1, "{command}");
        }
        for command in [
            "--tmpdir comet",
            "--output-dir=comet",
            "cd comet",
            "cat > notes; run notes",
            &format!("-x {}", folder.path().display()),
        ] {
            assert_eq!(of_shell_text(command, folder.path()).len(), 0, "{command}");
        }
    }

    #[test]
    fn a_folder_of_unknown_use_may_change_while_its_program_runs() {
        let folder = tempfile::tempdir().unwrap();
        let stamps = |contents: &str| {
            std::fs::create_dir_all(folder.path().join("data")).unwrap();
            std::fs::write(folder.path().join("data/__init__.py"), contents).unwrap();
            ["-m data", "--dump data"]
                .map(|command| of_shell_text(command, folder.path())["data"].clone())
        };
        let earlier = stamps("1");
        let now = stamps("2");
        assert!(earlier[0] != now[0]);
        assert!(earlier[1] != now[1]);
        assert_eq!(
            [0, 1].map(|at| input_has_changed(&earlier[at], &now[at])),
            [true, false]
        );
    }
}
