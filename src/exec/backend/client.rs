//! This file runs a scheduler's own programs, any of which may hang.

use crate::exec::process;
use crate::util::error::{Error, InFile, Result};
use crate::util::files;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::Duration;

/// Slurm's programs give up on a silent controller well within this time.
const QUERY_TIMEOUT: Duration = Duration::from_secs(60);

/// A reply holds the exit status and the output of a scheduler's program.
pub struct Reply {
    command: String,
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Reply {
    /// Returns all that the program printed, on one line.
    pub fn message(&self) -> String {
        let lines = self
            .stderr
            .lines()
            .chain(self.stdout.lines())
            .map(str::trim)
            .filter(|line| !line.is_empty());
        lines.collect::<Vec<_>>().join("; ")
    }

    pub fn to_error(&self) -> Error {
        Error::new(format!(
            "`{}` {}",
            self.command,
            process::describe_status(self.status)
        ))
        .detail(self.message())
        .remedy("check --queue-flags and the scheduler; --continue then resumes the run")
    }

    /// Returns the program's standard output, or an error if it failed.
    pub fn output(self) -> Result<String> {
        if self.status == 0 {
            Ok(self.stdout)
        } else {
            Err(self.to_error())
        }
    }
}

/// A client is a scheduler's program that is running. Dropping it kills the program.
pub struct Client {
    child: Child,
    command: String,
    stdout: File,
    stderr: File,
}

/// Reads what a program has written so far. The file's position is left alone, since the program
/// still writes there.
fn text_so_far(file: &File) -> Result<String> {
    let mut bytes = vec![0; file.metadata()?.len() as usize];
    file.read_exact_at(&mut bytes, 0)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

impl Client {
    pub fn start(command: &mut Command, input: &str) -> Result<Self> {
        let stdout = files::temporary(tempfile::tempfile)?;
        let stderr = files::temporary(tempfile::tempfile)?;
        command
            .stdin(process::input_file(input)?)
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?);
        // The program gets its own process group, so that Ctrl-C in a terminal cannot cut a
        // submission short.
        let child = command
            .process_group(0)
            .spawn()
            .in_file(command.get_program())?;
        let words = [command.get_program()]
            .into_iter()
            .chain(command.get_args())
            .map(|word| word.to_string_lossy());
        Ok(Self {
            child,
            command: process::join(words),
            stdout,
            stderr,
        })
    }

    /// Waits for the reply, or returns `None` if the program is still running after this long.
    pub fn wait(&mut self, timeout: Duration) -> Result<Option<Reply>> {
        let Some(status) = process::wait_for(&mut self.child, timeout)? else {
            return Ok(None);
        };
        Ok(Some(Reply {
            command: self.command.clone(),
            status: process::status_code(status),
            stdout: text_so_far(&self.stdout)?,
            stderr: text_so_far(&self.stderr)?,
        }))
    }

    /// Returns the last line that the program has written to its standard error.
    pub fn last_complaint(&self) -> Option<String> {
        text_so_far(&self.stderr)
            .ok()?
            .lines()
            .last()
            .map(str::to_owned)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Runs a scheduler's program to its end, and fails if it hangs.
pub fn ask(command: &mut Command) -> Result<Reply> {
    let mut client = Client::start(command, "")?;
    client.wait(QUERY_TIMEOUT)?.ok_or_else(|| {
        Error::new(format!(
            "`{}` gave no answer in {} s",
            client.command,
            QUERY_TIMEOUT.as_secs()
        ))
        .remedy("check the scheduler; --continue then resumes the run")
    })
}
