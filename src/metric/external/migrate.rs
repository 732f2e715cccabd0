//! This file reads the caches of release 0.1, whose entries have no checksum.
//!
//! Opening such a cache writes nothing, since a report may be drawn from a folder that is not the
//! user's. New answers go to a file in the present format.

use crate::util::error::Result;
use crate::util::files;
use std::path::{Path, PathBuf};

/// Returns the path that release 0.1 used for the cache that is now at `path`.
pub fn old_file(path: &Path) -> PathBuf {
    path.with_extension("bin")
}

/// Turns the contents of an old file into records of the present format. `seal` makes a record of
/// an entry, which has `entry_bytes`.
pub fn upgrade(old: &[u8], entry_bytes: usize, seal: fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    old.chunks_exact(entry_bytes).flat_map(seal).collect()
}

/// Removes the old file of the cache at `path`, once its answers are rewritten or dropped.
pub fn remove_old_file(path: &Path) -> Result<()> {
    files::remove(&old_file(path))
}
