//! CDER (Leusch et al. 2006) is an edit distance in which a jump to any hypothesis position costs
//! 1. The statistics are the distance and the reference length.

use super::{Measure, Metric, Parameters, PreparedText, Segment, best_reference, rate};
use crate::text::Token;
use crate::util::error::Result;
use crate::util::limits;

struct Cder;

pub fn build(_: &mut Parameters) -> Result<Box<dyn Metric>> {
    Ok(Box::new(Cder))
}

/// Computes the distance one reference word at a time. Jumps keep the cost of every hypothesis
/// position within 1 of the lowest, so it is enough to know which positions are `cheapest`.
fn distance(hypothesis: &[Token], reference: &[Token], cheapest: &mut Vec<bool>) -> usize {
    cheapest.clear();
    cheapest.extend((0..=hypothesis.len()).map(|position| position == 0));
    let mut cost = 0;
    for &wanted in reference {
        let free = hypothesis
            .iter()
            .zip(&*cheapest)
            .any(|(&word, &from_cheapest)| from_cheapest && word == wanted);
        for position in (1..=hypothesis.len()).rev() {
            let matches = hypothesis[position - 1] == wanted;
            let before = cheapest[position - 1];
            cheapest[position] = if free {
                matches && before
            } else {
                matches || before || cheapest[position]
            };
        }
        cheapest[0] &= !free;
        cost += usize::from(!free);
    }
    cost + usize::from(!cheapest[hypothesis.len()])
}

impl Metric for Cder {
    fn width(&self) -> usize {
        2
    }

    fn reference_length_column(&self) -> Option<usize> {
        Some(1)
    }

    fn token_limit(&self) -> Option<usize> {
        Some(limits::PAIRED_TOKENS)
    }

    fn prepare<'a>(&'a self, segment: &Segment<'a>) -> Measure<'a> {
        best_reference(self, segment, |&reference| {
            let mut scratch = Vec::new();
            move |hypothesis: PreparedText<'_>, statistics: &mut [f64]| {
                statistics[0] = distance(hypothesis.tokens, reference.tokens, &mut scratch) as f64;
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
