//! This file finds what an earlier run, of pmo or of Moses' driver, has left in the working
//! directory, and moves it aside.

use crate::run::{Run, STARTING_COPY, moving_note, state_folder};
use crate::store::outputs::{self, unused_path};
use crate::util::error::{InFile, Result};
use crate::util::files::{self, text_of};
use regex::Regex;
use std::path::{Path, PathBuf};

/// This pattern matches what follows `runN.` in the names of an iteration's files. Other names are
/// the user's.
const KINDS: &str = concat!(
    r"moses\.ini|dense|sparse-weights|out|decoder\.log|(best|lsamp)[0-9]+\.out(\.comb)?(\.gz)?|",
    r"(features|scores)\.dat|extract\.(out|err)|init\.(opt|pro)|mert\.(out|log)|weights\.txt|",
    r"pro\.(data|out|err)|merge-weights|mira\.out",
);

/// Lists the files of the iterations whose prefix matches the pattern `prefix`.
pub fn iteration_files(folder: &Path, prefix: &str) -> Vec<String> {
    let pattern = Regex::new(&format!(r"^({prefix})\.({KINDS})$")).expect("a fixed pattern");
    files::names_in(folder)
        .into_iter()
        .filter(|name| pattern.is_match(name))
        .collect()
}

/// Finds the n-best list of one of Moses' steps, which count from 1.
pub fn list_of(folder: &Path, step: usize) -> Option<PathBuf> {
    let pattern = Regex::new(&format!(r"^run{step}\.best[0-9]+\.out(\.comb)?\.gz$"))
        .expect("a fixed pattern");
    // If the step also has a list merged with lattice samples (`.comb.gz`), that name sorts first,
    // so it is the one that is found.
    files::names_in(folder)
        .into_iter()
        .find(|name| pattern.is_match(name))
        .map(|name| folder.join(name))
}

/// Tells whether pmo decoded this step. Moses' driver keeps no log of the decoder.
pub fn is_own_step(folder: &Path, step: usize) -> bool {
    folder.join(format!("run{step}.decoder.log")).exists()
}

/// Tells whether the folder holds steps that no stored run of pmo has made.
pub fn has_steps_to_take_over(folder: &Path) -> bool {
    list_of(folder, 1).is_some() && !(is_own_step(folder, 1) && Run::exists(folder))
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

/// Moves a run's files to the folder that the note of `put_aside` names, if there is such a note.
/// The new run reads the files that are `needed`, so those are copied.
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
        "test",
        "run.spare.json",
        "run.json",
    ];
    let state = state.map(|name| state_folder(Path::new("")).join(name));
    let mut names: Vec<PathBuf> = iteration_files(folder, "run[0-9]+|final")
        .into_iter()
        .map(PathBuf::from)
        .collect();
    for name in files::names_in(folder) {
        // The translations of the test sets have names that the user has chosen.
        if name.ends_with(".out") && outputs::is_own(&folder.join(&name)) {
            names.push(name.into());
        }
    }
    names.extend(results.map(PathBuf::from));
    names.extend(state);
    for name in names {
        let from = folder.join(&name);
        let to = aside.join(name);
        if !from.exists() {
            continue;
        }
        if needed.contains(&from) {
            std::fs::copy(&from, to).in_file(&from)?;
        } else {
            std::fs::rename(&from, to).in_file(&from)?;
        }
    }
    follow_weight_files(&aside, folder, &aside)?;
    follow_weight_files(&aside.join("frontier"), folder, &aside)?;
    files::remove(&moving_note(folder))
}

/// Points the moved configs in the folder `configs` at their moved sparse weights. A config names
/// those by an absolute path, at which the new run will write others.
fn follow_weight_files(configs: &Path, from: &Path, to: &Path) -> Result<()> {
    let moved = |line: &str| {
        let old = line.trim();
        let new = to.join(Path::new(old).strip_prefix(from).ok()?);
        if old.ends_with("sparse-weights") && new.is_file() {
            Some(line.replace(old, &text_of(&new)))
        } else {
            None
        }
    };
    let is_config = |name: &String| name.ends_with(".ini") || name == STARTING_COPY;
    for name in files::names_in(configs).into_iter().filter(is_config) {
        let path = configs.join(name);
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
