//! Slurm, through `sbatch`, `squeue` and `scancel`.

use super::client::{Reply, ask};
use super::listing::{Listing, State, Task};
use super::scheduler::{Refusal, Scheduler, mentions_any};
use crate::util::error::Result;
use std::process::Command;

pub struct Slurm {
    /// As `--clusters` takes them; `None` is this host's own.
    pub clusters: Option<String>,
}

/// These describe the job that pmo itself runs in. Slurm would pass them on to shards that have
/// another allocation.
const OWN_ALLOCATION: [&str; 6] = [
    "SLURM_CPUS_PER_TASK",
    "SLURM_TRES_PER_TASK",
    "SLURM_CPU_BIND",
    "SLURM_MEM_PER_",
    "SLURM_NTASKS",
    "SLURM_NPROCS",
];

/// `sbatch` reads both, and the first wins. `squeue` and `scancel` read only the first.
const CLUSTER_VARIABLES: [&str; 2] = ["SLURM_CLUSTERS", "SBATCH_CLUSTERS"];

/// The states of a job that has ended badly, from `squeue`'s manual.
const FAILED_STATES: [&str; 8] = [
    "BOOT_FAIL",
    "CANCELLED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
];

/// Reasons that hold against the request itself, however empty the cluster is. `InvalidAccount` is
/// not among them, since Slurm also gives it for a while when its accounting is out of step.
const LASTING_REASONS: [&str; 10] = [
    "AccountNotAllowed",
    "BadConstraints",
    "DependencyNeverSatisfied",
    "InvalidQOS",
    "MaxMemPerLimit",
    "PartitionConfig",
    "PartitionNodeLimit",
    "PartitionTimeLimit",
    "QOSNotAllowed",
    "ReservationDeleted",
];

/// A program that sees no variable with one of these prefixes.
fn without_variables(program: &str, prefixes: &[&str]) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        if prefixes
            .iter()
            .any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
        {
            command.env_remove(name);
        }
    }
    command
}

/// Without a user or a job, `squeue` fetches the table of the whole cluster.
fn own_user() -> String {
    format!("--user={}", rustix::process::getuid().as_raw())
}

/// Limits on what one job asks for are lasting too, unlike those on a user's or a group's total.
fn is_lasting(reason: &str) -> bool {
    let is_policy = reason.starts_with("QOS") || reason.starts_with("Assoc");
    let limits_one_job =
        reason.contains("PerJob") || reason.ends_with("PerNode") || reason.starts_with("QOSMin");
    LASTING_REASONS.contains(&reason) || is_policy && limits_one_job
}

const TASK_FORMAT: &str = "--format=%T|%K|%P|%r";

/// Reads a line in `TASK_FORMAT`. Other lines name a cluster.
fn parse_task(line: &str) -> Option<Task> {
    let [slurm_state, number, partitions, reason] =
        line.trim().splitn(4, '|').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let state = match slurm_state {
        "COMPLETED" => State::Finished,
        _ if FAILED_STATES.contains(&slurm_state) => State::Failed,
        "RUNNING" | "COMPLETING" => State::Running,
        // After a failed launch, the task would be held for ever.
        _ if reason.ends_with("requeued held") || reason == "JobHoldMaxRequeue" => State::Failed,
        // With several partitions, the reason may be true of one only.
        "PENDING" if is_lasting(reason) && !partitions.contains(',') => State::Blocked,
        _ => State::Waiting,
    };
    let reason = if reason == "None" {
        slurm_state.to_owned()
    } else {
        format!("{slurm_state} ({reason})")
    };
    Some(Task {
        number: number.parse().ok(),
        state,
        reason,
    })
}

/// The `%M` of the last `--array=1-N%M`, which lets M tasks run at once.
fn array_throttle(flags: &[String]) -> Option<&str> {
    let mut ranges = flags.iter().enumerate().filter_map(|(at, flag)| {
        let next = || flags.get(at + 1).map(String::as_str);
        let (name, value) = flag
            .split_once('=')
            .map_or((flag.as_str(), None), |(name, value)| (name, Some(value)));
        // Long options may be cut short.
        if name.len() >= "--ar".len() && "--array".starts_with(name) {
            return value.or_else(next);
        }
        flag.strip_prefix("-a").and_then(|joined| {
            if joined.is_empty() {
                next()
            } else {
                Some(joined)
            }
        })
    });
    Some(ranges.next_back()?.split_once('%')?.1)
}

impl Slurm {
    pub fn clusters_in_environment() -> Option<String> {
        CLUSTER_VARIABLES
            .into_iter()
            .find_map(|name| std::env::var(name).ok().filter(|names| !names.is_empty()))
    }

    /// A program that talks to the job's cluster, whatever the environment says now.
    fn command(&self, program: &str, hidden_prefixes: &[&str]) -> Command {
        let mut command =
            without_variables(program, &[hidden_prefixes, &CLUSTER_VARIABLES].concat());
        command.envs(
            self.clusters
                .iter()
                .flat_map(|clusters| CLUSTER_VARIABLES.map(|name| (name, clusters))),
        );
        command
    }

    /// The user's default filters, such as SQUEUE_PARTITION, could hide the job.
    fn squeue(&self, selection: &[&str]) -> Result<Reply> {
        ask(self
            .command("squeue", &["SQUEUE_"])
            .args(["--all", "--noheader", TASK_FORMAT])
            .args(selection))
    }
}

impl Scheduler for Slurm {
    fn submit_program(&self) -> &'static str {
        "sbatch"
    }

    fn task_variable(&self) -> &'static str {
        "SLURM_ARRAY_TASK_ID"
    }

    fn unusable_flag<'a>(&self, flags: &'a [String]) -> Option<&'a String> {
        let unusable = [
            "--wait",
            "-W",
            "--wrap",
            "--test-only",
            "--cluster",
            "--clusters",
        ];
        flags.iter().find(|flag| {
            flag.starts_with("-M") || unusable.contains(&flag.split('=').next().unwrap_or(flag))
        })
    }

    fn trial_flag(&self) -> &'static str {
        "--test-only"
    }

    /// Tasks keep their own logs: Slurm would read `%` in a log's path as a pattern.
    fn submit_command(&self, name: &str, tasks: usize, flags: &[String]) -> Command {
        let default_range =
            std::env::var("SBATCH_ARRAY_INX").map(|range| format!("--array={range}"));
        let with_default: Vec<String> = default_range
            .into_iter()
            .chain(flags.iter().cloned())
            .collect();
        let throttle = array_throttle(&with_default)
            .map(|most| format!("%{most}"))
            .unwrap_or_default();
        let mut sbatch = self.command(self.submit_program(), &OWN_ALLOCATION);
        sbatch
            .env_remove("SBATCH_WAIT")
            .args(["--output=/dev/null", "--export=ALL"]);
        sbatch.args(flags).args([
            format!("--job-name={name}"),
            format!("--array=1-{tasks}{throttle}"),
        ]);
        sbatch
    }

    /// The signs are from Slurm's tables of errors and of reasons.
    fn classify(&self, refused: &Reply) -> Refusal {
        let says = |signs: &[&str]| mentions_any(&refused.message(), signs);
        if says(&["qosmaxsubmitjobperuser", "assocmaxsubmitjob"]) {
            Refusal::UserLimit
        } else if says(&[
            "unable to contact",
            "timed out",
            "standby mode",
            "zero bytes",
            "rate limit",
        ]) {
            Refusal::Outage
        } else if says(&[
            "submitjobs",
            "maxjobcount",
            "queue full",
            "temporarily",
            "try again",
        ]) {
            Refusal::FullQueue
        } else {
            Refusal::BadRequest
        }
    }

    fn counts_tasks_as_jobs(&self) -> bool {
        true
    }

    /// Tasks that have ended stay listed for some minutes, with their reason.
    fn list(&self, name: &str) -> Result<Listing> {
        let lines = self
            .squeue(&[&own_user(), "--states=all", "--name", name])?
            .output()?;
        Ok(Listing(lines.lines().filter_map(parse_task).collect()))
    }

    fn count_user_jobs(&self) -> Result<usize> {
        Ok(self
            .squeue(&[&own_user()])?
            .output()?
            .lines()
            .filter_map(parse_task)
            .count())
    }

    fn is_active(&self, id: &str) -> Result<bool> {
        let reply = self.squeue(&["--states=all", &format!("--jobs={id}")])?;
        if reply.stderr.contains("Invalid job id") {
            return Ok(false);
        }
        let lines = reply.output()?;
        let mut states = lines
            .lines()
            .filter_map(|line| Some(line.trim().split_once('|')?.0));
        Ok(states.any(|state| {
            ["RUNNING", "SUSPENDED", "STOPPED", "SIGNALING", "RESIZING"].contains(&state)
        }))
    }

    fn cancel(&self, name: &str) {
        // The job may be gone already.
        let _ = ask(self
            .command("scancel", &["SCANCEL_"])
            .args([&own_user(), "--name", name]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_reason_that_cannot_pass_blocks_a_task() {
        for (line, state) in [
            ("PENDING|1-2|short|PartitionTimeLimit", State::Blocked),
            (
                "PENDING|1-2|short|QOSMaxWallDurationPerJobLimit",
                State::Blocked,
            ),
            ("PENDING|1-2|short|AssocMaxMemPerNode", State::Blocked),
            ("PENDING|1-2|short|QOSMinGRES", State::Blocked),
            ("PENDING|1-2|short,long|PartitionTimeLimit", State::Waiting),
            ("PENDING|1-2|short|QOSMaxJobsPerUserLimit", State::Waiting),
            ("PENDING|1-2|short|PartitionDown", State::Waiting),
            ("PENDING|1-2|short|JobHeldUser", State::Waiting),
            ("SUSPENDED|1|short|None", State::Waiting),
            ("PENDING|1|short|launch failed requeued held", State::Failed),
            ("OUT_OF_MEMORY|1|short|OutOfMemory", State::Failed),
            ("COMPLETED|1|short|None", State::Finished),
        ] {
            assert_eq!(parse_task(line).unwrap().state, state, "{line}");
        }
        assert_eq!(parse_task("CLUSTER: north"), None);
    }

    #[test]
    fn a_throttle_is_found_in_every_spelling() {
        let throttle =
            |flags: &str| array_throttle(&shlex::split(flags).unwrap()).map(str::to_owned);
        for flags in [
            "--array=1-9%3",
            "--array 1-9%3 -t 5",
            "-a 0-9:2%3",
            "-a1-9%3",
            "-a 1%7 --arr=1-9%3",
        ] {
            assert_eq!(throttle(flags).as_deref(), Some("3"), "{flags}");
        }
        for flags in ["", "--array=1-9", "--account=a%3 -o log%3", "-a"] {
            assert_eq!(throttle(flags), None, "{flags}");
        }
    }
}
