//! This file shows how far long work has come, and how much time is left.
//!
//! A terminal gets one line that is rewritten, and a log gets a new line now and then. Work that is
//! part of other work shares its line.

use super::logging;
use indicatif::{HumanCount, HumanDuration, ProgressBar};
use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// A caller that draws the progress itself, such as the Python package, sets this variable.
const CALLER_VARIABLE: &str = "PMO_PROGRESS";
/// The line is rewritten this often, and work that ends sooner shows nothing.
const DRAWING_INTERVAL: Duration = Duration::from_secs(1);
const LOGGING_INTERVAL: Duration = Duration::from_secs(60);

struct Task {
    label: String,
    unit: &'static str,
    done: usize,
    total: usize,
    /// The pace is measured from the first step, since that one also waits for a model to load.
    /// This holds its time, and how much was done by then.
    first_step: Option<(Instant, usize)>,
    latest_step: Instant,
}

impl Task {
    fn time_left(&self) -> Option<Duration> {
        let (began, done_then) = self.first_step?;
        let measured = self.latest_step - began;
        // A batch's answers arrive all at once, so a short stretch says nothing of the pace.
        if measured < DRAWING_INTERVAL || self.done == done_then {
            return None;
        }
        let remaining = self.total.saturating_sub(self.done);
        Some(measured.mul_f64(remaining as f64 / (self.done - done_then) as f64))
    }

    fn describe(&self) -> String {
        let done = HumanCount(self.done as u64);
        let total = HumanCount(self.total.max(self.done) as u64);
        let counts = format!("{}: {done} of {total} {}", self.label, self.unit);
        match self.time_left() {
            Some(left) => format!("{counts}, {} left", HumanDuration(left)),
            None => counts,
        }
    }
}

/// The board holds all work that is under way, the outermost first.
struct Board {
    tasks: BTreeMap<usize, Task>,
    next_draw: Option<Instant>,
    next_log: Option<Instant>,
    /// A terminal shows the line on this bar, which had this message before.
    bar: Option<(ProgressBar, String)>,
    has_told_caller: bool,
}

fn board() -> MutexGuard<'static, Board> {
    static BOARD: Mutex<Board> = Mutex::new(Board {
        tasks: BTreeMap::new(),
        next_draw: None,
        next_log: None,
        bar: None,
        has_told_caller: false,
    });
    BOARD.lock().unwrap_or_else(PoisonError::into_inner)
}

fn tell_caller(line: &str) {
    let _ = std::io::stderr().write_all(format!("pmo: progress: {line}\n").as_bytes());
}

impl Board {
    fn show_if_due(&mut self, now: Instant) {
        if self.next_draw.is_some_and(|due| now < due) {
            return;
        }
        self.next_draw = Some(now + DRAWING_INTERVAL);
        let parts: Vec<String> = self.tasks.values().map(Task::describe).collect();
        let line = parts.join("; ");
        if std::env::var_os(CALLER_VARIABLE).is_some() {
            self.has_told_caller = true;
            tell_caller(&line);
        } else if std::io::stderr().is_terminal() {
            let (bar, _) = self.bar.get_or_insert_with(|| {
                let bar = logging::bar_for_status();
                let earlier_message = bar.message();
                (bar, earlier_message)
            });
            bar.set_message(line);
        } else if self.next_log.is_some_and(|due| now >= due) {
            self.next_log = Some(now + LOGGING_INTERVAL);
            log::info!("{line}");
        }
    }

    fn clear(&mut self) {
        if let Some((bar, earlier_message)) = self.bar.take() {
            bar.set_message(earlier_message);
        }
        if std::mem::take(&mut self.has_told_caller) {
            tell_caller("");
        }
    }
}

/// A piece of work is shown for as long as its `Progress` lives.
pub struct Progress(usize);

impl Progress {
    pub fn new(label: &str, total: usize, unit: &'static str) -> Self {
        let now = Instant::now();
        let mut board = board();
        if board.tasks.is_empty() {
            board.next_draw = Some(now + DRAWING_INTERVAL);
            board.next_log = Some(now + LOGGING_INTERVAL);
        }
        let id = board.tasks.last_key_value().map_or(0, |(last, _)| last + 1);
        let task = Task {
            label: label.to_owned(),
            unit,
            done: 0,
            total,
            first_step: None,
            latest_step: now,
        };
        board.tasks.insert(id, task);
        Self(id)
    }

    pub fn advance(&self, count: usize) {
        let now = Instant::now();
        let mut board = board();
        let task = board
            .tasks
            .get_mut(&self.0)
            .expect("it lives until dropped");
        task.done += count;
        task.latest_step = now;
        // The rest of a batch that arrives with the first answer belongs to the first step.
        let is_first_step = task
            .first_step
            .is_none_or(|(began, _)| now - began < Duration::from_millis(50));
        if is_first_step {
            let began = task.first_step.map_or(now, |(began, _)| began);
            task.first_step = Some((began, task.done));
        }
        board.show_if_due(now);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        let mut board = board();
        board.tasks.remove(&self.0);
        if board.tasks.is_empty() {
            board.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_left_follows_the_pace_since_the_first_step() {
        let began = Instant::now();
        let task = Task {
            label: "comet".to_owned(),
            unit: "requests",
            done: 1_100,
            total: 4_100,
            first_step: Some((began, 100)),
            latest_step: began + Duration::from_secs(60),
        };
        assert_eq!(
            task.describe(),
            "comet: 1,100 of 4,100 requests, 3 minutes left"
        );
    }
}
