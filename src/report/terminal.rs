//! This file lays out the answer for a terminal: its table, its lines, and what to do next. What
//! does not fit on one screen is left to the report.

use super::answer;
use super::answer_table::{self, Extent, NAMING_COLUMNS};
use super::screen::{MAX_COLUMNS, from_current_folder, wrap, wrap_fact};
use super::table::Table;
use crate::analysis::{Analysis, Study, list_in_words};
use crate::exec::process;
use std::path::Path;
use unicode_width::UnicodeWidthStr;

const MAX_LINES: usize = 25;

/// Gives the answer as text. `page` is the report's page, if it was written.
pub fn text(analysis: &Analysis, page: Option<&Path>) -> String {
    let mut extent = Extent::whole(analysis);
    let mut lines = lay_out(analysis, page, extent);
    while lines.len() > MAX_LINES {
        if extent.shows_best_points {
            extent.shows_best_points = false;
        } else if extent.sets > 1 {
            extent.sets -= 1;
        } else {
            break;
        }
        lines = lay_out(analysis, page, extent);
    }
    lines.join("\n") + "\n"
}

fn lay_out(analysis: &Analysis, page: Option<&Path>, extent: Extent) -> Vec<String> {
    let study = &analysis.study;
    let mut table = answer_table::table(analysis, extent);
    let mut left_out = narrow(&mut table);
    for standing in &analysis.standings.by_set[extent.sets..] {
        left_out.push(format!("the set `{}`", study.sets[standing.set].name));
    }
    if !left_out.is_empty() {
        let note = format!("The report also has {}.", list_in_words(&left_out));
        table.notes.push(note);
    }
    let mut lines = table.aligned_lines();
    lines.extend(wrap(&table.terminal_remarks().join(" "), ""));
    lines.push(String::new());

    let folder = from_current_folder(&study.folder);
    let mut facts = Vec::new();
    for line in answer::lines(analysis, folder, extent.sets) {
        facts.push(line.to_string());
    }
    if let Some(page) = page {
        facts.push(format!("report: {}", from_current_folder(page).display()));
    }
    facts.push(format!("next: {}", next_step(study, folder)));
    for fact in facts {
        lines.extend(wrap_fact(&fact));
    }
    lines
}

/// Hides the last columns until the table fits, and gives their names. One metric always stays.
fn narrow(table: &mut Table) -> Vec<String> {
    let mut hidden = Vec::new();
    for column in (NAMING_COLUMNS + 1..table.header.len()).rev() {
        let lines = table.aligned_lines();
        if lines.iter().all(|line| line.width() <= MAX_COLUMNS) {
            break;
        }
        hidden.insert(0, table.header[column].to_string());
        table.header[column].hide();
    }
    hidden
}

fn next_step(study: &Study, folder: &Path) -> String {
    if !study.is_finished {
        return "wait for the end, or repeat the command with --continue if it has stopped".into();
    }
    if study.is_comparison {
        return "open the report; results-float.tex beside it is the table for a paper".into();
    }
    let mut folder = folder.display().to_string();
    if folder.is_empty() {
        folder.push('.');
    }
    let run = study.runs[0].run;
    if run.system.is_fixed_list() {
        let command = process::join(["pmo", "rerank", "--apply", &folder, "--nbest", "FILE"]);
        return format!("rerank a new list with `{command}`");
    }
    if run.offered_points().len() == 1 {
        return "translate with those weights".into();
    }
    let command = process::join(["pmo", "frontier", &folder]);
    format!("translate with those weights, or see the other points with `{command}`")
}
