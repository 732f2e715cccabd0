//! This file reads the name of a development set from a metric such as `bleu@news`.

use super::Scoring;
use crate::util::error::{Result, refuse};
use crate::util::names::suggest;

/// Splits a metric such as `ter@news:case=lc` or `ter:case=lc@news` into `ter:case=lc` and the name
/// of its set.
pub(super) fn split_off_set(typed: &str) -> (String, Option<&str>) {
    let Some((before, after)) = typed.rsplit_once('@') else {
        return (typed.to_owned(), None);
    };
    let (set, settings) = after.split_at(after.find(':').unwrap_or(after.len()));
    (format!("{before}{settings}"), Some(set))
}

/// Does the same as `split_off_set`, and refuses a set that the run lacks.
pub(super) fn parse<'a>(typed: &'a str, scoring: &Scoring) -> Result<(String, Option<&'a str>)> {
    // A list may supply a metric whose own name has the sign, such as `p@1`.
    let name = typed.split(':').next().unwrap_or_default();
    let mut supplied = scoring.supplied.iter();
    if supplied.any(|own| own.name.to_lowercase() == name) && typed.rfind('@') < Some(name.len()) {
        return Ok((typed.to_owned(), None));
    }
    let (metric, Some(set)) = split_off_set(typed) else {
        return Ok((typed.to_owned(), None));
    };
    if scoring.sets.is_empty() {
        refuse!(
            "`{typed}` is a metric on the set `{set}`, but no set has a name here",
            "write `{metric}`; or, in the metrics of a run, name each development set, as in \
             `--refs {set}=FILE`"
        );
    }
    if scoring.sets.iter().all(|known| known != set) {
        refuse!(
            "there is no development set `{set}`, which `{typed}` names",
            format!("{}", suggest(set, &scoring.sets))
        );
    }
    Ok((metric, Some(set)))
}
