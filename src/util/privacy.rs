//! Keeping what pmo writes from those who cannot read what it was made of.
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

/// Who, beside its owner, gets into a file or folder that is not open to all.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Barrier {
    /// `None` for a file. A folder guards an output that lies in it as well as it guards the input.
    folder: Option<PathBuf>,
    group: Option<u32>,
}

struct Noted {
    barriers: BTreeSet<Barrier>,
    /// Results that were removed and may be written again.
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
        let granted = found.mode() & if found.is_dir() { SEARCH } else { READ };
        // With an access list, the group's bits are only a limit on the users that the list names.
        let has_list =
            || rustix::fs::getxattr(path, "system.posix_acl_access", &mut [0_u8; 0][..]).is_ok();
        (granted & OTHERS == 0).then(|| Self {
            folder: found.is_dir().then(|| path.to_owned()),
            group: (granted & GROUP != 0 && !has_list()).then_some(found.gid()),
        })
    }

    /// The permissions that a file in this folder, which is given by its real path, must not have.
    fn closed_bits(&self, folder: &Path) -> u32 {
        if self
            .folder
            .as_ref()
            .is_some_and(|own| folder.starts_with(own))
        {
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

/// The real path of the folder, or of the nearest one above it that exists.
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

/// For an input that is no file, and is for the user alone.
pub fn note_secret() {
    noted().barriers.insert(Barrier {
        folder: None,
        group: None,
    });
}

/// Lets a file that is about to be removed pass its mode on to the next of its name.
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

/// The mode, before the umask, of a file at `path` in `folder`. It is no more open than a file that
/// it replaces.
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

/// Extends the rule to all that is made in a working directory from now on, by other programs too,
/// and to `earlier` files and folders there. Tells whether that closes anything.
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
