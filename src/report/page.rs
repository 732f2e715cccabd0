//! The self-contained HTML page, and the data for its script.

use super::figures::{Section, key};
use super::plot::Plot;
use super::summary::Titled;
use super::table::{Cell, Mark};
use super::{panel, sentences, templates};
use crate::analysis::study::{Study, Subject};
use minijinja::context;
use serde_json::{Map, Value, json};

const SCRIPT: &str = concat!(
    "\"use strict\";\n",
    include_str!("templates/elements.js"),
    include_str!("templates/panel.js"),
    include_str!("templates/sentences.js"),
    include_str!("templates/marks.js"),
    include_str!("templates/held.js"),
);

fn script_data(study: &Study) -> String {
    let describe_all = |subject: &Subject| -> Vec<(String, Value)> {
        let describe = |iteration| {
            (
                key(subject, iteration),
                panel::describe(study, subject, iteration),
            )
        };
        (0..subject.run.decodes().len()).map(describe).collect()
    };
    let decodes: Map<String, Value> = study.subjects.iter().flat_map(describe_all).collect();
    let first = &study.subjects[0];
    let rival = study
        .subjects
        .iter()
        .find(|subject| subject.method == 1)
        .map_or_else(|| key(first, 0), |subject| key(subject, subject.selected));
    let data = json!({
        "decodes": decodes,
        "initial": [rival, key(first, first.selected)],
        "translations": sentences::describe(study),
    });
    // No text can then close the script element.
    data.to_string().replace('<', "\\u003c")
}

fn section(section: &Section) -> minijinja::Value {
    let figure = |plot: &Plot| context! { name => plot.name.clone(), caption => plot.caption.clone(), svg => plot.drawing().svg() };
    let plots: Vec<_> = section.plots.iter().map(figure).collect();
    context! { title => section.title, note => section.note, plots }
}

fn table(titled: &Titled) -> minijinja::Value {
    let table = &titled.table;
    let (shown, numeric): (Vec<usize>, _) = (table.shown().collect(), table.numeric());
    let group = |columns: &[usize]| context! { name => table.header[columns[0]].group.clone(), span => columns.len() };
    let groups: Vec<_> = shown
        .chunk_by(|&a, &b| table.header[a].group == table.header[b].group)
        .map(group)
        .collect();
    let column = |(&at, is_numeric): (&usize, bool)| {
        context! { label => table.header[at].label().to_owned(), is_numeric }
    };
    let fillers: Vec<_> = shown.iter().map(|&at| table.deviation_filler(at)).collect();
    let cell = |cell: &Cell, position: usize| {
        let (text, deviation) = cell.typeset();
        let [best, level, significant] = Mark::ALL.map(|mark| cell.has(mark));
        let filler = fillers[position](deviation.as_deref());
        context! { text, deviation => deviation.unwrap_or_default(), filler, best, level, significant }
    };
    let row = |row: &Vec<Cell>| {
        shown
            .iter()
            .enumerate()
            .map(|(position, &at)| cell(&row[at], position))
            .collect::<Vec<_>>()
    };
    context! {
        name => titled.name,
        title => titled.title.clone(),
        is_detail => titled.is_detail,
        groups,
        has_groups => shown.iter().any(|&at| !table.header[at].group.is_empty()),
        columns => shown.iter().zip(numeric).map(column).collect::<Vec<_>>(),
        rows => table.rows.iter().map(row).collect::<Vec<_>>(),
        remarks => table.remarks(Mark::in_print).join(" "),
    }
}

pub fn render(study: &Study, sections: &[Section], tables: &[Titled]) -> String {
    let run = &study.subjects[0].run;
    let decodes = study
        .subjects
        .iter()
        .map(|subject| subject.run.manifest.passes().round() as usize)
        .sum::<usize>();
    let runs = match study.count_distinct_results() {
        _ if !study.is_comparison => String::new(),
        distinct if distinct < study.subjects.len() => format!(" in {distinct} distinct runs"),
        distinct => format!(" in {distinct} runs"),
    };
    let ending = match &run.manifest.stopped {
        _ if !study.is_finished => "; not finished".to_owned(),
        Some(reason) if !study.is_comparison => format!("; stopped: {reason}"),
        _ => String::new(),
    };
    let line = |line: &super::answer::Line| context! { label => line.label.clone(), text => line.text.clone() };
    let values = context! {
        title => study.title.clone(),
        summary => format!("{} development sentences, {decodes} decodes{runs}{ending}", study.corpus.len()),
        answer => super::Answer::of(study, std::path::Path::new("")).lines.iter().map(line).collect::<Vec<_>>(),
        signatures => study.signatures.clone(),
        sections => sections.iter().map(section).collect::<Vec<_>>(),
        tables => tables.iter().map(table).collect::<Vec<_>>(),
        data => script_data(study),
        style => include_str!("templates/page.css"),
        script => SCRIPT,
    };
    templates::render("page.html", values)
}
