//! This file defines one cell of a table, and the marks that make it stand out.

use super::name::Name;
use crate::metric::MetricSet;
use crate::stats;
use std::fmt;

/// A mark makes a cell stand out for people. Programs get the cell's value alone.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Best,
    /// The score is not significantly worse than the best.
    Level,
    Significant,
}

impl Mark {
    pub const ALL: [Self; 3] = [Self::Best, Self::Level, Self::Significant];

    /// Says how the page and LaTeX show the mark.
    pub fn in_print(self) -> &'static str {
        match self {
            Self::Best => "Bold:",
            Self::Level => "Underlined:",
            Self::Significant => "†",
        }
    }
}

/// People see a number multiplied by its `scale`, and rounded.
#[derive(Clone)]
pub enum Cell {
    Empty,
    Text(String),
    Named(Name),
    Count(usize),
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

    pub fn has(&self, mark: Mark) -> bool {
        match self {
            Self::Marked(cell, own) => *own == mark || cell.has(mark),
            _ => false,
        }
    }

    pub(super) fn unmarked(&self) -> &Self {
        match self {
            Self::Marked(cell, _) => cell.unmarked(),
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
            Self::Text(text) => f.write_str(&text.replace(['\n', '\r'], " ")),
            Self::Named(name) => Self::Text(name.to_string()).fmt(f),
            Self::Marked(cell, _) => cell.fmt(f),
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
