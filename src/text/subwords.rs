//! This file knows the ways in which subword models mark their pieces, and joins the pieces.

use super::{squeeze, word_count};
use crate::util::names::choices;

choices! {
    pub enum Subwords {
        /// un@@ happy
        Bpe = "bpe",
        /// ▁un happy
        Sentencepiece = "sentencepiece",
        /// un ##happy
        Wordpiece = "wordpiece",
        /// un￭ happy
        Opennmt = "opennmt",
        /// Ġun happy
        ByteLevel = "byte-level",
    }
}

impl Subwords {
    pub fn are_in(self, text: &str) -> bool {
        let words = || text.split_ascii_whitespace();
        match self {
            Self::Bpe => text.contains("@@") && words().any(ends_in_bpe_mark),
            Self::Sentencepiece => text.contains('▁') && has_mark_outside_special_tokens(text),
            Self::Wordpiece => text.contains(" ##") && words().skip(1).any(continues_a_word),
            Self::Opennmt => text.contains('￭'),
            Self::ByteLevel => {
                // Maltese has `Ġ` as a letter, but starts few words with it.
                let marked = if text.contains('Ġ') {
                    words().filter(|word| word.starts_with('Ġ')).count()
                } else {
                    0
                };
                marked > 1 && 3 * marked > word_count(text)
            }
        }
    }

    /// Returns the mark as messages show it.
    pub fn mark(self) -> &'static str {
        match self {
            Self::Bpe => "`@@`",
            Self::Sentencepiece => "`▁`",
            Self::Wordpiece => "`##`",
            Self::Opennmt => "`￭`",
            Self::ByteLevel => "`Ġ`",
        }
    }

    /// Tells whether the marks stand for the spaces. Joining text that has no marks then runs its
    /// words together.
    pub fn marks_spaces(self) -> bool {
        matches!(self, Self::Sentencepiece | Self::ByteLevel)
    }

    /// Joins the subwords of a sentence whose tokens are one space apart.
    pub fn join(self, text: &str) -> String {
        match self {
            Self::Bpe => text.strip_suffix("@@").unwrap_or(text).replace("@@ ", ""),
            Self::Sentencepiece => join_sentencepiece(text),
            Self::Wordpiece => text.replace(" ##", ""),
            Self::Opennmt => text.replace("￭ ", "￭").replace(" ￭", "").replace('￭', ""),
            Self::ByteLevel => join_byte_level(text),
        }
    }
}

/// DeepSeek's models have `▁` in the names of their special tokens, such as `<｜end▁of▁sentence｜>`.
/// It marks no piece there.
fn has_mark_outside_special_tokens(text: &str) -> bool {
    text.split("<｜").any(|part| {
        let outside = part.split_once("｜>").map_or(part, |(_, rest)| rest);
        outside.contains('▁')
    })
}

fn ends_in_bpe_mark(word: &str) -> bool {
    word.strip_suffix("@@")
        .is_some_and(|piece| piece.contains(|letter| letter != '@'))
}

fn continues_a_word(word: &str) -> bool {
    word.strip_prefix("##")
        .is_some_and(|rest| rest.starts_with(char::is_alphabetic))
}

/// Reads a piece such as `<0xC3>` as a byte. A model with byte fallback spells a character that it
/// lacks with such pieces.
fn fallback_byte(piece: &str) -> Option<u8> {
    let digits = piece.strip_prefix("<0x")?.strip_suffix('>')?;
    if digits.len() == 2 {
        u8::from_str_radix(digits, 16).ok()
    } else {
        None
    }
}

fn join_sentencepiece(text: &str) -> String {
    let mut bytes = Vec::with_capacity(text.len());
    for piece in text.split(' ') {
        match fallback_byte(piece) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend_from_slice(piece.as_bytes()),
        }
    }
    squeeze(&String::from_utf8_lossy(&bytes).replace('▁', " ")).into_owned()
}

/// Returns the byte that a character stands for. Byte-level models write a printable byte as the
/// Latin-1 character of that number, and the other bytes, in their order, as the characters from
/// U+0100 on.
fn byte_of(letter: char) -> Option<u8> {
    match u32::from(letter) {
        code @ 0..=0xff => Some(code as u8),
        code @ 0x100..=0x120 => Some((code - 0x100) as u8),
        code @ 0x121..=0x142 => Some((code - 0x121 + 0x7f) as u8),
        0x143 => Some(0xad),
        _ => None,
    }
}

fn join_byte_level(text: &str) -> String {
    let mut bytes = Vec::with_capacity(text.len());
    for letter in text.chars().filter(|&letter| letter != ' ') {
        match byte_of(letter) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    squeeze(&String::from_utf8_lossy(&bytes)).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::names::Choice;

    const SAMPLES: [(Subwords, &str, &str); 5] = [
        (
            Subwords::Bpe,
            "Schall@@ schutz @-@ wand Ka@@",
            "Schallschutz @-@ wand Ka",
        ),
        (
            Subwords::Sentencepiece,
            "▁Schall schutz ▁f <0xC3> <0xBC> r ▁ <0xE2> <0x82> <0xAC> .",
            "Schallschutz für €.",
        ),
        (
            Subwords::Wordpiece,
            "Schall ##schutz ist gut .",
            "Schallschutz ist gut .",
        ),
        (
            Subwords::Opennmt,
            "Schall￭ schutz ￭-￭ wand ￭ ( gut ￭.",
            "Schallschutz-wand( gut.",
        ),
        (
            Subwords::ByteLevel,
            "Schall schutz Ġf Ã¼r ĠâĤ¬ Ġ5 .",
            "Schallschutz für € 5.",
        ),
    ];

    #[test]
    fn pieces_are_joined() {
        for (subwords, pieces, joined) in SAMPLES {
            assert_eq!(subwords.join(pieces), joined);
        }
    }

    #[test]
    fn each_kind_finds_only_its_own_marks() {
        for (own, pieces, _) in SAMPLES {
            for &kind in Subwords::ALL {
                assert_eq!(kind.are_in(pieces), kind == own, "{pieces}");
            }
        }
    }

    #[test]
    fn a_special_tokens_name_holds_no_mark() {
        assert!(!Subwords::Sentencepiece.are_in("a dog<｜end▁of▁sentence｜>"));
        assert!(Subwords::Sentencepiece.are_in("<｜begin▁of▁sentence｜> ▁a ▁dog"));
    }

    #[test]
    fn headings_diffs_and_maltese_have_no_marks() {
        for text in [
            "## Title",
            "##tag first",
            "@@ -1,2 +1,2 @@",
            "Ġanni mar il-Ġimgħa ma' Ġużeppi lejn il-belt bil-mixi",
        ] {
            assert!(
                Subwords::ALL.iter().all(|kind| !kind.are_in(text)),
                "{text}"
            );
        }
    }
}
