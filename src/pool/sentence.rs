//! One sentence's share of the pool.

use crate::data::matrix::{Columns, FeatureRows};
use crate::data::nbest::{Candidates, Entry};
use crate::metric::{Measured, MetricSet};
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Moses prints six significant digits of sums in single precision, so that one value can come out
/// as two that are this many units of the last digit apart.
const NOISE_IN_LAST_DIGIT: f64 = 2.5;

/// A chart's graph gives each edge's values to three decimals, so a path may differ this much from
/// its n-best entry.
const NOISE_IN_PATHS: f32 = 0.01;

#[derive(Clone, Copy)]
struct Key {
    /// Decides the statistics.
    text: u64,
    /// The text and the features.
    whole: u64,
}

#[derive(Clone, Default)]
pub struct Sentence {
    /// Dense values are differences from the first hypothesis, which keeps single precision
    /// accurate.
    pub features: FeatureRows,
    pub statistics: Columns,
    /// Sentence scores, 1 being best; a column for each metric.
    pub gains: Columns,
    pub lengths: Vec<f32>,
    pub reference_length: f32,
    origin: Vec<f32>,
    keys: Vec<Key>,
}

/// Where the hypotheses of one sentence's list went.
#[derive(Default)]
pub struct Placement {
    /// The pool row of each.
    pub rows: Vec<usize>,
    /// Those that were new.
    pub fresh: Vec<usize>,
    keys: Vec<Key>,
    /// For each new one, a pool row with the same text, or else its place among `unscored`.
    statistics: Vec<std::result::Result<usize, usize>>,
    pub(super) unscored: Vec<usize>,
}

fn key(entry: Entry, sparse_numbers: &[u32], bytes: &mut Vec<u8>) -> Key {
    let words = xxh3_64(entry.text.as_bytes());
    let with_structure = match entry.structure {
        "" => words,
        structure => xxh3_64_with_seed(structure.as_bytes(), words),
    };
    let text = entry.listed.iter().fold(with_structure, |hash, value| {
        xxh3_64_with_seed(&value.to_le_bytes(), hash)
    });
    bytes.clear();
    bytes.extend(entry.dense.iter().flat_map(|value| value.to_le_bytes()));
    for &(number, value) in entry.sparse.iter().filter(|entry| entry.1 != 0.0) {
        bytes.extend(
            sparse_numbers[number as usize]
                .to_le_bytes()
                .into_iter()
                .chain(value.to_le_bytes()),
        );
    }
    Key {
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

    /// Whether the decoder has given a hypothesis, as against the empty translation that stands in
    /// for none.
    pub(super) fn has_hypotheses(&self) -> bool {
        !self.keys.is_empty()
    }

    pub fn rows(&self) -> usize {
        self.features.rows()
    }

    /// Whether a dense feature's values are equal but for rounding. Whole numbers are counts, which
    /// are exact.
    pub fn is_constant(&self, column: usize) -> bool {
        let differences = self.features.dense.column(column);
        let origin = self.origin.get(column).copied().unwrap_or(0.0);
        let range = differences.iter().copied().fold(0.0, f32::max)
            - differences.iter().copied().fold(0.0, f32::min);
        let last_digit = 10f64.powf(f64::from(origin.abs() + range).log10().floor() - 5.0);
        let are_counts = || {
            origin.fract() == 0.0
                && differences
                    .iter()
                    .all(|difference| difference.fract() == 0.0)
        };
        range == 0.0 || f64::from(range) <= NOISE_IN_LAST_DIGIT * last_digit && !are_counts()
    }

    /// A copy of some rows, to optimise on; nothing can be added to it.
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

    /// The paths of a graph, without those that have the text and, but for rounding, the dense
    /// features of a row or of an earlier path.
    pub(super) fn new_paths(&self, paths: &Candidates) -> Candidates {
        let is_near = |a: f32, b: f32| (a - b).abs() <= NOISE_IN_PATHS + 1e-4 * a.abs();
        let mut new = Candidates::default();
        for path in paths.iter() {
            let text = xxh3_64(path.text.as_bytes());
            let is_row = |(row, key): (usize, &Key)| {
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

    pub(super) fn place(&self, candidates: &Candidates, sparse_numbers: &[u32]) -> Placement {
        let mut by_whole: FxHashMap<u64, usize> =
            self.keys.iter().map(|key| key.whole).zip(0..).collect();
        let mut by_text: FxHashMap<u64, _> = self
            .keys
            .iter()
            .map(|key| key.text)
            .zip((0..).map(Ok))
            .collect();
        let mut placement = Placement::default();
        let mut bytes = Vec::new();
        for (index, entry) in candidates.iter().enumerate() {
            let key = key(entry, sparse_numbers, &mut bytes);
            let row = by_whole.entry(key.whole).or_insert_with(|| {
                placement.fresh.push(index);
                placement.keys.push(key);
                placement
                    .statistics
                    .push(*by_text.entry(key.text).or_insert_with(|| {
                        placement.unscored.push(index);
                        Err(placement.unscored.len() - 1)
                    }));
                self.keys.len() + placement.fresh.len() - 1
            });
            placement.rows.push(*row);
        }
        placement
    }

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
                Ok(row) => statistics.extend(self.statistics.row(row)),
                Err(at) => statistics.extend(
                    measured.statistics[at * width..][..width]
                        .iter()
                        .map(|&value| value as f32),
                ),
            }
            lengths.push(source.map_or_else(|at| measured.lengths[at], |row| self.lengths[row]));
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
        let width = metrics.width();
        self.statistics.append(entries.len(), |row, column| {
            statistics[row * width + column]
        });
        let mut gains = Vec::with_capacity(entries.len() * metrics.len());
        let mut precise = vec![0.0; width];
        for row in statistics.chunks(width) {
            precise
                .iter_mut()
                .zip(row)
                .for_each(|(precise, &value)| *precise = f64::from(value));
            gains.extend(
                metrics
                    .sentence_scores(&precise)
                    .enumerate()
                    .map(|(position, score)| metrics.gain(position, score) as f32),
            );
        }
        self.gains.append(entries.len(), |row, column| {
            gains[row * metrics.len() + column]
        });
        self.lengths.reserve_exact(lengths.len());
        self.lengths.extend(lengths);
    }
}
