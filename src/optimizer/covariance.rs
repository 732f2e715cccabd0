//! This file measures how features vary within sentences, which is all that affects a ranking.

use crate::data::matrix::{Columns, FeatureRows, dot, sum, vectorised};
use crate::pool::Sentence;
use rayon::prelude::*;

/// Beyond this many dense features, measuring their correlations takes more time than knowing them
/// saves in a fit.
const MAX_CORRELATED: usize = 64;
const SENTENCES_PER_TASK: usize = 32;

#[derive(Clone)]
pub struct Covariance {
    /// This is the number of dense features.
    pub dense: usize,
    /// Each feature has its typical size here, or 0 if it never varies. For a dense feature that is
    /// the standard deviation. For a sparse one it is the root mean square where the feature is
    /// present, so that rare features are not magnified.
    pub scales: Vec<f64>,
    pub variances: Vec<f64>,
    /// This holds the covariances of the dense features, row by row. It is empty if there are more
    /// than `MAX_CORRELATED`.
    matrix: Vec<f64>,
    /// Each dense feature has its covariance with the length of the hypothesis here.
    pub with_length: Vec<f64>,
}

#[inline(always)]
fn centred(values: &[f32]) -> Vec<f32> {
    let mean = sum(values) / values.len() as f32;
    values.iter().map(|value| value - mean).collect()
}

/// Adds the covariances of the column pairs, where the lengths are one more column.
fn add_covariances(dense: &Columns, lengths: &[f32], pairs: &[(usize, usize)], sums: &mut [f64]) {
    vectorised(
        #[inline(always)]
        || {
            let mut columns: Vec<Vec<f32>> = Vec::with_capacity(dense.width() + 1);
            for column in 0..dense.width() {
                columns.push(centred(dense.column(column)));
            }
            columns.push(centred(lengths));
            for (total, &(a, b)) in sums.iter_mut().zip(pairs) {
                *total += f64::from(dot(&columns[a], &columns[b])) / lengths.len() as f64;
            }
        },
    );
}

impl Covariance {
    pub fn of(sentences: &[&Sentence], features: usize) -> Self {
        let rows: Vec<_> = sentences
            .iter()
            .map(|sentence| (&sentence.features, &sentence.lengths[..]))
            .collect();
        let mut covariance = Self::of_rows(&rows, features);
        // A feature that varies only by rounding is treated as constant. Otherwise the optimisers
        // would scale that noise up to unit variance, and give the feature nearly all the weight.
        for column in 0..covariance.dense {
            if sentences
                .iter()
                .all(|sentence| sentence.is_constant(column))
            {
                covariance.make_constant(column);
            }
        }
        covariance
    }

    fn make_constant(&mut self, column: usize) {
        self.scales[column] = 0.0;
        self.variances[column] = 0.0;
        self.with_length[column] = 0.0;
        for other in 0..self.correlated() {
            self.matrix[column * self.dense + other] = 0.0;
            self.matrix[other * self.dense + column] = 0.0;
        }
    }

    /// Measures the covariance within groups of rows, each of which comes with its rows' lengths.
    pub fn of_rows(sentences: &[(&FeatureRows, &[f32])], features: usize) -> Self {
        let dense = sentences.first().map_or(0, |(rows, _)| rows.dense.width());
        let correlated = dense <= MAX_CORRELATED;
        // The lengths count as one more column, whose number is `dense`.
        let mut pairs = Vec::new();
        for a in 0..dense {
            let first_partner = if correlated { 0 } else { a };
            pairs.extend((first_partner..=a).map(|b| (a, b)));
            pairs.push((a, dense));
        }
        let parts: Vec<Vec<f64>> = sentences
            .par_chunks(SENTENCES_PER_TASK)
            .map(|chunk| {
                let mut sums = vec![0.0; pairs.len()];
                for (rows, lengths) in chunk {
                    add_covariances(&rows.dense, lengths, &pairs, &mut sums);
                }
                sums
            })
            .collect();
        let mut covariance = Self {
            dense,
            scales: vec![0.0; features],
            variances: vec![0.0; features],
            matrix: vec![0.0; if correlated { dense * dense } else { 0 }],
            with_length: vec![0.0; dense],
        };
        for (index, &(a, b)) in pairs.iter().enumerate() {
            let value = parts.iter().map(|part| part[index]).sum::<f64>() / sentences.len() as f64;
            if b == dense {
                covariance.with_length[a] = value;
            } else if correlated {
                covariance.matrix[a * dense + b] = value;
                covariance.matrix[b * dense + a] = value;
            }
            if a == b {
                covariance.variances[a] = value;
                covariance.scales[a] = value.sqrt();
            }
        }
        covariance.measure_sparse(sentences);
        covariance
    }

    fn measure_sparse(&mut self, sentences: &[(&FeatureRows, &[f32])]) {
        let scales = &mut self.scales[self.dense..];
        let variances = &mut self.variances[self.dense..];
        let mut present = vec![0u32; scales.len()];
        let mut in_sentence = vec![(0.0, 0.0); scales.len()];
        for (sentence, _) in sentences {
            let entries = sentence.sparse.entries();
            let rows = sentence.rows() as f64;
            for &(number, value) in entries {
                let number = number as usize;
                let value = f64::from(value);
                let (total, squares) = &mut in_sentence[number];
                *total += value;
                *squares += value * value;
                scales[number] += value * value;
                present[number] += 1;
            }
            for &(number, _) in entries {
                let (total, squares) = std::mem::take(&mut in_sentence[number as usize]);
                let variance = squares / rows - (total / rows).powi(2);
                if variance > 1e-9 * squares / rows {
                    variances[number as usize] += variance / sentences.len() as f64;
                }
            }
        }
        for ((scale, variance), count) in scales.iter_mut().zip(variances).zip(present) {
            *scale = if *variance > 0.0 {
                (*scale / f64::from(count)).sqrt()
            } else {
                0.0
            };
        }
    }

    /// Returns the covariance of two dense features. It is taken as 0 where there are too many
    /// features to measure it.
    pub fn between(&self, a: usize, b: usize) -> f64 {
        if a == b {
            self.variances[a]
        } else {
            self.matrix.get(a * self.dense + b).copied().unwrap_or(0.0)
        }
    }

    /// Counts the leading features whose correlations are known.
    pub fn correlated(&self) -> usize {
        if self.matrix.is_empty() {
            0
        } else {
            self.dense
        }
    }

    /// Estimates the standard deviation of model scores within a sentence under these weights.
    pub fn score_deviation(&self, weights: &[f64]) -> f64 {
        let known = self.correlated();
        let joint: f64 = (0..known)
            .flat_map(|a| (0..known).map(move |b| weights[a] * weights[b] * self.between(a, b)))
            .sum();
        let separate: f64 = weights
            .iter()
            .zip(&self.variances)
            .skip(known)
            .map(|(weight, variance)| weight * weight * variance)
            .sum();
        (joint + separate).max(0.0).sqrt()
    }

    /// Returns weights whose ranking lies `share` of the way from that of `a` to that of `b`,
    /// whatever their scales. They are a convex combination, so frozen weights and ranges hold.
    pub fn interpolate(&self, a: &[f64], b: &[f64], share: f64) -> Vec<f64> {
        let of_a = (1.0 - share) * self.score_deviation(b);
        let of_b = share * self.score_deviation(a);
        let of_b = if of_a > 0.0 && of_b > 0.0 {
            of_b / (of_a + of_b)
        } else {
            share
        };
        a.iter().zip(b).map(|(a, b)| a + of_b * (b - a)).collect()
    }

    /// Scales the weights so that the standard deviation of model scores is `wanted`. The ranking
    /// stays the same.
    pub fn rescale(&self, weights: &[f64], wanted: f64) -> Vec<f64> {
        let current = self.score_deviation(weights);
        weights
            .iter()
            .map(|weight| {
                if current > 0.0 {
                    weight * wanted / current
                } else {
                    *weight
                }
            })
            .collect()
    }
}
