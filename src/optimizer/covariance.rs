//! How features vary within sentences, which is all that affects a ranking.

use crate::data::matrix::{Columns, FeatureRows, dot, sum, vectorised};
use crate::pool::Sentence;
use rayon::prelude::*;

/// Beyond this many dense features, correlations cost more to find than they save.
const MAX_CORRELATED: usize = 64;
const SENTENCES_PER_TASK: usize = 32;

#[derive(Clone)]
pub struct Covariance {
    pub dense: usize,
    /// A feature's typical size: a dense one's standard deviation, a sparse one's root mean square
    /// where it is present, so that rare features are not magnified. 0 if it never varies.
    pub scales: Vec<f64>,
    pub variances: Vec<f64>,
    /// Of the dense features, by row; empty if there are many.
    matrix: Vec<f64>,
    /// Of each dense feature with the hypothesis length.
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
        // Scaled to unit variance, rounding noise would take nearly all the weight.
        for column in (0..covariance.dense).filter(|&column| {
            sentences
                .iter()
                .all(|sentence| sentence.is_constant(column))
        }) {
            covariance.make_constant(column);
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

    /// For groups of rows, each with its rows' lengths.
    pub fn of_rows(sentences: &[(&FeatureRows, &[f32])], features: usize) -> Self {
        let dense = sentences.first().map_or(0, |(rows, _)| rows.dense.width());
        let correlated = dense <= MAX_CORRELATED;
        let partners = |a: usize| {
            (if correlated { 0 } else { a }..=a)
                .chain([dense])
                .map(move |b| (a, b))
        };
        let pairs: Vec<(usize, usize)> = (0..dense).flat_map(partners).collect();
        let parts: Vec<Vec<f64>> = sentences
            .par_chunks(SENTENCES_PER_TASK)
            .map(|chunk| {
                let mut sums = vec![0.0; pairs.len()];
                chunk.iter().for_each(|(rows, lengths)| {
                    add_covariances(&rows.dense, lengths, &pairs, &mut sums)
                });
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
                in_sentence[number] = (
                    in_sentence[number].0 + value,
                    in_sentence[number].1 + value * value,
                );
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

    /// Of two dense features; taken as 0 where there are too many to measure.
    pub fn between(&self, a: usize, b: usize) -> f64 {
        if a == b {
            self.variances[a]
        } else {
            self.matrix.get(a * self.dense + b).copied().unwrap_or(0.0)
        }
    }

    /// The number of leading features whose correlations are known.
    pub fn correlated(&self) -> usize {
        if self.matrix.is_empty() {
            0
        } else {
            self.dense
        }
    }

    /// About the standard deviation of model scores within a sentence under these weights.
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

    /// The ranking `share` of the way from that of `a` to that of `b`, whatever their scales. It is
    /// a convex combination, so frozen weights and ranges hold.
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

    /// The same ranking, with model scores whose standard deviation is `wanted`.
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
