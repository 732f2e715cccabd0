//! This file says where a working directory keeps pmo's own files.

use std::path::{Path, PathBuf};

pub fn state_folder(folder: &Path) -> PathBuf {
    folder.join("pmo-state")
}

/// Returns the folder that holds the decoder's files during a decode.
pub fn decoding_folder(folder: &Path) -> PathBuf {
    state_folder(folder).join("decoding")
}

/// Returns the folder of filtered tables. All decoders whose own folders lie side by side share it.
pub fn tables_beside(scratch: &Path) -> PathBuf {
    scratch.with_file_name("tables")
}
