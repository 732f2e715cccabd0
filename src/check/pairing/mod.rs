//! This module checks that translations, references and sets belong together.

mod likeness;

use super::text::TextReader;
use super::{Check, Outcome};
use crate::data::nbest::Hypothesis;
use crate::text::corpus::Corpus;
use crate::util::error::{Error, Result};
use crate::util::logging::warn_once;
use likeness::{Likeness, LineShift};
use std::borrow::Cow;
use std::collections::BTreeMap;

const LINE_ORDER: Check = Check {
    name: "line-order",
    evidence: "translations, or further references, that fit other lines' references far better \
               than their own",
    outcome: Outcome::RefusesUnlessWaived,
};
const UNRELATED: Check = Check {
    name: "unrelated-references",
    evidence: "translations to tune on that fit their references no better than chance, or are in \
               another language",
    outcome: Outcome::RefusesUnlessWaived,
};
const SOURCE_AS_REFERENCES: Check = Check {
    name: "source-as-references",
    evidence: "references that are a copy of the source",
    outcome: Outcome::RefusesUnlessWaived,
};
pub const REFERENCE_AS_OUTPUT: Check = Check {
    name: "reference-as-output",
    evidence: "a file to score that is named like a further reference, as after `--refs ref.*`",
    outcome: Outcome::RefusesUnlessWaived,
};
pub const SERIES_GAP: Check = Check {
    name: "series-gap",
    evidence: "a gap in a numbered series of references",
    outcome: Outcome::Refuses,
};

pub const ALL: &[&Check] = &[
    &LINE_ORDER,
    &UNRELATED,
    &SOURCE_AS_REFERENCES,
    &REFERENCE_AS_OUTPUT,
    &SERIES_GAP,
];

/// With fewer lines than this, a weak system cannot be told from chance.
const MIN_LINES: usize = 30;
/// Translations must win this share of their comparisons with other references. Chance wins half.
const MIN_WINS: f64 = 0.6;
/// Texts in one language share at least this much of their commonest words. Texts in two languages
/// share about a tenth, and the worst systems a third.
const MIN_COMMON_WORDS: f64 = 0.25;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The translations are only scored, and even the worst output has a right score.
    Scoring,
    /// The translations are tuned on, which is useless if the references are unrelated to them.
    Tuning,
}

fn column(corpus: &Corpus, position: usize) -> Vec<&str> {
    corpus
        .references
        .iter()
        .map(|texts| texts.get(position).map_or("", String::as_str))
        .collect()
}

pub fn check_references(corpus: &Corpus) -> Result<()> {
    // M2 references are not checked, since a correction may leave most sentences as they are.
    if !corpus.annotations.is_empty() {
        return Ok(());
    }
    let first = column(corpus, 0);
    for position in 0..corpus.references.iter().map(Vec::len).max().unwrap_or(0) {
        let references = column(corpus, position);
        let copies = references
            .iter()
            .zip(&corpus.sources)
            .filter(|(text, source)| **text == *source)
            .count();
        if corpus.len() >= 5 && 20 * copies >= 19 * corpus.len() {
            let error = Error::new(format!(
                "{copies} of {} references are the same as their source",
                corpus.len()
            ));
            SOURCE_AS_REFERENCES.refuse(
                error.remedy("give --refs the human translations, in the target language"),
            )?;
        }
        if position > 0 {
            check_order(
                &Likeness::new(&references, &first),
                &format!("the lines of reference {}", position + 1),
            )?;
        }
    }
    Ok(())
}

fn check_order(likeness: &Likeness, what: &str) -> Result<()> {
    let problem = if let Some(LineShift { first_line, offset }) = likeness.shift() {
        let direction = if offset > 0 { "later" } else { "earlier" };
        format!(
            "{what} are shifted: from about line {} they fit the references {} line(s) {direction}",
            first_line + 1,
            offset.abs()
        )
    } else if likeness.is_disordered() {
        format!(
            "{what} are in another order than the references: most fit another line far better \
             than their own"
        )
    } else {
        return Ok(());
    };
    let remedy = "give every file one line for each sentence, in the same order; look for a lost, \
                  split, added or sorted line";
    LINE_ORDER.refuse(Error::new(problem).remedy(remedy))
}

/// Checks that the translations belong to the references. Each sentence has one, which may be
/// empty.
pub fn check_translations(
    readers: &[TextReader],
    corpus: &Corpus,
    translations: &[Hypothesis],
    purpose: Purpose,
) -> Result<()> {
    let Some(TextReader { preparation, .. }) = readers.first() else {
        return Ok(());
    };
    let keep_factors = |text: Cow<str>| {
        if preparation.factors.is_empty() {
            text.into_owned()
        } else {
            preparation.normalise(text).unwrap_or_default().into_owned()
        }
    };
    let lines: Vec<String> = translations
        .iter()
        .map(|own| keep_factors(preparation.join_subwords(own.text)))
        .collect();
    let references: Vec<String> = column(corpus, 0)
        .into_iter()
        .map(|text| keep_factors(text.into()))
        .collect();
    let lines: Vec<&str> = lines.iter().map(String::as_str).collect();
    let references: Vec<&str> = references.iter().map(String::as_str).collect();
    let likeness = Likeness::new(&lines, &references);
    check_order(&likeness, "the translations")?;
    let needs_words =
        purpose == Purpose::Tuning && readers.iter().any(|reader| reader.compares_words);
    let problem = if needs_words && share_no_word(&lines, &references) {
        "almost nothing matches: the translations and their references have no word in common"
    } else if likeness.probes() < MIN_LINES {
        return Ok(());
    } else if likeness.share_of_wins() < MIN_WINS {
        "almost nothing matches: the translations fit their own references no better than other \
         sentences'"
    } else if purpose == Purpose::Tuning && are_in_two_languages(&lines, &references) {
        "almost nothing matches: the translations and the references seem to be in different \
         languages"
    } else {
        return Ok(());
    };
    let remedy = "check that --refs names the references of these sentences, in the target \
                  language, in the source's order, and tokenised like the translations";
    if purpose == Purpose::Scoring {
        warn_once("unrelated", || {
            format!("{problem}; unless the system is that weak, {remedy}")
        });
        return Ok(());
    }
    UNRELATED.refuse(Error::new(problem).remedy(remedy))
}

/// Counts the words, in lower case, of the first lines that have text on both sides. In a script
/// that may have no spaces, each character is a word.
fn count_words(lines: &[&str], others: &[&str]) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    let filled = lines
        .iter()
        .zip(others)
        .filter(|(line, other)| !line.is_empty() && !other.is_empty());
    for (line, _) in filled.take(500) {
        for word in line
            .to_lowercase()
            .split(|mark: char| !mark.is_alphanumeric())
            .filter(|word| !word.is_empty())
        {
            if word.contains(|letter| letter >= '\u{e00}') {
                for letter in word.chars() {
                    *counts.entry(letter.to_string()).or_default() += 1;
                }
            } else {
                *counts.entry(word.to_owned()).or_default() += 1;
            }
        }
    }
    counts
}

fn share_no_word(lines: &[&str], references: &[&str]) -> bool {
    let known = count_words(references, lines);
    let words = count_words(lines, references);
    let is_translated = lines.iter().any(|line| !line.is_empty());
    !is_translated || !words.is_empty() && words.keys().all(|word| !known.contains_key(word))
}

/// Tells the languages apart by their commonest words. Likeness cannot do that, since names and
/// numbers make even a source fit its translation better than chance.
fn are_in_two_languages(lines: &[&str], references: &[&str]) -> bool {
    let covered = |own: &BTreeMap<String, usize>, other: &BTreeMap<String, usize>| {
        let rate = |counts: &BTreeMap<String, usize>, word: &str| {
            counts.get(word).copied().unwrap_or(0) as f64
                / counts.values().sum::<usize>().max(1) as f64
        };
        let mut commonest =
            Vec::from_iter(own.keys().filter(|word| word.contains(char::is_alphabetic)));
        commonest.sort_by_key(|&word| std::cmp::Reverse(own[word]));
        commonest.truncate(10);
        let shares = commonest
            .iter()
            .map(|word| (rate(other, word) / rate(own, word)).min(1.0));
        shares.sum::<f64>() / commonest.len() as f64
    };
    let words = count_words(lines, references);
    let known = count_words(references, lines);
    (covered(&words, &known) + covered(&known, &words)) / 2.0 < MIN_COMMON_WORDS
}
