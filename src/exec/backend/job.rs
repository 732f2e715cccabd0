//! Every backend runs tasks as a job, which has a unique name and is followed through one trait.

use crate::util::error::Result;

pub fn new_job_name() -> String {
    format!("pmo{:08x}", rand::random::<u32>())
}

pub fn is_job_name(name: &str) -> bool {
    name.strip_prefix("pmo")
        .is_some_and(|digits| digits.len() == 8 && u32::from_str_radix(digits, 16).is_ok())
}

/// This function is told the scheduler's reason for not running a job, each time that it changes.
pub type ReasonSink<'a> = &'a dyn Fn(Option<&str>);

/// A job is a set of tasks that are under way. Dropping it ends them.
pub trait Job {
    /// Returns how many tasks the job runs. That may be fewer than were asked for, if the scheduler
    /// limits how many a user may submit.
    fn tasks(&self) -> usize;

    /// Tells whether any task is waiting or running. A job that can never start is an error.
    fn is_running(&mut self) -> Result<bool>;

    /// Returns, for each task, the scheduler's words for why it failed.
    fn failures(&mut self) -> Vec<Option<String>> {
        vec![None; self.tasks()]
    }

    /// Lets the job end by itself. It is called when every task has done its work, so that there is
    /// nothing to cancel.
    fn let_end(self: Box<Self>) {}
}
