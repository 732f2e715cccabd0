//! This file lets a new report replace one that an earlier release wrote.

use crate::store::outputs;
use crate::util::error::Result;
use crate::util::files;
use regex::Regex;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// This matches the figures and tables that a report of format 1 may have.
const FORMAT_1_FILES: &str = r"(?x) ^(
    (frontier-(dev|test) | learning | correlation) (-[0-9]+)+ (-close)? \.svg
  | (time|length|hypervolume|frontier-size) \.svg
  | (decodes|outlook|frontier|scores|hypervolume|coverage|tests) \.(md|tex|csv|json)
)$";

/// Copying a folder gives its files new times, in any order but within about this span.
const COPYING_TIME: Duration = Duration::from_secs(2);

/// Tells whether this is the page of a report of format 1, which kept no record of its files. Such
/// a page has pmo's title, but lacks the `generator` tag that later pages have.
pub fn is_unrecorded_page(path: &Path) -> bool {
    std::fs::read_to_string(path).is_ok_and(|page| {
        page.contains("<title>pmo: ") && !page.contains(r#"<meta name="generator""#)
    })
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// Records the files of a report of format 1 as pmo's own. The page was written last, so a file
/// that is clearly newer is the user's.
pub fn adopt_unrecorded(page: &Path, folder: &Path) -> Result<()> {
    if outputs::was_ever_written(page) || !is_unrecorded_page(page) {
        return Ok(());
    }
    let pattern = Regex::new(FORMAT_1_FILES).expect("a fixed pattern");
    let latest = modified(page).map(|time| time + COPYING_TIME);
    for name in files::names_in(folder) {
        let path = folder.join(&name);
        if pattern.is_match(&name) && modified(&path) <= latest && !outputs::was_ever_written(&path)
        {
            outputs::adopt(&path)?;
        }
    }
    outputs::adopt(page)
}

/// Removes the tables that only formats 1 and 2 have, unless the user has changed them.
pub fn remove_retired_tables(folder: &Path) -> Result<()> {
    for table in ["outlook", "tests"] {
        for ending in [".md", ".tex", "-float.tex", ".csv", ".json"] {
            let path = folder.join(format!("{table}{ending}"));
            if path.exists() {
                outputs::remove(&path)?;
            }
        }
    }
    Ok(())
}
