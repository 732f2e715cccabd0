//! Minimum Bayes risk (MBR) decoding chooses each sentence's hypothesis that agrees most with the
//! others. Its time grows with the square of their number, unless the references are aggregated.

use super::batch::ListBatch;
use super::choices::Choices;
use super::features::{source_of, uniform_supports};
use super::files::ListFiles;
use super::linear_model::Ranked;
use super::merge::Place;
use super::quality::{QualityEstimator, rows_of_best_texts};
use super::reranker::Reranker;
use super::utility::{Utility, best_means};
use super::weighting::Weighting;
use crate::data::nbest::{Candidates, NbestList};
use crate::metric::{Consensus, Support};
use crate::util::error::{InFile, Result};
use crate::util::random;

pub struct MbrSelector {
    pub utility: Utility,
    /// Without a weighting, every pseudo-reference counts alike.
    pub weighting: Option<Weighting>,
    /// Only this many hypotheses of each sentence take part. They are the best by the reranker or
    /// by the estimator, or else each list's first.
    pub keep: Option<usize>,
    pub reranker: Option<Reranker>,
    pub estimator: Option<QualityEstimator>,
    /// These lists hold the pseudo-references. Without them, the hypotheses that take part do.
    pub pseudo_references: Option<ListFiles>,
    /// Only this many pseudo-references are drawn for each sentence.
    pub draws: Option<usize>,
    pub seed: u64,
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
        let mut kept: Vec<Vec<usize>> = Vec::new();
        if let Some(reranker) = &mut self.reranker {
            for ranked in reranker.rank(batch, files, keep)? {
                kept.push(ranked.into_iter().map(|(row, _)| row).collect());
            }
        } else if let Some(estimator) = &mut self.estimator {
            let sentences = batch.merged.list.sentences.iter();
            for (candidates, ranked) in sentences.zip(estimator.rank(batch, usize::MAX)?) {
                kept.push(rows_of_best_texts(candidates, &ranked, keep));
            }
        } else {
            for places in &batch.merged.places {
                kept.push(first_rows(places, keep));
            }
        }
        for rows in &mut kept {
            rows.sort_unstable();
        }
        Ok(kept)
    }

    /// Gives the logits of the pseudo-references in this batch, or none without a weighting.
    fn logits(&mut self, batch: &ListBatch, files: &ListFiles) -> Result<Vec<Vec<f64>>> {
        let files = self.pseudo_references.as_ref().unwrap_or(files);
        match &mut self.weighting {
            Some(weighting) => weighting.logits(batch, files).in_file(files.describe()),
            None => Ok(Vec::new()),
        }
    }

    /// Gives each sentence's `count` best hypotheses, with their utilities. `separate` has the
    /// same sentences' pseudo-references, if those come from lists of their own.
    pub(super) fn rank(
        &mut self,
        batch: &mut ListBatch,
        separate: Option<&ListBatch>,
        files: &ListFiles,
        count: usize,
    ) -> Result<Vec<Vec<Ranked>>> {
        let logits = self.logits(separate.unwrap_or(batch), files)?;
        let mut kept = self.kept_rows(batch, files)?;
        let mut supports = Vec::new();
        let mut streams = Vec::new();
        for (at, candidates) in batch.merged.list.sentences.iter().enumerate() {
            let source = source_of(&batch.sources, at);
            let mut support = match separate {
                Some(separate) => {
                    let references = &separate.merged.list.sentences[at];
                    let rows = Vec::from_iter(0..references.len());
                    weighted_support(source, references, &rows, logits.get(at))
                }
                None => weighted_support(source, candidates, &kept[at], logits.get(at)),
            };
            // The stream goes by the sentence's number, since the batches vary with the threads.
            let mut stream = random::stream(self.seed, batch.first + at);
            if let Some(draws) = self.draws {
                support = support.with_drawn_references(draws, &mut stream);
            }
            // A runaway has counted as a pseudo-reference, but is no candidate.
            kept[at].retain(|&row| !batch.merged.places[at][row].is_runaway);
            let texts = kept[at].iter().map(|&row| candidates.get(row).text);
            supports.push(support.with_candidates(texts));
            streams.push(stream);
        }
        let mut ranked = self.utility.rank(&supports, streams, count)?;
        for (ranked, rows) in ranked.iter_mut().zip(&kept) {
            for (position, _) in ranked {
                *position = rows[*position];
            }
        }
        Ok(ranked)
    }

    /// Ends every program that took part.
    pub(super) fn finish(&mut self) -> Result<()> {
        if let Some(reranker) = &mut self.reranker {
            reranker.finish()?;
        }
        if let Some(estimator) = &mut self.estimator {
            estimator.finish()?;
        }
        self.utility.finish()
    }
}
