//! This file stops the program on a signal. All stored state is written atomically, so stopping
//! only has to end the processes and cluster jobs that are under way.

use crate::util::error::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// This status is `EX_TEMPFAIL`, which says that the run is sound and can be resumed.
const STOPPED_STATUS: i32 = 75;

type CleanupAction = Box<dyn FnOnce() + Send>;
static ACTIONS: Mutex<BTreeMap<usize, CleanupAction>> = Mutex::new(BTreeMap::new());

fn actions() -> MutexGuard<'static, BTreeMap<usize, CleanupAction>> {
    ACTIONS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A cleanup runs its action once: when it is dropped, or when a signal stops the program.
pub struct Cleanup(usize);

impl Cleanup {
    /// Drops the action without running it.
    pub fn dismiss(self) {
        actions().remove(&self.0);
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        let mut actions = actions();
        if let Some(action) = actions.remove(&self.0) {
            action();
        }
    }
}

/// Starts something and registers how to end it, with no gap for a signal to fall into.
pub fn start<T>(
    begin: impl FnOnce() -> Result<T>,
    end: impl FnOnce() + Send + 'static,
) -> Result<(T, Cleanup)> {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    let cleanup = Cleanup(NEXT.fetch_add(1, Ordering::Relaxed));
    let started = {
        let mut actions = actions();
        actions.insert(cleanup.0, Box::new(end));
        begin()
    };
    Ok((started?, cleanup))
}

/// Blocks for ever if another thread is already stopping the program on a signal. The caller then
/// cannot report the effects of that stop, such as a killed decoder, as faults.
pub fn give_way() {
    drop(actions());
}

/// Ends all that is under way, the latest first, and then the program.
pub fn abort(message: &str, status: i32) -> ! {
    let mut actions = actions();
    for action in std::mem::take(&mut *actions).into_values().rev() {
        action();
    }
    log::error!("{message}");
    std::process::exit(status)
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: with a null new action, sigaction only fills in `current`, which is plain data.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

/// Starts a thread that stops the program on a signal. USR1, USR2 and XCPU are the schedulers'
/// warnings before a time limit.
pub fn stop_on_signals() -> Result<()> {
    let mut wanted = vec![SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ];
    // Under nohup a hangup must stay ignored.
    if !is_ignored(SIGHUP) {
        wanted.push(SIGHUP);
    }
    let mut signals = signal_hook::iterator::Signals::new(wanted)?;
    std::thread::spawn(move || {
        // Once XFSZ is caught, the write that caused it fails with an ordinary error.
        let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) else {
            return;
        };
        let name = signal_hook::low_level::signal_name(signal).unwrap_or("a signal");
        abort(
            &format!("aborted by {name}; finished work is saved, and --continue resumes it"),
            STOPPED_STATUS,
        )
    });
    Ok(())
}
