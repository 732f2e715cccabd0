//! This file draws the sample of the pool on which costly metrics are fitted.
//!
//! A sentence's sample depends only on its hypotheses, the decoder's choices and the seed. It does
//! not depend on the order in which the hypotheses came, so a resumed run draws the same one.

use super::on_demand::{OnDemand, Pick};
use super::sentence::{Sample, Sentence, text_key};
use crate::data::nbest::NbestList;
use crate::metric::{MetricSet, SharedScorer};
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// At least so many texts of a sentence are drawn, since a share of a short list would leave a fit
/// nothing to compare.
pub const MIN_SAMPLE: usize = 8;
/// In a mean over a sentence, a hypothesis outside the sample counts only if its weight is at least
/// this share of the best one's.
const MIN_WEIGHT: f32 = 0.25;

#[derive(Clone)]
pub struct Sampler {
    /// Each text is drawn with this probability.
    share: f64,
    seed: u64,
    /// Each sentence has the keys of the texts that the decoder has chosen for it.
    choices: Vec<FxHashSet<u64>>,
    /// These columns of a row of statistics belong to costly metrics.
    costly_columns: Vec<usize>,
    pub(super) scores: OnDemand,
}

impl Sampler {
    pub fn new(share: f64, seed: u64, scorer: &SharedScorer) -> Self {
        let sentences = scorer.borrow().corpus.len();
        let mut costly_columns = Vec::new();
        for member in scorer.borrow().metrics.members() {
            if member.is_costly {
                costly_columns.extend(member.columns.clone());
            }
        }
        Self {
            share,
            seed,
            choices: vec![FxHashSet::default(); sentences],
            costly_columns,
            scores: OnDemand::new(scorer.clone(), sentences),
        }
    }

    pub(super) fn note_choices(&mut self, translations: &NbestList) {
        for (choices, candidates) in self.choices.iter_mut().zip(&translations.sentences) {
            if let Some(first) = candidates.iter().next() {
                choices.insert(text_key(first.hypothesis()));
            }
        }
    }

    /// Lists the rows of a sentence's sample, in ascending order. Each text draws a lot, and the
    /// lowest lots win. The first row is always there, since features are measured from it.
    fn rows(&self, number: usize, sentence: &Sentence) -> Vec<usize> {
        let lot = |text: u64| xxh3_64_with_seed(&text.to_le_bytes(), self.seed);
        let mut lots: Vec<u64> = sentence.text_keys().map(lot).collect();
        lots.sort_unstable();
        lots.dedup();
        let for_minimum = lots.get(MIN_SAMPLE - 1).copied().unwrap_or(u64::MAX);
        let for_share = (self.share * u64::MAX as f64) as u64;
        let mut rows = vec![0];
        for (row, text) in sentence.text_keys().enumerate().skip(1) {
            if lot(text) <= for_share.max(for_minimum) || self.choices[number].contains(&text) {
                rows.push(row);
            }
        }
        rows
    }

    /// Gives each decoded sentence its sample, and has the samples scored.
    pub(super) fn draw(&self, sentences: &mut [Sentence], metrics: &MetricSet) {
        let mut picks = Vec::new();
        for (number, sentence) in sentences.iter().enumerate() {
            if sentence.rows() == 0 {
                continue;
            }
            for row in self.rows(number, sentence) {
                picks.push(Pick {
                    sentence: number,
                    row,
                });
            }
        }
        let mut statistics = self.scores.statistics(sentences, &picks).into_iter();
        for of_sentence in picks.chunk_by(|a, b| a.sentence == b.sentence) {
            let number = of_sentence[0].sentence;
            let rows: Vec<usize> = of_sentence.iter().map(|pick| pick.row).collect();
            let own: Vec<f32> = statistics.by_ref().take(rows.len()).flatten().collect();
            let hypotheses = sentences[number].select_scored(&rows, &own, metrics);
            sentences[number].sample = Some(Box::new(Sample {
                sentence: number,
                rows,
                hypotheses,
            }));
        }
    }

    /// Fills the costly metrics' columns of `sums` with a weighted mean of each of `sentences`,
    /// summed. The mean is over the sample, and over the hypotheses of nearly the highest weight.
    pub(super) fn fill_expected(
        &self,
        pool: &[Sentence],
        sentences: &[&Sentence],
        weights: &[f64],
        sums: &mut [f64],
    ) {
        let mut picks = Vec::new();
        let mut shares = Vec::new();
        let mut row_weights = Vec::new();
        for sentence in sentences {
            let sample = sentence.sample.as_ref().expect("the sample is drawn");
            sentence.softmax_weights(weights, &mut row_weights);
            let is_counted = |row: &usize| row_weights[*row] >= MIN_WEIGHT || sample.contains(*row);
            let rows: Vec<usize> = (0..sentence.rows()).filter(is_counted).collect();
            let total: f64 = rows.iter().map(|&row| f64::from(row_weights[row])).sum();
            for row in rows {
                picks.push(Pick {
                    sentence: sample.sentence,
                    row,
                });
                shares.push(f64::from(row_weights[row]) / total);
            }
        }
        let statistics = self.scores.statistics(pool, &picks);
        for &column in &self.costly_columns {
            let terms = statistics.iter().zip(&shares);
            sums[column] = terms
                .map(|(row, share)| share * f64::from(row[column]))
                .sum();
        }
    }
}
