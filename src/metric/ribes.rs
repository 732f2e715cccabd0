//! RIBES (Isozaki et al. 2010). Statistics: the sentence's score, and 1 if it has a reference.

use super::occurrences::Occurrences;
use super::{Line, Measure, Metric, Options, Segment, best_reference};
use crate::error::Result;
use crate::text::{Token, UNKNOWN};

struct Ribes {
    alpha: f64,
    beta: f64,
}

pub fn build(options: &mut Options) -> Result<Box<dyn Metric>> {
    Ok(Box::new(Ribes {
        alpha: options.number("alpha", 0.25, 0.0..=10.0)?,
        beta: options.number("beta", 0.1, 0.0..=10.0)?,
    }))
}

/// The narrowest context on one side of a word that occurs once in both sentences.
#[derive(Clone, Copy)]
struct Anchor {
    width: u32,
    position: usize,
}

#[derive(Default)]
struct Aligner<'a> {
    reference: &'a [Token],
    vocabulary_size: usize,
    in_reference: Occurrences,
    in_hypothesis: Occurrences,
    anchors: Vec<Option<Anchor>>,
    /// The length of the current run of equal words on each diagonal.
    reference_runs: Vec<u32>,
    own_runs: Vec<u32>,
    positions: Vec<usize>,
}

impl Aligner<'_> {
    /// The reference position of each hypothesis word that has one.
    fn align(&mut self, hypothesis: &[Token]) -> &[usize] {
        self.in_hypothesis.index(hypothesis, self.vocabulary_size);
        self.anchors.clear();
        self.anchors.resize(hypothesis.len(), None);
        self.reference_runs.resize(hypothesis.len() + self.reference.len(), 0);
        self.own_runs.resize(2 * hypothesis.len(), 0);
        let ambiguous = (0..hypothesis.len()).fold(false, |found, word| found | self.anchor(hypothesis, word, -1));
        if ambiguous {
            (0..hypothesis.len()).rev().for_each(|word| _ = self.anchor(hypothesis, word, 1));
        }
        self.positions.clear();
        self.positions.extend(self.anchors.iter().flatten().map(|anchor| anchor.position));
        &self.positions
    }

    /// A context is unique once it is longer than its second best match in the reference and its
    /// best other match in the hypothesis. Tells whether the word occurs more than once in either.
    fn anchor(&mut self, hypothesis: &[Token], word: usize, side: isize) -> bool {
        let token = hypothesis[word];
        if token == UNKNOWN {
            return false;
        }
        let neighbour = |tokens: &[Token], position: usize| tokens.get(position.wrapping_add_signed(side)).copied();
        let context = neighbour(hypothesis, word).filter(|&token| token != UNKNOWN);
        let extend = |runs: &mut [u32], tokens: &[Token], position: usize| {
            let run = &mut runs[position + hypothesis.len() - word - 1];
            *run = if context.is_some() && context == neighbour(tokens, position) { *run + 1 } else { 1 };
            *run
        };
        let (mut longest, mut position, mut rival) = (0, 0, 0);
        for candidate in self.in_reference.of(token) {
            let run = extend(&mut self.reference_runs, self.reference, candidate);
            rival = rival.max(run.min(longest));
            if run > longest {
                (longest, position) = (run, candidate);
            }
        }
        for other in self.in_hypothesis.of(token).filter(|&other| other != word) {
            rival = rival.max(extend(&mut self.own_runs, hypothesis, other));
        }
        if longest > rival && self.anchors[word].is_none_or(|left| rival + 1 < left.width) {
            self.anchors[word] = Some(Anchor { width: rival + 1, position });
        }
        rival > 0
    }
}

impl Ribes {
    fn score(&self, positions: &[usize], length: usize, reference_length: usize) -> f64 {
        let aligned = positions.len();
        let ascending_from =
            |index: usize| positions[index + 1..].iter().filter(|&&later| positions[index] < later).count();
        let order = match aligned {
            1 if reference_length == 1 => 1.0,
            0 | 1 => return 0.0,
            _ => (0..aligned).map(ascending_from).sum::<usize>() as f64 / (aligned * (aligned - 1) / 2) as f64,
        };
        let log_penalty = (1.0 - reference_length as f64 / length as f64).min(0.0);
        order * (self.alpha * (aligned as f64 / length as f64).ln() + self.beta * log_penalty).exp()
    }
}

impl Metric for Ribes {
    fn width(&self) -> usize {
        2
    }

    fn prepare<'a>(&'a self, segment: &Segment<'a>) -> Measure<'a> {
        best_reference(self, segment, |reference| {
            let mut aligner =
                Aligner { reference: reference.tokens, vocabulary_size: segment.vocabulary_size, ..Aligner::default() };
            aligner.in_reference.index(reference.tokens, segment.vocabulary_size);
            let reference_length = reference.tokens.len();
            move |hypothesis: Line<'_>, statistics: &mut [f64]| {
                statistics[0] = self.score(aligner.align(hypothesis.tokens), hypothesis.tokens.len(), reference_length);
                statistics[1] = f64::from(reference_length > 0);
            }
        })
    }

    fn corpus(&self, sums: &[f64]) -> f64 {
        if sums[1] > 0.0 { sums[0] / sums[1] } else { 0.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn align_by_definition(hypothesis: &[Token], reference: &[Token], word: usize) -> Option<usize> {
        let places = |text: &[Token], ngram: &[Token]| -> Vec<usize> {
            (0..text.len()).filter(|&at| text[at..].starts_with(ngram)).collect()
        };
        let contexts = (0..hypothesis.len()).flat_map(|extra| [(word.wrapping_sub(extra), word), (word, word + extra)]);
        contexts.into_iter().find_map(|(start, last)| {
            let ngram = hypothesis.get(start..=last)?;
            let found = places(reference, ngram);
            (found.len() == 1 && places(hypothesis, ngram).len() == 1).then(|| found[0] + word - start)
        })
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn alignment_follows_the_definition(
            hypotheses in prop::collection::vec(prop::collection::vec(0..4u32, 0..14), 3),
            reference in prop::collection::vec(1..4u32, 0..14),
        ) {
            let mut aligner = Aligner { reference: &reference, vocabulary_size: 4, ..Aligner::default() };
            aligner.in_reference.index(&reference, 4);
            for hypothesis in hypotheses {
                let expected: Vec<usize> = (0..hypothesis.len()).filter_map(|word| align_by_definition(&hypothesis, &reference, word)).collect();
                prop_assert_eq!(aligner.align(&hypothesis), expected);
            }
        }
    }
}
