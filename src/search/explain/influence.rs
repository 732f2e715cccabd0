//! This file measures how much each feature counts in the choices that given weights make. It
//! reads no metric, so the pool need not be scored.

use super::feature_set::FeatureSet;
use crate::data::features::Weights;
use crate::data::matrix::argmax;
use crate::optimizer::Covariance;
use crate::pool::{Pool, Sentence};
use crate::search::outliers::without_outliers;
use rayon::prelude::*;

/// This many sparse features are listed by name.
const SPARSE_LISTED: usize = 10;

/// This says how much one feature, or a set of them, counts under some weights.
pub struct Influence {
    pub(super) set: FeatureSet,
    /// A set of several values has no weight of its own.
    pub weight: Option<f64>,
    /// This is the standard deviation of the set's part of the model score within a sentence,
    /// divided by that of the whole score. For one value it is the weight's size times the spread.
    pub size: f64,
    /// This share of the sentences get another text if the set's weights are made 0.
    pub changed: f64,
}

impl Influence {
    pub fn name(&self) -> &str {
        &self.set.name
    }

    /// Counts the values in the set.
    pub fn width(&self) -> usize {
        self.set.columns.len()
    }

    pub fn is_sparse(&self) -> bool {
        self.set.is_sparse
    }
}

pub struct FeatureInfluence {
    pub whole: Influence,
    /// A dense feature of several values has the influence of each one here.
    pub values: Vec<Influence>,
}

/// This holds a dense value's influence under two weight vectors, with the sign of its weight.
pub struct WeightShift {
    pub name: String,
    pub from: f64,
    pub to: f64,
}

pub struct InfluenceGauge<'a> {
    pool: &'a Pool,
    sentences: Vec<&'a Sentence>,
    covariance: Covariance,
}

/// Takes the set's part out of each hypothesis's model score.
fn subtract_part(sentence: &Sentence, set: &FeatureSet, weights: &[f64], scores: &mut [f32]) {
    let features = &sentence.features;
    if !set.is_sparse {
        for &column in &set.columns {
            for (score, value) in scores.iter_mut().zip(features.dense.column(column)) {
                *score -= weights[column] as f32 * value;
            }
        }
        return;
    }
    for (row, score) in scores.iter_mut().enumerate() {
        for &(number, value) in features.sparse.row(row) {
            let column = features.dense.width() + number as usize;
            if set.columns.binary_search(&column).is_ok() {
                *score -= weights[column] as f32 * value;
            }
        }
    }
}

/// Tells for each set whether the sentence gets another text without it. Another derivation of
/// the same text is no change.
fn changes_in(sentence: &Sentence, sets: &[FeatureSet], weights: &[f64]) -> Vec<bool> {
    let mut scores = Vec::new();
    let chosen = sentence.features.best(weights, &mut scores);
    let mut rest = Vec::new();
    let mut changes = Vec::new();
    for set in sets {
        rest.clone_from(&scores);
        subtract_part(sentence, set, weights, &mut rest);
        changes.push(!sentence.have_same_text(chosen, argmax(&rest)));
    }
    changes
}

impl<'a> InfluenceGauge<'a> {
    pub fn new(pool: &'a Pool) -> Self {
        let sentences = pool.all();
        // Spreads are measured as a fit measures them, so that one outlying value sets none.
        let usual = without_outliers(sentences.clone());
        Self {
            covariance: Covariance::of(&usual, pool.features()),
            pool,
            sentences,
        }
    }

    /// Gives the influence of every feature, largest first.
    pub fn features(&self, weights: &Weights) -> Vec<FeatureInfluence> {
        let weights = self.pool.flatten(weights);
        let columns = FeatureSet::of_dense_columns(self.pool);
        let mut features = Vec::new();
        for whole in self.measure(FeatureSet::all(self.pool), &weights) {
            let mut values = Vec::new();
            if whole.width() > 1 && !whole.is_sparse() {
                let own = whole.set.columns.iter().map(|&at| columns[at].clone());
                values = self.measure(own.collect(), &weights);
            }
            features.push(FeatureInfluence { whole, values });
        }
        features.sort_by(|a, b| b.whole.size.total_cmp(&a.whole.size));
        features
    }

    /// Gives the sparse features of most influence, largest first.
    pub fn leading_sparse_features(&self, weights: &Weights) -> Vec<Influence> {
        let weights = self.pool.flatten(weights);
        let dense = self.pool.layout.width();
        let size = |column: usize| (weights[column] * self.spread(column)).abs();
        let mut columns: Vec<usize> = (dense..weights.len()).collect();
        columns.retain(|&column| size(column) > 0.0);
        columns.sort_by(|&a, &b| size(b).total_cmp(&size(a)));
        let mut sets = Vec::new();
        for &column in columns.iter().take(SPARSE_LISTED) {
            sets.push(FeatureSet {
                name: self.pool.sparse_names[column - dense].clone(),
                columns: vec![column],
                is_sparse: true,
            });
        }
        self.measure(sets, &weights)
    }

    /// Compares two weight vectors value by value. The value that moves most comes first.
    pub fn shifts(&self, from: &Weights, to: &Weights) -> Vec<WeightShift> {
        let from = self.covariance.rescale(&self.pool.flatten(from), 1.0);
        let to = self.covariance.rescale(&self.pool.flatten(to), 1.0);
        let mut shifts = Vec::new();
        for (column, name) in self.pool.layout.short_names().into_iter().enumerate() {
            shifts.push(WeightShift {
                name,
                from: from[column] * self.spread(column),
                to: to[column] * self.spread(column),
            });
        }
        let distance = |shift: &WeightShift| (shift.to - shift.from).abs();
        shifts.sort_by(|a, b| distance(b).total_cmp(&distance(a)));
        shifts
    }

    fn spread(&self, column: usize) -> f64 {
        self.covariance.variances[column].sqrt()
    }

    /// Returns the standard deviation of a set's part of the model score.
    fn deviation_of(&self, set: &FeatureSet, weights: &[f64]) -> f64 {
        if let [only] = set.columns[..] {
            return weights[only].abs() * self.spread(only);
        }
        let end = set.columns.last().map_or(0, |last| last + 1);
        let mut own = vec![0.0; end.max(self.covariance.dense)];
        for &column in &set.columns {
            own[column] = weights[column];
        }
        self.covariance.score_deviation(&own)
    }

    fn measure(&self, sets: Vec<FeatureSet>, weights: &[f64]) -> Vec<Influence> {
        let changes: Vec<Vec<bool>> = self
            .sentences
            .par_iter()
            .map(|sentence| changes_in(sentence, &sets, weights))
            .collect();
        // Weights that score all hypotheses alike give every set an influence of 0.
        let whole = self.covariance.score_deviation(weights);
        let whole = if whole > 0.0 { whole } else { f64::INFINITY };
        let mut influences = Vec::new();
        for (at, set) in sets.into_iter().enumerate() {
            let changed = changes.iter().filter(|changes| changes[at]).count();
            influences.push(Influence {
                weight: (set.columns.len() == 1).then(|| weights[set.columns[0]]),
                size: self.deviation_of(&set, weights) / whole,
                changed: changed as f64 / changes.len().max(1) as f64,
                set,
            });
        }
        influences
    }
}
