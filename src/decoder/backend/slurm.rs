//! Slurm, through `sbatch`, `squeue` and `scancel`.

use super::scheduler::{Scheduler, run};
use crate::error::Result;

pub struct Slurm;

impl Scheduler for Slurm {
    fn submit_program(&self) -> &'static str {
        "sbatch"
    }

    fn task_variable(&self) -> &'static str {
        "SLURM_ARRAY_TASK_ID"
    }

    /// Tasks keep their own logs: Slurm would read `%` in a log's path as a pattern.
    fn submit_arguments(&self, name: &str, tasks: usize, flags: &[String]) -> Vec<String> {
        let defaults = ["--parsable", "--output=/dev/null", "--export=ALL"].map(str::to_owned);
        [&defaults, flags, &[format!("--job-name={name}"), format!("--array=1-{tasks}")]].concat()
    }

    fn is_queued(&self, name: &str) -> Result<bool> {
        Ok(!run("squeue", &["--all", "--noheader", "--format=%i", "--name", name], "")?.trim().is_empty())
    }

    fn cancel(&self, name: &str) {
        // The job may be gone already.
        let _ = run("scancel", &["--name", name], "");
    }
}
