//! This file makes the report at the end of a run. The weights are safe by then, so a failure here
//! only warns.

use super::whole::RenderedReport;
use super::{points, terminal};
use crate::analysis::Analysis;
use crate::run::Run;
use crate::util::error::{Error, Result};
use std::path::PathBuf;

fn warn_of(error: &Error) {
    log::warn!("no report was written, and `pmo report` can try again: {error}");
}

/// Writes a run's report into its working directory. Gives the analysis if that succeeded, and with
/// it the path of the page if that was written.
fn analyse_and_write(run: &Run) -> Option<(Analysis<'_>, Option<PathBuf>)> {
    let analysis = Analysis::of_run(run).inspect_err(warn_of).ok()?;
    let page = RenderedReport::of(&analysis).write(None);
    Some((analysis, page.inspect_err(warn_of).ok()))
}

/// Writes a run's report, and logs where it is.
pub fn write_beside(run: &Run) {
    if let Some((_, Some(page))) = analyse_and_write(run) {
        log::info!("report: {}", page.display());
    }
}

/// Writes a run's report, and gives the answer for the terminal.
pub fn write_and_summarise(run: &Run) -> Result<String> {
    let selected = run.selected()?;
    match analyse_and_write(run) {
        Some((analysis, page)) => Ok(terminal::text(&analysis, page.as_deref())),
        None => Ok(points::table(run, Some(selected), false).to_string()),
    }
}
