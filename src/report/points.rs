//! A run's decodes, for programs and for people.

use super::table::{Cell, Name, Table};
use crate::metric::MetricSet;
use crate::run::{Run, results};
use crate::search::{Expected, TEST_SENTENCES};
use serde_json::{Map, Value, json};
use std::fmt::Display;

/// The keys are a stable interface: add to them, but never rename or remove one.
pub fn json(run: &Run, selected: Option<usize>) -> Value {
    let frontier = run.frontier();
    let point = |(iteration, decode): (usize, &crate::run::Decode)| {
        json!({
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
        })
    };
    let points: Vec<Value> = run.decodes().iter().enumerate().map(point).collect();
    json!({
        "metrics": run.metrics().typed_names(),
        "signatures": run.manifest.signatures,
        "points": points,
        "result": run.selected().ok(),
        "passes": run.manifest.passes(),
        "expects_harm": run.manifest.forecast.as_ref().map(|forecast| forecast.expects_harm),
    })
}

/// By the name of each test set that this point has translated.
fn test_scores(run: &Run, iteration: usize) -> Map<String, Value> {
    let of_set = |set: &str| {
        let scores = run.tested(set).scores(&run.weights(iteration).ok()?)?;
        Some((set.to_owned(), json!(scores)))
    };
    run.manifest
        .held_out
        .set_names()
        .filter_map(of_set)
        .collect()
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

/// Each metric's title, followed by what `describe` gives for its position.
pub fn describe_each<T: Display>(metrics: &MetricSet, describe: impl Fn(usize) -> T) -> String {
    Vec::from_iter((0..metrics.len()).map(|at| format!("{} {}", metrics.title(at), describe(at))))
        .join(", ")
}

/// `BLEU 31.20, RIBES 81.44`
pub fn describe_scores(metrics: &MetricSet, scores: &[f64]) -> String {
    describe_each(metrics, |at| Cell::of_metric(metrics, at, scores[at]))
}

pub(super) fn expectation_label(folds: usize) -> String {
    format!("expected on new text, by {folds}-fold cross-validation")
}

/// What a point is expected to score on new text: a label, and the scores.
pub(super) fn expectation(run: &Run, iteration: usize) -> Option<(String, String)> {
    let folds = run.manifest.forecast.as_ref()?.folds;
    let expected = run.expected(iteration)?;
    let has_intervals = !expected.margins.is_empty();
    let describe = |at: usize| {
        let scale = run.metrics().display_scale(at);
        let margin = |margins: &[f64]| {
            margins
                .get(at)
                .map(|margin| format!(" ± {:.2}", scale * margin))
                .unwrap_or_default()
        };
        let score = format!(
            "{:.2}{}",
            scale * expected.scores[at],
            margin(&expected.margins)
        );
        if iteration == 0 {
            return score;
        }
        format!(
            "{score} ({:+.2}{} against the start)",
            scale * expected.changes[at],
            margin(&expected.change_margins)
        )
    };
    let mut text = describe_each(run.metrics(), describe);
    if has_intervals {
        text += &format!("; 90% intervals for {TEST_SENTENCES} sentences");
    }
    Some((expectation_label(folds), text))
}

/// The same in a sentence.
pub fn describe_expected(run: &Run, iteration: usize) -> Option<String> {
    expectation(run, iteration).map(|(label, scores)| format!("{label}: {scores}"))
}

/// The table, and what to expect of the selected point.
pub fn summary(run: &Run, selected: Option<usize>, all: bool) -> String {
    let expected = selected.and_then(|iteration| describe_expected(run, iteration));
    format!(
        "{}{}",
        table(run, selected, all),
        expected.map(|line| line + "\n").unwrap_or_default()
    )
}

/// The start, and then the frontier from the best on the first metric down; or with `all`, every
/// decode in turn.
pub fn table(run: &Run, selected: Option<usize>, all: bool) -> Table {
    let frontier = run.frontier();
    let gains = run.gains();
    let result = run.selected().ok();
    let mut shown: Vec<usize> = (0..gains.len())
        .filter(|&at| {
            all || at == 0 || frontier.contains(&at) || [selected, result].contains(&Some(at))
        })
        .collect();
    if !all {
        shown.sort_by(|&a, &b| {
            (b == 0)
                .cmp(&(a == 0))
                .then(gains[b][0].total_cmp(&gains[a][0]))
        });
    }
    let forecast = Name::of_metrics(run.metrics()).filter(|_| run.manifest.forecast.is_some());
    let forecast: Vec<Name> = forecast.map(|name| name.under("expected")).collect();
    let row = |iteration: usize| {
        let decode = &run.decodes()[iteration];
        let file = Some(results::frontier_file(run, iteration))
            .filter(|file| frontier.contains(&iteration) && run.folder.join(file).exists());
        let notes = [
            (iteration == 0, "start"),
            (frontier.contains(&iteration), "pareto"),
            (result == Some(iteration), "selected"),
            (selected == Some(iteration) && selected != result, "chosen"),
            (decode.estimated, "estimated"),
        ];
        let notes: Vec<&str> = notes
            .into_iter()
            .filter_map(|(holds, note)| holds.then_some(note))
            .collect();
        let rest = [
            Cell::plain(decode.length_ratio, 3),
            notes.join(", ").into(),
            file.map(|file| file.display().to_string())
                .unwrap_or_default()
                .into(),
        ];
        let mut cells = vec![Cell::Count(iteration)];
        cells.extend(Cell::of_metrics(run.metrics(), &decode.scores));
        cells.extend(
            run.expected(iteration)
                .iter()
                .flat_map(|expected| Cell::of_metrics(run.metrics(), &expected.scores)),
        );
        cells.resize(1 + run.metrics().len() + forecast.len(), Cell::Empty);
        cells.into_iter().chain(rest).collect()
    };
    let names = Name::of_metrics(run.metrics()).chain(forecast.iter().cloned());
    let header = [Name::from("iteration")]
        .into_iter()
        .chain(names)
        .chain(["length", "note", "file"].map(Name::from));
    Table::named(header.collect(), shown.into_iter().map(row).collect())
}
