//! This file finds the faults that show in the references alone, before anything is translated.

use super::checks::{BLANK_REFERENCES, COLUMNS, Finding, IDS, MARKUP};
use super::evidence::TextSample;
use crate::text::corpus::Corpus;
use crate::util::error::{Result, excerpt};
use std::collections::BTreeSet;
use std::path::Path;

/// Checks the references. `path` is that of their first file, which the messages name.
pub fn check_references(corpus: &Corpus, path: &Path, only_warns: bool) -> Result<()> {
    if !corpus.annotations.is_empty() {
        return Ok(());
    }
    let side = TextSample::of_references(corpus);
    let has_source = |sentence: usize| !corpus.source(sentence).is_empty();
    for finding in columns(corpus) {
        finding.judge(only_warns)?;
    }
    let findings = [
        subword_marks(&side),
        ids(&side, "references"),
        blank_references(corpus, has_source),
    ];
    for finding in findings.into_iter().flatten() {
        finding
            .judge(only_warns)
            .map_err(|error| error.in_file(path))?;
    }
    Ok(())
}

pub(super) fn columns(corpus: &Corpus) -> impl Iterator<Item = Finding> {
    corpus.columns.iter().map(|file| {
        let problem = format!(
            "{}: most lines have {}, and their columns count as one sentence",
            file.path.display(),
            file.separator
        );
        Finding::new(&COLUMNS, problem, file.remedy)
    })
}

pub(super) fn subword_marks(references: &TextSample) -> Option<Finding> {
    let problem = format!(
        "the references hold subword marks ({}), so pieces count as words",
        references.subwords()?.mark()
    );
    Some(Finding::new(&MARKUP, problem, "give --refs the plain text"))
}

/// Finds too many blank references among the sentences that pass `has_text`. The others do not
/// count, since a source or a translation may be blank too, as between documents.
pub(super) fn blank_references(
    corpus: &Corpus,
    has_text: impl Fn(usize) -> bool,
) -> Option<Finding> {
    let sentences: Vec<usize> = (0..corpus.len())
        .filter(|&sentence| has_text(sentence))
        .collect();
    let blank: Vec<usize> = sentences
        .iter()
        .copied()
        .filter(|&sentence| corpus.references[sentence].is_empty())
        .collect();
    if blank.len() < 2 || 10 * blank.len() <= sentences.len() {
        return None;
    }
    let problem = format!(
        "the reference is blank for {} of {} sentences, first on line {}, and their translations \
         count as all wrong",
        blank.len(),
        sentences.len(),
        blank[0] + 1
    );
    Some(Finding::new(
        &BLANK_REFERENCES,
        problem,
        "fill those lines in, or take those sentences out of every file",
    ))
}

/// Tells whether a word looks like an id, such as Kaldi's `spk1-utt003` or the inside of sclite's
/// `(spk1-003)`.
fn is_id(word: &str) -> bool {
    let is_allowed = |mark: char| mark.is_ascii_alphanumeric() || "-_.:/".contains(mark);
    let has_name = word.contains(|mark: char| mark.is_ascii_alphabetic() || "-_".contains(mark));
    word.len() >= 4
        && word.chars().all(is_allowed)
        && has_name
        && word.contains(|mark: char| mark.is_ascii_digit())
}

/// Returns the first line's id, if `edge` finds a word in every line and those words look like ids.
fn ids_at<'a>(side: &'a TextSample, edge: impl Fn(&'a str) -> Option<&'a str>) -> Option<&'a str> {
    let words: Vec<&str> = side
        .0
        .iter()
        .map(|text| edge(text))
        .collect::<Option<_>>()?;
    let numbers: Option<Vec<u64>> = words.iter().map(|word| word.parse().ok()).collect();
    let are_line_numbers =
        numbers.is_some_and(|numbers| numbers.len() >= 5 && numbers.is_sorted_by(|a, b| a < b));
    // Several references of a sentence share its id.
    let distinct = BTreeSet::from_iter(&words).len();
    let are_names =
        distinct >= 2 && 5 * distinct >= words.len() && words.iter().all(|word| is_id(word));
    // The words are no ids if the rest of the text has as many words that look like ids. A speech
    // recogniser for codes, for example, writes such text.
    let are_unlike_the_rest = side.words().filter(|word| is_id(word)).count() < 2 * words.len();
    if are_line_numbers || are_names && are_unlike_the_rest {
        Some(words[0])
    } else {
        None
    }
}

pub(super) fn ids(side: &TextSample, name: &str) -> Option<Finding> {
    let leading = ids_at(side, |text| Some(text.split_once(' ')?.0));
    let id =
        leading.or_else(|| ids_at(side, |text| text.rsplit_once(" (")?.1.strip_suffix(')')))?;
    let problem = format!(
        "each line of the {name} holds an id, such as `{}`, which counts as a word",
        excerpt(id)
    );
    Some(Finding::new(
        &IDS,
        problem,
        "put the lines of all files in one order, and take the ids out",
    ))
}
