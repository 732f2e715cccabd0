//! This file checks that the decoder ranks by the weights that it is given, and that it gives
//! tuning something to choose from.
//!
//! The lists that these checks read hold each entry's total as its last listed value, or NaN where
//! it has none.

pub use super::normalisation::{find_length_exponent, normalise};

use crate::check::{Check, Outcome};
use crate::data::features::{Weights, l1_norm};
use crate::data::nbest::{Candidates, Entry, NbestList};
use crate::util::error::{Error, Result};
use rayon::prelude::*;

pub const IGNORED_WEIGHTS: Check = Check {
    name: "ignored-weights",
    evidence: "lists that are not ranked by the weights that the decoder was given",
    outcome: Outcome::RefusesUnlessWaived,
};

pub const NORMALISED_SCORES: Check = Check {
    name: "normalised-scores",
    evidence: "totals that are the weighted sum over a power of the length, as under Marian's \
               `--normalize`",
    outcome: Outcome::Adapts,
};

pub const WEIGHTS_AS_NUMBERS: Check = Check {
    name: "weights-as-numbers",
    evidence: "`marian-decoder --weights {weights}`, where Marian takes numbers and no file",
    outcome: Outcome::Adapts,
};

pub const MISSING_WEIGHT: Check = Check {
    name: "missing-weight",
    evidence: "a tuneable feature with no line in the `[weight]` of Moses' config",
    outcome: Outcome::Adapts,
};

pub const ONE_HYPOTHESIS: Check = Check {
    name: "one-hypothesis",
    evidence: "a first decode in which no sentence has two hypotheses that weights could tell \
               apart",
    outcome: Outcome::RefusesUnlessWaived,
};

/// A total that falls short of its weighted sum by more than this has a penalty for an unknown
/// word. Moses charges 100 for one, and lists no feature for that.
const MAX_UNLISTED_SCORE: f64 = 50.0;
/// An order that is wrong by less than this share of a list's range of scores is no evidence.
const MIN_INVERSION: f64 = 0.05;

/// Makes weights for a trial that rank otherwise than `start` does. They keep its signs, so that
/// the search stays sane.
pub fn other_weights(start: &Weights) -> Weights {
    const FACTORS: [f64; 5] = [0.4, 1.9, 0.7, 2.6, 1.3];
    let mean_size = l1_norm(&start.dense) / start.dense.len().max(1) as f64;
    let in_place_of_zero = if mean_size > 0.0 {
        mean_size / 10.0
    } else {
        0.1
    };
    let mut weights = start.clone();
    for (weight, factor) in weights.dense.iter_mut().zip(FACTORS.iter().cycle()) {
        if *weight == 0.0 {
            *weight = in_place_of_zero;
        }
        *weight *= factor;
    }
    weights
}

pub(super) fn total_of(entry: Entry) -> f64 {
    entry.listed.last().copied().unwrap_or(f64::NAN)
}

/// Bounds how far an entry's weighted sum can have moved when its features were printed to six
/// digits, or to three decimals.
pub fn rounding_of(entry: Entry, dense: &[f64], sparse: &[f64]) -> f64 {
    1e-4 * entry.terms(dense, sparse).map(f64::abs).sum::<f64>() + 1e-3 * l1_norm(dense)
}

/// These counts show how the sentences of a decode are ranked. Only those with several hypotheses
/// count.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Rankings {
    sentences: usize,
    /// In this many sentences, the first entry does not have the highest weighted sum.
    first_beaten: usize,
    /// In this many sentences, the entries are in the order of the decoder's totals, and that is
    /// not the order of the weighted sums.
    misordered: usize,
}

impl Rankings {
    pub fn of(list: &NbestList, weights: &Weights) -> Self {
        let sparse = list.sparse_weights(weights);
        let with_choice = list
            .sentences
            .par_iter()
            .filter(|candidates| candidates.len() > 1);
        with_choice
            .map(|candidates| Self::of_sentence(candidates, &weights.dense, &sparse))
            .reduce(Self::default, Self::and)
    }

    fn of_sentence(candidates: &Candidates, dense: &[f64], sparse: &[f64]) -> Self {
        let sum_of = |entry: Entry| entry.terms(dense, sparse).sum::<f64>();
        let first = candidates.get(0);
        let first_gap = total_of(first) - sum_of(first);
        let mut sums = Vec::new();
        let mut totals = Vec::new();
        for entry in candidates.iter() {
            let sum = sum_of(entry);
            let has_unknown_word = first_gap - (total_of(entry) - sum) > MAX_UNLISTED_SCORE
                && total_of(first) - total_of(entry) > MAX_UNLISTED_SCORE;
            if !has_unknown_word {
                sums.push(sum);
                totals.push(total_of(entry));
            }
        }
        let rounding = rounding_of(first, dense, sparse);
        let mut lowest = sums[0];
        let mut highest = sums[0];
        let mut inversion: f64 = 0.0;
        for &sum in &sums {
            inversion = inversion.max(sum - lowest);
            lowest = lowest.min(sum);
            highest = highest.max(sum);
        }
        let is_ranked_by_totals =
            totals.is_sorted_by(|a, b| a >= b) && totals.first() > totals.last();
        let is_misordered =
            is_ranked_by_totals && inversion > rounding + MIN_INVERSION * (highest - lowest);
        Self {
            sentences: 1,
            first_beaten: usize::from(highest > sums[0] + rounding),
            misordered: usize::from(is_misordered),
        }
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            sentences: self.sentences + other.sentences,
            first_beaten: self.first_beaten + other.first_beaten,
            misordered: self.misordered + other.misordered,
        }
    }

    /// Refuses a decoder whose rankings disagree too often. `causes` tells the user what to look
    /// for in this kind of decoder.
    pub fn check(self, causes: &str) -> Result<()> {
        let disagreeing = if self.misordered >= 2 && self.misordered * 2 > self.sentences {
            self.misordered
        } else if self.first_beaten >= 2 && self.first_beaten * 5 > self.sentences {
            self.first_beaten
        } else {
            return Ok(());
        };
        let problem = format!(
            "the decoder does not rank by the weights that it is given: its ranking disagrees \
             with them in {disagreeing} of {} sentences",
            self.sentences
        );
        IGNORED_WEIGHTS.refuse(Error::new(problem).remedy(causes))
    }
}

/// Refuses a list from which no weights could choose anything but its first entries.
pub fn check_has_choice(list: &NbestList) -> Result<()> {
    let has_choice = |candidates: &Candidates| {
        let Some(first) = candidates.iter().next() else {
            return false;
        };
        candidates
            .iter()
            .any(|entry| entry.dense != first.dense || entry.sparse != first.sparse)
    };
    if list.sentences.iter().any(has_choice) {
        return Ok(());
    }
    let problem = if list
        .sentences
        .iter()
        .all(|candidates| candidates.len() <= 1)
    {
        "the decoder gives one hypothesis for each sentence, so there is nothing to tune on"
    } else {
        "the hypotheses of each sentence all have the same features, so there is nothing to tune on"
    };
    ONE_HYPOTHESIS.refuse(Error::new(problem).remedy(
        "have it write an n-best list with each hypothesis's features: give --nbest a size above \
         1, and in a command template pass {nbest} to the decoder's own switch for that; \
         --decodes 1 only scores the start",
    ))
}

/// Tells the user which features start at the decoder's own weight, and returns that message so
/// that a later refusal can quote it.
pub fn note_missing_weights(shown: &[String]) -> Option<String> {
    if shown.is_empty() {
        return None;
    }
    let words = format!(
        "the config's [weight] lacks a line, so the decoder starts from `{}`",
        shown.join("`, `")
    );
    MISSING_WEIGHT.adapt(&words);
    Some(words)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::decoder::list_of;
    use rand::Rng;

    const GIVEN: [f64; 3] = [0.5, 0.2, 0.3];

    fn given() -> Weights {
        Weights {
            dense: GIVEN.to_vec(),
            ..Weights::default()
        }
    }

    /// Makes random lists for `sentences` sentences, ranked by `total(features, subwords)` and
    /// printed to three decimals.
    fn decoded(seed: u64, sentences: usize, total: impl Fn(&[f64], f64) -> f64) -> NbestList {
        let mut stream = crate::util::random::stream(seed, 0);
        let mut list = NbestList::default();
        for _ in 0..sentences {
            let mut rows: Vec<(f64, Vec<f64>)> = Vec::new();
            for _ in 0..12 {
                let features: Vec<f64> =
                    (0..3).map(|_| stream.random_range(-30.0..-20.0)).collect();
                rows.push((
                    total(&features, f64::from(stream.random_range(5..12))),
                    features,
                ));
            }
            rows.sort_by(|a, b| b.0.total_cmp(&a.0));
            let mut candidates = Candidates::default();
            for (total, features) in rows {
                let dense: Vec<f32> = features
                    .iter()
                    .map(|value| ((value * 1e3).round() / 1e3) as f32)
                    .collect();
                candidates.push(Entry {
                    text: "a few words",
                    dense: &dense,
                    listed: &[total],
                    ..Entry::default()
                });
            }
            list.sentences.push(candidates);
        }
        list
    }

    fn sum(weights: &[f64], features: &[f64]) -> f64 {
        weights
            .iter()
            .zip(features)
            .map(|(weight, value)| weight * value)
            .sum()
    }

    fn passes(list: &NbestList) -> bool {
        Rankings::of(list, &given()).check("").is_ok()
    }

    #[test]
    fn a_decoder_that_obeys_passes_whatever_the_unit_of_its_totals() {
        for seed in 0..100 {
            let unit = [1.0, std::f64::consts::LOG10_E, 7.0][seed as usize % 3];
            let list = decoded(seed, 1 + seed as usize % 7, |features, _| {
                unit * sum(&GIVEN, features) - 100.0 * (seed % 2) as f64
            });
            assert!(passes(&list), "seed {seed}");
            assert_eq!(find_length_exponent(&list, &given()), None, "seed {seed}");
        }
    }

    #[test]
    fn five_sentences_show_that_one_weight_is_overruled() {
        for seed in 0..100 {
            let list = decoded(seed, 5, |features, _| sum(&[0.5, 0.2, 0.9], features));
            assert!(!passes(&list), "seed {seed}");
        }
    }

    #[test]
    fn a_penalty_for_unknown_words_is_no_disobedience() {
        let list = decoded(1, 5, |features, subwords| {
            sum(&GIVEN, features) - if subwords > 7.0 { 100.0 } else { 0.0 }
        });
        assert!(passes(&list));
    }

    #[test]
    fn normalised_features_rank_as_the_decoder_does() {
        for (seed, exponent) in (0..30).zip([0.6, 1.0, 0.85].into_iter().cycle()) {
            let mut list = decoded(seed, 5, |features, subwords| {
                sum(&GIVEN, features) / subwords.powf(exponent)
            });
            assert_eq!(find_length_exponent(&list, &given()), Some(exponent));
            normalise(&mut list, &given(), exponent);
            let entries = list.sentences.iter().flat_map(Candidates::iter);
            let gaps = entries
                .map(|entry| (entry.terms(&GIVEN, &[]).sum::<f64>() - total_of(entry)).abs());
            assert!(gaps.fold(0.0, f64::max) < 1e-3);
        }
    }

    #[test]
    fn normalising_does_not_hide_ignored_weights() {
        let mut list = decoded(1, 5, |features, subwords| {
            sum(&[0.1, 0.9, 0.1], features) / subwords
        });
        assert_eq!(find_length_exponent(&list, &given()), None);
        normalise(&mut list, &given(), 1.0);
        assert!(!passes(&list));
    }

    #[test]
    fn one_sentence_with_a_choice_is_enough() {
        assert!(check_has_choice(&list_of(&[&[("a", &[1.0])], &[]])).is_err());
        assert!(check_has_choice(&list_of(&[&[("a", &[1.0]), ("b", &[1.0])]])).is_err());
        assert!(
            check_has_choice(&list_of(&[
                &[("a", &[1.0])],
                &[("a", &[1.0]), ("b", &[2.0])]
            ]))
            .is_ok()
        );
    }
}
