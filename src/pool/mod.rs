//! The pool holds every distinct hypothesis so far in flat arrays, and scores each only once. It
//! keeps their texts only if it has a sampler. Then a costly metric scores a sample of them for the
//! fits, and any other hypothesis when it is picked.

mod on_demand;
mod sampler;
mod sentence;

pub use on_demand::Pick;
pub use sampler::{MIN_SAMPLE, Sampler};
pub use sentence::{Placement, Sentence};

use crate::data::features::{Layout, Weights};
use crate::data::nbest::{Entry, Hypothesis, NbestList};
use crate::metric::{Measured, MetricSet, Scope, Scorer, SentenceStatistics};
use crate::util::error::Result;
use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};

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
    sampler: Option<Sampler>,
}

impl Pool {
    pub fn new(layout: Layout, metrics: &MetricSet, reference_lengths: Vec<f32>) -> Self {
        let empty = |length| Sentence::empty(layout.width(), metrics, length);
        Self {
            sentences: reference_lengths.into_iter().map(empty).collect(),
            layout,
            sparse_names: IndexSet::default(),
            sampler: None,
        }
    }

    /// Has an empty pool score costly metrics only where they are needed. `draw_sample` must then
    /// be called whenever hypotheses have been added.
    pub fn with_sampler(self, sampler: Sampler) -> Self {
        Self {
            sampler: Some(sampler),
            ..self
        }
    }

    pub fn is_sampled(&self) -> bool {
        self.sampler.is_some()
    }

    /// Says which metrics must score each hypothesis that joins the pool.
    pub fn scope(&self) -> Scope {
        if self.is_sampled() {
            Scope::Cheap
        } else {
            Scope::Tuned
        }
    }

    /// Makes the first hypothesis of each of the list's sentences a part of every later sample.
    pub fn note_choices(&mut self, translations: &NbestList) {
        if let Some(sampler) = &mut self.sampler {
            sampler.note_choices(translations);
        }
    }

    /// Draws and scores the sample of the pool as it stands, if the pool has a sampler.
    pub fn draw_sample(&mut self, metrics: &MetricSet) {
        if let Some(sampler) = &self.sampler {
            sampler.draw(&mut self.sentences, metrics);
        }
    }

    /// Counts the distinct texts that costly metrics have scored for a pool that has a sampler.
    pub fn count_scored(&self) -> Option<usize> {
        Some(self.sampler.as_ref()?.scores.count_scored())
    }

    /// Counts the distinct texts of each sentence, and sums the counts.
    pub fn count_texts(&self) -> usize {
        let count = |sentence: &Sentence| FxHashSet::from_iter(sentence.text_keys()).len();
        self.sentences.iter().map(count).sum()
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
        if let Some(sampler) = &mut self.sampler {
            for (sentence, placement) in placements.iter().enumerate() {
                for &place in &placement.fresh {
                    let entry = list.sentences[sentence].get(place);
                    sampler.scores.keep_text(sentence, entry);
                }
            }
        }
        placements
    }

    /// Scores and adds those paths of graphs that the pool lacks, and returns them.
    pub fn add_paths(&mut self, paths: &NbestList, scorer: &mut Scorer) -> Result<NbestList> {
        let new = (&self.sentences, &paths.sentences)
            .into_par_iter()
            .map(|(sentence, paths)| sentence.new_paths(paths));
        let new = paths.with_sentences(new.collect());
        let scope = self.scope();
        let scored = self.score(&new, &[], |hypotheses| scorer.measure_in(scope, hypotheses))?;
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
        let choose = |scores: &mut Vec<f32>, &sentence: &usize| Pick {
            sentence,
            row: self.sentences[sentence].features.best(&weights, scores),
        };
        let picks: Vec<Pick> = sentences.par_iter().map_init(Vec::new, choose).collect();
        self.statistics_of(&picks)
    }

    /// Gives the statistics of these hypotheses under every metric. This may have them scored, so
    /// it must not be called from parallel work, and nor may `rerank` or `expected_statistics`.
    pub fn statistics_of(&self, picks: &[Pick]) -> SentenceStatistics {
        let mut rows = Vec::new();
        if let Some(sampler) = &self.sampler {
            for row in sampler.scores.statistics(&self.sentences, picks) {
                rows.push(row.into_iter().map(f64::from).collect());
            }
        } else {
            for pick in picks {
                let row = self.sentences[pick.sentence].statistics.row(pick.row);
                rows.push(row.map(f64::from).collect());
            }
        }
        let length = |pick: &Pick| f64::from(self.sentences[pick.sentence].lengths[pick.row]);
        SentenceStatistics {
            rows,
            words: picks.iter().map(length).sum(),
        }
    }

    /// Sums the statistics of these sentences' hypotheses, each in proportion to the exponential of
    /// its model score.
    pub fn expected_statistics(&self, sentences: &[&Sentence], weights: &[f64]) -> Vec<f64> {
        let of_sentence = |shares: &mut Vec<f32>, sentence: &&Sentence| {
            sentence.expected_statistics(weights, shares)
        };
        let rows: Vec<Vec<f64>> = sentences
            .par_iter()
            .map_init(Vec::new, of_sentence)
            .collect();
        let mut sums = SentenceStatistics { rows, words: 0.0 }.sums();
        if let Some(sampler) = &self.sampler {
            sampler.fill_expected(&self.sentences, sentences, weights, &mut sums);
        }
        sums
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
