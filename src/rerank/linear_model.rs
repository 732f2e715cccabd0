//! This is the one way in which weights choose from a list, both in learning and with `--apply`.

use crate::data::features::Weights;
use crate::data::nbest::{Candidates, NbestList};

/// This pairs a hypothesis' row among those of its sentence with its score.
pub type Ranked = (usize, f64);

/// A linear model has a weight for each dense column and each sparse name of one list.
pub struct LinearModel {
    dense: Vec<f64>,
    sparse: Vec<f64>,
}

impl LinearModel {
    /// The weights must be for the list's own layout.
    pub fn new(list: &NbestList, weights: &Weights) -> Self {
        Self {
            dense: weights.dense.clone(),
            sparse: list.sparse_weights(weights),
        }
    }

    /// Looks up each of the list's features by its name. One that has no weight counts for nothing.
    pub fn by_name(list: &NbestList, weight_of: impl Fn(&str) -> Option<f64>) -> Self {
        let weight = |name: &String| weight_of(name).unwrap_or(0.0);
        Self {
            dense: list.layout.short_names().iter().map(weight).collect(),
            sparse: list.sparse_names.iter().map(weight).collect(),
        }
    }

    /// Gives the `count` hypotheses with the highest weighted sums, in the order of `best_rows`.
    pub fn rank(
        &self,
        candidates: &Candidates,
        count: usize,
        is_runaway: impl Fn(usize) -> bool,
    ) -> Vec<Ranked> {
        let scores: Vec<f64> = candidates
            .iter()
            .map(|entry| entry.terms(&self.dense, &self.sparse).sum())
            .collect();
        let rows = best_rows(&scores, count, is_runaway);
        rows.into_iter().map(|row| (row, scores[row])).collect()
    }
}

/// Gives the `count` rows with the highest scores, best first. The earlier row wins a tie.
/// Runaways, which are hypotheses that loop or run on, are left out.
pub fn best_rows(scores: &[f64], count: usize, is_runaway: impl Fn(usize) -> bool) -> Vec<usize> {
    // Adding 0 turns -0 into 0, so that `total_cmp` sees the two as a tie.
    let order = |&a: &usize, &b: &usize| {
        (scores[b] + 0.0)
            .total_cmp(&(scores[a] + 0.0))
            .then(a.cmp(&b))
    };
    let eligible = (0..scores.len()).filter(|&row| !is_runaway(row));
    if count == 1 {
        return Vec::from_iter(eligible.min_by(order));
    }
    let mut rows: Vec<usize> = eligible.collect();
    if count < rows.len() {
        rows.select_nth_unstable_by(count, order);
        rows.truncate(count);
    }
    rows.sort_unstable_by(order);
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_earlier_row_wins_a_tie_and_a_runaway_never_wins() {
        let scores = [-1.0, -0.0, 9.0, 0.0];
        let is_runaway = |row| row == 2;
        assert_eq!(best_rows(&scores, 1, is_runaway), [1]);
        assert_eq!(best_rows(&scores, 2, is_runaway), [1, 3]);
        assert_eq!(best_rows(&scores, 9, is_runaway), [1, 3, 0]);
    }
}
