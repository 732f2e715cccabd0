//! This file reads what a decoder's files show beside its n-best list: the printed translations,
//! and their encoding.

use crate::check::decoder::output::{
    check_encoding, note_printed_translations, prints_other_translations,
};
use crate::data::nbest::{Candidates, Entry, NbestList};
use crate::exec::attempt::Attempt;
use crate::format::nbest::without_segment_markers;
use crate::util::error::Result;
use crate::util::files;
use std::io::BufRead;
use std::path::{Path, PathBuf};

/// More printed text than this is a decoder's chatter, not one translation a line.
const MAX_PRINTED_BYTES: u64 = 1 << 26;

/// Gives the decoder's standard output, if it has one line for each of the `count` lines of its
/// input.
pub(super) fn printed_lines(attempt: &Attempt, count: usize) -> Option<Vec<String>> {
    let path = attempt.file("out");
    if std::fs::metadata(&path).ok()?.len() >= MAX_PRINTED_BYTES {
        return None;
    }
    let bytes = std::fs::read(&path).ok()?;
    let lines: Vec<String> = String::from_utf8_lossy(&bytes)
        .lines()
        .map(|line| line.trim_ascii().to_owned())
        .collect();
    (lines.len() == count).then_some(lines)
}

/// Gives a list with the line that was printed for each of these sentences, or `None` if the
/// printed lines are just the first entries of `list`. With `uses_mbr`, the decoder is known to
/// choose by MBR, so the printed lines are always given.
pub(super) fn printed_translations(
    list: &NbestList,
    sentences: &[usize],
    lines: &[String],
    uses_mbr: bool,
) -> Result<Option<NbestList>> {
    let texts: Vec<_> = lines
        .iter()
        .map(|line| without_segment_markers(line))
        .collect();
    let first_of = |sentence: usize| list.sentences[sentence].iter().next();
    let first_text = |sentence: usize| first_of(sentence).map_or("", |first| first.text);
    let pairs: Vec<(&str, &str)> = texts
        .iter()
        .zip(sentences)
        .map(|(text, &sentence)| (&**text, first_text(sentence)))
        .collect();
    if !uses_mbr && !prints_other_translations(&pairs) {
        return Ok(None);
    }
    note_printed_translations();
    let mut translations = list.with_sentences(vec![Candidates::default(); list.sentences.len()]);
    for (&(text, _), &sentence) in pairs.iter().zip(sentences) {
        let Some(first) = first_of(sentence) else {
            continue;
        };
        crate::text::check_length(text)?;
        // MBR looks at more hypotheses than the list may hold, so the printed text may be missing
        // from it. The text then borrows the first entry's features, which is harmless since no
        // weights are fitted on this list of translations.
        let listed = list.sentences[sentence]
            .iter()
            .find(|entry| entry.text == text);
        translations.sentences[sentence].push(listed.unwrap_or(Entry { text, ..first }));
    }
    Ok(Some(translations))
}

fn has_invalid_bytes(path: &Path) -> bool {
    let Ok(reader) = files::open(path) else {
        return false;
    };
    reader
        .split(b'\n')
        .map_while(std::io::Result::ok)
        .any(|line| std::str::from_utf8(&line).is_err())
}

/// Refuses a list that was read from these files of a decoder, if they are in another encoding than
/// UTF-8.
pub fn check_encoding_of(list: &NbestList, paths: &[PathBuf]) -> Result<()> {
    check_encoding(list, || paths.iter().any(|path| has_invalid_bytes(path)))
}
