//! This file defines a weighted sum of the metrics' gains, which is what an optimiser maximises.

use super::{Member, Metric};
use crate::data::matrix::Columns;

/// This is a weighted sum of gains, as a function of summed statistics.
pub struct WeightedSum<'a> {
    pub(super) terms: Vec<(&'a Member, f64)>,
}

impl WeightedSum<'_> {
    fn total(&self, sums: &[f64], level: impl Fn(&dyn Metric, &[f64]) -> f64) -> f64 {
        let term = |&(member, weight): &(&Member, f64)| {
            let score = level(&*member.metric, &sums[member.columns.clone()]);
            weight * member.metric.gain(score)
        };
        let counted = self.terms.iter().filter(|(member, _)| member.is_in(sums));
        counted.map(term).sum()
    }

    /// Lists the terms with their weights.
    pub fn terms(&self) -> &[(&Member, f64)] {
        &self.terms
    }

    /// Tells whether a costly metric has a share in the sum.
    pub fn is_costly(&self) -> bool {
        self.terms.iter().any(|(member, _)| member.is_costly)
    }

    pub fn gain(&self, sums: &[f64]) -> f64 {
        self.total(sums, |metric, sums| metric.corpus(sums))
    }

    pub fn smooth_gain(&self, sums: &[f64]) -> f64 {
        self.total(sums, |metric, sums| metric.smooth(sums))
    }

    /// Calls `Metric::add_gains_in_context` for each term, with its weight multiplied by `scale`.
    pub fn add_gains_in_context(
        &self,
        background: &[f64],
        rows: &Columns,
        scale: f64,
        gains: &mut [f32],
    ) {
        for &(member, weight) in &self.terms {
            if !member.counts_sentence_of(rows) {
                continue;
            }
            member.metric.add_gains_in_context(
                &background[member.columns.clone()],
                rows,
                member.columns.clone(),
                scale * weight,
                gains,
            );
        }
    }
}
