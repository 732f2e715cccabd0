//! This file checks that a test set does not overlap with the development set.

use super::decoder::output::letters;
use super::{Check, Outcome};
use crate::text::corpus::Corpus;
use crate::util::error::{Error, Result};
use rustc_hash::FxHashSet;

pub const ALL: &[&Check] = &[&TEST_OVERLAP];

pub const TEST_OVERLAP: Check = Check {
    name: "test-overlap",
    evidence: "a test set that shares a twentieth of its sentences, or of the development set's, \
               with that set; short ones count only if most are shared",
    outcome: Outcome::RefusesUnlessWaived,
};

/// A shorter sentence tells little, since independent sets share such ones as `Thank you very
/// much.` This length is about five English words, or seven Chinese characters.
const MIN_TELLING_BYTES: usize = 21;
/// Two sets overlap if they share this much of the smaller one. Independent samples of one corpus
/// share a few sentences in a thousand.
const MIN_SHARED_SHARE: f64 = 0.05;

/// Gives the letters of a sentence's references and of its source. The flag is true for the source,
/// so that a source never matches a reference.
fn keys(corpus: &Corpus, sentence: usize) -> impl Iterator<Item = (bool, String)> {
    let source = (true, letters(corpus.source(sentence)));
    let references = corpus.references[sentence]
        .iter()
        .map(|reference| (false, letters(reference)));
    references
        .chain([source])
        .filter(|(_, letters)| !letters.is_empty())
}

pub fn check_held_out(name: &str, test: &Corpus, development: &Corpus) -> Result<()> {
    let tuned_on: FxHashSet<_> = (0..development.len())
        .flat_map(|sentence| keys(development, sentence))
        .collect();
    // A sentence that a set repeats is one piece of evidence.
    let mut counted = FxHashSet::default();
    let mut shared = Vec::new();
    let mut telling = 0;
    for sentence in 0..test.len() {
        let found = keys(test, sentence).filter(|key| tuned_on.contains(key));
        let Some(key) = found.max_by_key(|(_, letters)| letters.len()) else {
            continue;
        };
        let is_telling = key.1.len() >= MIN_TELLING_BYTES;
        if counted.insert(key) {
            shared.push(sentence);
            telling += usize::from(is_telling);
        }
    }
    let smaller = test.len().min(development.len());
    let is_partly_shared = telling >= 2 && telling as f64 >= MIN_SHARED_SHARE * smaller as f64;
    let is_mostly_shared = shared.len() * 2 > smaller;
    let is_same_set = smaller > 0 && test.references == development.references;
    if !(is_partly_shared || is_mostly_shared || is_same_set) {
        return Ok(());
    }
    let problem = format!(
        "the test set `{name}` overlaps the development set: {} of its {} sentences are tuned on, \
         first that on line {}",
        shared.len(),
        test.len(),
        shared.first().map_or(1, |sentence| sentence + 1)
    );
    TEST_OVERLAP.refuse(Error::new(problem).remedy(
        "its scores would not be those of held-out text; name other files, or take the shared \
         sentences out of one of the sets",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn corpus(references: impl IntoIterator<Item = String>) -> Corpus {
        Corpus {
            references: references.into_iter().map(|text| vec![text]).collect(),
            ..Corpus::default()
        }
    }

    fn long(numbers: std::ops::Range<usize>) -> impl Iterator<Item = String> {
        numbers.map(|number| format!("This is the sentence with the number {number}."))
    }

    fn passes(test: &Corpus, development: &Corpus) -> bool {
        check_held_out("test", test, development).is_ok()
    }

    #[test]
    fn a_twentieth_of_either_set_is_an_overlap() {
        let development = corpus(long(0..100));
        assert!(passes(&corpus(long(96..196)), &development));
        assert!(!passes(&corpus(long(95..195)), &development));
        assert!(!passes(&corpus(long(90..3000)), &development));
        assert!(!passes(&corpus(long(7..8)), &development));
    }

    #[test]
    fn short_sentences_count_only_if_most_are_shared() {
        let short = || ["Thank you.", "Applause", "The debate is closed."].map(str::to_owned);
        assert!(passes(
            &corpus(long(0..5).chain(short())),
            &corpus(long(5..10).chain(short()))
        ));
        assert!(!passes(&corpus(short()), &corpus(short())));
    }

    #[test]
    fn another_tokenisation_or_other_references_hide_nothing() {
        let tokenised = corpus(long(0..9).map(|text| text.to_lowercase().replace('.', " .")));
        assert!(!passes(&tokenised, &corpus(long(0..9))));
        let with_source = |references| Corpus {
            sources: long(0..9).collect(),
            ..corpus(long(references))
        };
        assert!(!passes(&with_source(10..19), &with_source(20..29)));
    }
}
