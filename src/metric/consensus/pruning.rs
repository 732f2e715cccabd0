//! Confidence-based pruning (Cheng and Vlachos 2023) finds the consensus from few pairs.
//!
//! The candidates are scored against a few pseudo-references, and those that are unlikely to win
//! are dropped. Each further round has more pseudo-references, and scores only the candidates
//! that are left. The last round uses all pseudo-references, so its means are exact.

use super::pairs::{self, WantedPairs};
use super::support::Support;
use crate::metric::Scorer;
use crate::util::error::Result;
use crate::util::random::Stream;
use rand::Rng;
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

/// Each round before the last has this many draws of a pseudo-reference in all. The authors
/// double the number each time, which scores about a seventh more pairs for the same result.
const ROUNDS: [usize; 11] = [8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256];
/// A candidate's chance of winning is measured on this many resamples of the draws.
const RESAMPLES: usize = 500;

#[derive(Clone, Copy)]
pub struct Pruning {
    /// A candidate is dropped if it falls behind the leader in this share of the resamples.
    pub confidence: f64,
    /// This many of the best candidates are sought, so the leader is the one in that place.
    pub winners: usize,
}

/// This is the state of the pruning in one sentence.
struct Race {
    stream: Stream,
    /// These are the pseudo-references in the order in which the rounds use them, with repeats.
    draws: Vec<usize>,
    /// The rounds so far have used this many of the draws.
    used: usize,
    /// These candidates are still in the race.
    candidates: Vec<usize>,
    /// Each pseudo-reference so far has the scores of those candidates against it.
    scores: BTreeMap<usize, Vec<f64>>,
}

impl Race {
    fn new(support: &Support, mut stream: Stream) -> Self {
        Self {
            draws: support.draw(support.samples, &mut stream),
            stream,
            used: 0,
            candidates: support.candidates(),
            scores: BTreeMap::new(),
        }
    }

    /// Tells whether further scores would change nothing. A lone candidate still gets one round,
    /// so that it has a score to print.
    fn is_decided(&self) -> bool {
        self.candidates.is_empty() || (self.candidates.len() == 1 && self.used > 0)
    }

    /// Gives the pairs that the candidates still lack with these pseudo-references.
    fn pairs_with(&self, references: impl Iterator<Item = usize>) -> WantedPairs {
        let unscored: BTreeSet<usize> = references
            .filter(|reference| !self.scores.contains_key(reference))
            .collect();
        WantedPairs {
            candidates: self.candidates.clone(),
            references: unscored.into_iter().collect(),
        }
    }

    /// Sums each candidate's scores against these pseudo-references.
    fn sums(&self, references: &[usize]) -> Vec<f64> {
        let mut sums = vec![0.0; self.candidates.len()];
        for reference in references {
            for (sum, score) in sums.iter_mut().zip(&self.scores[reference]) {
                *sum += score;
            }
        }
        sums
    }

    /// Drops the candidates that are unlikely to catch up with the leader. `sign` is -1 if a lower
    /// score is better, and otherwise 1.
    fn drop_losers(&mut self, pruning: Pruning, sign: f64) {
        if self.candidates.len() <= pruning.winners {
            return;
        }
        let sums = self.sums(&self.draws[..self.used]);
        let mut order: Vec<usize> = (0..sums.len()).collect();
        order.sort_by(|&a, &b| (sign * sums[b]).total_cmp(&(sign * sums[a])));
        let leader = order[pruning.winners - 1];
        let mut losses = vec![0; sums.len()];
        for _ in 0..RESAMPLES {
            let resample: Vec<usize> = (0..self.used)
                .map(|_| self.draws[self.stream.random_range(0..self.used)])
                .collect();
            let resampled = self.sums(&resample);
            for &other in &order[pruning.winners..] {
                losses[other] += usize::from(sign * resampled[other] < sign * resampled[leader]);
            }
        }
        let kept: Vec<usize> = (0..sums.len())
            .filter(|&at| (losses[at] as f64) < pruning.confidence * RESAMPLES as f64)
            .collect();
        self.candidates = kept.iter().map(|&at| self.candidates[at]).collect();
        for scores in self.scores.values_mut() {
            *scores = kept.iter().map(|&at| scores[at]).collect();
        }
    }

    /// Gives the mean score of each text that is still in the race. `last_round` has each text's
    /// weighted sum over the pseudo-references that no earlier round has used.
    fn means(&self, support: &Support, last_round: &[f64]) -> Vec<Option<f64>> {
        let mut means = vec![None; support.texts.len()];
        let sums = self.sums(&self.draws[..self.used]);
        for (at, &candidate) in self.candidates.iter().enumerate() {
            let mut mean = last_round[candidate];
            if self.is_decided() {
                mean = sums[at] / self.used as f64;
            } else {
                for (&reference, scores) in &self.scores {
                    mean += support.shares[reference] * scores[at];
                }
            }
            means[candidate] = Some(mean);
        }
        means
    }
}

/// Plays the round that has this many draws, in each sentence that is open and has more.
fn play_round(
    scorer: &mut Scorer,
    sentences: &[Support],
    races: &mut [Race],
    draws: usize,
    pruning: Pruning,
) -> Result<()> {
    let mut wanted = Vec::new();
    for race in races.iter_mut() {
        if race.is_decided() || race.draws.len() <= draws {
            wanted.push(WantedPairs::default());
        } else {
            race.used = draws;
            wanted.push(race.pairs_with(race.draws[..draws].iter().copied()));
        }
    }
    pairs::score(scorer, sentences, &wanted, |at, reference, scores| {
        races[at].scores.insert(reference, scores);
    })?;
    let is_reversed = scorer.metrics.lower_is_better(0);
    let sign = if is_reversed { -1.0 } else { 1.0 };
    races
        .par_iter_mut()
        .filter(|race| race.used == draws)
        .for_each(|race| race.drop_losers(pruning, sign));
    Ok(())
}

/// Gives the mean score of each text of each sentence, or nothing for one that was dropped. Each
/// sentence has its own random stream.
pub fn means(
    scorer: &mut Scorer,
    sentences: &[Support],
    streams: Vec<Stream>,
    pruning: Pruning,
) -> Result<Vec<Vec<Option<f64>>>> {
    let mut races = Vec::new();
    for (support, stream) in sentences.iter().zip(streams) {
        races.push(Race::new(support, stream));
    }
    for draws in ROUNDS {
        play_round(scorer, sentences, &mut races, draws, pruning)?;
    }
    let mut wanted = Vec::new();
    for (race, support) in races.iter().zip(sentences) {
        if race.is_decided() {
            wanted.push(WantedPairs::default());
        } else {
            wanted.push(race.pairs_with(0..support.shares.len()));
        }
    }
    let last_round = pairs::weighted_sums(scorer, sentences, &wanted)?;
    let mut means = Vec::new();
    for (at, race) in races.iter().enumerate() {
        means.push(race.means(&sentences[at], &last_round[at]));
    }
    Ok(means)
}
