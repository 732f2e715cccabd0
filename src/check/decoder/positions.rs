//! This file checks whether a sentence's translation depends on the line of the input that it
//! stands on.

use super::is_same_hypothesis;
use crate::check::{Check, Outcome};
use crate::data::nbest::{Candidates, NbestList};
use crate::util::error::{Error, Result};
use rustc_hash::FxHashSet;

pub const COUNTED_LINES: Check = Check {
    name: "counted-lines",
    evidence: "a sentence that gets other hypotheses on another line of the decoder's input",
    outcome: Outcome::Adapts,
};

pub const LINE_KEYED_TEST_SET: Check = Check {
    name: "line-keyed-test-set",
    evidence: "a test set for a decoder or a model that looks sentences up by line number",
    outcome: Outcome::RefusesUnlessWaived,
};

/// At most this many moved sentences are compared, since more would only add time.
const MAX_COMPARED: usize = 40;
/// A translation is compared with those of this many other sentences.
const RIVALS: usize = 8;
/// If this many texts recur and none keeps its features, the features depend on the line. Other
/// weights may reach a text by another derivation, but not so many texts without one exception.
const MIN_SHARED_TEXTS: usize = 30;

pub fn note_counted_lines() {
    COUNTED_LINES.adapt(
        "the decoder's output depends on a sentence's line number, so it gets the whole set in \
         order, in one shard",
    );
}

fn share_a_hypothesis(one: &Candidates, other: &Candidates) -> bool {
    one.iter()
        .any(|entry| other.iter().any(|rival| is_same_hypothesis(entry, rival)))
}

/// Tells whether a sentence's translations depend on its line, from one call of the decoder in
/// which both lines of each pair held the same sentence. A search with some chance in it gives
/// lists that differ, so a pair counts as different only if its lists share no hypothesis.
pub fn differ_when_repeated(list: &NbestList, pairs: &[(usize, usize)]) -> bool {
    let none = Candidates::default();
    let mut same = 0;
    let mut different = 0;
    for &(line, repeat) in pairs {
        let original = list.sentences.get(line).unwrap_or(&none);
        let repeated = list.sentences.get(repeat).unwrap_or(&none);
        if share_a_hypothesis(original, repeated) {
            same += 1;
        } else if !original.is_empty() || !repeated.is_empty() {
            different += 1;
        }
    }
    different > same
}

/// Collects trigrams of letters, and not of words, since some scripts have no spaces.
fn trigrams(text: &str) -> FxHashSet<[char; 3]> {
    let letters: Vec<char> = text.chars().collect();
    letters
        .windows(3)
        .map(|window| [window[0], window[1], window[2]])
        .collect()
}

fn resemblance(one: &FxHashSet<[char; 3]>, other: &FxHashSet<[char; 3]>) -> f64 {
    one.intersection(other).count() as f64 / (one.len() + other.len()).max(1) as f64
}

/// Tells whether a sentence's translations depend on its line, from two calls under different
/// weights in which the sentences `moved` stood on different lines. Other weights give other
/// hypotheses anyway, so a mere difference is no evidence. Either the new translations must be more
/// like those of other sentences, or no text that both calls gave may have kept its features.
pub fn differ_when_moved(earlier: &NbestList, later: &NbestList, moved: &[usize]) -> bool {
    let first_of = |list: &NbestList, sentence: usize| {
        list.sentences[sentence]
            .iter()
            .next()
            .map(|first| trigrams(first.text))
    };
    let translated = (0..earlier.sentences.len())
        .filter_map(|sentence| Some((sentence, first_of(earlier, sentence)?)));
    let rivals: Vec<_> = translated.take(RIVALS).collect();
    let mut compared = 0;
    let mut lost = 0;
    let mut shared_texts = 0;
    let mut has_same_features = false;
    for &sentence in moved.iter().take(MAX_COMPARED) {
        let (Some(before), Some(now)) = (first_of(earlier, sentence), first_of(later, sentence))
        else {
            continue;
        };
        let texts: FxHashSet<&str> = earlier.sentences[sentence]
            .iter()
            .map(|entry| entry.text)
            .collect();
        let shared = later.sentences[sentence]
            .iter()
            .filter(|entry| texts.contains(entry.text))
            .count();
        let own = resemblance(&now, &before);
        let is_nearer =
            |(rival, text): &(usize, _)| *rival != sentence && resemblance(&now, text) > own;
        compared += 1;
        lost += usize::from(shared == 0 && rivals.iter().any(is_nearer));
        shared_texts += shared;
        has_same_features = has_same_features
            || share_a_hypothesis(&earlier.sentences[sentence], &later.sentences[sentence]);
    }
    let has_other_features =
        compared >= 3 && shared_texts >= MIN_SHARED_TEXTS && !has_same_features;
    lost * 2 > compared || has_other_features
}

/// Refuses a decoder that is found to count lines only after the starting weights have been decoded
/// in shards. That decode was then wrong.
pub fn refuse_sharded_start() -> Result<()> {
    let problem =
        "the decoder's output depends on a sentence's line number, which shards do not keep";
    Err(Error::new(problem).remedy("start afresh in another --working-dir, without --jobs"))
}

/// Refuses a test set, because its line N would get what `model` holds for line N of the
/// development set.
pub fn refuse_test_set(model: &str) -> Result<()> {
    let problem = format!(
        "{model} looks sentences up by line number, so a test set would be translated with the \
         data of the development set"
    );
    LINE_KEYED_TEST_SET.refuse(Error::new(problem).remedy(
        "tune without the test set, and then give it to `pmo compare RUN`, with a --config or \
         --decoder that names its own files",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::decoder::list_of;

    const DOG: &[(&str, &[f32])] = &[
        ("a brown dog runs", &[-1.0]),
        ("the brown dog runs", &[-2.0]),
    ];
    const CAT: &[(&str, &[f32])] = &[("two cats sleep", &[-1.0])];
    const SHIP: &[(&str, &[f32])] = &[("our ship has sunk", &[-1.0])];

    #[test]
    fn a_repeated_sentence_must_keep_one_hypothesis() {
        let differ = |repeat| differ_when_repeated(&list_of(&[DOG, repeat]), &[(0, 1)]);
        assert!(!differ(&[
            ("some dog", &[-0.5]),
            ("the brown dog runs", &[-2.001])
        ]));
        assert!(differ(&[("a brown dog runs", &[-3.0])]));
        assert!(differ(CAT));
        assert!(differ(&[]));
        assert!(!differ_when_repeated(&list_of(&[&[], &[]]), &[(0, 1)]));
    }

    #[test]
    fn a_moved_sentence_must_stay_nearest_to_its_own_translation() {
        let whole = list_of(&[CAT, SHIP, DOG]);
        let differ = |moved| differ_when_moved(&whole, &list_of(&[&[], &[], moved]), &[2]);
        assert!(!differ(&[("running dog , brown", &[-7.0])]));
        assert!(!differ(&[]));
        assert!(differ(&[("the two cats are asleep", &[-7.0])]));
    }

    #[test]
    fn a_feature_alone_can_count_lines() {
        let texts: Vec<String> = (0..12).map(|number| format!("text {number}")).collect();
        let list = |value: &'static [f32]| {
            let hypotheses: Vec<(&str, &[f32])> =
                texts.iter().map(|text| (text.as_str(), value)).collect();
            list_of(&[&hypotheses[..]; 3])
        };
        assert!(differ_when_moved(&list(&[1.0]), &list(&[2.0]), &[0, 1, 2]));
        assert!(!differ_when_moved(&list(&[1.0]), &list(&[1.0]), &[0, 1, 2]));
    }
}
