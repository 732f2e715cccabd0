//! Word error rate. Statistics: the edit distance and the reference length.

use super::levenshtein::Levenshtein;
use super::{Line, Measure, Metric, Parameters, Segment, best_reference, rate};
use crate::util::error::Result;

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

    fn prepare<'a>(&'a self, segment: &Segment<'a>) -> Measure<'a> {
        best_reference(self, segment, |&reference| {
            let mut levenshtein = Levenshtein::new(reference.tokens, segment.vocabulary_size);
            move |hypothesis: Line<'_>, statistics: &mut [f64]| {
                statistics[0] = levenshtein.sharing_prefix(hypothesis.tokens, 0) as f64;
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
