//! This file chooses the way to compute the candidates' mean scores that suits the metric.

use super::pairs::{self, WantedPairs};
use super::pruning::{self, Pruning};
use super::shared_ngrams;
use super::support::Support;
use crate::metric::{Member, MetricSet, Scorer};
use crate::text::preparation::Subwords;
use crate::util::error::{Result, refuse};
use crate::util::limits;
use crate::util::random::Stream;
use rayon::prelude::*;
use std::borrow::Cow;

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
    /// Means that are closer than this differ only by rounding, and so count as equal.
    pub const TIE: f64 = 1e-12;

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

    /// Computes the mean score of each candidate of each sentence. Scores are as they are printed,
    /// so an error rate is better when lower.
    pub fn scores(&mut self, sentences: &[Support]) -> Result<Vec<Vec<f64>>> {
        let means = self.means_of_texts(sentences)?;
        let of_sentences = sentences.iter().zip(&means);
        Ok(of_sentences
            .map(|(sentence, means)| sentence.of_each_candidate(means))
            .collect())
    }

    /// Does as `scores` does, but drops the candidates that are unlikely to win, which get no
    /// score. Each sentence has its own random stream.
    pub fn pruned_scores(
        &mut self,
        sentences: &[Support],
        streams: Vec<Stream>,
        pruning: Pruning,
    ) -> Result<Vec<Vec<Option<f64>>>> {
        self.prepare(sentences)?;
        let means = pruning::means(&mut self.scorer, sentences, streams, pruning)?;
        let of_sentences = sentences.iter().zip(&means);
        Ok(of_sentences
            .map(|(sentence, means)| sentence.of_each_candidate(means))
            .collect())
    }

    /// Refuses a sentence with too many pairs, and decides the text settings that are still open.
    fn prepare(&mut self, sentences: &[Support]) -> Result<()> {
        for sentence in sentences {
            let texts = sentence.texts.len();
            let pairs = texts * sentence.shares.len();
            if pairs > limits::PAIRED_HYPOTHESES.pow(2) && !self.aggregates {
                refuse!(
                    format!(
                        "a sentence has {texts} distinct hypotheses, past the limit of {} for \
                         scoring every pair",
                        limits::PAIRED_HYPOTHESES
                    ),
                    "aggregate the references, with `pmo mbr --aggregate` or `--add-feature \
                     aggregate:chrf`, or shorten the list"
                );
            }
        }
        let deciding = sentences.iter().take(Self::DECIDING_SENTENCES);
        self.scorer.settle_alone(
            deciding
                .flat_map(|sentence| sentence.texts.iter().take(8))
                .map(Cow::as_ref),
        )
    }

    /// Gives a number for each text of each sentence, which for a candidate is its mean score.
    pub(super) fn means_of_texts(&mut self, sentences: &[Support]) -> Result<Vec<Vec<f64>>> {
        self.prepare(sentences)?;
        if counts_only_ngrams(self.metrics()) {
            self.by_shared_ngrams(sentences)
        } else {
            self.pair_by_pair(sentences)
        }
    }

    /// Ends the programs of external metrics. Their scores are certain only once this has
    /// succeeded.
    pub fn finish(&mut self) -> Result<()> {
        self.scorer.finish()
    }

    pub(super) fn by_shared_ngrams(&self, sentences: &[Support]) -> Result<Vec<Vec<f64>>> {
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

    /// Computes the mean scores for any metric, by making each pseudo-reference in turn the only
    /// reference for all the candidates of its sentence.
    pub(super) fn pair_by_pair(&mut self, sentences: &[Support]) -> Result<Vec<Vec<f64>>> {
        let all_pairs = |sentence: &Support| WantedPairs {
            candidates: sentence.candidates(),
            references: (0..sentence.shares.len()).collect(),
        };
        let wanted: Vec<WantedPairs> = sentences.iter().map(all_pairs).collect();
        pairs::weighted_sums(&mut self.scorer, sentences, &wanted)
    }
}
