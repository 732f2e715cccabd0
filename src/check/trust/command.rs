//! This file defines the form in which commands are given to the checks of trust.

use std::path::PathBuf;

/// This is a command as settings hold it, with the folder that it runs in.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct StoredCommand {
    pub text: String,
    pub folder: PathBuf,
}
