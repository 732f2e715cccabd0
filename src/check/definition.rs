//! This file defines a check, which either adapts to what it finds or refuses it.

use super::waivers;
use crate::util::error::{Error, Result};
use crate::util::logging;

/// An outcome is what pmo does when a check finds its evidence.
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
    /// `--waive` takes this name, and a run records it.
    pub name: &'static str,
    /// This says what the check looks for, in the words of the manual.
    pub evidence: &'static str,
    pub outcome: Outcome,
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

    /// Tells whether the user has waived the check, so that costly evidence need not be gathered.
    pub fn is_waived(&self) -> bool {
        waivers::contains(self.name)
    }
}
