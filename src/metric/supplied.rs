//! A metric whose values come from another program or with the list. They are sentence scores,
//! whose mean is the corpus score, or additive statistics, whose sums a formula scores.

use super::{Formula, Measure, Measured, Member, Metric, MetricSet, Parameters, Protocol, Segment};
use crate::check::lists::metrics::{Declaration, Spread, check_direction};
use crate::util::error::Result;
use crate::util::logging::warn_once;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Supplied {
    pub name: String,
    /// The program that computes it; without one, the list holds the values.
    pub command: Option<String>,
}

pub struct Declared {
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
    formula
        .iter()
        .for_each(|formula| parameters.note("score", &formula.typed));
    let lower_is_better = parameters.choice("better", &[("higher", false), ("lower", true)])?;
    let min = parameters.number("min", 0.0, -1e9..=1e9)?;
    let max = parameters.number(
        "max",
        if min < 1.0 { 1.0 } else { min + 1.0 },
        min + 1e-6..=1e9,
    )?;
    let has_range = parameters.is_typed("min") || parameters.is_typed("max");
    let declaration = Declaration {
        has_direction: parameters.is_typed("better"),
        has_range,
    };
    Ok(Box::new(Declared {
        declaration,
        formula,
        lower_is_better,
        min,
        max,
    }))
}

impl MetricSet {
    /// For the commands in which a metric's direction decides something.
    pub fn check_directions(&self) -> Result<()> {
        for member in self.members() {
            if let Some(declared) = member.metric.declared() {
                check_direction(&member.name, declared.declaration)?;
            }
        }
        Ok(())
    }
}

/// Holds the values of a scorer's supplied metrics to their ranges.
#[derive(Default)]
pub struct Ranges {
    /// Set where the metrics' settings belong to a run that has its results already.
    pub are_settled: bool,
    /// By the metric's first column in a row of statistics.
    spreads: BTreeMap<usize, Spread>,
}

impl Ranges {
    /// `width` is that of a row of statistics.
    pub(super) fn check(
        &mut self,
        member: &Member,
        measured: &[Measured],
        width: usize,
    ) -> Result<()> {
        let Some(declared) = member.metric.declared() else {
            return Ok(());
        };
        let spread = self.spreads.entry(member.columns.start).or_default();
        let mut add = |statistics: &[f64]| {
            let value = declared.corpus(statistics);
            spread.add(value, declared.gain(value));
        };
        let rows = measured
            .iter()
            .flat_map(|sentence| sentence.statistics.chunks(width));
        let rows = rows.map(|row| &row[member.columns.clone()]);
        if declared.formula.is_some() {
            // A formula's range is that of a corpus, and the rate of a short sentence may lie far
            // beyond it.
            let mut sums = vec![0.0; declared.width()];
            for (column, value) in rows.flat_map(|row| row.iter().enumerate()) {
                sums[column] += value;
            }
            add(&sums);
        } else {
            rows.for_each(add);
        }
        if self.are_settled {
            spread.warn_of_outliers(&member.name);
            return Ok(());
        }
        spread.check(&member.name, declared.declaration)
    }
}

impl Metric for Declared {
    fn width(&self) -> usize {
        self.formula
            .as_ref()
            .map_or(2, |formula| formula.statistics)
    }

    fn protocol(&self) -> Protocol {
        Protocol::Json {
            numbers: self
                .formula
                .as_ref()
                .map_or(1, |formula| formula.statistics),
        }
    }

    fn declared(&self) -> Option<&Declared> {
        Some(self)
    }

    fn compares_words(&self) -> bool {
        false
    }

    /// Only a fraction reads well as a percentage.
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
        match &self.formula {
            Some(formula) => formula.value(sums).unwrap_or(if self.lower_is_better {
                self.max
            } else {
                self.min
            }),
            None if sums[1] > 0.0 => sums[0] / sums[1],
            None => 0.0,
        }
    }

    fn gain(&self, score: f64) -> f64 {
        (if self.lower_is_better {
            self.max - score
        } else {
            score - self.min
        }) / (self.max - self.min)
    }
}
