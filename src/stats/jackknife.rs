//! The jackknife estimates the standard error of a corpus score by leaving out each sentence in
//! turn.

use crate::data::vector::subtract;
use crate::metric::{Gains, MetricSet, Preference};

pub struct Jackknife {
    /// Each replicate holds the gains of the corpus with one sentence left out.
    replicates: Vec<Gains>,
}

impl Jackknife {
    /// Leaves out each sentence in turn. `rows` has the statistics of each sentence, and `sums` has
    /// their sum.
    pub fn new(metrics: &MetricSet, sums: &[f64], rows: &[Vec<f64>]) -> Self {
        let without = |row: &Vec<f64>| {
            let rest: Vec<f64> = subtract(sums, row);
            metrics.corpus_gains(&rest)
        };
        Self {
            replicates: rows.iter().map(without).collect(),
        }
    }

    pub fn sentences(&self) -> usize {
        self.replicates.len()
    }

    /// Returns the jackknife of the difference between two systems' gains on the same sentences.
    pub fn minus(&self, other: &Self) -> Self {
        let pairs = self.replicates.iter().zip(&other.replicates);
        Self {
            replicates: pairs.map(|(own, other)| subtract(own, other)).collect(),
        }
    }

    /// Returns the standard error of a weighted sum of the gains.
    pub fn standard_error(&self, preference: &Preference) -> f64 {
        let values: Vec<f64> = self
            .replicates
            .iter()
            .map(|gains| preference.value_of(gains))
            .collect();
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        (squares * (count - 1.0) / count).sqrt()
    }
}
