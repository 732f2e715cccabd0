//! This folder makes the self-contained HTML page, and the data for its script.

mod panel;
mod sentences;

use super::answer_table::{self, Extent};
use super::chart::Plot;
use super::figures::{FigureSection, decode_key};
use super::table::{Cell, Mark, Table, TitledTable};
use super::{answer, templates};
use crate::analysis::{Analysis, Study};
use minijinja::context;
use minijinja::value::Serde;
use serde_json::{Map, json};
use std::path::Path;

const SCRIPT: &str = concat!(
    "\"use strict\";\n",
    include_str!("../templates/elements.js"),
    include_str!("../templates/overflow.js"),
    include_str!("../templates/panel.js"),
    include_str!("../templates/sentences.js"),
    include_str!("../templates/marks.js"),
    include_str!("../templates/held.js"),
);

pub fn render(analysis: &Analysis, sections: &[FigureSection], tables: &[TitledTable]) -> String {
    let study = &analysis.study;
    let extent = Extent::whole(analysis);
    let answer = answer::lines(analysis, Path::new(""), extent.sets);
    let values = context! {
        title => title(study),
        summary => summary(study),
        answer => Serde(&answer),
        answer_table => grid(&answer_table::table(analysis, extent)),
        signatures => study.signatures.clone(),
        sections => sections.iter().map(section).collect::<Vec<_>>(),
        tables => tables.iter().map(table).collect::<Vec<_>>(),
        explanation => super::explanation::page_section(analysis),
        data => script_data(study),
        style => include_str!("../templates/page.css"),
        script => SCRIPT,
    };
    templates::render("page.html", values)
}

fn title(study: &Study) -> String {
    if study.is_comparison {
        format!("Comparison of {}", study.methods.join(", "))
    } else {
        study.runs[0].run.describe_method()
    }
}

/// Gives the line under the title, which says how much was done. It accounts for every decode,
/// since the page lists points, and their number need not be that of the decodes.
fn summary(study: &Study) -> String {
    let sentences = study.corpus.len();
    let points = study.runs.iter().flat_map(|own| own.run.decodes());
    let decoded = points.clone().filter(|point| !point.estimated).count();
    let count = points.count();
    let plural = if count == 1 { "" } else { "s" };
    let mut text = format!("{sentences} development sentences; {count} point{plural}");
    if study.is_comparison {
        let distinct = study.count_distinct_results();
        if distinct < study.runs.len() {
            text += &format!(" in {distinct} distinct runs");
        } else {
            text += &format!(" in {distinct} runs");
        }
    }
    if decoded < count {
        text += &format!(
            ", of which {decoded} decoded and {} estimated",
            count - decoded
        );
    }
    let passes: f64 = study.runs.iter().map(|own| own.run.manifest.passes()).sum();
    if passes > decoded as f64 {
        let in_batches = format!("{:.1}", passes - decoded as f64);
        let in_batches = in_batches.trim_end_matches(".0");
        text += &format!("; batches, which give no point, took {in_batches} more decodes");
    }
    if !study.is_finished {
        text += "; not finished";
    } else if !study.is_comparison
        && let Some(reason) = &study.runs[0].run.manifest.stopped
    {
        text += &format!("; stopped: {reason}");
    }
    text
}

fn script_data(study: &Study) -> String {
    let mut decodes = Map::new();
    for studied in &study.runs {
        for iteration in 0..studied.run.decodes().len() {
            let description = panel::describe(study, studied, iteration);
            decodes.insert(decode_key(studied, iteration), description);
        }
    }
    // The page opens with the first run's result, against the second method's or else the start.
    let first = &study.runs[0];
    let rival = match study.runs.iter().find(|studied| studied.method == 1) {
        Some(studied) => decode_key(studied, studied.selected),
        None => decode_key(first, 0),
    };
    let data = json!({
        "decodes": decodes,
        "initial": [rival, decode_key(first, first.selected)],
        "translations": sentences::describe(study),
    });
    // With every `<` escaped, no text of the user's can close the script element.
    data.to_string().replace('<', "\\u003c")
}

fn section(section: &FigureSection) -> minijinja::Value {
    let plots: Vec<_> = section.plots.iter().map(figure).collect();
    context! { title => section.title, note => section.note, plots }
}

fn figure(plot: &Plot) -> minijinja::Value {
    context! {
        name => plot.name.clone(),
        caption => plot.caption.clone(),
        svg => plot.drawing().svg(),
    }
}

fn table(titled: &TitledTable) -> minijinja::Value {
    context! {
        name => titled.name,
        title => titled.title.clone(),
        is_detail => titled.is_detail,
        grid => grid(&titled.table),
    }
}

fn grid(table: &Table) -> minijinja::Value {
    let shown = table.shown_columns();
    let mut groups = Vec::new();
    for group in table.groups(&shown) {
        groups.push(context! { name => table.header[group[0]].group.clone(), span => group.len() });
    }
    let mut columns = Vec::new();
    let mut rows = vec![Vec::new(); table.rows.len()];
    for &column in &shown {
        let label = table.header[column].label().to_owned();
        let has_remarks = table.rows.iter().any(|row| row[column].remark().is_some());
        columns.push(context! { label, has_remarks, is_numeric => table.is_numeric(column) });
        for (at, filler) in table.deviation_fillers(column).into_iter().enumerate() {
            rows[at].push(cell(&table.rows[at][column], filler));
        }
    }
    context! {
        groups,
        has_groups => shown.iter().any(|&at| !table.header[at].group.is_empty()),
        columns,
        rows,
        remarks => table.remarks(Mark::in_print).join(" "),
    }
}

/// `filler` is invisible text after the cell's deviation, which keeps the digits in line.
fn cell(cell: &Cell, filler: String) -> minijinja::Value {
    context! {
        text => cell.typeset(),
        deviation => cell.deviation().unwrap_or_default(),
        filler,
        remark => cell.remark().unwrap_or_default().to_owned(),
        estimated => cell.has(Mark::Estimated),
        best => cell.has(Mark::Best),
        level => cell.has(Mark::Level),
        significant => cell.has(Mark::Significant),
        chose => cell.has(Mark::Chose),
    }
}
