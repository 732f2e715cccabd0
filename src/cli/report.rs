//! `pmo report`.

use super::print_json;
use crate::options;
use crate::report::{self, Answer, Set, Study, summary};
use crate::util::error::Result;
use clap::Args;
use serde_json::json;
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
        crate::check::trust::begin_report();
        self.output.as_deref().map(report::check_free).transpose()?;
        write_and_print(&self.folder, self.output, self.json, out)
    }
}

pub fn write_and_print(
    folder: &Path,
    output: Option<PathBuf>,
    as_json: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let study = Study::open(folder)?;
    if !study.is_finished {
        log::warn!(
            "{} is not finished, so this reports only what is there so far",
            folder.display()
        );
    }
    let tables = summary::tables(&study);
    let page = report::write(
        &study,
        &tables,
        &output.unwrap_or_else(|| folder.join("report")),
    )?;
    log::info!("report: {}", page.display());
    if as_json {
        let describe = |set: &Set| json!({ "name": set.name, "sentences": set.sentences, "signatures": set.signatures, "reference_point": set.reference });
        let mut value = json!({
            "metrics": study.metrics().typed_names(),
            "signatures": study.subjects[0].run.manifest.signatures,
            "reference_point": study.development().reference,
            "test_reference_point": study.test_sets().first().map(|set| &set.reference),
            "sets": study.sets.iter().map(describe).collect::<Vec<_>>(),
            "answer": Answer::of(&study, Path::new("")).json(),
        });
        tables
            .iter()
            .for_each(|titled| value[titled.name] = titled.table.json());
        return print_json(&value, out);
    }
    write!(out, "{}", Answer::of(&study, folder))?;
    Ok(tables
        .iter()
        .filter(|titled| !titled.is_detail)
        .try_for_each(|titled| write!(out, "\n{titled}"))?)
}
