//! This file keeps the checksums of a comparison's cached files, which can be made again. They are
//! the lists that its runs share, and the statistics of runs that it has scored anew.
//!
//! `folder` is the working directory, and `name` is a file's path from the state folder in it.

use super::migrate;
use crate::store::checked::{CheckedFiles, FileCondition};
use crate::store::folders::state_folder;
use crate::store::sealed::{self, SealedFormats};
use crate::util::error::Result;
use serde_json::json;
use std::path::{Path, PathBuf};

const FORMATS: SealedFormats = SealedFormats {
    newest: 1,
    without_checksum: &[],
};

fn index_path(folder: &Path) -> PathBuf {
    state_folder(folder).join("cache.json")
}

/// An index that is missing or damaged counts as empty, so that its files are made again.
fn read_index(folder: &Path) -> CheckedFiles {
    match sealed::read(&index_path(folder), FORMATS, true) {
        Ok(mut index) => serde_json::from_value(index["checksums"].take()).unwrap_or_default(),
        Err(_) => CheckedFiles::default(),
    }
}

pub(super) fn check(folder: &Path, name: &str) -> Result<FileCondition> {
    let condition = read_index(folder).check(folder, name)?;
    if condition == FileCondition::Unrecorded {
        return Ok(migrate::check_unlisted_file(
            state_folder(folder).join(name),
        ));
    }
    Ok(condition)
}

/// Records a file that has just been written.
pub(super) fn record(folder: &Path, name: &str) -> Result<()> {
    let mut checksums = read_index(folder);
    checksums.record(folder, name)?;
    let index = json!({ "format": FORMATS.newest, "checksums": checksums });
    sealed::write(&index_path(folder), index)
}
