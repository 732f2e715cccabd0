//! This module writes the files that lie among the user's own. pmo replaces or deletes one only if
//! it is recorded as written, and unchanged since.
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
/// This mark takes a checksum's place while a file is written whose contents are not known yet.
const UNDER_WAY: &str = "*";

fn quoted_name(path: &Path) -> String {
    serde_json::Value::from(path.file_name().unwrap_or_default().to_string_lossy()).to_string()
}

/// Gives the checksums that are recorded for a file, with the latest last.
fn versions(path: &Path) -> Vec<String> {
    let record = std::fs::read(path.with_file_name(RECORD)).unwrap_or_default();
    let name = quoted_name(path);
    let mut versions = Vec::new();
    for line in String::from_utf8_lossy(&record).lines() {
        if let Some((version, named)) = line.split_once(' ')
            && named == name
        {
            versions.push(version.to_owned());
        }
    }
    versions
}

/// Appends a version of the file to its folder's record, unless it is the latest one there.
fn note(path: &Path, version: &str) -> Result<()> {
    if versions(path)
        .last()
        .is_some_and(|latest| latest == version)
    {
        return Ok(());
    }
    let record = path.with_file_name(RECORD);
    let mut line = format!("{version} {}\n", quoted_name(path));
    // If an interrupted write left the last line without its end, a line end is added so that the
    // new entry starts on a line of its own.
    let earlier = std::fs::read(&record).unwrap_or_default();
    if !earlier.is_empty() && !earlier.ends_with(b"\n") {
        line.insert(0, '\n');
    }
    let opened = File::options().create(true).append(true).open(record);
    opened
        .in_file(path)?
        .write_all(line.as_bytes())
        .in_file(path)
}

pub fn was_ever_written(path: &Path) -> bool {
    !versions(path).is_empty()
}

/// Tells whether the file is there, and is as pmo wrote it.
pub fn is_own(path: &Path) -> bool {
    let versions = versions(path);
    let Some(latest) = versions.last() else {
        return false;
    };
    if !path.is_file() {
        return false;
    }
    match checksum_of(path) {
        Ok(Some(found)) => versions.contains(&found) || latest == UNDER_WAY,
        _ => false,
    }
}

/// Tells whether a file can be written at `path` without losing anything of the user's. An empty
/// file, as `mktemp` makes, has nothing to lose.
pub fn is_free(path: &Path) -> bool {
    let is_absent_or_empty = match path.symlink_metadata() {
        Ok(found) => found.is_file() && found.len() == 0,
        Err(_) => true,
    };
    files::is_stream(path) || is_absent_or_empty || is_own(path)
}

/// Makes the refusal to replace a file. `way_round` names the option that puts it elsewhere.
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
    for (path, text) in outputs {
        let has_this_text = || std::fs::read(path).is_ok_and(|found| found == text.as_ref());
        if !is_free(path) && !has_this_text() {
            return Err(in_the_way(path, way_round));
        }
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

/// Gives the first of `STEM1`, `STEM2`, ... that the folder does not have.
pub fn unused_path(folder: &Path, stem: &str) -> PathBuf {
    (1..)
        .map(|count| folder.join(format!("{stem}{count}")))
        .find(|path| !path.exists())
        .expect("endless")
}
