//! This file defines a metric whose values come from another program or with the list. They are
//! sentence scores, whose mean is the corpus score, or additive statistics, whose sums a formula
//! scores.

use super::{Formula, Measure, Metric, MetricProtocol, Parameters, Segment};
use crate::check::lists::metrics::Declaration;
use crate::util::error::Result;
use crate::util::logging::warn_once;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Supplied {
    pub name: String,
    /// This command computes the metric. If there is none, the n-best list holds the values.
    pub command: Option<String>,
}

struct SuppliedMetric {
    declaration: Declaration,
    formula: Option<Formula>,
    lower_is_better: bool,
    min: f64,
    max: f64,
}

pub(super) fn build(
    parameters: &mut Parameters,
    formula: Option<Formula>,
) -> Result<Box<dyn Metric>> {
    if let Some(formula) = &formula {
        parameters.note("score", &formula.typed);
    }
    let lower_is_better = parameters.choice("better", &[("higher", false), ("lower", true)])?;
    let min = parameters.number("min", 0.0, -1e9..=1e9)?;
    let default_max = if min < 1.0 { 1.0 } else { min + 1.0 };
    let max = parameters.number("max", default_max, min + 1e-6..=1e9)?;
    let has_range = parameters.is_typed("min") || parameters.is_typed("max");
    let declaration = Declaration {
        has_direction: parameters.is_typed("better"),
        has_range,
    };
    Ok(Box::new(SuppliedMetric {
        declaration,
        formula,
        lower_is_better,
        min,
        max,
    }))
}

impl Metric for SuppliedMetric {
    fn width(&self) -> usize {
        self.formula
            .as_ref()
            .map_or(2, |formula| formula.statistics)
    }

    fn protocol(&self) -> MetricProtocol {
        MetricProtocol::Json {
            numbers: self
                .formula
                .as_ref()
                .map_or(1, |formula| formula.statistics),
        }
    }

    fn declaration(&self) -> Option<Declaration> {
        Some(self.declaration)
    }

    fn has_formula(&self) -> bool {
        self.formula.is_some()
    }

    fn compares_words(&self) -> bool {
        false
    }

    /// Returns 100 only if the range lies within -1 to 1, since only a fraction reads well as a
    /// percentage.
    fn display_scale(&self) -> f64 {
        if self.min >= -1.0 && self.max <= 1.0 {
            100.0
        } else {
            1.0
        }
    }

    fn prepare<'a>(&'a self, _: &Segment<'a>) -> Measure<'a> {
        let Some(formula) = &self.formula else {
            return Box::new(|hypothesis, statistics| {
                statistics.copy_from_slice(&[hypothesis.supplied[0], 1.0])
            });
        };
        Box::new(|hypothesis, statistics| {
            statistics.copy_from_slice(hypothesis.supplied);
            if formula.value(statistics).is_none() {
                warn_once(&formula.typed, || {
                    format!(
                        "`{}` has no finite value for some statistics, which count as the worst \
                         score of its range",
                        formula.typed
                    )
                });
            }
        })
    }

    fn corpus(&self, sums: &[f64]) -> f64 {
        let worst = if self.lower_is_better {
            self.max
        } else {
            self.min
        };
        match &self.formula {
            Some(formula) => formula.value(sums).unwrap_or(worst),
            None if sums[1] > 0.0 => sums[0] / sums[1],
            None => 0.0,
        }
    }

    fn gain(&self, score: f64) -> f64 {
        let above_worst = if self.lower_is_better {
            self.max - score
        } else {
            score - self.min
        };
        above_worst / (self.max - self.min)
    }
}
