//! This file records which process works in a directory, and lets others tell whether that process
//! is alive. The record's time of change is its heartbeat.

use crate::exec::own_job::OwnJob;
use crate::exec::progress::is_copy;
use crate::store::folders::state_folder;
use crate::util::files::text_of;
use indicatif::HumanDuration;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

/// Each beat is one small call to the file server. Some file systems keep whole seconds only, so
/// the beats must be more than a second apart.
pub const HEARTBEAT: Duration = Duration::from_secs(2);

/// If there is other evidence that the owner has died, four missed beats confirm it.
pub const SHORT_SILENCE: Duration = Duration::from_secs(8);

/// Without other evidence, the owner counts as dead only after this long a silence, since a file
/// server's failover can take minutes.
pub const LONG_SILENCE: Duration = Duration::from_secs(5 * 60);

/// The owner is the process that works in a directory.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Owner {
    host: String,
    /// The kernel's id for this boot tells hosts of one name apart.
    boot: Option<String>,
    /// Containers on one host number their processes separately.
    process_namespace: Option<String>,
    process: u32,
    /// The start time, in clock ticks since the boot, tells processes of one number apart.
    started: Option<u64>,
    job: Option<OwnJob>,
    folder: String,
}

pub fn record_path(folder: &Path) -> PathBuf {
    state_folder(folder).join("lock-owner")
}

/// Gives a process's start time, or `None` if the process has ended.
fn start_time(process: u32) -> Option<u64> {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    // The state and the start time are the 1st and the 20th field after the name, as proc(5) lists
    // them.
    let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_ascii_whitespace().collect();
    let is_zombie = *fields.first()? == "Z";
    if is_zombie {
        return None;
    }
    fields.get(19)?.parse().ok()
}

fn host_name() -> String {
    let system = rustix::system::uname();
    system.nodename().to_string_lossy().into_owned()
}

impl Owner {
    pub fn this_process(folder: &Path) -> Self {
        Self {
            host: host_name(),
            boot: std::fs::read_to_string("/proc/sys/kernel/random/boot_id")
                .ok()
                .map(|id| id.trim().to_owned()),
            process_namespace: std::fs::read_link("/proc/self/ns/pid")
                .ok()
                .map(|name| text_of(&name)),
            process: std::process::id(),
            started: start_time(std::process::id()),
            job: OwnJob::current(),
            folder: text_of(folder),
        }
    }

    /// Creates the owner's record, and fails if there is one already. Creating a file is atomic
    /// across nodes even where locking one is not.
    pub fn create_record(&self, folder: &Path) -> io::Result<()> {
        let path = record_path(folder);
        let text = serde_json::to_string(self)? + "\n";
        let written = File::create_new(&path)?.write_all(text.as_bytes());
        written.inspect_err(|_| _ = std::fs::remove_file(&path))
    }

    fn shares_host_with(&self, other: &Self) -> bool {
        self.host == other.host && self.boot == other.boot
    }

    fn shares_job_with(&self, other: &Self) -> bool {
        self.job.is_some() && self.job == other.job
    }
}

/// This is the record as it was read, with the time of its latest heartbeat.
#[derive(PartialEq)]
pub struct OwnerRecord {
    /// The owner is unknown if the record is damaged or still being written.
    pub owner: Option<Owner>,
    heartbeat: SystemTime,
}

impl OwnerRecord {
    pub fn read(folder: &Path) -> Option<Self> {
        let path = record_path(folder);
        // The file is read before its time of change is asked for, since opening it makes a network
        // file system fetch that time from its server instead of its cache.
        let owner = std::fs::read(&path)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok());
        match path
            .symlink_metadata()
            .and_then(|metadata| metadata.modified())
        {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            time => Some(Self {
                owner,
                heartbeat: time.unwrap_or(SystemTime::UNIX_EPOCH),
            }),
        }
    }

    fn silence(&self) -> Duration {
        self.heartbeat.elapsed().unwrap_or_default()
    }

    pub fn is_from_host_of(&self, other: &Owner) -> bool {
        self.owner
            .as_ref()
            .is_some_and(|owner| owner.shares_host_with(other))
    }

    pub fn is_from_job_of(&self, other: &Owner) -> bool {
        self.owner
            .as_ref()
            .is_some_and(|owner| owner.shares_job_with(other))
    }

    /// Tells whether the heartbeat goes on. It watches for two beats at least, so that clocks which
    /// disagree cannot make a live run look dead.
    fn beats(&self, folder: &Path) -> bool {
        let began = Instant::now();
        let watch = SHORT_SILENCE
            .saturating_sub(self.silence())
            .max(2 * HEARTBEAT);
        while began.elapsed() < watch {
            std::thread::sleep(HEARTBEAT / 8);
            match Self::read(folder) {
                Some(now) if now == *self => {}
                changed => return changed.is_some(),
            }
        }
        false
    }

    /// Tells whether the owner is alive. This takes up to `SHORT_SILENCE` for an owner that seems
    /// to have died on another host.
    pub fn is_live(&self, folder: &Path) -> bool {
        let Some(owner) = &self.owner else {
            return self.beats(folder);
        };
        let asker = Owner::this_process(folder);
        let is_copy = is_copy(Path::new(&owner.folder), folder);
        let is_here = owner.shares_host_with(&asker);
        if is_here && owner.process_namespace == asker.process_namespace && owner.started.is_some()
        {
            return start_time(owner.process) == owner.started && (!is_copy || self.beats(folder));
        }
        if is_here || is_copy || owner.shares_job_with(&asker) {
            return self.beats(folder);
        }
        match owner.job.as_ref().and_then(OwnJob::is_active) {
            // A suspended job has no heartbeat, and yet goes on later.
            Some(true) => true,
            // A process can outlive its job, as one in the shell of `salloc` does.
            Some(false) => self.beats(folder),
            None => self.silence() < LONG_SILENCE || self.beats(folder),
        }
    }

    pub fn describe(&self) -> String {
        let Some(owner) = &self.owner else {
            return "an unknown process".to_owned();
        };
        let mut words = format!("process {} on {}", owner.process, owner.host);
        if let Some(job) = &owner.job {
            words += &format!(", in {}", job.describe());
        }
        let silence = self.silence();
        if silence > SHORT_SILENCE {
            words += &format!(", silent for {}", HumanDuration(silence));
        }
        words
    }

    pub fn json(&self) -> Value {
        let owner = self.owner.as_ref();
        json!({
            "host": owner.map(|owner| &owner.host),
            "process": owner.map(|owner| owner.process),
            "job": owner.and_then(|owner| owner.job.as_ref()),
            "silent_seconds": self.silence().as_secs(),
        })
    }

    /// Says how to go on if the owner is dead but still counts as alive.
    pub fn takeover_advice(&self, folder: &Path) -> String {
        let when = match self.owner.as_ref().and_then(|owner| owner.job.as_ref()) {
            Some(job) => format!("once {} has ended", job.describe()),
            None => format!("after {} of silence", HumanDuration(LONG_SILENCE)),
        };
        format!(
            "if that process is dead, the directory is free {when}, or once you delete {}",
            record_path(folder).display()
        )
    }
}
