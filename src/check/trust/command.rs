//! The form in which the checks of trust know a command.

use std::path::PathBuf;

/// A command as settings hold it, with the folder that it runs in.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct StoredCommand {
    pub text: String,
    pub folder: PathBuf,
}
