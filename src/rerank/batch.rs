//! A list that is too long to hold in memory is ranked a few sentences at a time.

use super::merge::MergedList;

/// A batch holds consecutive whole sentences of the merged lists.
pub struct ListBatch {
    /// This is the number of the batch's first sentence in the whole list.
    pub first: usize,
    pub is_last: bool,
    pub merged: MergedList,
    /// There are no source sentences unless `--source` was given.
    pub sources: Vec<String>,
}
