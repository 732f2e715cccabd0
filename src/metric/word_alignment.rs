//! This file computes the word alignment of RIBES. A word is aligned by the narrowest context of it
//! that occurs exactly once in both sentences. If a left and a right context are equally narrow,
//! the left one counts.

use super::occurrences::Occurrences;
use crate::text::{Token, UNKNOWN};

/// In a sentence of up to this many words, a set of positions fits in one `u64`, with a bit for
/// each position.
const SHORT: usize = u64::BITS as usize;

pub struct Aligner<'a> {
    /// Each token has a mask here, with a bit set for each position at which it occurs in the
    /// reference. A reference of more than `SHORT` words has no such table.
    in_reference: Option<Vec<u64>>,
    in_hypothesis: Vec<u64>,
    by_runs: RunAligner<'a>,
    positions: Vec<usize>,
}

fn mark_positions(tokens: &[Token], masks: &mut [u64]) {
    masks.fill(0);
    for (position, &token) in tokens.iter().enumerate() {
        masks[token as usize] |= 1 << position;
    }
}

impl<'a> Aligner<'a> {
    pub fn new(reference: &'a [Token], vocabulary_size: usize) -> Self {
        let mut by_runs = RunAligner {
            reference,
            vocabulary_size,
            ..RunAligner::default()
        };
        by_runs.in_reference.index(reference, vocabulary_size);
        let mut in_reference = None;
        if reference.len() <= SHORT {
            let mut masks = vec![0; vocabulary_size];
            mark_positions(reference, &mut masks);
            in_reference = Some(masks);
        }
        Self {
            in_reference,
            in_hypothesis: vec![0; vocabulary_size],
            by_runs,
            positions: Vec::new(),
        }
    }

    /// Returns the reference position of each hypothesis word that can be aligned.
    #[inline(always)]
    pub fn align(&mut self, hypothesis: &[Token]) -> &[usize] {
        self.positions.clear();
        let in_reference = match &self.in_reference {
            Some(masks) if hypothesis.len() <= SHORT => masks,
            _ => {
                self.by_runs.align(hypothesis, &mut self.positions);
                return &self.positions;
            }
        };
        mark_positions(hypothesis, &mut self.in_hypothesis);
        let places = |word: usize| {
            hypothesis.get(word).map_or([0; 2], |&token| {
                [
                    in_reference[token as usize],
                    self.in_hypothesis[token as usize],
                ]
            })
        };
        let is_unique = |[theirs, own]: [u64; 2]| theirs.is_power_of_two() & own.is_power_of_two();
        self.positions.resize(hypothesis.len(), 0);
        let mut aligned = 0;
        for word in 0..hypothesis.len() {
            // `left` holds two masks, one for the reference and one for the hypothesis. They mark
            // where the word occurs together with the `reach` words before it. `right` does the
            // same for the words after it.
            let mut left = places(word);
            let mut right = places(word);
            let mut reach = 0;
            while (left[0] | right[0] != 0) & !is_unique(left) & !is_unique(right)
                && reach + 1 < SHORT
            {
                reach += 1;
                let before = places(word.wrapping_sub(reach));
                let after = places(word + reach);
                left = [0, 1].map(|text| left[text] & before[text] << reach);
                right = [0, 1].map(|text| right[text] & after[text] >> reach);
            }
            self.positions[aligned] =
                if is_unique(left) { left[0] } else { right[0] }.trailing_zeros() as usize;
            aligned += usize::from(is_unique(left) | is_unique(right));
        }
        &self.positions[..aligned]
    }
}

/// This is the narrowest context on one side of a word that occurs once in both sentences.
#[derive(Clone, Copy)]
struct UniqueContext {
    width: u32,
    position: usize,
}

/// This aligner takes sentences of any length. Its time grows with the number of pairs of equal
/// words.
#[derive(Default)]
struct RunAligner<'a> {
    reference: &'a [Token],
    vocabulary_size: usize,
    in_reference: Occurrences,
    in_hypothesis: Occurrences,
    anchors: Vec<Option<UniqueContext>>,
    /// These hold the length of the current run of equal words on each diagonal of the comparison
    /// with the reference, and of the hypothesis with itself.
    reference_runs: Vec<u32>,
    own_runs: Vec<u32>,
}

impl RunAligner<'_> {
    fn align(&mut self, hypothesis: &[Token], positions: &mut Vec<usize>) {
        self.in_hypothesis.index(hypothesis, self.vocabulary_size);
        self.anchors.clear();
        self.anchors.resize(hypothesis.len(), None);
        self.reference_runs
            .resize(hypothesis.len() + self.reference.len(), 0);
        self.own_runs.resize(2 * hypothesis.len(), 0);
        let mut is_ambiguous = false;
        for word in 0..hypothesis.len() {
            is_ambiguous |= self.anchor(hypothesis, word, -1);
        }
        if is_ambiguous {
            for word in (0..hypothesis.len()).rev() {
                self.anchor(hypothesis, word, 1);
            }
        }
        positions.extend(self.anchors.iter().flatten().map(|anchor| anchor.position));
    }

    /// Looks for a word's unique context on one side, which is -1 for the left and 1 for the right.
    /// A context is unique once it is longer than its second best match in the reference and its
    /// best other match in the hypothesis. Returns whether the word occurs more than once in
    /// either.
    fn anchor(&mut self, hypothesis: &[Token], word: usize, side: isize) -> bool {
        let token = hypothesis[word];
        if token == UNKNOWN {
            return false;
        }
        let neighbour = |tokens: &[Token], position: usize| {
            tokens.get(position.wrapping_add_signed(side)).copied()
        };
        let context = neighbour(hypothesis, word).filter(|&token| token != UNKNOWN);
        let extend = |runs: &mut [u32], tokens: &[Token], position: usize| {
            let run = &mut runs[position + hypothesis.len() - word - 1];
            *run = if context.is_some() && context == neighbour(tokens, position) {
                *run + 1
            } else {
                1
            };
            *run
        };
        let mut longest = 0;
        let mut position = 0;
        let mut rival = 0;
        for candidate in self.in_reference.of(token) {
            let run = extend(&mut self.reference_runs, self.reference, candidate);
            rival = rival.max(run.min(longest));
            if run > longest {
                longest = run;
                position = candidate;
            }
        }
        for other in self.in_hypothesis.of(token).filter(|&other| other != word) {
            rival = rival.max(extend(&mut self.own_runs, hypothesis, other));
        }
        if longest > rival && self.anchors[word].is_none_or(|left| rival + 1 < left.width) {
            self.anchors[word] = Some(UniqueContext {
                width: rival + 1,
                position,
            });
        }
        rival > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn align_by_definition(
        hypothesis: &[Token],
        reference: &[Token],
        word: usize,
    ) -> Option<usize> {
        let places = |text: &[Token], ngram: &[Token]| -> Vec<usize> {
            (0..text.len())
                .filter(|&at| text[at..].starts_with(ngram))
                .collect()
        };
        let contexts = (0..hypothesis.len())
            .flat_map(|extra| [(word.wrapping_sub(extra), word), (word, word + extra)]);
        contexts.into_iter().find_map(|(start, last)| {
            let ngram = hypothesis.get(start..=last)?;
            let found = places(reference, ngram);
            (found.len() == 1 && places(hypothesis, ngram).len() == 1)
                .then(|| found[0] + word - start)
        })
    }

    /// Draws a sentence that is either a few words long, or about `SHORT` words long, which is
    /// where the aligner changes its method.
    fn sentence(lowest: Token) -> impl Strategy<Value = Vec<Token>> {
        let of_length = |lengths: std::ops::Range<usize>| prop::collection::vec(lowest..4, lengths);
        prop_oneof![of_length(0..14), of_length(62..67)]
    }

    proptest! {
        #![proptest_config(crate::util::testing::seeded())]

        #[test]
        fn alignment_follows_the_definition(
            hypotheses in prop::collection::vec(sentence(0), 3),
            reference in sentence(1),
        ) {
            let mut aligner = Aligner::new(&reference, 4);
            for hypothesis in hypotheses {
                let expected: Vec<usize> = (0..hypothesis.len())
                    .filter_map(|word| align_by_definition(&hypothesis, &reference, word))
                    .collect();
                let mut by_runs = Vec::new();
                aligner.by_runs.align(&hypothesis, &mut by_runs);
                prop_assert_eq!(&by_runs, &expected);
                let uses = |position| expected.iter().filter(|other| *other == position).count();
                prop_assert!(expected.iter().all(|position| uses(position) <= 2));
                prop_assert_eq!(aligner.align(&hypothesis), expected);
            }
        }
    }
}
