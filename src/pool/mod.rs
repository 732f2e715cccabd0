//! The pool holds every distinct hypothesis so far in flat arrays, and scores each only once. It
//! does not keep their texts.

mod sentence;

pub use sentence::{Placement, Sentence};

use crate::data::features::{Layout, Weights};
use crate::data::matrix::{exp_negative, sum};
use crate::data::nbest::{Entry, Hypothesis, NbestList};
use crate::metric::{Measured, MetricSet, Scorer, SentenceStatistics};
use crate::util::error::Result;
use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

/// This is a list whose new hypotheses have been scored. It must be added before the pool changes
/// in any other way.
pub struct ScoredList<'a> {
    list: &'a NbestList,
    sparse_numbers: Vec<u32>,
    placements: Vec<Placement>,
    measured: Vec<Measured>,
}

#[derive(Clone)]
pub struct Pool {
    pub layout: Layout,
    pub sparse_names: IndexSet<String, FxBuildHasher>,
    pub sentences: Vec<Sentence>,
}

impl Pool {
    pub fn new(layout: Layout, metrics: &MetricSet, reference_lengths: Vec<f32>) -> Self {
        let empty = |length| Sentence::empty(layout.width(), metrics, length);
        Self {
            sentences: reference_lengths.into_iter().map(empty).collect(),
            layout,
            sparse_names: IndexSet::default(),
        }
    }

    /// Returns the pool's numbers for these sparse names, and gives new names the next numbers.
    pub fn number_sparse<'a>(&mut self, names: impl IntoIterator<Item = &'a String>) -> Vec<u32> {
        let known = &mut self.sparse_names;
        names
            .into_iter()
            .map(|name| {
                known
                    .get_index_of(name)
                    .unwrap_or_else(|| known.insert_full(name.clone()).0) as u32
            })
            .collect()
    }

    /// Has `measure` score the hypotheses that the pool lacks. The list has an entry for every
    /// sentence, and `decoded` gives those that were decoded, in ascending order. A decoded
    /// sentence that has no hypothesis at all gets an empty translation.
    pub fn score<'a>(
        &mut self,
        list: &'a NbestList,
        decoded: &[usize],
        measure: impl FnOnce(&[Vec<Hypothesis>]) -> Result<Vec<Measured>>,
    ) -> Result<ScoredList<'a>> {
        let sparse_numbers = self.number_sparse(&list.sparse_names);
        let (placements, hypotheses): (Vec<Placement>, Vec<Vec<Hypothesis>>) =
            (&self.sentences, &list.sentences)
                .into_par_iter()
                .enumerate()
                .map(|(index, (sentence, candidates))| {
                    let placement = sentence.place(candidates, &sparse_numbers);
                    let has_none = sentence.rows() == 0 && candidates.is_empty();
                    let hypotheses = if has_none && decoded.binary_search(&index).is_ok() {
                        vec!["".into()]
                    } else {
                        let unscored = placement.unscored.iter();
                        unscored
                            .map(|&row| candidates.get(row).hypothesis())
                            .collect()
                    };
                    (placement, hypotheses)
                })
                .unzip();
        Ok(ScoredList {
            list,
            sparse_numbers,
            placements,
            measured: measure(&hypotheses)?,
        })
    }

    /// Adds the new hypotheses. A sentence that had only an empty translation loses it once real
    /// ones come.
    pub fn add(&mut self, scored: ScoredList, metrics: &MetricSet) -> Vec<Placement> {
        let ScoredList {
            list,
            sparse_numbers,
            placements,
            measured,
        } = scored;
        let zeros = vec![0.0; self.layout.width()];
        (&mut self.sentences, &list.sentences, &placements, measured)
            .into_par_iter()
            .for_each(|(sentence, candidates, placement, measured)| {
                if !candidates.is_empty() {
                    if !sentence.has_hypotheses() {
                        *sentence =
                            Sentence::empty(zeros.len(), metrics, sentence.reference_length);
                    }
                    sentence.absorb(candidates, placement, &measured, &sparse_numbers, metrics);
                } else if !measured.lengths.is_empty() {
                    let statistics: Vec<f32> = measured
                        .statistics
                        .iter()
                        .map(|&value| value as f32)
                        .collect();
                    let blank = Entry {
                        dense: &zeros,
                        ..Entry::default()
                    };
                    sentence.extend(&[blank], &statistics, &[0.0], &[], metrics);
                }
            });
        placements
    }

    /// Scores and adds those paths of graphs that the pool lacks, and returns them.
    pub fn add_paths(&mut self, paths: &NbestList, scorer: &mut Scorer) -> Result<NbestList> {
        let new = (&self.sentences, &paths.sentences)
            .into_par_iter()
            .map(|(sentence, paths)| sentence.new_paths(paths));
        let new = paths.with_sentences(new.collect());
        let scored = self.score(&new, &[], |hypotheses| scorer.measure(hypotheses))?;
        self.add(scored, &scorer.metrics);
        Ok(new)
    }

    /// Counts the dense and sparse features, which is the length of a flattened weight vector.
    pub fn features(&self) -> usize {
        self.layout.width() + self.sparse_names.len()
    }

    pub fn hypotheses(&self) -> usize {
        self.sentences.iter().map(Sentence::rows).sum()
    }

    /// Returns the sentences that have been decoded.
    pub fn all(&self) -> Vec<&Sentence> {
        self.sentences
            .iter()
            .filter(|sentence| sentence.rows() > 0)
            .collect()
    }

    /// Chooses each sentence's best hypothesis under these weights, as a decoder would that
    /// searched only the pool.
    pub fn rerank(&self, weights: &Weights, sentences: &[usize]) -> SentenceStatistics {
        let weights = self.flatten(weights);
        let choose = |scores: &mut Vec<f32>, &sentence: &usize| {
            let sentence = &self.sentences[sentence];
            let row = sentence.features.best(&weights, scores);
            let statistics = sentence.statistics.row(row).map(f64::from).collect();
            (statistics, f64::from(sentence.lengths[row]))
        };
        let (rows, lengths): (Vec<Vec<f64>>, Vec<f64>) =
            sentences.par_iter().map_init(Vec::new, choose).unzip();
        SentenceStatistics {
            rows,
            words: lengths.iter().sum(),
        }
    }

    /// Puts the weights in one vector, which has the dense weights and then one for each sparse
    /// feature of the pool.
    pub fn flatten(&self, weights: &Weights) -> Vec<f64> {
        let mut flat = weights.dense.clone();
        flat.resize(self.features(), 0.0);
        for (name, &weight) in &weights.sparse {
            if let Some(number) = self.sparse_names.get_index_of(name) {
                flat[weights.dense.len() + number] = weight;
            }
        }
        flat
    }

    /// Undoes `flatten`, leaving out the sparse weights that are 0.
    pub fn name(&self, flat: &[f64]) -> Weights {
        let (dense, sparse) = flat.split_at(self.layout.width());
        let sparse = self
            .sparse_names
            .iter()
            .zip(sparse)
            .filter(|(_, weight)| **weight != 0.0);
        Weights {
            dense: dense.to_vec(),
            sparse: sparse
                .map(|(name, &weight)| (name.clone(), weight))
                .collect(),
        }
    }
}

/// Sums the statistics of each sentence's hypotheses, each in proportion to the exponential of its
/// model score.
pub fn expected_statistics(sentences: &[&Sentence], weights: &[f64]) -> Vec<f64> {
    let of_sentence = |shares: &mut Vec<f32>, sentence: &&Sentence| {
        let best = sentence.features.best(weights, shares);
        let best_score = shares[best];
        for share in shares.iter_mut() {
            *share = exp_negative(*share - best_score);
        }
        let total = f64::from(sum(shares));
        sentence
            .statistics
            .project(shares)
            .into_iter()
            .map(|value| value / total)
            .collect()
    };
    let rows: Vec<Vec<f64>> = sentences
        .par_iter()
        .map_init(Vec::new, of_sentence)
        .collect();
    SentenceStatistics { rows, words: 0.0 }.sums()
}
