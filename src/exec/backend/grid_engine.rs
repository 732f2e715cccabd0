//! Grid Engine, through `qsub`, `qstat` and `qdel`.

use super::scheduler::{Scheduler, run};
use crate::util::error::{Error, Result};
use std::process::Command;

pub struct GridEngine;

/// A task in an error state, such as `Eqw`, would wait for ever, and so counts as gone.
fn lists_live_task(xml: &str, name: &str) -> Result<bool> {
    let listing =
        roxmltree::Document::parse(xml).map_err(|cause| Error::new(format!("cannot read `qstat -xml`: {cause}")))?;
    Ok(listing.descendants().filter(|node| node.has_tag_name("job_list")).any(|task| {
        let field = |tag: &str| task.children().find(|child| child.has_tag_name(tag))?.text();
        field("JB_name") == Some(name) && !field("state").is_some_and(|state| state.contains('E'))
    }))
}

impl Scheduler for GridEngine {
    fn submit_program(&self) -> &'static str {
        "qsub"
    }

    fn task_variable(&self) -> &'static str {
        "SGE_TASK_ID"
    }

    /// `-V` drops the loader's variables, and a task's login shell resets the PATH.
    fn lost_variables(&self) -> &'static [&'static str] {
        &["PATH", "LD_LIBRARY_PATH", "LD_PRELOAD"]
    }

    fn unusable_flag<'a>(&self, flags: &'a [String]) -> Option<&'a String> {
        let is_unusable = |pair: &&[String]| matches!(&*pair[0], "-sync" | "-b") && pair[1].starts_with(['y', 'Y']);
        flags.windows(2).find(is_unusable).map(|pair| &pair[0])
    }

    fn trial_flag(&self) -> &'static str {
        "-h"
    }

    /// No path is passed, since commas and colons in one mean other things here. An empty `-C` keeps
    /// the script from being searched for directives.
    fn submit_command(&self, name: &str, tasks: usize, flags: &[String]) -> Command {
        let mut qsub = Command::new(self.submit_program());
        qsub.args(["-V", "-S", "/bin/sh", "-C", "", "-wd", "/", "-o", "/dev/null", "-e", "/dev/null"]);
        qsub.args(flags).args(["-N", name, "-t", &format!("1-{tasks}")]);
        qsub
    }

    /// The plain listing cuts names short, and `.sge_qstat` files change its columns and states.
    fn is_queued(&self, name: &str) -> Result<bool> {
        lists_live_task(&run(Command::new("qstat").args(["-xml", "-s", "a"]), "")?, name)
    }

    fn cancel(&self, name: &str) {
        // The job may be gone already.
        let _ = run(Command::new("qdel").arg(name), "");
    }
}
