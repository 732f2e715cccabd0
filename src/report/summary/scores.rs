//! The tables `scores` and `decodes` give the scores on every set, with no significance tests.

use super::results::NOTE_ON_LENGTH;
use crate::analysis::{EvaluationSet, StudiedRun, Study};
use crate::report::table::{Cell, Mark, Name, Table, TitledTable};

/// Gives the `first` columns, and then a column for each metric on each set.
fn header_with_scores(study: &Study, first: &[&str]) -> Vec<Name> {
    let mut header: Vec<Name> = first.iter().map(Name::from).collect();
    for set in &study.sets {
        header
            .extend(Name::of_metrics(study.metrics_and_judges()).map(|name| name.under(&set.name)));
    }
    header
}

/// Gives each method a row for its selected points, and with several metrics a row for its best
/// points on each.
pub fn by_method(study: &Study) -> TitledTable {
    let metrics = study.metrics();
    let mut rows = Vec::new();
    for method in 0..study.methods.len() {
        rows.push(method_row(
            study,
            method,
            "selected".into(),
            &study.sets,
            |own| own.selected,
        ));
        if metrics.len() == 1 {
            continue;
        }
        for (metric, typed) in metrics.names().iter().enumerate() {
            let name = Name::new(
                format!("best {typed}"),
                format!("best {}", metrics.title(metric)),
            );
            rows.push(method_row(
                study,
                method,
                name,
                study.frontier_sets(),
                |own| own.best_on(metric),
            ));
        }
    }
    let mut header = header_with_scores(study, &["method", "point", "runs"]);
    header.push(Name::from("length").under(&study.development().name));
    let title =
        "The selected point, and the best on each metric: mean ± standard deviation over runs";
    let mut table = Table::named(header, rows).with_column_of_estimates();
    table.notes.push(NOTE_ON_LENGTH.to_owned());
    TitledTable {
        is_detail: metrics.len() == 1,
        ..TitledTable::new("scores", title, table)
    }
}

/// Gives the mean scores of the point that `choose` picks from each of a method's runs. That
/// point has translated the `sets`, which are the first of the study's.
fn method_row(
    study: &Study,
    method: usize,
    point: Name,
    sets: &[EvaluationSet],
    choose: impl Fn(&StudiedRun) -> usize,
) -> Vec<Cell> {
    let metrics = study.metrics_and_judges();
    let runs = study.distinct_runs(method, sets, |studied| vec![choose(studied)]);
    let mut cells = vec![
        Cell::from(&study.methods[method]),
        Cell::Named(point),
        Cell::Count(runs.len()),
    ];
    let is_estimated = |set| runs.iter().any(|own| own.is_estimated(choose(own), set));
    let choosers = runs
        .iter()
        .flat_map(|own| own.run.choosers(choose(own)))
        .collect();
    for set in sets {
        let mut means = Vec::new();
        for metric in 0..metrics.len() {
            let scores: Vec<f64> = runs
                .iter()
                .map(|studied| studied.output(choose(studied), set).scores_with_judges()[metric])
                .collect();
            let mean = Cell::mean(&scores, metrics.display_scale(metric));
            means.push(mean.marked_if(is_estimated(set), Mark::Estimated));
        }
        cells.extend(Cell::mark_choosers(means, &choosers));
    }
    let untranslated = study.sets.len() - sets.len();
    cells.extend(vec![Cell::Empty; untranslated * metrics.len()]);
    let ratios: Vec<f64> = runs
        .iter()
        .map(|studied| studied.run.decodes()[choose(studied)].length_ratio)
        .collect();
    let length = Cell::mean(&ratios, 1.0);
    cells.push(length.marked_if(is_estimated(study.development()), Mark::Estimated));
    cells
}

pub fn by_decode(study: &Study) -> TitledTable {
    let mut header = header_with_scores(study, &["method", "run", "iteration"]);
    header.extend(["length", "origin", "note"].map(Name::from));
    let mut rows = Vec::new();
    for studied in &study.runs {
        for iteration in 0..studied.run.decodes().len() {
            rows.push(decode_row(study, studied, iteration));
        }
    }
    let table = Table::named(header, rows).with_column_of_estimates();
    TitledTable {
        is_detail: true,
        ..TitledTable::new("decodes", "Every point", table)
    }
}

fn decode_row(study: &Study, studied: &StudiedRun, iteration: usize) -> Vec<Cell> {
    let metrics = study.metrics_and_judges();
    let choosers = studied.run.choosers(iteration);
    let decode = &studied.run.decodes()[iteration];
    let mut cells = vec![
        Cell::from(&study.methods[studied.method]),
        Cell::Count(studied.number),
        Cell::Count(iteration),
    ];
    for set in &study.sets {
        let is_estimated = studied.is_estimated(iteration, set);
        match studied.scores_with_judges(iteration, set) {
            Some(scores) => {
                let scores = Cell::of_point(metrics, &scores, is_estimated);
                cells.extend(Cell::mark_choosers(scores, &choosers));
            }
            None => cells.extend(vec![Cell::Empty; metrics.len()]),
        }
    }
    let mut origin = decode.origin.to_string();
    if decode.estimated {
        origin += " (estimated)";
    }
    let note = if studied.selected == iteration {
        "selected"
    } else if studied.frontier.contains(&iteration) {
        "pareto"
    } else {
        ""
    };
    let name = studied.names.describe(iteration).unwrap_or_default();
    cells.extend([
        Cell::plain(decode.length_ratio, 3).marked_if(decode.estimated, Mark::Estimated),
        origin.into(),
        Cell::Named(Name::new(note, name)),
    ]);
    cells
}
