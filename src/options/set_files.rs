//! This file parses `[NAME=]FILE`, by which development sets and test sets get their files.

use super::values::complaint;
use crate::util::error::{Result, refuse};
use crate::util::{files, limits};
use std::path::{Path, PathBuf};

/// A set may not have one of these names, because tables name columns after the sets, and already
/// use these names for other columns.
const TAKEN_NAMES: [&str; 4] = ["dev", "expected", "method", "other"];

/// This is a file, with the name of its set if one was typed.
#[derive(Clone)]
pub struct SetFile {
    pub set: Option<String>,
    pub path: PathBuf,
}

impl SetFile {
    /// Parses `[NAME=]FILE`. An equals sign in the name of a file that exists is part of that name.
    /// `kind` is the kind of set, for a message.
    pub(super) fn parse(typed: &str, kind: &str) -> Result<Self> {
        let is_file = ["", "0", ".ref0"]
            .iter()
            .any(|ending| Path::new(&format!("{typed}{ending}")).exists());
        match typed.split_once('=') {
            Some((set, path)) if !is_file && !set.contains('/') => Ok(Self {
                set: Some(checked_name(set, kind)?),
                path: files::resolve(path)?,
            }),
            _ => Ok(Self {
                set: None,
                path: files::resolve(typed)?,
            }),
        }
    }
}

/// Parses the value of an option that names a file of a development set.
pub fn development_file(typed: &str) -> std::result::Result<SetFile, String> {
    SetFile::parse(typed, "development set").map_err(complaint)
}

pub(super) fn checked_name(set: &str, kind: &str) -> Result<String> {
    let is_name = set.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && set
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter))
        && set.len() <= limits::TEST_SET_NAME_BYTES;
    if !is_name
        || TAKEN_NAMES
            .iter()
            .any(|taken| taken.eq_ignore_ascii_case(set))
    {
        refuse!(
            "`{set}` cannot name a {kind}",
            format!(
                "use up to {} ASCII letters, digits, `_` and `-`, with a letter first, and none \
                 of {}",
                limits::TEST_SET_NAME_BYTES,
                TAKEN_NAMES.join(", ")
            )
        );
    }
    Ok(set.to_owned())
}
