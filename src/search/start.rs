//! The weights that a run starts from.

use super::{Init, Method};
use crate::data::features::{Layout, Weights, l1_norm};
use crate::util::error::Result;
use crate::util::random;
use rand::Rng;

/// Random weights are drawn from their range, or else up to twice the mean size on the side of the config's sign,
/// so that the first decode is poor but not absurd.
pub fn starting_weights(layout: &Layout, given: &Weights, method: &Method) -> Result<Weights> {
    let (mut weights, mut constraints) = (given.clone(), method.constraints(layout)?);
    if method.init == Init::Random {
        let (mut stream, bounded) = (random::stream(method.seed, 0), method.bounded_ranges(layout)?);
        let size = Some(l1_norm(&weights.dense) / weights.dense.len() as f64).filter(|&size| size > 0.0).unwrap_or(0.5);
        for (column, weight) in
            weights.dense.iter_mut().enumerate().filter(|(column, _)| !constraints.frozen.contains(column))
        {
            let drawn: f64 = stream.random();
            *weight = match constraints.ranges.iter().find(|range| range.0 == column && bounded.contains(range)) {
                Some(&(_, low, high)) => low + drawn * (high - low),
                None => (2.0 * size * drawn).copysign(*weight),
            };
        }
    }
    constraints.clamp_and_freeze(&mut weights.dense);
    Ok(weights)
}
