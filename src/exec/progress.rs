//! The note that names the job under way, and what others can learn from it.

use super::attempt::Attempt;
use super::backend::Backend;
use crate::util::error::Result;
use crate::util::files;
use serde::{Deserialize, Serialize};
use std::path::Path;

const JOB_NOTE: &str = "job.json";

/// Written before a job is submitted, so that it can be found after any crash.
#[derive(Serialize, Deserialize)]
pub struct JobNote {
    pub backend: Backend,
    pub name: String,
    pub decode: String,
    pub shards: usize,
}

impl JobNote {
    pub fn write(&self, scratch: &Path) -> Result<()> {
        files::write_json(&scratch.join(JOB_NOTE), self)
    }
}

pub fn cancel_leftover_job(scratch: &Path) {
    if let Ok(note) = files::read_json::<JobNote>(&scratch.join(JOB_NOTE)) {
        note.backend.cancel(&note.name);
    }
}

#[derive(Serialize)]
pub struct ShardProgress {
    pub backend: Backend,
    pub job: String,
    pub total: usize,
    pub done: usize,
    pub running: usize,
}

impl ShardProgress {
    /// Once the driver is not `live`, only the queue can tell whether tasks still run.
    pub fn read(scratch: &Path, live: bool) -> Option<Self> {
        let note: JobNote = files::read_json(&scratch.join(JOB_NOTE)).ok()?;
        let folder = scratch.join(&note.decode);
        let names = files::names_in(&folder);
        let succeeded = |attempt: &Attempt| attempt.completion().is_some_and(|completion| completion.status == 0);
        let done = (0..note.shards)
            .filter(|&shard| Attempt::with_file(&folder, &names, shard, "done").iter().any(succeeded))
            .count();
        let attempts = (0..note.shards).map(|shard| Attempt::new(&folder, shard, &note.name));
        let running = attempts.filter(|attempt| attempt.file("log").exists() && attempt.completion().is_none()).count();
        let running = if live || note.backend.is_queued(&note.name) { running } else { 0 };
        Some(Self { backend: note.backend, job: note.name, total: note.shards, done, running })
    }
}
