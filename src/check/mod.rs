//! The checks that stand between a user and a wrong result.
//!
//! When the evidence shows what the user means, pmo does that and says so in one line. When it does
//! not, pmo refuses and names the remedy. Each file here holds the checks of one kind: what each
//! looks for, and how it judges what it finds. `docs/checks.md` lists them for users, and a test
//! holds that page to this module.

pub mod decoder;
pub mod lists;
pub mod overlap;
pub mod pairing;
pub mod stale;
pub mod statistics;
pub mod text;
pub mod trust;
mod waivers;

pub use waivers::{find_waivable, waive};

use crate::util::error::{Error, Result};
use crate::util::logging;

/// What pmo does when a check finds its evidence.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outcome {
    /// pmo does what the evidence calls for. A typed setting overrules it.
    Adapts,
    /// pmo refuses. The remedy is a setting or a change of the input, so there is nothing to waive.
    Refuses,
    /// pmo refuses, unless `--waive` names the check.
    RefusesUnlessWaived,
}

#[derive(Debug, PartialEq)]
pub struct Check {
    /// The name that `--waive` takes and that a run records.
    pub name: &'static str,
    /// What the check looks for, as the manual words it.
    pub evidence: &'static str,
    pub outcome: Outcome,
}

/// Every check, in the order of the manual.
pub fn all() -> impl Iterator<Item = &'static Check> {
    let kinds = [
        text::ALL,
        lists::ALL,
        pairing::ALL,
        overlap::ALL,
        decoder::ALL,
        stale::ALL,
        statistics::ALL,
        trust::ALL,
    ];
    kinds.into_iter().flatten().copied()
}

impl Check {
    /// Says in one line what pmo has found and what it does about it. The same line is said only
    /// once.
    pub fn adapt(&self, decision: &str) {
        debug_assert_eq!(self.outcome, Outcome::Adapts, "{}", self.name);
        logging::note_once(decision);
    }

    /// Refuses with this error, unless the user has waived the check.
    pub fn refuse(&self, error: Error) -> Result<()> {
        if self.outcome != Outcome::RefusesUnlessWaived {
            return Err(error);
        }
        if self.is_waived() {
            logging::note_once(&format!(
                "the check `{}` is waived: {}",
                self.name,
                error.problem()
            ));
            return Ok(());
        }
        Err(error.or_remedy(&format!("if this is meant, add `--waive {}`", self.name)))
    }

    /// Lets a check whose evidence is costly to gather skip that work.
    pub fn is_waived(&self) -> bool {
        waivers::contains(self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_has_a_row_for_each_check_and_no_other() {
        let page = include_str!("../../docs/checks.md");
        let rows: Vec<&str> = page
            .lines()
            .filter(|line| line.starts_with("| `"))
            .collect();
        assert_eq!(rows.len(), all().count());
        for (row, check) in rows.into_iter().zip(all()) {
            let start = format!(
                "| `{}` | {} |",
                check.name,
                check.evidence.replace('|', "\\|")
            );
            assert!(row.starts_with(&start), "expected {start}, found {row}");
            assert_eq!(
                row.contains("--waive"),
                check.outcome == Outcome::RefusesUnlessWaived,
                "{row}"
            );
        }
    }
}
