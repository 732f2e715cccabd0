//! Tables, figures and the page that show a run or a comparison.

mod answer;
mod close_view;
mod drawing;
mod figures;
mod font;
mod latex;
mod page;
mod panel;
mod pdf;
mod plot;
pub mod points;
mod results;
mod sentences;
pub mod summary;
pub mod table;
mod templates;
mod volumes;

pub use crate::analysis::study::{Set, Study};
pub use answer::Answer;

use crate::run::Run;
use crate::store::outputs;
use crate::util::error::Result;
use crate::util::files;
use regex::Regex;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The figures and tables that a report may have. One left from an earlier report would pass for
/// this one's.
const REPORT_FILES: &str = r"^((frontier-(dev|test(-[\w-]+)?)|learning|correlation)(-[0-9]+)+(-close)?\.(svg|pdf)|(time|length|hypervolume|frontier-size)\.(svg|pdf)|(decodes|oracle|outlook|frontier|scores|hypervolume|coverage|tests|results|pairs)(\.(md|tex|csv|json)|-float\.tex))$";

/// Those that a report of format 1 may have.
const FORMAT_1_FILES: &str = r"^((frontier-(dev|test)|learning|correlation)(-[0-9]+)+(-close)?\.svg|(time|length|hypervolume|frontier-size)\.svg|(decodes|outlook|frontier|scores|hypervolume|coverage|tests)\.(md|tex|csv|json))$";

fn files_named(pattern: &str, folder: &Path) -> Vec<PathBuf> {
    let pattern = Regex::new(pattern).expect("a fixed pattern");
    files::names_in(folder)
        .into_iter()
        .filter(|name| pattern.is_match(name))
        .map(|name| folder.join(name))
        .collect()
}

fn is_page_of_format_1(path: &Path) -> bool {
    std::fs::read_to_string(path).is_ok_and(|page| {
        page.contains("<title>pmo: ") && !page.contains(r#"<meta name="generator""#)
    })
}

/// Refuses to begin a report among files of the user's that would pass for a part of it.
pub fn check_free(folder: &Path) -> Result<()> {
    let page = folder.join("index.html");
    let other = files_named(REPORT_FILES, folder)
        .into_iter()
        .find(|path| !outputs::is_free(path));
    let other = other.filter(|_| !outputs::is_own(&page) && !is_page_of_format_1(&page));
    other.map_or(Ok(()), |path| Err(outputs::in_the_way(&path, "--output")))
}

/// Format 1 kept no record of a report. Its page was written last, so a file that is clearly newer
/// is the user's.
fn adopt_unrecorded(page: &Path, folder: &Path) -> Result<()> {
    /// Copying a folder gives its files new times, in any order.
    const COPYING: Duration = Duration::from_secs(2);
    if outputs::was_ever_written(page) || !is_page_of_format_1(page) {
        return Ok(());
    }
    let time = |path: &Path| {
        path.metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
    };
    let is_older = |path: &PathBuf| {
        time(path) <= time(page).map(|written| written + COPYING)
            && !outputs::was_ever_written(path)
    };
    files_named(FORMAT_1_FILES, folder)
        .into_iter()
        .filter(is_older)
        .try_for_each(|path| outputs::adopt(&path))?;
    outputs::adopt(page)
}

/// Each figure as SVG and PDF, and LaTeX that includes them.
fn figure_files(sections: &[figures::Section], signatures: &[String]) -> Vec<(String, Vec<u8>)> {
    let drawings: Vec<_> = sections
        .iter()
        .flat_map(|section| &section.plots)
        .map(plot::Plot::drawing)
        .collect();
    let missing: BTreeSet<char> = drawings.iter().flat_map(pdf::missing_letters).collect();
    if !missing.is_empty() {
        let letters = String::from_iter(missing);
        log::warn!(
            "the PDF figures show boxes for the letters {letters}, which their font lacks; the \
             SVG figures have them"
        );
    }
    let forms = |drawing: &drawing::Drawing| {
        [
            ("svg", drawing.svg().into_bytes()),
            ("pdf", pdf::render(drawing)),
        ]
        .map(|(ending, contents)| (format!("{}.{ending}", drawing.name), contents))
    };
    let floats = (
        "figures-float.tex".to_owned(),
        latex::figure_floats(&drawings, signatures).into_bytes(),
    );
    drawings.iter().flat_map(forms).chain([floats]).collect()
}

fn table_files(titled: &summary::Titled, signatures: &[String]) -> [(String, Vec<u8>); 5] {
    let table = &titled.table;
    let forms = [
        (".md", table.markdown()),
        (".tex", latex::tabular(titled)),
        ("-float.tex", latex::table_float(titled, signatures)),
        (".csv", table.csv()),
        (".json", format!("{:#}\n", table.json())),
    ];
    forms.map(|(ending, text)| (format!("{}{ending}", titled.name), text.into_bytes()))
}

/// Writes the page, and each figure and table in every format. Gives the page's path.
pub fn write(study: &Study, tables: &[summary::Titled], folder: &Path) -> Result<PathBuf> {
    let sections = figures::all(study);
    let page = folder.join("index.html");
    let signatures = &study.signatures;
    let of_tables = tables
        .iter()
        .flat_map(|titled| table_files(titled, signatures));
    let named = figure_files(&sections, signatures)
        .into_iter()
        .chain(of_tables);
    let mut texts: Vec<_> = named
        .map(|(name, contents)| (folder.join(name), contents))
        .collect();
    texts.push((
        page.clone(),
        page::render(study, &sections, tables).into_bytes(),
    ));
    files::create_folder(folder)?;
    adopt_unrecorded(&page, folder)?;
    outputs::write(&texts, "--output for `pmo report`")?;
    let stale = files_named(REPORT_FILES, folder)
        .into_iter()
        .filter(|path| texts.iter().all(|(written, _)| written != path));
    stale
        .into_iter()
        .try_for_each(|path| outputs::remove(&path))?;
    Ok(page)
}

/// The report at the end of a run. The weights are safe by then, so a failure here only warns.
pub fn write_beside(run: &Run) -> Option<Study> {
    let study = Study::open(&run.folder);
    let write = |study: &Study| write(study, &summary::tables(study), &run.folder.join("report"));
    match study.as_ref().map_err(Clone::clone).and_then(write) {
        Ok(path) => log::info!("report: {}", path.display()),
        Err(error) => log::warn!("no report was written, and `pmo report` can try again: {error}"),
    }
    study.ok()
}

/// Writes a run's report, and gives its closing lines: the answer, the frontier, and any scores on
/// test sets.
pub fn conclude(run: &Run) -> Result<String> {
    let frontier = points::table(run, Some(run.selected()?), false);
    let Some(study) = write_beside(run) else {
        return Ok(frontier.to_string());
    };
    let tested = results::scores(&study)
        .map(|titled| format!("\n{titled}"))
        .unwrap_or_default();
    Ok(format!(
        "{}\n{frontier}{tested}\n",
        Answer::of(&study, &run.folder)
    ))
}
