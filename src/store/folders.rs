//! Where a working directory keeps pmo's own files.

use std::path::{Path, PathBuf};

pub fn state_folder(folder: &Path) -> PathBuf {
    folder.join("pmo-state")
}
