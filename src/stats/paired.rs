//! Paired tests on per-sentence statistics, over one run or several of each system.

use crate::check::statistics::SentenceGroups;
use crate::metric::{MetricSet, Scores};
use crate::util::random;
use rand::Rng;
use rayon::prelude::*;
use serde::Serialize;

pub const RESAMPLES: usize = 1_000;
pub const SHUFFLES: usize = 10_000;

/// One run's output: a row of statistics for each sentence.
pub type Rows = [Vec<f64>];

/// Runs with a row for each group of repeated sentences, which is what a test draws and swaps.
pub(super) struct GroupedRuns(Vec<Vec<Vec<f64>>>);

impl GroupedRuns {
    pub(super) fn new(runs: &[&Rows], groups: &SentenceGroups) -> Self {
        Self(runs.iter().map(|rows| groups.merge(rows)).collect())
    }

    pub(super) fn runs(&self) -> Vec<&Rows> {
        self.0.iter().map(Vec::as_slice).collect()
    }
}

/// One metric's verdict on a system against a baseline. Scores are means over runs.
#[derive(Debug, Clone, Serialize)]
pub struct Paired {
    pub score: f64,
    pub baseline: f64,
    pub difference: f64,
    /// The middle 95% of the difference, over bootstrap resamples of the sentences.
    pub interval: [f64; 2],
    /// The share of resamples whose difference lies as far from the observed one as 0 does.
    pub p_bootstrap: f64,
    /// The same resamples under sacreBLEU's statistic, the centred absolute difference. That is
    /// nearly one-sided, and so about half of `p_bootstrap`.
    pub p_bootstrap_sacrebleu: f64,
    /// Two-sided approximate randomisation.
    pub p_randomisation: f64,
}

fn sum_rows<'a>(rows: impl Iterator<Item = &'a Vec<f64>>, width: usize) -> Vec<f64> {
    let mut sums = vec![0.0; width];
    rows.for_each(|row| {
        sums.iter_mut()
            .zip(row)
            .for_each(|(sum, value)| *sum += value)
    });
    sums
}

fn mean_scores(metrics: &MetricSet, sums: impl ExactSizeIterator<Item = Vec<f64>>) -> Scores {
    let runs = sums.len() as f64;
    let scores: Vec<Scores> = sums.map(|sums| metrics.corpus_scores(&sums)).collect();
    // Taken from the first run's score, the mean of equal runs is exactly that score, and a tie
    // stays a tie.
    let first = |at: usize| scores.first().map_or(0.0, |run| run[at]);
    (0..metrics.len())
        .map(|at| first(at) + scores.iter().map(|run| run[at] - first(at)).sum::<f64>() / runs)
        .collect()
}

pub fn scores_of_runs(metrics: &MetricSet, runs: &[&Rows]) -> Scores {
    mean_scores(
        metrics,
        runs.iter()
            .map(|rows| sum_rows(rows.iter(), metrics.width())),
    )
}

/// For each resample, the mean scores of one system after another. One seed draws the same
/// sentences for all.
pub fn bootstrap_each(
    metrics: &MetricSet,
    systems: &[Vec<&Rows>],
    resamples: usize,
    seed: u64,
) -> Vec<Vec<f64>> {
    let count = systems[0][0].len();
    let resample = |index: usize| {
        let mut stream = random::stream(seed, index);
        let drawn: Vec<usize> = (0..count).map(|_| stream.random_range(0..count)).collect();
        let sums = |rows: &&Rows| {
            sum_rows(
                drawn.iter().map(|&sentence| &rows[sentence]),
                metrics.width(),
            )
        };
        systems
            .iter()
            .flat_map(|runs| mean_scores(metrics, runs.iter().map(sums)).0)
            .collect()
    };
    (0..resamples).into_par_iter().map(resample).collect()
}

/// The same for one system.
pub fn bootstrap(metrics: &MetricSet, runs: &[&Rows], resamples: usize, seed: u64) -> Vec<Scores> {
    bootstrap_each(metrics, &[runs.to_vec()], resamples, seed)
        .into_iter()
        .map(Scores)
        .collect()
}

/// The values at 2.5% and 97.5%.
pub fn middle_95(mut values: Vec<f64>) -> [f64; 2] {
    values.sort_by(f64::total_cmp);
    [0.025, 0.975].map(|share| values[(share * values.len() as f64) as usize])
}

/// Differences of mean scores when each sentence's outputs are swapped at random between the
/// systems. All pairs of runs swap the same sentences, since runs that translate a sentence alike
/// are one piece of evidence on it.
fn shuffled_differences(
    metrics: &MetricSet,
    pairs: &[(&Rows, &Rows)],
    shuffles: usize,
    seed: u64,
) -> Vec<Vec<f64>> {
    let shuffle = |index: usize| {
        let mut stream = random::stream(seed, index);
        let swapped: Vec<bool> = pairs[0].0.iter().map(|_| stream.random()).collect();
        let deal = |&(a, b): &(&Rows, &Rows)| {
            let side = |first: bool| {
                sum_rows(
                    (0..a.len()).map(|at| if swapped[at] != first { &a[at] } else { &b[at] }),
                    metrics.width(),
                )
            };
            (side(true), side(false))
        };
        let (a, b): (Vec<_>, Vec<_>) = pairs.iter().map(deal).unzip();
        mean_scores(metrics, a.into_iter())
            .iter()
            .zip(mean_scores(metrics, b.into_iter()).0)
            .map(|(a, b)| a - b)
            .collect()
    };
    (0..shuffles).into_par_iter().map(shuffle).collect()
}

/// How often a simulated statistic reaches the size of the observed difference.
pub(super) fn p_value(simulated: impl ExactSizeIterator<Item = f64>, observed: f64) -> f64 {
    let trials = simulated.len();
    // The margin keeps equal systems at p = 1 in spite of rounding.
    (simulated
        .filter(|&statistic| statistic >= observed.abs() - 1e-12)
        .count()
        + 1) as f64
        / (trials + 1) as f64
}

/// Runs are paired in order; those that one side has beyond the other's are left out.
pub fn compare(
    metrics: &MetricSet,
    groups: &SentenceGroups,
    system: &[&Rows],
    baseline: &[&Rows],
    (resamples, shuffles): (usize, usize),
    seed: u64,
) -> Vec<Paired> {
    let grouped = [system, baseline].map(|runs| GroupedRuns::new(runs, groups));
    let [system, baseline] = grouped.each_ref().map(GroupedRuns::runs);
    let pairs: Vec<(&Rows, &Rows)> = system
        .iter()
        .copied()
        .zip(baseline.iter().copied())
        .collect();
    let sides = [&system[..pairs.len()], &baseline[..pairs.len()]];
    let [scores, baselines] = sides.map(|runs| scores_of_runs(metrics, runs));
    let [resampled, resampled_baselines] =
        sides.map(|runs| bootstrap(metrics, runs, resamples, seed));
    let shuffled =
        shuffled_differences(metrics, &pairs, shuffles, random::derive(seed, usize::MAX));
    let verdict = |metric: usize| {
        let difference = scores[metric] - baselines[metric];
        let differences: Vec<f64> = resampled
            .iter()
            .zip(&resampled_baselines)
            .map(|(a, b)| a[metric] - b[metric])
            .collect();
        let centre = differences.iter().sum::<f64>() / resamples as f64;
        let mean_size = differences
            .iter()
            .map(|resampled| resampled.abs())
            .sum::<f64>()
            / resamples as f64;
        Paired {
            score: scores[metric],
            baseline: baselines[metric],
            difference,
            p_bootstrap: p_value(
                differences
                    .iter()
                    .map(|resampled| (resampled - centre).abs()),
                difference,
            ),
            p_bootstrap_sacrebleu: p_value(
                differences
                    .iter()
                    .map(|resampled| resampled.abs() - mean_size),
                difference,
            ),
            p_randomisation: p_value(
                shuffled.iter().map(|differences| differences[metric].abs()),
                difference,
            ),
            interval: middle_95(differences),
        }
    };
    (0..metrics.len()).map(verdict).collect()
}

/// The mean and the sample standard deviation, which one value does not have.
pub fn mean_and_deviation(values: &[f64]) -> (f64, Option<f64>) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (
        mean,
        (values.len() > 1).then(|| (squares / (values.len() - 1) as f64).sqrt()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metric::Scoring;

    #[test]
    fn equal_systems_differ_significantly_in_one_trial_of_twenty() {
        let metrics = MetricSet::new(&Scoring::of("wer")).unwrap();
        let mut by_shuffling = 0;
        let mut by_bootstrap = 0;
        let mut as_sacrebleu = 0;
        for trial in 0..1000 {
            let mut stream = random::stream(7, trial);
            let difficulty: Vec<f64> = (0..60).map(|_| stream.random_range(0.0..10.0)).collect();
            let mut run = || {
                difficulty
                    .iter()
                    .map(|base| vec![base + stream.random_range(0.0..5.0), 20.0])
                    .collect::<Vec<_>>()
            };
            let runs = [run(), run(), run(), run()];
            let groups = SentenceGroups::all_distinct(60);
            let verdict = &compare(
                &metrics,
                &groups,
                &[&runs[0], &runs[1]],
                &[&runs[2], &runs[3]],
                (199, 199),
                trial as u64,
            )[0];
            by_shuffling += usize::from(verdict.p_randomisation < 0.05);
            by_bootstrap += usize::from(verdict.p_bootstrap < 0.05);
            as_sacrebleu += usize::from(verdict.p_bootstrap_sacrebleu < 0.05);
        }
        println!(
            "of 1000: randomisation {by_shuffling}, bootstrap {by_bootstrap}, as sacreBLEU \
             {as_sacrebleu}"
        );
        // Three standard errors of a 5% rate in 1,000 trials are 21.
        assert!(
            (29..=71).contains(&by_shuffling),
            "{by_shuffling}, {by_bootstrap}"
        );
        assert!(
            (29..=71).contains(&by_bootstrap),
            "{by_shuffling}, {by_bootstrap}"
        );
        assert!(
            as_sacrebleu > 71,
            "if sacreBLEU's statistic keeps its level, it should be the one that is shown"
        );
    }

    #[test]
    fn runs_that_are_nearly_alike_are_no_more_evidence_than_one() {
        let metrics = MetricSet::new(&Scoring::of("wer")).unwrap();
        let mut stream = random::stream(5, 0);
        let mut run = |most: f64| {
            (0..40)
                .map(|_| vec![stream.random_range(0.0..most), 20.0])
                .collect::<Vec<_>>()
        };
        let systems = [run(5.0), run(5.5)];
        let p_of = |count: usize| {
            let [ours, theirs] = systems.each_ref().map(|rows| {
                let mut runs = vec![rows.clone(); count];
                runs.iter_mut()
                    .enumerate()
                    .for_each(|(at, run)| run[at][0] += 0.01);
                runs
            });
            let [ours, theirs] =
                [&ours, &theirs].map(|runs| Vec::from_iter(runs.iter().map(Vec::as_slice)));
            compare(
                &metrics,
                &SentenceGroups::all_distinct(40),
                &ours,
                &theirs,
                (9, 999),
                1,
            )[0]
            .p_randomisation
        };
        assert!(p_of(1) > 0.02, "{}", p_of(1));
        assert!(p_of(4) > 0.9 * p_of(1), "{} for {}", p_of(4), p_of(1));
    }

    #[test]
    fn a_system_does_not_differ_from_itself() {
        let metrics = MetricSet::new(&Scoring::of("wer")).unwrap();
        let rows = vec![vec![1.0, 4.0], vec![3.0, 5.0]];
        let verdict = &compare(
            &metrics,
            &SentenceGroups::all_distinct(2),
            &[&rows],
            &[&rows],
            (50, 50),
            1,
        )[0];
        assert_eq!(
            (
                verdict.p_bootstrap,
                verdict.p_randomisation,
                verdict.interval
            ),
            (1.0, 1.0, [0.0, 0.0])
        );
    }
}
