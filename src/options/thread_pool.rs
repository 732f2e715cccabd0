//! This file decides the number of threads for pmo's own work, and starts them.

use crate::exec::backend::{Backend, Execution};
use crate::exec::own_job;
use crate::util::error::{Result, refuse};
use crate::util::limits;
use std::sync::atomic::{AtomicBool, Ordering};

/// Parses a number of threads. `all` and 0 stand for every core that this process may use.
pub fn threads(typed: &str) -> Result<usize> {
    let all = || own_job::available_threads().min(threads_that_fit());
    match typed.parse::<usize>() {
        _ if typed.eq_ignore_ascii_case("all") => Ok(all()),
        Ok(0) => Ok(all()),
        Ok(count) if count <= limits::THREADS => Ok(count),
        _ => refuse!(
            "--threads has the value `{typed}`",
            format!("give `all`, or a number up to {}", limits::THREADS)
        ),
    }
}

/// Counts the threads for which the limits on address space and data leave room. Grid Engine's
/// `h_vmem` sets such limits.
fn threads_that_fit() -> usize {
    use rustix::process::{Resource, getrlimit};
    /// The allocators may reserve this much for a thread, beside its stack.
    const BYTES_PER_THREAD: u64 = 64 << 20;
    let limit = [Resource::As, Resource::Data]
        .into_iter()
        .filter_map(|resource| getrlimit(resource).current)
        .min();
    limit.map_or(usize::MAX, |bytes| {
        (bytes / BYTES_PER_THREAD).max(1) as usize
    })
}

/// Starts the threads, unless an earlier call has done so. It may start fewer than were asked for,
/// since no result depends on their number.
pub fn use_threads(count: Option<usize>) -> Result<()> {
    static IS_SET: AtomicBool = AtomicBool::new(false);
    if IS_SET.swap(true, Ordering::Relaxed) {
        return Ok(());
    }
    let threads = count
        .unwrap_or_else(own_job::available_threads)
        .min(threads_that_fit());
    if let Some(asked) = count
        && asked > threads
    {
        log::warn!(
            "the memory limit leaves room for {threads} threads, so pmo uses those and not {asked}"
        );
    }
    let outcome = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build_global();
    // An error without a source only says that the pool is there already.
    if let Err(cause) = outcome
        && std::error::Error::source(&cause).is_some()
    {
        refuse!(
            "cannot start {threads} threads: {cause}",
            "give fewer with --threads, or raise the limit on processes or memory"
        );
    }
    Ok(())
}

/// Starts the default number of threads for a command that may send its decodes to a scheduler.
/// Call it before any parallel work.
pub fn use_default_threads(execution: Option<&Execution>) -> Result<()> {
    let backend = execution.map_or(Backend::Local, |execution| execution.backend);
    use_threads(Some(
        own_job::default_threads(backend).min(threads_that_fit()),
    ))
}
