//! The Hamming score is the share of source words that hypothesis and reference translate in the
//! same place.

use super::{Metric, Parameters, permutation};
use crate::util::error::Result;

pub fn build(parameters: &mut Parameters) -> Result<Box<dyn Metric>> {
    permutation::build(parameters, similarity)
}

fn similarity(hypothesis: &[u32], reference: &[u32]) -> f32 {
    let moved = hypothesis
        .iter()
        .zip(reference)
        .filter(|(a, b)| a != b)
        .count();
    1.0 - moved as f32 / reference.len() as f32
}
