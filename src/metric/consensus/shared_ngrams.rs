//! This file computes the consensus under a metric that only counts n-grams. Each n-gram gets one
//! number for the whole list.

use super::overlaps::Overlaps;
use crate::metric::definition::{NgramMetric, Sequences};
use rustc_hash::FxHashMap;

/// Calls `visit` for each order of n-grams. It gets each text's n-grams as numbers, and a bound
/// that all those numbers are below.
fn for_each_order(all: Vec<Sequences>, mut visit: impl FnMut(&[Vec<u32>], usize)) {
    let mut numbers: FxHashMap<u64, u32> = FxHashMap::default();
    for Sequences { symbols, order } in all {
        let mut ngrams: Vec<Vec<u32>> = symbols.iter().map(|text| vec![0; text.len()]).collect();
        for last in 0..order {
            numbers.clear();
            for (ngrams, text) in ngrams.iter_mut().zip(&symbols) {
                let last_symbols = text.get(last..).unwrap_or_default();
                ngrams.truncate(last_symbols.len());
                for (ngram, &symbol) in ngrams.iter_mut().zip(last_symbols) {
                    let next = numbers.len() as u32;
                    *ngram = *numbers
                        .entry(u64::from(*ngram) << 32 | u64::from(symbol))
                        .or_insert(next);
                }
            }
            visit(&ngrams, numbers.len());
        }
    }
}

/// Computes each text's mean score against the pseudo-references, which are the first texts and
/// have these shares. Matches are symmetric, so a pair is counted once and scored both ways.
pub fn against_each(
    metric: &dyn NgramMetric,
    sequences: Vec<Sequences>,
    shares: &[f64],
) -> Vec<f64> {
    let mut orders = Vec::new();
    let texts = sequences[0].symbols.len();
    let mut counts = vec![Vec::new(); texts];
    for_each_order(sequences, |ngrams, bound| {
        for (counts, own) in counts.iter_mut().zip(ngrams) {
            counts.push(own.len() as f64);
        }
        orders.push(Overlaps::new(ngrams, bound));
    });
    let mut statistics = vec![0.0; metric.width()];
    let mut scores = |matches: &[f64], a: usize, b: usize| {
        metric.both_ways(matches, &counts[a], &counts[b], &mut statistics)
    };
    let mut means = vec![0.0; texts];
    let mut matches = vec![0.0; orders.len()];
    let mut shared = vec![vec![0; texts]; orders.len()];
    for text in 0..shares.len() {
        for (order, shared) in orders.iter_mut().zip(&mut shared) {
            order.count_with_later(text, shared);
        }
        means[text] += shares[text] * scores(&counts[text], text, text)[0];
        for other in text + 1..texts {
            for (matches, shared) in matches.iter_mut().zip(&shared) {
                *matches = f64::from(shared[other]);
            }
            let [of_text, of_other] = scores(&matches, text, other);
            if let Some(share) = shares.get(other) {
                means[text] += share * of_text;
            }
            means[other] += shares[text] * of_other;
        }
    }
    means
}

/// Scores each text against one imagined reference, which has every n-gram as often as the
/// pseudo-references do on average.
pub fn against_aggregate(
    metric: &dyn NgramMetric,
    sequences: Vec<Sequences>,
    shares: &[f64],
) -> Vec<f64> {
    let mut of_texts = vec![(Vec::new(), Vec::new()); sequences[0].symbols.len()];
    let mut reference = Vec::new();
    for_each_order(sequences, |ngrams, bound| {
        let mut means = vec![0.0; bound];
        let mut counts = vec![0.0_f64; bound];
        for (own, share) in ngrams.iter().zip(shares) {
            for &ngram in own {
                means[ngram as usize] += share;
            }
        }
        reference.push(means.iter().sum::<f64>());
        for (own, (matches, hypothesis)) in ngrams.iter().zip(&mut of_texts) {
            for &ngram in own {
                counts[ngram as usize] += 1.0;
            }
            let clipped = own.iter().map(|&ngram| {
                std::mem::take(&mut counts[ngram as usize]).min(means[ngram as usize])
            });
            matches.push(clipped.sum::<f64>());
            hypothesis.push(own.len() as f64);
        }
    });
    let mut statistics = vec![0.0; metric.width()];
    let score = |(matches, hypothesis): &(Vec<f64>, Vec<f64>)| {
        metric.statistics(matches, hypothesis, &reference, &mut statistics);
        metric.sentence(&statistics)
    };
    of_texts.iter().map(score).collect()
}
