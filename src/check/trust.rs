//! Checks that keep private text and secrets in, and other people's commands out.

mod maker;

use super::{Check, Outcome};
use crate::exec::process;
use crate::util::error::{Error, Result};
use crate::util::{privacy, secrets};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub const ALL: &[&Check] = &[
    &PRIVATE_INPUTS,
    &SECRET_IN_COMMAND,
    &FOREIGN_COMMANDS,
    &REPORT_NEEDS_PROGRAM,
];

pub const PRIVATE_INPUTS: Check = Check {
    name: "private-inputs",
    evidence: "an input that not all users can read, by its own mode or by that of a folder above \
               it",
    outcome: Outcome::Adapts,
};

pub const SECRET_IN_COMMAND: Check = Check {
    name: "secret-in-command",
    evidence: "a password, key or token in the text of a command",
    outcome: Outcome::Adapts,
};

pub const FOREIGN_COMMANDS: Check = Check {
    name: "foreign-commands",
    evidence: "a command that is about to run, and that comes from a working directory which you \
               did not make",
    outcome: Outcome::RefusesUnlessWaived,
};

pub const REPORT_NEEDS_PROGRAM: Check = Check {
    name: "report-needs-program",
    evidence: "scores that `pmo report` could only get by running a program",
    outcome: Outcome::Refuses,
};

/// A command as settings hold it, with the folder that it runs in.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct StoredCommand {
    pub text: String,
    pub folder: PathBuf,
}

/// Where the commands of this process came from. Settings are merged and lent on their way to a
/// program, so the knowledge is kept beside them.
struct Provenance {
    /// Texts, with the working directory that each was read from. They stay foreign in whatever
    /// folder they are to run.
    foreign: BTreeMap<String, PathBuf>,
    /// Those that the user has typed, or stored in a directory of their own.
    own: BTreeSet<StoredCommand>,
    is_drawing_report: bool,
}

fn provenance() -> MutexGuard<'static, Provenance> {
    static PROVENANCE: Mutex<Provenance> = Mutex::new(Provenance {
        foreign: BTreeMap::new(),
        own: BTreeSet::new(),
        is_drawing_report: false,
    });
    PROVENANCE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A run stores its commands whole, so one with a secret makes the run private.
pub fn note_secrets(commands: &[StoredCommand]) {
    if commands.iter().any(|command| secrets::is_in(&command.text)) {
        privacy::note_secret();
        SECRET_IN_COMMAND.adapt(
            "a command holds a secret, so only you can read what is written; pages and weights \
             show *** for it",
        );
    }
}

/// Closes what is written in a working directory from now on, and the `earlier` copies there, as
/// the inputs are closed.
pub fn guard_folder(folder: &Path, earlier: &[PathBuf]) -> Result<()> {
    if privacy::guard(folder, earlier)? {
        PRIVATE_INPUTS
            .adapt("not all users can read the inputs, so what is written is closed to them too");
    }
    Ok(())
}

/// The user has named these on the command line.
pub fn note_typed(commands: impl IntoIterator<Item = StoredCommand>) {
    provenance().own.extend(commands);
}

/// Takes note of the commands in a working directory's `record`, and of the mark that was stored
/// with them.
pub fn note_stored(commands: Vec<StoredCommand>, mark: Option<&str>, record: &Path, folder: &Path) {
    if maker::is_user(&commands, mark, record) {
        provenance().own.extend(commands);
    } else {
        provenance().foreign.extend(
            commands
                .into_iter()
                .map(|command| (command.text, folder.to_owned())),
        );
    }
}

/// Those of the commands that the user has neither made nor named, each with its working directory.
fn foreign_among(commands: &[StoredCommand]) -> Vec<(&StoredCommand, PathBuf)> {
    let provenance = provenance();
    let others = commands
        .iter()
        .filter(|command| !provenance.own.contains(command));
    others
        .filter_map(|command| Some((command, provenance.foreign.get(&command.text)?.clone())))
        .collect()
}

/// The mark to store with these commands. Storing another's commands again does not make them the
/// user's.
pub fn mark(commands: &[StoredCommand]) -> Option<String> {
    if commands.is_empty() {
        None
    } else if foreign_among(commands).is_empty() || FOREIGN_COMMANDS.is_waived() {
        maker::mark(commands)
    } else {
        Some("another user".to_owned())
    }
}

/// Call this before any of these commands can run.
pub fn check_may_run(commands: &[StoredCommand]) -> Result<()> {
    let foreign = foreign_among(commands);
    // A report starts nothing, whoever made the run.
    let Some((_, folder)) = foreign.first().filter(|_| !is_drawing_report()) else {
        return Ok(());
    };
    let mut error = Error::new(format!(
        "{} was not made by you, and this would run what it stores:",
        folder.display()
    ));
    for (command, _) in &foreign {
        let line = format!(
            "`{}` in {}",
            secrets::masked(&command.text),
            command.folder.display()
        );
        error = error.detail(line.replace(char::is_control, "?"));
    }
    FOREIGN_COMMANDS.refuse(
        error.remedy("if you trust a command, give it yourself, as with --decoder or --external"),
    )
}

/// From now on, this process starts no program.
pub fn begin_report() {
    provenance().is_drawing_report = true;
    process::forbid_starting(report_needs_program);
}

pub fn is_drawing_report() -> bool {
    provenance().is_drawing_report
}

/// Builds the refusal of the check `REPORT_NEEDS_PROGRAM`, which cannot be waived.
fn report_needs_program() -> Error {
    Error::new(
        "some scores are not stored, and `pmo report` runs no metric, tokeniser or filter to get \
         them",
    )
    .remedy("repeat the command that made this directory with --continue, which stores them")
}
