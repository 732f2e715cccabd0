//! What is common to batch schedulers: one array job, found and cancelled by its unique name.

use super::Job;
use crate::exec::process;
use crate::exec::shutdown::{self, Cleanup};
use crate::util::error::{Error, InFile, Result};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

/// How long a scheduler may fail to answer before the run gives up.
const LONGEST_OUTAGE: Duration = Duration::from_secs(1800);

pub trait Scheduler: Sync {
    fn submit_program(&self) -> &'static str;
    /// The variable that holds a task's number, from 1.
    fn task_variable(&self) -> &'static str;
    /// Variables that do not reach a task with the rest of the environment.
    fn lost_variables(&self) -> &'static [&'static str] {
        &[]
    }
    /// A flag that would make the submission block, run something else, or go where pmo cannot see it.
    fn unusable_flag<'a>(&self, flags: &'a [String]) -> Option<&'a String>;
    /// Has a submission judged, but not run.
    fn trial_flag(&self) -> &'static str;
    /// For a script on stdin. The user's flags override pmo's, but for the name and the array.
    fn submit_command(&self, name: &str, tasks: usize, flags: &[String]) -> Command;
    /// Whether any task is waiting or running.
    fn is_queued(&self, name: &str) -> Result<bool>;
    fn cancel(&self, name: &str);
}

/// Runs a scheduler's program, and gives what it printed.
pub fn run(command: &mut Command, input: &str) -> Result<String> {
    let stdin = process::input_file(input)?;
    // Its own process group keeps a terminal's Ctrl-C from cutting a submission short.
    let output = command.process_group(0).stdin(stdin).output().in_file(command.get_program())?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let words = [command.get_program()].into_iter().chain(command.get_args()).map(|word| word.to_string_lossy());
    let ending = process::describe_status(process::status_code(output.status));
    Err(Error::new(format!("`{}` {ending}", process::join(words)))
        .detail(String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).trim())
        .remedy("check --queue-flags and the scheduler; --continue then resumes the run"))
}

/// Returns once the queue no longer shows the job, or after a few seconds. Tells whether it is known to be gone.
pub fn cancel_and_wait(scheduler: &dyn Scheduler, name: &str) -> bool {
    scheduler.cancel(name);
    let began = Instant::now();
    loop {
        match scheduler.is_queued(name) {
            Ok(true) if began.elapsed() < Duration::from_secs(7) => {
                std::thread::sleep(Duration::from_millis(100) + began.elapsed() / 4);
            }
            answer => return matches!(answer, Ok(false)),
        }
    }
}

/// Whether a refusal comes from the scheduler's state rather than from the request.
fn may_pass(refusal: &Error) -> bool {
    let slurm = ["unable to contact", "timed out", "temporarily", "standby mode", "zero bytes"];
    let grid_engine = ["commlib", "unable to send", "failed receiving"];
    let text = refusal.to_string().to_lowercase();
    slurm.iter().chain(&grid_engine).any(|sign| text.contains(sign))
}

fn warn_of_outage(error: &Error) {
    let said = error.to_string().lines().nth(1).unwrap_or_default().trim().to_owned();
    log::warn!("the scheduler does not answer, and is given {} minutes: {said}", LONGEST_OUTAGE.as_secs() / 60);
}

fn array_script(scheduler: &dyn Scheduler, tasks: &[String]) -> String {
    let export = |name: &&str| Some(format!("export {name}={}\n", process::quote(std::env::var(name).ok()?)));
    let exports: String = scheduler.lost_variables().iter().filter_map(export).collect();
    let cases: String = tasks.iter().zip(1..).map(|(task, number)| format!("{number})\n{task};;\n")).collect();
    // Always status 0: Grid Engine reruns a task that ends with 99, and holds one that ends with 100.
    format!("#!/bin/sh\n{exports}case ${} in\n{cases}esac\nexit 0\n", scheduler.task_variable())
}

/// The job is cancelled when the result is dropped.
pub fn submit_once(
    scheduler: &'static dyn Scheduler,
    name: &str,
    tasks: &[String],
    flags: &[String],
) -> Result<Cleanup> {
    let submit = || run(&mut scheduler.submit_command(name, tasks.len(), flags), &array_script(scheduler, tasks));
    let name = name.to_owned();
    Ok(shutdown::start(submit, move || _ = cancel_and_wait(scheduler, &name))?.1)
}

pub struct ArrayJob {
    scheduler: &'static dyn Scheduler,
    name: String,
    submitted: Instant,
    last_asked: Instant,
    silent_since: Option<Instant>,
    _cancel: Cleanup,
}

impl ArrayJob {
    pub fn submit(scheduler: &'static dyn Scheduler, name: &str, tasks: &[String], flags: &[String]) -> Result<Self> {
        let began = Instant::now();
        let mut outcome = submit_once(scheduler, name, tasks, flags);
        outcome.as_ref().err().filter(|refusal| may_pass(refusal)).inspect(|refusal| warn_of_outage(refusal));
        while outcome.as_ref().is_err_and(may_pass) && began.elapsed() < LONGEST_OUTAGE {
            std::thread::sleep(began.elapsed().clamp(Duration::from_secs(1), Duration::from_secs(60)));
            // A submission may arrive though its answer is lost, and two jobs must not write the same files.
            if cancel_and_wait(scheduler, name) {
                outcome = submit_once(scheduler, name, tasks, flags);
            }
        }
        let (now, name, _cancel) = (Instant::now(), name.to_owned(), outcome?);
        log::info!("submitted {} shard(s) as job {name}", tasks.len());
        Ok(Self { scheduler, name, submitted: now, last_asked: now, silent_since: None, _cancel })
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
        let answer = self.scheduler.is_queued(&self.name);
        self.last_asked = Instant::now();
        match (&answer, self.silent_since) {
            (Ok(_), _) => self.silent_since = None,
            (Err(error), None) => {
                warn_of_outage(error);
                self.silent_since = Some(self.last_asked);
            }
            (Err(_), Some(since)) if since.elapsed() > LONGEST_OUTAGE => return answer,
            (Err(_), Some(_)) => {}
        }
        Ok(answer.unwrap_or(true))
    }
}
