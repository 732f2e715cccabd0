//! These types tell the readers what to expect of a list, and which of its contents to keep.

use crate::data::features::Layout;

/// This says whether each entry's total, the score by which its list was ranked, is kept in an
/// `EntryOrigin`.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Totals {
    #[default]
    Skipped,
    IfPresent,
    Required,
}

/// The caller tells the reader what it knows of a list, and what it wants from it.
#[derive(Clone, Copy, Default)]
pub struct ExpectedList<'a> {
    /// The number of sentences, if it is known, bounds the ids.
    pub sentences: Option<usize>,
    /// The list must have these dense features. Without them, its first line decides.
    pub layout: Option<&'a Layout>,
    /// The list carries ready-made values of the metrics with these names, and they are kept.
    pub listed: &'a [String],
    /// These names from `listed` are not needed for any score yet, so an entry may lack their
    /// values.
    pub unused: &'a [String],
    pub totals: Totals,
    /// If this is set, each entry's alignments and tree are kept.
    pub structure: bool,
    /// If this is set, the features are skipped.
    pub text_only: bool,
    /// If this is set, the white space in a text is kept. That suits printing the text, but not
    /// scoring it.
    pub verbatim: bool,
    /// This is set if a decoder wrote the list. The decoder will be given the weights, so only its
    /// own features count, and a stray byte in its output must not end the run. A `layout` implies
    /// this.
    pub from_decoder: bool,
}

impl ExpectedList<'_> {
    pub(super) fn first_needed_metric(&self) -> Option<&String> {
        self.listed.iter().find(|name| !self.unused.contains(name))
    }

    pub(super) fn is_from_decoder(&self) -> bool {
        self.from_decoder || self.layout.is_some()
    }
}
