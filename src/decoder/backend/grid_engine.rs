//! Grid Engine, through `qsub`, `qstat` and `qdel`.

use super::scheduler::{Scheduler, run};
use crate::error::Result;

pub struct GridEngine;

impl Scheduler for GridEngine {
    fn submit_program(&self) -> &'static str {
        "qsub"
    }

    fn task_variable(&self) -> &'static str {
        "SGE_TASK_ID"
    }

    /// No path is passed, since commas and colons in one mean other things here. An empty `-C` keeps
    /// the script from being searched for directives.
    fn submit_arguments(&self, name: &str, tasks: usize, flags: &[String]) -> Vec<String> {
        let defaults =
            ["-V", "-S", "/bin/sh", "-C", "", "-wd", "/", "-o", "/dev/null", "-e", "/dev/null"].map(str::to_owned);
        [&defaults, flags, &["-N".to_owned(), name.to_owned(), "-t".to_owned(), format!("1-{tasks}")]].concat()
    }

    /// A task in an error state, such as `Eqw`, would wait for ever, and so counts as gone.
    fn is_queued(&self, name: &str) -> Result<bool> {
        let listing = run::<&str>("qstat", &[], "")?;
        // The listing cuts names to ten characters.
        let is_live = |columns: Vec<&str>| matches!(columns[..], [_, _, shown, _, state, ..] if shown.get(..10) == name.get(..10) && !state.contains('E'));
        Ok(listing.lines().any(|line| is_live(line.split_whitespace().collect())))
    }

    fn cancel(&self, name: &str) {
        // The job may be gone already.
        let _ = run("qdel", &[name], "");
    }
}
