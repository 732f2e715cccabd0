//! A shortlist is the part of the pool that decides rankings near some known weights. Fitting on it
//! is cheaper than on the whole pool.

use super::covariance::Covariance;
use crate::data::matrix::max_of;
use crate::pool::Sentence;
use rayon::prelude::*;

/// Keeps the `size` rows of each sentence that come nearest to winning under one of the `anchors`,
/// in the pool's order.
pub fn shortlist(
    sentences: &[&Sentence],
    covariance: &Covariance,
    anchors: &[&[f64]],
    size: usize,
) -> Vec<Sentence> {
    let ranking = anchors
        .iter()
        .filter(|weights| covariance.score_deviation(weights) > 0.0);
    let anchors: Vec<Vec<f64>> = ranking
        .map(|weights| covariance.rescale(weights, 1.0))
        .collect();
    let select = |scores: &mut Vec<f32>, sentence: &&Sentence| {
        let mut rows: Vec<usize> = (0..sentence.rows()).collect();
        if rows.len() > size && !anchors.is_empty() {
            let mut lags = vec![f32::INFINITY; rows.len()];
            for weights in &anchors {
                sentence.features.scores(weights, scores);
                let top = max_of(scores, scores, |score, _| score);
                for (lag, score) in lags.iter_mut().zip(&*scores) {
                    *lag = lag.min(top - score);
                }
            }
            scores.clone_from(&lags);
            let (_, &mut longest, _) = scores.select_nth_unstable_by(size - 1, f32::total_cmp);
            rows.retain(|&row| lags[row] <= longest);
        }
        sentence.select(&rows)
    };
    sentences.par_iter().map_init(Vec::new, select).collect()
}
