//! This file checks the metrics that a list or a program supplies. Each is taken to run from 0 to
//! 1, with higher being better, unless its settings say otherwise.

use crate::check::{Check, Outcome};
use crate::util::error::{Error, Result};
use crate::util::logging::warn_once;

pub const METRIC_RANGE: Check = Check {
    name: "metric-range",
    evidence: "A supplied metric lies far outside a range that nobody declared, or is named as an \
               error and has no direction",
    outcome: Outcome::RefusesUnlessWaived,
};

pub const CONSTANT_METRIC: Check = Check {
    name: "constant-metric",
    evidence: "The first metric is supplied, and gives all hypotheses of each sentence the same \
               value",
    outcome: Outcome::RefusesUnlessWaived,
};

/// Learned metrics stray a little past their range. A value that lies beyond it by more than this
/// share of its width is an outlier.
const MAX_EXCESS: f64 = 0.5;
/// One value in this many may be an outlier, so that a single one does not end a long run.
const VALUES_PER_OUTLIER: usize = 1_000;
/// More outliers are allowed once the direction is declared. Only the scale is then at stake, and
/// an error rate passes 1 now and then.
const VALUES_PER_OUTLIER_WITH_DIRECTION: usize = 20;
/// A metric is refused as constant only with this many sentences, since in fewer a coarse metric
/// may tie by chance.
const MIN_CONSTANT_SENTENCES: usize = 10;
const WORDS_FOR_ERRORS: [&str; 19] = [
    "cer",
    "cost",
    "distance",
    "edits",
    "err",
    "error",
    "errors",
    "hter",
    "loss",
    "mae",
    "metricx",
    "mqm",
    "mse",
    "nll",
    "perplexity",
    "ppl",
    "rmse",
    "ter",
    "wer",
];

/// This records which of a supplied metric's settings the user has typed.
#[derive(Debug, Clone, Copy)]
pub struct Declaration {
    pub has_direction: bool,
    pub has_range: bool,
}

pub(super) fn is_named_as_error(name: &str) -> bool {
    name.to_lowercase()
        .split(|letter: char| !letter.is_alphabetic())
        .any(|word| WORDS_FOR_ERRORS.contains(&word) || word.ends_with("errorrate"))
}

/// Refuses a metric that is named like an error rate and has no declared direction. Values within
/// the range say nothing about the direction, but a name may.
pub fn check_direction(name: &str, declaration: Declaration) -> Result<()> {
    if declaration.has_direction || !is_named_as_error(name) {
        return Ok(());
    }
    let problem = format!(
        "the metric `{name}` is named as an error score, but has no direction, so higher would \
         count as better"
    );
    METRIC_RANGE.refuse(Error::new(problem).remedy(format!(
        "add `:better=lower` or `:better=higher` to its name, as in `{name}:better=lower:max=25`"
    )))
}

/// This summarises how a metric's values so far lie in and around its range.
#[derive(Clone, Default)]
pub struct Spread {
    values: usize,
    outliers: usize,
    /// This is the largest share of the range's width by which a value lay beyond it, followed by
    /// that value.
    farthest: (f64, f64),
}

impl Spread {
    /// Adds a value to the summary. `gain` is the value's place in the range, from 0 to 1.
    pub fn add(&mut self, value: f64, gain: f64) {
        let excess = (gain - 0.5).abs() - 0.5;
        self.values += 1;
        self.outliers += usize::from(excess > MAX_EXCESS);
        if excess > self.farthest.0 {
            self.farthest = (excess, value);
        }
    }

    fn describe(&self, name: &str) -> String {
        format!(
            "the metric `{name}` has the value {}, far outside its range",
            self.farthest.1
        )
    }

    pub fn check(&self, name: &str, declaration: Declaration) -> Result<()> {
        let values_per_outlier = if declaration.has_direction {
            VALUES_PER_OUTLIER_WITH_DIRECTION
        } else {
            VALUES_PER_OUTLIER
        };
        let is_declared = declaration.has_direction && declaration.has_range;
        if is_declared || self.outliers * values_per_outlier <= self.values {
            self.warn_of_outliers(name);
            return Ok(());
        }
        // A waived problem is noted once for each wording, so its message leaves out the farthest
        // value, which changes from call to call.
        let problem = if METRIC_RANGE.is_waived() {
            format!("the metric `{name}` has values far outside its range")
        } else {
            self.describe(name) + " (0 to 1 by default), so its direction and range are unknown"
        };
        METRIC_RANGE.refuse(Error::new(problem).remedy(format!(
            "declare both after its name, as in `{name}:better=lower:min=0:max=25`"
        )))
    }

    pub fn warn_of_outliers(&self, name: &str) {
        if self.outliers > 0 {
            warn_once(&format!("range of {name}"), || {
                self.describe(name) + "; such values count in full"
            });
        }
    }
}

/// Reports a supplied metric that never tells a sentence's hypotheses apart. `sentences` counts the
/// sentences with several hypotheses that show this. The first metric is refused if there are
/// enough of them, and any other case gets a warning.
pub fn check_constant(name: &str, is_first: bool, sentences: usize) -> Result<()> {
    let problem = format!(
        "the metric `{name}` is constant: it has the same value for all hypotheses of each \
         sentence"
    );
    if is_first && sentences >= MIN_CONSTANT_SENTENCES {
        let remedy = "it comes first, so it would keep the untuned weights; check the program or \
                      the list that supplies it, or name another metric first";
        return CONSTANT_METRIC.refuse(Error::new(problem).remedy(remedy));
    }
    log::warn!("{problem} so far, and tuning cannot improve it");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_refused(
        values: impl IntoIterator<Item = f64>,
        has_direction: bool,
        has_range: bool,
    ) -> bool {
        let mut spread = Spread::default();
        for value in values {
            spread.add(value, value);
        }
        spread
            .check(
                "m",
                Declaration {
                    has_direction,
                    has_range,
                },
            )
            .is_err()
    }

    #[test]
    fn far_values_need_both_a_direction_and_a_range() {
        assert!(is_refused([0.0, 5.0], false, false));
        assert!(is_refused([0.0, 5.0], true, false));
        assert!(is_refused([0.0, -5.0], false, true));
        assert!(!is_refused([0.0, 5.0], true, true));
    }

    #[test]
    fn strays_and_rare_outliers_pass() {
        assert!(!is_refused([-0.4, 1.4], false, false));
        assert!(!is_refused(
            std::iter::repeat_n(0.5, 2000).chain([-0.7]),
            false,
            false
        ));
        assert!(!is_refused(
            std::iter::repeat_n(0.2, 50).chain([3.0]),
            true,
            false
        ));
    }

    #[test]
    fn a_name_for_an_error_needs_a_direction() {
        let undeclared = Declaration {
            has_direction: false,
            has_range: true,
        };
        for name in [
            "mqm",
            "metricx24",
            "my-wer",
            "span_errors",
            "TER_score",
            "mse",
            "wordErrorRate",
        ] {
            assert!(check_direction(name, undeclared).is_err(), "{name}");
        }
        for name in ["comet", "answer", "gloss", "terms"] {
            assert!(check_direction(name, undeclared).is_ok(), "{name}");
        }
    }
}
