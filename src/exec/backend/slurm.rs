//! Slurm, through `sbatch`, `squeue` and `scancel`.

use super::scheduler::{Scheduler, run};
use crate::util::error::Result;
use std::process::Command;

pub struct Slurm;

/// These describe the job that pmo itself runs in. Slurm would pass them on to shards that have another allocation.
const OWN_ALLOCATION: [&str; 6] =
    ["SLURM_CPUS_PER_TASK", "SLURM_TRES_PER_TASK", "SLURM_CPU_BIND", "SLURM_MEM_PER_", "SLURM_NTASKS", "SLURM_NPROCS"];

/// A program that sees no variable with one of these prefixes.
fn without_variables(program: &str, prefixes: &[&str]) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if prefixes.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes())) {
            command.env_remove(name);
        }
    }
    command
}

/// A task that Slurm holds after a failed launch would wait for ever, and so counts as gone.
fn lists_live_task(listing: &str, name: &str) -> bool {
    listing.lines().any(|line| line.starts_with(name) && !line.ends_with("requeued held"))
}

impl Scheduler for Slurm {
    fn submit_program(&self) -> &'static str {
        "sbatch"
    }

    fn task_variable(&self) -> &'static str {
        "SLURM_ARRAY_TASK_ID"
    }

    fn unusable_flag<'a>(&self, flags: &'a [String]) -> Option<&'a String> {
        let unusable = ["--wait", "-W", "--wrap", "--test-only", "--cluster", "--clusters"];
        flags.iter().find(|flag| flag.starts_with("-M") || unusable.contains(&flag.split('=').next().unwrap_or(flag)))
    }

    fn trial_flag(&self) -> &'static str {
        "--test-only"
    }

    /// Tasks keep their own logs: Slurm would read `%` in a log's path as a pattern.
    fn submit_command(&self, name: &str, tasks: usize, flags: &[String]) -> Command {
        let mut sbatch = without_variables(self.submit_program(), &OWN_ALLOCATION);
        sbatch.env_remove("SBATCH_WAIT").args(["--output=/dev/null", "--export=ALL"]);
        sbatch.args(flags).args([format!("--job-name={name}"), format!("--array=1-{tasks}")]);
        sbatch
    }

    /// The user's default filters, such as SQUEUE_PARTITION, could hide the job.
    fn is_queued(&self, name: &str) -> Result<bool> {
        let mut squeue = without_variables("squeue", &["SQUEUE_"]);
        Ok(lists_live_task(&run(squeue.args(["--all", "--noheader", "--format=%j %r", "--name", name]), "")?, name))
    }

    fn cancel(&self, name: &str) {
        // The job may be gone already.
        let _ = run(without_variables("scancel", &["SCANCEL_"]).args(["--name", name]), "");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_held_after_a_failed_launch_is_not_waited_for() {
        assert!(lists_live_task("pmo1 launch failed requeued held\npmo1 Resources\n", "pmo1"));
        assert!(lists_live_task("pmo1 JobHeldUser\n", "pmo1"));
        assert!(!lists_live_task("CLUSTER: north\npmo1 launch failed requeued held\n", "pmo1"));
    }
}
