//! Consensus under a metric that only counts n-grams. Each n-gram gets one number for the whole
//! list.

use super::overlaps::Overlaps;
use crate::metric::Metric;
use crate::text::preparation::Preparation;
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// Texts as characters or words, and the longest n-gram of them that counts.
pub struct Sequences {
    pub symbols: Vec<Vec<u32>>,
    pub order: usize,
}

/// A metric whose statistics against one reference follow from the two texts' n-gram counts and
/// clipped matches.
pub trait NgramMetric: Metric {
    fn sequences(&self, texts: &[Cow<str>], preparation: &Preparation) -> Vec<Sequences>;

    /// The first three have a value for each order of each of the `sequences`.
    fn statistics(
        &self,
        matches: &[f64],
        hypothesis: &[f64],
        reference: &[f64],
        statistics: &mut [f64],
    );

    /// The score of `a` against `b`, and that of `b` against `a`. `statistics` is room to work in.
    fn both_ways(&self, matches: &[f64], a: &[f64], b: &[f64], statistics: &mut [f64]) -> [f64; 2] {
        [(a, b), (b, a)].map(|(hypothesis, reference)| {
            self.statistics(matches, hypothesis, reference, statistics);
            self.sentence(statistics)
        })
    }
}

/// Visits the orders in turn, with each text's n-grams as numbers and a bound on those numbers.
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

/// Each text's mean score against every text. Matches are symmetric, so a pair is counted once and
/// scored both ways.
pub fn against_each(
    metric: &dyn NgramMetric,
    sequences: Vec<Sequences>,
    shares: &[f64],
) -> Vec<f64> {
    let mut orders = Vec::new();
    let mut counts = vec![Vec::new(); shares.len()];
    for_each_order(sequences, |ngrams, bound| {
        counts
            .iter_mut()
            .zip(ngrams)
            .for_each(|(counts, own)| counts.push(own.len() as f64));
        orders.push(Overlaps::new(ngrams, bound));
    });
    let mut statistics = vec![0.0; metric.width()];
    let mut scores = |matches: &[f64], a: usize, b: usize| {
        metric.both_ways(matches, &counts[a], &counts[b], &mut statistics)
    };
    let mut means = vec![0.0; shares.len()];
    let mut matches = vec![0.0; orders.len()];
    let mut shared = vec![vec![0; shares.len()]; orders.len()];
    for text in 0..shares.len() {
        orders
            .iter_mut()
            .zip(&mut shared)
            .for_each(|(order, shared)| order.count_with_later(text, shared));
        means[text] += shares[text] * scores(&counts[text], text, text)[0];
        for other in text + 1..shares.len() {
            matches
                .iter_mut()
                .zip(&shared)
                .for_each(|(matches, shared)| *matches = f64::from(shared[other]));
            let [of_text, of_other] = scores(&matches, text, other);
            means[text] += shares[other] * of_text;
            means[other] += shares[text] * of_other;
        }
    }
    means
}

/// Each text's score against one reference that has every n-gram as often as the texts do on
/// average.
pub fn against_aggregate(
    metric: &dyn NgramMetric,
    sequences: Vec<Sequences>,
    shares: &[f64],
) -> Vec<f64> {
    let mut of_texts = vec![(Vec::new(), Vec::new()); shares.len()];
    let mut reference = Vec::new();
    for_each_order(sequences, |ngrams, bound| {
        let mut means = vec![0.0; bound];
        let mut counts = vec![0.0_f64; bound];
        for (own, share) in ngrams.iter().zip(shares) {
            own.iter().for_each(|&ngram| means[ngram as usize] += share);
        }
        reference.push(means.iter().sum::<f64>());
        for (own, (matches, hypothesis)) in ngrams.iter().zip(&mut of_texts) {
            own.iter().for_each(|&ngram| counts[ngram as usize] += 1.0);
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
