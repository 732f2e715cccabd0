//! The table `oracle` puts a reranker's result between its start and the most that its list could
//! give.

use crate::analysis::Study;
use crate::metric::Scores;
use crate::report::table::{Cell, Name, Table, TitledTable};

/// Gives no table unless the study is of a single reranker.
pub fn table(study: &Study) -> Option<TitledTable> {
    if study.oracle().is_empty() {
        return None;
    }
    let metrics = study.metrics();
    let studied = &study.runs[0];
    let row = |name: Name, scores: &Scores| {
        let mut cells = vec![Cell::Named(name)];
        cells.extend(Cell::of_metrics(metrics, scores));
        cells
    };
    let start = &studied.development[&0].scores;
    let tuned = &studied.development[&studied.selected].scores;
    let mut rows = vec![
        row(study.reference_name().into(), start),
        row("tuned, on the tuning list".into(), tuned),
    ];
    if let Some(forecast) = &studied.run.manifest.forecast
        && let Some(expected) = forecast.of_point(studied.selected)
    {
        let folds = forecast.folds;
        let label = format!("expected on new text ({folds}-fold cross-validation)");
        rows.push(row(label.into(), &expected.scores));
    }
    for (metric, typed) in metrics.names().iter().enumerate() {
        let gain = |scores: &Scores| metrics.gain(metric, scores[metric]);
        let best = study
            .oracle()
            .iter()
            .max_by(|a, b| gain(a).total_cmp(&gain(b)))?;
        let mut label = format!("oracle for {}", metrics.title(metric));
        let is_sampled = studied.run.plan.method.sampled_share(metrics).is_some();
        if is_sampled && metrics.weighted_sum(&metrics.only(metric)).is_costly() {
            label += ", within its scored sample";
        }
        rows.push(row(Name::new(format!("oracle for {typed}"), label), best));
    }
    let mut header = vec![Name::from("choice")];
    header.extend(Name::of_metrics(metrics));
    let title = "What to expect, and what the list could give at best";
    Some(TitledTable::new(
        "oracle",
        title,
        Table::named(header, rows),
    ))
}
