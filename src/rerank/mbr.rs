//! Minimum Bayes risk (MBR) decoding chooses each sentence's hypothesis that agrees most with the
//! others. Its time grows with the square of their number, unless the references are aggregated.

use super::batch::ListBatch;
use super::choices::Choices;
use super::features::uniform_supports;
use super::files::ListFiles;
use super::linear_model::{Ranked, best_rows};
use super::merge::Place;
use super::reranker::Reranker;
use super::weighting::Weighting;
use crate::data::nbest::{Candidates, NbestList};
use crate::metric::{Consensus, MetricSet, Support};
use crate::util::error::{InFile, Result};

/// Means that are closer than this differ only by rounding, so the earlier hypothesis wins.
const TIE: f64 = 1e-12;

pub struct MbrSelector {
    pub consensus: Consensus,
    /// Without a weighting, every hypothesis counts alike.
    pub weighting: Option<Weighting>,
    /// Only this many hypotheses of each sentence take part. They are the reranker's best, or else
    /// each list's first.
    pub keep: Option<usize>,
    pub reranker: Option<Reranker>,
}

/// Gives the positions of the `count` best among these mean scores.
fn best_means(
    metrics: &MetricSet,
    means: &[f64],
    count: usize,
    is_runaway: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let mut gains: Vec<f64> = means.iter().map(|&mean| metrics.gain(0, mean)).collect();
    let eligible = (0..gains.len()).filter(|&at| !is_runaway(at));
    let top = eligible
        .map(|at| gains[at])
        .fold(f64::NEG_INFINITY, f64::max);
    for gain in &mut gains {
        if *gain >= top - TIE {
            *gain = top;
        }
    }
    best_rows(&gains, count, is_runaway)
}

/// Gives a list of the hypothesis that plain MBR picks in each sentence, as `pmo mbr` does.
pub fn plain_mbr(
    choices: &Choices,
    sources: &[String],
    mut consensus: Consensus,
) -> Result<NbestList> {
    let list = &choices.list;
    let means = consensus.scores(&uniform_supports(&list.sentences, sources))?;
    consensus.finish()?;
    let mut chosen = Vec::new();
    for (sentence, candidates) in list.sentences.iter().enumerate() {
        let is_runaway = |row| choices.is_runaway(sentence, row);
        let best = best_means(consensus.metrics(), &means[sentence], 1, is_runaway);
        chosen.push(candidates.select(best));
    }
    Ok(list.with_sentences(chosen))
}

/// Gives the first `count` rows of each list. A runaway (a hypothesis that loops or runs on) does
/// not count towards that number, since it can never be chosen.
fn first_rows(places: &[Place], count: usize) -> Vec<usize> {
    let mut rows = Vec::new();
    let mut taken = 0;
    for (row, place) in places.iter().enumerate() {
        if place.rank == 0 {
            taken = 0;
        }
        if taken < count {
            rows.push(row);
            taken += usize::from(!place.is_runaway);
        }
    }
    rows
}

/// Weighs these rows of a sentence by the softmax of their logits, or alike if there are none.
fn weighted_support<'a>(
    source: &'a str,
    candidates: &'a Candidates,
    rows: &[usize],
    logits: Option<&Vec<f64>>,
) -> Support<'a> {
    let logit = |row: usize| logits.map_or(0.0, |logits| logits[row]);
    let top = rows
        .iter()
        .map(|&row| logit(row))
        .fold(f64::NEG_INFINITY, f64::max);
    let weighted = rows
        .iter()
        .map(|&row| (candidates.get(row).text, (logit(row) - top).exp()));
    Support::weighted(source, weighted)
}

impl MbrSelector {
    /// Gives the rows of each sentence that take part, in ascending order.
    fn kept_rows(&mut self, batch: &mut ListBatch, files: &ListFiles) -> Result<Vec<Vec<usize>>> {
        let keep = self.keep.unwrap_or(usize::MAX);
        let Some(reranker) = &mut self.reranker else {
            let sentences = batch.merged.places.iter();
            return Ok(sentences.map(|places| first_rows(places, keep)).collect());
        };
        let mut kept = Vec::new();
        for ranked in reranker.rank(batch, files, keep)? {
            let mut rows: Vec<usize> = ranked.into_iter().map(|(row, _)| row).collect();
            rows.sort_unstable();
            kept.push(rows);
        }
        Ok(kept)
    }

    /// Gives each sentence's `count` best hypotheses, with their mean scores against the others.
    pub(super) fn rank(
        &mut self,
        batch: &mut ListBatch,
        files: &ListFiles,
        count: usize,
    ) -> Result<Vec<Vec<Ranked>>> {
        let logits = match &mut self.weighting {
            Some(weighting) => weighting.logits(batch, files).in_file(files.describe())?,
            None => Vec::new(),
        };
        let kept = self.kept_rows(batch, files)?;
        let mut supports = Vec::new();
        for (at, candidates) in batch.merged.list.sentences.iter().enumerate() {
            let source = batch.sources.get(at).map_or("", String::as_str);
            supports.push(weighted_support(
                source,
                candidates,
                &kept[at],
                logits.get(at),
            ));
        }
        let means = self.consensus.scores(&supports)?;
        let mut ranked = Vec::new();
        for ((rows, means), places) in kept.iter().zip(&means).zip(&batch.merged.places) {
            let is_runaway = |at: usize| places[rows[at]].is_runaway;
            let best = best_means(self.consensus.metrics(), means, count, is_runaway);
            ranked.push(best.into_iter().map(|at| (rows[at], means[at])).collect());
        }
        Ok(ranked)
    }

    /// Ends every program that took part.
    pub(super) fn finish(&mut self) -> Result<()> {
        if let Some(reranker) = &mut self.reranker {
            reranker.finish()?;
        }
        self.consensus.finish()
    }
}
