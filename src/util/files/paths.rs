//! These functions resolve paths, and make, list and remove folders. Their errors name the path.

use crate::util::error::{Error, InFile, Result};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).in_file(path)
}

/// Removes a file or a folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let outcome = if path.is_dir() {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    };
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome.in_file(path),
    }
}

/// Returns the sorted names in a folder, or none if it cannot be read.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    names.sort();
    names
}

/// Makes a typed path absolute. A leading `~/` is expanded, since shells leave it alone after `=`.
pub fn resolve(typed: &str) -> Result<PathBuf> {
    if typed == "-" {
        return Ok(typed.into());
    }
    let path = match (typed.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ if typed.starts_with('~') && !Path::new(typed).exists() => {
            return Err(Error::new("the shell left this `~` unexpanded")
                .in_file(typed)
                .remedy("write the full path, or use $HOME"));
        }
        _ => typed.into(),
    };
    Ok(std::path::absolute(&path)
        .in_file(&path)?
        .components()
        .collect())
}

/// Finds one of the user's base folders: the one that an XDG `variable` names, or else its usual
/// place in the home folder.
pub fn user_folder(variable: &str, in_home: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).map(PathBuf::from);
    match named.filter(|folder| folder.is_absolute()) {
        Some(folder) => Some(folder),
        None => Some(std::env::home_dir()?.join(in_home)),
    }
}

/// Returns a path as text. Paths come from UTF-8 arguments, so nothing is lost.
pub fn text_of(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
