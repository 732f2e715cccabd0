//! This file fits text to the width of a terminal.

use std::path::Path;
use textwrap::{Options, WordSplitter};

pub const MAX_COLUMNS: usize = 100;
/// No line breaks at the spaces of these phrases, so that a number stays with its sign.
const UNBROKEN: [&str; 3] = ["p = ", "p < ", " ± "];
/// This letter stands for those spaces during wrapping. It is for private use, so no text has it.
const TIE: &str = "\u{e000}";

/// Breaks one fact into lines that fit the terminal, and indents all but the first.
pub fn wrap_fact(fact: &str) -> Vec<String> {
    wrap(fact, "  ")
}

/// Breaks a text at its spaces only, so that a path can still be copied.
pub fn wrap(text: &str, indent: &str) -> Vec<String> {
    let options = Options::new(MAX_COLUMNS)
        .subsequent_indent(indent)
        .break_words(false)
        .word_splitter(WordSplitter::NoHyphenation);
    let mut tied = text.to_owned();
    for phrase in UNBROKEN {
        tied = tied.replace(phrase, &phrase.replace(' ', TIE));
    }
    let lines = textwrap::wrap(&tied, options);
    lines.iter().map(|line| line.replace(TIE, " ")).collect()
}

/// Shortens a path that lies under the current folder.
pub fn from_current_folder(path: &Path) -> &Path {
    let current = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(current).unwrap_or(path)
}
