//! A list may lack some of its sentences. This file decides when that is a fault.

use crate::check::lists::ids;
use crate::data::nbest::{Candidates, NbestList};
use crate::util::error::{Result, refuse};

/// Makes sure that a list covers its `count` sentences, and returns the ids that have no entry. A
/// decoder leaves out a sentence that it cannot translate, so a missing id is excused if
/// `untranslated(id)` says that there is other evidence of such a failure.
pub fn check_complete(
    list: &mut NbestList,
    count: usize,
    untranslated: impl Fn(usize) -> bool,
) -> Result<Vec<usize>> {
    let reached = list.sentences.len();
    list.sentences.resize_with(count, Candidates::default);
    let missing: Vec<usize> = (0..count)
        .filter(|&id| list.sentences[id].is_empty())
        .collect();
    let unexplained = missing.iter().filter(|&&id| !untranslated(id)).count();
    let remedy = "check that the decoder ran to its end, that the disk is not full, and that the \
                  list belongs to these sentences";
    if (reached..count).any(|id| !untranslated(id)) {
        refuse!(
            "the n-best list stops early, after {reached} of {count} sentences",
            "{remedy}"
        );
    }
    if ids::are_too_many_missing(unexplained, count) {
        refuse!(
            format!(
                "the n-best list has no entry for {} of {count} sentences",
                missing.len()
            ),
            "{remedy}"
        );
    }
    Ok(missing)
}

pub fn warn_of_missing(missing: &[usize]) {
    if let Some(first) = missing.first() {
        log::warn!(
            "{} sentence(s) have no n-best entry and count as empty translations; the first is id \
             {first} (line {})",
            missing.len(),
            first + 1
        );
    }
}
