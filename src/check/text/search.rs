//! This file checks for a TER search that stopped at a limit, and so may count too many edits.

use super::checks::{Finding, TER_SEARCH};
use crate::check::lists::runaway;
use crate::util::error::Result;

/// Judges a translation, of the sentence on this line, for which the search was cut short.
pub fn check_cut_search(translation: &str, line: usize, only_warns: bool) -> Result<()> {
    // A translation that loops offers endless shifts. It scores badly whichever are found, and
    // must not end the job.
    if runaway::loops(translation) {
        return Ok(());
    }
    let problem = "TER's search for shifts was cut short in a long or repetitive sentence, so its \
                   TER would be too high";
    let remedy = "split it into shorter segments, the same in every file, or use wer or cder";
    let place = format!("in a translation of the sentence on line {line}");
    Finding::new(&TER_SEARCH, problem, remedy)
        .judge(only_warns)
        .map_err(|error| error.detail(place))
}
