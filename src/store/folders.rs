//! Where a working directory keeps pmo's own files.

use std::path::{Path, PathBuf};

pub fn state_folder(folder: &Path) -> PathBuf {
    folder.join("pmo-state")
}

/// The decoder's files lie here during a decode.
pub fn decoding_folder(folder: &Path) -> PathBuf {
    state_folder(folder).join("decoding")
}
