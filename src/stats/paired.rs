//! This file implements the paired bootstrap, which is the test behind every verdict on two
//! systems.

use super::bootstrap::{self, SentenceRows, middle_95, p_value};
use super::descriptive::mean;
use super::holm;
use crate::check::statistics::SentenceGroups;
use crate::metric::{MetricSet, Scores};
use rayon::prelude::*;

/// A corrected p-value below this level is significant.
pub const SIGNIFICANCE_LEVEL: f64 = 0.05;

/// A pair names two systems to test against each other, by their positions in a list of systems.
#[derive(Clone, Copy, PartialEq)]
pub struct SystemPair {
    pub system: usize,
    pub against: usize,
}

impl SystemPair {
    pub fn new(system: usize, against: usize) -> Self {
        Self { system, against }
    }

    pub fn reversed(self) -> Self {
        Self::new(self.against, self.system)
    }
}

/// This is the result of testing one pair of systems on one metric. If the metric has no score on
/// these sentences, since it is for another set, the numbers are NaN.
pub struct PairedTest {
    pub pair: SystemPair,
    pub metric: usize,
    /// This is the score of `pair.system` minus that of `pair.against`.
    pub difference: f64,
    /// The middle 95% of the resampled differences lie in this interval, which is not corrected.
    pub interval: [f64; 2],
    /// This two-sided p-value is that of the test by itself.
    pub p_uncorrected: f64,
    /// This p-value is corrected for the number of tests.
    pub p: f64,
    /// sacreBLEU's statistic, the centred absolute difference, gives this p-value on the same
    /// resamples. It is nearly one-sided, and so about half of `p_uncorrected`.
    pub p_sacrebleu: f64,
}

impl PairedTest {
    /// Tells whether there was anything to test.
    pub fn is_made(&self) -> bool {
        !self.difference.is_nan()
    }

    pub fn is_significant(&self) -> bool {
        self.p < SIGNIFICANCE_LEVEL
    }
}

/// These are the tests of several pairs of systems on one set of sentences.
pub struct PairwiseTests {
    /// Each system has its scores here, as means over its runs.
    pub scores: Vec<Scores>,
    /// The tests are in the order of their pairs, and within a pair in that of the metrics.
    pub tests: Vec<PairedTest>,
    pub resamples: usize,
}

impl PairwiseTests {
    /// Finds the test of two systems, whichever of them it names first.
    pub fn between(&self, a: usize, b: usize, metric: usize) -> Option<&PairedTest> {
        let pair = SystemPair::new(a, b);
        let mut of_metric = self.tests.iter().filter(|test| test.metric == metric);
        of_metric.find(|test| test.pair == pair || test.pair == pair.reversed())
    }

    /// Counts the tests that were made.
    pub fn count(&self) -> usize {
        self.tests.iter().filter(|test| test.is_made()).count()
    }

    /// Tells whether any test could be significant. With very many tests, the correction lifts even
    /// the smallest possible p-value above the significance level.
    pub fn can_be_significant(&self) -> bool {
        self.count() as f64 / ((self.resamples + 1) as f64) < SIGNIFICANCE_LEVEL
    }
}

/// This holds what the tests on one set of sentences share.
pub struct PairedBootstrap<'a> {
    metrics: &'a MetricSet,
    groups: &'a SentenceGroups,
    seed: u64,
    min_resamples: usize,
}

/// This holds what the tests need of one system.
struct ResampledSystem {
    /// Each run has one row of statistics for each group of repeated sentences, since the bootstrap
    /// draws the copies of a sentence together.
    runs: Vec<Vec<Vec<f64>>>,
    scores: Scores,
    resampled: Vec<Scores>,
}

impl<'a> PairedBootstrap<'a> {
    pub fn new(metrics: &'a MetricSet, groups: &'a SentenceGroups, seed: u64) -> Self {
        Self {
            metrics,
            groups,
            seed,
            min_resamples: 10_000,
        }
    }

    /// Tests each pair on each metric. A system is given as the outputs of its runs.
    ///
    /// The `primary` pairs were singled out before the sentences were seen, so their p-values are
    /// corrected among themselves. Those of the `other` pairs are corrected for all tests.
    pub fn test(
        &self,
        systems: &[Vec<&SentenceRows>],
        primary: &[SystemPair],
        other: &[SystemPair],
    ) -> PairwiseTests {
        let mut planned = Vec::new();
        for &pair in primary.iter().chain(other) {
            planned.extend((0..self.metrics.len()).map(|metric| (pair, metric)));
        }
        // No p-value is below 1 / (resamples + 1), and Holm's method multiplies the smallest by the
        // number of tests, so many tests need more resamples.
        let resamples = (100 * planned.len()).clamp(self.min_resamples, 100_000);
        let systems: Vec<ResampledSystem> = systems
            .iter()
            .map(|runs| self.resample(runs, resamples))
            .collect();
        let mut tests: Vec<PairedTest> = planned
            .into_par_iter()
            .map(|(pair, metric)| test_pair(&systems, pair, metric))
            .collect();
        correct(&mut tests);
        correct(&mut tests[..primary.len() * self.metrics.len()]);
        PairwiseTests {
            scores: systems.into_iter().map(|system| system.scores).collect(),
            tests,
            resamples,
        }
    }

    fn resample(&self, runs: &[&SentenceRows], resamples: usize) -> ResampledSystem {
        let every_sentence: Vec<usize> = (0..runs[0].len()).collect();
        let merged: Vec<_> = runs.iter().map(|rows| self.groups.merge(rows)).collect();
        let merged_runs: Vec<&SentenceRows> = merged.iter().map(Vec::as_slice).collect();
        let mut scores = bootstrap::mean_scores(self.metrics, runs, &every_sentence);
        let sums = bootstrap::sum_rows(self.metrics, runs[0].iter());
        self.metrics.blank_absent(&mut scores, &sums);
        ResampledSystem {
            scores,
            resampled: bootstrap::resample(self.metrics, &merged_runs, resamples, self.seed),
            runs: merged,
        }
    }
}

fn test_pair(systems: &[ResampledSystem], pair: SystemPair, metric: usize) -> PairedTest {
    let system = &systems[pair.system];
    let against = &systems[pair.against];
    let difference = system.scores[metric] - against.scores[metric];
    if difference.is_nan() {
        return PairedTest {
            pair,
            metric,
            difference,
            interval: [f64::NAN; 2],
            p_uncorrected: f64::NAN,
            p: f64::NAN,
            p_sacrebleu: f64::NAN,
        };
    }
    let resamples = system.resampled.iter().zip(&against.resampled);
    let differences: Vec<f64> = resamples.map(|(a, b)| a[metric] - b[metric]).collect();

    let centre = mean(&differences);
    let distances = differences.iter().map(|value| (value - centre).abs());
    let p = p_value(distances, difference).max(min_p(system, against));

    let sizes: Vec<f64> = differences.iter().map(|value| value.abs()).collect();
    let mean_size = mean(&sizes);
    let p_sacrebleu = p_value(sizes.iter().map(|size| size - mean_size), difference);

    PairedTest {
        pair,
        metric,
        difference,
        interval: middle_95(differences),
        p_uncorrected: p,
        p,
        p_sacrebleu,
    }
}

/// Returns the lowest p-value that a pair may get. Where two systems differ on k sentences, all k
/// favour one side by chance once in 2^(k-1) times. The bootstrap does not know that, and would
/// call a lead on a single sentence certain.
fn min_p(system: &ResampledSystem, against: &ResampledSystem) -> f64 {
    let first = &system.runs[0];
    let differs = |&sentence: &usize| {
        let mut runs = system.runs.iter().chain(&against.runs);
        runs.any(|run| run[sentence] != first[sentence])
    };
    // Beyond 64 sentences, the bound is far below any p-value of the resamples.
    let differing = (0..first.len()).filter(differs).take(64).count();
    0.5_f64.powi(differing.saturating_sub(1) as i32)
}

/// Corrects the p-values of these tests for their number.
fn correct(tests: &mut [PairedTest]) {
    let mut tests = Vec::from_iter(tests.iter_mut().filter(|test| test.is_made()));
    let uncorrected: Vec<f64> = tests.iter().map(|test| test.p_uncorrected).collect();
    for (test, p) in tests.iter_mut().zip(holm::correct(&uncorrected)) {
        test.p = p;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metric::Scoring;
    use crate::stats::randomisation;
    use crate::util::random;
    use rand::Rng;

    fn wer() -> MetricSet {
        MetricSet::new(&Scoring::of("wer")).unwrap()
    }

    /// Tests every pair of systems. The first `primary` pairs are the primary ones, whose p-values
    /// are corrected among themselves.
    fn test_all(
        systems: &[Vec<&SentenceRows>],
        primary: usize,
        min_resamples: usize,
        seed: u64,
    ) -> PairwiseTests {
        let mut pairs = Vec::new();
        for a in 0..systems.len() {
            pairs.extend((a + 1..systems.len()).map(|b| SystemPair::new(a, b)));
        }
        let bootstrap = PairedBootstrap {
            metrics: &wer(),
            groups: &SentenceGroups::all_distinct(systems[0][0].len()),
            seed,
            min_resamples,
        };
        bootstrap.test(systems, &pairs[..primary], &pairs[primary..])
    }

    fn one_run_each(outputs: &[Vec<Vec<f64>>]) -> Vec<Vec<&SentenceRows>> {
        outputs.iter().map(|rows| vec![&rows[..]]).collect()
    }

    fn random_errors(stream: &mut impl Rng, sentences: usize, most: f64) -> Vec<Vec<f64>> {
        let row = |_| vec![stream.random_range(0.0..most), 20.0];
        (0..sentences).map(row).collect()
    }

    #[test]
    fn equal_systems_differ_significantly_in_one_trial_of_twenty() {
        let metrics = wer();
        let groups = SentenceGroups::all_distinct(60);
        let mut by_shuffling = 0;
        let mut by_bootstrap = 0;
        let mut as_sacrebleu = 0;
        for trial in 0..1000 {
            let mut stream = random::stream(7, trial);
            let difficulty: Vec<f64> = (0..60).map(|_| stream.random_range(0.0..10.0)).collect();
            let mut run = || -> Vec<Vec<f64>> {
                let row = |base: &f64| vec![base + stream.random_range(0.0..5.0), 20.0];
                difficulty.iter().map(row).collect()
            };
            let [a, b, c, d] = [run(), run(), run(), run()];
            let seed = trial as u64;
            let test = &test_all(&[vec![&a, &b], vec![&c, &d]], 0, 199, seed).tests[0];
            let shuffled = randomisation::p_values(&metrics, &groups, [&a, &c], 199, seed);
            by_shuffling += usize::from(shuffled[0] < 0.05);
            by_bootstrap += usize::from(test.is_significant());
            as_sacrebleu += usize::from(test.p_sacrebleu < 0.05);
        }
        // Three standard errors of a 5% rate in 1,000 trials are 21.
        assert!((29..=71).contains(&by_shuffling), "{by_shuffling}");
        assert!((29..=71).contains(&by_bootstrap), "{by_bootstrap}");
        assert!(
            as_sacrebleu > 71,
            "if sacreBLEU's statistic keeps its level, it should be the one that is shown"
        );
    }

    #[test]
    fn runs_that_are_nearly_alike_are_no_more_evidence_than_one() {
        let mut stream = random::stream(5, 0);
        let outputs = [5.0, 5.5].map(|most| random_errors(&mut stream, 40, most));
        let p_of = |count: usize| {
            let copies = outputs.each_ref().map(|rows| {
                let mut runs = vec![rows.clone(); count];
                for (at, run) in runs.iter_mut().enumerate() {
                    run[at][0] += 0.01;
                }
                runs
            });
            let systems = copies
                .each_ref()
                .map(|runs| Vec::from_iter(runs.iter().map(Vec::as_slice)));
            test_all(&systems, 0, 999, 1).tests[0].p
        };
        assert!(p_of(1) > 0.02, "{}", p_of(1));
        assert!(p_of(4) > 0.9 * p_of(1), "{} for {}", p_of(4), p_of(1));
    }

    #[test]
    fn a_system_does_not_differ_from_itself() {
        let rows = vec![vec![1.0, 4.0], vec![3.0, 5.0]];
        let test = &test_all(&[vec![&rows], vec![&rows]], 0, 50, 1).tests[0];
        assert_eq!(test.p, 1.0);
        assert_eq!(test.interval, [0.0, 0.0]);
        let groups = SentenceGroups::all_distinct(2);
        let shuffled = randomisation::p_values(&wer(), &groups, [&rows, &rows], 50, 1);
        assert_eq!(shuffled, [1.0]);
    }

    #[test]
    fn a_pair_has_the_same_uncorrected_p_value_alone_as_among_others() {
        let mut stream = random::stream(9, 0);
        let outputs = [5.0, 5.5, 6.0].map(|most| random_errors(&mut stream, 30, most));
        let systems = one_run_each(&outputs);
        let alone = &test_all(&systems[..2], 0, 1000, 1).tests[0];
        let among_others = &test_all(&systems, 0, 1000, 1).tests[0];
        assert_eq!(alone.p_uncorrected, among_others.p_uncorrected);
        assert_eq!(alone.interval, among_others.interval);
    }

    #[test]
    fn a_clear_lead_stays_significant_among_hundreds_of_tests() {
        // With 1,000 resamples, no p-value of these 210 could be below 0.2.
        let outputs: Vec<Vec<Vec<f64>>> = (0..21)
            .map(|errors| vec![vec![f64::from(errors), 30.0]; 20])
            .collect();
        let found = test_all(&one_run_each(&outputs), 0, 1000, 1);
        assert!(found.can_be_significant());
        assert!(found.tests.iter().all(|test| test.p < 0.01));
    }

    #[test]
    fn a_lead_on_a_few_sentences_is_not_significant() {
        let outputs = [1.0, 5.0, 5.0].map(|errors| vec![vec![errors, 9.0]; 4]);
        let test = |primary| test_all(&one_run_each(&outputs), primary, 1000, 1);
        let uncorrected = Vec::from_iter(test(0).tests.iter().map(|test| test.p_uncorrected));
        // The exact two-sided sign test of 4 wins in 4 gives 2 / 16.
        assert_eq!(uncorrected, [0.125, 0.125, 1.0]);
        assert_eq!(test(0).between(1, 0, 0).unwrap().p, 0.375);
        assert_eq!(test(1).between(1, 0, 0).unwrap().p, 0.125);
    }

    #[test]
    fn equal_systems_seldom_have_any_significant_pair() {
        let mut corrected = 0;
        let mut uncorrected = 0;
        for trial in 0..40 {
            let mut stream = random::stream(3, trial);
            let outputs = [5.0; 6].map(|most| random_errors(&mut stream, 40, most));
            let tests = test_all(&one_run_each(&outputs), 0, 2000, trial as u64).tests;
            let is_low = |test: &PairedTest| test.p_uncorrected < SIGNIFICANCE_LEVEL;
            corrected += usize::from(tests.iter().any(PairedTest::is_significant));
            uncorrected += usize::from(tests.iter().any(is_low));
        }
        // At a rate of 5%, 40 trials give more than 6 once in 300 times. Without a correction the
        // rate is 36%.
        assert!(corrected <= 6, "{corrected}");
        assert!(uncorrected > 6, "{uncorrected}");
    }
}
