//! This file checks that a program still gives the answers that are stored for it.
//!
//! A program can change behind its command in ways that no stamp of a file shows. So before its new
//! answers join stored ones, it is asked a few of the stored requests again. The functions here
//! judge what it then says.

use super::decoder::is_same_hypothesis;
use super::decoder::ranking::rounding_of;
use super::{Check, Outcome};
use crate::data::features::Weights;
use crate::data::nbest::{Candidates, Entry, NbestList};
use crate::util::error::{Error, Result, excerpt};

pub const ALL: &[&Check] = &[&CHANGED_DECODER, &CHANGED_PROGRAM, &STALE_SCORES];

pub const CHANGED_DECODER: Check = Check {
    name: "changed-decoder",
    evidence: "a decoder that no longer gives the stored translations of up to 20 sentences",
    outcome: Outcome::RefusesUnlessWaived,
};

pub const CHANGED_PROGRAM: Check = Check {
    name: "changed-program",
    evidence: "a metric's or feature's program that no longer gives stored answers which are in \
               use",
    outcome: Outcome::RefusesUnlessWaived,
};

pub const STALE_SCORES: Check = Check {
    name: "stale-scores",
    evidence: "the same, where the stored answers are not in use yet",
    outcome: Outcome::Adapts,
};

/// A decoder is asked again for this many sentences, which costs less than loading its models.
pub const SENTENCES_ASKED_AGAIN: usize = 20;
pub const REQUESTS_ASKED_AGAIN: usize = 8;

/// A search that breaks ties by chance changes fewer of its translations than this.
const MIN_CHANGED_SHARE: f64 = 0.15;
/// An answer may change by this share of the largest answer, since a model on a GPU varies in its
/// third or fourth digit with the batch.
const ANSWER_TOLERANCE: f64 = 3e-3;

/// This is a decode of a few sentences, under the weights of a stored one.
pub struct Repeated<'a> {
    pub weights: &'a Weights,
    pub sentences: &'a [usize],
    pub list: &'a NbestList,
    /// This holds the printed translations, if they are not the first entries of the list.
    pub printed: Option<&'a NbestList>,
}

fn first_of(candidates: &Candidates) -> Entry<'_> {
    candidates.iter().next().unwrap_or_default()
}

impl Repeated<'_> {
    fn translation(&self, sentence: usize) -> Entry<'_> {
        first_of(&self.printed.unwrap_or(self.list).sentences[sentence])
    }

    fn could_give(&self, sentence: usize, stored: Entry, sparse: &[f64]) -> bool {
        let now = self.translation(sentence);
        let candidates = &self.list.sentences[sentence];
        if self.printed.is_some() {
            // A decoder that prints other translations than its first entries, as under MBR,
            // chooses by the whole list, whose tail varies from call to call. So it is enough that
            // the stored translation is still printed or in the list.
            return now.text == stored.text
                || candidates.iter().any(|entry| entry.text == stored.text);
        }
        let dense = &self.weights.dense;
        let sum_of = |entry: Entry| entry.terms(dense, sparse).sum::<f64>();
        let ties = |entry: &Entry| sum_of(now) - sum_of(*entry) <= rounding_of(now, dense, sparse);
        is_same_hypothesis(now, stored)
            || candidates
                .iter()
                .filter(ties)
                .any(|entry| is_same_hypothesis(entry, stored))
    }

    /// Refuses a decoder whose translations have changed. The earlier ones are the first entries of
    /// `stored`.
    pub fn check(&self, stored: &NbestList) -> Result<()> {
        let sparse = self.list.sparse_weights(self.weights);
        let has_changed = |&sentence: &usize| {
            !self.could_give(sentence, first_of(&stored.sentences[sentence]), &sparse)
        };
        let changed: Vec<usize> = self.sentences.iter().copied().filter(has_changed).collect();
        let asked = self.sentences.len();
        if changed.is_empty()
            || changed.len() < asked.min(2)
            || (changed.len() as f64) < MIN_CHANGED_SHARE * asked as f64
        {
            return Ok(());
        }
        let line = changed[0] + 1;
        let before = first_of(&stored.sentences[changed[0]]).text;
        let now = self.translation(changed[0]).text;
        let example = if before == now {
            format!("line {line} has the same text, with other feature values")
        } else {
            format!(
                "line {line} was `{}`, and is now `{}`",
                excerpt(before),
                excerpt(now)
            )
        };
        let problem = format!(
            "the decoder has changed: under the same weights, {} of {asked} sentences no longer \
             get their stored translations",
            changed.len()
        );
        CHANGED_DECODER.refuse(Error::new(problem).detail(example).remedy(
            "undo the change to the decoder or its models, or start afresh in another \
             --working-dir",
        ))
    }
}

/// This is a stored number that a program no longer gives.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ChangedAnswer {
    pub stored: f64,
    pub now: f64,
}

/// Compares stored answers of `width` numbers each with those that `ask` gives for the same
/// requests. If they differ, it asks once more to measure how much the program varies from call to
/// call. Only a difference well beyond that variation counts as a change.
pub fn find_changed_answer(
    stored: &[f64],
    width: usize,
    mut ask: impl FnMut() -> Result<Vec<f64>>,
) -> Result<Option<ChangedAnswer>> {
    let now = ask()?;
    let beyond = |noise: &[f64]| {
        let is_changed = |&at: &usize| {
            let column = at % width;
            let largest = stored[column..]
                .iter()
                .step_by(width)
                .fold(0.0, |largest: f64, value| largest.max(value.abs()));
            (stored[at] - now[at]).abs() > ANSWER_TOLERANCE * largest + 4.0 * noise[column]
        };
        (0..stored.len()).find(is_changed).map(|at| ChangedAnswer {
            stored: stored[at],
            now: now[at],
        })
    };
    let mut noise = vec![0.0; width];
    if beyond(&noise).is_none() {
        return Ok(None);
    }
    for (at, again) in ask()?.into_iter().enumerate() {
        noise[at % width] = f64::max(noise[at % width], (again - now[at]).abs());
    }
    Ok(beyond(&noise))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::decoder::list_of;
    use rand::Rng;

    const STORED: &[(&str, &[f32])] = &[("a dog", &[-1.0])];

    /// Tells whether a decoder passes that gives this list for `changed` of 20 sentences, and the
    /// stored one for the rest.
    fn passes(list: &[(&str, &[f32])], changed: usize) -> bool {
        let lists: Vec<_> = (0..20)
            .map(|sentence| if sentence < changed { list } else { STORED })
            .collect();
        let weights = Weights {
            dense: vec![1.0],
            ..Weights::default()
        };
        let sentences: Vec<usize> = (0..20).collect();
        let repeated = Repeated {
            weights: &weights,
            sentences: &sentences,
            list: &list_of(&lists),
            printed: None,
        };
        repeated.check(&list_of(&[STORED; 20])).is_ok()
    }

    #[test]
    fn ties_last_digits_and_rare_search_errors_are_no_change() {
        assert!(passes(&[("the dog", &[-1.0]), ("a dog", &[-1.0])], 20));
        assert!(passes(&[("a dog", &[-1.0004])], 20));
        assert!(passes(&[("the dog", &[-0.5])], 2));
    }

    #[test]
    fn other_texts_features_or_winners_are_a_change() {
        assert!(!passes(&[("A dog", &[-1.0])], 3));
        assert!(!passes(&[("a dog", &[-1.1])], 3));
        assert!(!passes(&[("the dog", &[-0.5]), ("a dog", &[-1.0])], 3));
        assert!(!passes(&[], 3));
    }

    #[test]
    fn a_programs_noise_is_no_change_and_a_shift_beyond_it_is() {
        let mut stream = crate::util::random::stream(1, 0);
        for noise in [0.0, 1e-6, 5e-4, 1e-2].repeat(50) {
            let truth: Vec<f64> = (0..REQUESTS_ASKED_AGAIN)
                .map(|_| stream.random_range(0.3..0.9))
                .collect();
            let mut answer = |shift: f64| -> Vec<f64> {
                truth
                    .iter()
                    .map(|value| value + shift + noise * stream.random_range(-1.0..1.0))
                    .collect()
            };
            let stored = answer(0.0);
            assert_eq!(
                find_changed_answer(&stored, 1, || Ok(answer(0.0))).unwrap(),
                None,
                "{noise}"
            );
            assert!(
                find_changed_answer(&stored, 1, || Ok(answer(0.01 + 12.0 * noise)))
                    .unwrap()
                    .is_some(),
                "{noise}"
            );
        }
    }

    #[test]
    fn a_large_statistic_does_not_hide_a_change_in_a_small_one() {
        let found = find_changed_answer(&[5000.0, 2.0], 2, || Ok(vec![5000.0, 3.0])).unwrap();
        assert_eq!(
            found,
            Some(ChangedAnswer {
                stored: 2.0,
                now: 3.0
            })
        );
    }
}
