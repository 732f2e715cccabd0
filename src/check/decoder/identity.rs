//! This file decides when two entries, from different calls of a decoder, are the same hypothesis.

use crate::data::nbest::Entry;

/// Features may differ by this share, since Joshua prints three decimals, and a GPU's sums depend
/// on the batch.
const FEATURE_TOLERANCE: f32 = 2e-3;

/// Tells whether two entries have the same text and dense features. An entry without features is
/// known by its text.
pub fn is_same_hypothesis(one: Entry, other: Entry) -> bool {
    let is_close = |(a, b): (&f32, &f32)| (a - b).abs() <= FEATURE_TOLERANCE * a.abs().max(1.0);
    one.text == other.text && one.dense.iter().zip(other.dense).all(is_close)
}
