//! This file writes a report's folder. A new report replaces the files of an earlier one, and no
//! others.

use super::migrate;
use crate::store::outputs;
use crate::util::error::Result;
use crate::util::files;
use regex::Regex;
use std::path::{Path, PathBuf};

pub const PAGE: &str = "index.html";

/// This matches the figures and tables that a report may have. A file of such a name that is not
/// written anew would still pass for a part of the report.
const REPORT_FILES: &str = r"(?x) ^(
    (frontier-[\w-]+ | curve | learning | correlation) (-[0-9]+)+ (-close)? \.(svg|pdf)
  | (time|length|hypervolume|frontier-size) \.(svg|pdf)
  | (decodes|oracle|frontier|scores|hypervolume|coverage|results|pairs)
    (\.(md|tex|csv|json) | -float\.tex)
)$";

fn report_files(folder: &Path) -> Vec<PathBuf> {
    let pattern = Regex::new(REPORT_FILES).expect("a fixed pattern");
    files::names_in(folder)
        .into_iter()
        .filter(|name| pattern.is_match(name))
        .map(|name| folder.join(name))
        .collect()
}

/// Refuses to begin a report among files of the user's that would pass for a part of it.
pub fn check_free(folder: &Path) -> Result<()> {
    let page = folder.join(PAGE);
    if outputs::is_own(&page) || migrate::is_unrecorded_page(&page) {
        return Ok(());
    }
    for path in report_files(folder) {
        if !outputs::is_free(&path) {
            return Err(outputs::in_the_way(&path, "--output"));
        }
    }
    Ok(())
}

/// Writes files of these names and contents, and removes what else an earlier report wrote.
pub fn replace_report(folder: &Path, named: Vec<(String, Vec<u8>)>) -> Result<()> {
    let written: Vec<(PathBuf, Vec<u8>)> = named
        .into_iter()
        .map(|(name, contents)| (folder.join(name), contents))
        .collect();
    files::create_folder(folder)?;
    migrate::adopt_unrecorded(&folder.join(PAGE), folder)?;
    outputs::write(&written, "--output for `pmo report`")?;
    for path in report_files(folder) {
        if written.iter().all(|(own, _)| *own != path) {
            outputs::remove(&path)?;
        }
    }
    migrate::remove_retired_tables(folder)
}
