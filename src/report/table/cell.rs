//! This file defines one cell of a table, and the marks that make it stand out.

use super::name::Name;
use crate::metric::MetricSet;
use crate::stats;
use std::collections::BTreeSet;
use std::fmt;

/// A mark makes a cell stand out for people. Programs get the cell's value alone.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Best,
    /// The score is not significantly worse than the best.
    Level,
    Significant,
    /// The number rests on a point that was not decoded.
    Estimated,
    /// The score's metric helped to choose the output, and so flatters it.
    Chose,
}

impl Mark {
    pub const ALL: [Self; 5] = [
        Self::Best,
        Self::Level,
        Self::Significant,
        Self::Estimated,
        Self::Chose,
    ];

    /// Says how the page and LaTeX show the mark.
    pub fn in_print(self) -> &'static str {
        match self {
            Self::Best => "Bold:",
            Self::Level => "Underlined:",
            Self::Significant => "†",
            Self::Estimated => "~",
            Self::Chose => "‡",
        }
    }
}

/// People see a number multiplied by its `scale`, and rounded.
#[derive(Clone)]
pub enum Cell {
    Empty,
    Text(String),
    /// A figure is a number that is already worded, as with its margin or its unit.
    Figure(String),
    Named(Name),
    Count(usize),
    Flag(bool),
    Number {
        value: f64,
        scale: f64,
        decimals: usize,
    },
    /// People see `mean ± deviation`, and programs get a column for each of the two.
    Mean {
        mean: f64,
        deviation: Option<f64>,
        scale: f64,
    },
    /// A change is always shown with its sign.
    Change {
        value: f64,
        scale: f64,
    },
    /// People never see a p-value rounded to zero.
    P(f64),
    Marked(Box<Cell>, Mark),
    /// People see a short remark after the number, such as its margin or its p-value.
    Remarked(Box<Cell>, String),
}

impl Cell {
    /// Shows `value` times `scale`, with two decimals.
    pub fn scaled(value: f64, scale: f64) -> Self {
        Self::Number {
            value,
            scale,
            decimals: 2,
        }
    }

    pub fn percentage(fraction: f64) -> Self {
        Self::scaled(fraction, 100.0)
    }

    /// Shows a metric's score, as a percentage if the metric's scores are fractions.
    pub fn of_metric(metrics: &MetricSet, metric: usize, score: f64) -> Self {
        Self::scaled(score, metrics.display_scale(metric))
    }

    pub fn of_metrics(metrics: &MetricSet, scores: &[f64]) -> Vec<Self> {
        scores
            .iter()
            .enumerate()
            .map(|(metric, &score)| Self::of_metric(metrics, metric, score))
            .collect()
    }

    /// Shows the scores of one point, with a mark on each if they are estimates.
    pub fn of_point(metrics: &MetricSet, scores: &[f64], is_estimated: bool) -> Vec<Self> {
        let cells = Self::of_metrics(metrics, scores).into_iter();
        cells
            .map(|cell| cell.marked_if(is_estimated, Mark::Estimated))
            .collect()
    }

    /// Marks the scores of the metrics at these positions, which helped to choose the output.
    pub fn mark_choosers(mut scores: Vec<Self>, choosers: &BTreeSet<usize>) -> Vec<Self> {
        for &metric in choosers {
            if !matches!(scores[metric].unmarked(), Self::Empty) {
                scores[metric] = scores[metric].clone().marked(Mark::Chose);
            }
        }
        scores
    }

    pub fn plain(value: f64, decimals: usize) -> Self {
        Self::Number {
            value,
            scale: 1.0,
            decimals,
        }
    }

    pub fn mean(values: &[f64], scale: f64) -> Self {
        Self::Mean {
            mean: stats::mean(values),
            deviation: stats::standard_deviation(values),
            scale,
        }
    }

    /// Shows the difference between two scores of a metric.
    pub fn change(metrics: &MetricSet, metric: usize, value: f64) -> Self {
        Self::Change {
            value,
            scale: metrics.display_scale(metric),
        }
    }

    /// Adds a mark to those that the cell has.
    pub fn marked(self, mark: Mark) -> Self {
        Self::Marked(Box::new(self), mark)
    }

    pub fn marked_if(self, is_marked: bool, mark: Mark) -> Self {
        if is_marked { self.marked(mark) } else { self }
    }

    pub fn with_remark(self, remark: String) -> Self {
        Self::Remarked(Box::new(self), remark)
    }

    pub fn remark(&self) -> Option<&str> {
        match self {
            Self::Remarked(_, remark) => Some(remark),
            Self::Marked(cell, _) => cell.remark(),
            _ => None,
        }
    }

    pub fn has(&self, mark: Mark) -> bool {
        match self {
            Self::Marked(cell, own) => *own == mark || cell.has(mark),
            Self::Remarked(cell, _) => cell.has(mark),
            _ => false,
        }
    }

    pub(super) fn unmarked(&self) -> &Self {
        match self {
            Self::Marked(cell, _) | Self::Remarked(cell, _) => cell.unmarked(),
            _ => self,
        }
    }

    pub(super) fn is_text(&self) -> bool {
        matches!(self.unmarked(), Self::Text(_) | Self::Named(_))
    }

    /// Gives the text for the page and for LaTeX. A number has a real minus sign there, and a mean
    /// comes without its deviation.
    pub fn typeset(&self) -> String {
        match *self.unmarked() {
            Self::Text(_) | Self::Named(_) => self.to_string(),
            Self::Mean { mean, scale, .. } => Self::scaled(mean, scale).typeset(),
            _ => self.to_string().replace('-', "−"),
        }
    }

    /// Gives the digits of the standard deviation, if the cell is a mean of several values.
    pub fn deviation(&self) -> Option<String> {
        match *self.unmarked() {
            Self::Mean {
                deviation, scale, ..
            } => Some(Self::scaled(deviation?, scale).to_string()),
            _ => None,
        }
    }
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::Text(text.into())
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => Ok(()),
            // A metric on one development set has no score on another's test set.
            Self::Number { value, .. }
            | Self::Change { value, .. }
            | Self::Mean { mean: value, .. }
            | Self::P(value)
                if value.is_nan() =>
            {
                Ok(())
            }
            Self::Text(text) => f.write_str(&text.replace(['\n', '\r'], " ")),
            Self::Figure(text) => f.write_str(text),
            Self::Named(name) => Self::Text(name.to_string()).fmt(f),
            Self::Marked(cell, _) | Self::Remarked(cell, _) => cell.fmt(f),
            Self::Flag(flag) => write!(f, "{flag}"),
            Self::Change { value, scale } => write!(f, "{:+.2}", value * scale),
            Self::P(value) if *value < 0.001 => f.write_str("<0.001"),
            Self::P(value) => write!(f, "{value:.3}"),
            Self::Count(count) => write!(f, "{count}"),
            Self::Number {
                value,
                scale,
                decimals,
            } => write!(f, "{:.*}", decimals, value * scale),
            Self::Mean { mean, scale, .. } => match self.deviation() {
                Some(deviation) => write!(f, "{:.2} ± {deviation}", mean * scale),
                None => write!(f, "{:.2}", mean * scale),
            },
        }
    }
}
