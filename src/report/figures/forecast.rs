//! This file charts a single run's curve: what each of its points is expected to gain on new text,
//! with the intervals.

use super::parts::{decode_link, metric_axis, metric_pairs, shown_score};
use crate::analysis::Study;
use crate::metric::Gains;
use crate::objective::pareto;
use crate::report::chart::{Axis, Marker, Plot, PlotPoint, PlotSeries};
use crate::search::{Expected, TEST_SENTENCES};

/// Gives a chart for each pair of metrics. A lone metric is drawn over the iterations.
pub fn plots(study: &Study) -> Vec<Plot> {
    let points = forecast_points(study);
    if points.iter().all(|&(iteration, _)| iteration == 0) {
        return Vec::new();
    }
    if study.metrics().len() == 1 {
        return vec![plot(study, &points, None, 0)];
    }
    let pairs = metric_pairs(study).into_iter();
    pairs
        .map(|[x, y]| plot(study, &points, Some(x), y))
        .collect()
}

/// Lists the points to draw, with their forecasts. Among several metrics the start is left out
/// unless it is selected, since it lies at zero and would squeeze the curve into a corner.
fn forecast_points<'a>(study: &'a Study) -> Vec<(usize, &'a Expected)> {
    if study.is_comparison {
        return Vec::new();
    }
    let studied = &study.runs[0];
    let mut iterations = studied.run.offered_points();
    if study.metrics().len() == 1 {
        iterations.insert(0);
    } else {
        iterations.remove(&0);
    }
    iterations.insert(studied.selected);
    let mut points = Vec::new();
    for iteration in iterations {
        if let Some(expected) = studied.run.expected(iteration) {
            points.push((iteration, expected));
        }
    }
    points
}

/// Gives the expected change of one metric and its margin, in the scale that people see.
fn change_and_margin(study: &Study, expected: &Expected, metric: usize) -> (f64, f64) {
    let change = shown_score(study, &expected.changes, metric);
    if expected.change_margins.is_empty() {
        return (change, 0.0);
    }
    (change, shown_score(study, &expected.change_margins, metric))
}

/// `across` and `up` are the metrics on the axes. Without `across`, that axis has the iterations.
fn plot(study: &Study, points: &[(usize, &Expected)], across: Option<usize>, up: usize) -> Plot {
    let studied = &study.runs[0];
    let mut series = PlotSeries::default();
    for &(iteration, expected) in points {
        let (x, x_margin) = match across {
            Some(metric) => change_and_margin(study, expected, metric),
            None => (iteration as f64, 0.0),
        };
        let (y, y_margin) = change_and_margin(study, expected, up);
        let marker = if iteration == studied.selected {
            Marker::Ringed
        } else {
            Marker::Solid
        };
        series.points.push(PlotPoint {
            decode: Some(decode_link(study, studied, iteration)),
            is_estimated: studied.run.decodes()[iteration].estimated,
            margins: [x_margin, y_margin],
            ..PlotPoint::new(x, y, marker)
        });
    }
    // A line joins the points that no other is expected to beat. With three metrics or more they
    // lie on a surface, and get none.
    if study.metrics().len() == 2 {
        let gains: Vec<Gains> = points
            .iter()
            .map(|(_, expected)| study.metrics().gains(&expected.scores))
            .collect();
        for position in pareto::frontier(&gains) {
            let point = &series.points[position];
            series.line.push((point.x, point.y));
        }
        series.line.sort_by(|a, b| a.0.total_cmp(&b.0));
    }

    let mut caption = format!("Expected on new text, against {}", study.untuned_name());
    if series.points.iter().any(|point| point.margins[1] > 0.0) {
        caption += &format!("; the bars are 90% intervals for {TEST_SENTENCES} sentences");
    }
    let axis = |metric: usize| metric_axis(study, metric, "change in");
    let (name, x) = match across {
        Some(metric) => (format!("curve-{}-{}", metric + 1, up + 1), axis(metric)),
        None => ("curve-1".to_owned(), Axis::counting("iteration")),
    };
    Plot {
        name,
        caption,
        x,
        y: axis(up),
        series: vec![series],
        meanings: vec![(Marker::Ringed, "selected")],
    }
}
