//! What is common to batch schedulers: one array job, found and cancelled by its unique name.

use super::Job;
use crate::error::{Error, Result};
use crate::process;
use crate::shutdown::{self, Cleanup};
use std::io::{Seek, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// How long a scheduler may fail to answer before the run gives up.
const LONGEST_OUTAGE: Duration = Duration::from_secs(1800);
/// The pauses before a refused submission is tried again.
const SUBMIT_PAUSES: [u64; 3] = [1, 10, 60];

pub trait Scheduler: Sync {
    fn submit_program(&self) -> &'static str;
    /// The variable that holds a task's number, from 1.
    fn task_variable(&self) -> &'static str;
    /// For a script on stdin. The user's flags override pmo's, but for the name and the array.
    fn submit_arguments(&self, name: &str, tasks: usize, flags: &[String]) -> Vec<String>;
    /// Whether any task is waiting or running.
    fn is_queued(&self, name: &str) -> Result<bool>;
    fn cancel(&self, name: &str);
}

/// Runs a scheduler's program, and gives what it printed.
pub fn run<S: AsRef<str>>(program: &str, arguments: &[S], input: &str) -> Result<String> {
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input.as_bytes()).and_then(|()| stdin.rewind())?;
    let mut command = Command::new(program);
    // Its own process group keeps a terminal's Ctrl-C from cutting a submission short.
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let output = command
        .args(arguments.iter().map(AsRef::as_ref))
        .stdin(stdin)
        .stderr(Stdio::piped())
        .output()
        .map_err(|cause| Error::from(cause).in_file(program))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    Err(Error::new(format!(
        "`{program} {}` {}",
        process::join(arguments),
        process::describe_status(process::status_code(output.status))
    ))
    .detail(String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).trim())
    .remedy("check --queue-flags and the scheduler; --continue then resumes the run"))
}

/// Returns once the queue no longer shows the job, or after a few seconds.
pub fn cancel_and_wait(scheduler: &dyn Scheduler, name: &str) {
    scheduler.cancel(name);
    let began = Instant::now();
    while began.elapsed() < Duration::from_secs(7) && scheduler.is_queued(name).unwrap_or(false) {
        std::thread::sleep(Duration::from_millis(100) + began.elapsed() / 4);
    }
}

/// Whether a refusal comes from the scheduler's state rather than from the request.
fn may_pass(refusal: &Error) -> bool {
    let text = refusal.to_string().to_lowercase();
    ["unable to contact", "timed out", "temporarily", "commlib", "unable to send", "failed receiving"]
        .iter()
        .any(|sign| text.contains(sign))
}

pub struct ArrayJob {
    scheduler: &'static dyn Scheduler,
    name: String,
    submitted: Instant,
    last_asked: Instant,
    last_answered: Instant,
    _cancel: Cleanup,
}

impl ArrayJob {
    pub fn submit(scheduler: &'static dyn Scheduler, name: &str, tasks: &[String], flags: &[String]) -> Result<Self> {
        let cases: String = tasks.iter().zip(1..).map(|(task, number)| format!("{number})\n{task};;\n")).collect();
        // Always status 0: Grid Engine reruns a task that ends with 99, and holds one that ends with 100.
        let script = format!("#!/bin/sh\ncase ${} in\n{cases}esac\nexit 0\n", scheduler.task_variable());
        let arguments = scheduler.submit_arguments(name, tasks.len(), flags);
        let mut pauses = SUBMIT_PAUSES.into_iter();
        loop {
            let job = name.to_owned();
            match shutdown::start(
                || run(scheduler.submit_program(), &arguments, &script),
                move || cancel_and_wait(scheduler, &job),
            ) {
                Ok((_, cancel)) => {
                    let now = Instant::now();
                    return Ok(Self {
                        scheduler,
                        name: name.to_owned(),
                        submitted: now,
                        last_asked: now,
                        last_answered: now,
                        _cancel: cancel,
                    });
                }
                Err(refusal) => match pauses.next().filter(|_| may_pass(&refusal)) {
                    Some(seconds) => std::thread::sleep(Duration::from_secs(seconds)),
                    None => return Err(refusal),
                },
            }
        }
    }
}

impl Job for ArrayJob {
    /// Asks less and less often, as a shared scheduler should not be polled hard.
    fn is_running(&mut self) -> Result<bool> {
        if self.last_asked.elapsed()
            < (self.submitted.elapsed() / 10).clamp(Duration::from_secs(1), Duration::from_secs(60))
        {
            return Ok(true);
        }
        self.last_asked = Instant::now();
        match self.scheduler.is_queued(&self.name) {
            Err(_) if self.last_answered.elapsed() < LONGEST_OUTAGE => Ok(true),
            answer => {
                self.last_answered = Instant::now();
                answer
            }
        }
    }
}
