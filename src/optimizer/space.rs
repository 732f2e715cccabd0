//! This file converts between the parameters that optimisers move and the weights that they stand
//! for.
//!
//! There is a parameter for each feature, in units of that feature's scale, and a last one that
//! scales all frozen features together: a ranking fixes no scale, so frozen weights can only be
//! held relative to the rest, and the result is rescaled to give them their values back.

use super::covariance::Covariance;
use crate::data::features::l1_norm;

/// Constraints freeze weights, or keep dense ones in a range. They name the weights by column.
#[derive(Debug, Clone, Default)]
pub struct Constraints {
    pub frozen: Vec<usize>,
    /// Each entry gives a column, and the lower and upper bound of its weight.
    pub ranges: Vec<(usize, f64, f64)>,
}

impl Constraints {
    /// Moves the weights that are outside their ranges onto them, and freezes them. Tells whether
    /// there were any.
    pub fn clamp_and_freeze(&mut self, weights: &mut [f64]) -> bool {
        let before = self.frozen.len();
        for &(column, low, high) in &self.ranges {
            if !(low..=high).contains(&weights[column]) && !self.frozen[..before].contains(&column)
            {
                weights[column] = weights[column].clamp(low, high);
                self.frozen.push(column);
            }
        }
        self.frozen.len() > before
    }
}

#[derive(Clone)]
pub struct Space {
    /// One unit of each parameter gives this much weight. It is 0 for frozen and constant features.
    pub units: Vec<f64>,
    /// These are the frozen features that affect rankings, each with its weight for one unit of the
    /// last parameter.
    pub block: Vec<(usize, f64)>,
    frozen: Vec<usize>,
    start: Vec<f64>,
    dense: usize,
}

impl Space {
    pub fn new(
        covariance: &Covariance,
        start: &[f64],
        constraints: &Constraints,
        standardise: bool,
    ) -> Self {
        let unit = |&scale: &f64| {
            if scale == 0.0 {
                0.0
            } else if standardise {
                1.0 / scale
            } else {
                1.0
            }
        };
        let mut units: Vec<f64> = covariance.scales.iter().map(unit).collect();
        let mut held = vec![0.0; units.len()];
        for &column in &constraints.frozen {
            if covariance.scales[column] > 0.0 {
                held[column] = start[column];
                units[column] = 0.0;
            }
        }
        let block = covariance
            .rescale(&held, 1.0)
            .into_iter()
            .enumerate()
            .filter(|&(_, weight)| weight != 0.0)
            .collect();
        Self {
            units,
            block,
            frozen: constraints.frozen.clone(),
            start: start.to_vec(),
            dense: covariance.dense,
        }
    }

    /// Multiplies the units of the sparse features by `factor`. Smaller units make a penalty on the
    /// parameters weigh more.
    pub fn with_sparse_units(&self, factor: f64) -> Self {
        let mut space = self.clone();
        for unit in &mut space.units[self.dense..] {
            *unit *= factor;
        }
        space
    }

    pub fn weights(&self, parameters: &[f64]) -> Vec<f64> {
        let mut weights: Vec<f64> = parameters
            .iter()
            .zip(&self.units)
            .map(|(parameter, unit)| parameter * unit)
            .collect();
        for &(column, weight) in &self.block {
            weights[column] = weight * parameters[self.units.len()];
        }
        weights
    }

    pub fn parameters(&self, weights: &[f64]) -> Vec<f64> {
        let free = weights
            .iter()
            .zip(&self.units)
            .map(|(weight, &unit)| if unit > 0.0 { weight / unit } else { 0.0 });
        let of_block = match self.block.first() {
            Some(&(column, unit)) => weights[column] / unit,
            None => 0.0,
        };
        free.chain([of_block]).collect()
    }

    /// Converts a gradient with respect to the weights into one with respect to the parameters.
    pub fn pull_back(&self, gradient: &[f64]) -> Vec<f64> {
        let of_block = self
            .block
            .iter()
            .map(|&(column, weight)| weight * gradient[column])
            .sum();
        gradient
            .iter()
            .zip(&self.units)
            .map(|(slope, unit)| slope * unit)
            .chain([of_block])
            .collect()
    }

    /// Turns an optimiser's result into weights for the decoder. Frozen weights get their values
    /// back, and constant features keep their size relative to the rest. If nothing fixes a scale,
    /// the dense weights' magnitudes sum to 1. A result that is all zero or not finite gives the
    /// start.
    pub fn finish(&self, fitted: &[f64]) -> Vec<f64> {
        let free_norm = |weights: &[f64], end: usize| {
            (0..end)
                .filter(|&at| self.units[at] > 0.0)
                .map(|at| weights[at].abs())
                .sum::<f64>()
        };
        let end = if free_norm(fitted, self.dense) > 0.0 {
            self.dense
        } else {
            fitted.len()
        };
        let size = free_norm(fitted, end);
        let before = free_norm(&self.start, end);
        if size == 0.0 || !l1_norm(fitted).is_finite() {
            return self.start.clone();
        }
        let factor = match self.block.first() {
            // The factor normally gives the frozen weights their values back. But a fit may want
            // them at 0 or with the other sign, which no positive factor can undo. The free weights
            // are then made at least a hundred times as large as the frozen ones, so that the
            // frozen ones hardly count.
            Some(&(column, _)) => {
                let held: f64 = self
                    .block
                    .iter()
                    .map(|&(column, _)| self.start[column].abs())
                    .sum();
                let largest = (100.0 * held).max(before) / size;
                let restoring = self.start[column] / fitted[column];
                if (0.0..largest).contains(&restoring) {
                    restoring
                } else {
                    largest
                }
            }
            None if before > 0.0 => before / size,
            None => 1.0 / size,
        };
        let kept = |at: usize| {
            if self.units[at] > 0.0 {
                fitted[at] * factor
            } else {
                self.start[at]
            }
        };
        let mut weights: Vec<f64> = (0..fitted.len()).map(kept).collect();
        if self.frozen.iter().all(|&column| self.start[column] == 0.0) {
            let norm = l1_norm(&weights[..end]);
            for weight in &mut weights {
                *weight /= norm;
            }
        }
        weights
    }
}
