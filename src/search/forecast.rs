//! A forecast says what each point of a run is expected to score on new text. `cross_validation.rs`
//! measures it.

use crate::metric::{MetricSet, Preference, Scores};
use crate::optimizer::SparsePenalty;
use serde::{Deserialize, Serialize};

pub const DEFAULT_FOLDS: usize = 5;
/// An interval is for a test set of this many sentences.
pub const TEST_SENTENCES: usize = 1000;

/// This is one point's forecast. A margin is half the width of a 90% interval. The lists of margins
/// are empty if the intervals are not known.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Expected {
    pub scores: Scores,
    pub margins: Vec<f64>,
    /// These are the differences from the start's scores on the same new text. They are known much
    /// better than the scores, since an easy or a hard text moves both alike.
    pub changes: Vec<f64>,
    pub change_margins: Vec<f64>,
}

impl Expected {
    /// Makes each score worse by its amount, so that an error rate rises and other scores fall.
    pub(super) fn worsen(&mut self, amounts: &[f64], metrics: &MetricSet) {
        for (metric, amount) in amounts.iter().enumerate() {
            if metrics.lower_is_better(metric) {
                self.scores.0[metric] += amount;
            } else {
                self.scores.0[metric] -= amount;
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Forecast {
    pub folds: usize,
    /// There is an entry for each iteration. It is `None` if pmo cannot repeat that point's fit,
    /// as with weights that another program fitted.
    pub points: Vec<Option<Expected>>,
    /// This iteration is the result if the user selects none.
    pub recommended: usize,
    /// This is true if the start is recommended because no tuned point is expected to beat it.
    pub expects_harm: bool,
    /// Cross-validation chose this penalty for the curve. There is none without sparse features.
    #[serde(default)]
    pub sparse_penalty: Option<SparsePenalty>,
}

impl Forecast {
    pub fn of_point(&self, iteration: usize) -> Option<&Expected> {
        self.points.get(iteration)?.as_ref()
    }

    /// Tells whether a point is expected to fall below the start on this weighted sum.
    pub fn expects_loss(
        &self,
        iteration: usize,
        preference: &Preference,
        metrics: &MetricSet,
    ) -> bool {
        let (Some(point), Some(start)) = (self.of_point(iteration), self.of_point(0)) else {
            return false;
        };
        let value = |expected: &Expected| preference.value_of(&metrics.gains(&expected.scores));
        value(point) < value(start)
    }
}
