//! These types hold an n-best list in memory, whatever format it came in.

use crate::data::features::{Layout, Weights};
use crate::data::matrix::SparseRows;
use rayon::prelude::*;

/// This is the part of a hypothesis that the metrics read.
#[derive(Clone, Copy)]
pub struct Hypothesis<'a> {
    pub text: &'a str,
    /// These metric values came with the list. They are in the order of those entries of
    /// `Scoring::supplied` that have no command.
    pub listed: &'a [f64],
    /// This holds the alignments and the tree, each after a `|||`. They are kept only if a metric
    /// reads them.
    pub structure: &'a str,
}

impl<'a> From<&'a str> for Hypothesis<'a> {
    fn from(text: &'a str) -> Self {
        Self {
            text,
            listed: &[],
            structure: "",
        }
    }
}

/// An entry of an n-best list is a hypothesis with its features.
#[derive(Clone, Copy, Default)]
pub struct Entry<'a> {
    pub text: &'a str,
    pub dense: &'a [f32],
    pub sparse: &'a [(u32, f32)],
    /// These metric values came with the list, as in `Hypothesis::listed`.
    pub listed: &'a [f64],
    /// This holds the alignments and the tree, as in `Hypothesis::structure`.
    pub structure: &'a str,
}

impl<'a> Entry<'a> {
    pub fn hypothesis(self) -> Hypothesis<'a> {
        Hypothesis {
            text: self.text,
            listed: self.listed,
            structure: self.structure,
        }
    }

    /// Returns the terms whose sum is the model score. `sparse` has a weight for each of the list's
    /// sparse names.
    pub fn terms(self, dense: &[f64], sparse: &[f64]) -> impl Iterator<Item = f64> {
        let dense = self
            .dense
            .iter()
            .zip(dense)
            .map(|(&value, weight)| f64::from(value) * weight);
        dense.chain(
            self.sparse
                .iter()
                .map(|&(number, value)| f64::from(value) * sparse[number as usize]),
        )
    }
}

/// The candidates are the hypotheses of one sentence. They are kept best first, in flat arrays.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Candidates {
    text: String,
    text_ends: Vec<usize>,
    dense: Vec<f32>,
    pub sparse: SparseRows,
    listed: Vec<f64>,
    /// Each hypothesis has its alignments and tree here, as in `Hypothesis::structure`. The vector
    /// ends at the last hypothesis that has any, so for most lists it is empty and takes no memory.
    structures: Vec<String>,
}

impl Candidates {
    pub fn len(&self) -> usize {
        self.text_ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.text_ends.is_empty()
    }

    pub fn push(&mut self, entry: Entry) {
        self.sparse.set(self.len(), entry.sparse.iter().copied());
        if !entry.structure.is_empty() {
            self.structures.resize(self.len(), String::new());
            self.structures.push(entry.structure.to_owned());
        }
        self.text.push_str(entry.text);
        self.text_ends.push(self.text.len());
        self.dense.extend_from_slice(entry.dense);
        self.listed.extend_from_slice(entry.listed);
    }

    pub fn get(&self, row: usize) -> Entry<'_> {
        self.entry(row, self.widths())
    }

    pub fn iter(&self) -> impl Iterator<Item = Entry<'_>> {
        let widths = self.widths();
        (0..self.len()).map(move |row| self.entry(row, widths))
    }

    /// Counts the dense values and the listed values of one hypothesis.
    fn widths(&self) -> [usize; 2] {
        [self.dense.len(), self.listed.len()]
            .map(|values| values.checked_div(self.len()).unwrap_or(0))
    }

    #[inline]
    fn entry(&self, row: usize, [dense, listed]: [usize; 2]) -> Entry<'_> {
        let start = if row == 0 { 0 } else { self.text_ends[row - 1] };
        Entry {
            text: &self.text[start..self.text_ends[row]],
            dense: &self.dense[row * dense..][..dense],
            sparse: self.sparse.row(row),
            listed: &self.listed[row * listed..][..listed],
            structure: self.structures.get(row).map_or("", String::as_str),
        }
    }

    pub fn append(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
        } else {
            for entry in other.iter() {
                self.push(entry);
            }
        }
    }

    pub fn select(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        let mut selected = Self::default();
        let widths = self.widths();
        for row in rows {
            selected.push(self.entry(row, widths));
        }
        selected
    }

    /// Returns the row with the highest model score, and that score. The first row wins a tie.
    pub fn best(&self, dense: &[f64], sparse: &[f64]) -> Option<(usize, f64)> {
        let scores = self
            .iter()
            .map(|entry| entry.terms(dense, sparse).sum::<f64>())
            .enumerate();
        scores.reduce(|best, other| if other.1 > best.1 { other } else { best })
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct NbestList {
    pub layout: Layout,
    /// The names are sorted, so that the order of lines in a file has no effect.
    pub sparse_names: Vec<String>,
    pub sentences: Vec<Candidates>,
}

/// `NbestList::make_dense` moves a sparse feature to a dense column, or gives it a new number.
enum FeaturePlace {
    Dense(usize),
    Sparse(u32),
}

impl NbestList {
    pub fn hypotheses(&self) -> usize {
        self.sentences.iter().map(Candidates::len).sum()
    }

    /// Returns a weight for each of this list's sparse names.
    pub fn sparse_weights(&self, weights: &Weights) -> Vec<f64> {
        self.sparse_names
            .iter()
            .map(|name| weights.sparse.get(name).copied().unwrap_or(0.0))
            .collect()
    }

    pub fn with_sentences(&self, sentences: Vec<Candidates>) -> Self {
        Self {
            layout: self.layout.clone(),
            sparse_names: self.sparse_names.clone(),
            sentences,
        }
    }

    /// Drops the metric values that came with the list (`Entry::listed`).
    pub fn forget_listed(&mut self) {
        for candidates in &mut self.sentences {
            candidates.listed = Vec::new();
        }
    }

    /// Returns a list that has only the first hypothesis of each sentence.
    pub fn firsts(&self) -> Self {
        let first = |candidates: &Candidates| candidates.select((0..candidates.len()).take(1));
        self.with_sentences(self.sentences.iter().map(first).collect())
    }

    /// Returns each sentence's first hypothesis, or an empty one for a sentence that has none.
    pub fn first_best(&self) -> impl Iterator<Item = Hypothesis<'_>> {
        self.sentences.iter().map(|candidates| {
            candidates
                .iter()
                .next()
                .map_or("".into(), Entry::hypothesis)
        })
    }

    pub fn all_hypotheses(&self) -> Vec<Vec<Hypothesis<'_>>> {
        self.sentences
            .iter()
            .map(|candidates| candidates.iter().map(Entry::hypothesis).collect())
            .collect()
    }

    /// Adds the hypotheses of `other`, whose sentence i becomes sentence `place(i)`. The caller
    /// must call `sort_sparse_names` after the last merge.
    pub fn merge(&mut self, other: Self, place: impl Fn(usize) -> usize) {
        let numbers: Vec<u32> = (self.sparse_names.len() as u32..)
            .take(other.sparse_names.len())
            .collect();
        self.sparse_names.extend(other.sparse_names);
        for (sentence, mut candidates) in other.sentences.into_iter().enumerate() {
            candidates.sparse.renumber(&numbers);
            let sentence = place(sentence);
            self.sentences
                .resize_with(self.sentences.len().max(sentence + 1), Candidates::default);
            self.sentences[sentence].append(candidates);
        }
    }

    /// Sorts the sparse names and merges equal ones.
    pub fn sort_sparse_names(&mut self) {
        let mut named: Vec<(String, usize)> = std::mem::take(&mut self.sparse_names)
            .into_iter()
            .zip(0..)
            .collect();
        named.par_sort_unstable();
        let mut numbers = vec![0; named.len()];
        for (name, old) in named {
            if self.sparse_names.last() != Some(&name) {
                self.sparse_names.push(name);
            }
            numbers[old] = self.sparse_names.len() as u32 - 1;
        }
        self.sentences
            .par_iter_mut()
            .for_each(|candidates| candidates.sparse.renumber(&numbers));
    }

    /// Turns some sparse features into dense ones, which are 0 where the feature was absent.
    /// `wanted` chooses them, given the number of hypotheses that have the feature.
    pub fn make_dense(&mut self, wanted: impl Fn(usize) -> bool) {
        let mut rows = vec![0; self.sparse_names.len()];
        for candidates in &self.sentences {
            for &(number, _) in candidates.sparse.entries() {
                rows[number as usize] += 1;
            }
        }
        if !rows.iter().any(|&count| wanted(count)) {
            return;
        }
        let mut places = Vec::new();
        for (name, count) in std::mem::take(&mut self.sparse_names).into_iter().zip(rows) {
            if wanted(count) {
                places.push(FeaturePlace::Dense(self.layout.width()));
                self.layout.push(&name, 1);
            } else {
                places.push(FeaturePlace::Sparse(self.sparse_names.len() as u32));
                self.sparse_names.push(name);
            }
        }
        let width = self.layout.width();
        for candidates in &mut self.sentences {
            let mut widened = Candidates::default();
            for entry in candidates.iter() {
                let mut dense = entry.dense.to_vec();
                let mut sparse = Vec::new();
                dense.resize(width, 0.0);
                for &(number, value) in entry.sparse {
                    match places[number as usize] {
                        FeaturePlace::Dense(column) => dense[column] += value,
                        FeaturePlace::Sparse(number) => sparse.push((number, value)),
                    }
                }
                widened.push(Entry {
                    dense: &dense,
                    sparse: &sparse,
                    ..entry
                });
            }
            *candidates = widened;
        }
    }
}
