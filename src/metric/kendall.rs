//! The Kendall score counts the pairs of source words that hypothesis and reference translate in
//! opposite orders. It is 1 minus the square root of their share of all pairs.

use super::{Metric, Parameters, permutation};
use crate::util::error::Result;

pub fn build(parameters: &mut Parameters) -> Result<Box<dyn Metric>> {
    permutation::build(parameters, similarity)
}

fn similarity(hypothesis: &[u32], reference: &[u32]) -> f32 {
    let discordant_before = |later: usize| {
        let earlier = hypothesis[..later].iter().zip(reference);
        earlier
            .filter(|&(&a, &b)| (a < hypothesis[later]) != (b < reference[later]))
            .count()
    };
    let discordant: usize = (0..reference.len()).map(discordant_before).sum();
    let pairs = reference.len() * (reference.len() - 1) / 2;
    1.0 - (discordant as f32 / pairs.max(1) as f32).sqrt()
}
