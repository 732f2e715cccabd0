//! This file defines what a corpus holds beside its text, for the metrics that read alignments,
//! trees or lemmas.

use super::alignment::Reordering;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// This holds what a corpus has beside its text. Each part is empty unless a metric reads it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SideData {
    /// Each sentence has one reordering for each of its references.
    pub reorderings: Vec<Vec<Reordering>>,
    pub trees: Vec<String>,
    pub lemma_weights: BTreeMap<String, f32>,
}

impl SideData {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Tells whether this data differs from what a run stored `earlier`. Alignments or trees that
    /// the earlier data lacks are no difference, since they belong to a metric that has been added.
    pub fn contradicts(&self, earlier: &Self) -> bool {
        self.lemma_weights != earlier.lemma_weights
            || !earlier.reorderings.is_empty() && self.reorderings != earlier.reorderings
            || !earlier.trees.is_empty() && self.trees != earlier.trees
    }

    /// Tells whether hypotheses must come with their alignments or trees.
    pub fn has_structure(&self) -> bool {
        !self.reorderings.is_empty() || !self.trees.is_empty()
    }
}
