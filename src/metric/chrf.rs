//! This file computes chrF and chrF++ (Popović 2015, 2017). Each order of characters, and then each
//! order of words, has three statistics: matches, hypothesis n-grams and reference n-grams.

use super::definition::{NgramMetric, Sequences};
use super::ngrams::{NgramIndex, ngram_count};
use super::{Measure, Metric, Parameters, PreparedText, Segment, best_reference, f_score};
use crate::text::preparation::Preparation;
use crate::text::{Vocabulary, is_space};
use crate::util::error::Result;
use std::borrow::Cow;

/// No order may be higher than this, which is the size of a buffer on the stack. Published settings
/// go up to 6.
const HIGHEST_ORDER: usize = 10;

struct Chrf {
    beta: f64,
    character_order: usize,
    word_order: usize,
}

pub fn build(parameters: &mut Parameters) -> Result<Box<dyn Metric>> {
    build_with(parameters, 0)
}

pub fn build_with_words(parameters: &mut Parameters) -> Result<Box<dyn Metric>> {
    build_with(parameters, 2)
}

/// Builds the metric from its settings, whose defaults are sacreBLEU's.
fn build_with(parameters: &mut Parameters, word_order: usize) -> Result<Box<dyn Metric>> {
    Ok(Box::new(Chrf {
        beta: parameters.number("beta", 2.0, 0.0..=100.0)?,
        character_order: parameters.count("chars", 6, 1..=HIGHEST_ORDER)?,
        word_order: parameters.count("words", word_order, 0..=HIGHEST_ORDER)?,
    }))
}

fn characters(text: &str) -> impl Iterator<Item = u32> {
    text.chars()
        .filter(|&letter| !is_space(letter))
        .map(u32::from)
}

/// Splits a text into words. One punctuation mark is split off the end of each word, or else off
/// its start.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let cut = |word: &str| match word.as_bytes() {
        [_, .., last] if last.is_ascii_punctuation() => word.len() - 1,
        [first, _, ..] if first.is_ascii_punctuation() => 1,
        _ => 0,
    };
    text.split(is_space)
        .flat_map(move |word| <[&str; 2]>::from(word.split_at(cut(word))))
        .filter(|part| !part.is_empty())
}

/// A level holds one reference's n-grams of characters or of words.
struct Level {
    index: NgramIndex,
    length: usize,
    symbols: Vec<u32>,
}

impl Level {
    fn new(symbols: Vec<u32>, order: usize) -> Self {
        Self {
            index: NgramIndex::new([&symbols[..]].into_iter(), order),
            length: symbols.len(),
            symbols,
        }
    }

    fn measure(&mut self, hypothesis: impl Iterator<Item = u32>, statistics: &mut [f64]) {
        self.symbols.clear();
        self.symbols.extend(hypothesis);
        let mut matches = [0; HIGHEST_ORDER];
        self.index.count_matches(&self.symbols, &mut matches);
        for (order, triple) in statistics.chunks_mut(3).enumerate() {
            let [proposed, wanted] =
                [self.symbols.len(), self.length].map(|length| ngram_count(length, order));
            triple.copy_from_slice(&statistics_of_order(
                f64::from(matches[order]),
                proposed,
                wanted,
            ));
        }
    }
}

/// Returns the three statistics of one order. An order that the reference is too short for does not
/// count against the hypothesis.
fn statistics_of_order(matches: f64, proposed: f64, wanted: f64) -> [f64; 3] {
    [matches, if wanted > 0.0 { proposed } else { 0.0 }, wanted]
}

/// Averages precision and recall over the orders of which both texts have n-grams.
fn precision_and_recall(statistics: impl Iterator<Item = [f64; 3]>) -> (f64, f64) {
    let mut precisions = 0.0;
    let mut recalls = 0.0;
    let mut orders = 0.0;
    for [matches, proposed, wanted] in statistics.filter(|[_, a, b]| *a > 0.0 && *b > 0.0) {
        precisions += matches / proposed;
        recalls += matches / wanted;
        orders += 1.0;
    }
    (
        precisions / f64::max(orders, 1.0),
        recalls / f64::max(orders, 1.0),
    )
}

impl NgramMetric for Chrf {
    fn sequences(&self, texts: &[Cow<str>], _: &Preparation) -> Vec<Sequences> {
        let symbols = texts
            .iter()
            .map(|text| characters(text).collect())
            .collect();
        let mut sequences = vec![Sequences {
            symbols,
            order: self.character_order,
        }];
        if self.word_order > 0 {
            let mut vocabulary = Vocabulary::default();
            let symbols = texts
                .iter()
                .map(|text| words(text).map(|word| vocabulary.learn(word)).collect())
                .collect();
            sequences.push(Sequences {
                symbols,
                order: self.word_order,
            });
        }
        sequences
    }

    fn statistics(
        &self,
        matches: &[f64],
        hypothesis: &[f64],
        reference: &[f64],
        statistics: &mut [f64],
    ) {
        for (order, triple) in statistics.as_chunks_mut().0.iter_mut().enumerate() {
            *triple = statistics_of_order(matches[order], hypothesis[order], reference[order]);
        }
    }

    /// Computes both scores in one pass, since one text's precision is the other's recall.
    fn both_ways(&self, matches: &[f64], a: &[f64], b: &[f64], _: &mut [f64]) -> [f64; 2] {
        let (of_a, of_b) = precision_and_recall(
            matches
                .iter()
                .zip(a)
                .zip(b)
                .map(|((&matches, &a), &b)| [matches, a, b]),
        );
        [
            f_score(of_a, of_b, self.beta),
            f_score(of_b, of_a, self.beta),
        ]
    }
}

impl Metric for Chrf {
    fn width(&self) -> usize {
        3 * (self.character_order + self.word_order)
    }

    fn compares_words(&self) -> bool {
        false
    }

    fn of_ngrams(&self) -> Option<&dyn NgramMetric> {
        Some(self)
    }

    fn prepare<'a>(&'a self, segment: &Segment<'a>) -> Measure<'a> {
        best_reference(self, segment, |reference| {
            let mut vocabulary = Vocabulary::default();
            let mut character_level =
                Level::new(characters(reference.text).collect(), self.character_order);
            let mut word_level = None;
            if self.word_order > 0 {
                let tokens = words(reference.text).map(|word| vocabulary.learn(word));
                word_level = Some(Level::new(tokens.collect(), self.word_order));
            }
            move |hypothesis: PreparedText<'_>, statistics: &mut [f64]| {
                let (of_characters, of_words) = statistics.split_at_mut(3 * self.character_order);
                character_level.measure(characters(hypothesis.text), of_characters);
                if let Some(level) = &mut word_level {
                    level.measure(
                        words(hypothesis.text).map(|word| vocabulary.look_up(word)),
                        of_words,
                    );
                }
            }
        })
    }

    fn corpus(&self, sums: &[f64]) -> f64 {
        let (precision, recall) = precision_and_recall(sums.as_chunks().0.iter().copied());
        f_score(precision, recall, self.beta)
    }
}
