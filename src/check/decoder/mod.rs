//! This module checks that the decoder does what pmo assumes of it.
//!
//! A call costs a load of the models, so each check works from calls that a run makes anyway.

pub mod coverage;
mod identity;
mod normalisation;
pub mod output;
pub mod positions;
pub mod ranking;

pub(super) use identity::is_same_hypothesis;

use super::Check;
#[cfg(test)]
use crate::data::nbest::{Candidates, Entry, NbestList};

pub const ALL: &[&Check] = &[
    &ranking::IGNORED_WEIGHTS,
    &ranking::NORMALISED_SCORES,
    &ranking::WEIGHTS_AS_NUMBERS,
    &ranking::MISSING_WEIGHT,
    &ranking::ONE_HYPOTHESIS,
    &positions::COUNTED_LINES,
    &positions::LINE_KEYED_TEST_SET,
    &coverage::FILTERED_MODEL,
    &output::PRINTED_TRANSLATIONS,
    &output::DECODER_ENCODING,
    &output::SHORT_LIST,
    &output::CHART_GRAPHS,
];

/// Builds a list for the tests of the checks, from each sentence's texts and features.
#[cfg(test)]
pub(super) fn list_of(sentences: &[&[(&str, &[f32])]]) -> NbestList {
    let mut list = NbestList::default();
    for hypotheses in sentences {
        let mut candidates = Candidates::default();
        for &(text, dense) in *hypotheses {
            candidates.push(Entry {
                text,
                dense,
                ..Entry::default()
            });
        }
        list.sentences.push(candidates);
    }
    list
}
