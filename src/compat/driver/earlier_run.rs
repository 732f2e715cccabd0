//! What an earlier run, of pmo or of Moses' driver, has left in the working directory.

use crate::run::{Run, STARTING_COPY, moving_note, state_folder};
use crate::store::outputs::{self, unused_path};
use crate::util::error::{InFile, Result};
use crate::util::files::{self, text_of};
use regex::Regex;
use std::path::{Path, PathBuf};

/// What follows `runN.` in the names of an iteration's files. Other names are the user's.
const KINDS: &str = r"moses\.ini|dense|sparse-weights|out|decoder\.log|(best|lsamp)[0-9]+\.out(\.comb)?(\.gz)?|(features|scores)\.dat|extract\.(out|err)|init\.(opt|pro)|mert\.(out|log)|weights\.txt|pro\.(data|out|err)|merge-weights|mira\.out";

/// The files of the iterations whose prefix matches a pattern.
pub fn iteration_files(folder: &Path, prefix: &str) -> Vec<String> {
    let pattern = Regex::new(&format!(r"^({prefix})\.({KINDS})$")).expect("a fixed pattern");
    files::names_in(folder)
        .into_iter()
        .filter(|name| pattern.is_match(name))
        .collect()
}

/// Moses starts over in a used directory. So does pmo, but what was there moves to `previous-runN`.
pub fn put_aside(folder: &Path, needed: &[PathBuf]) -> Result<()> {
    let has_decodes = Run::exists(folder) && !Run::open(folder).is_ok_and(|run| !run.has_begun());
    if !has_decodes && !folder.join("finished_step.txt").exists() {
        return Ok(());
    }
    let aside = unused_path(folder, "previous-run");
    log::warn!(
        "the working directory was used before; starting afresh, with the old run moved to {} \
         (--continue would have resumed it)",
        aside.display()
    );
    files::write(
        &moving_note(folder),
        text_of(Path::new(aside.file_name().unwrap_or_default())),
    )?;
    finish_move(folder, needed)
}

/// Moves the files of a run that has a note of where it goes. The new run reads those that are
/// `needed`, so they stay.
pub fn finish_move(folder: &Path, needed: &[PathBuf]) -> Result<()> {
    let Ok(name) = std::fs::read_to_string(moving_note(folder)) else {
        return Ok(());
    };
    let is_named = name
        .strip_prefix("previous-run")
        .is_some_and(|number| number.parse::<usize>().is_ok());
    let aside = if is_named {
        folder.join(name)
    } else {
        unused_path(folder, "previous-run")
    };
    files::create_folder(&state_folder(&aside))?;
    let results = [
        "moses.ini",
        "moses.sparse-weights",
        "eval.out",
        "frontier",
        "report",
        "finished_step.txt",
        STARTING_COPY,
    ];
    let state = [
        "model.json",
        "corpus.json",
        "decodes",
        "run.spare.json",
        "run.json",
    ];
    let state = state.map(|name| state_folder(Path::new("")).join(name));
    let names = iteration_files(folder, "run[0-9]+|final")
        .into_iter()
        .map(PathBuf::from);
    for name in names
        .chain(results.map(PathBuf::from))
        .chain(state)
        .filter(|name| folder.join(name).exists())
    {
        let from = folder.join(&name);
        let to = aside.join(name);
        if needed.contains(&from) {
            std::fs::copy(&from, to).map(drop)
        } else {
            std::fs::rename(&from, to)
        }
        .in_file(from)?;
    }
    [aside.clone(), aside.join("frontier")]
        .iter()
        .try_for_each(|configs| follow_weight_files(configs, folder, &aside))?;
    files::remove(&moving_note(folder))
}

/// A config names its sparse weights by an absolute path, at which the new run will write others.
fn follow_weight_files(configs: &Path, from: &Path, to: &Path) -> Result<()> {
    let moved = |line: &str| {
        let path = to.join(Path::new(line.trim()).strip_prefix(from).ok()?);
        (line.trim().ends_with("sparse-weights") && path.is_file())
            .then(|| line.replace(line.trim(), &text_of(&path)))
    };
    let is_config = |name: &String| name.ends_with(".ini") || name == STARTING_COPY;
    for path in files::names_in(configs)
        .into_iter()
        .filter(is_config)
        .map(|name| configs.join(name))
    {
        let Ok(text) = std::fs::read_to_string(&path) else {
            continue;
        };
        let followed: String = text
            .split_inclusive('\n')
            .map(|line| moved(line).unwrap_or(line.to_owned()))
            .collect();
        if followed != text {
            let was_own = outputs::is_own(&path);
            files::write(&path, followed)?;
            if was_own {
                outputs::adopt(&path)?;
            }
        }
    }
    Ok(())
}
