//! This file fits a ranking SVM over all pairs of a sentence whose labels differ, with squared
//! hinge loss. A sentence's weight does not depend on its number of pairs. Sorting by model score
//! gives loss and gradient in O(n log n) (Lee and Lin 2014).

use super::descent::{Descent, sum_losses};
use super::prefix_sums::PrefixSums;
use super::problem::Problem;
use super::space::Space;
use crate::data::matrix::{FeatureRows, dot, sort_rows, vectorised};
use rayon::prelude::*;

/// The L2 penalty weighs as much as one sentence, whose loss is 1 at zero weights. So it fades as
/// the corpus grows.
const PENALTY: f64 = 1.0;
/// The fit ends when the loss of a sentence can fall by no more than this, about the precision of
/// its 32-bit sums.
const TOLERANCE: f64 = 1e-6;
/// This bounds the time of a fit that does not converge.
const MAX_EVALUATIONS: usize = 60;

/// This holds one sentence's labels as ranks from 0. Equal labels have equal ranks.
struct LabelRanks {
    ranks: Vec<u32>,
    highest: usize,
    /// This many pairs have labels that differ.
    pairs: f64,
}

#[derive(Default)]
struct LossBuffers {
    order: Vec<u64>,
    /// This holds each hypothesis' model score and the rank of its label, in order of rising score.
    sorted: Vec<(f32, u32)>,
    seen: PrefixSums,
}

impl LabelRanks {
    fn of(labels: &[f32]) -> Self {
        let mut order = Vec::new();
        sort_rows(labels, &mut order);
        let mut ranking = Self {
            ranks: vec![0; labels.len()],
            highest: 0,
            pairs: 0.0,
        };
        let mut lower = 0;
        // The high half of a key stands for the label, and the low half is the row.
        for (rank, equals) in order.chunk_by(|a, b| a >> 32 == b >> 32).enumerate() {
            for &key in equals {
                ranking.ranks[key as u32 as usize] = rank as u32;
            }
            ranking.highest = rank;
            ranking.pairs += (lower * equals.len()) as f64;
            lower += equals.len();
        }
        ranking
    }

    /// Returns the mean over pairs of max(0, 1 - (better's score - worse's score))^2, and fills in
    /// its gradient with respect to the scores.
    fn loss(&self, scores: &[f32], scratch: &mut LossBuffers, gradient: &mut Vec<f32>) -> f64 {
        gradient.clear();
        gradient.resize(scores.len(), 0.0);
        if self.pairs == 0.0 {
            return 0.0;
        }
        let LossBuffers {
            order,
            sorted,
            seen,
        } = scratch;
        sort_rows(scores, order);
        let rows = || order.iter().map(|&row| row as u32 as usize);
        sorted.clear();
        sorted.extend(rows().map(|row| (scores[row], self.ranks[row])));
        let scale = (2.0 / self.pairs) as f32;
        vectorised(
            #[inline(always)]
            || {
                // The first pass takes each row as the worse of a pair, against better rows with a
                // margin below 1.
                let mut entered = 0;
                let mut hinge_sum = 0.0;
                seen.reset(self.highest);
                for (row, &(score, rank)) in rows().zip(&*sorted) {
                    while let Some(&(other, rank)) = sorted.get(entered)
                        && other < score + 1.0
                    {
                        seen.add(self.highest - rank as usize, other);
                        entered += 1;
                    }
                    let (count, sum) = seen.below(self.highest - rank as usize);
                    gradient[row] = scale * (count * (1.0 + score) - sum);
                    hinge_sum += f64::from(gradient[row]);
                }
                // The second pass takes each row as the better one.
                let mut waiting = sorted.len();
                seen.reset(self.highest);
                for (row, &(score, rank)) in rows().zip(&*sorted).rev() {
                    while waiting > 0 && score < sorted[waiting - 1].0 + 1.0 {
                        waiting -= 1;
                        seen.add(sorted[waiting].1 as usize, sorted[waiting].0);
                    }
                    let (count, sum) = seen.below(rank as usize);
                    gradient[row] -= scale * (count * (1.0 - score) + sum);
                }
                // A pair with margin d has the loss (1 - d)^2 = (1 - d) - d (1 - d). Over all
                // pairs, `hinge_sum` is twice the mean of 1 - d, and the dot product of the
                // gradient and the scores is twice the mean of -d (1 - d).
                (hinge_sum + f64::from(dot(gradient, scores))) / 2.0
            },
        )
    }
}

pub fn fit(problem: &Problem, space: &Space) -> Vec<f64> {
    let rankings: Vec<LabelRanks> = problem
        .sentences
        .par_iter()
        .map(|sentence| LabelRanks::of(&problem.objective.labels(sentence)))
        .collect();
    let rows: Vec<&FeatureRows> = problem
        .sentences
        .iter()
        .map(|sentence| &sentence.features)
        .collect();
    let sentence_weights = problem.objective.sentence_weights(problem.sentences);
    let count: f64 = sentence_weights.iter().sum();
    let descent = Descent {
        space,
        covariance: problem.covariance,
        // While all margins are below 1, the loss is a square, which has curvature 2, and a pair's
        // difference has twice a feature's variance. That makes 4 for each sentence.
        curvature: 4.0 * count,
        penalty: problem.options.penalty(PENALTY),
        tolerance: TOLERANCE * count,
        max_evaluations: MAX_EVALUATIONS,
        failure: &problem.options.failure,
    };
    descent.minimise(&vec![0.0; problem.start.len()], |weights| {
        sum_losses(
            &rows,
            weights.len(),
            <(Vec<f32>, LossBuffers)>::default,
            |(scores, scratch), index, gradient| {
                rows[index].scores(weights, scores);
                let loss = rankings[index].loss(scores, scratch, gradient);
                for slope in gradient {
                    *slope *= sentence_weights[index] as f32;
                }
                sentence_weights[index] * loss
            },
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// Coarse values make ties and margins of exactly 1; fine ones make many ranks.
    fn rows() -> impl Strategy<Value = Vec<(f32, f32)>> {
        let coarse = prop::collection::vec(
            (
                (-4..5i8).prop_map(|half| f32::from(half) / 2.0),
                (0..3u8).prop_map(f32::from),
            ),
            1..30,
        );
        prop_oneof![
            coarse,
            prop::collection::vec((-3.0..3.0f32, -1.0..1.0f32), 1..400)
        ]
    }

    proptest! {
        #![proptest_config(crate::util::testing::seeded())]

        #[test]
        fn loss_and_gradient_equal_a_loop_over_pairs(
            rows in rows(),
        ) {
            let (scores, labels): (Vec<f32>, Vec<f32>) = rows.into_iter().unzip();
            let pairs: Vec<(usize, usize)> = (0..scores.len())
                .flat_map(|i| (0..scores.len()).map(move |j| (i, j)))
                .filter(|&(i, j)| labels[i] > labels[j])
                .collect();
            let mut expected_loss = 0.0;
            let mut expected_gradient = vec![0.0; scores.len()];
            for &(i, j) in &pairs {
                let hinge = (1.0 - f64::from(scores[i]) + f64::from(scores[j])).max(0.0);
                expected_loss += hinge * hinge / pairs.len() as f64;
                expected_gradient[i] -= 2.0 * hinge / pairs.len() as f64;
                expected_gradient[j] += 2.0 * hinge / pairs.len() as f64;
            }
            let mut gradient = Vec::new();
            let loss =
                LabelRanks::of(&labels).loss(&scores, &mut LossBuffers::default(), &mut gradient);
            prop_assert!(
                (loss - expected_loss).abs() < 1e-5 * (1.0 + expected_loss),
                "{loss} against {expected_loss}"
            );
            for (derivative, expected) in gradient.iter().zip(expected_gradient) {
                prop_assert!(
                    (f64::from(*derivative) - expected).abs()
                        < 1e-5 / scores.len() as f64 + 1e-5 * expected.abs()
                );
            }
        }
    }
}
