//! This file holds small operations on the words and the length of one sentence.

use crate::util::error::{Result, refuse};
use crate::util::limits;
use std::borrow::Cow;

/// Trims a text, and leaves single spaces between its words. Only ASCII white space separates
/// words.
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

/// Tells whether a word is Moses' `|0-1|`, or the start of its longer form `|0-1,...|`.
pub fn starts_segment_marker(word: &str) -> bool {
    fn after_digits(text: &str) -> Option<&str> {
        Some(text.trim_start_matches(|letter: char| letter.is_ascii_digit()))
            .filter(|rest| rest.len() < text.len())
    }
    let after_span = || after_digits(after_digits(word.strip_prefix('|')?)?.strip_prefix('-')?);
    after_span().is_some_and(|rest| rest == "|" || rest.starts_with(','))
}

/// Refuses a text that is too long for any metric. Metrics whose cost is more than linear also have
/// lower limits of their own, in tokens.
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

/// Returns the longest start of a text that has at most `count` bytes.
pub fn first_bytes(text: &str, count: usize) -> &str {
    let end = (0..=count.min(text.len()))
        .rfind(|&at| text.is_char_boundary(at))
        .unwrap_or(0);
    &text[..end]
}
