//! Tables, figures and the page that show a run or a comparison.

mod figures;
mod page;
mod plot;
pub mod points;
mod study;
pub mod summary;
pub mod table;

pub use study::Study;

use crate::run::Run;
use crate::util::error::{Result, refuse};
use crate::util::files;
use regex::Regex;
use std::path::{Path, PathBuf};

/// The figures and tables that a report may have. One left from an earlier report would pass for this one's.
const REPORT_FILES: &str = r"^((frontier-(dev|test)|learning|correlation)(-[0-9]+)+(-close)?\.svg|time\.svg|(decodes|outlook|frontier|scores|hypervolume|coverage|tests)\.(md|tex|csv|json))$";

fn holds_report(folder: &Path) -> bool {
    std::fs::read_to_string(folder.join("index.html")).is_ok_and(|page| page.contains("<title>pmo: "))
}

fn report_files(folder: &Path) -> Vec<String> {
    let pattern = Regex::new(REPORT_FILES).expect("a fixed pattern");
    files::names_in(folder).into_iter().filter(|name| pattern.is_match(name)).collect()
}

/// Refuses a folder in which a report would replace files that no report wrote.
pub fn check_free(folder: &Path) -> Result<()> {
    let page = folder.join("index.html").exists().then(|| "index.html".to_owned());
    match page.into_iter().chain(report_files(folder)).next().filter(|_| !holds_report(folder)) {
        Some(name) => {
            refuse!("{} has a file {name} that is not from a report of pmo", folder.display(); "choose another --output, or move that file")
        }
        None => Ok(()),
    }
}

/// Writes the page, each figure as SVG, and each table in every format. Gives the page's path.
pub fn write(study: &Study, tables: &[summary::Titled], folder: &Path) -> Result<PathBuf> {
    files::create_folder(folder)?;
    if holds_report(folder) {
        report_files(folder).iter().try_for_each(|name| files::remove(&folder.join(name)))?;
    }
    let sections = figures::all(study);
    for plot in sections.iter().flat_map(|section| &section.plots) {
        files::write(&folder.join(format!("{}.svg", plot.name)), plot.svg())?;
    }
    for titled in tables {
        let table = &titled.table;
        let texts = [
            ("md", table.markdown()),
            ("tex", table.latex()),
            ("csv", table.csv()),
            ("json", format!("{:#}\n", table.json())),
        ];
        texts.iter().try_for_each(|(extension, text)| {
            files::write(&folder.join(titled.name).with_extension(extension), text)
        })?;
    }
    let path = folder.join("index.html");
    files::write(&path, page::render(study, &sections, tables))?;
    Ok(path)
}

/// The report at the end of a run. The weights are safe by then, so a failure here only warns.
pub fn write_beside(run: &Run) {
    match Study::open(&run.folder).and_then(|study| write(&study, &summary::tables(&study), &run.folder.join("report")))
    {
        Ok(path) => log::info!("report: {}", path.display()),
        Err(error) => log::warn!("no report was written, and `pmo report` can try again: {error}"),
    }
}
