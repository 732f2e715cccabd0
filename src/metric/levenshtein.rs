//! This file computes the edit distance to one reference by Myers' bit-parallel method (1999).

use crate::text::Token;
use std::ops::Range;

/// These are the places at which the distance rises and falls along 64 reference words, after some
/// prefix of the hypothesis.
#[derive(Clone, Copy)]
struct Steps {
    up: u64,
    down: u64,
}

impl Steps {
    const START: Self = Self {
        up: u64::MAX,
        down: 0,
    };

    /// Takes one more hypothesis word. `carry` comes in as the change of distance at the top of the
    /// block, and leaves as the change at its bottom.
    #[inline(always)]
    fn advance(&mut self, equal: u64, carry: &mut Self) {
        let vertical = equal | self.down;
        let equal = equal | carry.down;
        let horizontal = ((equal & self.up).wrapping_add(self.up) ^ self.up) | equal;
        let rises = self.down | !(horizontal | self.up);
        let falls = self.up & horizontal;
        let shifted_rises = rises << 1 | carry.up;
        let shifted_falls = falls << 1 | carry.down;
        *carry = Self {
            up: rises >> 63,
            down: falls >> 63,
        };
        *self = Self {
            up: shifted_falls | !(vertical | shifted_rises),
            down: shifted_rises & vertical,
        };
    }
}

pub struct Levenshtein {
    length: usize,
    blocks: usize,
    /// This has a bit for each reference position of each token.
    masks: Vec<u64>,
    /// This holds the steps after each prefix of the last hypothesis that `fill` was given.
    table: Vec<Steps>,
    scratch: Vec<Steps>,
}

#[inline(always)]
fn advance_all(column: &mut [Steps], masks: &[u64], token: Token) {
    let mut carry = Steps { up: 1, down: 0 };
    let masks = &masks[token as usize * column.len()..];
    for (steps, &equal) in column.iter_mut().zip(masks) {
        steps.advance(equal, &mut carry);
    }
}

#[inline(always)]
fn distance_at(column: &[Steps], hypothesis_words: usize, reference_words: usize) -> usize {
    let mut distance = hypothesis_words;
    for (block, steps) in column[..reference_words.div_ceil(64)].iter().enumerate() {
        let mask = u64::MAX >> (64 * (block + 1)).saturating_sub(reference_words);
        distance += (steps.up & mask).count_ones() as usize;
        distance -= (steps.down & mask).count_ones() as usize;
    }
    distance
}

/// Computes the distance in memory that is linear in the texts, by taking the reference 64 words at
/// a time.
pub fn distance_by_blocks(
    hypothesis: &[Token],
    reference: &[Token],
    vocabulary_size: usize,
) -> usize {
    let mut carries = vec![Steps { up: 1, down: 0 }; hypothesis.len()];
    let mut masks = vec![0; vocabulary_size];
    let mut column = Vec::new();
    for block in reference.chunks(64) {
        for (position, &token) in block.iter().enumerate() {
            masks[token as usize] |= 1 << position;
        }
        let mut steps = Steps::START;
        for (&token, carry) in hypothesis.iter().zip(&mut carries) {
            steps.advance(masks[token as usize], carry);
        }
        column.push(steps);
        for &token in block {
            masks[token as usize] = 0;
        }
    }
    distance_at(&column, hypothesis.len(), reference.len())
}

impl Levenshtein {
    pub fn new(reference: &[Token], vocabulary_size: usize) -> Self {
        let blocks = reference.len().div_ceil(64).max(1);
        let mut masks = vec![0; vocabulary_size * blocks];
        for (position, &token) in reference.iter().enumerate() {
            masks[token as usize * blocks + position / 64] |= 1 << (position % 64);
        }
        Self {
            length: reference.len(),
            blocks,
            masks,
            table: vec![Steps::START; blocks],
            scratch: Vec::new(),
        }
    }

    /// Computes the distance, and keeps the table that `between` and `sharing_prefix` read.
    #[inline(always)]
    pub fn fill(&mut self, hypothesis: &[Token]) -> usize {
        self.table.truncate(self.blocks);
        if let [mut steps] = self.table[..] {
            self.table.extend(hypothesis.iter().map(|&token| {
                advance_all(std::slice::from_mut(&mut steps), &self.masks, token);
                steps
            }));
        } else {
            for &token in hypothesis {
                let end = self.table.len();
                self.table.extend_from_within(end - self.blocks..);
                advance_all(&mut self.table[end..], &self.masks, token);
            }
        }
        self.between(hypothesis.len(), self.length)
    }

    /// Returns the distance between a prefix of the hypothesis that `fill` was given and a prefix
    /// of the reference.
    #[inline(always)]
    pub fn between(&self, hypothesis_words: usize, reference_words: usize) -> usize {
        distance_at(
            &self.table[hypothesis_words * self.blocks..],
            hypothesis_words,
            reference_words,
        )
    }

    /// Computes the distance of a hypothesis whose first `shared` words are those that `fill` was
    /// given.
    #[inline(always)]
    pub fn sharing_prefix(&mut self, hypothesis: &[Token], shared: usize) -> usize {
        let start = &self.table[shared * self.blocks..][..self.blocks];
        let mut single = [start[0]];
        // A reference of one block gets a loop of its own, whose state stays in registers.
        let column: &[Steps] = if self.blocks == 1 {
            for &token in &hypothesis[shared..] {
                advance_all(&mut single, &self.masks, token);
            }
            &single
        } else {
            start.clone_into(&mut self.scratch);
            for &token in &hypothesis[shared..] {
                advance_all(&mut self.scratch, &self.masks, token);
            }
            &self.scratch
        };
        distance_at(column, hypothesis.len(), self.length)
    }

    /// Computes the distance of a hypothesis that differs only in `changed` from the one that
    /// `fill` was given. The time follows the size of the change. `reversed` has the reversed
    /// reference, and was filled with the reversed hypothesis.
    pub fn sharing_ends(
        &mut self,
        hypothesis: &[Token],
        changed: Range<usize>,
        reversed: &Self,
    ) -> usize {
        self.table[changed.start * self.blocks..][..self.blocks].clone_into(&mut self.scratch);
        for &token in &hypothesis[changed.clone()] {
            advance_all(&mut self.scratch, &self.masks, token);
        }
        let rest = hypothesis.len() - changed.end;
        let behind = &reversed.table[rest * self.blocks..][..self.blocks];
        let step = |column: &[Steps], at: usize| {
            let Steps { up, down } = column[at / 64];
            (up >> (at % 64) & 1) as isize - (down >> (at % 64) & 1) as isize
        };
        // As in Hirschberg's method, the best cut of the reference gives the distance of the whole.
        let mut distance = (changed.end + reversed.between(rest, self.length)) as isize;
        let mut least = distance;
        for cut in 0..self.length {
            distance += step(&self.scratch, cut) - step(behind, self.length - 1 - cut);
            least = least.min(distance);
        }
        least as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::util::testing::seeded())]

        #[test]
        fn distance_equals_the_library(
            a in prop::collection::vec(0..4u32, 0..150),
            b in prop::collection::vec(0..4u32, 0..150),
        ) {
            let library = |a: &Vec<Token>, b: &Vec<Token>| strsim::generic_levenshtein(a, b);
            let mut levenshtein = Levenshtein::new(&b, 4);
            prop_assert_eq!(levenshtein.fill(&a), library(&a, &b));
            prop_assert_eq!(distance_by_blocks(&a, &b, 4), library(&a, &b));
            let half_a = a[..a.len() / 2].to_vec();
            let half_b = b[..b.len() / 2].to_vec();
            let of_halves = levenshtein.between(half_a.len(), half_b.len());
            prop_assert_eq!(of_halves, library(&half_a, &half_b));
            let changed = [half_a.clone(), half_b].concat();
            let from_prefix = levenshtein.sharing_prefix(&changed, half_a.len());
            prop_assert_eq!(from_prefix, library(&changed, &b));

            let backwards = |words: &[Token]| words.iter().rev().copied().collect::<Vec<_>>();
            let mut reversed = Levenshtein::new(&backwards(&b), 4);
            let mut changed = a.clone();
            let middle = a.len() / 3..a.len() / 2;
            reversed.fill(&backwards(&a));
            changed[middle.clone()].sort();
            let from_ends = levenshtein.sharing_ends(&changed, middle, &reversed);
            prop_assert_eq!(from_ends, library(&changed, &b));
        }
    }
}
