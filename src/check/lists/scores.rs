//! This file works out what a list's scores mean. Programs write a hypothesis' probability in
//! different ways: as a logarithm, to one base or another, or as a cost.

use super::metrics::is_named_as_error;
use crate::check::{Check, Outcome};
use crate::util::error::{Error, Result};
use serde::{Deserialize, Serialize};
use std::f64::consts::{LN_2, LOG2_E};

pub const SCORE_UNIT: Check = Check {
    name: "score-unit",
    evidence: "A list's format says that its score is a cost, or a logarithm to base 2",
    outcome: Outcome::Adapts,
};

pub const COST_AS_PROBABILITY: Check = Check {
    name: "cost-as-probability",
    evidence: "`--weight-by` names a number that is positive and rises down every list, as a cost \
               does",
    outcome: Outcome::Refuses,
};

/// A number that rises this many times, and never falls, does not do so by chance.
const MIN_RISES: usize = 20;
/// A whole list may be too short for `MIN_RISES`. Chance gives this many rises in at most one list
/// of a thousand.
const MIN_RISES_OF_A_WHOLE_LIST: usize = 10;

/// This is the unit of a list's `score`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ScoreUnit {
    /// A score is also taken for a natural logarithm if its format does not say.
    #[default]
    NaturalLog,
    /// fairseq writes logarithms to base 2.
    Log2,
    /// Sockeye and Nematus write a cost, which is a negated natural logarithm.
    Cost,
}

impl ScoreUnit {
    /// Returns the factor that turns a score into a natural logarithm.
    pub fn factor(self) -> f64 {
        match self {
            Self::NaturalLog => 1.0,
            Self::Log2 => LN_2,
            Self::Cost => -1.0,
        }
    }

    fn describe(self) -> &'static str {
        match self {
            Self::NaturalLog => "natural logarithms",
            Self::Log2 => "logarithms to base 2",
            Self::Cost => "costs",
        }
    }

    pub fn note_conversion(self, list: &str, target: Self) {
        SCORE_UNIT.adapt(&format!(
            "the scores of {list} are {}, and are turned into {}",
            self.describe(),
            target.describe()
        ));
    }

    /// Returns the factor for a score under `--weight-by`. If the user's temperature already does
    /// the conversion to natural logarithms, the score is not converted twice.
    pub fn factor_at(self, temperature: f64) -> f64 {
        match self {
            Self::Cost => -1.0 / temperature.abs(),
            Self::Log2 if (temperature - LOG2_E).abs() < 0.005 => 1.0 / temperature,
            _ => self.factor() / temperature,
        }
    }
}

/// A trend records how a number moves from each hypothesis of a list to the next.
#[derive(Default)]
pub struct Trend {
    rises: usize,
    falls_or_is_negative: bool,
}

impl Trend {
    /// Adds a hypothesis' value. `before` is the value of the hypothesis that is ranked above this
    /// one, if there is one.
    pub fn add(&mut self, before: Option<f64>, value: f64) {
        self.rises += usize::from(before.is_some_and(|before| value > before));
        self.falls_or_is_negative |= value < before.unwrap_or(0.0);
    }

    pub fn suits_a_cost(&self) -> bool {
        self.rises > 0 && !self.falls_or_is_negative
    }

    pub fn check_is_no_cost(&self, feature: &str, is_whole_list: bool) -> Result<()> {
        let min_rises = if is_whole_list {
            MIN_RISES_OF_A_WHOLE_LIST
        } else {
            MIN_RISES
        };
        let is_evident = self.rises >= min_rises || is_named_as_error(feature);
        if !self.suits_a_cost() || !is_evident {
            return Ok(());
        }
        let problem = format!(
            "`{feature}` is positive and rises down every list, as a cost does, but --weight-by \
             takes a log probability"
        );
        COST_AS_PROBABILITY.refuse(Error::new(problem).remedy(
            "add `--temperature -1` if it is a cost, or `--temperature 1` if higher is better",
        ))
    }
}
