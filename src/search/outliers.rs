//! This file keeps sentences with an outlying feature value out of the fits.
//!
//! A program may write a value such as -10000 in place of minus infinity. One such value would set
//! its feature's scale, and the fit would then give that feature next to no weight.

use crate::pool::Sentence;
use rayon::prelude::*;

/// A sentence is an outlier if a feature's values in it span this many times their usual range.
const OUTLYING_RANGE: f32 = 100.0;
/// If more than this share of the sentences have outlying values of a feature, such values are
/// taken to be normal for it, and it makes no sentence an outlier.
const MAX_SHARE: f64 = 0.1;

/// Returns the distance between the smallest and the largest value of a dense feature.
fn range(sentence: &Sentence, column: usize) -> f32 {
    let values = sentence.features.dense.column(column);
    let largest = values.iter().copied().fold(f32::MIN, f32::max);
    let smallest = values.iter().copied().fold(f32::MAX, f32::min);
    largest - smallest
}

/// Returns the positions of the sentences in which this feature has an outlying value.
fn outliers_of(sentences: &[&Sentence], column: usize) -> Vec<usize> {
    let ranges: Vec<f32> = sentences
        .iter()
        .map(|sentence| range(sentence, column))
        .collect();
    let mut sorted = ranges.clone();
    sorted.sort_by(f32::total_cmp);
    let usual = sorted[sorted.len() / 2];
    // A feature that is constant in most sentences has no usual range.
    if usual == 0.0 {
        return Vec::new();
    }
    let outliers: Vec<usize> = (0..ranges.len())
        .filter(|&at| ranges[at] > OUTLYING_RANGE * usual)
        .collect();
    if outliers.len() as f64 > MAX_SHARE * ranges.len() as f64 {
        return Vec::new();
    }
    outliers
}

/// Leaves out the sentences that have an outlying value of some dense feature.
pub fn without_outliers(sentences: Vec<&Sentence>) -> Vec<&Sentence> {
    let columns = sentences
        .first()
        .map_or(0, |first| first.features.dense.width());
    let by_feature: Vec<Vec<usize>> = (0..columns)
        .into_par_iter()
        .map(|column| outliers_of(&sentences, column))
        .collect();
    let mut is_outlier = vec![false; sentences.len()];
    for at in by_feature.concat() {
        is_outlier[at] = true;
    }
    // With very many features every sentence may have some outlier, and the fit needs sentences.
    if is_outlier.iter().filter(|&&outlier| outlier).count() * 2 > sentences.len() {
        return sentences;
    }
    let kept = sentences
        .into_iter()
        .zip(is_outlier)
        .filter(|(_, outlier)| !outlier);
    kept.map(|(sentence, _)| sentence).collect()
}
