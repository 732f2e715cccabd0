//! This file makes the small table that holds the figures of the answer. It has a column for each
//! metric, and a few rows for each set of sentences.

use super::summary::results;
use super::table::{Cell, Mark, Name, Table};
use super::{describe, points};
use crate::analysis::{Analysis, Answer, RunAnswer, Study, TestSetResult};
use crate::run::MbrDifference;
use crate::search::{Expected, TEST_SENTENCES};
use crate::stats::SIGNIFICANCE_LEVEL;

/// The first two columns name a row's set and its system.
pub const NAMING_COLUMNS: usize = 2;

/// An extent says how much the table shows, since a terminal has room for only so many lines.
#[derive(Clone, Copy)]
pub struct Extent {
    /// A single run has a row for its best point on each metric.
    pub shows_best_points: bool,
    /// The table covers this many of the sets that were judged.
    pub sets: usize,
}

impl Extent {
    pub fn whole(analysis: &Analysis) -> Self {
        Self {
            shows_best_points: true,
            sets: analysis.standings.by_set.len(),
        }
    }
}

pub fn table(analysis: &Analysis, extent: Extent) -> Table {
    match &analysis.answer {
        Answer::Run(answer) => of_run(&analysis.study, answer, extent),
        Answer::Comparison(_) => of_comparison(analysis, extent),
    }
}

/// Makes a table with no rows. `subject` says what each row will be about.
fn empty_table(study: &Study, subject: &str, last_columns: &[&str]) -> Table {
    let mut header = vec![Name::from("scores"), Name::from(subject)];
    header.extend(Name::of_metrics(study.metrics_and_judges()));
    header.extend(last_columns.iter().map(Name::from));
    let mut table = Table::named(header, Vec::new());
    table.notes.push(results::describe_sizes(study));
    table
}

/// Adds named rows as a group, whose `heading` stands in the first of them.
fn add_group(table: &mut Table, heading: &str, rows: Vec<(String, Vec<Cell>)>) {
    for (position, (name, figures)) in rows.into_iter().enumerate() {
        let first = if position == 0 { heading } else { "" };
        let mut cells = vec![Cell::from(first), Cell::from(name)];
        cells.extend(figures);
        cells.resize(table.header.len(), Cell::Empty);
        table.rows.push(cells);
    }
}

fn of_run(study: &Study, answer: &RunAnswer, extent: Extent) -> Table {
    let mut table = empty_table(study, "point", &["length"]);
    add_group(&mut table, "on dev", development_rows(study, extent));
    if let Some(forecast) = &study.runs[0].run.manifest.forecast
        && let Some(expected) = &answer.selected.expected
    {
        add_group(
            &mut table,
            "expected",
            expected_rows(study, expected, &answer.selected.against_mbr),
        );
        let folds = forecast.folds;
        let mut note =
            format!("Scores expected on new text come from {folds}-fold cross-validation");
        if !expected.margins.is_empty() {
            note += &format!(", with 90% intervals for {TEST_SENTENCES} sentences");
        }
        table.notes.push(note + ".");
        // Without this note, a best point with a lower score on dev would look like a mistake.
        if extent.shows_best_points && is_best_beaten_on_dev(study) {
            table
                .notes
                .push("A point is best by its expected score.".to_owned());
        }
    }
    for result in &answer.test_sets[..extent.sets] {
        let heading = format!("on {}", study.sets[result.set].name);
        add_group(&mut table, &heading, test_rows(study, result));
    }
    if extent.sets > 0 {
        let note = format!("A change is significant if p < {SIGNIFICANCE_LEVEL}.");
        table.notes.push(note);
    }
    table
}

/// Tells whether one row of the table beats another on the metric that the other is named best on.
fn is_best_beaten_on_dev(study: &Study) -> bool {
    let studied = &study.runs[0];
    let gains = studied.run.gains();
    for (metric, &best) in studied.names.best.iter().enumerate() {
        let mut rows = studied.names.best.iter().chain([&0, &studied.selected]);
        if rows.any(|&other| gains[other][metric] > gains[best][metric]) {
            return true;
        }
    }
    false
}

/// Gives a row each to the start, the selected point and the best point on each metric.
fn development_rows(study: &Study, extent: Extent) -> Vec<(String, Vec<Cell>)> {
    let studied = &study.runs[0];
    let mut iterations = indexmap::IndexSet::from([0, studied.selected]);
    if extent.shows_best_points {
        iterations.extend(&studied.names.best);
    }
    let mut rows = Vec::new();
    for iteration in iterations {
        let decode = &studied.run.decodes()[iteration];
        let mut cells = points::score_cells(studied.run, iteration);
        let length = Cell::plain(decode.length_ratio, 3);
        cells.push(length.marked_if(decode.estimated, Mark::Estimated));
        rows.push((studied.names.describe(iteration).unwrap_or_default(), cells));
    }
    rows
}

fn expected_rows(
    study: &Study,
    expected: &Expected,
    against_mbr: &[MbrDifference],
) -> Vec<(String, Vec<Cell>)> {
    let metrics = study.metrics();
    let with_margin = |cell: Cell, metric: usize, margins: &[f64]| match margins.get(metric) {
        Some(&margin) => {
            cell.with_remark(format!("± {}", Cell::of_metric(metrics, metric, margin)))
        }
        None => cell,
    };
    let mut scores = Vec::new();
    let mut changes = Vec::new();
    for metric in 0..metrics.len() {
        let score = Cell::of_metric(metrics, metric, expected.scores[metric]);
        scores.push(with_margin(score, metric, &expected.margins));
        let change = Cell::change(metrics, metric, expected.changes[metric]);
        changes.push(with_margin(change, metric, &expected.change_margins));
    }
    let mut rows = vec![("selected".to_owned(), scores)];
    if study.runs[0].selected > 0 {
        rows.push((format!("against {}", study.untuned_name()), changes));
    }
    for difference in against_mbr {
        let margins = difference.margins.as_deref().unwrap_or_default();
        let mut cells = Vec::new();
        for (metric, &change) in difference.changes.iter().enumerate() {
            cells.push(with_margin(
                Cell::change(metrics, metric, change),
                metric,
                margins,
            ));
        }
        rows.push((format!("against {}", difference.name), cells));
    }
    rows
}

fn test_rows(study: &Study, result: &TestSetResult) -> Vec<(String, Vec<Cell>)> {
    let metrics = study.metrics_and_judges();
    let studied = &study.runs[0];
    let scores = Cell::of_metrics(metrics, &result.scores);
    let scores = Cell::mark_choosers(scores, &studied.run.choosers(studied.selected));
    let mut rows = vec![("selected".to_owned(), scores)];
    for rival in &result.rivals {
        let mut cells = Vec::new();
        for metric in 0..metrics.len() {
            let change = Cell::change(metrics, metric, rival.changes[metric]);
            if rival.changes[metric].is_nan() {
                cells.push(Cell::Empty);
            } else {
                cells.push(change.with_remark(describe::p_value(rival.p[metric])));
            }
        }
        let cells = Cell::mark_choosers(cells, &rival.choosers);
        rows.push((format!("against {}", rival.name), cells));
    }
    rows
}

fn of_comparison(analysis: &Analysis, extent: Extent) -> Table {
    let study = &analysis.study;
    let standings = &analysis.standings;
    let mut last_columns = vec!["dev length", "runs"];
    if results::shows_decoded(study) {
        last_columns.push("decoded");
    }
    let mut table = empty_table(study, "system", &last_columns);
    table.meaning_of_significant = results::meaning_of_significant(analysis);
    if study.count_distinct_results() > study.methods.len() {
        table
            .notes
            .push("± is the standard deviation over runs.".to_owned());
    }
    table.notes.extend(describe::corrections(study));

    let judged = standings.by_set[..extent.sets].iter();
    let mut sets: Vec<usize> = judged.map(|standing| standing.set).collect();
    if sets.is_empty() {
        // With no scores by sentence nothing was judged, but the development scores are known.
        sets.push(0);
    }
    for set in sets {
        let mut rows = Vec::new();
        for (position, system) in standings.systems.iter().enumerate() {
            let mut cells = results::marked_scores(analysis, position, set);
            // The last columns are the same for every set, so the first set alone has them.
            if table.rows.is_empty() {
                cells.push(results::length_cell(study, system));
                cells.extend(results::cost_cells(study, system));
            }
            rows.push((system.name.clone(), cells));
        }
        add_group(&mut table, &format!("on {}", study.sets[set].name), rows);
    }
    table
}
