//! This file charts how scores and costs change over the decodes of each run.

use super::parts::{decode_link, metric_axis, shown_score};
use crate::analysis::{StudiedRun, Study, frontiers};
use crate::report::chart::{Axis, Marker, Plot, PlotPoint, PlotSeries, span};
use crate::run::Decode;
use crate::stats;

/// With more runs than this, a curve has markers only at its selected point and its estimates.
const MAX_RUNS_MARKED: usize = 4;
/// If a part of an iteration took no more than this many seconds, it is taken to have been skipped,
/// and its time is left out of the chart.
const MIN_SECONDS: f64 = 1e-4;

pub fn learning_plots(study: &Study) -> Vec<Plot> {
    let mut points = study.runs.iter().flat_map(|studied| studied.run.decodes());
    let caution = if points.any(|point| point.estimated) {
        "; a curve's points are different trade-offs, and not steps of learning"
    } else {
        ""
    };
    let mut plots = Vec::new();
    for metric in 0..study.metrics().len() {
        plots.push(Plot {
            name: format!("learning-{}", metric + 1),
            caption: format!("{} of each point{caution}", study.metrics().title(metric)),
            y: metric_axis(study, metric, "dev"),
            ..by_iteration(study, |decode| shown_score(study, &decode.scores, metric))
        });
    }
    plots.push(hypervolume_plot(study));
    plots.push(Plot {
        name: "length".to_owned(),
        caption: "Output length over reference length".to_owned(),
        y: Axis::new("length ratio"),
        ..by_iteration(study, |decode| decode.length_ratio)
    });
    plots
}

pub fn cost_plots(study: &Study) -> Vec<Plot> {
    let frontier_sizes = Plot {
        name: "frontier-size".to_owned(),
        caption: "Pareto-optimal hypotheses per sentence, in the pool".to_owned(),
        y: Axis::new("hypotheses"),
        ..by_iteration(study, |decode| decode.frontier_size)
    };
    vec![frontier_sizes, time_plot(study)]
}

/// The hypervolume is drawn over the decoding that it cost, since iterations differ in cost.
fn hypervolume_plot(study: &Study) -> Plot {
    let point = |studied: &StudiedRun, iteration: usize| {
        let cost = studied.run.manifest.passes_until(iteration);
        let volume = frontiers::hypervolume_until(study, studied, iteration);
        (cost, study.volume_scale() * volume)
    };
    Plot {
        name: "hypervolume".to_owned(),
        caption: "Hypervolume of the points so far".to_owned(),
        y: Axis::new("hypervolume"),
        ..curves(study, "decodes", point)
    }
}

/// Draws one value of each decode over the iterations.
fn by_iteration(study: &Study, value: impl Fn(&Decode) -> f64) -> Plot {
    curves(study, "iteration", |studied, iteration| {
        (iteration as f64, value(&studied.run.decodes()[iteration]))
    })
}

/// Draws a line for each run, through the `point` of each of its iterations. The caller names the
/// plot and its y axis.
fn curves(study: &Study, unit: &str, point: impl Fn(&StudiedRun, usize) -> (f64, f64)) -> Plot {
    let mut plot = Plot {
        x: Axis::counting(unit),
        meanings: vec![(Marker::Ringed, "selected")],
        ..Plot::default()
    };
    for studied in &study.runs {
        let mut series = PlotSeries {
            style: studied.method,
            ..PlotSeries::default()
        };
        if study.is_comparison {
            series.name = study.methods[studied.method].clone();
        }
        for iteration in 0..studied.run.decodes().len() {
            let (x, y) = point(studied, iteration);
            series.line.push((x, y));
            let is_estimated = studied.run.decodes()[iteration].estimated;
            let marker = if iteration == studied.selected {
                Marker::Ringed
            } else if study.runs.len() <= MAX_RUNS_MARKED || is_estimated {
                Marker::Hollow
            } else {
                continue;
            };
            series.points.push(PlotPoint {
                decode: Some(decode_link(study, studied, iteration)),
                is_estimated,
                ..PlotPoint::new(x, y, marker)
            });
        }
        plot.series.push(series);
    }
    plot
}

fn time_plot(study: &Study) -> Plot {
    let parts = [
        ("decoding", time_line(study, |own| own.seconds.decoder)),
        ("fitting", time_line(study, |own| own.seconds.fitting)),
        (
            "finding frontiers",
            time_line(study, |own| own.seconds.frontiers),
        ),
    ];
    let mut series = Vec::new();
    for (style, (name, line)) in parts.into_iter().enumerate() {
        if !line.is_empty() {
            series.push(PlotSeries {
                name: name.to_owned(),
                style,
                line,
                points: Vec::new(),
            });
        }
    }
    let exponents = series.iter().flat_map(|own| &own.line).map(|&(_, y)| y);
    let y = Axis {
        logarithmic: true,
        range: span(exponents).map(|(low, high)| (low.floor(), high.ceil())),
        ..Axis::new("seconds")
    };
    Plot {
        name: "time".to_owned(),
        caption: "Time of each step".to_owned(),
        x: Axis::counting("iteration"),
        y,
        series,
        meanings: Vec::new(),
    }
}

/// Gives each iteration the logarithm of the seconds that one part of it took, as a mean over runs.
fn time_line(study: &Study, seconds_of: impl Fn(&Decode) -> f64) -> Vec<(f64, f64)> {
    let lengths = study.runs.iter().map(|own| own.run.decodes().len());
    let mut line = Vec::new();
    for iteration in 0..lengths.max().unwrap_or(0) {
        let decodes = study
            .runs
            .iter()
            .filter_map(|own| own.run.decodes().get(iteration));
        let mut seconds: Vec<f64> = decodes.map(&seconds_of).collect();
        seconds.retain(|&seconds| seconds > MIN_SECONDS);
        if !seconds.is_empty() {
            line.push((iteration as f64, stats::mean(&seconds).log10()));
        }
    }
    line
}
