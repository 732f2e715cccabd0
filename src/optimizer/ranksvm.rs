//! A ranking SVM over all pairs of a sentence whose labels differ, with squared hinge loss and equal weight
//! for each sentence. Sorting by model score gives loss and gradient in O(n log n) (Lee and Lin 2014).

use super::descent::{Descent, sum_losses};
use super::prefix_sums::PrefixSums;
use super::{Problem, Space};
use crate::data::matrix::{FeatureRows, dot, sort_rows, vectorised};
use rayon::prelude::*;

/// Relative to the loss of one sentence.
const PENALTY: f64 = 1.0;

/// One sentence's labels as ranks from 0, equal labels having equal ranks.
struct Ranking {
    ranks: Vec<u32>,
    highest: usize,
    pairs: f64,
}

#[derive(Default)]
struct Scratch {
    order: Vec<u64>,
    sorted: Vec<(f32, u32)>,
    seen: PrefixSums,
}

impl Ranking {
    fn of(labels: &[f32]) -> Self {
        let mut order = Vec::new();
        sort_rows(labels, &mut order);
        let (mut ranking, mut lower) = (Self { ranks: vec![0; labels.len()], highest: 0, pairs: 0.0 }, 0);
        for (rank, equals) in order.chunk_by(|a, b| a >> 32 == b >> 32).enumerate() {
            equals.iter().for_each(|&row| ranking.ranks[row as u32 as usize] = rank as u32);
            ranking.highest = rank;
            ranking.pairs += (lower * equals.len()) as f64;
            lower += equals.len();
        }
        ranking
    }

    /// The mean over pairs of max(0, 1 - (better's score - worse's score))^2, and its slope by each score.
    fn loss(&self, scores: &[f32], scratch: &mut Scratch, slopes: &mut Vec<f32>) -> f64 {
        slopes.clear();
        slopes.resize(scores.len(), 0.0);
        if self.pairs == 0.0 {
            return 0.0;
        }
        let Scratch { order, sorted, seen } = scratch;
        sort_rows(scores, order);
        let rows = || order.iter().map(|&row| row as u32 as usize);
        sorted.clear();
        sorted.extend(rows().map(|row| (scores[row], self.ranks[row])));
        let unit = (2.0 / self.pairs) as f32;
        vectorised(
            #[inline(always)]
            || {
                // Each row as the worse of a pair, against the better ones that do not lead it by 1.
                let (mut entered, mut shortfall) = (0, 0.0);
                seen.reset(self.highest);
                for (row, &(score, rank)) in rows().zip(&*sorted) {
                    while let Some(&(other, rank)) = sorted.get(entered).filter(|other| other.0 < score + 1.0) {
                        seen.add(self.highest - rank as usize, other);
                        entered += 1;
                    }
                    let (count, sum) = seen.below(self.highest - rank as usize);
                    slopes[row] = unit * (count * (1.0 + score) - sum);
                    shortfall += f64::from(slopes[row]);
                }
                // Each row as the better one.
                let mut waiting = sorted.len();
                seen.reset(self.highest);
                for (row, &(score, rank)) in rows().zip(&*sorted).rev() {
                    while waiting > 0 && score < sorted[waiting - 1].0 + 1.0 {
                        waiting -= 1;
                        seen.add(sorted[waiting].1 as usize, sorted[waiting].0);
                    }
                    let (count, sum) = seen.below(rank as usize);
                    slopes[row] -= unit * (count * (1.0 - score) + sum);
                }
                // With lead d, (1 - d)^2 = (1 - d) - d (1 - d), and the slopes sum the second term.
                (shortfall + f64::from(dot(slopes, scores))) / 2.0
            },
        )
    }
}

pub fn fit(problem: &Problem, space: &Space) -> Vec<f64> {
    let rankings: Vec<Ranking> =
        problem.sentences.par_iter().map(|sentence| Ranking::of(&problem.objective.labels(sentence))).collect();
    let rows: Vec<&FeatureRows> = problem.sentences.iter().map(|sentence| &sentence.features).collect();
    let count = rows.len() as f64;
    let descent = Descent {
        space,
        covariance: problem.covariance,
        // While all pairs are within the margin, the loss is least squares on their differences.
        curvature: 4.0 * count,
        penalty: problem.options.penalty(PENALTY),
        tolerance: 1e-6 * count,
        most_evaluations: 60,
    };
    descent.minimise(&vec![0.0; problem.start.len()], |weights| {
        sum_losses(&rows, weights.len(), <(Vec<f32>, Scratch)>::default, |(scores, scratch), index, slopes| {
            rows[index].scores(weights, scores);
            rankings[index].loss(scores, scratch, slopes)
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// Coarse values make ties and leads of exactly 1; fine ones make many ranks.
    fn rows() -> impl Strategy<Value = Vec<(f32, f32)>> {
        let coarse = prop::collection::vec(
            ((-4..5i8).prop_map(|half| f32::from(half) / 2.0), (0..3u8).prop_map(f32::from)),
            1..30,
        );
        prop_oneof![coarse, prop::collection::vec((-3.0..3.0f32, -1.0..1.0f32), 1..400)]
    }

    proptest! {
        #![proptest_config(crate::util::testing::seeded())]

        #[test]
        fn loss_and_gradient_equal_a_loop_over_pairs(rows in rows()) {
            let (scores, labels): (Vec<f32>, Vec<f32>) = rows.into_iter().unzip();
            let pairs: Vec<(usize, usize)> =
                (0..scores.len()).flat_map(|i| (0..scores.len()).map(move |j| (i, j))).filter(|&(i, j)| labels[i] > labels[j]).collect();
            let (mut expected_loss, mut expected_slopes) = (0.0, vec![0.0; scores.len()]);
            for &(i, j) in &pairs {
                let shortfall = (1.0 - f64::from(scores[i]) + f64::from(scores[j])).max(0.0);
                expected_loss += shortfall * shortfall / pairs.len() as f64;
                expected_slopes[i] -= 2.0 * shortfall / pairs.len() as f64;
                expected_slopes[j] += 2.0 * shortfall / pairs.len() as f64;
            }
            let mut slopes = Vec::new();
            let loss = Ranking::of(&labels).loss(&scores, &mut Scratch::default(), &mut slopes);
            prop_assert!((loss - expected_loss).abs() < 1e-5 * (1.0 + expected_loss), "{loss} against {expected_loss}");
            for (slope, expected) in slopes.iter().zip(expected_slopes) {
                prop_assert!((f64::from(*slope) - expected).abs() < 1e-5 / scores.len() as f64 + 1e-5 * expected.abs());
            }
        }
    }
}
