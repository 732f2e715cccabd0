//! These tests check that the quick ways to compute a consensus agree with scoring every pair.

use super::*;
use crate::data::nbest::Hypothesis;
use crate::metric::{Scorer, Scoring};
use crate::text::corpus::Corpus;
use crate::text::squeeze;
use crate::util::random;
use proptest::prelude::*;

fn scorer(metric: &str, corpus: Corpus) -> Scorer {
    Scorer::new(&Scoring::of(metric), corpus).unwrap()
}

fn plain(metric: &str) -> Consensus {
    Consensus::new(scorer(metric, Corpus::default()), false).unwrap()
}

fn support(hypotheses: &[(String, f64)]) -> Support<'_> {
    let weighted = hypotheses.iter();
    Support::weighted("", weighted.map(|(text, weight)| (text.as_str(), *weight)))
}

fn consensus(metric: &str, aggregates: bool, hypotheses: &[(String, f64)]) -> Vec<f64> {
    Consensus::new(scorer(metric, Corpus::default()), aggregates)
        .unwrap()
        .scores(&[support(hypotheses)])
        .unwrap()
        .remove(0)
}

/// Scores every hypothesis against every one, repeats too, as if that were a reference file.
fn double_loop(metric: &str, hypotheses: &[(String, f64)]) -> Vec<f64> {
    let texts: Vec<String> = hypotheses
        .iter()
        .map(|(text, _)| squeeze(text).into_owned())
        .collect();
    let all: Vec<Hypothesis> = texts.iter().map(|text| text.as_str().into()).collect();
    let mut means = vec![0.0; texts.len()];
    let total = hypotheses.iter().map(|(_, weight)| weight).sum::<f64>();
    for (reference, (_, weight)) in texts.iter().zip(hypotheses) {
        let mut scorer = scorer(
            metric,
            Corpus {
                references: vec![vec![reference.clone()]],
                ..Corpus::default()
            },
        );
        let measured = scorer
            .measure(std::slice::from_ref(&all))
            .unwrap()
            .remove(0);
        for (mean, row) in means
            .iter_mut()
            .zip(measured.statistics.chunks(scorer.metrics.width()))
        {
            *mean += weight / total * scorer.metrics.sentence_scores(row).next().unwrap();
        }
    }
    means
}

const OF_NGRAMS: [&str; 6] = [
    "chrf",
    "chrf++:beta=1",
    "chrf:chars=2:case=lc",
    "bleu",
    "bleu:smooth=exp:tok=char",
    "0.3*bleu+0.7*chrf",
];
const TEXT: &str = "([abA語.]{1,3} |[c-k] | ){0,9}";

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, ..crate::util::testing::seeded() })]

    /// In a list of more than 16 texts, some n-grams are rare enough to be kept in lists.
    #[test]
    fn consensus_equals_a_double_loop(
        metric in prop::sample::select(
            [&OF_NGRAMS[..], &["ter", "ribes", "0.5*chrf+0.5*wer"]].concat()
        ),
        mut hypotheses in prop::collection::vec((TEXT, 0.01..1.0), 1..40),
    ) {
        hypotheses.extend_from_within(..hypotheses.len() / 4);
        let scores = consensus(metric, false, &hypotheses);
        for (found, expected) in scores.into_iter().zip(double_loop(metric, &hypotheses)) {
            prop_assert!((found - expected).abs() < 1e-12, "{found} {expected}");
        }
    }

    /// In the double loop, a weight of 0 makes a text a candidate only.
    #[test]
    fn separate_pseudo_references_equal_a_double_loop(
        metric in prop::sample::select(&["chrf++", "bleu", "ter"][..]),
        references in prop::collection::vec((TEXT, 0.01..1.0), 1..20),
        mut candidates in prop::collection::vec(TEXT, 1..9),
    ) {
        candidates.push(references[0].0.clone());
        let support = support(&references).with_candidates(candidates.iter().map(String::as_str));
        let scores = plain(metric).scores(&[support]).unwrap().remove(0);
        let mut all: Vec<_> = candidates.iter().map(|text| (text.clone(), 0.0)).collect();
        all.extend(references);
        for (found, expected) in scores.into_iter().zip(double_loop(metric, &all)) {
            prop_assert!((found - expected).abs() < 1e-12, "{found} {expected}");
        }
    }

    #[test]
    fn each_text_is_drawn_as_often_as_its_share_calls_for(
        hypotheses in prop::collection::vec((TEXT, 0.01..1.0), 1..20),
        count in 1..50_usize,
        seed: u64,
    ) {
        let support = support(&hypotheses);
        let drawn = support.draw(count, &mut random::stream(seed, 0));
        prop_assert_eq!(drawn.len(), count);
        for (place, share) in support.shares.iter().enumerate() {
            let times = drawn.iter().filter(|&&own| own == place).count();
            prop_assert!((times as f64 - share * count as f64).abs() < 1.0);
        }
    }

    /// With two winners no race ends early, so every candidate that is left has its exact mean.
    #[test]
    fn pruning_leaves_exact_means(
        hypotheses in prop::collection::vec((TEXT, 0.01..1.0), 9..20),
        seed: u64,
    ) {
        let pruning = Pruning { confidence: 0.9, winners: 2 };
        let streams = vec![random::stream(seed, 0)];
        let pruned = plain("wer").pruned_scores(&[support(&hypotheses)], streams, pruning).unwrap();
        prop_assert!(pruned[0].iter().flatten().count() >= 2);
        for (found, expected) in pruned[0].iter().zip(consensus("wer", false, &hypotheses)) {
            prop_assert!(found.is_none_or(|found| (found - expected).abs() < 1e-12));
        }
    }

    #[test]
    fn the_aggregate_of_one_weighted_text_is_that_text(
        metric in prop::sample::select(&OF_NGRAMS[..]),
        texts in prop::collection::vec(TEXT, 1..9),
    ) {
        let weights = (0..).map(|at| f64::from(at == 0));
        let hypotheses: Vec<_> = texts.into_iter().zip(weights).collect();
        let scores = consensus(metric, true, &hypotheses);
        for (found, expected) in scores.into_iter().zip(double_loop(metric, &hypotheses)) {
            prop_assert!((found - expected).abs() < 1e-12, "{found} {expected}");
        }
    }
}
