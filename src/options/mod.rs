//! Options as they are typed, shared by all command lines. Each group writes what was given into
//! `Settings`, and leaves the rest as it was: the defaults, or the settings of the run that is
//! resumed.

mod decoding;
mod given;
mod graphs;
mod learning;
mod lists;
mod recovery;
mod scoring;
mod test_sets;

pub use decoding::{ClusterOptions, DecoderOptions};
pub use given::Given;
pub use graphs::GraphOptions;
pub use learning::{MethodOptions, StopOptions};
pub use lists::{ListFormOptions, ListOptions, OutputOptions, choose_list_start, hypotheses};
pub use recovery::RecoveryOptions;
pub use scoring::{ScoringOptions, declare_precomputed};
pub use test_sets::TestOptions;

use crate::check::pairing::SERIES_GAP;
use crate::exec::backend::{Backend, Execution};
use crate::exec::own_job;
use crate::text::corpus::reference_series;
use crate::util::error::{Result, refuse};
use crate::util::names::Choice;
use crate::util::{files, limits};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

/// A parser's complaint, on one line for clap.
fn complaint(error: crate::util::error::Error) -> String {
    error.to_string().replace("\n  remedy:", ";")
}

pub fn path(typed: &str) -> std::result::Result<PathBuf, String> {
    files::resolve(typed).map_err(complaint)
}

/// Parses a choice's name, and lists the choices in the help. Add `ignore_case` to the option.
pub fn choice<T: Choice>() -> impl TypedValueParser<Value = T> {
    let describe = |choice: &T| match choice.about() {
        "" => PossibleValue::new(choice.name()),
        about => PossibleValue::new(choice.name()).help(about),
    };
    PossibleValuesParser::new(T::ALL.iter().map(describe)).map(|typed| {
        *T::ALL
            .iter()
            .find(|choice| choice.name().eq_ignore_ascii_case(&typed))
            .expect("clap has checked the name")
    })
}

fn positive(typed: &str) -> std::result::Result<f64, String> {
    typed
        .parse()
        .ok()
        .filter(|number| *number > 0.0 && *number < 1e9)
        .ok_or_else(|| "give a number above 0".to_owned())
}

/// A number of threads; `all` and 0 stand for every core that this process may use.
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

/// The threads that the limits on address space and data leave room for, such as Grid Engine's
/// `h_vmem` sets.
fn threads_that_fit() -> usize {
    use rustix::process::{Resource, getrlimit};
    /// What the allocators may reserve for a thread, beside its stack.
    const BYTES_PER_THREAD: u64 = 64 << 20;
    let limit = [Resource::As, Resource::Data]
        .into_iter()
        .filter_map(|resource| getrlimit(resource).current)
        .min();
    limit.map_or(usize::MAX, |bytes| {
        (bytes / BYTES_PER_THREAD).max(1) as usize
    })
}

/// Takes effect once; later calls change nothing. Results do not depend on the number, so fewer may
/// serve.
pub fn use_threads(count: Option<usize>) -> Result<()> {
    static IS_SET: AtomicBool = AtomicBool::new(false);
    if IS_SET.swap(true, Ordering::Relaxed) {
        return Ok(());
    }
    let threads = count
        .unwrap_or_else(own_job::available_threads)
        .min(threads_that_fit());
    if let Some(asked) = count.filter(|&asked| asked > threads) {
        log::warn!(
            "the memory limit leaves room for {threads} threads, so pmo uses those and not {asked}"
        );
    }
    let outcome = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build_global();
    // An error without a source only says that the pool is there already.
    if let Some(cause) = outcome
        .err()
        .filter(|cause| std::error::Error::source(cause).is_some())
    {
        refuse!(
            "cannot start {threads} threads: {cause}",
            "give fewer with --threads, or raise the limit on processes or memory"
        );
    }
    Ok(())
}

/// The default for a command that may send its decodes to a scheduler. Call it before any parallel
/// work.
pub fn use_default_threads(execution: Option<&Execution>) -> Result<()> {
    let backend = execution.map_or(Backend::Local, |execution| execution.backend);
    use_threads(Some(
        own_job::default_threads(backend).min(threads_that_fit()),
    ))
}

/// Expands each name to its series of files.
pub fn references(names: &[PathBuf]) -> Result<Vec<PathBuf>> {
    Ok(names
        .iter()
        .map(|name| reference_series(name, |gap| SERIES_GAP.refuse(gap)))
        .collect::<Result<Vec<_>>>()?
        .concat())
}

/// Overwrites `setting` if the option was given.
fn set<T: Clone>(setting: &mut T, given: &Option<T>) {
    given.iter().for_each(|value| setting.clone_from(value));
}

fn set_some<T: Clone>(setting: &mut Option<T>, given: &Option<T>) {
    *setting = given.clone().or(setting.take());
}
