//! The jackknife estimates the standard error of a corpus score by leaving out each sentence in
//! turn.

use crate::data::vector::subtract;
use crate::metric::{Gains, MetricSet, Preference};

/// A replicate is the corpus with one sentence left out.
struct Replicate {
    gains: Gains,
    /// This tells for each metric whether it counts that sentence.
    is_counted: Vec<bool>,
}

pub struct Jackknife {
    replicates: Vec<Replicate>,
}

impl Jackknife {
    /// Leaves out each sentence in turn. `rows` has the statistics of each sentence, and `sums` has
    /// their sum.
    pub fn new(metrics: &MetricSet, sums: &[f64], rows: &[Vec<f64>]) -> Self {
        let without = |row: &Vec<f64>| {
            let rest: Vec<f64> = subtract(sums, row);
            let positions = 0..metrics.len();
            Replicate {
                gains: metrics.corpus_gains(&rest),
                is_counted: positions.map(|at| metrics.depends_on(at, row)).collect(),
            }
        };
        Self {
            replicates: rows.iter().map(without).collect(),
        }
    }

    /// Counts the sentences that the metric at `position` rests on.
    pub fn sentences(&self, position: usize) -> usize {
        let replicates = self.replicates.iter();
        replicates.filter(|own| own.is_counted[position]).count()
    }

    /// Returns the jackknife of the difference between two systems' gains on the same sentences.
    pub fn minus(&self, other: &Self) -> Self {
        let difference = |(own, other): (&Replicate, &Replicate)| Replicate {
            gains: subtract(&own.gains, &other.gains),
            is_counted: own.is_counted.clone(),
        };
        let pairs = self.replicates.iter().zip(&other.replicates);
        Self {
            replicates: pairs.map(difference).collect(),
        }
    }

    /// Returns the standard error of a weighted sum of the gains. Only the sentences that the sum
    /// depends on are its sample.
    pub fn standard_error(&self, preference: &Preference) -> f64 {
        let mut values = Vec::new();
        for replicate in &self.replicates {
            let mut metrics = replicate.is_counted.iter().zip(preference);
            if metrics.any(|(&is_counted, &share)| is_counted && share != 0.0) {
                values.push(preference.value_of(&replicate.gains));
            }
        }
        if values.is_empty() {
            return 0.0;
        }
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        (squares * (count - 1.0) / count).sqrt()
    }
}
