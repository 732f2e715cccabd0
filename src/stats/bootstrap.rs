//! This file implements the bootstrap, which scores sentences that are drawn with replacement.

use crate::metric::{MetricSet, Scores};
use crate::util::random;
use rand::Rng;
use rayon::prelude::*;

/// This is the output of one run, as a row of statistics for each sentence.
pub type SentenceRows = [Vec<f64>];

pub(super) fn sum_rows<'a>(
    metrics: &MetricSet,
    rows: impl Iterator<Item = &'a Vec<f64>>,
) -> Vec<f64> {
    let mut sums = vec![0.0; metrics.width()];
    for row in rows {
        for (sum, value) in sums.iter_mut().zip(row) {
            *sum += value;
        }
    }
    sums
}

/// Gives the corpus scores of the sentences that have these rows.
pub(super) fn score_rows<'a>(
    metrics: &MetricSet,
    rows: impl Iterator<Item = &'a Vec<f64>>,
) -> Scores {
    metrics.corpus_scores(&sum_rows(metrics, rows))
}

/// Gives each metric's mean over these runs, on the sentences at these positions.
pub(super) fn mean_scores(
    metrics: &MetricSet,
    runs: &[&SentenceRows],
    sentences: &[usize],
) -> Scores {
    let score_run = |rows: &&SentenceRows| {
        score_rows(metrics, sentences.iter().map(|&sentence| &rows[sentence]))
    };
    let scores: Vec<Scores> = runs.iter().map(score_run).collect();
    // The mean is taken of the offsets from the first run. The mean of equal runs is then exactly
    // their score, so that a tie stays a tie.
    let mean_of_metric = |metric: usize| {
        let first = scores[0][metric];
        let offsets: f64 = scores.iter().map(|run| run[metric] - first).sum();
        first + offsets / runs.len() as f64
    };
    (0..metrics.len()).map(mean_of_metric).collect()
}

/// Gives a system's scores on each resample, as means over its runs. A seed draws the same
/// sentences for every system, so the resamples of two systems are paired.
pub fn resample(
    metrics: &MetricSet,
    runs: &[&SentenceRows],
    resamples: usize,
    seed: u64,
) -> Vec<Scores> {
    let count = runs[0].len();
    let score_resample = |index: usize| {
        let mut stream = random::stream(seed, index);
        let drawn: Vec<usize> = (0..count).map(|_| stream.random_range(0..count)).collect();
        mean_scores(metrics, runs, &drawn)
    };
    (0..resamples).into_par_iter().map(score_resample).collect()
}

/// Gives the quantiles at 2.5% and 97.5%.
pub fn middle_95(mut values: Vec<f64>) -> [f64; 2] {
    values.sort_by(f64::total_cmp);
    [0.025, 0.975].map(|share| values[(share * values.len() as f64) as usize])
}

/// Gives the share of simulated statistics that reach the size of the observed difference. The
/// observation counts as one more trial, so the share is never 0.
pub(super) fn p_value(simulated: impl ExactSizeIterator<Item = f64>, observed: f64) -> f64 {
    let trials = simulated.len();
    // The margin keeps equal systems at p = 1 in spite of rounding.
    let threshold = observed.abs() - 1e-12;
    let reached = simulated.filter(|&value| value >= threshold).count();
    (reached + 1) as f64 / (trials + 1) as f64
}
