//! This file follows an array job until it ends. Its files show its progress, so the scheduler is
//! asked seldom, and only about this job.

use super::job::{Job, ReasonSink, new_job_name};
use super::listing::{Listing, TaskState};
use super::scheduler::{self, MAX_OUTAGE, MAX_PAUSE, Refusal, Scheduler};
use super::submission::Submission;
use crate::exec::shutdown::{self, Cleanup};
use crate::util::error::{Error, Result};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The scheduler is first asked about a job after this long. The pause is short, so that queue
/// flags that cannot work are reported while the user still watches.
const FIRST_PAUSE: Duration = Duration::from_secs(3);

/// This longer first pause applies once an earlier job has run to its end. The queue flags are then
/// known to work, and a short job ends without any query to the scheduler.
const FIRST_PAUSE_AFTER_SUCCESS: Duration = Duration::from_secs(20);

/// A scheduler takes about this long to judge a new job, or to record a task's end.
const SETTLING: Duration = Duration::from_secs(2);

#[derive(Clone)]
struct JobHandle {
    scheduler: Arc<dyn Scheduler>,
    name: String,
}

impl JobHandle {
    fn cancel_on_drop(&self) -> Result<Cleanup> {
        let Self { scheduler, name } = self.clone();
        let cancel = move || scheduler::cancel_and_wait(&*scheduler, &name);
        let ((), cleanup) = shutdown::start(|| Ok(()), cancel)?;
        Ok(cleanup)
    }
}

/// Gives access to the last job whose tasks all ran to their end.
fn last_finished() -> MutexGuard<'static, Option<JobHandle>> {
    static LAST: Mutex<Option<JobHandle>> = Mutex::new(None);
    LAST.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Waits until the last job has left the queue, where a finished job stays listed for a moment. pmo
/// does this once, before it exits.
pub fn await_last_job() {
    if let Some(job) = last_finished().take() {
        scheduler::await_end(&*job.scheduler, &job.name);
    }
}

fn cannot_start(reason: &str) -> Error {
    Error::new(format!(
        "the job can never start; the scheduler says: {reason}"
    ))
    .remedy("change --queue-flags to what the queue allows; --continue then resumes the run")
}

/// Submits a job whose tasks do nothing, and tells whether the queue had room for it.
fn submit_empty_job(job: &JobHandle, tasks: usize, flags: &[String]) -> Result<bool> {
    let submission = Submission {
        scheduler: &*job.scheduler,
        name: &job.name,
        flags,
        report: &|_| {},
    };
    let Some(refusal) = submission.try_once(&vec![String::new(); tasks])? else {
        return Ok(true);
    };
    match job.scheduler.classify(&refusal) {
        Refusal::UserLimit | Refusal::FullQueue => {
            log::warn!(
                "the queue has no room for this job now, so a run would wait: {}",
                refusal.message()
            );
            Ok(false)
        }
        Refusal::Outage | Refusal::BadRequest => Err(refusal.to_error()),
    }
}

/// Checks that the scheduler would accept and start a job of this many tasks with these flags. No
/// real work is submitted.
pub fn try_submission(scheduler: Arc<dyn Scheduler>, tasks: usize, flags: &[String]) -> Result<()> {
    let trial = JobHandle {
        scheduler: scheduler.clone(),
        name: new_job_name(),
    };
    let _cancel_trial = trial.cancel_on_drop()?;
    let trial_flags = [flags, &[scheduler.trial_flag().to_owned()]].concat();
    if !submit_empty_job(&trial, tasks, &trial_flags)? {
        return Ok(());
    }

    // A scheduler may accept a job that can never start, and a trial submission does not show that.
    // So one empty task is really submitted, and its state is looked at.
    let probe = JobHandle {
        scheduler: scheduler.clone(),
        name: new_job_name(),
    };
    let _cancel_probe = probe.cancel_on_drop()?;
    if !submit_empty_job(&probe, 1, flags)? {
        return Ok(());
    }
    std::thread::sleep(SETTLING);
    let listing = scheduler.list(&probe.name)?;
    if let Some(reason) = listing.blocked_by().or(listing.failure_of(1)) {
        return Err(cannot_start(reason));
    }
    if listing.has(TaskState::Waiting)
        && let Some(reason) = scheduler.obstacle(&probe.name)
    {
        return Err(cannot_start(&reason));
    }
    Ok(())
}

/// Puts an error on one line, without its remedy.
fn on_one_line(error: &Error) -> String {
    let text = error.to_string();
    let lines: Vec<&str> = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with("remedy"))
        .collect();
    lines.join(": ")
}

pub struct ArrayJob<'a> {
    handle: JobHandle,
    tasks: usize,
    report: ReasonSink<'a>,
    /// This is the scheduler's last answer about the job.
    listing: Option<Listing>,
    last_asked: Instant,
    pause: Duration,
    silent_since: Option<Instant>,
    /// An obstacle is a reason why the job could not start even on an empty cluster. Asking for one
    /// is costly, so it is done once, and only while nothing has run.
    may_have_obstacle: bool,
    cancel: Cleanup,
}

impl<'a> ArrayJob<'a> {
    pub fn submit(
        scheduler: Arc<dyn Scheduler>,
        name: &str,
        tasks: &[String],
        flags: &[String],
        report: ReasonSink<'a>,
    ) -> Result<Self> {
        let handle = JobHandle {
            scheduler,
            name: name.to_owned(),
        };
        let cancel = handle.cancel_on_drop()?;
        let submission = Submission {
            scheduler: &*handle.scheduler,
            name,
            flags,
            report,
        };
        let submitted = submission.persist(tasks, std::thread::sleep)?;
        let rest = match tasks.len() - submitted {
            0 => String::new(),
            left => format!("; {left} more follow it, to keep under the submit limit"),
        };
        log::info!("submitted {submitted} shard(s) as job {name}{rest}");
        let flags_work = last_finished().is_some();
        Ok(Self {
            handle,
            tasks: submitted,
            report,
            listing: None,
            last_asked: Instant::now(),
            pause: if flags_work {
                FIRST_PAUSE_AFTER_SUCCESS
            } else {
                FIRST_PAUSE
            },
            silent_since: None,
            may_have_obstacle: !flags_work,
            cancel,
        })
    }

    /// Stores the scheduler's answer, and returns the one before it. A new reason for not running
    /// is logged and reported.
    fn record(&mut self, listing: Listing) -> Option<Listing> {
        let reason = listing.reason();
        if reason != self.listing.as_ref().and_then(Listing::reason) {
            if let Some(reason) = reason {
                log::info!("job {}: the scheduler says: {reason}", self.handle.name);
            }
            (self.report)(reason);
        }
        self.listing.replace(listing)
    }

    /// Fails if the job can never start. The scheduler's reason may be wrong for a moment, so only
    /// one that is seen twice ends the run.
    fn check_can_start(&mut self, earlier: Option<Listing>) -> Result<()> {
        let Some(listing) = &self.listing else {
            return Ok(());
        };
        if let Some(reason) = listing.blocked_by() {
            self.pause = SETTLING;
            if earlier.as_ref().and_then(Listing::blocked_by).is_some() {
                return Err(cannot_start(reason));
            }
            return Ok(());
        }
        self.may_have_obstacle &=
            listing.has(TaskState::Waiting) && !listing.has(TaskState::Running);
        if earlier.is_some()
            && std::mem::take(&mut self.may_have_obstacle)
            && let Some(reason) = self.handle.scheduler.obstacle(&self.handle.name)
        {
            (self.report)(Some(&reason));
            return Err(cannot_start(&reason));
        }
        Ok(())
    }
}

impl Job for ArrayJob<'_> {
    fn tasks(&self) -> usize {
        self.tasks
    }

    fn is_running(&mut self) -> Result<bool> {
        if self.last_asked.elapsed() < self.pause {
            return Ok(true);
        }
        let answer = self.handle.scheduler.list(&self.handle.name);
        self.last_asked = Instant::now();
        self.pause = (self.pause * 2).min(MAX_PAUSE);
        match (answer, self.silent_since) {
            (Ok(listing), _) => {
                self.silent_since = None;
                let is_live = listing.is_live();
                let earlier = self.record(listing);
                self.check_can_start(earlier)?;
                return Ok(is_live);
            }
            (Err(error), None) => {
                let message = on_one_line(&error);
                scheduler::warn_of_outage(&message);
                (self.report)(Some(&message));
                self.silent_since = Some(self.last_asked);
                self.listing = None;
            }
            (Err(error), Some(since)) if since.elapsed() > MAX_OUTAGE => return Err(error),
            (Err(_), Some(_)) => {}
        }
        Ok(true)
    }

    fn failures(&mut self) -> Vec<Option<String>> {
        if self.listing.as_ref().is_none_or(Listing::is_live) {
            std::thread::sleep(SETTLING);
            if let Ok(listing) = self.handle.scheduler.list(&self.handle.name) {
                self.record(listing);
            }
        }
        (1..=self.tasks)
            .map(|number| self.listing.as_ref()?.failure_of(number).map(str::to_owned))
            .collect()
    }

    fn let_end(self: Box<Self>) {
        self.cancel.dismiss();
        *last_finished() = Some(self.handle);
    }
}
