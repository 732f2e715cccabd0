//! Slurm is driven through `sbatch`, `squeue` and `scancel`.

use super::client::{Reply, ask};
use super::listing::{ListedTask, Listing, TaskState};
use super::scheduler::{Refusal, Scheduler, mentions_any};
use crate::util::error::Result;
use std::process::Command;

pub struct Slurm {
    /// The clusters are named as `--clusters` takes them. Without a name, this host's own is meant.
    pub clusters: Option<String>,
}

/// These variables describe the job that pmo itself runs in. Slurm would pass them on to shards
/// that have another allocation.
const OWN_ALLOCATION: [&str; 6] = [
    "SLURM_CPUS_PER_TASK",
    "SLURM_TRES_PER_TASK",
    "SLURM_CPU_BIND",
    "SLURM_MEM_PER_",
    "SLURM_NTASKS",
    "SLURM_NPROCS",
];

/// `sbatch` reads both variables, and the first wins. `squeue` and `scancel` read only the first.
const CLUSTER_VARIABLES: [&str; 2] = ["SLURM_CLUSTERS", "SBATCH_CLUSTERS"];

/// A job in one of these states has ended badly, according to `squeue`'s manual.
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

/// A job that waits for one of these reasons can never start, however empty the cluster is.
/// `InvalidAccount` is not among them, since Slurm also gives it for a while when its accounting is
/// out of step.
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

/// Builds a command that sees no variable with one of these prefixes.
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

/// Returns the flag that selects the user's own jobs. Without a user or a job, `squeue` fetches the
/// table of the whole cluster.
fn own_user() -> String {
    format!("--user={}", rustix::process::getuid().as_raw())
}

/// Tells whether a reason for waiting will never go away. That is so for a limit on what one job
/// may ask for, but not for a limit on a user's or a group's total, which other jobs free when they
/// end.
fn is_lasting(reason: &str) -> bool {
    let is_policy = reason.starts_with("QOS") || reason.starts_with("Assoc");
    let limits_one_job =
        reason.contains("PerJob") || reason.ends_with("PerNode") || reason.starts_with("QOSMin");
    LASTING_REASONS.contains(&reason) || is_policy && limits_one_job
}

const TASK_FORMAT: &str = "--format=%T|%K|%P|%r";

/// Reads a line in `TASK_FORMAT`. Any other line only names a cluster, and gives `None`.
fn parse_task(line: &str) -> Option<ListedTask> {
    let fields: Vec<&str> = line.trim().splitn(4, '|').collect();
    let [slurm_state, number, partitions, reason] = fields[..] else {
        return None;
    };
    let state = match slurm_state {
        "COMPLETED" => TaskState::Finished,
        _ if FAILED_STATES.contains(&slurm_state) => TaskState::Failed,
        "RUNNING" | "COMPLETING" => TaskState::Running,
        // After a failed launch, the task would be held for ever.
        _ if reason.ends_with("requeued held") || reason == "JobHoldMaxRequeue" => {
            TaskState::Failed
        }
        // If the job may run in several partitions, the reason may be true of only one of them, so
        // the job does not count as blocked.
        "PENDING" if is_lasting(reason) && !partitions.contains(',') => TaskState::Blocked,
        _ => TaskState::Waiting,
    };
    let reason = if reason == "None" {
        slurm_state.to_owned()
    } else {
        format!("{slurm_state} ({reason})")
    };
    Some(ListedTask {
        number: number.parse().ok(),
        state,
        reason,
    })
}

/// Returns the range that `flag` gives if it is `--array` or `-a`. The range may be the next word.
fn array_range<'a>(flag: &'a str, next_word: Option<&'a str>) -> Option<&'a str> {
    let (name, value) = match flag.split_once('=') {
        Some((name, value)) => (name, Some(value)),
        None => (flag, None),
    };
    // Long options may be cut short.
    if name.len() >= "--ar".len() && "--array".starts_with(name) {
        return value.or(next_word);
    }
    match flag.strip_prefix("-a")? {
        "" => next_word,
        joined => Some(joined),
    }
}

/// Returns the M of the last `--array=1-N%M`, which lets M tasks run at once.
fn array_throttle(flags: &[String]) -> Option<&str> {
    let last_range = (0..flags.len())
        .rev()
        .find_map(|at| array_range(&flags[at], flags.get(at + 1).map(String::as_str)))?;
    let (_, throttle) = last_range.split_once('%')?;
    Some(throttle)
}

impl Slurm {
    pub fn clusters_in_environment() -> Option<String> {
        CLUSTER_VARIABLES
            .into_iter()
            .find_map(|name| std::env::var(name).ok().filter(|names| !names.is_empty()))
    }

    /// Builds a command that talks to the job's cluster, whatever the environment says now.
    fn command(&self, program: &str, hidden_prefixes: &[&str]) -> Command {
        let mut command =
            without_variables(program, &[hidden_prefixes, &CLUSTER_VARIABLES].concat());
        if let Some(clusters) = &self.clusters {
            for name in CLUSTER_VARIABLES {
                command.env(name, clusters);
            }
        }
        command
    }

    /// Runs `squeue` without the user's default filters, such as SQUEUE_PARTITION, which could hide
    /// the job.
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

    /// Slurm's own log goes to `/dev/null` and each task redirects its output itself, since Slurm
    /// would read a `%` in a log's path as a pattern.
    fn submit_command(&self, name: &str, tasks: usize, flags: &[String]) -> Command {
        let mut with_default = Vec::new();
        if let Ok(range) = std::env::var("SBATCH_ARRAY_INX") {
            with_default.push(format!("--array={range}"));
        }
        with_default.extend_from_slice(flags);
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

    /// The phrases that are looked for come from Slurm's tables of errors and of reasons.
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
        let lines = self.squeue(&[&own_user()])?.output()?;
        Ok(lines.lines().filter_map(parse_task).count())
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
            ("PENDING|1-2|short|PartitionTimeLimit", TaskState::Blocked),
            (
                "PENDING|1-2|short|QOSMaxWallDurationPerJobLimit",
                TaskState::Blocked,
            ),
            ("PENDING|1-2|short|AssocMaxMemPerNode", TaskState::Blocked),
            ("PENDING|1-2|short|QOSMinGRES", TaskState::Blocked),
            (
                "PENDING|1-2|short,long|PartitionTimeLimit",
                TaskState::Waiting,
            ),
            (
                "PENDING|1-2|short|QOSMaxJobsPerUserLimit",
                TaskState::Waiting,
            ),
            ("PENDING|1-2|short|PartitionDown", TaskState::Waiting),
            ("PENDING|1-2|short|JobHeldUser", TaskState::Waiting),
            ("SUSPENDED|1|short|None", TaskState::Waiting),
            (
                "PENDING|1|short|launch failed requeued held",
                TaskState::Failed,
            ),
            ("OUT_OF_MEMORY|1|short|OutOfMemory", TaskState::Failed),
            ("COMPLETED|1|short|None", TaskState::Finished),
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
