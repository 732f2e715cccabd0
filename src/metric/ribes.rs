//! This file computes RIBES (Isozaki et al. 2010). The statistics are the sentence's score, and 1
//! if the sentence has a reference.

use super::word_alignment::Aligner;
use super::{Measure, Metric, Parameters, PreparedText, Segment, best_reference, runaway_length};
use crate::data::matrix::vectorised;
use crate::util::error::Result;
use crate::util::limits;

struct Ribes {
    alpha: f64,
    beta: f64,
}

/// Builds the metric from its settings, whose defaults are those of NTT's `RIBES.py`.
pub fn build(parameters: &mut Parameters) -> Result<Box<dyn Metric>> {
    Ok(Box::new(Ribes {
        alpha: parameters.number("alpha", 0.25, 0.0..=10.0)?,
        beta: parameters.number("beta", 0.1, 0.0..=10.0)?,
    }))
}

#[inline(always)]
fn ascending_pairs(positions: &[usize], reference_length: usize) -> usize {
    if reference_length > u64::BITS as usize {
        let from = |index: usize| {
            positions[index + 1..]
                .iter()
                .filter(|&&later| positions[index] < later)
                .count()
        };
        return (0..positions.len()).map(from).sum();
    }
    // At most two hypothesis words are aligned to one reference position: one by its left context,
    // and one by its right. So two bit masks can count how often each position has been seen.
    let mut once = 0u64;
    let mut twice = 0u64;
    let mut pairs = 0;
    for bit in positions.iter().map(|position| 1 << position) {
        pairs += (once & (bit - 1)).count_ones() + (twice & (bit - 1)).count_ones();
        twice |= once & bit;
        once |= bit;
    }
    pairs as usize
}

impl Ribes {
    #[inline(always)]
    fn score(&self, positions: &[usize], length: usize, reference_length: usize) -> f64 {
        let aligned = positions.len();
        let order = match aligned {
            1 if reference_length == 1 => 1.0,
            0 | 1 => return 0.0,
            _ => {
                ascending_pairs(positions, reference_length) as f64
                    / (aligned * (aligned - 1) / 2) as f64
            }
        };
        let log_penalty = (1.0 - reference_length as f64 / length as f64).min(0.0);
        order * (self.alpha * (aligned as f64 / length as f64).ln() + self.beta * log_penalty).exp()
    }
}

impl Metric for Ribes {
    fn width(&self) -> usize {
        2
    }

    fn token_limit(&self) -> Option<usize> {
        Some(limits::PAIRED_TOKENS)
    }

    fn prepare<'a>(&'a self, segment: &Segment<'a>) -> Measure<'a> {
        best_reference(self, segment, |reference| {
            let mut aligner = Aligner::new(reference.tokens, segment.vocabulary_size);
            let reference_length = reference.tokens.len();
            move |hypothesis: PreparedText<'_>, statistics: &mut [f64]| {
                let length = hypothesis.tokens.len();
                let aligned = &hypothesis.tokens[..length.min(runaway_length(reference_length))];
                statistics[0] = vectorised(
                    #[inline(always)]
                    || self.score(aligner.align(aligned), length, reference_length),
                );
                statistics[1] = f64::from(reference_length > 0);
            }
        })
    }

    fn corpus(&self, sums: &[f64]) -> f64 {
        if sums[1] > 0.0 {
            sums[0] / sums[1]
        } else {
            0.0
        }
    }
}
