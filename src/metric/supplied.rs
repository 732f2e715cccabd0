//! A metric whose sentence values come from another program or with the list. Its corpus score is their mean.

use super::{Measure, Metric, Parameters, Segment};
use crate::util::error::Result;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Supplied {
    pub name: String,
    /// The program that computes it; without one, the list holds the values.
    pub command: Option<String>,
}

struct Mean {
    /// Its place in `Line::supplied`.
    slot: usize,
    lower_is_better: bool,
    min: f64,
    max: f64,
}

pub(super) fn build(parameters: &mut Parameters, slot: usize) -> Result<Box<dyn Metric>> {
    let lower_is_better = parameters.choice("better", &[("higher", false), ("lower", true)])?;
    let min = parameters.number("min", 0.0, -1e9..=1e9)?;
    let max = parameters.number("max", if min < 1.0 { 1.0 } else { min + 1.0 }, min + 1e-6..=1e9)?;
    Ok(Box::new(Mean { slot, lower_is_better, min, max }))
}

impl Metric for Mean {
    fn width(&self) -> usize {
        2
    }

    fn compares_words(&self) -> bool {
        false
    }

    /// Only a fraction reads well as a percentage.
    fn display_scale(&self) -> f64 {
        if self.min >= -1.0 && self.max <= 1.0 { 100.0 } else { 1.0 }
    }

    fn prepare<'a>(&'a self, _: &Segment<'a>) -> Measure<'a> {
        Box::new(|hypothesis, statistics| statistics.copy_from_slice(&[hypothesis.supplied[self.slot], 1.0]))
    }

    fn corpus(&self, sums: &[f64]) -> f64 {
        if sums[1] > 0.0 { sums[0] / sums[1] } else { 0.0 }
    }

    fn gain(&self, score: f64) -> f64 {
        (if self.lower_is_better { self.max - score } else { score - self.min }) / (self.max - self.min)
    }
}
