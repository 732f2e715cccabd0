//! `pmo explain` says what a run's features do and what to try next, and adds that to its page.

use super::output::print_json;
use crate::analysis::{Analysis, Explanation};
use crate::check::trust;
use crate::compare::Comparison;
use crate::options;
use crate::report::{self, RenderedReport, explanation};
use crate::run::Run;
use crate::util::error::{Error, Result};
use clap::Args;
use std::io::Write;
use std::path::{Path, PathBuf};

/// Say which features matter in a run, and what to try next; nothing is decoded
#[derive(Args)]
#[command(before_help = "Example:\n  pmo explain work")]
pub struct Explain {
    /// The run's working directory
    #[arg(value_parser = options::path)]
    folder: PathBuf,
    /// Where the report with the explanation goes [default: report, in that folder]
    #[arg(long, short, value_name = "FOLDER", value_parser = options::path)]
    output: Option<PathBuf>,
    /// Print the explanation as JSON
    #[arg(long)]
    json: bool,
}

impl Explain {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        if Comparison::exists(&self.folder) {
            return Err(point_to_runs(&Comparison::open(&self.folder)?));
        }
        let output = self.output.as_deref();
        if let Some(output) = output {
            report::check_free(output)?;
        }
        let mut run = Run::open(&self.folder)?;
        let mut explanation = Explanation::of_run(&run)?;
        add_refits(&mut explanation, &mut run)?;
        if self.json {
            print_json(&explanation::json(&run, &explanation), out)?;
        } else {
            write!(out, "{}", explanation::text(&run, &explanation))?;
        }
        let written = write_report(&run, explanation, output);
        // The run may be another user's, and its explanation is of use without a page.
        if let Err(error) = &written
            && output.is_none()
        {
            log::warn!("the report was not written, and --output names another place: {error}");
            return Ok(());
        }
        written
    }
}

/// A comparison has no pool of its own, so the refusal gives the command for each of its runs.
fn point_to_runs(comparison: &Comparison) -> Error {
    let mut error = Error::new("this is a comparison, and only a single run can be explained")
        .in_file(&comparison.folder);
    for entry in &comparison.entries {
        let folder = comparison.folder.join(&entry.folder);
        if Run::exists(&folder) {
            error = error.detail(format!("{}: {}", entry.method, folder.display()));
        }
    }
    error.remedy("give `pmo explain` the folder of one of its runs")
}

/// Scores the pool and fits on it. If it cannot be scored, the explanation stays without refits.
fn add_refits(explanation: &mut Explanation, run: &mut Run) -> Result<()> {
    // A metric's program may cost hours or money, so only its stored answers are used. A run that
    // has none may start its tokeniser or filter, whose answers are not stored.
    let supplied = run.metrics().supplied();
    if supplied.iter().any(|metric| metric.command.is_some()) {
        trust::begin_report();
    }
    let measured = run.with_stored_session(|run, session| explanation.measure_refits(run, session));
    match trust::unless_program_is_needed(measured) {
        Ok(Some(refits)) => explanation.refits = refits?,
        Ok(None) => log::warn!(
            "the losses and the advice are left out, since the pool's scores are not all stored, \
             and `pmo explain` runs no metric's program"
        ),
        Err(error) => log::warn!(
            "the losses and the advice are left out, since the pool cannot be scored: {error}"
        ),
    }
    Ok(())
}

fn write_report(run: &Run, explanation: Explanation, output: Option<&Path>) -> Result<()> {
    trust::begin_report();
    let analysis = Analysis::of_explained_run(run, Some(explanation))?;
    let page = RenderedReport::of(&analysis).write(output)?;
    log::info!("report: {}", page.display());
    Ok(())
}
