//! The checks that the user has waived.
//!
//! A waiver holds for the whole command, like `--quiet`, so the readers and scorers need not pass
//! it along.

use super::Outcome;
use crate::util::error::{Result, refuse};
use crate::util::names::suggest;
use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

fn waived() -> MutexGuard<'static, BTreeSet<String>> {
    static WAIVED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    WAIVED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Finds the name of the check that a user has typed after `--waive`.
pub fn find_waivable(typed: &str) -> Result<&'static str> {
    let typed = typed.trim();
    let Some(check) = super::all().find(|check| check.name.eq_ignore_ascii_case(typed)) else {
        let waivable = super::all().filter(|check| check.outcome == Outcome::RefusesUnlessWaived);
        refuse!(
            "--waive names `{typed}`, and there is no such check",
            format!("{}", suggest(typed, waivable.map(|check| check.name)))
        );
    };
    if check.outcome != Outcome::RefusesUnlessWaived {
        refuse!(
            format!(
                "the check `{}` cannot be waived; it looks for {}",
                check.name, check.evidence
            ),
            "leave it out of --waive; the check's own message names the setting that answers it"
        );
    }
    Ok(check.name)
}

/// Waives these checks for the rest of the command.
pub fn waive(names: &BTreeSet<String>) {
    waived().extend(names.iter().cloned());
}

pub(super) fn contains(name: &str) -> bool {
    waived().contains(name)
}
