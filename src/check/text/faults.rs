//! This file finds the faults that are left in translations and references once the text settings
//! have been applied.

use super::checks::{BLANK_ALIGNMENTS, CASE, Finding, IDS, MARKUP, OTHER_TEXT};
use super::evidence::{Script, TextSample};
use super::references::{blank_references, columns, ids, subword_marks};
use super::{TextReader, TextReading, residue};
use crate::check::lists::plain::PLAIN_LIST;
use crate::data::nbest::Hypothesis;
use crate::text::corpus::Corpus;
use crate::text::preparation::Preparation;
use crate::text::{Tokenizer, starts_segment_marker, word_count};
use crate::util::error::Result;
use crate::util::logging::warn_once;
use crate::util::names::Choice;
use regex::Regex;
use std::sync::LazyLock;

/// Untuned systems miss the references' length by up to a third, so twice or half that length is
/// reported.
const ODD_RATIO: f64 = 2.0;
/// Fewer letters than this say nothing about the text as a whole.
const MIN_LETTERS: usize = 50;

/// This matches the language tags of M2M-100, NLLB, mBART and Marian's multilingual models.
static LANGUAGE_TAG: LazyLock<Regex> = LazyLock::new(|| {
    let tags = [
        "__[a-z]{2,3}__",
        "[a-z]{3}_[A-Z][a-z]{3}",
        r"\[?[a-z]{2}_[A-Z]{2}\]?",
        "<2[a-z]{2,3}>",
        ">>[a-z]{2,3}<<",
    ];
    let tag = tags.join("|");
    Regex::new(&format!("^(?:{tag})$")).expect("a fixed pattern")
});

fn has_special_token(text: &str) -> bool {
    let tokens = [
        "<s>",
        "</s>",
        "<pad>",
        "<eos>",
        "<bos>",
        "<|",
        "<｜",
        "</think>",
        "</w>",
        "<end_of_turn>",
        "[CLS]",
        "[SEP]",
        "<seg ",
        "\x1b[",
    ];
    let edges = [text.split(' ').next(), text.rsplit(' ').next()];
    let is_tag = |word: &str| word.contains(['_', '<']) && LANGUAGE_TAG.is_match(word);
    text.contains(['<', '[']) && tokens.iter().any(|token| text.contains(token))
        || edges.into_iter().flatten().any(is_tag)
}

fn has_factors(text: &str) -> bool {
    text.contains('|')
        && 2 * text
            .split(' ')
            .filter(|word| word.trim_matches('|').contains('|'))
            .count()
            > word_count(text)
}

/// Checks the translations against their references. Each sentence has one, which may be empty.
pub fn check_translations(
    reading: &TextReading,
    corpus: &Corpus,
    translations: &[Hypothesis],
) -> Result<()> {
    for finding in findings(reading, corpus, translations) {
        finding.judge(reading.only_warns)?;
    }
    Ok(())
}

/// Warns of the first fault. This is for Moses' programs, which score whatever they are given.
pub fn warn_as_it_stands(reading: &TextReading, corpus: &Corpus, translations: &[Hypothesis]) {
    let of_references = subword_marks(&TextSample::of_references(corpus));
    let found = findings(reading, corpus, translations);
    if let Some(first) = found.first().or(of_references.as_ref()) {
        first.warn();
    }
}

fn findings(reading: &TextReading, corpus: &Corpus, translations: &[Hypothesis]) -> Vec<Finding> {
    // The text of an M2 file is the uncorrected sentence, and its metric prepares text in its own
    // way.
    if !corpus.annotations.is_empty() {
        return Vec::new();
    }
    let mut findings: Vec<Finding> = columns(corpus).collect();
    let is_translated = |sentence: usize| {
        translations
            .get(sentence)
            .is_some_and(|own| !own.text.is_empty())
    };
    if reading.needs_references && corpus.sources.is_empty() {
        findings.extend(blank_references(corpus, is_translated));
    }
    findings.extend(blank_alignments(translations, reading.has_blank_alignment));
    let hypotheses = TextSample::of_translations(translations);
    let references = TextSample::of_their_references(corpus, translations);
    if hypotheses.0.is_empty() || references.0.is_empty() {
        return findings;
    }
    for reader in &reading.readers {
        let preparation = reader.preparation;
        let sample = BothSides {
            hypotheses: hypotheses
                .joined(preparation.detokenize)
                .normalised(preparation),
            references: references.normalised(preparation),
            preparation,
        };
        let found = sample
            .markup()
            .or_else(|| ids(&sample.hypotheses, "translations"))
            .or_else(|| sample.numbering())
            .or_else(|| sample.printed_values())
            .or_else(|| sample.spoilt_letters())
            .or_else(|| sample.case(reader));
        let of_words = if reader.compares_words {
            sample.words()
        } else {
            None
        };
        // A fault in a setting that the user typed gets only a warning.
        let of_subwords = unless_typed(
            sample.subwords(reading.has_typed_subwords),
            reading.has_typed_subwords,
        );
        let of_words = unless_typed(of_words, reading.has_typed_tokenizer);
        let of_form = unless_typed(sample.normal_form(), reading.has_typed_form);
        findings.extend(of_subwords.or(found).or(of_words).or(of_form));
        if findings.is_empty() {
            sample.warn_of_odd_length();
        }
    }
    findings
}

/// Turns a finding that a setting does not suit the text into a warning, if the user typed it.
fn unless_typed(finding: Option<Finding>, is_typed: bool) -> Option<Finding> {
    let finding = finding?;
    if is_typed && finding.check == &OTHER_TEXT {
        finding.warn();
        return None;
    }
    Some(finding)
}

fn blank_alignments(
    translations: &[Hypothesis],
    has_blank_alignment: fn(&str) -> bool,
) -> Option<Finding> {
    let translated = || translations.iter().filter(|own| !own.text.is_empty());
    let blank = translated()
        .filter(|own| has_blank_alignment(own.structure))
        .count();
    if 2 * blank <= translated().count() {
        return None;
    }
    let problem = format!(
        "{blank} translations have a blank alignment, and count as keeping the source's order"
    );
    let remedy =
        "if the phrase table has no word alignments, decode with -include-segmentation-in-n-best";
    Some(Finding::new(&BLANK_ALIGNMENTS, problem, remedy))
}

/// These are samples of the translations and the references as one metric gets them, before its
/// tokeniser.
struct BothSides<'a> {
    hypotheses: TextSample,
    references: TextSample,
    preparation: &'a Preparation,
}

impl BothSides<'_> {
    /// Names the side that passes the test `has`, if the other side passes the test `lacks`.
    fn one_side(
        &self,
        has: impl Fn(&TextSample) -> bool,
        lacks: impl Fn(&TextSample) -> bool,
    ) -> Option<&'static str> {
        if has(&self.hypotheses) && lacks(&self.references) {
            Some("translations")
        } else if has(&self.references) && lacks(&self.hypotheses) {
            Some("references")
        } else {
            None
        }
    }

    fn subwords(&self, is_typed: bool) -> Option<Finding> {
        if let Some(kind) = self.hypotheses.subwords()
            && self.references.subwords().is_none()
        {
            let problem = format!(
                "the translations hold subword marks ({}) and the references do not",
                kind.mark()
            );
            return Some(Finding::new(
                &OTHER_TEXT,
                problem,
                format!("join the pieces with `--detokenize {}`", kind.name()),
            ));
        }
        let kind = self
            .preparation
            .detokenize
            .filter(|&kind| kind.marks_spaces())?;
        let has_spaces = |text: &str| text.contains(' ');
        let are_lost = self.hypotheses.count(has_spaces) == 0 && self.references.mostly(has_spaces);
        if !are_lost {
            return None;
        }
        let problem = format!(
            "`--detokenize {}` leaves no space in translations that have no {}",
            kind.name(),
            kind.mark()
        );
        let remedy = if is_typed {
            "leave it out"
        } else {
            "prepare all translations alike"
        };
        Some(Finding::new(&MARKUP, problem, remedy))
    }

    /// Looks for marks that are no part of the text. They must be in most lines, since a weak model
    /// leaves a special token in some, and is rightly scored for it.
    fn markup(&self) -> Option<Finding> {
        let found = |side: &str, what: &str, remedy: &str| {
            Some(Finding::new(
                &MARKUP,
                format!("the {side} hold {what}, which count as text"),
                remedy,
            ))
        };
        for (name, side) in [
            ("translations", &self.hypotheses),
            ("references", &self.references),
        ] {
            if side.mostly(|text| text.contains('|') && text.split(' ').any(starts_segment_marker))
            {
                return found(
                    name,
                    "Moses' segmentation markers, such as `|0-1|`",
                    "decode without -t and -tt",
                );
            }
            if side.mostly(has_special_token) {
                let what =
                    "special tokens or tags, such as `</s>`, `__de__` or a terminal's colour codes";
                return found(name, what, "take them out, or have the model skip them");
            }
        }
        if let Some(side) = self.one_side(
            |side| side.mostly(has_factors),
            |side| !side.has_habit(has_factors),
        ) {
            return found(
                side,
                "factors, as in `word|TAG`",
                "keep the surface form alone",
            );
        }
        // An escape counts only with spaces beside it, as Moses' tokeniser writes it. Some systems
        // write `&quot;` without them in raw text, which is harmless since the tokeniser 13a
        // unescapes it.
        let escapes = [
            (" &apos;", "'"),
            ("&apos; ", "'"),
            (" &quot; ", "\""),
            (" @-@ ", "-"),
        ];
        let side = escapes.into_iter().find_map(|(escape, plain)| {
            let is_escaped =
                |side: &TextSample| side.has_habit(|text| text.contains(escape)) && !side.is_raw();
            let is_plain = |side: &TextSample| {
                side.count(|text| text.contains(escape.trim())) == 0
                    && side.has_habit(|text| text.contains(plain))
            };
            self.one_side(is_escaped, is_plain)
        })?;
        let what = "the escapes of Moses' tokeniser (`&apos;`, `&quot;` or `@-@`)";
        found(side, what, "detokenise them, or tokenise both sides alike")
    }

    /// Looks for numbered lines on one side. If both sides have the numbers, they are text.
    fn numbering(&self) -> Option<Finding> {
        let has_number = |text: &str| residue::leading_number(text).is_some();
        let side = self.one_side(residue::is_numbered, |side| !side.mostly(has_number))?;
        let problem = format!("only the {side} have numbered lines, and the numbers count as text");
        Some(Finding::new(&IDS, problem, "take the numbers out"))
    }

    /// Looks for JSON and the like on one side. If both sides have it, it is the text to score.
    fn printed_values(&self) -> Option<Finding> {
        // By waiving the check of plain lists, the user has already said that lines which look like
        // JSON are the hypotheses themselves.
        if PLAIN_LIST.is_waived() {
            return None;
        }
        let side = self.one_side(
            |side| side.mostly(residue::is_printed_value),
            |side| !side.has_habit(residue::is_printed_value),
        )?;
        let problem = format!(
            "the {side} are JSON or values that Python has printed, whose keys, brackets and \
             quotes count as text"
        );
        let remedy = "give one sentence on each line, with nothing around it";
        Some(Finding::new(&MARKUP, problem, remedy))
    }

    fn spoilt_letters(&self) -> Option<Finding> {
        let lacks_escapes = |side: &TextSample| !side.has_habit(residue::has_escaped_letter);
        if let Some(side) = self.one_side(residue::is_escaped, lacks_escapes) {
            let problem = format!(
                "the {side} have escapes for letters, as in `\\u00e4` or `&#228;`, so scores are \
                 too low"
            );
            let remedy = "decode the escapes, and save the text as UTF-8";
            return Some(Finding::new(&MARKUP, problem, remedy));
        }
        let side = self.one_side(residue::is_garbled, |side| {
            !side.has_habit(residue::has_garbled_letter)
        })?;
        let problem =
            format!("the {side} have garbled letters, such as `Ã¤` for `ä`, so scores are too low");
        let remedy = "make the file again, and have each program on the way read UTF-8";
        Some(Finding::new(&MARKUP, problem, remedy))
    }

    fn words(&self) -> Option<Finding> {
        if !matches!(
            self.preparation.tokenizer_name(),
            "none" | "space" | "13a" | "intl"
        ) {
            return None;
        }
        let is_unsegmented = |script: &Script| {
            *script != Script::Korean
                && (self.references.is_unsegmented(*script)
                    || self.hypotheses.is_unsegmented(*script))
        };
        if let Some(script) = self.references.script().filter(is_unsegmented) {
            let tokenizer = match script {
                Script::Chinese => "zh",
                Script::Japanese => "ja-mecab",
                _ => "char",
            };
            let problem = "the text is in a script that puts no spaces between words, so whole \
                           clauses count as one word";
            return Some(Finding::new(
                &OTHER_TEXT,
                problem,
                format!("`--tokenize {tokenizer}` splits them"),
            ));
        }
        if !matches!(
            self.preparation.tokenize,
            Tokenizer::None | Tokenizer::Space
        ) {
            return None;
        }
        let side = self.one_side(TextSample::is_tokenised, TextSample::is_raw)?;
        let problem = format!("only the {side} are tokenised, so scores are too low");
        Some(Finding::new(
            &OTHER_TEXT,
            problem,
            "prepare both sides alike, or use `--tokenize 13a`",
        ))
    }

    fn normal_form(&self) -> Option<Finding> {
        if !self.hypotheses.differs_in_normal_form(&self.references) {
            return None;
        }
        let problem =
            "translations and references write accents differently, so scores are too low";
        let remedy =
            "bring both to one Unicode normal form, or give each metric the setting `unicode=nfc`";
        Some(Finding::new(&OTHER_TEXT, problem, remedy))
    }

    fn case(&self, reader: &TextReader) -> Option<Finding> {
        let has_capital = |text: &str| text.contains(char::is_uppercase);
        let has_small = |text: &str| text.contains(char::is_lowercase);
        let is_usual =
            |side: &TextSample, test: &dyn Fn(&str) -> bool| side.0.len() > 1 && side.mostly(test);
        // A tool that lowers ASCII alone leaves a few capitals.
        let is_lower =
            |side: &TextSample| is_usual(side, &has_small) && !side.has_habit(has_capital);
        let is_upper =
            |side: &TextSample| is_usual(side, &has_capital) && !side.has_habit(has_small);
        let in_lower = self
            .one_side(is_lower, |side| is_usual(side, &has_capital))
            .map(|side| (side, "lower case"));
        let in_upper = || {
            self.one_side(is_upper, |side| is_usual(side, &has_small))
                .map(|side| (side, "capitals"))
        };
        let (side, case) = in_lower.or_else(in_upper)?;
        let remedy = format!(
            "restore their case, or ignore it with --lowercase (under --sacrebleu, chrF needs a \
             setting of its own, as in `{}:case=lc`)",
            reader.name
        );
        Some(Finding::new(
            &CASE,
            format!("only the {side} are in {case}, so scores are too low"),
            remedy,
        ))
    }

    /// Warns if the translations are far longer or shorter than the references. This is no refusal,
    /// since a system may really be so bad, and then its score is right.
    fn warn_of_odd_length(&self) {
        let letters =
            |side: &TextSample| side.words().map(|word| word.chars().count()).sum::<usize>();
        let mean = |side: &TextSample| letters(side) as f64 / side.0.len().max(1) as f64;
        let ratio = mean(&self.hypotheses) / mean(&self.references);
        let is_enough = letters(&self.hypotheses).max(letters(&self.references)) >= MIN_LETTERS;
        if is_enough && ratio.max(1.0 / ratio) >= ODD_RATIO {
            warn_once("length", || {
                format!(
                    "the translations are {ratio:.2} times as long as the references, and are \
                     scored as they are"
                )
            });
        }
    }
}
