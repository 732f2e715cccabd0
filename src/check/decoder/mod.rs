//! Checks that the decoder does what pmo assumes of it.
//!
//! A call costs a load of the models, so each check works from calls that a run makes anyway.

pub mod coverage;
pub mod output;
pub mod positions;
pub mod ranking;

use super::Check;
use crate::data::nbest::Entry;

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

/// Joshua prints three decimals, and a GPU's sums depend on the batch.
const FEATURE_TOLERANCE: f32 = 2e-3;

/// Whether two entries have the same text and dense features. An entry without features is known by
/// its text.
pub(super) fn is_same_hypothesis(one: Entry, other: Entry) -> bool {
    let is_close = |(a, b): (&f32, &f32)| (a - b).abs() <= FEATURE_TOLERANCE * a.abs().max(1.0);
    one.text == other.text && one.dense.iter().zip(other.dense).all(is_close)
}

/// A list for the tests of the checks, from each sentence's texts and features.
#[cfg(test)]
pub(super) fn list_of(sentences: &[&[(&str, &[f32])]]) -> crate::data::nbest::NbestList {
    let mut list = crate::data::nbest::NbestList::default();
    for hypotheses in sentences {
        let mut candidates = crate::data::nbest::Candidates::default();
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
