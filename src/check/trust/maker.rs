//! This file tells whether the user made a working directory.
//!
//! A copy belongs to whoever copied or unpacked it, so the owner of its files does not tell. A
//! directory therefore stores a mark of its commands, made with a key that only the user has.

use super::StoredCommand;
use crate::util::files;
use std::hash::Hasher;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

type SigningKey = [u8; 16];

fn key_path() -> Option<PathBuf> {
    let state_folder = files::user_folder("XDG_STATE_HOME", ".local/state")?;
    Some(state_folder.join("pmo/key"))
}

fn stored_key() -> Option<SigningKey> {
    std::fs::read(key_path()?).ok()?.try_into().ok()
}

/// Makes and stores the user's key. It returns `None` if the user's home cannot be written.
fn make_key() -> Option<SigningKey> {
    let path = key_path()?;
    std::fs::create_dir_all(path.parent()?).ok()?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent()?).ok()?;
    file.write_all(&rand::random::<SigningKey>()).ok()?;
    file.as_file().sync_data().ok()?;
    // Of several jobs that start at once, the first one's key serves all.
    let _ = file.persist_noclobber(&path);
    stored_key()
}

#[expect(
    deprecated,
    reason = "the successor of SipHasher takes no key, and may change between versions of Rust"
)]
fn sign(commands: &[StoredCommand], key: SigningKey) -> String {
    let key = u128::from_le_bytes(key);
    let mut hasher = std::hash::SipHasher::new_with_keys(key as u64, (key >> 64) as u64);
    for part in commands.iter().flat_map(|command| {
        [
            command.text.as_bytes(),
            command.folder.as_os_str().as_bytes(),
        ]
    }) {
        hasher.write(&(part.len() as u64).to_le_bytes());
        hasher.write(part);
    }
    format!("{:016x}", hasher.finish())
}

pub fn mark(commands: &[StoredCommand]) -> Option<String> {
    Some(sign(commands, stored_key().or_else(make_key)?))
}

/// Tells whether the user made the directory that stores these commands. One without a mark is the
/// user's if they own both its `record` and the folders that its commands run in.
pub fn is_user(commands: &[StoredCommand], mark: Option<&str>, record: &Path) -> bool {
    let is_owned = |path: &Path| {
        path.metadata()
            .is_ok_and(|found| found.uid() == rustix::process::geteuid().as_raw())
    };
    // A relative path, or one under /proc or /dev/fd, names a different place for each process that
    // opens it.
    let is_fixed = |path: &Path| {
        path.is_absolute() && !path.starts_with("/proc") && !path.starts_with("/dev/fd")
    };
    match mark {
        Some(mark) => stored_key().is_some_and(|key| sign(commands, key) == mark),
        None => {
            is_owned(record)
                && commands
                    .iter()
                    .all(|command| is_fixed(&command.folder) && is_owned(&command.folder))
        }
    }
}
