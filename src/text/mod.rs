//! Sentences: reading them, preparing them for scoring, and numbering their words.

pub mod alignment;
pub mod corpus;
pub mod edits;
pub mod external_tokenizer;
mod forests;
pub mod preparation;
pub mod side_files;
mod subwords;
pub mod suitability;
mod tokenizer;
pub mod tree;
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
    // A fold with no early exit is vectorised, and nearly all text is tidy.
    let untidy = |found, (&a, &b): (&u8, &u8)| found | (a < b' ') | (a == b' ') & (b == b' ');
    if bytes.iter().zip(bytes.iter().skip(1)).fold(false, untidy) {
        text.split_ascii_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .into()
    } else {
        text.into()
    }
}

pub fn word_count(text: &str) -> usize {
    text.split_ascii_whitespace().count()
}

/// Whether a word is Moses' `|0-1|`, or the start of its longer form `|0-1,...|`.
pub fn starts_segment_marker(word: &str) -> bool {
    fn after_digits(text: &str) -> Option<&str> {
        Some(text.trim_start_matches(|letter: char| letter.is_ascii_digit()))
            .filter(|rest| rest.len() < text.len())
    }
    let after_span = || after_digits(after_digits(word.strip_prefix('|')?)?.strip_prefix('-')?);
    after_span().is_some_and(|rest| rest == "|" || rest.starts_with(','))
}

/// Metrics whose cost is more than linear have lower limits of their own, in tokens.
pub fn check_length(text: &str) -> Result<()> {
    if text.len() > limits::SENTENCE_BYTES {
        refuse!(
            format!(
                "the text has {} bytes, past the limit of {} MiB for a sentence or document",
                text.len(),
                limits::SENTENCE_BYTES >> 20
            ),
            "split it into shorter segments, the same in every file"
        );
    }
    Ok(())
}

/// The start of a text, of at most this many bytes.
pub fn first_bytes(text: &str, count: usize) -> &str {
    let end = (0..=count.min(text.len()))
        .rfind(|&at| text.is_char_boundary(at))
        .unwrap_or(0);
    &text[..end]
}
