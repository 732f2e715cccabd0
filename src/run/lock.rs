//! One process at a time in a working directory. The system frees the lock however the process ends.

use super::state_folder;
use crate::exec::own_job::was_requeued;
use crate::util::error::{Error, InFile, Result};
use crate::util::files;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

const PAUSE: Duration = Duration::from_millis(40);

pub struct Lock {
    folder: PathBuf,
    /// Whether the working directory was made for this lock.
    made_folder: bool,
    _file: File,
}

/// A command that was refused before it wrote anything leaves nothing behind.
impl Drop for Lock {
    fn drop(&mut self) {
        let state = state_folder(&self.folder);
        if files::names_in(&state) == ["lock"] && files::remove(&state).is_ok() && self.made_folder {
            let _ = std::fs::remove_dir(&self.folder);
        }
    }
}

fn path(folder: &Path) -> PathBuf {
    state_folder(folder).join("lock")
}

impl Lock {
    pub fn acquire(folder: &Path) -> Result<Self> {
        let made_folder = !folder.exists();
        files::create_folder(&state_folder(folder))?;
        let file = File::options().create(true).append(true).open(path(folder)).in_file(path(folder))?;
        // `is_held` takes the lock for a moment, so one refusal proves nothing.
        // A requeued job may start while its earlier self is still being stopped.
        let patience = if was_requeued() { Duration::from_secs(180) } else { Duration::from_millis(200) };
        for _ in 0..patience.div_duration_f32(PAUSE).round() as u32 {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => {
                    std::thread::sleep(PAUSE);
                    continue;
                }
                Err(TryLockError::Error(cause)) => log::warn!(
                    "this file system has no locks ({cause}), so a second run in {} would go unnoticed",
                    folder.display()
                ),
                Ok(()) => {}
            }
            return Ok(Self { folder: folder.to_owned(), made_folder, _file: file });
        }
        Err(Error::new("the working directory is in use by another run")
            .in_file(folder)
            .remedy("wait for that run, or choose another --working-dir"))
    }

    pub fn is_held(folder: &Path) -> bool {
        File::open(path(folder)).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}
