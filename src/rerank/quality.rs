//! Quality estimation scores a translation with no reference, so it costs one request for each
//! distinct candidate.

use super::batch::ListBatch;
use super::features::ask_program;
use super::linear_model::{Ranked, best_rows};
use crate::data::nbest::Candidates;
use crate::metric::{Consensus, MetricSet, Scorer};
use crate::text::preparation::Subwords;
use crate::text::squeeze;
use crate::util::error::{Result, refuse};
use rustc_hash::FxHashSet;

pub struct QualityEstimator {
    scorer: Scorer,
}

/// Gives the rows of the first `count` distinct texts of a ranking, and those of their repeats.
pub fn rows_of_best_texts(candidates: &Candidates, ranked: &[Ranked], count: usize) -> Vec<usize> {
    let mut texts = FxHashSet::default();
    let mut rows = Vec::new();
    for &(row, _) in ranked {
        let text = squeeze(candidates.get(row).text);
        if texts.len() < count || texts.contains(&text) {
            texts.insert(text);
            rows.push(row);
        }
    }
    rows
}

impl QualityEstimator {
    pub fn new(scorer: Scorer) -> Result<Self> {
        let metrics = &scorer.metrics;
        let name = metrics.names().join(",");
        let needs_references = metrics.members().iter().any(|own| own.needs_references());
        let is_listed = metrics.supplied().iter().any(|own| own.command.is_none());
        if metrics.len() > 1 || needs_references || is_listed {
            refuse!(
                "--quality needs one program that scores without a reference, not `{name}`",
                "declare one with `--external NAME=COMMAND`, and give its name, or a sum of such \
                 names"
            );
        }
        metrics.check_directions()?;
        Ok(Self { scorer })
    }

    pub fn metrics(&self) -> &MetricSet {
        &self.scorer.metrics
    }

    pub fn subwords(&self) -> Option<Subwords> {
        self.scorer.scoring().preparation.detokenize
    }

    /// Gives each sentence's `count` best hypotheses, with their scores.
    pub(super) fn rank(&mut self, batch: &ListBatch, count: usize) -> Result<Vec<Vec<Ranked>>> {
        let sentences = &batch.merged.list.sentences;
        let deciding = sentences.iter().take(Consensus::DECIDING_SENTENCES);
        let texts = deciding.flat_map(|candidates| candidates.iter().take(8));
        self.scorer.settle_alone(texts.map(|entry| entry.text))?;
        let scores = ask_program(&mut self.scorer, sentences, &batch.sources)?;
        let mut ranked = Vec::new();
        for (scores, places) in scores.iter().zip(&batch.merged.places) {
            let gain = |&score: &f64| self.metrics().gain(0, score);
            let gains: Vec<f64> = scores.iter().map(gain).collect();
            let rows = best_rows(&gains, count, |row| places[row].is_runaway);
            ranked.push(rows.into_iter().map(|row| (row, scores[row])).collect());
        }
        Ok(ranked)
    }

    /// Ends the program. Its scores are certain only once this has succeeded.
    pub(super) fn finish(&mut self) -> Result<()> {
        self.scorer.finish()
    }
}
