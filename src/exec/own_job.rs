//! pmo may itself run in a cluster job. This file reads what the scheduler's variables say of that
//! job.

use super::backend::{Backend, Queue};
use crate::util::names::Choice;
use serde::{Deserialize, Serialize};

/// This identifies the job that pmo runs in. A job keeps its identity when it is requeued.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct OwnJob {
    #[serde(flatten)]
    queue: Queue,
    id: String,
    /// This is the task's number in Grid Engine, whose tasks share their job's id. Slurm's tasks
    /// each have an id of their own.
    task: Option<String>,
}

impl OwnJob {
    pub fn current() -> Option<Self> {
        let variable = |name: &str| std::env::var(name).ok();
        if let Some(id) = variable("SLURM_JOB_ID") {
            let queue = Queue {
                backend: Backend::Slurm,
                cluster: variable("SLURM_CLUSTER_NAME"),
            };
            return Some(Self {
                queue,
                id,
                task: None,
            });
        }
        let id = variable("SGE_ROOT").and(variable("JOB_ID"))?;
        let queue = Queue {
            backend: Backend::Sge,
            cluster: variable("SGE_CELL"),
        };
        Some(Self {
            queue,
            id,
            task: Some(variable("SGE_TASK_ID").unwrap_or_default()),
        })
    }

    /// Tells whether the job may still have processes, or returns `None` if no scheduler answers
    /// here.
    pub fn is_active(&self) -> Option<bool> {
        // Slurm finds a cluster by its name only where it keeps accounts, so this host's own is
        // asked first.
        let own_cluster = Queue {
            cluster: None,
            ..self.queue.clone()
        };
        let here = own_cluster.is_active(&self.id);
        if here == Some(true) || self.queue.cluster.is_none() {
            here
        } else {
            self.queue.is_active(&self.id).or(here)
        }
    }

    pub fn describe(&self) -> String {
        format!("{} job {}", self.queue.backend.name(), self.id)
    }
}

/// Returns this process's job, as `run.json` stores it.
pub fn own_job() -> Option<String> {
    let OwnJob { queue, id, task } = OwnJob::current()?;
    let backend = queue.backend.name();
    match task {
        Some(task) => Some(format!("{backend}:{id}.{task}")),
        None => Some(format!("{backend}:{id}")),
    }
}

pub fn was_requeued() -> bool {
    ["SLURM_RESTART_COUNT", "RESTARTED"]
        .into_iter()
        .any(|name| {
            std::env::var(name).is_ok_and(|count| count.parse().is_ok_and(|count: u32| count > 0))
        })
}

fn machine_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

fn allocated_cores() -> Option<usize> {
    let variables = ["SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NSLOTS"];
    let cores: usize = variables
        .into_iter()
        .find_map(|name| std::env::var(name).ok()?.parse().ok())?;
    Some(cores.clamp(1, machine_cores()))
}

/// Counts the cores of this job's allocation, or of this machine.
pub fn available_threads() -> usize {
    allocated_cores().unwrap_or_else(machine_cores)
}

/// A process that submits jobs and has no allocation of its own is on a head node, which everyone
/// shares.
pub fn default_threads(backend: Backend) -> usize {
    /// This is about what sites allow a user on a login node.
    const MAX_ON_HEAD_NODE: usize = 4;
    match allocated_cores() {
        None if backend != Backend::Local => (machine_cores() / 4).clamp(1, MAX_ON_HEAD_NODE),
        _ => available_threads(),
    }
}
