//! This file cuts requests into batches, and writes a sentence's requests as one group for a
//! program that takes groups.

use super::protocol::ScoreRequest;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::Serialize;

/// A batch has enough requests to keep a GPU busy, and few enough that a crash loses little.
pub const BATCH: usize = 256;
/// A group can hold all pairs of 128 candidates. A sentence with more takes several groups.
const MAX_GROUP: usize = 1 << 14;

/// A group holds the requests of one sentence, with each text written once.
#[derive(Default, Serialize)]
struct RequestGroup<'a> {
    source: &'a str,
    hypotheses: IndexSet<&'a str, FxBuildHasher>,
    /// Each item holds all the references of one request.
    references: IndexSet<&'a [String], FxBuildHasher>,
    /// Each request is a position in `hypotheses` and one in `references`.
    pairs: Vec<(usize, usize)>,
}

impl<'a> RequestGroup<'a> {
    /// Gathers the requests at the start of a list that belong to one sentence.
    fn leading(requests: &[ScoreRequest<'a>]) -> Self {
        let mut group = Self {
            source: requests[0].source,
            ..Self::default()
        };
        for request in requests.iter().take(MAX_GROUP) {
            if !group.pairs.is_empty() && !group.admits(request) {
                break;
            }
            let (hypothesis, _) = group.hypotheses.insert_full(request.hypothesis);
            let (references, _) = group.references.insert_full(request.references);
            group.pairs.push((hypothesis, references));
        }
        group
    }

    /// Tells whether a request is of this group's sentence. Without a source, only a text that they
    /// share can show that.
    fn admits(&self, request: &ScoreRequest<'a>) -> bool {
        if request.source != self.source {
            return false;
        }
        !self.source.is_empty()
            || self.hypotheses.contains(request.hypothesis)
            || self.references.contains(request.references)
    }
}

/// Writes whole groups from the start of the requests until they fill a batch. It returns their
/// lines, and how many requests they hold.
pub fn leading_groups(requests: &[ScoreRequest]) -> (String, usize) {
    let mut text = String::new();
    let mut count = 0;
    while count < requests.len().min(BATCH) {
        let group = RequestGroup::leading(&requests[count..]);
        text += &serde_json::to_string(&group).expect("requests are plain text");
        text.push('\n');
        count += group.pairs.len();
    }
    (text, count)
}
