//! A utility says how MBR turns the scores of pairs into a ranking of each sentence's candidates.

use super::linear_model::{Ranked, best_rows};
use crate::metric::{Consensus, MetricSet, Pruning, RankConsensus, Support};
use crate::text::preparation::Subwords;
use crate::util::error::Result;
use crate::util::random::Stream;

pub enum Utility {
    /// A candidate's utility is its mean score against the pseudo-references.
    Mean(Consensus),
    /// The utility is that mean too, but a candidate is dropped once it is this certain to lose.
    PrunedMean(Consensus, f64),
    /// A candidate's utility is its mean rank under the terms of a sum.
    MeanRank(RankConsensus),
}

/// Gives the positions of the `count` highest gains that are not left out. Gains that differ from
/// the highest only by rounding tie with it, so the earliest of them wins.
fn best_gains(
    mut gains: Vec<f64>,
    count: usize,
    is_left_out: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let eligible = (0..gains.len()).filter(|&at| !is_left_out(at));
    let top = eligible
        .map(|at| gains[at])
        .fold(f64::NEG_INFINITY, f64::max);
    for gain in &mut gains {
        if *gain >= top - Consensus::TIE {
            *gain = top;
        }
    }
    best_rows(&gains, count, is_left_out)
}

/// Gives the positions of the `count` best among those mean scores that are not left out.
pub fn best_means(
    metrics: &MetricSet,
    means: &[f64],
    count: usize,
    is_left_out: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let gains = means.iter().map(|&mean| metrics.gain(0, mean)).collect();
    best_gains(gains, count, is_left_out)
}

fn with_scores(positions: Vec<usize>, scores: &[f64]) -> Vec<Ranked> {
    positions.into_iter().map(|at| (at, scores[at])).collect()
}

impl Utility {
    /// Gives each sentence's `count` best candidates, by their positions in its support. Each
    /// sentence has its own random stream.
    pub(super) fn rank(
        &mut self,
        supports: &[Support],
        streams: Vec<Stream>,
        count: usize,
    ) -> Result<Vec<Vec<Ranked>>> {
        let mut ranked = Vec::new();
        match self {
            Self::Mean(consensus) => {
                for means in consensus.scores(supports)? {
                    let best = best_means(consensus.metrics(), &means, count, |_| false);
                    ranked.push(with_scores(best, &means));
                }
            }
            Self::PrunedMean(consensus, confidence) => {
                let pruning = Pruning {
                    confidence: *confidence,
                    winners: count,
                };
                for scores in consensus.pruned_scores(supports, streams, pruning)? {
                    let means: Vec<f64> = scores.iter().map(|mean| mean.unwrap_or(0.0)).collect();
                    let is_dropped = |at: usize| scores[at].is_none();
                    let best = best_means(consensus.metrics(), &means, count, is_dropped);
                    ranked.push(with_scores(best, &means));
                }
            }
            Self::MeanRank(consensus) => {
                for ranks in consensus.scores(supports)? {
                    let gains = ranks.iter().map(|rank| -rank).collect();
                    ranked.push(with_scores(best_gains(gains, count, |_| false), &ranks));
                }
            }
        }
        Ok(ranked)
    }

    pub(super) fn subwords(&self) -> Option<Subwords> {
        match self {
            Self::Mean(consensus) | Self::PrunedMean(consensus, _) => consensus.subwords(),
            Self::MeanRank(consensus) => consensus.subwords(),
        }
    }

    /// Ends the programs of external metrics.
    pub(super) fn finish(&mut self) -> Result<()> {
        match self {
            Self::Mean(consensus) | Self::PrunedMean(consensus, _) => consensus.finish(),
            Self::MeanRank(consensus) => consensus.finish(),
        }
    }
}
