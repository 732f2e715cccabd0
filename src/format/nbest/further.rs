//! This file reads what follows the features and the total of an entry: alignments, a rescorer's
//! scores, or other text.

use super::features::{is_number, label, value};
use crate::util::error::Result;

pub const WORD_SCORES: &str = "WordScores=";

/// Tells whether a word is a link of an alignment: `0-0` for words, `0-1=2` for phrases, or
/// `0.9,0.1` for attention weights.
pub fn is_alignment(word: &str) -> bool {
    word.starts_with(|letter: char| letter.is_ascii_digit())
        && word
            .bytes()
            .all(|byte| byte.is_ascii_digit() || b"-=,.e".contains(&byte))
        && (word.contains('.') || !word.contains(','))
        && !is_number(word)
}

/// Splits a column of Marian's alignments or word scores from the named scores that its rescorer
/// has added.
pub fn split_off_scores(column: &str) -> (&str, &str) {
    let column = column.trim_ascii();
    let after_label = column.strip_prefix(WORD_SCORES).unwrap_or(column);
    let Some(label_end) = after_label.find("= ") else {
        return (column, "");
    };
    let label_start = after_label[..label_end]
        .rfind([' ', '\t'])
        .map_or(0, |space| space + 1);
    column.split_at(column.len() - after_label.len() + label_start)
}

/// Returns the column without the alignment or the word scores that it starts with.
pub fn after_alignment(column: &str) -> &str {
    let mut rest = column.trim_ascii();
    if rest.starts_with(WORD_SCORES) {
        return split_off_scores(rest).1;
    }
    // Most such columns hold nothing but a long alignment. To save reading every word, a column
    // that starts with a digit and ends in a link is taken to be an alignment throughout.
    let ends_in_alignment = rest
        .split_ascii_whitespace()
        .next_back()
        .is_some_and(is_alignment);
    if ends_in_alignment && rest.starts_with(|letter: char| letter.is_ascii_digit()) {
        return "";
    }
    while let Some(word) = rest
        .split_ascii_whitespace()
        .next()
        .filter(|word| is_alignment(word))
    {
        rest = rest[word.len()..].trim_ascii_start();
    }
    rest
}

fn assignment(word: &str) -> Option<(&str, &str)> {
    word.rsplit_once('=')
        .filter(|(name, number)| !name.is_empty() && is_number(number))
}

/// Tells whether the text is numbers, with or without names.
pub fn holds_scores(text: &str) -> bool {
    let is_value = |word: &str| is_number(word) || assignment(word).is_some();
    let mut words = text.split_ascii_whitespace();
    words.next_back().is_some_and(is_value)
        && words.all(|word| is_value(word) || label(word).is_some())
}

/// This names and counts the scores that a rescorer has appended to one entry, column after column.
#[derive(Default)]
pub struct AppendedScores {
    unnamed: usize,
    /// This counts the values that no entry may leave out, which are all but those written
    /// `name=value`.
    pub required: usize,
}

impl AppendedScores {
    /// Passes each score in the text to `add`. Numbers with no name become `appended_0`,
    /// `appended_1` and so on.
    pub fn parse(
        &mut self,
        text: &str,
        mut add: impl FnMut(&str, f32) -> Result<()>,
    ) -> Result<()> {
        let mut feature = None;
        let mut values = 0;
        for word in text.split_ascii_whitespace() {
            if let Some(name) = label(word) {
                feature = Some(name);
                values = 0;
            } else if let Some((name, number)) = assignment(word) {
                feature = None;
                add(name, value(number, name)?)?;
            } else {
                let name = match feature {
                    Some(name) if values == 0 => name.to_owned(),
                    Some(name) => format!("{name}_{values}"),
                    None => format!("appended_{}", self.unnamed),
                };
                if feature.is_none() {
                    self.unnamed += 1;
                }
                values += 1;
                self.required += 1;
                crate::format::check_dense(&name, self.required)?;
                add(&name, value(word, &name)?)?;
            }
        }
        Ok(())
    }
}
