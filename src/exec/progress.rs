//! A note on disk names the job that is under way. From it, other commands can follow that job or
//! cancel it.

use super::attempt::Attempt;
use super::backend::{Backend, Queue, is_job_name};
use crate::util::error::Result;
use crate::util::{files, limits};
use serde::{Deserialize, Serialize};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

const JOB_NOTE: &str = "job.json";

/// The note is written before a job is submitted, so that the job can be found after any crash.
#[derive(Clone, Serialize, Deserialize)]
pub struct JobNote {
    #[serde(flatten)]
    pub queue: Queue,
    pub name: String,
    pub decode: String,
    pub shards: usize,
    /// The note was written in this folder.
    #[serde(default)]
    pub scratch: String,
    /// The scheduler last gave this reason for not running the job.
    pub reason: Option<String>,
}

/// Tells whether a record that was written in `original` has been copied to `folder`, rather than
/// moved or left in place.
pub fn is_copy(original: &Path, folder: &Path) -> bool {
    let identity = |path: &Path| {
        path.metadata()
            .ok()
            .map(|metadata| (metadata.dev(), metadata.ino()))
    };
    identity(original).is_some_and(|original| Some(original) != identity(folder))
}

impl JobNote {
    pub fn write(&self, scratch: &Path) -> Result<()> {
        files::write_json(&scratch.join(JOB_NOTE), self)
    }

    /// Reads the note. A damaged one is ignored, and so is one in a copy of a run, since its job is
    /// the original's.
    fn read(scratch: &Path) -> Option<Self> {
        let note: Self = files::read_json(&scratch.join(JOB_NOTE)).ok()?;
        let is_damaged = !is_job_name(&note.name) || note.shards > limits::SHARDS;
        if is_damaged || is_copy(Path::new(&note.scratch), scratch) {
            return None;
        }
        Some(note)
    }
}

pub fn cancel_leftover_job(scratch: &Path) {
    if let Some(note) = JobNote::read(scratch) {
        note.queue.cancel(&note.name);
    }
}

#[derive(Serialize)]
pub struct ShardProgress {
    pub backend: Backend,
    pub job: String,
    pub total: usize,
    pub done: usize,
    pub running: usize,
    /// The scheduler gives this reason why a shard waits or has failed.
    pub reason: Option<String>,
}

impl ShardProgress {
    /// Reads the progress of the decode in `scratch`. `live` says whether the pmo that started it
    /// still runs. If not, only the queue can tell whether tasks still run.
    pub fn read(scratch: &Path, live: bool) -> Option<Self> {
        let note = JobNote::read(scratch)?;
        let folder = scratch.join(&note.decode);
        let names = files::names_in(&folder);

        let done = (0..note.shards)
            .filter(|&shard| {
                Attempt::with_file(&folder, &names, shard, "done")
                    .iter()
                    .any(Attempt::has_succeeded)
            })
            .count();
        let attempts = (0..note.shards).map(|shard| Attempt::new(&folder, shard, &note.name));
        let running = attempts
            .filter(|attempt| attempt.file("log").exists() && attempt.completion().is_none())
            .count();
        let listing = note.queue.list(&note.name);
        let running = if live || listing.is_live() {
            running
        } else {
            0
        };
        let listed_reason = listing.reason().map(str::to_owned);
        let reason = if listing.is_live() {
            listed_reason
        } else {
            note.reason.or(listed_reason)
        };
        Some(Self {
            backend: note.queue.backend,
            job: note.name,
            total: note.shards,
            done,
            running,
            reason,
        })
    }
}
