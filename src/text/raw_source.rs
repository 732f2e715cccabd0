//! A decoder's input may have subword marks and markup, which a learned metric would take for
//! faults of the text. This file gives a corpus the source as metrics should read it.

use super::corpus::Corpus;
use super::lines::{fit, mismatch, read_lines};
use super::subwords::Subwords;
use super::{squeeze, word_count};
use crate::util::error::Result;
use crate::util::names::Choice;
use regex::{Captures, Regex};
use std::path::Path;
use std::sync::LazyLock;

/// This matches the tags that Moses and cdec define. Any other tag may be part of the text.
static DECODER_TAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"</?(seg|wall|zone|tree|dlt)(\s[^<>]*)?/?>").expect("a fixed pattern")
});
/// Moses takes a tag of any name for a given translation, if it has one of these attributes.
static TRANSLATION_TAG: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"<([\w-]+)\s+(\w+="[^"]*"\s+)*(translation|english)="[^"]*"[^<>]*>"#;
    Regex::new(pattern).expect("a fixed pattern")
});

fn without_markup(input: &str) -> String {
    let mut text = input.to_owned();
    for tag in TRANSLATION_TAG.captures_iter(input) {
        let end = format!("</{}>", &tag[1]);
        text = text.replace(&tag[0], " ").replace(&end, " ");
    }
    let replacement = |tag: &Captures| {
        // A decoder's tag is closed or has attributes, so a lone `<tree>` is a word of the text.
        let is_bare = tag[0] == format!("<{}>", &tag[1]);
        if is_bare && !input.contains(&format!("</{}>", &tag[1])) {
            tag[0].to_owned()
        } else {
            " ".to_owned()
        }
    };
    squeeze(&DECODER_TAG.replace_all(&text, replacement)).into_owned()
}

/// Tells whether a sentence is in this kind of pieces. Each sentence is judged alone, since a list
/// may be streamed, so a stray `▁` must not be enough to run all its words together.
fn is_in_pieces(kind: Subwords, text: &str) -> bool {
    if !kind.are_in(text) {
        return false;
    }
    if kind != Subwords::Sentencepiece {
        return true;
    }
    // Most models mark the first word, which may follow a tag such as `<2de>` or `deu_Latn`.
    let first_word = text.split(' ').find(|word| !word.contains(['<', '_']));
    let marked = text.split(' ').filter(|word| word.starts_with('▁')).count();
    first_word.is_some_and(|word| word.starts_with('▁'))
        || marked > 1 && 3 * marked > word_count(text)
}

/// Undoes what can be undone of a sentence's preparation for a decoder.
fn as_written(input: &str) -> String {
    // Moses translates only the first column of tabbed text.
    let sentence = input.split('\t').next().unwrap_or(input);
    let text = without_markup(sentence);
    match Subwords::ALL
        .iter()
        .find(|&&kind| is_in_pieces(kind, &text))
    {
        Some(kind) => kind.join(&text),
        None => text,
    }
}

impl Corpus {
    /// Gives the source of a sentence as metrics get it.
    pub fn raw_source(&self, sentence: usize) -> &str {
        match self.raw_sources.get(sentence) {
            Some(raw) => raw,
            None => self.source(sentence),
        }
    }

    pub fn all_raw_sources(&self) -> Vec<String> {
        let sentences = 0..self.len();
        sentences.map(|at| self.raw_source(at).to_owned()).collect()
    }

    /// Works out the raw source from the decoder's input, and keeps it if the two differ.
    pub fn derive_raw_source(&mut self) {
        let derived = Vec::from_iter(self.sources.iter().map(|input| as_written(input)));
        if derived != self.sources {
            self.raw_sources = derived;
        }
    }

    /// Reads the raw source from a file, which has a line for each of `reference`.
    pub fn read_raw_source(&mut self, path: &Path, reference: &Path) -> Result<()> {
        self.raw_sources = fit(read_lines(path)?, self.len())
            .map_err(|count| mismatch(reference, self.len(), path, count))?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_and_a_decoders_tags_go_and_other_text_stays() {
        for (input, expected) in [
            ("an un@@ happy dog", "an unhappy dog"),
            ("▁an ▁un happy ▁dog", "an unhappy dog"),
            (r#"<seg id="7" grammar="g.7"> a dog </seg>"#, "a dog"),
            (
                r#"a <n prob="1" translation="<Hund>">dog</n> <wall/> ."#,
                "a dog .",
            ),
            ("a dog\tnews", "a dog"),
            ("<2en> ▁ 犬 が いる", "<2en> 犬がいる"),
            ("an ▁un happy ▁dog", "an unhappy dog"),
            ("sales ▁▂▃ rose a lot", "sales ▁▂▃ rose a lot"),
            ("<zone> use the <tree> tag </zone>", "use the <tree> tag"),
            (
                "a <b>bold</b> <segment> if x < y",
                "a <b>bold</b> <segment> if x < y",
            ),
        ] {
            assert_eq!(as_written(input), expected);
        }
    }
}
