//! Moses' `-report-segmentation` and `-report-segmentation-enriched` put marks into a hypothesis.
//! This file takes them out.

use crate::text::{squeeze, starts_segment_marker};
use std::borrow::Cow;

/// Returns the text with single spaces, and without `|0-1|` or `|0-1,wa=0-0 1-1,total=-2, LM0=
/// -4|`.
pub fn without_segment_markers(text: &str) -> Cow<'_, str> {
    if memchr::memchr(b'|', text.as_bytes()).is_none() {
        return squeeze(text);
    }
    let words: Vec<&str> = text.split_ascii_whitespace().collect();
    let last_end = words.iter().rposition(|word| word.ends_with('|'));
    let mut kept = Vec::with_capacity(words.len());
    let mut in_marker = false;
    for (position, &word) in words.iter().enumerate() {
        // A marker that never ends is text.
        if starts_segment_marker(word) && Some(position) <= last_end {
            in_marker = true;
        }
        if !in_marker {
            kept.push(word);
        }
        if word.ends_with('|') {
            in_marker = false;
        }
    }
    kept.join(" ").into()
}
