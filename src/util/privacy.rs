//! This module keeps pmo's output files from users who cannot read the inputs behind them.
//!
//! Every input is noted as it is opened, and every later file is closed to the users that any input
//! is closed to.

use super::error::{InFile, Result};
use rustix::fs::Mode;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;
const READ: u32 = 0o444;
const SEARCH: u32 = 0o111;
const SET_GROUP: u32 = 0o2000;

/// A barrier is a file or folder on an input's path that is not open to all users.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Barrier {
    /// This is the barrier's path if it is a folder. An output that lies in the same folder is
    /// already as well protected by it as the input is.
    folder: Option<PathBuf>,
    /// The members of this group get through the barrier, as its owner does.
    group: Option<u32>,
}

struct Noted {
    barriers: BTreeSet<Barrier>,
    /// These results were removed, and pass their modes on if they are written again.
    removed: BTreeMap<PathBuf, Metadata>,
}

fn noted() -> MutexGuard<'static, Noted> {
    static NOTED: Mutex<Noted> = Mutex::new(Noted {
        barriers: BTreeSet::new(),
        removed: BTreeMap::new(),
    });
    NOTED.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Barrier {
    fn of(path: &Path, found: &Metadata) -> Option<Self> {
        let access = if found.is_dir() { SEARCH } else { READ };
        let granted = found.mode() & access;
        if granted & OTHERS != 0 {
            return None;
        }
        // With an access list, the group's bits are only a limit on the users that the list names.
        let has_list =
            || rustix::fs::getxattr(path, "system.posix_acl_access", &mut [0_u8; 0][..]).is_ok();
        let admits_group = granted & GROUP != 0 && !has_list();
        Some(Self {
            folder: found.is_dir().then(|| path.to_owned()),
            group: admits_group.then(|| found.gid()),
        })
    }

    /// Returns the permissions that a new file in `folder` must not have. `folder` must be a real
    /// path, with no links.
    fn closed_bits(&self, folder: &Path) -> u32 {
        let is_behind_barrier = self
            .folder
            .as_ref()
            .is_some_and(|own| folder.starts_with(own));
        if is_behind_barrier {
            0
        } else if self.group == Some(group_of_new_files(folder)) {
            OTHERS
        } else {
            GROUP | OTHERS
        }
    }
}

fn group_of_new_files(folder: &Path) -> u32 {
    match fs::metadata(folder) {
        Ok(found) if found.mode() & SET_GROUP != 0 => found.gid(),
        _ => rustix::process::getegid().as_raw(),
    }
}

/// Returns the real path of the folder, or of the nearest one above it that exists.
fn real_folder(folder: &Path) -> PathBuf {
    folder
        .ancestors()
        .chain([Path::new(".")])
        .find_map(|above| above.canonicalize().ok())
        .unwrap_or_default()
}

/// Takes note of who may read this file or folder. A pipe or a device says nothing of that.
pub fn note_input(path: &Path) {
    let Ok(path) = path.canonicalize() else {
        return;
    };
    if path.is_file() || path.is_dir() {
        let barriers = path
            .ancestors()
            .filter_map(|step| Barrier::of(step, &fs::metadata(step).ok()?));
        noted().barriers.extend(barriers);
    }
}

/// Takes note of an input that is no file, such as a password, which only the user may see.
pub fn note_secret() {
    noted().barriers.insert(Barrier {
        folder: None,
        group: None,
    });
}

/// Remembers the mode of a file that is about to be removed, so that a later file at the same path
/// is no more open than it was.
pub fn note_removal(path: &Path) {
    if let Ok(found) = fs::metadata(path) {
        noted().removed.insert(path.to_owned(), found);
    }
}

fn closed_bits(folder: &Path) -> u32 {
    let folder = real_folder(folder);
    noted()
        .barriers
        .iter()
        .fold(0, |bits, barrier| bits | barrier.closed_bits(&folder))
}

/// Returns the mode, before the umask, for a new file at `path` in `folder`. It is no more open
/// than a file that it replaces.
pub fn mode_for(path: &Path, folder: &Path) -> u32 {
    let mode = 0o666 & !closed_bits(folder);
    let Some(earlier) = fs::metadata(path)
        .ok()
        .or_else(|| noted().removed.get(path).cloned())
    else {
        return mode;
    };
    let closed =
        Barrier::of(path, &earlier).map_or(0, |barrier| barrier.closed_bits(&real_folder(folder)));
    mode & earlier.mode() & !closed
}

/// Tightens the umask, so that whatever pmo or its children make in the working directory is as
/// private as the inputs. The `earlier` files and folders there are closed likewise. Tells whether
/// the umask changed.
pub fn guard(folder: &Path, earlier: &[PathBuf]) -> Result<bool> {
    let closed = closed_bits(folder);
    if closed == 0 {
        return Ok(false);
    }
    // The umask can only be read by setting it.
    let umask = rustix::process::umask(Mode::RWXG | Mode::RWXO);
    let tighter = umask | Mode::from_bits_truncate(closed as _);
    rustix::process::umask(tighter);
    for path in earlier {
        let Ok(found) = fs::metadata(path) else {
            continue;
        };
        if found.mode() & closed != 0 && found.uid() == rustix::process::geteuid().as_raw() {
            fs::set_permissions(path, Permissions::from_mode(found.mode() & !closed))
                .in_file(path)?;
        }
    }
    Ok(tighter != umask)
}
