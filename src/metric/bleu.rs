//! This file computes BLEU (Papineni et al. 2002). The statistics are the matches and the n-grams
//! of each order, and then the reference length.

use super::definition::{NgramMetric, Sequences};
use super::ngrams::{NgramIndex, ngram_count};
use super::{Measure, Metric, Parameters, Segment};
use crate::data::matrix::{Columns, exp_negative, vectorised};
use crate::text::Vocabulary;
use crate::text::preparation::Preparation;
use crate::util::error::Result;
use std::borrow::Cow;
use std::ops::Range;

/// N-grams of up to this length count, as in the paper.
const ORDER: usize = 4;
/// These are the columns of the hypothesis length, which is its count of unigrams, and of the
/// reference length.
const LENGTH: usize = 1;
const REFERENCE_LENGTH: usize = 2 * ORDER;
/// The brevity penalty has a corner where the output is as long as the reference. To be
/// differentiable, `smooth` rounds that corner over this share of the length, which lowers BLEU by
/// at most 0.35%.
const CORNER: f64 = 0.005;

#[derive(Clone, Copy)]
enum BleuSmoothing {
    /// One is added to every count, as in Moses' BLEU+1.
    AddOne,
    /// One is added to the counts of all orders but the first (Lin and Och 2004).
    AddOneAboveUnigrams,
    /// An order with no match gets a fraction of one, as in NIST's mteval and sacreBLEU's `exp`.
    Halving,
    /// `Halving` applies to a corpus too, as it does by default in sacreBLEU.
    HalvingEverywhere,
    None,
}

#[derive(Clone, Copy)]
enum ReferenceLength {
    Closest,
    Shortest,
    Average,
}

struct Bleu {
    smoothing: BleuSmoothing,
    reference_length: ReferenceLength,
    /// This many words are added to a sentence's reference length, since BLEU+1 favours short
    /// output (Nakov et al. 2012).
    pad: f64,
}

pub fn build(parameters: &mut Parameters) -> Result<Box<dyn Metric>> {
    use {BleuSmoothing::*, ReferenceLength::*};
    Ok(Box::new(Bleu {
        smoothing: parameters.choice(
            "smooth",
            &[
                ("add1", AddOne),
                ("lin-och", AddOneAboveUnigrams),
                ("exp", Halving),
                ("sacrebleu", HalvingEverywhere),
                ("none", None),
            ],
        )?,
        reference_length: parameters.choice(
            "reflen",
            &[
                ("closest", Closest),
                ("shortest", Shortest),
                ("average", Average),
            ],
        )?,
        pad: parameters.number("pad", 0.0, 0.0..=100.0)?,
    }))
}

fn mean_precision(sums: &[f64], added: impl Fn(usize) -> f64) -> f64 {
    let product = |offset: usize| {
        (0..ORDER)
            .map(|n| sums[2 * n + offset] + added(n))
            .product::<f64>()
    };
    if product(0) > 0.0 {
        (product(0) / product(1)).sqrt().sqrt()
    } else {
        0.0
    }
}

/// Computes the mean precision when the first order with no match counts half a match, the next a
/// quarter, and so on. Orders that are longer than the sentence are left out.
fn halving_precision(statistics: &[f64]) -> f64 {
    let mut stand_in = 1.0;
    let orders = statistics[..2 * ORDER]
        .chunks(2)
        .filter(|pair| pair[1] > 0.0);
    let logs: Vec<f64> = orders
        .map(|pair| {
            let mut matches = pair[0];
            if matches <= 0.0 {
                stand_in /= 2.0;
                matches = stand_in;
            }
            (matches / pair[1]).ln()
        })
        .collect();
    if statistics[0] > 0.0 {
        (logs.iter().sum::<f64>() / logs.len() as f64).exp()
    } else {
        0.0
    }
}

fn brevity_penalty(length: f64, reference_length: f64) -> f64 {
    if length == 0.0 {
        0.0
    } else if length >= reference_length {
        1.0
    } else {
        (1.0 - reference_length / length).exp()
    }
}

impl NgramMetric for Bleu {
    fn sequences(&self, texts: &[Cow<str>], preparation: &Preparation) -> Vec<Sequences> {
        let split: Vec<Cow<str>> = texts
            .iter()
            .map(|text| preparation.split_words(text))
            .collect();
        let mut vocabulary = Vocabulary::default();
        let symbols = split.iter().map(|text| {
            text.split_ascii_whitespace()
                .map(|word| vocabulary.learn(word))
                .collect()
        });
        vec![Sequences {
            symbols: symbols.collect(),
            order: ORDER,
        }]
    }

    fn statistics(
        &self,
        matches: &[f64],
        hypothesis: &[f64],
        reference: &[f64],
        statistics: &mut [f64],
    ) {
        for n in 0..ORDER {
            statistics[2 * n] = matches[n];
            statistics[2 * n + 1] = hypothesis[n];
        }
        statistics[REFERENCE_LENGTH] = reference[0];
    }
}

impl Metric for Bleu {
    fn width(&self) -> usize {
        2 * ORDER + 1
    }

    fn has_brevity_penalty(&self) -> bool {
        true
    }

    fn reference_length_column(&self) -> Option<usize> {
        Some(REFERENCE_LENGTH)
    }

    fn of_ngrams(&self) -> Option<&dyn NgramMetric> {
        Some(self)
    }

    fn prepare<'a>(&'a self, segment: &Segment<'a>) -> Measure<'a> {
        let references = segment.references;
        let mut index = NgramIndex::new(references.iter().map(|reference| reference.tokens), ORDER);
        Box::new(move |hypothesis, statistics| {
            let length = hypothesis.tokens.len();
            let mut matches = [0; ORDER];
            index.count_matches(hypothesis.tokens, &mut matches);
            for n in 0..ORDER {
                statistics[2 * n] = f64::from(matches[n]);
                statistics[2 * n + 1] = ngram_count(length, n);
            }
            let lengths = references.iter().map(|reference| reference.tokens.len());
            statistics[REFERENCE_LENGTH] = match self.reference_length {
                ReferenceLength::Closest => lengths
                    .min_by_key(|&other| (other.abs_diff(length), other))
                    .unwrap_or(0),
                ReferenceLength::Shortest => lengths.min().unwrap_or(0),
                ReferenceLength::Average => lengths.sum::<usize>() / references.len(),
            } as f64;
        })
    }

    fn corpus(&self, sums: &[f64]) -> f64 {
        let mut precision = mean_precision(sums, |_| 0.0);
        // A corpus too short for an order still scores 0.
        if precision == 0.0
            && matches!(self.smoothing, BleuSmoothing::HalvingEverywhere)
            && sums[2 * ORDER - 1] > 0.0
        {
            precision = halving_precision(sums);
        }
        precision * brevity_penalty(sums[LENGTH], sums[REFERENCE_LENGTH])
    }

    fn sentence(&self, statistics: &[f64]) -> f64 {
        let precision = match self.smoothing {
            BleuSmoothing::AddOne => mean_precision(statistics, |_| 1.0),
            BleuSmoothing::AddOneAboveUnigrams => mean_precision(statistics, |n| f64::from(n > 0)),
            BleuSmoothing::Halving | BleuSmoothing::HalvingEverywhere => {
                halving_precision(statistics)
            }
            BleuSmoothing::None => mean_precision(statistics, |_| 0.0),
        };
        precision * brevity_penalty(statistics[LENGTH], statistics[REFERENCE_LENGTH] + self.pad)
    }

    fn smooth(&self, sums: &[f64]) -> f64 {
        let too_short = sums[REFERENCE_LENGTH] / sums[LENGTH].max(1e-9) - 1.0;
        let rounded = too_short.max(0.0) + CORNER * (-too_short.abs() / CORNER).exp().ln_1p();
        // The small addend keeps a gradient where an order has no match yet.
        mean_precision(sums, |_| 0.1) * (-rounded).exp()
    }

    /// Does what the trait's own method does, but is vectorised, since MIRA spends nearly all its
    /// time here.
    fn add_gains_in_context(
        &self,
        background: &[f64],
        rows: &Columns,
        own: Range<usize>,
        weight: f64,
        gains: &mut [f32],
    ) {
        // MIRA decays the background statistics, and a fast decay can take one to 0. The
        // computation below needs them positive, so each gets a floor.
        let base: [f32; 2 * ORDER + 1] = std::array::from_fn(|k| background[k].max(1e-6) as f32);
        let alone = self.corpus(background) as f32;
        let weight = weight as f32;
        vectorised(
            #[inline(always)]
            move || {
                // The columns are cut to length here, or the compiler would keep the bounds checks
                // and not vectorise.
                let count = gains.len();
                let mut columns = [&[][..]; 2 * ORDER + 1];
                for (k, column) in columns.iter_mut().enumerate() {
                    *column = &rows.column(own.start + k)[..count];
                }
                // Local copies can stay in registers while the loop writes to `gains`.
                let base = base;
                let alone = alone;
                let weight = weight;
                for (row, gain) in gains.iter_mut().enumerate() {
                    let sum = |k: usize| base[k] + columns[k][row];
                    let precision = (sum(0) * sum(2) * sum(4) * sum(6)
                        / (sum(1) * sum(3) * sum(5) * sum(7)))
                    .sqrt()
                    .sqrt();
                    let penalty = exp_negative(1.0 - sum(REFERENCE_LENGTH) / sum(LENGTH));
                    *gain += weight * (precision * penalty - alone);
                }
            },
        );
    }
}
