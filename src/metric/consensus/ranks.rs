//! A sum of metrics can go by ranks. Each term then ranks the candidates by a consensus of its own,
//! and the ranks are averaged, so that a metric's scale does not decide.

use super::means::Consensus;
use super::support::Support;
use crate::metric::set::terms;
use crate::metric::{MetricSet, ScorerFactory};
use crate::text::preparation::Subwords;
use crate::util::error::{Result, refuse};

pub struct RankConsensus {
    /// Each term of the sum comes with its factor.
    terms: Vec<(Consensus, f64)>,
}

/// Ranks values from 1 for the lowest. Values that tie share the mean of their ranks.
fn ranks(values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let mut ranks = vec![0.0; values.len()];
    let mut ahead = 0;
    for tied in order.chunk_by(|&a, &b| values[b] - values[a] <= Consensus::TIE) {
        for &at in tied {
            ranks[at] = ahead as f64 + (tied.len() + 1) as f64 / 2.0;
        }
        ahead += tied.len();
    }
    ranks
}

impl RankConsensus {
    /// `sum` holds the one sum of metrics, which `Consensus::new` has accepted as a whole.
    pub fn new(sum: &MetricSet, scorers: &ScorerFactory, aggregates: bool) -> Result<Self> {
        let typed = &sum.names()[0];
        let mut parsed = Vec::new();
        for term in terms(typed) {
            let (factor, metric) = term.split_once('*').unwrap_or(("1", term));
            let factor = factor.parse().expect("the sum has been parsed");
            parsed.push((Consensus::new(scorers.scorer(metric)?, aggregates)?, factor));
        }
        if parsed.len() < 2 {
            refuse!(
                "--by-rank combines the terms of a sum, and `{typed}` has only one",
                "name a sum, as in `--metric chrf+bleu`, or leave --by-rank out"
            );
        }
        Ok(Self { terms: parsed })
    }

    pub fn subwords(&self) -> Option<Subwords> {
        self.terms[0].0.subwords()
    }

    /// Gives each candidate's mean rank among the distinct candidates of its sentence. The terms
    /// count by their factors, and the best rank is 1.
    pub fn scores(&mut self, sentences: &[Support]) -> Result<Vec<Vec<f64>>> {
        let total: f64 = self.terms.iter().map(|(_, factor)| factor).sum();
        let mut mean_ranks: Vec<Vec<f64>> = sentences
            .iter()
            .map(|sentence| vec![0.0; sentence.texts.len()])
            .collect();
        for (consensus, factor) in &mut self.terms {
            let means = consensus.means_of_texts(sentences)?;
            let is_reversed = consensus.metrics().lower_is_better(0);
            let sign = if is_reversed { 1.0 } else { -1.0 };
            for (at, sentence) in sentences.iter().enumerate() {
                let candidates = sentence.candidates();
                let losses: Vec<f64> = candidates
                    .iter()
                    .map(|&candidate| sign * means[at][candidate])
                    .collect();
                for (&candidate, rank) in candidates.iter().zip(ranks(&losses)) {
                    mean_ranks[at][candidate] += *factor / total * rank;
                }
            }
        }
        let of_sentences = sentences.iter().zip(&mean_ranks);
        Ok(of_sentences
            .map(|(sentence, ranks)| sentence.of_each_candidate(ranks))
            .collect())
    }

    /// Ends the programs of external metrics.
    pub fn finish(&mut self) -> Result<()> {
        for (consensus, _) in &mut self.terms {
            consensus.finish()?;
        }
        Ok(())
    }
}
