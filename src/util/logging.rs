//! Messages for people: plain lines on the console and in the run's log, under a progress bar on a
//! terminal.

use crate::util::error::{InFile, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle, WeakProgressBar};
use log::{Level, LevelFilter, Log, Metadata, Record};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

struct State {
    to_stdout: bool,
    quiet: bool,
    file: Option<File>,
    bar: Option<WeakProgressBar>,
}

struct Logger(Mutex<State>);

static LOGGER: Logger = Logger(Mutex::new(State {
    to_stdout: false,
    quiet: false,
    file: None,
    bar: None,
}));

fn state() -> MutexGuard<'static, State> {
    LOGGER.0.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("pmo")
    }

    /// A log that cannot be written must not stop a run.
    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let mut state = state();
        let line = match record.level() {
            Level::Error => format!("pmo: error: {}\n", record.args()),
            Level::Warn => format!("pmo: warning: {}\n", record.args()),
            _ => format!("{}\n", record.args()),
        };
        if let Some(file) = &mut state.file {
            let _ = write!(file, "{} {line}", chrono::Local::now().format("%F %T"));
        }
        let to_stdout = state.to_stdout && record.level() != Level::Error;
        let print = || {
            _ = if to_stdout {
                std::io::stdout().write_all(line.as_bytes())
            } else {
                std::io::stderr().write_all(line.as_bytes())
            }
        };
        if !state.quiet || record.level() <= Level::Warn {
            state
                .bar
                .as_ref()
                .and_then(WeakProgressBar::upgrade)
                .map_or_else(print, |bar| bar.suspend(print));
        }
    }

    fn flush(&self) {}
}

pub fn start() {
    let _ = log::set_logger(&LOGGER);
    log::set_max_level(LevelFilter::Info);
}

pub fn be_quiet() {
    state().quiet = true;
}

/// Sends all but errors to stdout, for callers that take words on stderr as a crash.
pub fn use_stdout() {
    state().to_stdout = true;
}

pub fn copy_to(path: &Path) -> Result<()> {
    let file = File::options()
        .create(true)
        .append(true)
        .open(path)
        .in_file(path)?;
    state().file = Some(file);
    Ok(())
}

/// Tells whether this process has not yet spoken of the topic, and remembers that it now has.
fn is_new_topic(topic: &str) -> bool {
    static TOPICS: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    TOPICS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .insert(topic.to_owned())
}

/// Warns once in the life of the process about each topic, however many lists, decodes or runs show
/// it.
pub fn warn_once(topic: &str, message: impl FnOnce() -> String) {
    if is_new_topic(topic) {
        log::warn!("{}", message());
    }
}

/// Tells the user of a decision that pmo has made for them, once in the life of the process.
pub fn note_once(message: &str) {
    if is_new_topic(message) {
        log::info!("pmo: note: {message}");
    }
}

/// Shown only on a terminal, and gone when dropped.
pub fn progress_bar(done: usize, total: usize) -> ProgressBar {
    let mut state = state();
    let bar = if state.quiet {
        ProgressBar::hidden()
    } else {
        ProgressBar::new(total as u64)
    };
    let style = ProgressStyle::with_template("{bar:30} decode {pos}/{len} {elapsed} {msg}")
        .expect("a fixed template");
    let bar = bar
        .with_style(style)
        .with_position(done as u64)
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(std::time::Duration::from_millis(500));
    }
    state.bar = Some(bar.downgrade());
    bar
}
