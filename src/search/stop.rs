//! This file decides when a run ends.

use crate::metric::Gains;
use crate::objective::pareto;
use serde::{Deserialize, Serialize};

/// A decode moves the frontier if no earlier one comes this close to it on every metric. This is
/// the last digit that scores are printed with.
const MIN_MOVE: f64 = 1e-4;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stop {
    /// This is the budget, in decodes of the whole set. Without it, the strategy's default holds.
    pub decodes: Option<usize>,
    pub hours: Option<f64>,
    /// The run stops once this many points in a row leave the frontier where it was. With 0 it
    /// never stops for that reason.
    pub patience: usize,
    /// If this is set, the classic loop also stops once its gains are within noise.
    pub within_noise: bool,
}

impl Default for Stop {
    fn default() -> Self {
        Self {
            decodes: None,
            hours: None,
            patience: 6,
            within_noise: false,
        }
    }
}

impl Stop {
    /// Returns the reason to stop now, if there is one, given each decode's gains and seconds.
    pub fn reason(&self, budget: usize, gains: &[Gains], seconds: &[f64]) -> Option<String> {
        if gains.len() >= budget {
            return Some(Self::out_of_decodes(budget));
        }
        let spent: f64 = seconds.iter().sum();
        if !seconds.is_empty() && spent / seconds.len() as f64 > self.seconds_left(spent) {
            return Some(self.out_of_time());
        }
        self.out_of_patience(gains)
    }

    pub fn seconds_left(&self, spent: f64) -> f64 {
        self.hours
            .map_or(f64::INFINITY, |hours| hours * 3600.0 - spent)
    }

    pub(super) fn out_of_decodes(budget: usize) -> String {
        format!("the budget of {budget} decodes is spent")
    }

    pub(super) fn out_of_time(&self) -> String {
        format!(
            "another decode would pass the limit of {} hours",
            self.hours.unwrap_or_default()
        )
    }

    pub(super) fn out_of_patience(&self, gains: &[Gains]) -> Option<String> {
        let leaves_frontier_still = |&at: &usize| {
            let lowered: Gains = gains[at].iter().map(|gain| gain - MIN_MOVE).collect();
            gains[..at]
                .iter()
                .any(|earlier| pareto::covers(earlier, &lowered))
        };
        let still = (0..gains.len())
            .rev()
            .take_while(leaves_frontier_still)
            .count();
        if self.patience == 0 || still < self.patience {
            return None;
        }
        Some(format!("the frontier has not moved in {still} decodes"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_stops_at_its_point() {
        let gains = [
            vec![0.3, 0.7],
            vec![0.2, 0.8],
            vec![0.30005, 0.7],
            vec![0.1, 0.1],
        ]
        .map(Gains);
        let stop = Stop {
            patience: 2,
            hours: Some(1.0),
            ..Stop::default()
        };
        assert_eq!(stop.reason(9, &gains[..3], &[900.0; 3]), None);
        assert!(
            stop.reason(3, &gains[..3], &[1.0; 3])
                .unwrap()
                .contains("budget of 3")
        );
        assert!(
            stop.reason(9, &gains[..3], &[901.0; 3])
                .unwrap()
                .contains("1 hours")
        );
        assert!(
            stop.reason(9, &gains, &[1.0; 4])
                .unwrap()
                .contains("not moved in 2")
        );
    }
}
