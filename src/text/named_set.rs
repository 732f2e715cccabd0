//! This file defines one of the named sets that a corpus may consist of.

use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::PathBuf;

/// A named set is a stretch of a corpus that was read from files of its own.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NamedSet {
    /// The name is in lower case.
    pub name: String,
    pub sentences: Range<usize>,
    /// Messages name this file, which is the set's first of references. It is not stored, since it
    /// may move while the sentences stay the same.
    #[serde(skip)]
    pub file: Option<PathBuf>,
}

impl PartialEq for NamedSet {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.sentences == other.sentences
    }
}
