//! This file implements pairwise ranking optimisation (Hopkins and May 2011). It samples pairs of
//! hypotheses, keeps those farthest apart, and fits logistic regression to their differences.

use super::covariance::Covariance;
use super::descent::{Descent, sum_losses};
use super::problem::Problem;
use super::space::Space;
use crate::data::matrix::{Columns, FeatureRows};
use crate::objective::Objective;
use crate::pool::Sentence;
use crate::util::random;
use rand::{Rng, RngCore};
use rayon::prelude::*;
use std::sync::OnceLock;

// The next three settings are Hopkins and May's, which Moses' `pro` also has.
/// This many pairs are drawn for each sentence.
const DRAWN: usize = 5000;
/// This many of the drawn pairs are kept: those whose labels differ most.
const KEPT: usize = 50;
/// A pair is dropped if its labels differ by less than this.
const MIN_GAP: f32 = 0.05;

/// Moses gives its classifier two mirrored examples for each pair, under a unit Gaussian prior. One
/// example with half the penalty has the same optimum.
const PENALTY: f64 = 0.5;
/// The fit ends when the loss of a pair can fall by no more than this, about the precision of a
/// 32-bit score.
const TOLERANCE: f64 = 1e-7;
/// This bounds the time of a fit that does not converge.
const MAX_EVALUATIONS: usize = 80;

/// A pair is two rows of a sentence, of which the better one has the higher label.
#[derive(Debug, Clone, Copy, PartialEq)]
struct RankedPair {
    better: usize,
    worse: usize,
}

struct DrawnPair {
    /// The two labels differ by this much.
    gap: f32,
    /// The number of the draw breaks ties.
    draw: usize,
    pair: RankedPair,
}

/// Returns the rows that are at most twice as long as the reference, with two words of slack for
/// short sentences. Longer ones would fill the farthest pairs and teach nothing but length (the
/// "monsters" of Nakov et al. 2013).
fn rows_without_outliers(sentence: &Sentence) -> Vec<usize> {
    let shortest = sentence
        .lengths
        .iter()
        .copied()
        .fold(f32::INFINITY, f32::min);
    let longest = 2.0 * sentence.reference_length.max(shortest) + 2.0;
    (0..sentence.rows())
        .filter(|&row| sentence.lengths[row] <= longest)
        .collect()
}

/// Draws pairs of these rows, and returns those that are kept in the order of drawing.
fn sample(
    labels: &[f32],
    rows: &[usize],
    min_gap: f32,
    stream: &mut random::Stream,
) -> Vec<RankedPair> {
    let labels: Vec<f32> = rows.iter().map(|&row| labels[row]).collect();
    // Multiplying and shifting maps the low 32 bits to a row, without a division.
    let pick = |bits: u64| ((bits as u32 as u64 * rows.len() as u64) >> 32) as usize;
    let mut kept: Vec<DrawnPair> = Vec::with_capacity(4 * KEPT);
    let keep_farthest = |kept: &mut Vec<DrawnPair>| {
        kept.sort_unstable_by(|a, b| b.gap.total_cmp(&a.gap).then(a.draw.cmp(&b.draw)));
        kept.truncate(KEPT);
    };
    let mut threshold = min_gap;
    for draw in 0..DRAWN {
        let bits = stream.next_u64();
        let a = pick(bits);
        let b = pick(bits >> 32);
        let gap = (labels[a] - labels[b]).abs();
        if gap >= threshold {
            let better = if labels[a] > labels[b] { a } else { b };
            let worse = if better == a { b } else { a };
            let pair = RankedPair {
                better: rows[better],
                worse: rows[worse],
            };
            kept.push(DrawnPair { gap, draw, pair });
            // Pruning now and then raises the threshold, so that most draws are rejected by one
            // comparison.
            if kept.len() == 3 * KEPT {
                keep_farthest(&mut kept);
                threshold = kept[KEPT - 1].gap.next_up();
            }
        }
    }
    keep_farthest(&mut kept);
    kept.sort_unstable_by_key(|drawn| drawn.draw);
    kept.into_iter().map(|drawn| drawn.pair).collect()
}

/// Returns a matrix for each sentence. It has a row for each kept pair, with the better hypothesis'
/// features minus the worse one's.
pub fn sample_differences(
    sentences: &[&Sentence],
    objective: &Objective,
    textbook: bool,
    seed: u64,
) -> Vec<FeatureRows> {
    let sentence_weights = objective.sentence_weights(sentences);
    let with_gap = |min_gap: f32| -> Vec<FeatureRows> {
        let differences = |(index, sentence): (usize, &&Sentence)| {
            let rows = if textbook {
                (0..sentence.rows()).collect()
            } else {
                rows_without_outliers(sentence)
            };
            let mut stream = random::stream(seed, index);
            let mut pairs = sample(&objective.labels(sentence), &rows, min_gap, &mut stream);
            // A sentence that counts less keeps fewer of its pairs.
            if sentence_weights[index] < 1.0 {
                pairs.retain(|_| stream.random_bool(sentence_weights[index]));
            }
            let dense = &sentence.features.dense;
            let dense = Columns::from_fn(pairs.len(), dense.width(), |pair, column| {
                dense.get(pairs[pair].better, column) - dense.get(pairs[pair].worse, column)
            });
            let mut rows = FeatureRows {
                dense,
                ..FeatureRows::default()
            };
            for (pair, &RankedPair { better, worse }) in pairs.iter().enumerate() {
                rows.sparse
                    .set(pair, sentence.features.sparse_difference(better, worse));
            }
            rows
        };
        sentences.par_iter().enumerate().map(differences).collect()
    };
    let sampled = with_gap(MIN_GAP);
    // A metric of narrow range, such as a learned one, seldom differs by the usual gap. So if under
    // a tenth of the sentences have a pair, any gap will do.
    let too_few_pairs =
        sampled.iter().filter(|rows| rows.rows() > 0).count() * 10 < sentences.len();
    if too_few_pairs && !textbook {
        with_gap(f32::MIN_POSITIVE)
    } else {
        sampled
    }
}

/// Fits logistic regression without a bias, on rows that are all positive examples.
pub fn classify(
    differences: &[FeatureRows],
    space: &Space,
    covariance: &Covariance,
    penalty: f64,
    failure: &OnceLock<String>,
) -> Vec<f64> {
    let rows: Vec<&FeatureRows> = differences.iter().collect();
    let pairs = rows.iter().map(|rows| rows.rows()).sum::<usize>().max(1) as f64;
    // At zero weights the logistic loss has curvature 1/4, and a difference has twice a feature's
    // variance.
    let descent = Descent {
        space,
        covariance,
        curvature: pairs / 2.0,
        penalty,
        tolerance: TOLERANCE * pairs,
        max_evaluations: MAX_EVALUATIONS,
        failure,
    };
    descent.minimise(&vec![0.0; space.units.len()], |weights| {
        sum_losses(
            &rows,
            weights.len(),
            || (),
            |(), index, gradient| {
                // `gradient` first holds each pair's margin. The loop then overwrites each margin
                // with the derivative of the loss with respect to it.
                rows[index].scores(weights, gradient);
                let mut loss = 0.0;
                for derivative in gradient {
                    let margin = f64::from(*derivative);
                    let odds = (-margin.abs()).exp();
                    loss += odds.ln_1p() + (-margin).max(0.0);
                    let numerator = if margin > 0.0 { odds } else { 1.0 };
                    *derivative = -(numerator / (1.0 + odds)) as f32;
                }
                loss
            },
        )
    })
}

pub fn fit(problem: &Problem, space: &Space) -> Vec<f64> {
    let differences = sample_differences(
        problem.sentences,
        problem.objective,
        problem.options.textbook,
        problem.seed,
    );
    classify(
        &differences,
        space,
        problem.covariance,
        problem.options.penalty(PENALTY),
        &problem.options.failure,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_farthest_pairs_are_kept() {
        let labels = [0.0, 0.02, 0.5, 1.0];
        let pairs = sample(&labels, &[0, 1, 2, 3], MIN_GAP, &mut random::stream(1, 0));
        assert_eq!(
            pairs,
            [RankedPair {
                better: 3,
                worse: 0
            }; KEPT]
        );
        assert_eq!(
            sample(&labels, &[0, 1], MIN_GAP, &mut random::stream(1, 0)),
            []
        );
    }
}
