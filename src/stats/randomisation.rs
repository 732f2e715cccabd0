//! This file implements approximate randomisation. `pmo score` prints it beside the paired
//! bootstrap, since many papers quote it. No verdict of pmo rests on it.

use super::bootstrap::{SentenceRows, p_value, score_rows};
use crate::check::statistics::SentenceGroups;
use crate::data::vector::subtract;
use crate::metric::MetricSet;
use crate::util::random;
use rand::Rng;
use rayon::prelude::*;

pub const DEFAULT_SHUFFLES: usize = 10_000;

/// Gives a two-sided p-value for each metric. Each shuffle swaps the two outputs on a random half
/// of the sentences.
pub fn p_values(
    metrics: &MetricSet,
    groups: &SentenceGroups,
    outputs: [&SentenceRows; 2],
    shuffles: usize,
    seed: u64,
) -> Vec<f64> {
    let outputs = outputs.map(|rows| groups.merge(rows));
    // `sides` says for each sentence which of the outputs goes to the first system.
    let differences = |sides: &[usize]| -> Vec<f64> {
        let dealt = sides.iter().enumerate();
        let first = dealt.clone().map(|(at, &side)| &outputs[side][at]);
        let second = dealt.map(|(at, &side)| &outputs[1 - side][at]);
        subtract(&score_rows(metrics, first), &score_rows(metrics, second))
    };
    // The bootstrap draws from the seed itself, and the shuffles must not repeat its draws.
    let seed = random::derive(seed, usize::MAX);
    let shuffle = |index: usize| {
        let mut stream = random::stream(seed, index);
        let sides: Vec<usize> = (0..groups.count())
            .map(|_| usize::from(stream.random::<bool>()))
            .collect();
        differences(&sides)
    };
    let shuffled: Vec<Vec<f64>> = (0..shuffles).into_par_iter().map(shuffle).collect();
    let observed = differences(&vec![0; groups.count()]);
    let p_of_metric = |metric: usize| {
        let sizes = shuffled.iter().map(|shuffle| shuffle[metric].abs());
        p_value(sizes, observed[metric])
    };
    (0..metrics.len()).map(p_of_metric).collect()
}
