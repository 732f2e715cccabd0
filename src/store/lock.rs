//! This lock lets one process at a time work in a directory. A file lock keeps out other processes
//! on this host, and is freed however the process ends. On many cluster file systems other nodes do
//! not see a file lock, so they rely on the owner's record: a file that names the process which
//! works in the directory, and whose time of change that process renews as a heartbeat.

mod owner;

pub use owner::OwnerRecord;

use super::folders::state_folder;
use crate::exec::own_job::was_requeued;
use crate::exec::shutdown::{self, Cleanup};
use crate::util::error::{Error, InFile, Result};
use crate::util::files;
use owner::{HEARTBEAT, Owner, SHORT_SILENCE, record_path};
use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

/// A lock that is taken is tried again for this long, since `is_held` takes the file lock for a
/// moment, and a killed process needs a moment to end.
const PATIENCE: Duration = Duration::from_millis(200);

/// A job that the scheduler has requeued waits this long for the lock, since it may start while its
/// earlier attempt is still being stopped. Schedulers allow a minute or two for stopping a job.
const PATIENCE_WHEN_REQUEUED: Duration = Duration::from_secs(180);

/// Two hosts may replace a dead owner's record at once. So each waits this long and reads the
/// record again, and only the one that wrote last keeps the directory.
const SETTLING: Duration = Duration::from_millis(500);

pub struct Lock {
    folder: PathBuf,
    /// This is true if the working directory was made for this lock.
    made_folder: bool,
    /// Dropping this stops the heartbeat and removes the record.
    release: Option<Cleanup>,
    _file: File,
}

/// Dropping the lock cleans up, so a command that was refused before it wrote anything leaves
/// nothing behind.
impl Drop for Lock {
    fn drop(&mut self) {
        self.release.take();
        let state = state_folder(&self.folder);
        if files::names_in(&state) == ["lock"] && files::remove(&state).is_ok() && self.made_folder
        {
            let _ = std::fs::remove_dir(&self.folder);
        }
    }
}

fn path(folder: &Path) -> PathBuf {
    state_folder(folder).join("lock")
}

fn in_use(folder: &Path, asker: &Owner) -> Error {
    let mut whose = String::new();
    let mut advice = String::new();
    if let Some(record) = OwnerRecord::read(folder) {
        whose = format!(" ({})", record.describe());
        if !record.is_from_host_of(asker) {
            advice = format!("; {}", record.takeover_advice(folder));
        }
    }
    Error::new(format!(
        "the working directory is in use by another run{whose}"
    ))
    .in_file(folder)
    .remedy(format!(
        "wait for that run, or choose another --working-dir{advice}"
    ))
}

fn lock_file(folder: &Path, owner: &Owner) -> Result<File> {
    let file = File::options()
        .create(true)
        .append(true)
        .open(path(folder))
        .in_file(path(folder))?;
    let began = Instant::now();
    let patience = if was_requeued() {
        PATIENCE_WHEN_REQUEUED
    } else {
        PATIENCE
    };
    // An error other than `WouldBlock` means that the file system has no locks. The owner's record
    // alone then keeps other processes out.
    while matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
        if began.elapsed() > patience {
            return Err(in_use(folder, owner));
        }
        std::thread::sleep(PATIENCE / 5);
    }
    Ok(file)
}

/// Writes this process's record, in place of a dead owner's.
fn claim(folder: &Path, owner: &Owner) -> Result<()> {
    let began = Instant::now();
    let mut may_have_rival = false;
    while let Err(error) = owner.create_record(folder) {
        if error.kind() != ErrorKind::AlreadyExists || began.elapsed() > 2 * PATIENCE_WHEN_REQUEUED
        {
            return Err(error).in_file(record_path(folder));
        }
        match OwnerRecord::read(folder) {
            // The record's owner has just left.
            None => std::thread::sleep(PATIENCE),
            Some(record) if record.is_live(folder) => {
                let is_earlier_self = was_requeued() && record.is_from_job_of(owner);
                let patience = if is_earlier_self {
                    PATIENCE_WHEN_REQUEUED
                } else {
                    PATIENCE
                };
                if began.elapsed() > patience {
                    return Err(in_use(folder, owner));
                }
                std::thread::sleep(PATIENCE);
            }
            Some(record) if OwnerRecord::read(folder).as_ref() == Some(&record) => {
                if !record.is_from_host_of(owner) {
                    log::info!(
                        "taking over from a run that has died ({})",
                        record.describe()
                    );
                    may_have_rival = true;
                }
                files::remove(&record_path(folder))?;
            }
            // The record has changed while it was watched, so it is looked at again.
            Some(_) => {}
        }
    }
    if may_have_rival {
        std::thread::sleep(SETTLING);
        if is_anothers(OwnerRecord::read(folder).as_ref(), owner) {
            return Err(in_use(folder, owner));
        }
    }
    Ok(())
}

fn is_anothers(record: Option<&OwnerRecord>, owner: &Owner) -> bool {
    record
        .and_then(|record| record.owner.as_ref())
        .is_some_and(|recorded| recorded != owner)
}

/// Renews the record, and tells whether the directory is still this process's. A failed write only
/// misses a beat.
fn beat(folder: &Path, owner: &Owner, silence: Duration) -> bool {
    match OwnerRecord::read(folder) {
        record if is_anothers(record.as_ref(), owner) => return false,
        // The record is gone after a long pause in the heartbeat. While this process was suspended,
        // another may have taken over the directory, changed it and left.
        None if silence > SHORT_SILENCE => return false,
        None => _ = owner.create_record(folder),
        Some(_) => {
            _ = File::open(record_path(folder))
                .and_then(|file| file.set_modified(SystemTime::now()))
        }
    }
    true
}

/// Renews the owner's record at intervals until the returned value is dropped or a signal stops the
/// program, and then removes the record.
fn start_heartbeat(folder: &Path, owner: Owner) -> Result<Cleanup> {
    // A beat holds this mutex, so that none can write the record again after its removal.
    let is_released = Arc::new(Mutex::new(false));
    let release = {
        let folder = folder.to_owned();
        let owner = owner.clone();
        let is_released = is_released.clone();
        move || {
            *is_released.lock().unwrap_or_else(PoisonError::into_inner) = true;
            if !is_anothers(OwnerRecord::read(&folder).as_ref(), &owner) {
                let _ = files::remove(&record_path(&folder));
            }
        }
    };
    let folder = folder.to_owned();
    let keep_beating = move || {
        let mut last_beat = Instant::now();
        loop {
            std::thread::sleep(HEARTBEAT);
            let is_released = is_released.lock().unwrap_or_else(PoisonError::into_inner);
            if *is_released {
                return;
            }
            let silence = last_beat.elapsed();
            last_beat = Instant::now();
            if !beat(&folder, &owner, silence) {
                break;
            }
        }
        let error =
            Error::new("another run has taken this working directory over, so this one stops")
                .in_file(&folder)
                .remedy("see with `pmo status` how far that run is");
        shutdown::abort(&error.to_string(), 1)
    };
    let start = || Ok(std::thread::Builder::new().spawn(keep_beating)?);
    let (_thread, cleanup) = shutdown::start(start, release)?;
    Ok(cleanup)
}

impl Lock {
    pub fn acquire(folder: &Path) -> Result<Self> {
        let made_folder = !folder.exists();
        let owner = Owner::this_process(folder);
        files::create_folder(&state_folder(folder))?;
        let mut lock = Self {
            folder: folder.to_owned(),
            made_folder,
            release: None,
            _file: lock_file(folder, &owner)?,
        };
        claim(folder, &owner)?;
        lock.release = Some(start_heartbeat(folder, owner)?);
        Ok(lock)
    }

    /// Tells whether a process on any host works in the directory.
    pub fn is_held(folder: &Path) -> bool {
        let is_locked =
            |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        File::open(path(folder)).is_ok_and(is_locked)
            || OwnerRecord::read(folder).is_some_and(|record| record.is_live(folder))
    }
}
