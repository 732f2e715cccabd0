//! This file gives a whole report in each of its forms: files, text for the terminal, and JSON.

use super::chart::{Drawing, Plot, pdf};
use super::figures::{self, FigureSection};
use super::table::TitledTable;
use super::{folder, json, latex, page, summary, terminal};
use crate::analysis::Analysis;
use crate::util::error::Result;
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub struct RenderedReport<'a> {
    analysis: &'a Analysis<'a>,
    tables: Vec<TitledTable>,
}

impl<'a> RenderedReport<'a> {
    pub fn of(analysis: &'a Analysis<'a>) -> Self {
        Self {
            analysis,
            tables: summary::tables(analysis),
        }
    }

    /// Writes the page, and each figure and table in every format. They go to `output`, or else to
    /// `report` in the working directory. Gives the path of the page.
    pub fn write(&self, output: Option<&Path>) -> Result<PathBuf> {
        let study = &self.analysis.study;
        let sections = figures::sections(study);
        let mut files = figure_files(&sections, &study.signatures);
        for titled in &self.tables {
            files.extend(table_files(titled, &study.signatures));
        }
        let page = page::render(self.analysis, &sections, &self.tables);
        files.push((folder::PAGE.to_owned(), page.into_bytes()));

        let default_output = study.folder.join("report");
        let output = output.unwrap_or(&default_output);
        folder::replace_report(output, files)?;
        Ok(output.join(folder::PAGE))
    }

    /// Gives the answer for the terminal, which points to this page for the rest.
    pub fn text(&self, page: &Path) -> String {
        terminal::text(self.analysis, Some(page))
    }

    pub fn json(&self) -> Value {
        json::report(self.analysis, &self.tables)
    }
}

/// Gives the names and contents of each figure as SVG and PDF, and of LaTeX that includes them.
fn figure_files(sections: &[FigureSection], signatures: &[String]) -> Vec<(String, Vec<u8>)> {
    let plots = sections.iter().flat_map(|section| &section.plots);
    let drawings: Vec<Drawing> = plots.map(Plot::drawing).collect();
    let missing: BTreeSet<char> = drawings.iter().flat_map(pdf::missing_letters).collect();
    if !missing.is_empty() {
        let letters = String::from_iter(missing);
        log::warn!(
            "the PDF figures show boxes for the letters {letters}, which their font lacks; the \
             SVG figures have them"
        );
    }
    let mut files = Vec::new();
    for drawing in &drawings {
        files.push((format!("{}.svg", drawing.name), drawing.svg().into_bytes()));
        files.push((format!("{}.pdf", drawing.name), pdf::render(drawing)));
    }
    let floats = latex::figure_floats(&drawings, signatures);
    files.push(("figures-float.tex".to_owned(), floats.into_bytes()));
    files
}

/// Gives the names and contents of a table's files.
fn table_files(titled: &TitledTable, signatures: &[String]) -> [(String, Vec<u8>); 5] {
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
