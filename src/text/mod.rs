//! Sentences: reading them, preparing them for scoring, and numbering their words.

pub mod corpus;
pub mod edits;
pub mod preparation;
mod tokenizer;
mod vocabulary;

pub use tokenizer::{Tokenizer, is_space};
pub use vocabulary::{Numberer, Token, UNKNOWN, Vocabulary};

use crate::util::error::{Result, refuse};
use crate::util::limits;
use std::borrow::Cow;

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
