//! This file describes what the checks need to know of a command's metrics, which lie in a layer
//! above them.

use crate::text::preparation::Preparation;

/// A reader is a metric that compares the text of a translation with that of its references.
pub struct TextReader<'a> {
    pub name: &'a str,
    pub preparation: &'a Preparation,
    pub compares_words: bool,
}

/// This describes how a command's metrics read the text.
pub struct TextReading<'a> {
    pub readers: Vec<TextReader<'a>>,
    pub needs_references: bool,
    /// This tells from a hypothesis' structure whether its alignment is blank. It is never true
    /// unless a metric reads alignments.
    pub has_blank_alignment: fn(&str) -> bool,
    /// If this is set, a fault gets a warning and no refusal. The text is then to be scored as it
    /// stands, as Moses' programs score it.
    pub only_warns: bool,
    pub has_typed_subwords: bool,
    pub has_typed_tokenizer: bool,
    pub has_typed_form: bool,
}
