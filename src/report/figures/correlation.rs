//! This file plots the selected point's scores by sentence, for each pair of metrics.

use super::parts::{metric_axis, metric_pairs, shown_score};
use crate::analysis::Study;
use crate::metric::Scores;
use crate::report::chart::{Marker, Plot, PlotPoint, PlotSeries};
use crate::stats;

/// More points than this would only blacken a scatter plot.
const MAX_SENTENCES_DRAWN: usize = 1500;

pub fn plots(study: &Study) -> Vec<Plot> {
    if !study.development().has_sentence_scores {
        return Vec::new();
    }
    let studied = &study.runs[0];
    let rows = &studied.development[&studied.selected].rows;
    let sentences: Vec<Scores> = rows
        .iter()
        .map(|row| study.metrics().reported_sentence_scores(row))
        .collect();
    let mut plots = Vec::new();
    for pair in metric_pairs(study) {
        // Metrics on two sets have no sentence in common, and get no plot.
        let mut shared = sentences.clone();
        shared.retain(|scores| pair.iter().all(|&metric| !scores[metric].is_nan()));
        if !shared.is_empty() {
            plots.push(plot(study, &shared, pair));
        }
    }
    plots
}

fn plot(study: &Study, sentences: &[Scores], [x, y]: [usize; 2]) -> Plot {
    let column = |metric: usize| -> Vec<f64> {
        let shown = |scores: &Scores| shown_score(study, scores, metric);
        sentences.iter().map(shown).collect()
    };
    let xs = column(x);
    let ys = column(y);
    let drawn = (0..sentences.len()).step_by(sentences.len().div_ceil(MAX_SENTENCES_DRAWN));
    let series = PlotSeries {
        points: drawn
            .map(|at| PlotPoint::new(xs[at], ys[at], Marker::Faint))
            .collect(),
        ..PlotSeries::default()
    };
    let studied = &study.runs[0];
    let mut point = study.point_name(studied, studied.selected);
    if studied.is_estimated(studied.selected, study.development()) {
        point += ", estimated";
    }
    let correlation = stats::correlation(&xs, &ys);
    Plot {
        name: format!("correlation-{}-{}", x + 1, y + 1),
        caption: format!("Pearson's r = {correlation:.2}, over the sentences; {point}"),
        x: metric_axis(study, x, "sentence"),
        y: metric_axis(study, y, "sentence"),
        series: vec![series],
        meanings: Vec::new(),
    }
}
