//! Minimum Bayes risk decoding: each sentence's hypothesis that agrees most with the others.

use super::apply::Reranker;
use super::batches::{Batch, Batches};
use super::feature::PREFIX;
use super::features::uniform_supports;
use super::files::{ListFiles, file_column};
use super::merge::{MergedList, OwnFeatures};
use super::printer::{Output, Printer, Ranked, best_rows};
use crate::data::nbest::{Entry, NbestList};
use crate::format::nbest::{Expected, Totals};
use crate::metric::{Consensus, MetricSet, ScorerFactory, Support};
use crate::util::error::{InFile, Result, refuse};
use crate::util::names::suggest;
use std::io::Write;
use std::path::Path;

/// Means that are closer than this differ only by rounding, so the earlier hypothesis wins.
const TIE: f64 = 1e-12;
const TOTAL: &str = "total";

/// Makes hypotheses count in proportion to `exp(feature / temperature)`.
pub struct Weighting {
    /// A feature of the list or of a file of numbers, or `total`.
    pub feature: String,
    pub temperature: f64,
}

pub struct Mbr {
    pub consensus: Consensus,
    pub weighting: Option<Weighting>,
    /// How many hypotheses of each sentence take part: the reranker's best, or else each list's first.
    pub keep: Option<usize>,
    pub reranker: Option<Reranker>,
}

/// The places of the `count` best of these means.
fn best_means(metrics: &MetricSet, means: &[f64], count: usize) -> Vec<usize> {
    let mut gains: Vec<f64> = means.iter().map(|&mean| metrics.gain(0, mean)).collect();
    let top = gains.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    gains.iter_mut().filter(|gain| **gain >= top - TIE).for_each(|gain| *gain = top);
    best_rows(&gains, count)
}

/// The row that plain MBR picks in each sentence, as `pmo mbr` does; none where a sentence has no hypothesis.
pub fn mbr_picks(
    list: &NbestList,
    sources: &[String],
    metric: &str,
    aggregates: bool,
    scorers: &ScorerFactory,
) -> Result<Vec<Option<usize>>> {
    let mut consensus = Consensus::new(scorers.scorer(metric)?, aggregates)?;
    let means = consensus.scores(&uniform_supports(&list.sentences, sources))?;
    consensus.finish()?;
    Ok(means.iter().map(|means| best_means(consensus.metrics(), means, 1).pop()).collect())
}

impl Weighting {
    fn is_of_total(&self, files: &ListFiles) -> bool {
        self.feature.eq_ignore_ascii_case(TOTAL) && !files.numbers.contains_key(TOTAL)
    }

    /// Each hypothesis' log probability, up to a constant for its sentence.
    fn logits(&self, merged: &MergedList, files: &ListFiles) -> Result<Vec<Vec<f64>>> {
        let (list, dense_names) = (&merged.list, merged.list.layout.short_names());
        let find = |names: &[String]| {
            let of_file = names.iter().position(|name| name.eq_ignore_ascii_case(&file_column(&self.feature)));
            let exact = || names.iter().position(|name| *name == self.feature);
            of_file.or_else(exact).or_else(|| names.iter().position(|name| name.eq_ignore_ascii_case(&self.feature)))
        };
        let (is_of_total, column, number) = (self.is_of_total(files), find(&dense_names), find(&list.sparse_names));
        if let Some(name) = column.map(|at| &dense_names[at]).filter(|name| !is_of_total && !name.starts_with(PREFIX)) {
            let lacks = |own: &Option<OwnFeatures>| own.as_ref().is_some_and(|own| !own.names.contains(name));
            if let Some(origin) = merged.own_features.iter().position(lacks) {
                refuse!("{} lacks the feature `{name}`, which --weight-by names", files.paths[origin].display(); "give it in every list");
            }
        }
        let value = |entry: Entry| match column {
            Some(column) => Some(entry.dense[column]),
            None => entry.sparse.iter().find(|pair| Some(pair.0 as usize) == number).map(|pair| pair.1),
        };
        let of_sentence = list.sentences.iter().zip(&merged.places).map(|(candidates, places)| {
            let values = candidates.iter().zip(places);
            let values =
                values.map(|(entry, place)| if is_of_total { place.total } else { value(entry).map(f64::from) });
            values.map(|value| Some(value? / self.temperature)).collect::<Option<Vec<f64>>>()
        });
        match of_sentence.collect() {
            Some(logits) => Ok(logits),
            None if number.is_some() => {
                refuse!("a hypothesis lacks the feature `{}`, which --weight-by names", self.feature; "give it on every line")
            }
            None => {
                let known = dense_names.iter().chain(&list.sparse_names).take(20).map(String::as_str).chain([TOTAL]);
                refuse!("the list has no feature `{}` for --weight-by", self.feature; "{}", suggest(&self.feature, known))
            }
        }
    }
}

impl Mbr {
    /// The rows of each sentence that take part, ascending.
    fn kept_rows(&mut self, batch: &mut Batch, files: &ListFiles) -> Result<Vec<Vec<usize>>> {
        let keep = self.keep.unwrap_or(usize::MAX);
        let Some(reranker) = &mut self.reranker else {
            let places = batch.merged.places.iter();
            return Ok(places.map(|own| (0..own.len()).filter(|&row| own[row].rank < keep).collect()).collect());
        };
        let mut kept: Vec<_> = reranker.score(batch, files)?.iter().map(|scores| best_rows(scores, keep)).collect();
        kept.iter_mut().for_each(|rows| rows.sort_unstable());
        Ok(kept)
    }

    fn rank(&mut self, batch: &mut Batch, files: &ListFiles, count: usize) -> Result<Vec<Vec<Ranked>>> {
        let logits = self.weighting.as_ref().map(|weighting| weighting.logits(&batch.merged, files));
        let (logits, kept) = (logits.transpose().in_file(files.describe())?, self.kept_rows(batch, files)?);
        let support = |(at, rows): (usize, &Vec<usize>)| {
            let logit = |row: usize| logits.as_ref().map_or(0.0, |logits| logits[at][row]);
            let top = rows.iter().map(|&row| logit(row)).fold(f64::NEG_INFINITY, f64::max);
            let weighted =
                rows.iter().map(|&row| (batch.merged.list.sentences[at].get(row).text, (logit(row) - top).exp()));
            Support::weighted(batch.sources.get(at).map_or("", String::as_str), weighted)
        };
        let means = self.consensus.scores(&kept.iter().enumerate().map(support).collect::<Vec<_>>())?;
        let rank = |(rows, means): (&Vec<usize>, &Vec<f64>)| {
            best_means(self.consensus.metrics(), means, count).into_iter().map(|at| (rows[at], means[at])).collect()
        };
        Ok(kept.iter().zip(&means).map(rank).collect())
    }

    /// Prints each sentence's consensus translation, as the list streams by.
    pub fn run(mut self, files: &ListFiles, source: Option<&Path>, output: Output, out: &mut dyn Write) -> Result<()> {
        let (files, origins, mut totals) = match &self.reranker {
            Some(reranker) => {
                (reranker.matched(files, source.is_some())?, reranker.recipe.origins.clone(), reranker.recipe.totals())
            }
            None => (files.clone(), files.origins(), Totals::IfPresent),
        };
        if self.weighting.as_ref().is_some_and(|weighting| weighting.is_of_total(&files)) {
            totals = Totals::Required;
        }
        let text_only = self.reranker.is_none() && self.weighting.is_none();
        let mut batches =
            Batches::open(&files, &origins, source, Expected { totals, text_only, ..Expected::default() })?;
        let mut printer = Printer::new(output, &origins);
        while let Some(mut batch) = batches.next_batch()? {
            let ranked = self.rank(&mut batch, &files, output.hypotheses())?;
            printer.print(&batch, &ranked, out)?;
        }
        printer.finish();
        self.reranker.iter_mut().try_for_each(Reranker::finish)?;
        self.consensus.finish()
    }
}
