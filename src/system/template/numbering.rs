//! This file finds which line of its input a decoder means by an id in its list.

use crate::data::nbest::{Candidates, NbestList};
use crate::util::error::{Result, refuse};
use regex::Regex;
use std::collections::BTreeSet;
use std::sync::LazyLock;

static SEGMENT_ID: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^<seg(?: [^>]*)? id ?= ?["']?([0-9]+)"#).expect("a fixed pattern")
});

pub fn is_marked(line: &str) -> bool {
    SEGMENT_ID.is_match(line)
}

/// Gives the id of each line under cdec's markup. `<seg id="7">` sets it, and a line without that
/// follows the one before.
pub fn marked_ids<'a>(lines: impl Iterator<Item = &'a str>) -> Result<Vec<usize>> {
    let mut ids = Vec::<usize>::new();
    let mut seen = BTreeSet::new();
    for line in lines {
        let marked = SEGMENT_ID
            .captures(line)
            .and_then(|found| found[1].parse::<u32>().ok());
        let id = marked.map_or(ids.last().map_or(0, |last| last + 1), |id| id as usize);
        if !seen.insert(id) {
            refuse!(
                "two source sentences have the id {id}, so the decoder's list could not tell them \
                 apart",
                "give every `<seg>` an id of its own, or none"
            );
        }
        ids.push(id);
    }
    Ok(ids)
}

/// Puts the sentences of one call in an order in which its list can be read in only one way. If
/// their `marked` ids are the line numbers in another order, no list could show whether the decoder
/// goes by the markup or counts the lines. Once they are sorted, the two agree.
pub fn in_plain_order(sentences: &[usize], marked: &[usize]) -> Vec<usize> {
    let mut ordered = sentences.to_vec();
    if marked.iter().all(|&id| id < marked.len()) {
        for (&sentence, &id) in sentences.iter().zip(marked) {
            ordered[id] = sentence;
        }
    }
    ordered
}

/// Puts a list's sentences in the order of the input lines, whose ids under the markup are
/// `marked`. A list with other ids is taken to come from a decoder that ignores the markup and
/// numbers the lines from 0, so it is in order already.
pub fn arrange(list: &mut NbestList, marked: &[usize]) -> Result<()> {
    let used =
        Vec::from_iter((0..list.sentences.len()).filter(|&id| !list.sentences[id].is_empty()));
    let known = BTreeSet::from_iter(marked);
    if used.iter().all(|id| known.contains(id)) {
        let take = |&id: &usize| {
            list.sentences
                .get_mut(id)
                .map(std::mem::take)
                .unwrap_or_default()
        };
        list.sentences = marked.iter().map(take).collect();
        // Sentences without entries are dropped from the end, so that a list which was cut short
        // does not seem to reach the last line of the input.
        while list.sentences.last().is_some_and(Candidates::is_empty) {
            list.sentences.pop();
        }
    } else if let (Some(first), Some(&last)) = (used.first(), used.last())
        && last >= marked.len()
    {
        refuse!(
            format!(
                "the list has ids from {first} to {last}, but the decoder was given {} lines",
                marked.len()
            ),
            "it must translate the lines on standard input or in {{input}}, which may be a part \
             of the source, and number them from 0"
        );
    }
    Ok(())
}
