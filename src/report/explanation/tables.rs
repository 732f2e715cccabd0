//! This file makes the tables of an explanation.

use super::wording::{Wording, verdict_name, with_margin};
use crate::analysis::FrontierStretch;
use crate::report::table::{Cell, Table, TitledTable};
use crate::search::explain::{Influence, Refits};

/// A long table of features shows this many of most influence, and as many of least.
const FEATURES_AT_EACH_END: usize = 12;
/// The table of single values has at most this many rows.
const MAX_VALUES: usize = 16;
/// A stretch of the frontier shows this many of the values that move most.
const MAX_SHIFTS: usize = 5;

pub fn all(wording: &Wording) -> Vec<TitledTable> {
    let explanation = wording.explanation;
    let mut tables = vec![features(wording)];
    tables.extend(values(wording));
    tables.extend(sparse(wording));
    for stretch in &explanation.stretches {
        tables.push(shifts(wording, stretch));
    }
    if let Some(refits) = &explanation.refits {
        tables.extend(lengths(wording, refits));
        tables.extend(sizes(wording, refits));
    }
    tables
}

/// Weights have any scale, so those that four decimals would not suit get an exponent.
fn weight_text(weight: f64) -> String {
    if weight == 0.0 || (0.001..1000.0).contains(&weight.abs()) {
        format!("{weight:.4}")
    } else {
        format!("{weight:.1e}")
    }
}

fn percentage(share: f64) -> Cell {
    Cell::Figure(format!("{:.1}%", 100.0 * share))
}

const INFLUENCE_HEADER: [&str; 4] = ["feature", "weight", "influence", "changes"];

fn influence_cells(wording: &Wording, influence: &Influence) -> Vec<Cell> {
    let weight = match influence.weight {
        Some(weight) => weight_text(weight),
        None => format!("{} values", influence.width()),
    };
    vec![
        wording.name(influence.name()).into(),
        Cell::Figure(weight),
        Cell::plain(influence.size, 3),
        percentage(influence.changed),
    ]
}

fn loss_cells(refits: &Refits, feature: usize, has_edge: bool) -> Vec<Cell> {
    let Some(loss) = &refits.losses[feature] else {
        let mut cells = vec![Cell::Empty; 1 + usize::from(has_edge)];
        if refits.is_unused[feature] {
            cells.push("unused".into());
        } else {
            cells.push(Cell::Empty);
        }
        return cells;
    };
    let mut cells = vec![Cell::Figure(with_margin(&loss.loss))];
    cells.extend(loss.share_at_edge.map(percentage));
    if loss.pool_can_tell {
        cells.push(verdict_name(loss.loss.verdict).into());
    } else {
        cells.push("cannot tell".into());
    }
    cells
}

fn features(wording: &Wording) -> TitledTable {
    let features = &wording.explanation.features;
    let refits = wording.explanation.refits.as_ref();
    let has_edge = !wording.run.system.is_fixed_list();
    let mut rows = Vec::new();
    for (at, feature) in features.iter().enumerate() {
        if at >= FEATURES_AT_EACH_END && at + FEATURES_AT_EACH_END < features.len() {
            continue;
        }
        let mut cells = influence_cells(wording, &feature.whole);
        if let Some(refits) = refits {
            cells.extend(loss_cells(refits, at, has_edge));
        }
        rows.push(cells);
    }
    let mut header = INFLUENCE_HEADER.to_vec();
    let mut notes = vec![
        "Influence is weight times spread, where the whole model score has 1. Changes are the \
         sentences that get another translation when the weight is 0."
            .to_owned(),
    ];
    if let Some(refits) = refits {
        header.push("loss");
        notes.push(format!(
            "Loss is how much worse {} is on held-out sentences when the other weights are fitted \
             without the feature ({} folds, 95% interval).",
            wording.objective(),
            refits.folds
        ));
        if has_edge {
            header.push("at edge");
            notes.push(
                "At edge are the choices that then move to the lower half of the decoder's lists. \
                 If they are many, the feature seldom varies or the loss is large, the pool cannot \
                 tell the real loss, which is likely to be larger."
                    .to_owned(),
            );
        }
        header.push("verdict");
        if refits.is_unused.contains(&true) {
            notes.push(
                "The run's fits hold an unused feature at 0, so its worth is not measured."
                    .to_owned(),
            );
        }
    }
    if rows.len() < features.len() {
        let left_out = features.len() - rows.len();
        notes.push(format!(
            "`pmo explain --json` also has the {left_out} features of middling influence."
        ));
    }
    let mut table = Table::new(&header, rows);
    table.notes = notes;
    TitledTable::new("features", "Features, by influence", table)
}

fn influence_table(wording: &Wording, influences: &[&Influence]) -> Option<Table> {
    if influences.is_empty() {
        return None;
    }
    let rows = influences.iter().map(|own| influence_cells(wording, own));
    Some(Table::new(&INFLUENCE_HEADER, rows.collect()))
}

fn values(wording: &Wording) -> Option<TitledTable> {
    let features = wording.explanation.features.iter();
    let mut values: Vec<&Influence> = features.flat_map(|feature| &feature.values).collect();
    values.sort_by(|a, b| b.size.total_cmp(&a.size));
    let title = if values.len() > MAX_VALUES {
        format!("The {MAX_VALUES} leading values of the features that have several")
    } else {
        "The values of the features that have several".to_owned()
    };
    values.truncate(MAX_VALUES);
    let table = influence_table(wording, &values)?;
    Some(TitledTable::new("values", title, table))
}

fn sparse(wording: &Wording) -> Option<TitledTable> {
    let sparse: Vec<&Influence> = wording.explanation.sparse.iter().collect();
    let table = influence_table(wording, &sparse)?;
    let title = "The sparse features that count most";
    Some(TitledTable::new("sparse", title, table))
}

fn shifts(wording: &Wording, stretch: &FrontierStretch) -> TitledTable {
    let metrics = wording.run.metrics();
    let from = &wording.run.decodes()[stretch.from];
    let to = &wording.run.decodes()[stretch.to];
    let row = |name: &str, from: f64, to: f64, decimals: usize| {
        vec![
            wording.name(name).into(),
            Cell::plain(from, decimals),
            Cell::plain(to, decimals),
            Cell::Figure(format!("{:+.decimals$}", to - from)),
        ]
    };
    let mut rows = Vec::new();
    for metric in [0, stretch.metric] {
        let scale = metrics.display_scale(metric);
        let title = metrics.title(metric);
        rows.push(row(
            &title,
            scale * from.scores[metric],
            scale * to.scores[metric],
            2,
        ));
    }
    rows.push(row("length", from.length_ratio, to.length_ratio, 3));
    for shift in stretch.shifts.iter().take(MAX_SHIFTS) {
        rows.push(row(&shift.name, shift.from, shift.to, 3));
    }
    let header = [
        "what".to_owned(),
        format!("iteration {}", stretch.from),
        format!("iteration {}", stretch.to),
        "change".to_owned(),
    ];
    let mut table = Table::new(&header, rows);
    let meaning = "The features are those whose influence moves most, with their weight's sign.";
    table.notes.push(meaning.to_owned());
    if from.estimated || to.estimated {
        let caution = "A point that was not decoded has its estimated scores.";
        table.notes.push(caution.to_owned());
    }
    let title = format!(
        "What moves along the frontier, from the best {} to the best {}",
        metrics.title(0),
        metrics.title(stretch.metric)
    );
    TitledTable::new("shifts", title, table)
}

fn lengths(wording: &Wording, refits: &Refits) -> Option<TitledTable> {
    if refits.lengths.is_empty() {
        return None;
    }
    let metrics = wording.run.metrics();
    let mut rows = Vec::new();
    for length in &refits.lengths {
        let mut cells = vec![wording.name(&metrics.title(length.metric)).into()];
        for gain in [&length.whole, &length.by_length, &length.beyond_length] {
            cells.push(Cell::Figure(with_margin(gain)));
        }
        cells.push(match length.share() {
            Some(share) => Cell::Figure(format!("{:.0}%", 100.0 * share)),
            None => Cell::Empty,
        });
        rows.push(cells);
    }
    let header = ["metric", "gain", "by length", "beyond it", "length's share"];
    let mut table = Table::new(&header, rows);
    table.notes.push(format!(
        "The gain is that of a fit to the metric over a fit to {}, on held-out sentences and at \
         the length of the frontier's end. A gain within noise has no share.",
        metrics.title(0)
    ));
    let title = "How much of the trade-off is length alone";
    Some(TitledTable::new("lengths", title, table))
}

fn sizes(wording: &Wording, refits: &Refits) -> Option<TitledTable> {
    if refits.sizes.len() < 2 {
        return None;
    }
    let metrics = wording.run.metrics();
    let shown = *wording.fitted_metrics().first()?;
    let mut rows = Vec::new();
    for size in &refits.sizes {
        let gain = size.gain.as_ref().map(with_margin);
        rows.push(vec![
            Cell::Count(size.sentences),
            Cell::of_metric(metrics, shown, size.score),
            gain.map_or(Cell::Empty, Cell::Figure),
        ]);
    }
    let header = ["sentences", &wording.name(&metrics.title(shown)), "gain"];
    let mut table = Table::new(&header, rows);
    table.notes.push(format!(
        "The gain is that of {} over the row above.",
        wording.objective()
    ));
    let title = "Held-out scores by the number of sentences that a fit sees";
    Some(TitledTable::new("sizes", title, table))
}
