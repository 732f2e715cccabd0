//! This module computes each hypothesis' mean score against all hypotheses of its sentence, which
//! minimum Bayes risk decoding maximises.

mod overlaps;
mod shared_ngrams;
#[cfg(test)]
mod tests;

use super::{Member, MetricSet, Scorer};
use crate::data::nbest::Hypothesis;
use crate::text::corpus::Corpus;
use crate::text::preparation::Subwords;
use crate::text::{first_bytes, squeeze};
use crate::util::error::{Result, refuse};
use crate::util::limits;
use indexmap::IndexSet;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use std::borrow::Cow;

/// This many pairs are scored at a time, so that their statistics take only a few megabytes.
const PAIRS_AT_A_TIME: usize = 1 << 15;

/// The support holds the distinct texts among one sentence's hypotheses.
pub struct Support<'a> {
    source: &'a str,
    texts: Vec<Cow<'a, str>>,
    /// Each text has a share of the total weight, which includes the weights of its repeats.
    shares: Vec<f64>,
    /// This holds the index in `texts` of each hypothesis.
    places: Vec<usize>,
}

impl<'a> Support<'a> {
    pub fn weighted(source: &'a str, hypotheses: impl Iterator<Item = (&'a str, f64)>) -> Self {
        let mut texts = IndexSet::<_, FxBuildHasher>::default();
        let mut shares = Vec::new();
        let mut places = Vec::new();
        for (text, weight) in hypotheses {
            let (place, _) = texts.insert_full(squeeze(text));
            shares.resize(texts.len(), 0.0);
            shares[place] += weight;
            places.push(place);
        }
        let total: f64 = shares.iter().sum();
        for share in &mut shares {
            *share /= total;
        }
        Self {
            source,
            texts: texts.into_iter().collect(),
            shares,
            places,
        }
    }

    pub fn uniform(source: &'a str, hypotheses: impl Iterator<Item = &'a str>) -> Self {
        Self::weighted(source, hypotheses.map(|text| (text, 1.0)))
    }

    /// Returns the length in bytes past which a text has run away from the others. A token takes at
    /// least a byte, so a text that is cut there is within every metric's limit, unless the others
    /// are long too.
    fn runaway_bytes(&self) -> usize {
        let mut lengths: Vec<usize> = self.texts.iter().map(|text| text.len()).collect();
        lengths.sort_unstable();
        let lower_quartile = lengths.get(lengths.len() / 4).copied().unwrap_or(0);
        limits::SEARCHED_TOKENS.max(4 * lower_quartile)
    }
}

pub struct Consensus {
    scorer: Scorer,
    /// If this is set, each text is scored against the mean of the n-gram counts (Vamvas and
    /// Sennrich 2024), in time that is linear in the list.
    aggregates: bool,
}

fn counts_only_ngrams(metrics: &MetricSet) -> bool {
    metrics
        .members()
        .iter()
        .all(|member| member.metric.of_ngrams().is_some())
}

impl Consensus {
    /// The text settings follow from this many sentences at the start of a list.
    pub const DECIDING_SENTENCES: usize = 20;

    pub fn new(scorer: Scorer, aggregates: bool) -> Result<Self> {
        let metrics = &scorer.metrics;
        let name = scorer.metrics.names().join(",");
        if metrics.len() > 1 {
            refuse!(
                "a consensus has one metric, not `{name}`",
                "name one, or a sum such as `0.5*chrf+0.5*bleu`"
            );
        } else if metrics.reads_annotations()
            || metrics.members().iter().any(Member::reads_side_data)
            || metrics
                .supplied()
                .iter()
                .any(|metric| metric.command.is_none())
        {
            refuse!(
                "`{name}` cannot score one hypothesis against another",
                "use a metric of plain text, such as chrf, or a program given with --external"
            );
        } else if aggregates && !counts_only_ngrams(metrics) {
            refuse!(
                "references cannot be aggregated for `{name}`",
                "use chrf, chrf++ or bleu, or score every pair"
            );
        }
        Ok(Self { scorer, aggregates })
    }

    pub fn subwords(&self) -> Option<Subwords> {
        self.scorer.scoring().preparation.detokenize
    }

    pub fn metrics(&self) -> &MetricSet {
        &self.scorer.metrics
    }

    /// Computes the mean score of each hypothesis of each sentence. Scores are as they are printed,
    /// so an error rate is better when lower.
    pub fn scores(&mut self, sentences: &[Support]) -> Result<Vec<Vec<f64>>> {
        let most = sentences
            .iter()
            .map(|sentence| sentence.texts.len())
            .max()
            .unwrap_or(0);
        if most > limits::PAIRED_HYPOTHESES && !self.aggregates {
            refuse!(
                format!(
                    "a sentence has {most} distinct hypotheses, past the limit of {} for scoring \
                     every pair",
                    limits::PAIRED_HYPOTHESES
                ),
                "aggregate the references, with `pmo mbr --aggregate` or `--add-feature \
                 aggregate:chrf`, or shorten the list"
            );
        }
        let deciding = sentences.iter().take(Self::DECIDING_SENTENCES);
        self.scorer.settle_alone(
            deciding
                .flat_map(|sentence| sentence.texts.iter().take(8))
                .map(Cow::as_ref),
        )?;
        let means = if counts_only_ngrams(self.metrics()) {
            self.by_shared_ngrams(sentences)?
        } else {
            self.pair_by_pair(sentences)?
        };
        let with_repeats = |(sentence, means): (&Support, Vec<f64>)| {
            sentence.places.iter().map(|&place| means[place]).collect()
        };
        Ok(sentences.iter().zip(means).map(with_repeats).collect())
    }

    /// Ends the programs of external metrics. Their scores are certain only once this has
    /// succeeded.
    pub fn finish(&mut self) -> Result<()> {
        self.scorer.finish()
    }

    fn by_shared_ngrams(&self, sentences: &[Support]) -> Result<Vec<Vec<f64>>> {
        let mut gains: Vec<Vec<f64>> = sentences
            .iter()
            .map(|sentence| vec![0.0; sentence.texts.len()])
            .collect();
        let mean_scores = if self.aggregates {
            shared_ngrams::against_aggregate
        } else {
            shared_ngrams::against_each
        };
        for (member, factor) in self.metrics().weighted_sum(&self.metrics().only(0)).terms {
            let metric = member.metric.of_ngrams().expect("checked by the caller");
            let texts = sentences.iter().map(|sentence| &sentence.texts[..]);
            let texts = self
                .scorer
                .prepare_as_hypotheses(&member.preparation, texts)?;
            (&mut gains, &texts, sentences)
                .into_par_iter()
                .for_each(|(gains, texts, sentence)| {
                    let means = mean_scores(
                        metric,
                        metric.sequences(texts, &member.preparation),
                        &sentence.shares,
                    );
                    for (gain, mean) in gains.iter_mut().zip(means) {
                        *gain += factor * metric.gain(mean);
                    }
                });
        }
        for gain in gains.iter_mut().flatten() {
            *gain = self.metrics().score_of_gain(0, *gain);
        }
        Ok(gains)
    }

    /// Computes the mean scores for any metric, by making each text in turn the only reference for
    /// all the texts of its sentence.
    fn pair_by_pair(&mut self, sentences: &[Support]) -> Result<Vec<Vec<f64>>> {
        let mut means: Vec<Vec<f64>> = sentences
            .iter()
            .map(|sentence| vec![0.0; sentence.texts.len()])
            .collect();
        let places = |(at, sentence): (usize, &Support)| {
            (0..sentence.texts.len()).map(move |place| (at, place))
        };
        let references: Vec<(usize, usize)> =
            sentences.iter().enumerate().flat_map(places).collect();
        let most = means.iter().map(Vec::len).max().unwrap_or(0);
        let has_limit = self
            .metrics()
            .members()
            .iter()
            .any(|member| member.metric.token_limit().is_some());
        let max_bytes: Vec<usize> = sentences
            .iter()
            .map(|sentence| {
                if has_limit {
                    sentence.runaway_bytes()
                } else {
                    usize::MAX
                }
            })
            .collect();
        for references in references.chunks(PAIRS_AT_A_TIME.div_ceil(most.max(1))) {
            let mut corpus = Corpus::default();
            let mut hypotheses = Vec::<Vec<Hypothesis>>::new();
            for &(at, place) in references {
                corpus.sources.push(sentences[at].source.to_owned());
                corpus.references.push(vec![
                    first_bytes(&sentences[at].texts[place], max_bytes[at]).to_owned(),
                ]);
                hypotheses.push(
                    sentences[at]
                        .texts
                        .iter()
                        .map(|text| text.as_ref().into())
                        .collect(),
                );
            }
            for (&(at, place), scores) in references
                .iter()
                .zip(self.scorer.score_against(corpus, &hypotheses)?)
            {
                let share = sentences[at].shares[place];
                for (mean, score) in means[at].iter_mut().zip(scores) {
                    *mean += share * score;
                }
            }
        }
        Ok(means)
    }
}
