//! This file lets all scorers of a command share one process for each program.
//!
//! A program lives as long as a scorer uses it. Scorers that come one after another, such as those
//! of a comparison's runs, share it only under a `ProgramHold`.

use super::program::RunningProgram;
use super::recheck::ProgramKey;
use crate::util::error::Result;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// A program is shared by the scorers that run it in one folder, and expect answers of one width.
type SharingKey = (ProgramKey, usize);

struct Programs {
    in_use: BTreeMap<SharingKey, Weak<Mutex<RunningProgram>>>,
    /// While there is a hold, this keeps the programs that no scorer uses any more.
    held: Option<BTreeMap<SharingKey, SharedProgram>>,
}

fn programs() -> MutexGuard<'static, Programs> {
    static PROGRAMS: Mutex<Programs> = Mutex::new(Programs {
        in_use: BTreeMap::new(),
        held: None,
    });
    PROGRAMS.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone)]
pub struct SharedProgram(Arc<Mutex<RunningProgram>>);

impl SharedProgram {
    /// Finds the program that other scorers use, or else makes it.
    pub fn find(key: SharingKey, make: impl FnOnce() -> RunningProgram) -> Self {
        let mut programs = programs();
        let found = programs.in_use.get(&key).and_then(Weak::upgrade);
        let shared = Self(found.unwrap_or_else(|| Arc::new(Mutex::new(make()))));
        programs
            .in_use
            .insert(key.clone(), Arc::downgrade(&shared.0));
        if let Some(held) = &mut programs.held {
            held.insert(key, shared.clone());
        }
        shared
    }

    pub fn lock(&self) -> MutexGuard<'_, RunningProgram> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends the program, unless a hold keeps it for later scorers.
    pub fn finish(&self) -> Result<()> {
        let is_held = programs().held.is_some();
        if is_held {
            self.lock().check_is_silent()
        } else {
            self.lock().end()
        }
    }
}

/// A hold keeps programs running after their scorers have finished. A hold that is taken during
/// another has no effect.
pub struct ProgramHold {
    is_outermost: bool,
}

impl ProgramHold {
    pub fn take() -> Self {
        let mut programs = programs();
        let is_outermost = programs.held.is_none();
        programs.held.get_or_insert_default();
        Self { is_outermost }
    }

    pub fn take_if(is_wanted: bool) -> Self {
        if is_wanted {
            return Self::take();
        }
        Self {
            is_outermost: false,
        }
    }

    fn release(&mut self) -> BTreeMap<SharingKey, SharedProgram> {
        if !std::mem::take(&mut self.is_outermost) {
            return BTreeMap::new();
        }
        programs().held.take().unwrap_or_default()
    }

    /// Ends the hold and its programs. Their scores are certain only once this has succeeded.
    pub fn end(&mut self) -> Result<()> {
        for program in self.release().into_values() {
            program.lock().end()?;
        }
        Ok(())
    }
}

impl Drop for ProgramHold {
    fn drop(&mut self) {
        self.release();
    }
}
