//! Files that lie among the user's. pmo replaces or deletes one only if it is recorded as written,
//! and unchanged since.
//!
//! Each folder has its own record, with a line `CHECKSUM NAME` for each version of a file. A line
//! is appended before its file is written, so neither a sudden end nor a second process makes pmo's
//! file look like the user's.

use super::fingerprint::{checksum, checksum_of};
use crate::util::error::{Error, InFile, Result};
use crate::util::files;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

const RECORD: &str = ".pmo-written";
/// In a checksum's place, while a file is being written whose contents are not known beforehand.
const UNDER_WAY: &str = "*";

fn quoted_name(path: &Path) -> String {
    serde_json::Value::from(path.file_name().unwrap_or_default().to_string_lossy()).to_string()
}

/// The checksums that are recorded for a file, the latest last.
fn versions(path: &Path) -> Vec<String> {
    let record = std::fs::read(path.with_file_name(RECORD)).unwrap_or_default();
    let name = quoted_name(path);
    let of_file = |line: &str| {
        Some(
            line.split_once(' ')
                .filter(|(_, named)| *named == name)?
                .0
                .to_owned(),
        )
    };
    String::from_utf8_lossy(&record)
        .lines()
        .filter_map(of_file)
        .collect()
}

fn note(path: &Path, version: &str) -> Result<()> {
    if versions(path)
        .last()
        .is_some_and(|latest| latest == version)
    {
        return Ok(());
    }
    let record = path.with_file_name(RECORD);
    // A line that was cut short must not swallow this one.
    let is_cut =
        std::fs::read(&record).is_ok_and(|bytes| bytes.last().is_some_and(|&last| last != b'\n'));
    let line = format!(
        "{}{version} {}\n",
        if is_cut { "\n" } else { "" },
        quoted_name(path)
    );
    File::options()
        .create(true)
        .append(true)
        .open(record)
        .and_then(|mut file| file.write_all(line.as_bytes()))
        .in_file(path)
}

pub fn was_ever_written(path: &Path) -> bool {
    !versions(path).is_empty()
}

/// Whether the file is there, and is as pmo wrote it.
pub fn is_own(path: &Path) -> bool {
    let versions = versions(path);
    let found = || checksum_of(path).ok().flatten();
    let is_known = |found: String| {
        versions.contains(&found) || versions.last().is_some_and(|last| last == UNDER_WAY)
    };
    !versions.is_empty() && path.is_file() && found().is_some_and(is_known)
}

/// Whether writing there loses nothing. An empty file, as `mktemp` makes, holds nothing to lose.
pub fn is_free(path: &Path) -> bool {
    let is_empty = |found: std::fs::Metadata| found.is_file() && found.len() == 0;
    files::is_stream(path) || path.symlink_metadata().map_or(true, is_empty) || is_own(path)
}

/// The refusal to replace a file. `way_round` names the option that puts the output elsewhere.
pub fn in_the_way(path: &Path, way_round: &str) -> Error {
    let why = if was_ever_written(path) {
        "has changed since pmo wrote it"
    } else {
        "is not one that pmo wrote"
    };
    Error::new(format!("this file {why}, so it is not replaced"))
        .in_file(path)
        .remedy(format!("move or delete it, or choose another {way_round}"))
}

/// Writes all of these files, or none if one is in the way.
pub fn write<T: AsRef<[u8]>>(outputs: &[(PathBuf, T)], way_round: &str) -> Result<()> {
    let is_same =
        |path: &Path, text: &T| std::fs::read(path).is_ok_and(|found| found == text.as_ref());
    if let Some((path, _)) = outputs
        .iter()
        .find(|(path, text)| !is_free(path) && !is_same(path, text))
    {
        return Err(in_the_way(path, way_round));
    }
    for (path, text) in outputs {
        if !files::is_stream(path) {
            note(path, &checksum(text.as_ref()))?;
        }
        files::write(path, text)?;
    }
    Ok(())
}

/// Announces a file that will be written by other means. `adopt` must follow.
pub fn reserve(path: &Path) -> Result<()> {
    note(path, UNDER_WAY)
}

/// Records a file, as it is now, as pmo's own.
pub fn adopt(path: &Path) -> Result<()> {
    note(path, checksum_of(path)?.as_deref().unwrap_or("absent"))
}

/// Removes a file if it is pmo's own, and leaves any other.
pub fn remove(path: &Path) -> Result<()> {
    if !is_own(path) {
        return Ok(());
    }
    crate::util::privacy::note_removal(path);
    files::remove(path)
}

/// The first of `STEM1`, `STEM2`, ... that the folder does not have.
pub fn unused_path(folder: &Path, stem: &str) -> PathBuf {
    (1..)
        .map(|count| folder.join(format!("{stem}{count}")))
        .find(|path| !path.exists())
        .expect("endless")
}
