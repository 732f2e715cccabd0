//! This file computes the word error rate. The statistics are the edit distance and the reference
//! length.

use super::levenshtein::{self, Levenshtein};
use super::{Measure, Metric, Parameters, PreparedText, Segment, best_reference, rate};
use crate::util::error::Result;
use crate::util::limits;

/// Past this many reference words, a table of each word's positions would take too much memory.
const MAX_TABULATED_WORDS: usize = 5_000;

struct Wer;

pub fn build(_: &mut Parameters) -> Result<Box<dyn Metric>> {
    Ok(Box::new(Wer))
}

impl Metric for Wer {
    fn width(&self) -> usize {
        2
    }

    fn reference_length_column(&self) -> Option<usize> {
        Some(1)
    }

    fn token_limit(&self) -> Option<usize> {
        Some(limits::WER_TOKENS)
    }

    fn prepare<'a>(&'a self, segment: &Segment<'a>) -> Measure<'a> {
        best_reference(self, segment, |&reference| {
            let vocabulary_size = segment.vocabulary_size;
            let is_short = reference.tokens.len() <= MAX_TABULATED_WORDS;
            let mut table = is_short.then(|| Levenshtein::new(reference.tokens, vocabulary_size));
            move |hypothesis: PreparedText<'_>, statistics: &mut [f64]| {
                statistics[0] = match &mut table {
                    Some(table) => table.sharing_prefix(hypothesis.tokens, 0),
                    None => levenshtein::distance_by_blocks(
                        hypothesis.tokens,
                        reference.tokens,
                        vocabulary_size,
                    ),
                } as f64;
                statistics[1] = reference.tokens.len() as f64;
            }
        })
    }

    fn corpus(&self, sums: &[f64]) -> f64 {
        rate(sums[0], sums[1])
    }

    fn gain(&self, score: f64) -> f64 {
        1.0 - score
    }
}
