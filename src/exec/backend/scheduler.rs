//! pmo needs little of a batch scheduler: it submits one array job, and finds and cancels that job
//! by its unique name.

use super::client::Reply;
use super::listing::Listing;
use crate::util::error::Result;
use std::process::Command;
use std::time::Duration;

/// A scheduler may fail to answer for this long before the run gives up. That covers a restart or a
/// failover.
pub const MAX_OUTAGE: Duration = Duration::from_secs(30 * 60);

/// Pauses between calls double up to this length. Sites commonly ask for one call a minute at most.
pub const MAX_PAUSE: Duration = Duration::from_secs(60);

/// A scheduler refuses a submission for one of these reasons.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Refusal {
    /// The scheduler cannot be reached, or limits the rate of calls.
    Outage,
    /// The user may have no more jobs in the queue.
    UserLimit,
    /// The cluster or an account may have no more jobs in the queue.
    FullQueue,
    /// The request is at fault, so waiting cannot help.
    BadRequest,
}

pub trait Scheduler: Send + Sync {
    fn submit_program(&self) -> &'static str;
    /// Names the variable that holds a task's number, which counts from 1.
    fn task_variable(&self) -> &'static str;
    /// Names the variables that do not reach a task with the rest of the environment.
    fn lost_variables(&self) -> &'static [&'static str] {
        &[]
    }
    /// Finds a flag that would make the submission block, run something else, or go where pmo
    /// cannot see it.
    fn unusable_flag<'a>(&self, flags: &'a [String]) -> Option<&'a String>;
    /// Returns the flag with which the scheduler only checks a submission, and does not run it.
    fn trial_flag(&self) -> &'static str;
    /// Builds the command that submits a script from its standard input. The user's flags override
    /// pmo's, except for the job's name and its array.
    fn submit_command(&self, name: &str, tasks: usize, flags: &[String]) -> Command;
    /// Tells whether defaults that pmo cannot override may make the submission wait for the job's
    /// end.
    fn submission_may_block(&self) -> bool {
        false
    }
    fn classify(&self, refused: &Reply) -> Refusal;
    /// Tells whether each task of an array counts towards the limits on queued jobs.
    fn counts_tasks_as_jobs(&self) -> bool;
    /// Lists the user's tasks that belong to the job of this name.
    fn list(&self, name: &str) -> Result<Listing>;
    /// Finds out why a waiting job could not start even on an empty cluster, where the listing does
    /// not tell.
    fn obstacle(&self, _name: &str) -> Option<String> {
        None
    }
    /// Counts the jobs or tasks that the user has waiting or running.
    fn count_user_jobs(&self) -> Result<usize>;
    /// Tells whether the job with this id, which may be anyone's, may still have processes.
    fn is_active(&self, id: &str) -> Result<bool>;
    fn cancel(&self, name: &str);
}

/// Returns once the queue no longer shows the job, or after about eight seconds.
pub fn await_end(scheduler: &dyn Scheduler, name: &str) {
    for milliseconds in [500, 1000, 2000, 4000] {
        std::thread::sleep(Duration::from_millis(milliseconds));
        if !scheduler.list(name).is_ok_and(|listing| listing.is_live()) {
            return;
        }
    }
}

pub fn cancel_and_wait(scheduler: &dyn Scheduler, name: &str) {
    scheduler.cancel(name);
    await_end(scheduler, name);
}

pub fn warn_of_outage(message: &str) {
    log::warn!(
        "the scheduler does not answer, and is given {} minutes: {message}",
        MAX_OUTAGE.as_secs() / 60
    );
}

pub fn mentions_any(message: &str, signs: &[&str]) -> bool {
    let message = message.to_lowercase();
    signs.iter().any(|sign| message.contains(sign))
}
