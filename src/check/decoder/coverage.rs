//! This file checks that the decoder's models were not filtered for other text than it is to
//! translate.

use crate::check::{Check, Outcome};
use crate::util::error::{Error, Result};
use regex::Regex;
use rustc_hash::FxHashSet;
use std::path::PathBuf;
use std::sync::LazyLock;

pub const FILTERED_MODEL: Check = Check {
    name: "filtered-model",
    evidence: "a table that Moses' filter made for other text, or a test set in which only the \
               development set's words are translated",
    outcome: Outcome::RefusesUnlessWaived,
};

/// This share of the sentences may be missing from the filter's text, since its copy of a line can
/// differ by an escape or a rare space.
const MAX_UNCOVERED_SHARE: f64 = 0.05;
/// The test set must have this many words that the development set lacks before the model is judged
/// by them. If there are fewer, even an unfiltered model may know none of them.
const MIN_NEW_WORDS: usize = 30;

static MARKUP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<\S[^>]*>").expect("a fixed pattern"));

/// Moses' `filter-model-given-input.pl` records these facts beside the tables that it writes.
pub struct Filtering {
    pub table: PathBuf,
    /// This names the config that was filtered.
    pub config: String,
    /// The table was filtered for these lines. They are unknown if their file is gone.
    pub text: Option<Vec<String>>,
}

/// Removes markup and spaces from a sentence, since the filter drops markup and the spaces that
/// stood round it.
fn bare(sentence: &str) -> String {
    MARKUP
        .replace_all(sentence, "")
        .split_whitespace()
        .collect()
}

impl Filtering {
    /// Counts the sentences that the filter did not see, if its text is known.
    fn uncovered(&self, sources: &[String]) -> Option<usize> {
        let seen: FxHashSet<String> = self.text.as_ref()?.iter().map(|line| bare(line)).collect();
        // Moses binarises a whole model by filtering it for no text.
        if seen.iter().all(String::is_empty) {
            return Some(0);
        }
        let sentences = sources.iter().map(|source| bare(source));
        Some(
            sentences
                .filter(|sentence| !sentence.is_empty() && !seen.contains(sentence))
                .count(),
        )
    }

    /// Refuses a table that was not filtered for these sources. If the filter's text is lost, the
    /// development set passes and a test set does not, since models are filtered for the
    /// development set as a rule.
    pub fn check_covers(&self, sources: &[String], test_set: Option<&str>) -> Result<()> {
        let set = test_set.map_or("the development set".to_owned(), |name| {
            format!("the test set `{name}`")
        });
        let problem = match self.uncovered(sources) {
            Some(count) if count as f64 > MAX_UNCOVERED_SHARE * sources.len() as f64 => {
                format!(
                    "the table was filtered for text that lacks {count} of the {} sentences of \
                     {set}",
                    sources.len()
                )
            }
            None if test_set.is_some() => {
                format!("the table was filtered, and nothing shows that its text held {set}")
            }
            _ => return Ok(()),
        };
        let remedy = format!(
            "use the unfiltered config ({}), or filter it for all the sets together",
            self.config
        );
        FILTERED_MODEL.refuse(Error::new(problem).in_file(&self.table).remedy(remedy))
    }
}

/// This is one sentence of a test set, with its translation and its references.
pub struct Translated<'a> {
    pub source: &'a str,
    pub translation: &'a str,
    pub references: &'a [String],
}

/// Refuses a model that seems to have been filtered for the development set, even if the filter
/// left no record. Such a model copies, untranslated, every test word that the development set
/// lacks. A whole model translates some of those words, however foreign the test set is.
pub fn check_translates_new_words(
    development: &[String],
    test_set: &str,
    sentences: &[Translated],
) -> Result<()> {
    let known: FxHashSet<&str> = development
        .iter()
        .flat_map(|source| source.split_ascii_whitespace())
        .collect();
    let mut new_words = FxHashSet::default();
    let mut translated = 0;
    for sentence in sentences {
        let output: FxHashSet<&str> = sentence.translation.split_ascii_whitespace().collect();
        // Names, and most words of a task within one language, are rightly copied.
        let wanted: FxHashSet<&str> = sentence
            .references
            .iter()
            .flat_map(|text| text.split_ascii_whitespace())
            .collect();
        for word in sentence.source.split_ascii_whitespace() {
            let is_new = word.chars().all(char::is_alphabetic)
                && !known.contains(word)
                && !wanted.contains(word);
            if is_new && !output.is_empty() && new_words.insert(word) {
                translated += usize::from(!output.contains(word));
            }
        }
    }
    if new_words.len() < MIN_NEW_WORDS || translated * 50 > new_words.len() {
        return Ok(());
    }
    let problem = format!(
        "the models seem to be filtered for the development set: the test set `{test_set}` has {} \
         words that it lacks, and the decoder translates {translated} of them",
        new_words.len()
    );
    FILTERED_MODEL.refuse(Error::new(problem).remedy(
        "use the unfiltered models; a run that is tuned already can give its test set to `pmo \
         compare RUN`, with a --config or --decoder that names them",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str) -> Vec<String> {
        text.lines().map(str::to_owned).collect()
    }

    fn covers(filtered_for: Option<&str>, sources: &str, test_set: Option<&str>) -> bool {
        let filtering = Filtering {
            table: "table".into(),
            config: String::new(),
            text: filtered_for.map(lines),
        };
        filtering.check_covers(&lines(sources), test_set).is_ok()
    }

    #[test]
    fn a_filter_covers_the_sentences_that_it_saw() {
        assert!(covers(
            Some("a b\nc d"),
            "c <n translation=\"x\">d</n>\n\na  b",
            Some("test")
        ));
        assert!(!covers(Some("a b\nc d"), "a b\nc e", None));
        assert!(covers(Some(""), "a b", Some("test")));
        assert!(covers(None, "a b", None));
        assert!(!covers(None, "a b", Some("test")));
    }

    #[test]
    fn a_model_that_copies_every_new_word_was_filtered() {
        let words: Vec<String> = ('a'..='z')
            .flat_map(|letter| [format!("x{letter}"), format!("y{letter}")])
            .collect();
        let source = words.join(" ");
        let passes = |translation: &str, reference: &str| {
            let sentence = Translated {
                source: &source,
                translation,
                references: &lines(reference),
            };
            check_translates_new_words(&lines("known"), "test", &[sentence]).is_ok()
        };
        assert!(!passes(&source, "other words"));
        assert!(passes(&words[5..].join(" "), "other words"));
        assert!(passes(&source, &source));
    }
}
