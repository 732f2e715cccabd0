//! This file finds out from a sample of sentences how they were prepared.

use crate::data::nbest::Hypothesis;
use crate::text::corpus::Corpus;
use crate::text::preparation::{Preparation, Subwords};
use crate::text::suitability::HABIT;
use crate::text::{first_bytes, squeeze};
use crate::util::names::Choice;
use unicode_normalization::{is_nfc, is_nfd};

/// This many sentences show what kind of text a corpus has, in a few milliseconds.
const SAMPLED_SENTENCES: usize = 500;
/// Only this many bytes of a line are sampled, since the start of a document shows as much as the
/// whole.
const SAMPLED_BYTES: usize = 4000;
/// Segmented Chinese and Japanese have under 2 characters a word, and clauses about 10.
const LONGEST_CJK_WORD: usize = 4;
/// Segmented Thai and its neighbours have about 5 code points a word, and clauses over 20.
const LONGEST_THAI_WORD: usize = 12;

/// In these scripts, spaces and punctuation are not enough to find the words.
#[derive(Clone, Copy, PartialEq)]
pub enum Script {
    Chinese,
    Japanese,
    Korean,
    /// This stands for Thai, Lao, Tibetan, Burmese and Khmer.
    LikeThai,
}

fn is_kana(letter: char) -> bool {
    matches!(letter, '\u{3040}'..='\u{30ff}')
}

impl Script {
    fn has(self, letter: char) -> bool {
        match self {
            Self::Chinese | Self::Japanese => {
                is_kana(letter) || matches!(letter, '\u{3400}'..='\u{9fff}')
            }
            Self::Korean => matches!(letter, '\u{ac00}'..='\u{d7a3}' | '\u{1100}'..='\u{11ff}'),
            Self::LikeThai => matches!(letter, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'),
        }
    }
}

/// This is a sample of the translations or of the references of a corpus. It has no blank lines.
#[derive(Default)]
pub struct TextSample(pub Vec<String>);

fn sampled(text: &str) -> String {
    squeeze(first_bytes(text, SAMPLED_BYTES)).into_owned()
}

impl TextSample {
    fn of<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let texts: Vec<&str> = texts.filter(|text| !text.trim_ascii().is_empty()).collect();
        Self(
            texts
                .iter()
                .step_by(texts.len() / SAMPLED_SENTENCES + 1)
                .map(|text| sampled(text))
                .collect(),
        )
    }

    pub fn of_references(corpus: &Corpus) -> Self {
        Self::of(corpus.references.iter().flatten().map(String::as_str))
    }

    /// Samples the references of those sentences that have a translation.
    pub fn of_their_references(corpus: &Corpus, translations: &[Hypothesis]) -> Self {
        let translated = corpus
            .references
            .iter()
            .zip(translations)
            .filter(|(_, own)| !own.text.is_empty());
        Self::of(translated.filter_map(|(references, _)| references.first().map(String::as_str)))
    }

    pub fn of_translations(translations: &[Hypothesis]) -> Self {
        Self::of(translations.iter().map(|own| own.text))
    }

    pub fn joined(&self, subwords: Option<Subwords>) -> Self {
        Self(
            self.0
                .iter()
                .map(|text| subwords.map_or_else(|| text.clone(), |kind| kind.join(text)))
                .collect(),
        )
    }

    /// Applies a preparation's factors, normal form and case. A line that lacks a factor is left
    /// out here, and is refused when it is scored.
    pub fn normalised(&self, preparation: &Preparation) -> Self {
        Self(
            self.0
                .iter()
                .filter_map(|text| Some(preparation.normalise(text.into()).ok()?.into_owned()))
                .collect(),
        )
    }

    pub fn count(&self, test: impl Fn(&str) -> bool) -> usize {
        self.0.iter().filter(|text| test(text)).count()
    }

    pub fn has_habit(&self, test: impl Fn(&str) -> bool) -> bool {
        let count = self.count(test);
        count > 0 && HABIT * count >= self.0.len()
    }

    pub fn mostly(&self, test: impl Fn(&str) -> bool) -> bool {
        2 * self.count(test) > self.0.len()
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|text| text.split(' '))
    }

    pub fn subwords(&self) -> Option<Subwords> {
        // Marks that stand for spaces would be in nearly every line. If only a few lines have them,
        // they are a system's mistakes.
        let is_used = |kind: &Subwords| {
            if kind.marks_spaces() {
                self.mostly(|text| kind.are_in(text))
            } else {
                self.has_habit(|text| kind.are_in(text))
            }
        };
        Subwords::ALL.iter().copied().find(is_used)
    }

    /// Counts the commas and full stops that stand alone. Other marks do not count, since French
    /// sets them apart even in raw text.
    fn detached_marks(&self) -> usize {
        self.words()
            .filter(|word| matches!(*word, "," | "."))
            .count()
    }

    /// Counts the punctuation marks that are attached to a word. A full stop counts only at the end
    /// of a line, since tokenisers leave it on abbreviations.
    fn attached_marks(&self) -> usize {
        let follows_a_word = |rest: &str| rest.trim_end_matches(is_closing).ends_with(is_of_a_word);
        let is_clause_end = |word: &&str| {
            !word.starts_with('&')
                && word
                    .strip_suffix([',', '?', '!', ':', ';'])
                    .is_some_and(follows_a_word)
        };
        let has_stop = |text: &str| {
            text.trim_end_matches(is_closing)
                .strip_suffix('.')
                .is_some_and(follows_a_word)
        };
        self.words().filter(is_clause_end).count() + self.count(has_stop)
    }

    pub fn is_raw(&self) -> bool {
        let detached = self.detached_marks();
        // Arabic, Indic, Armenian and Ethiopic text may have no Latin mark at all.
        let has_other_mark = |word: &str| {
            word.strip_suffix(['،', '؟', '۔', '।', '։', '።', ')', '"', '”'])
                .is_some_and(|rest| rest.ends_with(is_of_a_word))
        };
        self.attached_marks() > detached
            || detached == 0 && self.has_habit(|text| text.split(' ').any(has_other_mark))
    }

    pub fn is_tokenised(&self) -> bool {
        let detached = self.detached_marks();
        2 * detached > self.0.len() && detached > 4 * self.attached_marks()
    }

    pub fn has_unicode_spaces(&self) -> bool {
        self.has_habit(|text| {
            !text.is_ascii() && text.contains(|mark: char| mark.is_whitespace() && !mark.is_ascii())
        })
    }

    fn letters(&self, test: impl Fn(char) -> bool) -> usize {
        self.0
            .iter()
            .flat_map(|text| text.chars())
            .filter(|&letter| test(letter))
            .count()
    }

    pub fn script(&self) -> Option<Script> {
        let latin = self.letters(|letter| letter.is_alphabetic() && letter < '\u{e00}');
        let counts = [Script::Chinese, Script::Korean, Script::LikeThai]
            .map(|script| (script, self.letters(|letter| script.has(letter))));
        let (script, count) = counts.into_iter().max_by_key(|&(_, count)| count)?;
        // A character of these scripts counts double, since it says as much as several Latin
        // letters. Otherwise the Latin letters of names and addresses could outnumber the text's
        // own script.
        if 2 * count <= latin {
            return None;
        }
        let is_japanese = script == Script::Chinese && HABIT * self.letters(is_kana) >= count;
        Some(if is_japanese {
            Script::Japanese
        } else {
            script
        })
    }

    /// Tells whether the text in this script has not yet been split into words.
    pub fn is_unsegmented(&self, script: Script) -> bool {
        let longest_word = match script {
            Script::Korean => return self.is_raw(),
            Script::LikeThai => LONGEST_THAI_WORD,
            Script::Chinese | Script::Japanese => LONGEST_CJK_WORD,
        };
        let words = self
            .words()
            .filter(|word| word.contains(|letter| script.has(letter)))
            .count();
        self.letters(|letter| script.has(letter)) > longest_word * words
    }

    /// Tells whether accents, voicing marks or Korean letters are mostly written as separate code
    /// points. Indic signs do not count, since Indic text mixes its forms as a rule.
    fn is_decomposed(&self) -> bool {
        let is_part = |letter: char| {
            matches!(letter, '\u{300}'..='\u{36f}' | '\u{3099}'..='\u{309a}')
                || matches!(letter, '\u{1161}'..='\u{11c2}')
        };
        let has_parts = |text: &str| !text.is_ascii() && text.contains(is_part) && !is_nfc(text);
        self.has_habit(has_parts) && self.count(has_parts) > self.count(|text| !is_nfd(text))
    }

    pub fn differs_in_normal_form(&self, other: &Self) -> bool {
        let is_composed =
            |side: &Self| !side.is_decomposed() && side.count(|text| !is_nfd(text)) > 0;
        self.is_decomposed() && is_composed(other) || other.is_decomposed() && is_composed(self)
    }
}

fn is_closing(mark: char) -> bool {
    matches!(mark, ')' | '"' | '”' | '“' | '»' | '«' | '’')
}

/// Tells whether a word may end in this character. Indic words may end in a sign that is no letter.
fn is_of_a_word(letter: char) -> bool {
    letter.is_alphanumeric()
        || matches!(letter, '\u{300}'..='\u{36f}' | '\u{900}'..='\u{963}' | '\u{970}'..='\u{dff}')
}
