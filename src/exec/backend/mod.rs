//! Where decoder tasks run. A task is shell text; whether it succeeded is told by its files, never by a scheduler.

mod grid_engine;
mod local;
mod scheduler;
mod slurm;

use crate::util::error::{Result, refuse};
use crate::util::limits;
use crate::util::names::choices;
use scheduler::Scheduler;
use serde::{Deserialize, Serialize};
use std::time::Duration;

choices! {
    pub enum Backend {
        Local = "local",
        Slurm = "slurm",
        Sge = "sge",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Execution {
    pub backend: Backend,
    pub jobs: usize,
    pub queue_flags: Vec<String>,
    pub retries: Option<usize>,
    /// Seconds that one task may run.
    pub timeout: Option<f64>,
    /// Seconds to wait for a completion file after its job has left the queue.
    pub file_wait: f64,
}

impl Default for Execution {
    fn default() -> Self {
        Self {
            backend: Backend::Local,
            jobs: 1,
            queue_flags: Vec::new(),
            retries: None,
            timeout: None,
            file_wait: 15.0,
        }
    }
}

impl Execution {
    pub fn check(&self) -> Result<()> {
        if !(1..=limits::SHARDS).contains(&self.jobs) {
            refuse!("--jobs is {}", self.jobs; "give a number from 1 to the limit of {}", limits::SHARDS);
        }
        let Some(scheduler) = self.backend.scheduler() else {
            if !self.queue_flags.is_empty() {
                refuse!("--queue-flags has no queue to go to"; "add --backend slurm or --backend sge");
            }
            return Ok(());
        };
        if crate::exec::process::find_on_path(scheduler.submit_program()).is_none() {
            refuse!("`{}` is not on the PATH", scheduler.submit_program(); "run on a host that can submit jobs, or use --backend local");
        }
        if let Some(flag) = scheduler.unusable_flag(&self.queue_flags) {
            refuse!("--queue-flags holds {flag}, with which pmo could not follow its jobs"; "leave it out; pmo submits a script to the default cluster, and does the waiting");
        }
        Ok(())
    }

    /// Has the scheduler judge a job of this shape without running it. Gives the program that accepted it.
    pub fn try_submission(&self) -> Result<Option<&'static str>> {
        let Some(scheduler) = self.backend.scheduler() else { return Ok(None) };
        let flags = [&self.queue_flags[..], &[scheduler.trial_flag().to_owned()]].concat();
        scheduler::submit_once(scheduler, &new_job_name(), &vec![String::new(); self.jobs], &flags)?;
        Ok(Some(scheduler.submit_program()))
    }

    /// A lone local decoder that fails would only fail again.
    pub fn retries(&self) -> usize {
        self.retries.unwrap_or(if self.backend == Backend::Local && self.jobs == 1 { 0 } else { 2 })
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.timeout.map(Duration::from_secs_f64)
    }

    pub fn file_wait(&self) -> Duration {
        if self.backend == Backend::Local { Duration::ZERO } else { Duration::from_secs_f64(self.file_wait) }
    }

    pub fn longest_pause(&self) -> Duration {
        Duration::from_millis(if self.backend == Backend::Local { 30 } else { 3000 })
    }
}

impl Backend {
    fn scheduler(self) -> Option<&'static dyn Scheduler> {
        match self {
            Self::Local => None,
            Self::Slurm => Some(&slurm::Slurm),
            Self::Sge => Some(&grid_engine::GridEngine),
        }
    }

    /// Local tasks never outlive pmo, so only a queue can hold leftovers.
    pub fn cancel(self, name: &str) {
        self.scheduler().inspect(|scheduler| _ = scheduler::cancel_and_wait(*scheduler, name));
    }

    pub fn is_queued(self, name: &str) -> bool {
        self.scheduler().is_some_and(|scheduler| scheduler.is_queued(name).unwrap_or(false))
    }
}

pub fn new_job_name() -> String {
    format!("pmo{:08x}", rand::random::<u32>())
}

/// Tasks under way. Dropping it ends them.
pub trait Job {
    fn is_running(&mut self) -> Result<bool>;
}

pub fn launch(execution: &Execution, name: &str, tasks: &[String]) -> Result<Box<dyn Job>> {
    Ok(match execution.backend.scheduler() {
        None => Box::new(local::Processes::start(tasks)?),
        Some(scheduler) => Box::new(scheduler::ArrayJob::submit(scheduler, name, tasks, &execution.queue_flags)?),
    })
}
