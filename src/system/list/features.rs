//! A reranker's features, which are the same when it learns and when it is applied.

use crate::data::features::Layout;
use crate::data::nbest::{Candidates, Entry};
use crate::text::word_count;
use crate::util::error::{Result, refuse};
use crate::util::names::{Choice, choices};
use std::ops::Range;

choices! {
    /// Features that pmo can add to any list.
    pub enum BuiltInFeature {
        /// The number of words
        Length = "length",
        /// Words over the source's words
        LengthRatio = "length-ratio",
    }
}

impl BuiltInFeature {
    /// Prefixed, so that it cannot clash with a list's own `length`.
    pub fn feature_name(self) -> String {
        format!("pmo:{}", self.name())
    }

    fn value(self, text: &str, source: &str) -> f32 {
        match self {
            Self::Length => word_count(text) as f32,
            Self::LengthRatio => word_count(text) as f32 / word_count(source).max(1) as f32,
        }
    }
}

pub fn check_source(added: &[BuiltInFeature], has_source: bool) -> Result<()> {
    if added.contains(&BuiltInFeature::LengthRatio) && !has_source {
        refuse!("the feature length-ratio needs the source sentences"; "add --source");
    }
    Ok(())
}

/// The list's dense features sorted by name, so that their order in the file has no effect, and then the added ones.
pub struct Features<'a> {
    pub layout: Layout,
    /// The list's columns, in the new order.
    columns: Vec<Range<usize>>,
    added: &'a [BuiltInFeature],
}

impl<'a> Features<'a> {
    pub fn new(listed: &Layout, added: &'a [BuiltInFeature]) -> Self {
        // A weights file needs a name for every value.
        let mut spans: Vec<(&str, Range<usize>)> =
            listed.spans().map(|(name, span)| (if name.is_empty() { "unlabelled" } else { name }, span)).collect();
        spans.sort_by_key(|(name, _)| *name);
        let mut layout = Layout::default();
        spans.iter().for_each(|(name, span)| layout.push(name, span.len()));
        added.iter().for_each(|feature| layout.push(&feature.feature_name(), 1));
        Self { layout, columns: spans.into_iter().map(|(_, span)| span).collect(), added }
    }

    /// One sentence's hypotheses, with these features.
    pub fn compute(&self, candidates: &Candidates, source: &str) -> Candidates {
        let (mut computed, mut dense) = (Candidates::default(), Vec::new());
        for entry in candidates.iter() {
            dense.clear();
            self.columns.iter().for_each(|span| dense.extend_from_slice(&entry.dense[span.clone()]));
            dense.extend(self.added.iter().map(|feature| feature.value(entry.text, source)));
            computed.push(Entry { dense: &dense, ..entry });
        }
        computed
    }
}
