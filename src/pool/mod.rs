//! Every distinct hypothesis so far, in flat arrays, scored once. Texts are not kept.

use crate::data::features::{Layout, Weights};
use crate::data::matrix::{Columns, FeatureRows};
use crate::data::nbest::Hypothesis;
use crate::data::nbest::{Candidates, Entry, NbestList};
use crate::metric::{Measured, MetricSet, Scorer};
use crate::util::error::Result;
use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

#[derive(Clone, Copy)]
struct Key {
    /// Decides the statistics.
    text: u64,
    /// The text and the features.
    whole: u64,
}

#[derive(Clone, Default)]
pub struct Sentence {
    /// Dense values are differences from the first hypothesis, which keeps single precision accurate.
    pub features: FeatureRows,
    pub statistics: Columns,
    /// Sentence scores, 1 being best; a column for each metric.
    pub gains: Columns,
    pub lengths: Vec<f32>,
    pub reference_length: f32,
    origin: Vec<f32>,
    keys: Vec<Key>,
}

pub struct Pool {
    pub layout: Layout,
    pub sparse_names: IndexSet<String, FxBuildHasher>,
    pub sentences: Vec<Sentence>,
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
    unscored: Vec<usize>,
}

fn key(entry: Entry, sparse_numbers: &[u32], bytes: &mut Vec<u8>) -> Key {
    let text = entry
        .listed
        .iter()
        .fold(xxh3_64(entry.text.as_bytes()), |hash, value| xxh3_64_with_seed(&value.to_le_bytes(), hash));
    bytes.clear();
    bytes.extend(entry.dense.iter().flat_map(|value| value.to_le_bytes()));
    for &(number, value) in entry.sparse.iter().filter(|entry| entry.1 != 0.0) {
        bytes.extend(sparse_numbers[number as usize].to_le_bytes().into_iter().chain(value.to_le_bytes()));
    }
    Key { text, whole: xxh3_64_with_seed(bytes, text) }
}

impl Sentence {
    pub fn rows(&self) -> usize {
        self.features.rows()
    }

    /// A copy of some rows, to optimise on; nothing can be added to it.
    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            features: self.features.select(rows),
            statistics: self.statistics.select(rows),
            gains: self.gains.select(rows),
            lengths: rows.iter().map(|&row| self.lengths[row]).collect(),
            reference_length: self.reference_length,
            ..Self::default()
        }
    }

    fn place(&self, candidates: &Candidates, sparse_numbers: &[u32]) -> Placement {
        let mut by_whole: FxHashMap<u64, usize> = self.keys.iter().map(|key| key.whole).zip(0..).collect();
        let mut by_text: FxHashMap<u64, _> = self.keys.iter().map(|key| key.text).zip((0..).map(Ok)).collect();
        let (mut placement, mut bytes) = (Placement::default(), Vec::new());
        for (index, entry) in candidates.iter().enumerate() {
            let key = key(entry, sparse_numbers, &mut bytes);
            let row = by_whole.entry(key.whole).or_insert_with(|| {
                placement.fresh.push(index);
                placement.keys.push(key);
                placement.statistics.push(*by_text.entry(key.text).or_insert_with(|| {
                    placement.unscored.push(index);
                    Err(placement.unscored.len() - 1)
                }));
                self.rows() + placement.fresh.len() - 1
            });
            placement.rows.push(*row);
        }
        placement
    }

    fn absorb(
        &mut self,
        candidates: &Candidates,
        placement: &Placement,
        measured: &Measured,
        sparse_numbers: &[u32],
        metrics: &MetricSet,
    ) {
        let width = metrics.width();
        let (mut statistics, mut lengths) = (Vec::with_capacity(placement.fresh.len() * width), Vec::new());
        for &source in &placement.statistics {
            match source {
                Ok(row) => statistics.extend(self.statistics.row(row)),
                Err(at) => {
                    statistics.extend(measured.statistics[at * width..][..width].iter().map(|&value| value as f32))
                }
            }
            lengths.push(source.map_or_else(|at| measured.lengths[at], |row| self.lengths[row]));
        }
        let entries: Vec<Entry> = placement.fresh.iter().map(|&index| candidates.get(index)).collect();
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
            self.features.sparse.set(row, present.map(|&(number, value)| (sparse_numbers[number as usize], value)));
        }
        self.features.sparse.shrink_to_fit();
        self.features.dense.append(entries.len(), |row, column| entries[row].dense[column] - self.origin[column]);
        let width = metrics.width();
        self.statistics.append(entries.len(), |row, column| statistics[row * width + column]);
        let (mut gains, mut precise) = (Vec::with_capacity(entries.len() * metrics.len()), vec![0.0; width]);
        for row in statistics.chunks(width) {
            precise.iter_mut().zip(row).for_each(|(precise, &value)| *precise = f64::from(value));
            gains.extend(
                metrics
                    .sentence_scores(&precise)
                    .enumerate()
                    .map(|(position, score)| metrics.gain(position, score) as f32),
            );
        }
        self.gains.append(entries.len(), |row, column| gains[row * metrics.len() + column]);
        self.lengths.reserve_exact(lengths.len());
        self.lengths.extend(lengths);
    }
}

impl Pool {
    pub fn new(layout: Layout, metrics: &MetricSet, reference_lengths: Vec<f32>) -> Self {
        let empty = |reference_length| Sentence {
            features: FeatureRows { dense: Columns::new(layout.width()), ..FeatureRows::default() },
            statistics: Columns::new(metrics.width()),
            gains: Columns::new(metrics.len()),
            reference_length,
            ..Sentence::default()
        };
        Self {
            sentences: reference_lengths.into_iter().map(empty).collect(),
            layout,
            sparse_names: IndexSet::default(),
        }
    }

    /// The pool's numbers for these sparse names, which it learns if they are new.
    pub fn number_sparse<'a>(&mut self, names: impl IntoIterator<Item = &'a String>) -> Vec<u32> {
        let known = &mut self.sparse_names;
        names
            .into_iter()
            .map(|name| known.get_index_of(name).unwrap_or_else(|| known.insert_full(name.clone()).0) as u32)
            .collect()
    }

    /// Adds a list's new hypotheses. A sentence that has none at all gets an empty translation,
    /// which makes way once real ones come.
    pub fn add(&mut self, list: &NbestList, scorer: &mut Scorer) -> Result<Vec<Placement>> {
        let numbers = self.number_sparse(&list.sparse_names);
        let placements: Vec<Placement> = (&mut self.sentences, &list.sentences)
            .into_par_iter()
            .map(|(sentence, candidates)| {
                if sentence.keys.is_empty() && sentence.rows() > 0 {
                    *sentence = Self::new(list.layout.clone(), &scorer.metrics, vec![sentence.reference_length])
                        .sentences
                        .remove(0);
                }
                sentence.place(candidates, &numbers)
            })
            .collect();
        let hypotheses: Vec<Vec<Hypothesis>> = (&self.sentences, &list.sentences, &placements)
            .into_par_iter()
            .map(|(sentence, candidates, placement)| match sentence.rows() + candidates.len() {
                0 => vec!["".into()],
                _ => placement.unscored.iter().map(|&row| candidates.get(row).hypothesis()).collect(),
            })
            .collect();
        let measured = scorer.measure(&hypotheses)?;
        let zeros = vec![0.0; self.layout.width()];
        (&mut self.sentences, &list.sentences, &placements, measured).into_par_iter().for_each(
            |(sentence, candidates, placement, measured)| {
                if candidates.is_empty() && sentence.rows() == 0 {
                    let statistics: Vec<f32> = measured.statistics.iter().map(|&value| value as f32).collect();
                    sentence.extend(
                        &[Entry { text: "", dense: &zeros, sparse: &[], listed: &[] }],
                        &statistics,
                        &[0.0],
                        &[],
                        &scorer.metrics,
                    );
                } else {
                    sentence.absorb(candidates, placement, &measured, &numbers, &scorer.metrics);
                }
            },
        );
        Ok(placements)
    }

    pub fn hypotheses(&self) -> usize {
        self.sentences.iter().map(Sentence::rows).sum()
    }

    pub fn all(&self) -> Vec<&Sentence> {
        self.sentences.iter().collect()
    }

    /// One vector: the dense weights, then one for each sparse feature of the pool.
    pub fn flatten(&self, weights: &Weights) -> Vec<f64> {
        let mut flat = weights.dense.clone();
        flat.resize(self.layout.width() + self.sparse_names.len(), 0.0);
        for (name, &weight) in &weights.sparse {
            self.sparse_names.get_index_of(name).inspect(|number| flat[weights.dense.len() + number] = weight);
        }
        flat
    }

    pub fn name(&self, flat: &[f64]) -> Weights {
        let (dense, sparse) = flat.split_at(self.layout.width());
        let sparse = self.sparse_names.iter().zip(sparse).filter(|(_, weight)| **weight != 0.0);
        Weights { dense: dense.to_vec(), sparse: sparse.map(|(name, &weight)| (name.clone(), weight)).collect() }
    }
}

/// The summed statistics of each sentence's best hypothesis under these weights.
pub fn best_statistics(sentences: &[&Sentence], weights: &[f64]) -> Vec<f64> {
    let best: Vec<usize> =
        sentences.par_iter().map_init(Vec::new, |scores, sentence| sentence.features.best(weights, scores)).collect();
    let mut sums = vec![0.0; sentences.first().map_or(0, |sentence| sentence.statistics.width())];
    sentences.iter().zip(best).for_each(|(sentence, row)| sentence.statistics.add_row(row, 1.0, &mut sums));
    sums
}
