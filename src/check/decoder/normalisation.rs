//! This file finds a decoder that divides its weighted sums by a power of the length, and divides
//! the features likewise.

use super::ranking::{NORMALISED_SCORES, total_of};
use crate::data::features::Weights;
use crate::data::nbest::{Candidates, Entry, NbestList};
use crate::text::word_count;
use std::collections::BTreeSet;

/// The lengths that the totals imply may lie this far from whole numbers on average. By chance they
/// lie 0.25 away.
const MAX_LENGTH_ERROR: f64 = 0.04;

/// Returns the length that an entry's total implies, if the decoder divides its weighted sum by the
/// length to this power.
fn implied_length(entry: Entry, sum: f64, exponent: f64) -> f64 {
    (sum / total_of(entry)).powf(exponent.recip())
}

/// Finds the power of the length by which the decoder divides its weighted sums, if it does. The
/// length counts subwords, which the text may not show, so the evidence is that every total implies
/// a whole number of them.
pub fn find_length_exponent(list: &NbestList, weights: &Weights) -> Option<f64> {
    let sparse = list.sparse_weights(weights);
    let entries = list.sentences.iter().flat_map(Candidates::iter);
    let summed: Vec<(Entry, f64)> = entries
        .map(|entry| (entry, entry.terms(&weights.dense, &sparse).sum()))
        .collect();
    let mean_error = |exponent: f64| {
        let mut lengths = BTreeSet::new();
        let mut error = 0.0;
        for &(entry, sum) in &summed {
            let length = implied_length(entry, sum, exponent);
            if !length.is_finite() || length.round() < word_count(entry.text) as f64 {
                return None;
            }
            lengths.insert(length.round() as u64);
            error += (length - length.round()).abs() / summed.len() as f64;
        }
        // Totals that are merely scaled imply the same length for every entry, so the lengths must
        // vary.
        if lengths.len() > 1 && error < MAX_LENGTH_ERROR {
            Some((error, exponent))
        } else {
            None
        }
    };
    // A half of the true exponent implies the squares of the lengths, with larger errors. The
    // largest exponent wins a tie.
    let exponents = (5..=300)
        .rev()
        .map(|hundredths| f64::from(hundredths) / 100.0);
    let (_, exponent) = exponents
        .filter_map(mean_error)
        .min_by(|a, b| a.0.total_cmp(&b.0))?;
    NORMALISED_SCORES.adapt(&format!(
        "the decoder ranks by the weighted sum over the length to the power of {exponent}, so its \
         features are divided likewise"
    ));
    Some(exponent)
}

/// Divides each entry's features as its decoder divides their weighted sum, so that they rank as
/// the decoder does.
pub fn normalise(list: &mut NbestList, weights: &Weights, exponent: f64) {
    let sparse_weights = list.sparse_weights(weights);
    for candidates in &mut list.sentences {
        let mut normalised = Candidates::default();
        for entry in candidates.iter() {
            let implied = implied_length(
                entry,
                entry.terms(&weights.dense, &sparse_weights).sum(),
                exponent,
            );
            // A total that was computed with other weights implies no whole length. The word count
            // plus one is used then. Dividing by the implied length would make any total agree with
            // its features, and so hide that the decoder used other weights.
            let is_whole = implied >= 0.8 && (implied - implied.round()).abs() < 0.2;
            let length = if is_whole {
                implied.round()
            } else {
                word_count(entry.text) as f64 + 1.0
            };
            let divisor = length.powf(exponent) as f32;
            let dense: Vec<f32> = entry.dense.iter().map(|value| value / divisor).collect();
            let sparse: Vec<(u32, f32)> = entry
                .sparse
                .iter()
                .map(|&(number, value)| (number, value / divisor))
                .collect();
            normalised.push(Entry {
                dense: &dense,
                sparse: &sparse,
                ..entry
            });
        }
        *candidates = normalised;
    }
}
