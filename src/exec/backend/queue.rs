//! A queue says where a job went, so that any later command can list or cancel it.

use super::listing::Listing;
use super::scheduler::{self, Scheduler};
use super::{grid_engine, slurm};
use crate::util::names::choices;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

choices! {
    pub enum Backend {
        Local = "local",
        Slurm = "slurm",
        Sge = "sge",
    }
}

/// A queue is a backend and its cluster. It is stored with a job, so that a command with another
/// environment finds the job too.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Queue {
    pub backend: Backend,
    /// This names Slurm's clusters or Grid Engine's cell. Without a name, the default one is meant.
    pub cluster: Option<String>,
}

impl Queue {
    pub(super) fn scheduler(&self) -> Option<Arc<dyn Scheduler>> {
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

    /// Cancels the job of this name. Local tasks never outlive pmo, so only a queue can hold
    /// leftovers.
    pub fn cancel(&self, name: &str) {
        if let Some(scheduler) = self.scheduler() {
            scheduler::cancel_and_wait(&*scheduler, name);
        }
    }

    /// Lists the tasks of the job of this name. The listing is empty if no scheduler answers.
    pub fn list(&self, name: &str) -> Listing {
        self.scheduler()
            .and_then(|scheduler| scheduler.list(name).ok())
            .unwrap_or_default()
    }

    /// Tells whether the job with this id may still have processes, or returns `None` if no
    /// scheduler answers.
    pub fn is_active(&self, id: &str) -> Option<bool> {
        self.scheduler()?.is_active(id).ok()
    }
}
