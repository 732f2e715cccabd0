//! This file checks for a TER search that stopped at a limit, and so may count too many edits.

use super::checks::{Finding, TER_SEARCH};
use crate::check::lists::runaway;
use crate::util::error::Result;

/// Reports a translation for which TER's search for shifts was cut short. `place` says where its
/// sentence is. It is refused, unless `only_warns` is set or the check is waived.
pub fn check_cut_search(translation: &str, place: &str, only_warns: bool) -> Result<()> {
    // A translation that repeats itself in a loop has too many possible shifts for any search. Its
    // TER is bad whichever of them are found, so it is no reason to end the job.
    if runaway::loops(translation) {
        return Ok(());
    }
    let problem = "TER's search for shifts was cut short in a long or repetitive sentence, so its \
                   TER would be too high";
    let remedy = "split it into shorter segments, the same in every file, or use wer or cder";
    Finding::new(&TER_SEARCH, problem, remedy)
        .judge(only_warns)
        .map_err(|error| error.detail(place))
}
