//! This file makes the axes and points that several of a report's charts share.

use crate::analysis::{StudiedRun, Study};
use crate::report::chart::{Axis, DecodeLink};

/// Gives the key by which the page's script knows a decode.
pub fn decode_key(studied: &StudiedRun, iteration: usize) -> String {
    format!("{}-{}-{iteration}", studied.method, studied.number)
}

pub fn decode_link(study: &Study, studied: &StudiedRun, iteration: usize) -> DecodeLink {
    DecodeLink {
        key: decode_key(studied, iteration),
        name: study.point_name(studied, iteration),
    }
}

/// Makes the axis of a metric. `measured_on` comes before the metric's title, as in `dev BLEU`.
pub fn metric_axis(study: &Study, metric: usize, measured_on: &str) -> Axis {
    let mut label = format!("{measured_on} {}", study.metrics().title(metric));
    if study.metrics().lower_is_better(metric) {
        label += " (lower is better)";
    }
    Axis::new(label)
}

/// Lists each pair of metrics, as the positions of those on the x and y axes.
pub fn metric_pairs(study: &Study) -> Vec<[usize; 2]> {
    let count = study.metrics().len();
    let mut pairs = Vec::new();
    for x in 0..count {
        pairs.extend((x + 1..count).map(|y| [x, y]));
    }
    pairs
}

/// Gives one metric's score in the scale that people see.
pub fn shown_score(study: &Study, scores: &[f64], metric: usize) -> f64 {
    study.metrics().display_scale(metric) * scores[metric]
}
