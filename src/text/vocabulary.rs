//! This file turns words into numbers, which the metrics compare faster than text.

use rustc_hash::FxHashMap;

/// A token is a word's number among the words of one sentence's references.
pub type Token = u32;

/// A vocabulary numbers the words of one sentence's references from 1. All other words are
/// `UNKNOWN`: metrics only compare hypothesis words with reference words, so no shared table is
/// needed.
#[derive(Default)]
pub struct Vocabulary<'a> {
    numbers: FxHashMap<&'a str, Token>,
}

pub const UNKNOWN: Token = 0;

impl<'a> Vocabulary<'a> {
    pub fn learn(&mut self, word: &'a str) -> Token {
        let next = self.numbers.len() as Token + 1;
        *self.numbers.entry(word).or_insert(next)
    }

    pub fn look_up(&self, word: &str) -> Token {
        self.numbers.get(word).copied().unwrap_or(UNKNOWN)
    }

    /// Returns one more than the highest token.
    pub fn size(&self) -> usize {
        self.numbers.len() + 1
    }
}

/// Words shorter than this many bytes are compared as one number.
const WINDOW: usize = size_of::<u128>();
/// 256 slots keep the few dozen words of a sentence mostly apart, and fit the first-level cache.
const SLOT_BITS: u32 = 8;

/// This numbers the words of many texts. The hypotheses of a sentence repeat a few dozen words, so
/// each short word is found, cut out and recognised as one number, without a loop over its bytes.
pub struct Numberer<'a> {
    vocabulary: &'a Vocabulary<'a>,
    /// Each short word that was seen lately is kept with its token, in the slot that its bytes
    /// choose.
    recent: Vec<(u128, Token)>,
    padded: Vec<u8>,
    tokens: Vec<Token>,
}

impl<'a> Numberer<'a> {
    pub fn new(vocabulary: &'a Vocabulary<'a>) -> Self {
        Self {
            vocabulary,
            recent: vec![(0, UNKNOWN); 1 << SLOT_BITS],
            padded: Vec::new(),
            tokens: Vec::new(),
        }
    }

    /// Splits a text at ASCII white space, and returns the token of each word.
    pub fn number(&mut self, text: &str) -> &[Token] {
        const EACH_BYTE: u128 = u128::MAX / 0xff;
        self.tokens.clear();
        self.padded.clear();
        self.padded.extend_from_slice(text.as_bytes());
        self.padded.extend_from_slice(&[b' '; WINDOW]);
        let mut at = 0;
        while at < text.len() {
            let window = u128::from_le_bytes(*self.padded[at..].first_chunk().expect("padded"));
            // This marks the bytes below 0x21 in one step. The lowest bit that is set in `ends` is
            // the top bit of the window's first space or control character, where the word ends.
            let ends = window.wrapping_sub(0x21 * EACH_BYTE) & !window & (0x80 * EACH_BYTE);
            let mut length = ends.trailing_zeros() as usize / 8;
            if (1..WINDOW).contains(&length) && self.padded[at + length] == b' ' {
                let word = window & ((ends ^ (ends - 1)) >> 8);
                // Fibonacci hashing: the factor is 2^64 over the golden ratio.
                let mixed = (word as u64 ^ (word >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                let slot = &mut self.recent[(mixed >> (u64::BITS - SLOT_BITS)) as usize];
                if slot.0 != word {
                    *slot = (word, self.vocabulary.look_up(&text[at..at + length]));
                }
                self.tokens.push(slot.1);
            } else {
                length = self.padded[at..]
                    .iter()
                    .take_while(|byte| !byte.is_ascii_whitespace())
                    .count();
                if length > 0 {
                    self.tokens
                        .push(self.vocabulary.look_up(&text[at..at + length]));
                }
            }
            at += length + 1;
        }
        &self.tokens
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const TEXT: &str = "([a!語]{1,2} |[ab!é語]{5,18} |[ \t\x01\x0b\u{a0}a]){0,12}a?";

    proptest! {
        #![proptest_config(crate::util::testing::seeded())]

        #[test]
        fn the_numberer_agrees_with_splitting_and_looking_up(
            texts in prop::collection::vec(TEXT, 2..6),
        ) {
            let mut vocabulary = Vocabulary::default();
            for word in texts[0].split_ascii_whitespace() {
                vocabulary.learn(word);
            }
            let mut numberer = Numberer::new(&vocabulary);
            for text in texts.iter().cycle().take(2 * texts.len()) {
                let words = text.split_ascii_whitespace();
                let expected: Vec<Token> = words.map(|word| vocabulary.look_up(word)).collect();
                prop_assert_eq!(numberer.number(text), expected);
            }
        }
    }
}
