//! This file holds the user's settings for running shards, and launches a job under them.

use super::job::{Job, ReasonSink};
use super::queue::{Backend, Queue};
use super::{array_job, local, slurm};
use crate::util::error::{Result, refuse};
use crate::util::limits;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// These settings say where a decode's shards run, and how long pmo waits for them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Execution {
    pub backend: Backend,
    pub jobs: usize,
    pub queue_flags: Vec<String>,
    pub retries: Option<usize>,
    /// One task may run for this many seconds.
    pub timeout: Option<f64>,
    /// A completion file is awaited for this many seconds after its job has left the queue.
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
            // NFS may answer from its cache for 3 s after a file has changed, and this wait is a
            // few times as long.
            file_wait: 15.0,
        }
    }
}

impl Execution {
    pub fn check(&self) -> Result<()> {
        if !(1..=limits::SHARDS).contains(&self.jobs) {
            refuse!(
                format!("--jobs is {}", self.jobs),
                format!("give a number from 1 to the limit of {}", limits::SHARDS)
            );
        }
        let Some(scheduler) = self.queue().scheduler() else {
            if !self.queue_flags.is_empty() {
                refuse!(
                    "--queue-flags has no queue to go to",
                    "add --backend slurm or --backend sge"
                );
            }
            return Ok(());
        };
        if crate::exec::process::find_on_path(scheduler.submit_program()).is_none() {
            refuse!(
                format!("`{}` is not on the PATH", scheduler.submit_program()),
                "run on a host that can submit jobs, or use --backend local"
            );
        }
        if let Some(flag) = scheduler.unusable_flag(&self.queue_flags) {
            refuse!(
                "--queue-flags holds {flag}, with which pmo could not follow its jobs",
                "leave it out; pmo submits a script and does the waiting, and SBATCH_CLUSTERS \
                 names another Slurm cluster"
            );
        }
        Ok(())
    }

    /// Returns the queue that a job would go to now.
    pub fn queue(&self) -> Queue {
        let cluster = match self.backend {
            Backend::Local => None,
            Backend::Slurm => slurm::Slurm::clusters_in_environment(),
            Backend::Sge => std::env::var("SGE_CELL").ok(),
        };
        Queue {
            backend: self.backend,
            cluster,
        }
    }

    /// Checks that the scheduler, if there is one, would accept a job under these settings, without
    /// submitting any real work. Returns the settings with which a trial decode runs on this
    /// machine.
    pub fn for_trial(&self, out: &mut dyn std::io::Write) -> Result<Self> {
        if let Some(scheduler) = self.queue().scheduler() {
            let program = scheduler.submit_program();
            array_job::try_submission(scheduler, self.jobs, &self.queue_flags)?;
            writeln!(
                out,
                "ok  {program} accepts {} shard(s) with these queue flags",
                self.jobs
            )?;
        }
        Ok(self.on_this_machine())
    }

    pub fn on_this_machine(&self) -> Self {
        Self {
            timeout: self.timeout,
            ..Self::default()
        }
    }

    /// Returns how often a failed shard is tried again. By default a lone local decoder is not,
    /// since it would only fail again.
    pub fn retries(&self) -> usize {
        let is_lone_local = self.backend == Backend::Local && self.jobs == 1;
        let default = if is_lone_local { 0 } else { 2 };
        self.retries.unwrap_or(default)
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.timeout.map(Duration::from_secs_f64)
    }

    pub fn file_wait(&self) -> Duration {
        if self.backend == Backend::Local {
            Duration::ZERO
        } else {
            Duration::from_secs_f64(self.file_wait)
        }
    }

    /// Returns the longest pause between looks at the tasks' files. On a cluster, each look burdens
    /// a shared file server.
    pub fn longest_pause(&self) -> Duration {
        if self.backend == Backend::Local {
            Duration::from_millis(30)
        } else {
            Duration::from_secs(3)
        }
    }
}

/// Starts these tasks as one job.
pub fn launch<'a>(
    execution: &Execution,
    name: &str,
    tasks: &[String],
    report: ReasonSink<'a>,
) -> Result<Box<dyn Job + 'a>> {
    let Some(scheduler) = execution.queue().scheduler() else {
        return Ok(Box::new(local::Processes::start(tasks)?));
    };
    let job = array_job::ArrayJob::submit(scheduler, name, tasks, &execution.queue_flags, report)?;
    Ok(Box::new(job))
}
