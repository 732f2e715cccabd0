//! This file looks for signs that a script has saved something other than the sentences themselves.

use super::evidence::TextSample;
use crate::check::lists::plain::is_json;
use regex::Regex;
use std::sync::LazyLock;

/// This matches a letter beyond ASCII as JSON, Python's bytes and XML escape it. The XML codes
/// below 200 are left out, since Moses' tokeniser writes some of them.
static ESCAPED_LETTER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"\\u[0-9a-fA-F]{4}|\\x[c-f][0-9a-f]\\x|&#([2-9][0-9]{2}|[0-9]{4,});";
    Regex::new(pattern).expect("a fixed pattern")
});

/// This matches the bytes of one UTF-8 letter, read as Latin-1 or Windows-1252.
static GARBLED_LETTER: LazyLock<Regex> = LazyLock::new(|| {
    // Guillemets and the no-break space are left out, since they follow such letters in good text.
    let later_byte = r"[\x{80}-\x{9f}\x{a1}-\x{aa}\x{ac}-\x{ba}\x{bc}-\x{bf}]";
    let pattern = format!("[ÃÄÅÐÑ]{later_byte}|[à-é]{later_byte}{later_byte}|â€");
    Regex::new(&pattern).expect("a fixed pattern")
});

/// Fewer lines than this may start with rising numbers by chance.
const MIN_NUMBERED_LINES: usize = 5;

/// Tells whether a line is JSON, or a list, a dictionary or bytes as Python prints them.
pub(super) fn is_printed_value(text: &str) -> bool {
    let is_bytes = text.starts_with("b'") && text.ends_with('\'');
    is_bytes || is_json(text)
}

pub(super) fn has_escaped_letter(text: &str) -> bool {
    ESCAPED_LETTER.is_match(text)
}

/// Tells whether all letters beyond ASCII are escaped. An escape beside a letter that is not
/// escaped is the system's own slip.
pub(super) fn is_escaped(side: &TextSample) -> bool {
    side.has_habit(has_escaped_letter) && side.count(|text| !text.is_ascii()) == 0
}

pub(super) fn has_garbled_letter(text: &str) -> bool {
    GARBLED_LETTER.is_match(text)
}

/// Tells whether UTF-8 was read in another encoding and saved again. Byte-level pieces look the
/// same, but have a setting of their own.
pub(super) fn is_garbled(side: &TextSample) -> bool {
    side.has_habit(has_garbled_letter)
        && 2 * side.count(has_garbled_letter) > side.count(|text| !text.is_ascii())
        && side.subwords().is_none()
}

pub(super) fn leading_number(text: &str) -> Option<usize> {
    let digits = text.split(|mark: char| !mark.is_ascii_digit()).next()?;
    digits.parse().ok()
}

/// Tells whether the lines are numbered from 0 or 1, as in `1. text` or a table's `0,text`.
pub(super) fn is_numbered(side: &TextSample) -> bool {
    let numbers: Option<Vec<usize>> = side.0.iter().map(|text| leading_number(text)).collect();
    numbers.is_some_and(|numbers| {
        numbers.len() >= MIN_NUMBERED_LINES && numbers[0] <= 1 && numbers.is_sorted_by(|a, b| a < b)
    })
}
