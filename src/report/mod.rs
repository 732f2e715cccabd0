//! Tables, figures and the page that show a run or a comparison.

mod answer;
mod figures;
mod page;
mod plot;
pub mod points;
mod results;
mod standings;
mod study;
pub mod summary;
pub mod table;
mod volumes;

pub use answer::Answer;
pub use study::{Set, Study};

use crate::run::Run;
use crate::util::error::Result;
use crate::util::{files, outputs};
use regex::Regex;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The figures and tables that a report may have. One left from an earlier report would pass for this one's.
const REPORT_FILES: &str = r"^((frontier-(dev|test(-[\w-]+)?)|learning|correlation)(-[0-9]+)+(-close)?\.svg|(time|length|hypervolume|frontier-size)\.svg|(decodes|outlook|frontier|scores|hypervolume|coverage|tests|results|pairs)\.(md|tex|csv|json))$";

fn report_files(folder: &Path) -> Vec<PathBuf> {
    let pattern = Regex::new(REPORT_FILES).expect("a fixed pattern");
    files::names_in(folder).into_iter().filter(|name| pattern.is_match(name)).map(|name| folder.join(name)).collect()
}

fn is_report_page(path: &Path) -> bool {
    std::fs::read_to_string(path).is_ok_and(|page| page.contains("<title>pmo: "))
}

/// Refuses to begin a report among files of the user's that would pass for a part of it.
pub fn check_free(folder: &Path) -> Result<()> {
    let other = report_files(folder).into_iter().find(|path| !outputs::is_free(path));
    let other = other.filter(|_| !is_report_page(&folder.join("index.html")));
    other.map_or(Ok(()), |path| Err(outputs::in_the_way(&path, "--output")))
}

/// Format 1 kept no record of a report. Its page was written last, so a file that is clearly newer is the user's.
fn adopt_unrecorded(page: &Path, folder: &Path) -> Result<()> {
    /// Copying a folder gives its files new times, in any order.
    const COPYING: Duration = Duration::from_secs(2);
    if outputs::was_ever_written(page) || !is_report_page(page) {
        return Ok(());
    }
    let time = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    let is_older =
        |path: &PathBuf| time(path) <= time(page).map(|written| written + COPYING) && !outputs::was_ever_written(path);
    report_files(folder).into_iter().filter(is_older).try_for_each(|path| outputs::adopt(&path))?;
    outputs::adopt(page)
}

/// Writes the page, each figure as SVG, and each table in every format. Gives the page's path.
pub fn write(study: &Study, tables: &[summary::Titled], folder: &Path) -> Result<PathBuf> {
    let (sections, page) = (figures::all(study), folder.join("index.html"));
    let plots = sections.iter().flat_map(|section| &section.plots);
    let mut texts: Vec<_> = plots.map(|plot| (folder.join(format!("{}.svg", plot.name)), plot.svg())).collect();
    for titled in tables {
        let table = &titled.table;
        let forms = [
            ("md", table.markdown()),
            ("tex", table.latex()),
            ("csv", table.csv()),
            ("json", format!("{:#}\n", table.json())),
        ];
        texts.extend(forms.map(|(extension, text)| (folder.join(titled.name).with_extension(extension), text)));
    }
    texts.push((page.clone(), page::render(study, &sections, tables)));
    files::create_folder(folder)?;
    adopt_unrecorded(&page, folder)?;
    outputs::write(&texts, "--output for `pmo report`")?;
    let stale = report_files(folder).into_iter().filter(|path| texts.iter().all(|(written, _)| written != path));
    stale.into_iter().try_for_each(|path| outputs::remove(&path))?;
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

/// Writes a run's report, and gives its closing lines: the answer, the frontier, and any scores on test sets.
pub fn conclude(run: &Run) -> Result<String> {
    let frontier = points::table(run, Some(run.selected()?), false);
    let Some(study) = write_beside(run) else { return Ok(frontier.to_string()) };
    let tested = results::scores(&study).map(|titled| format!("\n{titled}")).unwrap_or_default();
    Ok(format!("{}\n{frontier}{tested}\n", Answer::of(&study, &run.folder)))
}
