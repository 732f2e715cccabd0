//! This module reads files that have a line for each sentence, and checks their number of lines.

use super::{check_length, squeeze};
use crate::util::error::{Error, Result, refuse};
use crate::util::{files, limits};
use std::path::Path;

/// Reads the lines of a file, with their white space squeezed.
pub fn read_lines(path: &Path) -> Result<Vec<String>> {
    read_with(path, sentence)
}

pub fn sentence(line: &str) -> Result<String> {
    let text = squeeze(line);
    check_length(&text)?;
    Ok(text.into_owned())
}

pub(super) fn read_with(
    path: &Path,
    mut convert: impl FnMut(&str) -> Result<String>,
) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    files::for_each_line(path, |number, line| {
        if number > limits::SENTENCES {
            refuse!(
                format!(
                    "the file has more lines than the limit of {}",
                    limits::SENTENCES
                ),
                "use a smaller set of sentences"
            );
        }
        lines.push(convert(line)?);
        Ok(())
    })?;
    Ok(lines)
}

/// Counts the lines up to the last one that is not blank.
pub fn filled(lines: &[String]) -> usize {
    lines
        .iter()
        .rposition(|line| !line.is_empty())
        .map_or(0, |last| last + 1)
}

/// Drops the blank lines at the end, but keeps at least `count` lines. If more or fewer than
/// `count` lines remain, the error holds how many do.
pub(super) fn fit(mut lines: Vec<String>, count: usize) -> std::result::Result<Vec<String>, usize> {
    lines.truncate(filled(&lines).max(count));
    if lines.len() == count {
        Ok(lines)
    } else {
        Err(lines.len())
    }
}

pub(super) fn mismatch(file: &Path, count: usize, other: &Path, expected: usize) -> Error {
    Error::new(format!(
        "{} has {count} lines but {} has {expected}",
        file.display(),
        other.display()
    ))
    .remedy(
        "both need one line for each sentence, in the same order; look for a lost, split or added \
         line",
    )
}
