//! This file charts each method's decodes and frontier, for each set and each pair of metrics.

use super::close_view::{CloseView, ORACLE};
use super::parts::{decode_link, metric_axis, metric_pairs, shown_score};
use crate::analysis::{EvaluationSet, Study, frontiers};
use crate::metric::Scores;
use crate::objective::pareto;
use crate::report::chart::{Marker, Plot, PlotPoint, PlotSeries};

pub fn plots(study: &Study) -> Vec<Plot> {
    let mut views = Vec::new();
    for set in &study.sets {
        for metrics in metric_pairs(study) {
            if !frontiers::has_scores(study, set, metrics) {
                continue;
            }
            let whole = FrontierChart {
                study,
                set,
                metrics,
            }
            .plot();
            let lower_is_better = metrics.map(|metric| study.metrics().lower_is_better(metric));
            let close = CloseView::of(&whole, lower_is_better);
            views.push((whole, close));
        }
    }
    // Either all charts get a close view or none does, so that on the page each close view stands
    // beside the chart that it enlarges.
    let shows_close_views = views.iter().any(|(_, close)| close.is_needed());
    let mut plots = Vec::new();
    for (whole, close) in views {
        plots.push(whole);
        if shows_close_views {
            plots.push(close.plot);
        }
    }
    plots
}

struct FrontierChart<'a> {
    study: &'a Study<'a>,
    set: &'a EvaluationSet,
    /// These are the positions of the metrics on the x and y axes.
    metrics: [usize; 2],
}

impl FrontierChart<'_> {
    fn plot(&self) -> Plot {
        let study = self.study;
        let set = self.set;
        let methods = study.methods.len();
        let mut series: Vec<_> = (0..methods).map(|at| self.method_series(at)).collect();
        let untuned = study.untuned();
        let mut reference = study.reference_name().to_owned();
        if !study.reference_is_given && untuned.is_estimated(0, set) {
            reference += " (estimated)";
        }
        series.push(self.lone_point(&reference, 0, &set.reference_point, Marker::Cross));
        for (at, (name, output)) in set.baselines.iter().enumerate() {
            series.push(self.lone_point(name, methods + at, &output.scores, Marker::Solid));
        }
        if !set.is_test && !study.oracle().is_empty() {
            series.push(self.oracle_series());
            let studied = &study.runs[0];
            if let Some(expected) = studied.run.expected(studied.selected) {
                series.push(self.lone_point("cross-validated", 2, &expected.scores, Marker::Solid));
            }
        }
        let caption = if set.is_test && !study.tests_frontiers {
            format!("Each run's selected point, on {}", set.name)
        } else if set.is_test {
            format!("Each run's development frontier, on {}", set.name)
        } else {
            "Every point, on the development set".to_owned()
        };
        let [x, y] = self.metrics;
        Plot {
            name: format!("frontier-{}-{}-{}", set.name, x + 1, y + 1),
            caption,
            x: metric_axis(study, x, &set.name),
            y: metric_axis(study, y, &set.name),
            series,
            meanings: vec![
                (Marker::Hollow, "other points"),
                (Marker::Ringed, "selected"),
            ],
        }
    }

    fn coordinates(&self, scores: &Scores) -> (f64, f64) {
        let [x, y] = self.metrics.map(|at| shown_score(self.study, scores, at));
        (x, y)
    }

    fn lone_point(&self, name: &str, style: usize, scores: &Scores, marker: Marker) -> PlotSeries {
        let (x, y) = self.coordinates(scores);
        PlotSeries {
            name: name.to_owned(),
            style,
            line: Vec::new(),
            points: vec![PlotPoint::new(x, y, marker)],
        }
    }

    fn method_series(&self, method: usize) -> PlotSeries {
        let study = self.study;
        let runs = study.runs_of(method);
        let shows_frontier = study.tests_frontiers || !self.set.is_test;
        let mut frontier = Vec::new();
        if shows_frontier {
            frontier = frontiers::joint(study, &runs);
        }
        let mut points = Vec::new();
        for studied in &runs {
            for iteration in 0..studied.run.decodes().len() {
                let Some(scores) = studied.scores(iteration, self.set) else {
                    continue;
                };
                if !shows_frontier && iteration != studied.selected {
                    continue;
                }
                let is_on_frontier = frontier.iter().any(|member| {
                    member.studied.number == studied.number && member.iteration == iteration
                });
                let marker = if !study.is_comparison && iteration == studied.selected {
                    Marker::Ringed
                } else if is_on_frontier || !shows_frontier {
                    Marker::Solid
                } else {
                    Marker::Hollow
                };
                let (x, y) = self.coordinates(scores);
                points.push(PlotPoint {
                    decode: Some(decode_link(study, studied, iteration)),
                    is_estimated: studied.is_estimated(iteration, self.set),
                    ..PlotPoint::new(x, y, marker)
                });
            }
        }
        let name = if study.is_comparison {
            &study.methods[method]
        } else {
            "frontier"
        };
        let scores: Vec<&Scores> = frontier.iter().map(|own| own.scores(self.set)).collect();
        PlotSeries {
            name: name.to_owned(),
            style: method,
            line: staircase(&self.corners(&scores)),
            points,
        }
    }

    fn oracle_series(&self) -> PlotSeries {
        let corners = self.corners(&Vec::from_iter(self.study.oracle()));
        let points = corners
            .iter()
            .map(|&(x, y)| PlotPoint::new(x, y, Marker::Solid));
        PlotSeries {
            name: ORACLE.to_owned(),
            style: 1,
            line: staircase(&corners),
            points: points.collect(),
        }
    }

    /// Gives the coordinates of the points that no other dominates on the chart's two metrics, in
    /// order from the worst on the x axis to the best.
    fn corners(&self, points: &[&Scores]) -> Vec<(f64, f64)> {
        let metrics = self.study.metrics();
        let gains: Vec<[f64; 2]> = points
            .iter()
            .map(|scores| self.metrics.map(|at| metrics.gain(at, scores[at])))
            .collect();
        let mut members = pareto::frontier(&gains);
        members.sort_by(|&a, &b| gains[a][0].total_cmp(&gains[b][0]));
        members
            .into_iter()
            .map(|at| self.coordinates(points[at]))
            .collect()
    }
}

/// Joins the corners of a frontier by steps, which gives the edge of the area that it dominates.
fn staircase(corners: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let mut line: Vec<(f64, f64)> = Vec::new();
    for &(x, y) in corners {
        if let Some(&(previous_x, _)) = line.last() {
            line.push((previous_x, y));
        }
        line.push((x, y));
    }
    line
}
