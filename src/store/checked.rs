//! This module records a file's checksum when it is written, and checks it whenever it is read.
//!
//! The record of checksums is a part of a sealed file, such as a run's manifest, so a written file
//! counts as stored only once that sealed file is saved. In every method, `folder` is the working
//! directory, and `name` is the file's path from the state folder in it.

use super::fingerprint::{checksum, checksum_of};
use super::folders::state_folder;
use crate::util::error::Result;
use crate::util::files;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// This is what a check has found out about a stored file.
#[derive(Debug, PartialEq)]
pub enum FileCondition {
    /// The file has not been made, and whatever lies in its place does not count.
    Unrecorded,
    /// The file at this path is as it was written.
    Whole(PathBuf),
    /// The file at this path has changed since it was written, or is missing.
    Damaged(PathBuf),
}

/// This holds the checksum of each stored file, by its name. While a file is being replaced, its
/// entry holds the checksums of both versions, with a space between them.
#[derive(Default, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CheckedFiles(BTreeMap<String, String>);

impl CheckedFiles {
    /// Checks a file against its recorded checksum. An error means only that the file could not be
    /// read, and not that it is damaged.
    pub fn check(&self, folder: &Path, name: &str) -> Result<FileCondition> {
        if !self.0.contains_key(name) {
            return Ok(FileCondition::Unrecorded);
        }
        let path = state_folder(folder).join(name);
        match checksum_of(&path)? {
            Some(found) if self.has_version(name, &found) => Ok(FileCondition::Whole(path)),
            _ => Ok(FileCondition::Damaged(path)),
        }
    }

    pub fn is_whole(&self, folder: &Path, name: &str) -> Result<bool> {
        Ok(matches!(self.check(folder, name)?, FileCondition::Whole(_)))
    }

    /// Tells whether a file with these contents would pass the check.
    pub fn accepts(&self, name: &str, bytes: &[u8]) -> bool {
        self.has_version(name, &checksum(bytes))
    }

    fn has_version(&self, name: &str, version: &str) -> bool {
        self.0
            .get(name)
            .is_some_and(|versions| versions.split(' ').any(|known| known == version))
    }

    /// Writes a file, unless it has these contents already, and records it.
    pub fn write(&mut self, folder: &Path, name: &str, bytes: &[u8]) -> Result<()> {
        let path = state_folder(folder).join(name);
        let new = checksum(bytes);
        if checksum_of(&path)?.as_ref() != Some(&new) {
            files::write(&path, bytes)?;
        }
        self.0.insert(name.to_owned(), new);
        Ok(())
    }

    /// Records a file as it is now, for one that was written by other means.
    pub fn record(&mut self, folder: &Path, name: &str) -> Result<()> {
        if let Some(found) = checksum_of(&state_folder(folder).join(name))? {
            self.0.insert(name.to_owned(), found);
        }
        Ok(())
    }

    /// Makes the check accept these contents too, ahead of a `write` that replaces a recorded file.
    /// If the result is true, the record has changed and must be saved before that write. The file
    /// then passes the check whether the process is killed before the write or after it.
    pub fn announce(&mut self, name: &str, bytes: &[u8]) -> bool {
        if self.accepts(name, bytes) {
            return false;
        }
        let Some(versions) = self.0.get_mut(name) else {
            return false;
        };
        versions.push(' ');
        versions.push_str(&checksum(bytes));
        true
    }

    /// Drops the files whose names start with `prefix` from the record, and leaves them on disk.
    pub fn forget(&mut self, prefix: &str) {
        self.0.retain(|name, _| !name.starts_with(prefix));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives a working directory with the file `a`, and the record of that file.
    fn with_one_file() -> (tempfile::TempDir, CheckedFiles) {
        let folder = tempfile::tempdir().unwrap();
        files::create_folder(&state_folder(folder.path())).unwrap();
        let mut record = CheckedFiles::default();
        record.write(folder.path(), "a", b"first").unwrap();
        (folder, record)
    }

    #[test]
    fn a_changed_or_missing_file_is_damaged() {
        let (folder, record) = with_one_file();
        let path = state_folder(folder.path()).join("a");
        let condition = || record.check(folder.path(), "a").unwrap();
        assert_eq!(condition(), FileCondition::Whole(path.clone()));
        std::fs::write(&path, "other").unwrap();
        assert_eq!(condition(), FileCondition::Damaged(path.clone()));
        std::fs::remove_file(&path).unwrap();
        assert_eq!(condition(), FileCondition::Damaged(path));
    }

    #[test]
    fn a_file_that_is_not_recorded_does_not_count() {
        let (folder, mut record) = with_one_file();
        record.forget("a");
        let condition = record.check(folder.path(), "a").unwrap();
        assert_eq!(condition, FileCondition::Unrecorded);
    }

    #[test]
    fn both_versions_count_until_the_new_one_is_written() {
        let (folder, mut record) = with_one_file();
        assert!(record.announce("a", b"second"));
        assert!(record.accepts("a", b"first"));
        assert!(record.accepts("a", b"second"));
        record.write(folder.path(), "a", b"second").unwrap();
        assert!(!record.accepts("a", b"first"));
        assert!(record.is_whole(folder.path(), "a").unwrap());
    }
}
