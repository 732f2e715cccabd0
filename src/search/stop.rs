//! When a run ends.

use crate::objective::pareto;
use serde::{Deserialize, Serialize};

/// A decode moves the frontier if no earlier one comes this close to it in every metric. It is the last printed digit.
const SMALLEST_MOVE: f64 = 1e-4;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stop {
    /// By default the strategy's usual number.
    pub decodes: Option<usize>,
    pub hours: Option<f64>,
    /// Stops after this many decodes in a row that leave the frontier where it was; 0 never does.
    pub patience: usize,
}

impl Default for Stop {
    fn default() -> Self {
        Self { decodes: None, hours: None, patience: 6 }
    }
}

impl Stop {
    /// Why to stop now, given each decode's gains and seconds.
    pub fn reason(&self, most_decodes: usize, gains: &[Vec<f64>], seconds: &[f64]) -> Option<String> {
        if gains.len() >= most_decodes {
            return Some(Self::out_of_decodes(most_decodes));
        }
        let spent: f64 = seconds.iter().sum();
        if !seconds.is_empty() && spent / seconds.len() as f64 > self.seconds_left(spent) {
            return Some(self.out_of_time());
        }
        self.out_of_patience(gains)
    }

    pub fn seconds_left(&self, spent: f64) -> f64 {
        self.hours.map_or(f64::INFINITY, |hours| hours * 3600.0 - spent)
    }

    pub(super) fn out_of_decodes(budget: usize) -> String {
        format!("the budget of {budget} decodes is spent")
    }

    pub(super) fn out_of_time(&self) -> String {
        format!("another decode would pass the limit of {} hours", self.hours.unwrap_or_default())
    }

    pub(super) fn out_of_patience(&self, gains: &[Vec<f64>]) -> Option<String> {
        let stands_still = |&at: &usize| {
            let lowered: Vec<f64> = gains[at].iter().map(|gain| gain - SMALLEST_MOVE).collect();
            gains[..at].iter().any(|earlier| pareto::covers(earlier, &lowered))
        };
        let still = (0..gains.len()).rev().take_while(stands_still).count();
        (self.patience > 0 && still >= self.patience).then(|| format!("the frontier has not moved in {still} decodes"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_stops_at_its_point() {
        let gains = [vec![0.3, 0.7], vec![0.2, 0.8], vec![0.30005, 0.7], vec![0.1, 0.1]];
        let stop = Stop { patience: 2, hours: Some(1.0), ..Stop::default() };
        assert_eq!(stop.reason(9, &gains[..3], &[900.0; 3]), None);
        assert!(stop.reason(3, &gains[..3], &[1.0; 3]).unwrap().contains("budget of 3"));
        assert!(stop.reason(9, &gains[..3], &[901.0; 3]).unwrap().contains("1 hours"));
        assert!(stop.reason(9, &gains, &[1.0; 4]).unwrap().contains("not moved in 2"));
    }
}
