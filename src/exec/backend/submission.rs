//! This file gets an array job into the queue, through outages and submit limits.

use super::client::{Client, Reply};
use super::job::ReasonSink;
use super::scheduler::{MAX_OUTAGE, MAX_PAUSE, Refusal, Scheduler, warn_of_outage};
use crate::exec::own_job::OwnJob;
use crate::exec::{process, shutdown};
use crate::util::error::{Error, Result};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The previous job may take a few seconds to leave the queue, so an array is made smaller only
/// after more refusals than this.
const REFUSALS_AT_FULL_SIZE: u32 = 2;

/// If one task is refused for this long while the user has nothing else queued, the submit limit
/// must be zero.
const MAX_IDLE_WAIT: Duration = Duration::from_secs(5 * 60);

/// On a signal, a submission gets this long to arrive, so that the cancellation finds the job.
const GRACE: Duration = Duration::from_secs(2);

pub struct Submission<'a> {
    pub scheduler: &'a dyn Scheduler,
    pub name: &'a str,
    pub flags: &'a [String],
    pub report: ReasonSink<'a>,
}

/// Writes the one script that all tasks of an array run. Each finds its own work by its number.
fn array_script(scheduler: &dyn Scheduler, tasks: &[String]) -> String {
    let mut exports = String::new();
    for name in scheduler.lost_variables() {
        if let Ok(value) = std::env::var(name) {
            exports += &format!("export {name}={}\n", process::quote(value));
        }
    }
    let mut cases = String::new();
    for (index, task) in tasks.iter().enumerate() {
        cases += &format!("{})\n{task};;\n", index + 1);
    }
    // The status is always 0: Grid Engine reruns a task that ends with 99, and holds one that ends
    // with 100.
    format!(
        "#!/bin/sh\n{exports}case ${} in\n{cases}esac\nexit 0\n",
        scheduler.task_variable()
    )
}

fn locked(client: &Mutex<Option<Client>>) -> MutexGuard<'_, Option<Client>> {
    client.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Submission<'_> {
    fn has_arrived(&self) -> Result<bool> {
        Ok(!self.scheduler.list(self.name)?.0.is_empty())
    }

    /// Calls the submit program once, and gives its reply if it refuses.
    pub fn try_once(&self, tasks: &[String]) -> Result<Option<Reply>> {
        let mut command = self
            .scheduler
            .submit_command(self.name, tasks.len(), self.flags);
        let client = Arc::new(Mutex::new(None));
        let start = || {
            let started = Client::start(&mut command, &array_script(self.scheduler, tasks))?;
            *locked(&client) = Some(started);
            Ok(())
        };
        let client_to_end = client.clone();
        let end = move || {
            if let Some(mut client) = locked(&client_to_end).take() {
                let _ = client.wait(GRACE);
            }
        };
        let _cleanup = shutdown::start(start, end)?;
        let waits_for_job =
            || self.scheduler.submission_may_block() && self.has_arrived().unwrap_or(false);

        let began = Instant::now();
        let mut next_look = Duration::from_secs(2);
        let mut complaint = None;
        while began.elapsed() < MAX_OUTAGE {
            let reply = match locked(&client).as_mut() {
                Some(client) => client.wait(Duration::ZERO)?,
                None => None,
            };
            if let Some(reply) = reply {
                let is_bad = || self.scheduler.classify(&reply) == Refusal::BadRequest;
                let is_accepted = reply.status == 0 || is_bad() && waits_for_job();
                return Ok(if is_accepted { None } else { Some(reply) });
            }
            if began.elapsed() >= next_look {
                next_look += next_look.min(MAX_PAUSE);
                if waits_for_job() {
                    // The job is queued, and `qsub` is only waiting for it to end. Dropping the
                    // client sends SIGKILL, the only signal that ends `qsub` without ending its
                    // job.
                    locked(&client).take();
                    return Ok(None);
                }
                // With a full queue, sbatch says so and keeps trying for two minutes by itself.
                let latest = locked(&client).as_ref().and_then(Client::last_complaint);
                if let Some(message) = latest
                    && complaint.as_ref() != Some(&message)
                {
                    log::warn!("job {} is not in the queue yet: {message}", self.name);
                    (self.report)(Some(&message));
                    complaint = Some(message);
                }
            }
            process::pause(began, Duration::from_millis(200));
        }
        let program = self.scheduler.submit_program();
        let minutes = MAX_OUTAGE.as_secs() / 60;
        Err(
            Error::new(format!("`{program}` gave no answer in {minutes} minutes"))
                .remedy("check the scheduler; --continue then resumes the run"),
        )
    }

    /// Submits tasks until the scheduler accepts them, and returns how many it took. It takes all,
    /// unless a submit limit lets only the first ones through.
    pub fn persist(&self, tasks: &[String], sleep: impl Fn(Duration)) -> Result<usize> {
        let mut count = tasks.len();
        let mut pause = Duration::from_secs(1);
        let mut limit_refusals = 0;
        let mut last_kind = None;
        let mut outage = Duration::ZERO;
        let mut idle_limit = Duration::ZERO;
        loop {
            let began = Instant::now();
            let Some(reply) = self.try_once(&tasks[..count])? else {
                if last_kind.is_some() {
                    (self.report)(None);
                }
                return Ok(count);
            };
            let kind = self.scheduler.classify(&reply);
            let message = reply.message();
            (self.report)(Some(&message));
            match kind {
                Refusal::BadRequest => return Err(reply.to_error()),
                Refusal::UserLimit if idle_limit > MAX_IDLE_WAIT => {
                    return Err(reply
                        .to_error()
                        .detail("no other job of yours is queued, so waiting cannot help"));
                }
                _ if last_kind == Some(kind) => {}
                Refusal::Outage => warn_of_outage(&message),
                _ => log::warn!(
                    "the queue takes no more jobs for now, so pmo waits for room: {message}"
                ),
            }
            last_kind = Some(kind);
            let mut wait = || {
                sleep(pause);
                let slept = pause;
                pause = (pause * 2).min(MAX_PAUSE);
                slept
            };
            if kind == Refusal::Outage {
                outage += began.elapsed();
                // A submission may arrive though its answer is lost, and two jobs must not write
                // the same files.
                while outage <= MAX_OUTAGE {
                    outage += wait();
                    let asked = Instant::now();
                    match self.has_arrived() {
                        Ok(true) => return Ok(count),
                        Ok(false) => break,
                        Err(_) => outage += asked.elapsed(),
                    }
                }
                if outage > MAX_OUTAGE {
                    return Err(reply.to_error());
                }
                continue;
            }
            let slept = wait();
            outage = Duration::ZERO;
            limit_refusals += 1;
            if self.scheduler.counts_tasks_as_jobs() && count > 1 {
                // Each task counts as a job, so this array may exceed the limit even when nothing
                // else is queued. After repeated refusals it is therefore halved.
                if limit_refusals > REFUSALS_AT_FULL_SIZE {
                    count = count.div_ceil(2);
                }
            } else if kind == Refusal::UserLimit {
                let own_jobs = usize::from(OwnJob::current().is_some());
                let is_idle = self
                    .scheduler
                    .count_user_jobs()
                    .is_ok_and(|jobs| jobs <= own_jobs);
                idle_limit = if is_idle {
                    idle_limit + slept
                } else {
                    Duration::ZERO
                };
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::listing::Listing;
    use super::super::slurm::Slurm;
    use super::*;
    use std::cell::Cell;
    use std::process::Command;
    use std::sync::atomic::{AtomicUsize, Ordering};

    /// Refuses the first submissions in Slurm's words.
    struct RefusingScheduler {
        message: &'static str,
        refusals: usize,
        user_jobs: usize,
        calls: AtomicUsize,
    }

    impl Scheduler for RefusingScheduler {
        fn submit_program(&self) -> &'static str {
            "sh"
        }
        fn task_variable(&self) -> &'static str {
            "TASK"
        }
        fn unusable_flag<'a>(&self, _: &'a [String]) -> Option<&'a String> {
            None
        }
        fn trial_flag(&self) -> &'static str {
            ""
        }
        fn submit_command(&self, _: &str, _: usize, _: &[String]) -> Command {
            let refuses = self.calls.fetch_add(1, Ordering::Relaxed) < self.refusals;
            let mut shell = Command::new("sh");
            shell.args([
                "-c",
                if refuses {
                    "echo \"$0\" >&2; exit 1"
                } else {
                    ":"
                },
                self.message,
            ]);
            shell
        }
        fn classify(&self, refused: &Reply) -> Refusal {
            Slurm { clusters: None }.classify(refused)
        }
        fn counts_tasks_as_jobs(&self) -> bool {
            true
        }
        fn list(&self, _: &str) -> Result<Listing> {
            Ok(Listing::default())
        }
        fn count_user_jobs(&self) -> Result<usize> {
            Ok(self.user_jobs)
        }
        fn is_active(&self, _: &str) -> Result<bool> {
            Ok(false)
        }
        fn cancel(&self, _: &str) {}
    }

    /// Returns how many of eight tasks were submitted, and how many whole minutes were waited.
    fn outcome(message: &'static str, refusals: usize, user_jobs: usize) -> (Option<usize>, u64) {
        let scheduler = RefusingScheduler {
            message,
            refusals,
            user_jobs,
            calls: AtomicUsize::new(0),
        };
        let waited = Cell::new(Duration::ZERO);
        let submission = Submission {
            scheduler: &scheduler,
            name: "job",
            flags: &[],
            report: &|_| {},
        };
        let submitted = submission.persist(&vec![String::new(); 8], |pause| {
            waited.set(waited.get() + pause)
        });
        (submitted.ok(), waited.get().as_secs() / 60)
    }

    #[test]
    fn a_refusal_is_waited_out_only_while_it_can_pass() {
        let limit = "sbatch: error: QOSMaxSubmitJobPerUserLimit";
        assert_eq!(outcome(limit, 2, 5), (Some(8), 0));
        assert_eq!(outcome(limit, 3, 5), (Some(4), 0));
        assert_eq!(outcome(limit, 50, 5), (Some(1), 45));
        assert_eq!(outcome(limit, 50, 0), (None, 6));
        assert_eq!(
            outcome("sbatch: error: AssocGrpSubmitJobsLimit", 50, 0),
            (Some(1), 45)
        );
        assert_eq!(
            outcome("Rate limit exceeded, please retry later", 8, 0),
            (Some(8), 3)
        );
        assert_eq!(
            outcome("Unable to contact slurm controller", 50, 0),
            (None, 30)
        );
        assert_eq!(
            outcome("sbatch: error: QOSMaxWallDurationPerJobLimit", 1, 5),
            (None, 0)
        );
    }
}
