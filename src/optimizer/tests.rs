//! These tests hold the optimisers against brute force, finite differences and planted weights.

use super::shortlist::shortlist;
use super::*;
use crate::data::features::Layout;
use crate::data::nbest::Entry;
use crate::metric::{MetricSet, Preference, Scoring};
use crate::objective::{Labels, Objective};
use crate::pool::{Pool, Sentence};
use crate::util::names::Choice;
use crate::util::random::{self, Stream};
use proptest::prelude::*;
use rand::Rng;

/// A row has dense values and statistics. The second statistic is taken as the length.
type HypothesisRow = (Vec<f32>, Vec<f32>);

fn metrics(names: &str) -> MetricSet {
    MetricSet::new(&Scoring::of(names)).unwrap()
}

/// The last `sparse` values of each row are held as sparse features.
fn pool_of(metrics: &MetricSet, lists: &[Vec<HypothesisRow>], sparse: usize) -> Vec<Sentence> {
    let dense = lists[0][0].0.len() - sparse;
    let mut layout = Layout::default();
    layout.push("F", dense);
    let mut sentences = Pool::new(layout, metrics, vec![20.0; lists.len()]).sentences;
    let numbers: Vec<u32> = (0..sparse as u32).collect();
    for (sentence, rows) in sentences.iter_mut().zip(lists) {
        let named: Vec<Vec<(u32, f32)>> = rows
            .iter()
            .map(|row| (0..).zip(row.0[dense..].iter().copied()).collect())
            .collect();
        let entry = |at: usize| Entry {
            dense: &rows[at].0[..dense],
            sparse: &named[at],
            ..Entry::default()
        };
        let statistics: Vec<f32> = rows.iter().flat_map(|row| row.1.clone()).collect();
        let lengths: Vec<f32> = rows.iter().map(|row| row.1[1]).collect();
        sentence.extend(
            &(0..rows.len()).map(entry).collect::<Vec<_>>(),
            &statistics,
            &lengths,
            &numbers,
            metrics,
        );
    }
    sentences
}

fn dot(values: &[f32], weights: &[f64]) -> f64 {
    values
        .iter()
        .zip(weights)
        .map(|(&value, weight)| f64::from(value) * weight)
        .sum()
}

/// This makes lists whose error rate falls with the score under hidden weights. Where there are
/// many features, a hypothesis has only a few of them.
struct Planted {
    weights: Vec<f64>,
    stream: Stream,
}

impl Planted {
    fn new(features: usize) -> Self {
        let mut stream = random::stream(11, features);
        Self {
            weights: (0..features)
                .map(|_| stream.random_range(-1.0..1.0))
                .collect(),
            stream,
        }
    }

    fn lists(&mut self, sentences: usize) -> Vec<Vec<HypothesisRow>> {
        let count = self.weights.len();
        let mut row = || {
            let mut values = vec![0.0; count];
            let present = if count > 10 { 30 } else { count };
            for at in 0..present {
                let value = self.stream.random_range(-1.0..1.0);
                let feature = if at < 10 {
                    at
                } else {
                    self.stream.random_range(10..count)
                };
                values[feature] = value;
            }
            let errors = 10.0 - dot(&values, &self.weights) as f32;
            (values, vec![errors, 20.0])
        };
        (0..sentences)
            .map(|_| (0..25).map(|_| row()).collect())
            .collect()
    }
}

fn share_ordered(lists: &[Vec<HypothesisRow>], weights: &[f64]) -> f64 {
    let pairs = lists.iter().flat_map(|rows| rows.windows(2));
    let right = |pair: &[HypothesisRow]| {
        (dot(&pair[0].0, weights) > dot(&pair[1].0, weights)) == (pair[0].1[0] < pair[1].1[0])
    };
    pairs.clone().filter(|pair| right(pair)).count() as f64 / pairs.count() as f64
}

fn with_problem<R>(
    pool: &[Sentence],
    objective: &Objective,
    (start, constraints, options): (&[f64], &Constraints, &Options),
    work: impl FnOnce(&Problem) -> R,
) -> R {
    let sentences: Vec<&Sentence> = pool.iter().collect();
    let covariance = Covariance::of(&sentences, start.len());
    work(&Problem {
        sentences: &sentences,
        covariance: &covariance,
        objective,
        start,
        constraints,
        options,
        seed: 1,
    })
}

fn fit(
    optimizer: Optimizer,
    lists: &[Vec<HypothesisRow>],
    start: &[f64],
    constraints: &Constraints,
    options: &Options,
) -> Vec<f64> {
    let metrics = metrics("wer");
    let pool = pool_of(&metrics, lists, start.len().saturating_sub(10));
    with_problem(
        &pool,
        &Objective::linear(&metrics, &Preference::default()),
        (start, constraints, options),
        |problem| optimizer.fit(problem),
    )
}

#[test]
fn planted_weights_order_nine_in_ten_held_out_pairs() {
    for (features, sentences) in [(10, 200), (1000, 3000)] {
        let mut planted = Planted::new(features);
        let training = planted.lists(sentences);
        let held_out = planted.lists(100);
        for &optimizer in Optimizer::ALL
            .iter()
            .filter(|&&it| features == 10 || it != Optimizer::Mert)
        {
            let weights = fit(
                optimizer,
                &training,
                &vec![0.0; features],
                &Constraints::default(),
                &Options::default(),
            );
            let share = share_ordered(&held_out, &weights);
            assert!(
                share >= 0.9,
                "{optimizer:?} with {features} features: {share}"
            );
        }
    }
}

#[test]
fn the_scale_of_a_feature_does_not_change_rankings() {
    let lists = Planted::new(10).lists(100);
    for &optimizer in Optimizer::ALL {
        let [plain, exact, rounded] = [1.0, 1024.0, 1000.0].map(|factor: f32| {
            let mut lists = lists.clone();
            let mut start = [0.1; 10];
            for row in lists.iter_mut().flatten() {
                row.0[3] *= factor;
            }
            start[3] /= f64::from(factor);
            let weights = fit(
                optimizer,
                &lists,
                &start,
                &Constraints::default(),
                &Options::default(),
            );
            let pairs = lists.iter().flat_map(|rows| rows.windows(2));
            pairs
                .map(|pair| dot(&pair[0].0, &weights) > dot(&pair[1].0, &weights))
                .collect::<Vec<bool>>()
        });
        assert!(plain == exact, "{optimizer:?}");
        // Any other factor than a power of two rounds the values themselves, which can change the
        // winner of a near tie.
        let turned = plain.iter().zip(&rounded).filter(|(a, b)| a != b).count();
        assert!(
            turned * 200 <= plain.len(),
            "{optimizer:?}: {turned} of {} pairs",
            plain.len()
        );
    }
}

#[test]
fn frozen_weights_stay_and_ranges_hold() {
    let mut planted = Planted::new(10);
    planted.weights[..2].copy_from_slice(&[0.5, -0.8]);
    let lists = planted.lists(100);
    let constraints = Constraints {
        frozen: vec![0],
        ranges: vec![(1, 0.0, 1.0)],
    };
    for &optimizer in Optimizer::ALL {
        let weights = fit(
            optimizer,
            &lists,
            &[0.25; 10],
            &constraints,
            &Options::default(),
        );
        assert_eq!(weights[..2], [0.25, 0.0], "{optimizer:?}");
        assert!(share_ordered(&lists, &weights) > 0.75, "{optimizer:?}");
    }
}

#[test]
fn a_frozen_weight_of_the_wrong_sign_does_not_inflate_the_rest_at_every_fit() {
    let mut planted = Planted::new(10);
    planted.weights[0] = -0.8;
    let lists = planted.lists(50);
    let constraints = Constraints {
        frozen: vec![0],
        ranges: Vec::new(),
    };
    let refit = |start: Vec<f64>, _| {
        fit(
            Optimizer::Ranksvm,
            &lists,
            &start,
            &constraints,
            &Options::default(),
        )
    };
    let free = crate::data::features::l1_norm(&(0..4).fold(vec![0.25; 10], refit)[1..]);
    assert!((free - 25.0).abs() < 1e-6, "{free}");
}

#[test]
fn regularisation_shrinks_rare_features_most() {
    let lists = Planted::new(1000).lists(100);
    let start = vec![0.0; 1000];
    for optimizer in [Optimizer::Ranksvm, Optimizer::Pro, Optimizer::Expected] {
        let [usual, strong] = [None, Some(100.0)].map(|regularization| {
            let options = Options {
                regularization,
                ..Options::default()
            };
            crate::data::features::l1_norm(
                &fit(optimizer, &lists, &start, &Constraints::default(), &options)[10..],
            )
        });
        assert!(strong < usual, "{optimizer:?}: {strong} against {usual}");
    }
}

#[test]
fn monsters_mislead_only_the_textbook_pro() {
    let mut planted = Planted::new(10);
    planted.weights[0] = 1.5;
    let mut lists = planted.lists(100);
    let held_out = planted.lists(100);
    for rows in &mut lists {
        for (values, statistics) in &mut rows[20..] {
            values[0] = 4.0;
            *statistics = vec![200.0, 200.0];
        }
    }
    let [filtered, textbook] = [false, true].map(|textbook| {
        let options = Options {
            textbook,
            ..Options::default()
        };
        share_ordered(
            &held_out,
            &fit(
                Optimizer::Pro,
                &lists,
                &[0.0; 10],
                &Constraints::default(),
                &options,
            ),
        )
    });
    assert!(filtered > 0.8, "{filtered}, {textbook}");
    assert!(textbook < 0.5, "{filtered}, {textbook}");
}

#[test]
fn a_shortlist_keeps_each_anchors_choice() {
    let mut planted = Planted::new(40);
    let pool = pool_of(&metrics("wer"), &planted.lists(30), 30);
    let sentences = pool.iter().collect::<Vec<_>>();
    let opposite = planted.weights.iter().map(|weight| -weight);
    let anchors = [planted.weights.clone(), opposite.collect(), vec![0.0; 40]];
    let short = shortlist(
        &sentences,
        &Covariance::of(&sentences, 40),
        &[&anchors[0], &anchors[1], &anchors[2]],
        4,
    );
    assert!(short.iter().all(|sentence| sentence.rows() == 4));
    for weights in &anchors[..2] {
        let sums = |sentences: &[&Sentence]| -> Vec<Vec<f32>> {
            let best = |sentence: &&Sentence| {
                sentence
                    .statistics
                    .row(sentence.features.best(weights, &mut Vec::new()))
                    .collect()
            };
            sentences.iter().map(best).collect()
        };
        assert_eq!(sums(&short.iter().collect::<Vec<_>>()), sums(&sentences));
    }
}

/// Small whole feature values make parallel, equal and concurrent lines common. Statistics are
/// BLEU's and RIBES'.
fn small_lists() -> impl Strategy<Value = Vec<Vec<HypothesisRow>>> {
    let row = (
        prop::collection::vec(-3..4i8, 3),
        8..14u8,
        4..8u8,
        0.0..1.0f32,
    )
        .prop_map(|(values, words, hits, order)| {
            let ngrams = (0..4).flat_map(|n| [hits - n, words - n]).map(f32::from);
            (
                values.into_iter().map(f32::from).collect(),
                ngrams.chain([11.0, order, 1.0]).collect(),
            )
        });
    prop::collection::vec(prop::collection::vec(row, 1..50), 1..6)
}

fn whole_weights() -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec((-3..4i8).prop_map(f64::from), 3)
}

proptest! {
    #![proptest_config(crate::util::testing::seeded())]

    #[test]
    fn the_line_search_equals_brute_force(
        lists in small_lists(),
        weights in whole_weights(),
        direction in whole_weights(),
    ) {
        let metrics = metrics("bleu,ribes");
        let pool = pool_of(&metrics, &lists, 1);
        let objective = Objective::linear(&metrics, &Preference(vec![0.7, 0.3]));
        let sentences: Vec<&Sentence> = pool.iter().collect();
        let objective = objective.over(&sentences);
        let intervals = line_search::intervals(
            &sentences,
            &objective,
            &line_search::Intercepts::at(&sentences, &weights),
            &line_search::Direction::new(&sentences, direction.clone()),
        );

        let line = |row: &HypothesisRow| (dot(&row.0, &weights), dot(&row.0, &direction));
        let pairs = lists.iter().flat_map(|rows| {
            rows.iter()
                .flat_map(move |a| rows.iter().map(move |b| (a, b)))
        });
        let crossings = pairs.map(|(a, b)| (line(a).0 - line(b).0) / (line(b).1 - line(a).1));
        let mut cuts: Vec<f64> = crossings
            .filter(|at| at.is_finite())
            .map(|at| at + 0.0)
            .chain([-1e3, 1e3])
            .collect();
        cuts.sort_by(f64::total_cmp);
        cuts.dedup();
        for at in cuts.windows(2).map(|pair| (pair[0] + pair[1]) / 2.0) {
            let score = |row: &HypothesisRow| line(row).0 + at * line(row).1;
            let best = |rows: &Vec<HypothesisRow>| {
                (0..rows.len())
                    .rev()
                    .max_by(|&a, &b| score(&rows[a]).total_cmp(&score(&rows[b])))
                    .unwrap()
            };
            let expected = objective.value_of(&lists.iter().map(best).collect::<Vec<_>>());
            let found = intervals
                .iter()
                .find(|interval| interval.from < at && at < interval.to)
                .unwrap();
            prop_assert!(
                (found.value - expected).abs() < 1e-9,
                "at {at}: {} against {expected}",
                found.value
            );
        }
    }

    #[test]
    fn the_expected_gradient_equals_finite_differences(
        lists in small_lists(),
        weights in whole_weights(),
        pareto: bool,
    ) {
        let metrics = metrics("bleu,ribes");
        let pool = pool_of(&metrics, &lists, 1);
        let objective = Objective::new(
            &metrics,
            &Preference::default(),
            pareto.then_some(Labels::Soft),
        );
        let sentences: Vec<&Sentence> = pool.iter().collect();
        let objective = objective.over(&sentences);
        let weights = line_search::advance(&[0.0; 3], &weights, 0.1);
        let (_, gradient) = expected::loss(&sentences, &objective, &weights);
        for (feature, slope) in gradient.iter().enumerate() {
            let axis: Vec<f64> = (0..3).map(|other| f64::from(other == feature)).collect();
            let moved = |step: f64| {
                expected::loss(
                    &sentences,
                    &objective,
                    &line_search::advance(&weights, &axis, step),
                )
                .0
            };
            let expected = (moved(2e-3) - moved(-2e-3)) / 4e-3;
            prop_assert!(
                (slope - expected).abs() < 5e-4 + 1e-2 * expected.abs(),
                "{slope} against {expected}"
            );
        }
    }
}
