//! What an earlier run, of pmo or of Moses' driver, has left in the working directory.

use crate::run::{Run, state_folder};
use crate::util::error::{InFile, Result};
use crate::util::files;
use regex::Regex;
use std::path::{Path, PathBuf};

/// What follows `runN.` in the names of an iteration's files. Other names are the user's.
const KINDS: &str = r"moses\.ini|dense|sparse-weights|out|decoder\.log|(best|lsamp)[0-9]+\.out(\.comb)?(\.gz)?|(features|scores)\.dat|extract\.(out|err)|init\.(opt|pro)|mert\.(out|log)|weights\.txt|pro\.(data|out|err)|merge-weights|mira\.out";

/// The files of the iterations whose prefix matches a pattern.
pub fn iteration_files(folder: &Path, prefix: &str) -> Vec<String> {
    let pattern = Regex::new(&format!(r"^({prefix})\.({KINDS})$")).expect("a fixed pattern");
    files::names_in(folder).into_iter().filter(|name| pattern.is_match(name)).collect()
}

pub fn unused_path(folder: &Path, stem: &str) -> PathBuf {
    (1..).map(|count| folder.join(format!("{stem}{count}"))).find(|path| !path.exists()).expect("endless")
}

/// Moses starts over in a used directory. So does pmo, but what was there moves to `previous-runN`.
pub fn put_aside(folder: &Path, needed: &[PathBuf]) -> Result<()> {
    let has_decodes = Run::exists(folder) && !Run::open(folder).is_ok_and(|run| !run.has_begun());
    if !has_decodes && !folder.join("finished_step.txt").exists() {
        return Ok(());
    }
    let aside = unused_path(folder, "previous-run");
    files::create_folder(&state_folder(&aside))?;
    log::warn!(
        "the working directory was used before; starting afresh, with the old run moved to {} (--continue would have resumed it)",
        aside.display()
    );
    let results = ["moses.ini", "moses.sparse-weights", "eval.out", "frontier", "report", "finished_step.txt"];
    let state = ["model.json", "corpus.json", "decodes", "run.json"].map(|name| state_folder(Path::new("")).join(name));
    let names = iteration_files(folder, "run[0-9]+|final").into_iter().map(PathBuf::from);
    names
        .chain(results.map(PathBuf::from))
        .chain(state)
        .map(|name| (folder.join(&name), aside.join(name)))
        .filter(|(path, _)| path.exists() && !needed.contains(path))
        .try_for_each(|(from, to)| std::fs::rename(&from, to).in_file(from))
}
