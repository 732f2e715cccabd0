//! This file chooses the weights that a run starts from.

use super::method::{Init, Method};
use crate::data::features::{Layout, Weights, l1_norm};
use crate::util::error::Result;
use crate::util::random;
use rand::Rng;

/// Random weights have this size when the given weights are all 0, and so suggest no size.
const SIZE_WITHOUT_EXAMPLE: f64 = 0.5;

/// `given` are the system's own weights. A random weight is drawn from its range if it has a
/// narrow one. Otherwise it keeps the given sign and has up to twice the mean size, so that the
/// first decode is poor but not absurd.
pub fn starting_weights(layout: &Layout, given: &Weights, method: &Method) -> Result<Weights> {
    let mut weights = given.clone();
    let mut constraints = method.constraints(layout)?;
    if method.init == Init::Random {
        let mut stream = random::stream(method.seed, 0);
        let narrow_ranges = method.bounded_ranges(layout)?;
        let mean_size = l1_norm(&weights.dense) / weights.dense.len() as f64;
        let size = if mean_size > 0.0 {
            mean_size
        } else {
            SIZE_WITHOUT_EXAMPLE
        };
        for (column, weight) in weights.dense.iter_mut().enumerate() {
            if constraints.frozen.contains(&column) {
                continue;
            }
            let drawn: f64 = stream.random();
            let range = constraints
                .ranges
                .iter()
                .find(|range| range.0 == column && narrow_ranges.contains(range));
            *weight = match range {
                Some(&(_, low, high)) => low + drawn * (high - low),
                None => (2.0 * size * drawn).copysign(*weight),
            };
        }
    }
    constraints.clamp_and_freeze(&mut weights.dense);
    Ok(weights)
}
