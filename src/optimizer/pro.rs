//! Pairwise ranking optimisation (Hopkins and May 2011): sample pairs, keep the farthest apart, and
//! fit logistic regression to their differences.

use super::descent::{Descent, sum_losses};
use super::{Covariance, Problem, Space};
use crate::data::matrix::{Columns, FeatureRows};
use crate::objective::Objective;
use crate::pool::Sentence;
use crate::util::random;
use rand::RngCore;
use rayon::prelude::*;

const DRAWN: usize = 5000;
const KEPT: usize = 50;
const SMALLEST_GAP: f32 = 0.05;
/// Each pair stands for two mirrored examples under a unit Gaussian prior.
const PENALTY: f64 = 0.5;

/// The rows that are not "monsters": far longer than the reference, they would fill the farthest pairs
/// and teach nothing but length (Nakov et al. 2013).
fn plausible_rows(sentence: &Sentence) -> Vec<usize> {
    let shortest = sentence.lengths.iter().copied().fold(f32::INFINITY, f32::min);
    let longest = 2.0 * sentence.reference_length.max(shortest) + 2.0;
    (0..sentence.rows()).filter(|&row| sentence.lengths[row] <= longest).collect()
}

/// (better, worse) pairs, in the order of drawing.
fn sample(labels: &[f32], rows: &[usize], smallest_gap: f32, stream: &mut random::Stream) -> Vec<(usize, usize)> {
    let labels: Vec<f32> = rows.iter().map(|&row| labels[row]).collect();
    let pick = |bits: u64| ((bits as u32 as u64 * rows.len() as u64) >> 32) as usize;
    let mut kept: Vec<(f32, usize, usize, usize)> = Vec::with_capacity(4 * KEPT);
    let keep_farthest = |kept: &mut Vec<(f32, usize, usize, usize)>| {
        kept.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        kept.truncate(KEPT);
    };
    let mut bar = smallest_gap;
    for draw in 0..DRAWN {
        let bits = stream.next_u64();
        let (a, b) = (pick(bits), pick(bits >> 32));
        let gap = (labels[a] - labels[b]).abs();
        if gap >= bar {
            kept.push(if labels[a] > labels[b] { (gap, draw, a, b) } else { (gap, draw, b, a) });
            if kept.len() == 3 * KEPT {
                keep_farthest(&mut kept);
                bar = kept[KEPT - 1].0.next_up();
            }
        }
    }
    keep_farthest(&mut kept);
    kept.sort_unstable_by_key(|pair| pair.1);
    kept.into_iter().map(|(_, _, better, worse)| (rows[better], rows[worse])).collect()
}

/// For each sentence, a row of better minus worse for each kept pair.
pub fn sample_differences(
    sentences: &[&Sentence],
    objective: &Objective,
    textbook: bool,
    seed: u64,
) -> Vec<FeatureRows> {
    let with_gap = |smallest_gap: f32| -> Vec<FeatureRows> {
        let differences = |(index, sentence): (usize, &&Sentence)| {
            let rows = if textbook { (0..sentence.rows()).collect() } else { plausible_rows(sentence) };
            let pairs = sample(&objective.labels(sentence), &rows, smallest_gap, &mut random::stream(seed, index));
            let FeatureRows { dense, .. } = &sentence.features;
            let dense = Columns::from_fn(pairs.len(), dense.width(), |pair, column| {
                dense.get(pairs[pair].0, column) - dense.get(pairs[pair].1, column)
            });
            let mut rows = FeatureRows { dense, ..FeatureRows::default() };
            for (pair, &(better, worse)) in pairs.iter().enumerate() {
                rows.sparse.set(pair, sentence.features.sparse_difference(better, worse));
            }
            rows
        };
        sentences.par_iter().enumerate().map(differences).collect()
    };
    let sampled = with_gap(SMALLEST_GAP);
    // A metric of narrow range, such as a learned one, seldom differs by the usual gap.
    let starved = sampled.iter().filter(|rows| rows.rows() > 0).count() * 10 < sentences.len();
    if starved && !textbook { with_gap(f32::MIN_POSITIVE) } else { sampled }
}

/// Logistic regression without a bias, on rows that are all positive examples.
pub fn classify(differences: &[FeatureRows], space: &Space, covariance: &Covariance, penalty: f64) -> Vec<f64> {
    let rows: Vec<&FeatureRows> = differences.iter().collect();
    let pairs = rows.iter().map(|rows| rows.rows()).sum::<usize>().max(1) as f64;
    let descent =
        Descent { space, covariance, curvature: pairs / 2.0, penalty, tolerance: 1e-7 * pairs, most_evaluations: 80 };
    descent.minimise(&vec![0.0; space.units.len()], |weights| {
        sum_losses(
            &rows,
            weights.len(),
            || (),
            |(), index, slopes| {
                rows[index].scores(weights, slopes);
                let mut loss = 0.0;
                for slope in slopes {
                    let lead = f64::from(*slope);
                    let odds = (-lead.abs()).exp();
                    loss += odds.ln_1p() + (-lead).max(0.0);
                    *slope = -(if lead > 0.0 { odds } else { 1.0 } / (1.0 + odds)) as f32;
                }
                loss
            },
        )
    })
}

pub fn fit(problem: &Problem, space: &Space) -> Vec<f64> {
    let differences = sample_differences(problem.sentences, problem.objective, problem.options.textbook, problem.seed);
    classify(&differences, space, problem.covariance, problem.options.penalty(PENALTY))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_farthest_pairs_are_kept() {
        let labels = [0.0, 0.02, 0.5, 1.0];
        let pairs = sample(&labels, &[0, 1, 2, 3], SMALLEST_GAP, &mut random::stream(1, 0));
        assert_eq!(pairs, [(3, 0); KEPT]);
        assert_eq!(sample(&labels, &[0, 1], SMALLEST_GAP, &mut random::stream(1, 0)), []);
    }
}
