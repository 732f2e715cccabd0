//! A decoder's input may have subword marks and markup, which a learned metric would take for
//! faults of the text. This file gives a corpus the source as metrics should read it.

use super::corpus::Corpus;
use super::lines::{fit, mismatch, read_lines};
use super::squeeze;
use super::subwords::Subwords;
use crate::util::error::Result;
use crate::util::names::Choice;
use regex::Regex;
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
    squeeze(&DECODER_TAG.replace_all(&text, " ")).into_owned()
}

/// Undoes what can be undone of a sentence's preparation for a decoder.
fn as_written(input: &str) -> String {
    // Moses translates only the first column of tabbed text.
    let sentence = input.split('\t').next().unwrap_or(input);
    let text = without_markup(sentence);
    match Subwords::ALL.iter().find(|kind| kind.are_in(&text)) {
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
            (
                "a <b>bold</b> <segment> if x < y",
                "a <b>bold</b> <segment> if x < y",
            ),
        ] {
            assert_eq!(as_written(input), expected);
        }
    }
}
