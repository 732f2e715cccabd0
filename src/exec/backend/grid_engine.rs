//! Grid Engine is driven through `qsub`, `qstat`, `qalter` and `qdel`.

use super::client::{Reply, ask};
use super::listing::{ListedTask, Listing, TaskState};
use super::scheduler::{Refusal, Scheduler, mentions_any};
use crate::util::error::{Error, Result};
use std::process::Command;

pub struct GridEngine {
    /// This names the Grid Engine cell. Without a name, the environment decides it.
    pub cell: Option<String>,
}

/// `qsub` exits with this status when it asks to be tried again later.
const TRY_AGAIN: i32 = 25;

/// An explanation has a line for every queue of the cluster, and the first few tell the story.
const MAX_LINES_QUOTED: usize = 3;

/// An entry is one job or task in the listing that `qstat` prints.
struct QstatEntry {
    name: String,
    /// These letters give the state, as in `r`, `hqw` or `Eqw`.
    letters: String,
    number: Option<usize>,
}

fn parse_entries(xml: &str) -> Result<Vec<QstatEntry>> {
    let listing = roxmltree::Document::parse(xml)
        .map_err(|cause| Error::new(format!("cannot read `qstat -xml`: {cause}")))?;
    let entry = |node: roxmltree::Node| {
        let field = |tag: &str| {
            node.children()
                .find(|child| child.has_tag_name(tag))?
                .text()
                .map(str::to_owned)
        };
        let number = field("tasks").and_then(|tasks| tasks.parse().ok());
        Some(QstatEntry {
            name: field("JB_name")?,
            letters: field("state").unwrap_or_default(),
            number,
        })
    };
    Ok(listing
        .descendants()
        .filter(|node| node.has_tag_name("job_list"))
        .filter_map(entry)
        .collect())
}

impl QstatEntry {
    /// A task in an error state would wait for ever, and so has failed.
    fn state(&self) -> TaskState {
        match &self.letters {
            letters if letters.contains('E') => TaskState::Failed,
            letters if letters.contains(['q', 's', 'S', 'T']) => TaskState::Waiting,
            _ => TaskState::Running,
        }
    }

    /// Describes the entry in terms that suit every scheduler. `details` is what `qstat -j` prints.
    fn to_task(&self, details: &str) -> ListedTask {
        let state = self.state();
        let label = if state == TaskState::Failed {
            "error reason"
        } else {
            "scheduling info"
        };
        let explanation = details
            .lines()
            .find_map(|line| Some(line.strip_prefix(label)?.split_once(':')?.1.trim()));
        // Most sites do not collect the scheduler's messages, and `qstat` then says so.
        let reason = match explanation.filter(|text| !text.contains("turned off")) {
            Some(text) => format!("{} ({text})", self.letters),
            None => self.letters.clone(),
        };
        ListedTask {
            number: self.number,
            state,
            reason,
        }
    }
}

/// Finds in the report of `qalter -w v` why no queue can ever run the job. That check ignores
/// measured values such as `mem_free` and calls them unknown, so a report that speaks of an unknown
/// resource or a missing value proves nothing, and gives `None`.
fn parse_obstacle(report: &str) -> Option<String> {
    if !report.contains("no suitable queues")
        || mentions_any(report, &["unknown resource", "no value"])
    {
        return None;
    }
    let causes = report
        .lines()
        .filter(|line| !line.starts_with("verification"));
    let mut parts = vec!["no suitable queues"];
    parts.extend(causes.take(MAX_LINES_QUOTED));
    Some(parts.join("; "))
}

impl GridEngine {
    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        if let Some(cell) = &self.cell {
            command.env("SGE_CELL", cell);
        }
        command
    }

    /// Lists the user's jobs. The listing is asked for in XML, since the plain one cuts names
    /// short, and `sge_qstat` files change its columns, states and users. `qstat` itself puts the
    /// user's name for `$user`.
    fn user_entries(&self) -> Result<Vec<QstatEntry>> {
        let reply = ask(self
            .command("qstat")
            .args(["-xml", "-s", "a", "-u", "$user"]))?;
        // `qstat` fails without a message if an `sge_qstat` file selects no queue at all.
        if reply.status == 1 && reply.message().is_empty() {
            return Ok(Vec::new());
        }
        parse_entries(&reply.output()?)
    }

    /// Returns what `qstat -j` says of a job's name or id, or `None` if there is no such job.
    fn details(&self, job: &str) -> Result<Option<String>> {
        let reply = ask(self.command("qstat").args(["-j", job]))?;
        if reply.message().contains("do not exist") {
            return Ok(None);
        }
        let details = reply.output()?;
        if details.contains("job_number:") {
            Ok(Some(details))
        } else {
            Ok(None)
        }
    }
}

impl Scheduler for GridEngine {
    fn submit_program(&self) -> &'static str {
        "qsub"
    }

    fn task_variable(&self) -> &'static str {
        "SGE_TASK_ID"
    }

    /// `qsub -V` passes the environment on, but without the dynamic loader's `LD_` variables, and a
    /// task's login shell resets the PATH.
    fn lost_variables(&self) -> &'static [&'static str] {
        &["PATH", "LD_LIBRARY_PATH", "LD_PRELOAD"]
    }

    fn unusable_flag<'a>(&self, flags: &'a [String]) -> Option<&'a String> {
        let is_unusable = |pair: &&[String]| match &*pair[0] {
            "-sync" | "-b" => pair[1].starts_with(['y', 'Y']),
            "-w" => pair[1] == "v" || pair[1] == "p",
            _ => false,
        };
        if let Some(pair) = flags.windows(2).find(is_unusable) {
            return Some(&pair[0]);
        }
        flags.iter().find(|flag| *flag == "-verify")
    }

    fn trial_flag(&self) -> &'static str {
        "-h"
    }

    /// None of the run's paths is passed to `qsub`, since it gives commas and colons in a path a
    /// meaning of their own. An empty `-C` keeps the script from being searched for directives.
    /// `-b n` and `-now n` override the defaults that `sge_request` files may set.
    fn submit_command(&self, name: &str, tasks: usize, flags: &[String]) -> Command {
        // `-clear` undoes all flags before it, so pmo's come after it.
        let last_clear = flags.iter().rposition(|flag| flag == "-clear");
        let (cleared, kept) = flags.split_at(last_clear.map_or(0, |at| at + 1));
        let mut qsub = self.command(self.submit_program());
        qsub.args(cleared);
        qsub.args(["-V", "-S", "/bin/sh", "-C", "", "-wd", "/"]);
        qsub.args(["-o", "/dev/null", "-e", "/dev/null"]);
        qsub.args(["-now", "n", "-sync", "n"]);
        qsub.args(kept);
        qsub.args(["-b", "n", "-N", name, "-t", &format!("1-{tasks}")]);
        qsub
    }

    /// In Grid Engine 8.1, a `-sync y` in an `sge_request` file wins over a later `-sync n` or
    /// `-clear`.
    fn submission_may_block(&self) -> bool {
        true
    }

    fn classify(&self, refused: &Reply) -> Refusal {
        let says = |signs: &[&str]| mentions_any(&refused.message(), signs);
        if says(&["allowed per user"]) {
            Refusal::UserLimit
        } else if says(&[
            "commlib",
            "unable to send",
            "failed receiving",
            "unable to contact",
        ]) {
            Refusal::Outage
        } else if refused.status == TRY_AGAIN {
            Refusal::FullQueue
        } else {
            Refusal::BadRequest
        }
    }

    fn counts_tasks_as_jobs(&self) -> bool {
        false
    }

    fn list(&self, name: &str) -> Result<Listing> {
        let entries: Vec<QstatEntry> = self
            .user_entries()?
            .into_iter()
            .filter(|entry| entry.name == name)
            .collect();
        let has = |state| entries.iter().any(|entry| entry.state() == state);
        let needs_details = has(TaskState::Failed) || !has(TaskState::Running);
        let details = if needs_details {
            self.details(name).ok().flatten()
        } else {
            None
        };
        // A queue named in an `sge_qstat` file hides jobs from the listing, but not from `qstat
        // -j`.
        if let Some(details) = &details
            && entries.is_empty()
        {
            let task = if details.contains("\nerror reason") {
                QstatEntry {
                    name: name.to_owned(),
                    letters: "Eqw".to_owned(),
                    number: None,
                }
                .to_task(details)
            } else {
                ListedTask {
                    number: None,
                    state: TaskState::Waiting,
                    reason: "it is queued or running".to_owned(),
                }
            };
            return Ok(Listing(vec![task]));
        }
        let details = details.unwrap_or_default();
        let tasks = entries.iter().map(|entry| entry.to_task(&details));
        Ok(Listing(tasks.collect()))
    }

    fn obstacle(&self, name: &str) -> Option<String> {
        let reply = ask(self.command("qalter").args(["-w", "v", name])).ok()?;
        parse_obstacle(&(reply.stdout + &reply.stderr))
    }

    fn count_user_jobs(&self) -> Result<usize> {
        Ok(self.user_entries()?.len())
    }

    fn is_active(&self, id: &str) -> Result<bool> {
        Ok(self.details(id)?.is_some())
    }

    fn cancel(&self, name: &str) {
        // The job may be gone already.
        let _ = ask(self.command("qdel").arg(name));
    }
}
