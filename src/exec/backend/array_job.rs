//! Following an array job. Its files show its progress, so the scheduler is asked seldom, and only
//! about this job.

use super::listing::{Listing, State};
use super::scheduler::{self, LONGEST_OUTAGE, LONGEST_PAUSE, Refusal, Scheduler};
use super::submission::Submission;
use super::{Job, ReasonSink, new_job_name};
use crate::exec::shutdown::{self, Cleanup};
use crate::util::error::{Error, Result};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Queue flags that cannot work should be reported while the user still watches.
const FIRST_PAUSE: Duration = Duration::from_secs(3);

/// Once a job has run to its end, the flags are known to work, and a short job needs no query at
/// all.
const FIRST_PAUSE_AFTER_SUCCESS: Duration = Duration::from_secs(20);

/// The time that a scheduler takes to judge a new job, or to record a task's end.
const SETTLING: Duration = Duration::from_secs(2);

#[derive(Clone)]
struct Handle {
    scheduler: Arc<dyn Scheduler>,
    name: String,
}

impl Handle {
    fn cancel_on_drop(&self) -> Result<Cleanup> {
        let Self { scheduler, name } = self.clone();
        Ok(shutdown::start(
            || Ok(()),
            move || scheduler::cancel_and_wait(&*scheduler, &name),
        )?
        .1)
    }
}

/// The last job whose tasks all ran to their end.
fn last_finished() -> MutexGuard<'static, Option<Handle>> {
    static LAST: Mutex<Option<Handle>> = Mutex::new(None);
    LAST.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A finished job stays listed for a moment. Waiting once, at the end, leaves the queue as pmo
/// found it.
pub fn await_last_job() {
    last_finished()
        .take()
        .inspect(|job| scheduler::await_end(&*job.scheduler, &job.name));
}

fn cannot_start(reason: &str) -> Error {
    Error::new(format!(
        "the job can never start; the scheduler says: {reason}"
    ))
    .remedy("change --queue-flags to what the queue allows; --continue then resumes the run")
}

/// Has the scheduler judge a job of this many tasks.
pub fn try_submission(scheduler: Arc<dyn Scheduler>, tasks: usize, flags: &[String]) -> Result<()> {
    let job = Handle {
        scheduler,
        name: new_job_name(),
    };
    let scheduler = &*job.scheduler;
    let name = &job.name;
    let _cancel = job.cancel_on_drop()?;
    let submit = |flags: &[String], name: &str, tasks: usize| match (Submission {
        scheduler,
        name,
        flags,
        report: &|_| {},
    })
    .try_once(&vec![String::new(); tasks])?
    {
        Some(reply)
            if matches!(
                scheduler.classify(&reply),
                Refusal::UserLimit | Refusal::FullQueue
            ) =>
        {
            log::warn!(
                "the queue has no room for this job now, so a run would wait: {}",
                reply.message()
            );
            Ok(false)
        }
        Some(reply) => Err(reply.to_error()),
        None => Ok(true),
    };
    if !submit(
        &[flags, &[scheduler.trial_flag().to_owned()]].concat(),
        name,
        tasks,
    )? {
        return Ok(());
    }
    // Schedulers accept jobs that can never start, which shows only in a real one. This one does
    // nothing.
    let probe = Handle {
        name: new_job_name(),
        ..job.clone()
    };
    let _cancel_probe = probe.cancel_on_drop()?;
    if !submit(flags, &probe.name, 1)? {
        return Ok(());
    }
    std::thread::sleep(SETTLING);
    let listing = scheduler.list(&probe.name)?;
    let reason = listing
        .blocked_by()
        .or(listing.failure_of(1))
        .map(str::to_owned);
    let obstacle = || {
        listing
            .has(State::Waiting)
            .then(|| scheduler.obstacle(&probe.name))
            .flatten()
    };
    reason
        .or_else(obstacle)
        .map_or(Ok(()), |reason| Err(cannot_start(&reason)))
}

pub struct ArrayJob<'a> {
    handle: Handle,
    tasks: usize,
    report: ReasonSink<'a>,
    /// The scheduler's last answer.
    listing: Option<Listing>,
    last_asked: Instant,
    pause: Duration,
    silent_since: Option<Instant>,
    /// Looking for an obstacle is costly, so it is done once, and only while nothing has run.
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
        let handle = Handle {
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

    /// Logs and reports the reason if it is new, and gives the answer before.
    fn record(&mut self, listing: Listing) -> Option<Listing> {
        let reason = listing.reason();
        if reason != self.listing.as_ref().and_then(Listing::reason) {
            reason.inspect(|reason| {
                log::info!("job {}: the scheduler says: {reason}", self.handle.name)
            });
            (self.report)(reason);
        }
        self.listing.replace(listing)
    }

    /// A reason may be wrong for a moment, so only one that is seen twice ends the run.
    fn check_can_start(&mut self, earlier: Option<Listing>) -> Result<()> {
        let Some(listing) = &self.listing else {
            return Ok(());
        };
        if let Some(reason) = listing.blocked_by() {
            self.pause = SETTLING;
            return earlier
                .as_ref()
                .and_then(Listing::blocked_by)
                .map_or(Ok(()), |_| Err(cannot_start(reason)));
        }
        self.may_have_obstacle &= listing.has(State::Waiting) && !listing.has(State::Running);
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
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        match (answer, self.silent_since) {
            (Ok(listing), _) => {
                self.silent_since = None;
                let is_live = listing.is_live();
                let earlier = self.record(listing);
                return self.check_can_start(earlier).map(|()| is_live);
            }
            (Err(error), None) => {
                let text = error.to_string();
                let lines: Vec<&str> = text
                    .lines()
                    .map(str::trim)
                    .filter(|line| !line.starts_with("remedy"))
                    .collect();
                let message = lines.join(": ");
                scheduler::warn_of_outage(&message);
                (self.report)(Some(&message));
                self.silent_since = Some(self.last_asked);
                self.listing = None;
            }
            (Err(error), Some(since)) if since.elapsed() > LONGEST_OUTAGE => return Err(error),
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
