//! Sentences: reading them, preparing them for scoring, and numbering their words.

pub mod corpus;
pub mod edits;
pub mod preparation;
mod tokenizer;

pub use tokenizer::{Tokenizer, is_space};

use crate::error::{Result, refuse};
use crate::limits;
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// A word's number among the words of one sentence's references.
pub type Token = u32;

/// Words with single spaces between them. Only ASCII white space separates words.
pub fn squeeze(text: &str) -> Cow<'_, str> {
    let text = text.trim_ascii();
    let bytes = text.as_bytes();
    let untidy = |found, (&a, &b): (&u8, &u8)| found | (a < b' ') | (a == b' ') & (b == b' ');
    if bytes.iter().zip(bytes.iter().skip(1)).fold(false, untidy) {
        text.split_ascii_whitespace().collect::<Vec<_>>().join(" ").into()
    } else {
        text.into()
    }
}

pub fn word_count(text: &str) -> usize {
    text.split_ascii_whitespace().count()
}

pub fn check_length(text: &str) -> Result<()> {
    if text.len() > 2 * limits::TOKENS_PER_SENTENCE && word_count(text) > limits::TOKENS_PER_SENTENCE {
        refuse!("the sentence has {} tokens, past the limit of {}", word_count(text), limits::TOKENS_PER_SENTENCE;
            "put one sentence on each line, with LF or CRLF line ends");
    }
    Ok(())
}

/// Numbers the words of one sentence's references from 1. All other words are `UNKNOWN`:
/// metrics only compare hypothesis words with reference words, so no shared table is needed.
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

    /// For each token, whether it is known and more than punctuation.
    pub fn words(&self) -> Vec<bool> {
        let mut is_word = vec![false; self.size()];
        self.numbers.iter().for_each(|(text, &token)| is_word[token as usize] = text.contains(char::is_alphanumeric));
        is_word
    }

    /// One more than the highest token.
    pub fn size(&self) -> usize {
        self.numbers.len() + 1
    }
}
