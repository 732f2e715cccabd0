//! This file has the tokenisers of the WMT evaluations, which split raw text for scoring.

use crate::util::names::choices;
use regex::Regex;
use std::sync::LazyLock;

choices! {
    pub enum Tokenizer {
        None = "none",
        // This splits at Unicode spaces too, as sacreBLEU does where it has no tokeniser.
        Space = "space",
        Mteval13a = "13a",
        Intl = "intl",
        Char = "char",
        Zh = "zh",
    }
}

type Rules = Vec<(Regex, &'static str)>;

fn rules(rules: &[(&str, &'static str)]) -> Rules {
    rules
        .iter()
        .map(|&(pattern, replacement)| (Regex::new(pattern).expect("a fixed pattern"), replacement))
        .collect()
}

/// Full stops, commas and hyphens stay inside numbers.
static NUMBER_RULES: LazyLock<Rules> = LazyLock::new(|| {
    rules(&[
        (r"([^0-9])([.,])", "$1 $2 "),
        (r"([.,])([^0-9])", " $1 $2"),
        (r"([0-9])-", "$1 - "),
    ])
});

static UNICODE_RULES: LazyLock<Rules> = LazyLock::new(|| {
    rules(&[
        (r"(\PN)(\pP)", "$1 $2 "),
        (r"(\pP)(\PN)", " $1 $2"),
        (r"\pS", " $0 "),
    ])
});

fn apply(rules: &Rules, text: String) -> String {
    rules.iter().fold(text, |text, (pattern, replacement)| {
        pattern.replace_all(&text, *replacement).into_owned()
    })
}

fn isolate(text: &str, stands_alone: impl Fn(char) -> bool) -> String {
    let mut spaced = String::with_capacity(2 * text.len());
    for letter in text.chars() {
        if stands_alone(letter) {
            spaced.extend([' ', letter, ' '])
        } else {
            spaced.push(letter)
        }
    }
    spaced
}

fn is_ascii_symbol(letter: char) -> bool {
    letter.is_ascii_punctuation() && !matches!(letter, '\'' | ',' | '-' | '.')
}

/// Tells whether sacreBLEU's `zh` splits this character off. In effect it does so with general
/// punctuation and symbols, and not with the ideographs beyond the basic plane.
fn is_chinese(letter: char) -> bool {
    matches!(letter as u32,
        0x2001..=0x2a6d | 0x2e80..=0x2fdf | 0x2ff0..=0x303f | 0x3100..=0x312f | 0x31a0..=0x31ef
        | 0x3200..=0x4db5 | 0x4e00..=0x9fbb | 0xf900..=0xfa2d | 0xfa30..=0xfa6a | 0xfa70..=0xfad9
        | 0xfe10..=0xfe1f | 0xfe30..=0xfe4f | 0xff00..=0xffef)
}

/// Tells whether Python's `str.split` splits at this character. It does at any Unicode space, and
/// at the four information separators.
pub fn is_space(letter: char) -> bool {
    letter.is_whitespace() || ('\x1c'..='\x1f').contains(&letter)
}

pub fn tokenize(tokenizer: Tokenizer, text: &str) -> String {
    let text = text.trim_end_matches(is_space);
    let spaced = match tokenizer {
        Tokenizer::None => return text.to_owned(),
        Tokenizer::Mteval13a => {
            let entities = [
                ("<skipped>", ""),
                ("&quot;", "\""),
                ("&amp;", "&"),
                ("&lt;", "<"),
                ("&gt;", ">"),
            ];
            let plain = entities
                .iter()
                .fold(format!(" {text} "), |text, (from, to)| {
                    text.replace(from, to)
                });
            apply(&NUMBER_RULES, isolate(&plain, is_ascii_symbol))
        }
        Tokenizer::Intl => apply(&UNICODE_RULES, text.to_owned()),
        Tokenizer::Space => text.to_owned(),
        Tokenizer::Char => isolate(text, |_| true),
        Tokenizer::Zh => apply(
            &NUMBER_RULES,
            isolate(text.trim_start_matches(is_space), |letter| {
                is_chinese(letter) || is_ascii_symbol(letter)
            }),
        ),
    };
    spaced
        .split(is_space)
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}
