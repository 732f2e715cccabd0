//! This file holds small computations that several metrics share.

use super::{Measure, Metric, PreparedText, Segment};
use crate::util::limits;

/// Returns the length past which a hypothesis has run away, as when a model repeats itself. Such a
/// hypothesis scores badly whatever its words are, so a costly metric need not examine all of it.
pub fn runaway_length(reference_length: usize) -> usize {
    limits::TOKENS_PER_SENTENCE.max(2 * reference_length)
}

/// Divides errors by length. Against an empty reference, any error gives a rate of 1.
pub fn rate(errors: f64, length: f64) -> f64 {
    if length > 0.0 {
        errors / length
    } else {
        f64::from(errors > 0.0)
    }
}

pub fn f_score(precision: f64, recall: f64, beta: f64) -> f64 {
    let denominator = beta * beta * precision + recall;
    if denominator > 0.0 {
        (1.0 + beta * beta) * precision * recall / denominator
    } else {
        0.0
    }
}

/// Measures against each reference alone, and keeps the statistics that score best. The first
/// reference wins a tie.
pub fn best_reference<'a, M>(
    metric: &'a dyn Metric,
    segment: &Segment<'a>,
    prepare: impl FnMut(&PreparedText<'a>) -> M,
) -> Measure<'a>
where
    M: FnMut(PreparedText<'_>, &mut [f64]) + 'a,
{
    let mut measures: Vec<M> = segment.references.iter().map(prepare).collect();
    let mut rival = vec![0.0; metric.width()];
    Box::new(move |hypothesis, best| {
        measures[0](hypothesis, best);
        for measure in &mut measures[1..] {
            measure(hypothesis, &mut rival);
            if metric.gain(metric.sentence(&rival)) > metric.gain(metric.sentence(best)) {
                best.copy_from_slice(&rival);
            }
        }
    })
}
