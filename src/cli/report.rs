//! `pmo report` writes the report of a run or a comparison, and prints its answer.

use super::output::print_json;
use crate::analysis::Analysis;
use crate::check::trust;
use crate::compare::Comparison;
use crate::options;
use crate::report::{self, RenderedReport};
use crate::run::Run;
use crate::util::error::Result;
use clap::Args;
use std::io::Write;
use std::path::{Path, PathBuf};

/// Draw a run or a comparison: one HTML page, SVG figures, and tables
#[derive(Args)]
#[command(before_help = "Example:\n  pmo report work")]
pub struct Report {
    /// The working directory
    #[arg(value_parser = options::path)]
    folder: PathBuf,
    /// Where the files go [default: report, in that folder]
    #[arg(long, short, value_name = "FOLDER", value_parser = options::path)]
    output: Option<PathBuf>,
    /// Print the tables as JSON
    #[arg(long)]
    json: bool,
}

impl Report {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        trust::begin_report();
        let output = self.output.as_deref();
        if let Some(output) = output {
            report::check_free(output)?;
        }
        if Comparison::exists(&self.folder) {
            let comparison = Comparison::open(&self.folder)?;
            let runs = comparison.runs()?;
            let analysis = Analysis::of_comparison(&comparison, &runs)?;
            write_and_print(&analysis, output, self.json, out)
        } else {
            let run = Run::open(&self.folder)?;
            write_and_print(&Analysis::of_run(&run)?, output, self.json, out)
        }
    }
}

/// Writes a report's files, and prints its answer, or all of it as JSON.
pub fn write_and_print(
    analysis: &Analysis,
    output: Option<&Path>,
    as_json: bool,
    out: &mut dyn Write,
) -> Result<()> {
    if !analysis.study.is_finished {
        let folder = analysis.study.folder.display();
        log::warn!("{folder} is not finished, so this reports only what is there so far");
    }
    let report = RenderedReport::of(analysis);
    let page = report.write(output)?;
    if as_json {
        log::info!("report: {}", page.display());
        print_json(&report.json(), out)
    } else {
        Ok(write!(out, "{}", report.text(&page))?)
    }
}
