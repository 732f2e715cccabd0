//! Many paired tests on one set of sentences, with p-values that are corrected for their number.

use super::paired::{GroupedRuns, Rows, bootstrap_each, middle_95, p_value, scores_of_runs};
use crate::check::statistics::SentenceGroups;
use crate::metric::{MetricSet, Scores};
use rayon::prelude::*;

/// A corrected p-value below this is significant.
pub const LEVEL: f64 = 0.05;

/// No p-value is below 1 / (resamples + 1), and Holm's method multiplies the smallest by the number
/// of tests.
fn resamples_for(tests: usize) -> usize {
    (1000 * tests).min(10_000).max(100 * tests).min(100_000)
}

/// One system against another, on one metric. Scores are means over runs.
pub struct Difference {
    /// Positions among the systems.
    pub system: usize,
    pub against: usize,
    pub metric: usize,
    pub difference: f64,
    /// The middle 95% of the resampled differences, which is not corrected.
    pub interval: [f64; 2],
    pub p_uncorrected: f64,
    pub p: f64,
}

impl Difference {
    pub fn is_significant(&self) -> bool {
        self.p < LEVEL
    }
}

pub struct Family {
    /// Each system's, as means over its runs.
    pub scores: Vec<Scores>,
    pub differences: Vec<Difference>,
    pub resamples: usize,
}

/// Holm's step-down adjustment, which bounds the chance of any false finding, however the tests
/// depend on each other.
fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut adjusted = vec![0.0; p_values.len()];
    let mut largest = 0.0_f64;
    for (rank, at) in order.into_iter().enumerate() {
        largest = largest.max((p_values.len() - rank) as f64 * p_values[at]);
        adjusted[at] = largest.min(1.0);
    }
    adjusted
}

/// Where two systems differ on k sentences, all k favour one side by chance once in 2^(k-1) times.
/// The bootstrap does not know that, and would call a lead on a single sentence certain.
fn least_p(system: &[&Rows], against: &[&Rows]) -> f64 {
    let differs = |at: &usize| {
        system
            .iter()
            .chain(against)
            .any(|run| run[*at] != system[0][*at])
    };
    let differing = (0..system[0].len()).filter(differs).take(64).count();
    0.5_f64.powi(differing.saturating_sub(1) as i32)
}

impl Family {
    /// Tests each pair on each metric, by the paired bootstrap. A system is the outputs of its
    /// runs.
    ///
    /// The first `primary` pairs were singled out before the sentences were seen, so they are
    /// corrected among themselves. The others are corrected for all.
    pub fn test(
        metrics: &MetricSet,
        groups: &SentenceGroups,
        systems: &[Vec<&Rows>],
        pairs: &[(usize, usize)],
        primary: usize,
        seed: u64,
    ) -> Self {
        let count = metrics.len();
        let resamples = resamples_for(pairs.len() * metrics.len());
        let scores: Vec<Scores> = systems
            .iter()
            .map(|runs| scores_of_runs(metrics, runs))
            .collect();
        let grouped: Vec<GroupedRuns> = systems
            .iter()
            .map(|runs| GroupedRuns::new(runs, groups))
            .collect();
        let systems: Vec<Vec<&Rows>> = grouped.iter().map(GroupedRuns::runs).collect();
        let resampled = bootstrap_each(metrics, &systems, resamples, seed);
        let test = |(system, against, metric): (usize, usize, usize)| {
            let difference = scores[system][metric] - scores[against][metric];
            let differences: Vec<f64> = resampled
                .iter()
                .map(|all| all[system * count + metric] - all[against * count + metric])
                .collect();
            let centre = differences.iter().sum::<f64>() / resamples as f64;
            let p = p_value(
                differences
                    .iter()
                    .map(|resampled| (resampled - centre).abs()),
                difference,
            )
            .max(least_p(&systems[system], &systems[against]));
            Difference {
                system,
                against,
                metric,
                difference,
                interval: middle_95(differences),
                p_uncorrected: p,
                p,
            }
        };
        let tests: Vec<_> = pairs
            .iter()
            .flat_map(|&(a, b)| (0..count).map(move |metric| (a, b, metric)))
            .collect();
        let mut differences: Vec<Difference> = tests.into_par_iter().map(test).collect();
        let uncorrected: Vec<f64> = differences.iter().map(|test| test.p_uncorrected).collect();
        for corrected in [holm(&uncorrected), holm(&uncorrected[..primary * count])] {
            differences
                .iter_mut()
                .zip(corrected)
                .for_each(|(test, p)| test.p = p);
        }
        Self {
            scores,
            differences,
            resamples,
        }
    }

    /// The test of these two systems, in either order, if there is one.
    pub fn between(&self, a: usize, b: usize, metric: usize) -> Option<&Difference> {
        let is_wanted =
            |test: &&Difference| [(a, b), (b, a)].contains(&(test.system, test.against));
        self.differences
            .iter()
            .filter(is_wanted)
            .find(|test| test.metric == metric)
    }

    /// False if there are so many tests that no corrected p-value could fall below the level.
    pub fn can_be_significant(&self) -> bool {
        self.differences.len() as f64 / ((self.resamples + 1) as f64) < LEVEL
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metric::Scoring;
    use crate::util::random;
    use proptest::prelude::*;
    use rand::Rng;

    fn wer() -> MetricSet {
        MetricSet::new(&Scoring::of("wer")).unwrap()
    }

    fn all_pairs(count: usize) -> Vec<(usize, usize)> {
        (0..count)
            .flat_map(|a| (a + 1..count).map(move |b| (a, b)))
            .collect()
    }

    proptest! {
        #![proptest_config(crate::util::testing::seeded())]

        /// Holm's method is a short cut for testing every subset of the hypotheses by Bonferroni's.
        #[test]
        fn holm_equals_the_closed_test(given in prop::collection::vec(prop_oneof![0.0..0.1, 0.0..1.0, Just(0.01)], 1..8)) {
            let bonferroni = |subset: u32| {
                let members = (0..given.len()).filter(|at| subset >> at & 1 == 1);
                members.map(|at| given[at] * f64::from(subset.count_ones())).fold(1.0, f64::min)
            };
            for (at, found) in holm(&given).into_iter().enumerate() {
                let subsets = (0..1 << given.len()).filter(|subset| subset >> at & 1 == 1);
                prop_assert_eq!(found, subsets.map(bonferroni).fold(0.0, f64::max));
            }
        }
    }

    #[test]
    fn a_clear_lead_stays_significant_among_hundreds_of_tests() {
        // With 1,000 resamples, no p-value of these 210 could be below 0.2.
        let outputs: Vec<Vec<Vec<f64>>> = (0..21)
            .map(|errors| vec![vec![f64::from(errors), 30.0]; 20])
            .collect();
        let systems: Vec<Vec<&Rows>> = outputs.iter().map(|rows| vec![&rows[..]]).collect();
        let family = Family::test(
            &wer(),
            &SentenceGroups::all_distinct(20),
            &systems,
            &all_pairs(21),
            0,
            1,
        );
        assert!(family.can_be_significant());
        assert!(family.differences.iter().all(|test| test.p < 0.01));
    }

    #[test]
    fn a_lead_on_a_few_sentences_is_not_significant() {
        let better = vec![vec![1.0, 9.0]; 4];
        let worse = vec![vec![5.0, 9.0]; 4];
        let test = |primary| {
            Family::test(
                &wer(),
                &SentenceGroups::all_distinct(4),
                &[vec![&better], vec![&worse], vec![&worse]],
                &[(0, 1), (1, 2)],
                primary,
                1,
            )
        };
        let family = test(0);
        // The exact two-sided sign test of 4 wins in 4 gives 2 / 16.
        assert_eq!(
            [0, 1].map(|at| family.differences[at].p_uncorrected),
            [0.125, 1.0]
        );
        assert_eq!(
            [family, test(1)].map(|family| family.between(1, 0, 0).unwrap().p),
            [0.25, 0.125]
        );
    }

    #[test]
    fn equal_systems_seldom_have_any_significant_pair() {
        let mut corrected = 0;
        let mut uncorrected = 0;
        for trial in 0..40 {
            let mut stream = random::stream(3, trial);
            let mut output = |_| {
                (0..40)
                    .map(|_| vec![stream.random_range(0.0..5.0), 20.0])
                    .collect::<Vec<_>>()
            };
            let outputs: Vec<_> = (0..6).map(&mut output).collect();
            let systems: Vec<Vec<&Rows>> = outputs.iter().map(|rows| vec![&rows[..]]).collect();
            let tests = Family::test(
                &wer(),
                &SentenceGroups::all_distinct(40),
                &systems,
                &all_pairs(6),
                0,
                trial as u64,
            )
            .differences;
            corrected += usize::from(tests.iter().any(Difference::is_significant));
            uncorrected += usize::from(tests.iter().any(|test| test.p_uncorrected < LEVEL));
        }
        // At a rate of 5%, 40 trials give more than 6 once in 300 times. Without a correction the
        // rate is 36%.
        assert!(corrected <= 6, "{corrected}, {uncorrected}");
        assert!(uncorrected > 6, "{corrected}, {uncorrected}");
    }
}
