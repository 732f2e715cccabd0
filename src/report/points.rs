//! This file lists a run's decodes, for programs and for people. Unlike a report, it reads no
//! translations, but for those of test sets that judges have scored.

use super::describe;
use super::screen;
use super::table::{Cell, Mark, Name, Table};
use crate::analysis::PointNames;
use crate::metric::MetricSet;
use crate::run::{Run, results};
use crate::search::Expected;
use serde_json::{Map, Value, json};
use std::collections::BTreeSet;

/// Describes every decode. `selected` is the iteration that the user asked for.
pub fn json(run: &Run, selected: Option<usize>) -> Value {
    let frontier = run.frontier();
    let mut points = Vec::new();
    for (iteration, decode) in run.decodes().iter().enumerate() {
        points.push(json!({
            "iteration": iteration,
            "scores": decode.scores,
            "pareto": frontier.contains(&iteration),
            "selected": selected == Some(iteration),
            "length_ratio": decode.length_ratio,
            "origin": decode.origin.to_string(),
            "decoder_seconds": decode.seconds.decoder,
            "pmo_seconds": decode.seconds.pmo,
            "estimated": decode.estimated,
            "expected": run.expected(iteration).map(expected_json),
            "test": test_scores(run, iteration),
            "judged": { "scores": decode.judged, "test": judged_test_scores(run, iteration) },
            "chosen_by": names_of(run.metrics(), &run.choosers(iteration)),
        }));
    }
    json!({
        "metrics": run.metrics().typed_names(),
        "judges": run.metrics().judge_names(),
        "signatures": run.manifest.signatures,
        "points": points,
        "result": run.selected().ok(),
        "passes": run.manifest.passes(),
        "loads": run.manifest.loads(),
        "expects_harm": run.manifest.forecast.as_ref().map(|forecast| forecast.expects_harm),
        "sparse_penalty": run.manifest.forecast.as_ref().and_then(|known| known.sparse_penalty),
    })
}

/// Gives a point's scores under the name of each test set that it has translated.
fn test_scores(run: &Run, iteration: usize) -> Map<String, Value> {
    let mut by_set = Map::new();
    for set in run.manifest.held_out.set_names() {
        if let Ok(weights) = run.weights(iteration)
            && let Some(scores) = run.tested(set).scores(&weights)
        {
            let own = |at: usize| run.metrics().has_score_on(at, set).then_some(scores[at]);
            by_set.insert(set.to_owned(), (0..scores.len()).map(own).collect());
        }
    }
    by_set
}

/// Gives the judges' scores of a point under the name of each test set that it has translated.
fn judged_test_scores(run: &Run, iteration: usize) -> Map<String, Value> {
    let mut by_set = Map::new();
    for set in run.manifest.held_out.set_names() {
        if run.metrics().has_judges()
            && let Ok(weights) = run.weights(iteration)
            && let Ok(Some(output)) = run.tested(set).output(&weights)
        {
            by_set.insert(set.to_owned(), json!(output.judged));
        }
    }
    by_set
}

/// Gives the names of the metrics and judges at these positions.
pub(super) fn names_of(metrics: &MetricSet, positions: &BTreeSet<usize>) -> Value {
    let names = metrics.with_judges().typed_names();
    positions.iter().map(|&at| names[at].as_str()).collect()
}

/// Gives a point's scores on the development set, then those of its judges, with their marks.
pub(super) fn score_cells(run: &Run, iteration: usize) -> Vec<Cell> {
    let decode = &run.decodes()[iteration];
    let metrics = run.metrics().with_judges();
    let scores = Cell::of_point(metrics, &decode.scores_with_judges(), decode.estimated);
    Cell::mark_choosers(scores, &run.choosers(iteration))
}

pub(super) fn expected_json(expected: &Expected) -> Value {
    let intervals = |centres: &[f64], margins: &[f64]| -> Vec<[f64; 2]> {
        centres
            .iter()
            .zip(margins)
            .map(|(centre, margin)| [centre - margin, centre + margin])
            .collect()
    };
    json!({
        "scores": expected.scores,
        "intervals": intervals(&expected.scores, &expected.margins),
        "changes": expected.changes,
        "change_intervals": intervals(&expected.changes, &expected.change_margins),
    })
}

/// Gives the table of points, and says what to expect of the selected one.
pub fn summary(run: &Run, selected: Option<usize>, all: bool) -> String {
    let mut text = table(run, selected, all).to_string();
    if let Some(iteration) = selected
        && let Some(forecast) = describe::forecast(run, iteration)
    {
        for line in screen::wrap_fact(&forecast.to_string()) {
            text += &format!("{line}\n");
        }
    }
    text
}

/// Makes a table of the start, followed by the points that `PointRows::stands_out` picks, from the
/// best on the first metric down. With `all`, it lists every point in order of iteration.
/// `selected` is the iteration that the user asked for.
pub fn table(run: &Run, selected: Option<usize>, all: bool) -> Table {
    let points = PointRows {
        run,
        names: PointNames::of(run),
        frontier: run.frontier(),
        offered: run.offered_points(),
        result: run.selected().ok(),
        chosen: selected,
    };
    let gains = run.gains();
    let mut shown: Vec<usize> = (0..gains.len()).collect();
    if !all {
        shown.retain(|&iteration| points.stands_out(iteration));
        shown.sort_by(|&a, &b| gains[b][0].total_cmp(&gains[a][0]));
        // The sort is stable, so this only moves the start to the top.
        shown.sort_by_key(|&iteration| iteration != 0);
    }
    let rows = shown.into_iter().map(|iteration| points.row(iteration));
    Table::named(points.header(), rows.collect()).with_column_of_estimates()
}

/// The rows of the table of points are made from these values.
struct PointRows<'a> {
    run: &'a Run,
    names: PointNames<'a>,
    frontier: Vec<usize>,
    /// These iterations have a file in `frontier/`.
    offered: BTreeSet<usize>,
    /// The run itself selects this iteration.
    result: Option<usize>,
    /// The user asked for this iteration.
    chosen: Option<usize>,
}

impl PointRows<'_> {
    fn stands_out(&self, iteration: usize) -> bool {
        iteration == 0
            || self.offered.contains(&iteration)
            || self.result == Some(iteration)
            || self.chosen == Some(iteration)
    }

    fn header(&self) -> Vec<Name> {
        let metrics = self.run.metrics();
        let mut header = vec![Name::from("iteration"), Name::from("point")];
        header.extend(Name::of_metrics(metrics.with_judges()));
        if self.run.manifest.forecast.is_some() {
            header.extend(Name::of_metrics(metrics).map(|name| name.under("expected")));
        }
        header.extend(["length", "note", "file"].map(Name::from));
        header
    }

    fn row(&self, iteration: usize) -> Vec<Cell> {
        let metrics = self.run.metrics();
        let decode = &self.run.decodes()[iteration];
        let name = self.names.describe(iteration).unwrap_or_default();
        let mut cells = vec![Cell::Count(iteration), name.into()];
        cells.extend(score_cells(self.run, iteration));
        if let Some(expected) = self.run.expected(iteration) {
            cells.extend(Cell::of_metrics(metrics, &expected.scores));
        } else if self.run.manifest.forecast.is_some() {
            cells.extend(vec![Cell::Empty; metrics.len()]);
        }
        let length = Cell::plain(decode.length_ratio, 3);
        cells.push(length.marked_if(decode.estimated, Mark::Estimated));
        // People can tell the other notes from the point's name and from the marks.
        let notes = self.notes(iteration);
        let mut shown = notes.clone();
        shown.retain(|note| ["pareto", "chosen"].contains(note));
        cells.push(Cell::Named(Name::new(notes.join(", "), shown.join(", "))));
        cells.push(self.file(iteration).into());
        cells
    }

    fn notes(&self, iteration: usize) -> Vec<&'static str> {
        let mut notes = Vec::new();
        if iteration == 0 {
            notes.push("start");
        }
        if self.frontier.contains(&iteration) {
            notes.push("pareto");
        }
        if self.result == Some(iteration) {
            notes.push("selected");
        } else if self.chosen == Some(iteration) {
            notes.push("chosen");
        }
        if self.run.decodes()[iteration].estimated {
            notes.push("estimated");
        }
        notes
    }

    /// Names the file of a point that the run offers, if it has been written.
    fn file(&self, iteration: usize) -> String {
        let file = results::frontier_file(self.run, iteration);
        if self.offered.contains(&iteration) && self.run.folder.join(&file).exists() {
            file.display().to_string()
        } else {
            String::new()
        }
    }
}
