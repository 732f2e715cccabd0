//! This file holds one sentence's share of the pool, and finds which hypotheses are new to it.

use crate::data::matrix::{Columns, FeatureRows, exp_negative, sum};
use crate::data::nbest::{Candidates, Entry, Hypothesis};
use crate::metric::{Measured, MetricSet};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Moses sums features in single precision and prints six significant digits. Rounding can so make
/// two printings of the same value differ by up to this many units of the last digit.
const NOISE_IN_LAST_DIGIT: f64 = 2.5;

/// The search graph of Moses' chart decoder gives each edge's features to three decimals, so a
/// path's features may differ this much from those of the same hypothesis in the n-best list.
const NOISE_IN_PATHS: f32 = 0.01;

#[derive(Clone, Copy)]
struct HypothesisKey {
    /// This hashes all that the metrics read, so hypotheses that agree in it have the same
    /// statistics.
    text: u64,
    /// This hashes the features too, so hypotheses that agree in it are duplicates.
    whole: u64,
}

#[derive(Clone, Default)]
pub struct Sentence {
    /// Dense values are differences from the first hypothesis, which keeps single precision
    /// accurate.
    pub features: FeatureRows,
    /// If the sentence has a sample, the costly metrics' statistics and gains are blank here.
    /// `scored` and `Pool::statistics_of` give them.
    pub statistics: Columns,
    /// The gains are sentence scores on a scale where 1 is best, with a column for each metric.
    pub gains: Columns,
    pub lengths: Vec<f32>,
    pub reference_length: f32,
    /// These are the dense values of the first hypothesis.
    origin: Vec<f32>,
    keys: Vec<HypothesisKey>,
    pub(super) sample: Option<Box<Sample>>,
}

/// A sample holds those hypotheses of a sentence on which costly metrics are fitted.
#[derive(Clone)]
pub(super) struct Sample {
    /// This is the number of the sentence in the pool.
    pub sentence: usize,
    /// These rows of the sentence were drawn. They are in ascending order.
    pub rows: Vec<usize>,
    /// This copy of those rows has the statistics of every metric.
    pub hypotheses: Sentence,
}

impl Sample {
    pub fn contains(&self, row: usize) -> bool {
        self.rows.binary_search(&row).is_ok()
    }
}

/// This says where the statistics of a new hypothesis come from.
#[derive(Clone, Copy)]
enum StatisticsSource {
    /// This row of the pool has the same text.
    PoolRow(usize),
    /// The text is new, and has this place in `Placement::unscored`.
    Measured(usize),
}

/// A placement says where in the pool the hypotheses of one sentence's list went.
#[derive(Default)]
pub struct Placement {
    /// Each hypothesis of the list has its row of the pool here.
    pub rows: Vec<usize>,
    /// The hypotheses at these places in the list were new to the pool.
    pub fresh: Vec<usize>,
    keys: Vec<HypothesisKey>,
    /// Each new hypothesis has the source of its statistics here.
    statistics: Vec<StatisticsSource>,
    /// The hypotheses at these places in the list have new texts, which must be scored.
    pub(super) unscored: Vec<usize>,
}

/// Hashes all that the metrics read of a hypothesis.
pub(super) fn text_key(hypothesis: Hypothesis) -> u64 {
    let words = xxh3_64(hypothesis.text.as_bytes());
    let with_structure = match hypothesis.structure {
        "" => words,
        structure => xxh3_64_with_seed(structure.as_bytes(), words),
    };
    hypothesis
        .listed
        .iter()
        .fold(with_structure, |hash, value| {
            xxh3_64_with_seed(&value.to_le_bytes(), hash)
        })
}

fn key(entry: Entry, sparse_numbers: &[u32], bytes: &mut Vec<u8>) -> HypothesisKey {
    let text = text_key(entry.hypothesis());
    bytes.clear();
    bytes.extend(entry.dense.iter().flat_map(|value| value.to_le_bytes()));
    for &(number, value) in entry.sparse.iter().filter(|entry| entry.1 != 0.0) {
        bytes.extend(sparse_numbers[number as usize].to_le_bytes());
        bytes.extend(value.to_le_bytes());
    }
    HypothesisKey {
        text,
        whole: xxh3_64_with_seed(bytes, text),
    }
}

impl Sentence {
    pub(super) fn empty(features: usize, metrics: &MetricSet, reference_length: f32) -> Self {
        Self {
            features: FeatureRows {
                dense: Columns::new(features),
                ..FeatureRows::default()
            },
            statistics: Columns::new(metrics.width()),
            gains: Columns::new(metrics.len()),
            reference_length,
            ..Self::default()
        }
    }

    /// Tells whether the decoder has given a hypothesis. The empty translation that stands in for
    /// none does not count.
    pub(super) fn has_hypotheses(&self) -> bool {
        !self.keys.is_empty()
    }

    pub fn rows(&self) -> usize {
        self.features.rows()
    }

    /// Returns the hypotheses that have the statistics of every metric. They are the sample, or
    /// else all.
    pub fn scored(&self) -> &Self {
        match &self.sample {
            Some(sample) => &sample.hypotheses,
            None => self,
        }
    }

    /// Finds the row of `scored` that holds this row's hypothesis, if one does.
    pub fn scored_row(&self, row: usize) -> Option<usize> {
        match &self.sample {
            Some(sample) => sample.rows.binary_search(&row).ok(),
            None => Some(row),
        }
    }

    /// Yields the `text_key` of each row.
    pub(super) fn text_keys(&self) -> impl Iterator<Item = u64> {
        self.keys.iter().map(|key| key.text)
    }

    /// Fills `row_weights` with the exponential of each row's model score, less the best score.
    pub(super) fn softmax_weights(&self, weights: &[f64], row_weights: &mut Vec<f32>) {
        let best = self.features.best(weights, row_weights);
        let best_score = row_weights[best];
        for weight in row_weights.iter_mut() {
            *weight = exp_negative(*weight - best_score);
        }
    }

    /// Gives the mean of the rows' statistics, each in proportion to the exponential of its model
    /// score. `shares` is a buffer.
    pub fn expected_statistics(&self, weights: &[f64], shares: &mut Vec<f32>) -> Vec<f64> {
        self.softmax_weights(weights, shares);
        let total = f64::from(sum(shares));
        let sums = self.statistics.project(shares);
        sums.into_iter().map(|value| value / total).collect()
    }

    /// Tells whether two rows are derivations of one translation.
    pub fn have_same_text(&self, one: usize, other: usize) -> bool {
        one == other || self.keys[one].text == self.keys[other].text
    }

    /// Tells whether a dense feature's values are equal but for rounding. Whole numbers are counts,
    /// which are exact.
    pub fn is_constant(&self, column: usize) -> bool {
        let differences = self.features.dense.column(column);
        let origin = self.origin.get(column).copied().unwrap_or(0.0);
        let highest = differences.iter().copied().fold(0.0, f32::max);
        let lowest = differences.iter().copied().fold(0.0, f32::min);
        let range = highest - lowest;
        let last_digit = 10f64.powf(f64::from(origin.abs() + range).log10().floor() - 5.0);
        let are_counts = || {
            origin.fract() == 0.0
                && differences
                    .iter()
                    .all(|difference| difference.fract() == 0.0)
        };
        let is_within_noise = f64::from(range) <= NOISE_IN_LAST_DIGIT * last_digit;
        range == 0.0 || (is_within_noise && !are_counts())
    }

    /// Copies some rows, to optimise on. Nothing can be added to the copy.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            features: self.features.select(rows),
            statistics: self.statistics.select(rows),
            gains: self.gains.select(rows),
            lengths: rows.iter().map(|&row| self.lengths[row]).collect(),
            reference_length: self.reference_length,
            origin: self.origin.clone(),
            ..Self::default()
        }
    }

    /// Copies some rows, and gives them these statistics, one row after another.
    pub(super) fn select_scored(
        &self,
        rows: &[usize],
        statistics: &[f32],
        metrics: &MetricSet,
    ) -> Self {
        let mut copy = Self {
            statistics: Columns::new(metrics.width()),
            gains: Columns::new(metrics.len()),
            ..self.select(rows)
        };
        copy.append_statistics(statistics, metrics);
        copy
    }

    /// Returns the paths of a graph that are new. A path is not new if a row or an earlier path has
    /// its text and, but for rounding, its dense features.
    pub(super) fn new_paths(&self, paths: &Candidates) -> Candidates {
        let is_near = |a: f32, b: f32| (a - b).abs() <= NOISE_IN_PATHS + 1e-4 * a.abs();
        let mut new = Candidates::default();
        for path in paths.iter() {
            let text = xxh3_64(path.text.as_bytes());
            let is_row = |(row, key): (usize, &HypothesisKey)| {
                let values = || {
                    self.features
                        .dense
                        .row(row)
                        .zip(&self.origin)
                        .map(|(difference, origin)| difference + origin)
                };
                key.text == text && values().zip(path.dense).all(|(a, &b)| is_near(a, b))
            };
            let is_same = |other: Entry| {
                other.text == path.text
                    && other
                        .dense
                        .iter()
                        .zip(path.dense)
                        .all(|(&a, &b)| is_near(a, b))
            };
            if !self.keys.iter().enumerate().any(is_row) && !new.iter().any(is_same) {
                new.push(path);
            }
        }
        new
    }

    /// Finds the row that each candidate has or will have, and the candidates that must be scored.
    pub(super) fn place(&self, candidates: &Candidates, sparse_numbers: &[u32]) -> Placement {
        let mut by_whole: FxHashMap<u64, usize> =
            self.keys.iter().map(|key| key.whole).zip(0..).collect();
        let mut by_text: FxHashMap<u64, _> = self
            .keys
            .iter()
            .map(|key| key.text)
            .zip((0..).map(StatisticsSource::PoolRow))
            .collect();
        let mut placement = Placement::default();
        let mut bytes = Vec::new();
        for (index, entry) in candidates.iter().enumerate() {
            let key = key(entry, sparse_numbers, &mut bytes);
            let row = by_whole.entry(key.whole).or_insert_with(|| {
                let source = by_text.entry(key.text).or_insert_with(|| {
                    placement.unscored.push(index);
                    StatisticsSource::Measured(placement.unscored.len() - 1)
                });
                placement.statistics.push(*source);
                placement.fresh.push(index);
                placement.keys.push(key);
                self.keys.len() + placement.fresh.len() - 1
            });
            placement.rows.push(*row);
        }
        placement
    }

    /// Appends the candidates that `place` found to be new.
    pub(super) fn absorb(
        &mut self,
        candidates: &Candidates,
        placement: &Placement,
        measured: &Measured,
        sparse_numbers: &[u32],
        metrics: &MetricSet,
    ) {
        let width = metrics.width();
        let mut statistics = Vec::with_capacity(placement.fresh.len() * width);
        let mut lengths = Vec::new();
        for &source in &placement.statistics {
            match source {
                StatisticsSource::PoolRow(row) => {
                    statistics.extend(self.statistics.row(row));
                    lengths.push(self.lengths[row]);
                }
                StatisticsSource::Measured(at) => {
                    let values = &measured.statistics[at * width..][..width];
                    statistics.extend(values.iter().map(|&value| value as f32));
                    lengths.push(measured.lengths[at]);
                }
            }
        }
        let entries: Vec<Entry> = placement
            .fresh
            .iter()
            .map(|&index| candidates.get(index))
            .collect();
        self.extend(&entries, &statistics, &lengths, sparse_numbers, metrics);
        self.keys.reserve_exact(placement.keys.len());
        self.keys.extend(&placement.keys);
    }

    /// Appends hypotheses whose statistics are known, one row after another.
    pub fn extend(
        &mut self,
        entries: &[Entry],
        statistics: &[f32],
        lengths: &[f32],
        sparse_numbers: &[u32],
        metrics: &MetricSet,
    ) {
        let Some(first) = entries.first() else { return };
        if self.origin.is_empty() {
            self.origin = first.dense.to_vec();
        }
        for (entry, row) in entries.iter().zip(self.rows()..) {
            let present = entry.sparse.iter().filter(|entry| entry.1 != 0.0);
            self.features.sparse.set(
                row,
                present.map(|&(number, value)| (sparse_numbers[number as usize], value)),
            );
        }
        self.features.sparse.shrink_to_fit();
        self.features.dense.append(entries.len(), |row, column| {
            entries[row].dense[column] - self.origin[column]
        });
        self.append_statistics(statistics, metrics);
        self.lengths.reserve_exact(lengths.len());
        self.lengths.extend(lengths);
    }

    /// Appends rows of statistics, and the gains that follow from them.
    fn append_statistics(&mut self, statistics: &[f32], metrics: &MetricSet) {
        let width = metrics.width();
        let rows = statistics.len() / width;
        self.statistics
            .append(rows, |row, column| statistics[row * width + column]);
        let mut gains = Vec::with_capacity(rows * metrics.len());
        let mut precise = vec![0.0; width];
        for row in statistics.chunks(width) {
            for (precise, &value) in precise.iter_mut().zip(row) {
                *precise = f64::from(value);
            }
            for (position, score) in metrics.sentence_scores(&precise).enumerate() {
                gains.push(metrics.gain(position, score) as f32);
            }
        }
        self.gains
            .append(rows, |row, column| gains[row * metrics.len() + column]);
    }
}
