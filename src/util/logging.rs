//! This file sends messages for people as plain lines to the console and the run's log. On a
//! terminal, a progress bar stays below them.

use crate::util::error::{InFile, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle, WeakProgressBar};
use log::{Level, LevelFilter, Log, Metadata, Record};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The logger sends its messages to these places.
struct Outputs {
    to_stdout: bool,
    quiet: bool,
    file: Option<File>,
    bar: Option<WeakProgressBar>,
}

struct Logger(Mutex<Outputs>);

static LOGGER: Logger = Logger(Mutex::new(Outputs {
    to_stdout: false,
    quiet: false,
    file: None,
    bar: None,
}));

fn outputs() -> MutexGuard<'static, Outputs> {
    LOGGER.0.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("pmo")
    }

    /// Writes a message and ignores any failure, since a log that cannot be written must not stop a
    /// run.
    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let mut outputs = outputs();
        let line = match record.level() {
            Level::Error => format!("pmo: error: {}\n", record.args()),
            Level::Warn => format!("pmo: warning: {}\n", record.args()),
            _ => format!("{}\n", record.args()),
        };
        if let Some(file) = &mut outputs.file {
            let _ = write!(file, "{} {line}", chrono::Local::now().format("%F %T"));
        }
        let to_stdout = outputs.to_stdout && record.level() != Level::Error;
        let print = || {
            let _ = if to_stdout {
                std::io::stdout().write_all(line.as_bytes())
            } else {
                std::io::stderr().write_all(line.as_bytes())
            };
        };
        if outputs.quiet && record.level() > Level::Warn {
            return;
        }
        match outputs.bar.as_ref().and_then(WeakProgressBar::upgrade) {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }

    fn flush(&self) {}
}

pub fn start() {
    let _ = log::set_logger(&LOGGER);
    log::set_max_level(LevelFilter::Info);
}

pub fn be_quiet() {
    outputs().quiet = true;
}

/// Sends all messages but errors to stdout, for callers that take any output on stderr as a sign of
/// a crash.
pub fn use_stdout() {
    outputs().to_stdout = true;
}

/// Appends every later message to this file too.
pub fn copy_to(path: &Path) -> Result<()> {
    let file = File::options()
        .create(true)
        .append(true)
        .open(path)
        .in_file(path)?;
    outputs().file = Some(file);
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

/// Makes a progress bar, which is shown only on a terminal and vanishes when it is dropped.
pub fn progress_bar(done: usize, total: usize) -> ProgressBar {
    let mut outputs = outputs();
    let bar = if outputs.quiet {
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
    outputs.bar = Some(bar.downgrade());
    bar
}

/// Gives a bar whose message can show a status: the one that is there, or else a bare new one.
pub fn bar_for_status() -> ProgressBar {
    let mut outputs = outputs();
    if let Some(bar) = outputs.bar.as_ref().and_then(WeakProgressBar::upgrade) {
        return bar;
    }
    if outputs.quiet {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{wide_msg}").expect("a fixed template");
    let bar = ProgressBar::no_length()
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    outputs.bar = Some(bar.downgrade());
    bar
}
