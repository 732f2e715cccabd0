//! These checks keep private text and secrets from leaking, and keep other people's commands from
//! running.

mod command;
mod maker;

pub use command::StoredCommand;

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

/// This records where the commands of this process came from. It is kept for the whole process, and
/// not in the settings, since those are merged and copied on their way to a program.
struct CommandOrigins {
    /// This maps the text of each foreign command to the working directory that it was read from.
    /// Such a command stays foreign in whatever folder it is to run.
    foreign: BTreeMap<String, PathBuf>,
    /// The user has typed these commands, or stored them in a directory of their own.
    own: BTreeSet<StoredCommand>,
    is_drawing_report: bool,
    /// This is set when a report is refused a program, until `unless_program_is_needed` sees it.
    has_refused_program: bool,
}

fn origins() -> MutexGuard<'static, CommandOrigins> {
    static ORIGINS: Mutex<CommandOrigins> = Mutex::new(CommandOrigins {
        foreign: BTreeMap::new(),
        own: BTreeSet::new(),
        is_drawing_report: false,
        has_refused_program: false,
    });
    ORIGINS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes the run private if any of these commands holds a secret, since a run stores its commands
/// whole.
pub fn note_secrets(commands: &[StoredCommand]) {
    if commands.iter().any(|command| secrets::is_in(&command.text)) {
        privacy::note_secret();
        SECRET_IN_COMMAND.adapt(
            "a command holds a secret, so only you can read what is written; pages and weights \
             show *** for it",
        );
    }
}

/// Makes what is written in a working directory from now on as private as the inputs are. The same
/// is done to the `earlier` files there.
pub fn guard_folder(folder: &Path, earlier: &[PathBuf]) -> Result<()> {
    if privacy::guard(folder, earlier)? {
        PRIVATE_INPUTS
            .adapt("not all users can read the inputs, so what is written is closed to them too");
    }
    Ok(())
}

/// Records that the user has typed these commands on the command line.
pub fn note_typed(commands: impl IntoIterator<Item = StoredCommand>) {
    origins().own.extend(commands);
}

/// Takes note of the commands in a working directory's `record`, and of the mark that was stored
/// with them.
pub fn note_stored(commands: Vec<StoredCommand>, mark: Option<&str>, record: &Path, folder: &Path) {
    if maker::is_user(&commands, mark, record) {
        origins().own.extend(commands);
    } else {
        origins().foreign.extend(
            commands
                .into_iter()
                .map(|command| (command.text, folder.to_owned())),
        );
    }
}

/// Lists the commands that the user has neither stored nor typed, each with the working directory
/// that it came from.
fn foreign_among(commands: &[StoredCommand]) -> Vec<(&StoredCommand, PathBuf)> {
    let origins = origins();
    let others = commands
        .iter()
        .filter(|command| !origins.own.contains(command));
    others
        .filter_map(|command| Some((command, origins.foreign.get(&command.text)?.clone())))
        .collect()
}

/// Returns the mark that is stored with these commands, and shows later who made them. Storing
/// another user's commands again does not make them this user's.
pub fn mark(commands: &[StoredCommand]) -> Option<String> {
    if commands.is_empty() {
        None
    } else if foreign_among(commands).is_empty() || FOREIGN_COMMANDS.is_waived() {
        maker::mark(commands)
    } else {
        Some("another user".to_owned())
    }
}

/// Refuses commands that this process may not run. It must be called before any of them runs.
pub fn check_may_run(commands: &[StoredCommand]) -> Result<()> {
    let foreign = foreign_among(commands);
    // Nothing need be refused during a report, since `begin_report` has forbidden this process to
    // start any program, whoever made the run.
    if is_drawing_report() {
        return Ok(());
    }
    let Some((_, folder)) = foreign.first() else {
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

/// Marks the start of a report, after which this process starts no program.
pub fn begin_report() {
    origins().is_drawing_report = true;
    process::forbid_starting(report_needs_program);
}

/// Turns the failure of work that needed a program during a report into `None`, so that the report
/// can go on without that work. Any other failure stays an error.
pub fn unless_program_is_needed<T>(outcome: Result<T>) -> Result<Option<T>> {
    let was_refused = std::mem::take(&mut origins().has_refused_program);
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(_) if was_refused => Ok(None),
        Err(error) => Err(error),
    }
}

pub fn is_drawing_report() -> bool {
    origins().is_drawing_report
}

/// Builds the refusal of the check `REPORT_NEEDS_PROGRAM`, which cannot be waived.
fn report_needs_program() -> Error {
    origins().has_refused_program = true;
    Error::new(
        "some scores are not stored, and `pmo report` runs no metric, tokeniser or filter to get \
         them",
    )
    .remedy("repeat the command that made this directory with --continue, which stores them")
}
