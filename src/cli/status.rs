//! `pmo status` says how far a run or a comparison is.

use super::output::print_json;
use crate::compare::Comparison;
use crate::exec::progress::ShardProgress;
use crate::options;
use crate::report::points;
use crate::run::{Lock, OwnerRecord, Run};
use crate::util::error::Result;
use clap::Args;
use indicatif::HumanDuration;
use serde_json::{Value, json};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Say how far a run or a comparison is, live or not
#[derive(Args)]
#[command(before_help = "Example:\n  pmo status work --json")]
pub struct Status {
    /// The working directory
    #[arg(value_parser = options::path)]
    folder: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

struct RunProgress {
    run: Run,
    state: &'static str,
    /// The rest of the budget would take this long, at the pace so far.
    seconds_left: Option<f64>,
    shards: Option<ShardProgress>,
    /// This process works on the run, or died doing so.
    owner: Option<OwnerRecord>,
}

fn describe_shards(shards: &ShardProgress) -> String {
    let reason = shards
        .reason
        .as_ref()
        .map(|reason| format!("; the scheduler says: {reason}"))
        .unwrap_or_default();
    format!(
        "; shards: {} done and {} running of {} (job {}){reason}",
        shards.done, shards.running, shards.total, shards.job
    )
}

/// Names the process that uses a directory, as the end of a line.
fn describe_owner(owner: Option<&OwnerRecord>) -> String {
    owner
        .map(|owner| format!("; {}", owner.describe()))
        .unwrap_or_default()
}

/// Estimates the time for the rest of the budget. A run that has decoded nothing shows no pace.
fn estimate_seconds_left(run: &Run) -> Option<f64> {
    let done = run.manifest.passes();
    if done == 0.0 {
        return None;
    }
    let spent = run.manifest.seconds();
    let passes_left = (run.plan.budget as f64 - done).max(0.0);
    let allowed = run.plan.stop.seconds_left(spent).max(0.0);
    Some((spent / done * passes_left).min(allowed))
}

impl RunProgress {
    /// Reads a run's progress. `scratch_owner` is the working directory that holds the shards of
    /// the run's decodes. That is the run's own, or that of the comparison whose decoder it shares.
    fn of(run: Run, scratch_owner: &Path) -> Self {
        let state = match (Lock::is_held(&run.folder), &run.manifest.stopped) {
            (true, _) => "running",
            // A run can be killed between its last decode and the writing of its result.
            (false, Some(_)) if run.result_file().exists() => "finished",
            (false, _) => "interrupted",
        };
        let mut seconds_left = Some(0.0);
        let mut shards = None;
        if run.manifest.stopped.is_none() {
            seconds_left = estimate_seconds_left(&run);
            shards = ShardProgress::read(&Run::scratch(scratch_owner), state == "running");
        }
        let owner = OwnerRecord::read(&run.folder);
        Self {
            run,
            state,
            seconds_left,
            shards,
            owner,
        }
    }

    fn json(&self) -> Value {
        let run = &self.run;
        let mut value = points::json(&self.run, self.run.selected().ok());
        value["state"] = json!(self.state);
        value["iteration"] = json!(run.decodes().len().checked_sub(1));
        value["decodes"] = json!(run.decodes().len());
        value["batches"] = json!(run.manifest.batches.len());
        value["most_decodes"] = json!(run.plan.budget);
        value["seconds_left"] = json!(self.seconds_left);
        value["stopped"] = json!(run.manifest.stopped);
        value["shards"] = json!(self.shards);
        value["owner"] = json!(self.owner.as_ref().map(OwnerRecord::json));
        value
    }

    fn line(&self) -> String {
        let mut line = format!(
            "{}: {} of at most {} decodes",
            self.state,
            self.run.manifest.describe_passes(),
            self.run.plan.budget
        );
        line += &match (&self.run.manifest.stopped, self.seconds_left) {
            (Some(reason), _) => format!("; {reason}"),
            (None, Some(seconds)) => {
                format!(
                    "; up to {} left",
                    HumanDuration(Duration::from_secs_f64(seconds.min(1e9)))
                )
            }
            (None, None) => String::new(),
        };
        if let Some(shards) = &self.shards {
            line += &describe_shards(shards);
        }
        if self.state == "running" {
            line += &describe_owner(self.owner.as_ref());
        }
        if self.state == "interrupted" {
            line += "; --continue resumes it";
        }
        line
    }
}

impl Status {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        if Comparison::exists(&self.folder) {
            return self.of_comparison(out);
        }
        if !Run::exists(&self.folder) && Lock::is_held(&self.folder) {
            return self.of_starting_run(out);
        }
        let progress = RunProgress::of(Run::open(&self.folder)?, &self.folder);
        if self.json {
            return print_json(&progress.json(), out);
        }
        Ok(write!(
            out,
            "{}\n{}",
            progress.line(),
            points::table(&progress.run, progress.run.selected().ok(), true)
        )?)
    }

    /// Prints the status of a run that has stored nothing yet. Its models are still being filtered
    /// and loaded, which can take hours in a queue.
    fn of_starting_run(&self, out: &mut dyn Write) -> Result<()> {
        let owner = OwnerRecord::read(&self.folder);
        let shards = ShardProgress::read(&Run::scratch(&self.folder), true);
        if self.json {
            let owner = owner.as_ref().map(OwnerRecord::json);
            return print_json(
                &json!({ "state": "running", "decodes": 0, "shards": shards, "owner": owner }),
                out,
            );
        }
        let shards = shards.as_ref().map(describe_shards).unwrap_or_default();
        Ok(writeln!(
            out,
            "running: setting up{shards}{}",
            describe_owner(owner.as_ref())
        )?)
    }

    fn of_comparison(&self, out: &mut dyn Write) -> Result<()> {
        let comparison = Comparison::open(&self.folder)?;
        let runs: Vec<(String, RunProgress)> = comparison
            .runs()?
            .into_iter()
            .map(|(method, run)| (method, RunProgress::of(run, &self.folder)))
            .collect();
        let live = Lock::is_held(&self.folder);
        let owner = OwnerRecord::read(&self.folder);
        // Once every run has stopped, a decode under way belongs to no run, so its shards are shown
        // for the comparison itself.
        let all_stopped = runs
            .iter()
            .all(|(_, progress)| progress.run.manifest.stopped.is_some());
        let shards = if all_stopped {
            ShardProgress::read(&Run::scratch(&self.folder), live)
        } else {
            None
        };
        if self.json {
            let runs: Vec<Value> = runs
                .iter()
                .map(|(method, progress)| json!({ "method": method, "status": progress.json() }))
                .collect();
            let owner = owner.as_ref().map(OwnerRecord::json);
            let status = json!({
                "running": live,
                "planned_runs": comparison.entries.len(),
                "runs": runs,
                "shards": shards,
                "owner": owner,
            });
            return print_json(&status, out);
        }
        writeln!(
            out,
            "{}: {} of {} runs begun{}{}",
            if live { "running" } else { "not running" },
            runs.len(),
            comparison.entries.len(),
            shards.as_ref().map(describe_shards).unwrap_or_default(),
            if live {
                describe_owner(owner.as_ref())
            } else {
                String::new()
            }
        )?;
        for (method, progress) in &runs {
            writeln!(out, "{method}: {}", progress.line())?;
        }
        Ok(())
    }
}
