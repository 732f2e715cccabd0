//! Minimum Bayes risk decoding: each sentence's hypothesis that agrees most with the others.

use super::apply::Reranker;
use super::batches::{Batch, Batches};
use super::features::uniform_supports;
use super::files::ListFiles;
use super::merge::Place;
use super::printer::{Output, Printer, Ranked, best_rows};
use super::weighting::Weighting;
use crate::data::nbest::NbestList;
use crate::format::nbest::{Expected, Totals};
use crate::metric::{Consensus, MetricSet, Support};
use crate::util::error::{InFile, Result};
use std::io::Write;
use std::path::Path;

/// Means that are closer than this differ only by rounding, so the earlier hypothesis wins.
const TIE: f64 = 1e-12;

pub struct Mbr {
    pub consensus: Consensus,
    pub weighting: Option<Weighting>,
    /// How many hypotheses of each sentence take part: the reranker's best, or else each list's
    /// first.
    pub keep: Option<usize>,
    pub reranker: Option<Reranker>,
}

/// The places of the `count` best of these means.
fn best_means(
    metrics: &MetricSet,
    means: &[f64],
    count: usize,
    is_runaway: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let mut gains: Vec<f64> = means.iter().map(|&mean| metrics.gain(0, mean)).collect();
    let top = (0..gains.len())
        .filter(|&at| !is_runaway(at))
        .map(|at| gains[at])
        .fold(f64::NEG_INFINITY, f64::max);
    gains
        .iter_mut()
        .filter(|gain| **gain >= top - TIE)
        .for_each(|gain| *gain = top);
    best_rows(&gains, count, is_runaway)
}

/// The row that plain MBR picks in each sentence, as `pmo mbr` does; none where a sentence has no
/// hypothesis. `runaways` has the rows of each sentence's runaways.
pub fn mbr_picks(
    list: &NbestList,
    runaways: &[Vec<usize>],
    sources: &[String],
    mut consensus: Consensus,
) -> Result<Vec<Option<usize>>> {
    let means = consensus.scores(&uniform_supports(&list.sentences, sources))?;
    consensus.finish()?;
    let pick = |(means, runaways): (&Vec<f64>, &Vec<usize>)| {
        best_means(consensus.metrics(), means, 1, |row| runaways.contains(&row)).pop()
    };
    Ok(means.iter().zip(runaways).map(pick).collect())
}

/// The first `count` rows of each list. A runaway among them is not counted, so that some row can
/// be chosen.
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

impl Mbr {
    /// The rows of each sentence that take part, ascending.
    fn kept_rows(&mut self, batch: &mut Batch, files: &ListFiles) -> Result<Vec<Vec<usize>>> {
        let keep = self.keep.unwrap_or(usize::MAX);
        let Some(reranker) = &mut self.reranker else {
            return Ok(batch
                .merged
                .places
                .iter()
                .map(|places| first_rows(places, keep))
                .collect());
        };
        let scores = reranker.score(batch, files)?;
        let best = |(scores, places): (&Vec<f64>, &Vec<Place>)| {
            best_rows(scores, keep, |row| places[row].is_runaway)
        };
        let mut kept: Vec<_> = scores.iter().zip(&batch.merged.places).map(best).collect();
        kept.iter_mut().for_each(|rows| rows.sort_unstable());
        Ok(kept)
    }

    fn rank(
        &mut self,
        batch: &mut Batch,
        files: &ListFiles,
        count: usize,
    ) -> Result<Vec<Vec<Ranked>>> {
        let logits = self
            .weighting
            .as_mut()
            .map(|weighting| weighting.logits(batch, files));
        let logits = logits.transpose().in_file(files.describe())?;
        let kept = self.kept_rows(batch, files)?;
        let support = |(at, rows): (usize, &Vec<usize>)| {
            let logit = |row: usize| logits.as_ref().map_or(0.0, |logits| logits[at][row]);
            let top = rows
                .iter()
                .map(|&row| logit(row))
                .fold(f64::NEG_INFINITY, f64::max);
            let weighted = rows.iter().map(|&row| {
                (
                    batch.merged.list.sentences[at].get(row).text,
                    (logit(row) - top).exp(),
                )
            });
            Support::weighted(batch.sources.get(at).map_or("", String::as_str), weighted)
        };
        let means = self
            .consensus
            .scores(&kept.iter().enumerate().map(support).collect::<Vec<_>>())?;
        let mut ranked = Vec::new();
        for ((rows, means), places) in kept.iter().zip(&means).zip(&batch.merged.places) {
            let best = best_means(self.consensus.metrics(), means, count, |at| {
                places[rows[at]].is_runaway
            });
            ranked.push(best.into_iter().map(|at| (rows[at], means[at])).collect());
        }
        Ok(ranked)
    }

    /// Prints each sentence's consensus translation, as the list streams by.
    pub fn run(
        mut self,
        files: &ListFiles,
        source: Option<&Path>,
        output: Output,
        out: &mut dyn Write,
    ) -> Result<()> {
        let (files, origins, mut totals) = match &self.reranker {
            Some(reranker) => (
                reranker.matched(files, source.is_some())?,
                reranker.config.origins.clone(),
                reranker.config.totals(),
            ),
            None => (files.clone(), files.origins(), Totals::IfPresent),
        };
        if self
            .weighting
            .as_ref()
            .is_some_and(|weighting| weighting.is_of_total(&files))
        {
            totals = Totals::Required;
        }
        let text_only = self.reranker.is_none() && self.weighting.is_none();
        let mut batches = Batches::open(
            &files,
            &origins,
            source,
            output,
            Expected {
                totals,
                text_only,
                ..Expected::default()
            },
        )?;
        let mut printer = Printer::new(output, &origins);
        while let Some(mut batch) =
            batches.next_batch(self.reranker.as_mut().map(|reranker| &mut reranker.check))?
        {
            let ranked = self.rank(&mut batch, &files, output.hypotheses())?;
            printer.output.detokenize = self.consensus.subwords();
            printer.print(&batch, &ranked, out)?;
        }
        printer.finish();
        self.reranker.iter_mut().try_for_each(Reranker::finish)?;
        self.consensus.finish()
    }
}
