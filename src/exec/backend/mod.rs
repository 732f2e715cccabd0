//! Where decoder tasks run. A task is shell text; whether it succeeded is told by its files, never
//! by a scheduler.

mod array_job;
mod client;
mod grid_engine;
mod listing;
mod local;
mod scheduler;
mod slurm;
mod submission;

pub use array_job::await_last_job;
pub use listing::Listing;

use crate::util::error::{Result, refuse};
use crate::util::limits;
use crate::util::names::choices;
use scheduler::Scheduler;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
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
            // A few times the 3 s for which NFS trusts what it knows of a fresh file.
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

    /// Where a job would go now.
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

    /// Has the scheduler judge a job of this shape, with no work in it. Gives the way to run a
    /// trial on this machine.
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

    /// A lone local decoder that fails would only fail again.
    pub fn retries(&self) -> usize {
        self.retries
            .unwrap_or(if self.backend == Backend::Local && self.jobs == 1 {
                0
            } else {
                2
            })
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

    /// Between looks at the tasks' files, which on a cluster burden a shared file server.
    pub fn longest_pause(&self) -> Duration {
        Duration::from_millis(if self.backend == Backend::Local {
            30
        } else {
            3000
        })
    }
}

/// A backend and its cluster. It is stored with a job, so that a command with another environment
/// finds the job too.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Queue {
    pub backend: Backend,
    /// Slurm's clusters, or Grid Engine's cell; `None` is the default one.
    pub cluster: Option<String>,
}

impl Queue {
    fn scheduler(&self) -> Option<Arc<dyn Scheduler>> {
        match self.backend {
            Backend::Local => None,
            Backend::Slurm => Some(Arc::new(slurm::Slurm {
                clusters: self.cluster.clone(),
            })),
            Backend::Sge => Some(Arc::new(grid_engine::GridEngine {
                cell: self.cluster.clone(),
            })),
        }
    }

    /// Local tasks never outlive pmo, so only a queue can hold leftovers.
    pub fn cancel(&self, name: &str) {
        self.scheduler()
            .inspect(|scheduler| scheduler::cancel_and_wait(&**scheduler, name));
    }

    /// Empty if no scheduler answers.
    pub fn list(&self, name: &str) -> Listing {
        self.scheduler()
            .and_then(|scheduler| scheduler.list(name).ok())
            .unwrap_or_default()
    }

    /// Whether the job with this id may still have processes; `None` if no scheduler answers.
    pub fn is_active(&self, id: &str) -> Option<bool> {
        self.scheduler()?.is_active(id).ok()
    }
}

pub fn new_job_name() -> String {
    format!("pmo{:08x}", rand::random::<u32>())
}

pub fn is_job_name(name: &str) -> bool {
    name.strip_prefix("pmo")
        .is_some_and(|digits| digits.len() == 8 && u32::from_str_radix(digits, 16).is_ok())
}

/// Is told the scheduler's reason for not running a job, each time that it changes.
pub type ReasonSink<'a> = &'a dyn Fn(Option<&str>);

/// Tasks under way. Dropping it ends them.
pub trait Job {
    /// How many of the tasks that it was given it runs, from the first.
    fn tasks(&self) -> usize;

    /// A job that can never start is an error.
    fn is_running(&mut self) -> Result<bool>;

    /// By task, the scheduler's words for why it failed.
    fn failures(&mut self) -> Vec<Option<String>> {
        vec![None; self.tasks()]
    }

    /// Every task has done its work, so there is nothing to cancel.
    fn let_end(self: Box<Self>) {}
}

pub fn launch<'a>(
    execution: &Execution,
    name: &str,
    tasks: &[String],
    report: ReasonSink<'a>,
) -> Result<Box<dyn Job + 'a>> {
    Ok(match execution.queue().scheduler() {
        None => Box::new(local::Processes::start(tasks)?),
        Some(scheduler) => Box::new(array_job::ArrayJob::submit(
            scheduler,
            name,
            tasks,
            &execution.queue_flags,
            report,
        )?),
    })
}
