//! This file computes the position-independent error rate. The statistics are the matching words,
//! the hypothesis length and the reference length.

use super::ngrams::NgramIndex;
use super::{Measure, Metric, Parameters, PreparedText, Segment, best_reference, rate};
use crate::util::error::Result;

struct Per;

pub fn build(_: &mut Parameters) -> Result<Box<dyn Metric>> {
    Ok(Box::new(Per))
}

impl Metric for Per {
    fn width(&self) -> usize {
        3
    }

    fn reference_length_column(&self) -> Option<usize> {
        Some(2)
    }

    fn prepare<'a>(&'a self, segment: &Segment<'a>) -> Measure<'a> {
        best_reference(self, segment, |&reference| {
            let mut index = NgramIndex::new([reference.tokens].into_iter(), 1);
            move |hypothesis: PreparedText<'_>, statistics: &mut [f64]| {
                let mut matches = [0];
                index.count_matches(hypothesis.tokens, &mut matches);
                statistics.copy_from_slice(&[
                    f64::from(matches[0]),
                    hypothesis.tokens.len() as f64,
                    reference.tokens.len() as f64,
                ]);
            }
        })
    }

    fn corpus(&self, sums: &[f64]) -> f64 {
        rate(sums[1].max(sums[2]) - sums[0], sums[2])
    }

    fn gain(&self, score: f64) -> f64 {
        1.0 - score
    }
}
