//! This file makes the report at the end of a run. The weights are safe by then, so a failure here
//! only warns.

use super::whole::RenderedReport;
use super::{answer, points, summary};
use crate::analysis::Analysis;
use crate::run::Run;
use crate::util::error::{Error, Result};

fn warn_of(error: &Error) {
    log::warn!("no report was written, and `pmo report` can try again: {error}");
}

/// Writes a run's report into its working directory. Gives the analysis, if that succeeded.
pub fn write_beside(run: &Run) -> Option<Analysis<'_>> {
    let analysis = Analysis::of_run(run).inspect_err(warn_of).ok()?;
    if let Err(error) = RenderedReport::of(&analysis).write(None) {
        warn_of(&error);
    }
    Some(analysis)
}

/// Writes a run's report, and gives its closing lines: the answer, the frontier, and any scores on
/// test sets.
pub fn write_and_summarise(run: &Run) -> Result<String> {
    let frontier = points::table(run, Some(run.selected()?), false);
    let Some(analysis) = write_beside(run) else {
        return Ok(frontier.to_string());
    };
    let mut text = format!("{}\n{frontier}", answer::text(&analysis));
    if let Some(results) = summary::results::table(&analysis) {
        text += &format!("\n{results}");
    }
    Ok(text + "\n")
}
