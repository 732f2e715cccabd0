//! This file records the checks that the user has waived.
//!
//! A waiver holds for the whole command, like `--quiet`, so the readers and scorers need not pass
//! it along.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

fn waived() -> MutexGuard<'static, BTreeSet<String>> {
    static WAIVED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    WAIVED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Waives these checks for the rest of the command.
pub fn waive(names: &BTreeSet<String>) {
    waived().extend(names.iter().cloned());
}

pub(super) fn contains(name: &str) -> bool {
    waived().contains(name)
}
