//! This file starts child processes that cannot outlive pmo, and splits and quotes their commands.

use crate::exec::shutdown::{self, Cleanup};
use crate::util::error::{Error, Result, refuse};
use crate::util::files;
use rustix::process::{Pid, Signal, kill_process_group};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

static REFUSAL_TO_START: OnceLock<fn() -> Error> = OnceLock::new();

/// Makes every later attempt to start a program fail with the error that `refusal` gives.
pub fn forbid_starting(refusal: fn() -> Error) {
    REFUSAL_TO_START.get_or_init(|| refusal);
}

/// A supervised child runs in a process group of its own. The group ends when this value is
/// dropped, or when pmo ends in any way.
pub struct Supervised {
    pub child: Child,
    watchdog: Child,
    cleanup: Option<Cleanup>,
}

impl Supervised {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        if let Some(refusal) = REFUSAL_TO_START.get() {
            return Err(refusal());
        }
        // The watchdog is a shell that waits on a pipe from pmo, and kills its whole process group
        // when the pipe closes. That happens however pmo ends, even by SIGKILL.
        let mut watchdog = Command::new("/bin/sh")
            .args(["-c", "read -r _; kill -KILL 0"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let group = Pid::from_child(&watchdog);
        let begin = || {
            command
                .process_group(group.as_raw_nonzero().get())
                .spawn()
                .map_err(|cause| {
                    Error::new(format!(
                        "cannot run `{}`: {cause}",
                        command.get_program().display()
                    ))
                    .remedy("check that the program exists and is executable")
                })
        };
        let end = move || {
            let _ = kill_process_group(group, Signal::KILL);
        };
        match shutdown::start(begin, end) {
            Ok((child, cleanup)) => Ok(Self {
                child,
                watchdog,
                cleanup: Some(cleanup),
            }),
            Err(error) => {
                let _ = watchdog.wait();
                Err(error)
            }
        }
    }

    /// Waits for the exit status, or returns `None` if the time runs out first.
    pub fn wait(&mut self, timeout: Option<Duration>) -> Result<Option<ExitStatus>> {
        match timeout {
            Some(timeout) => wait_for(&mut self.child, timeout),
            None => Ok(Some(self.child.wait()?)),
        }
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        self.cleanup.take();
        let _ = self.child.kill();
        let _ = self.child.wait();
        let _ = self.watchdog.wait();
    }
}

/// Waits for the exit status, or returns `None` if the time runs out first.
pub fn wait_for(child: &mut Child, timeout: Duration) -> Result<Option<ExitStatus>> {
    let began = Instant::now();
    loop {
        match child.try_wait()? {
            None if began.elapsed() < timeout => pause(began, Duration::from_millis(100)),
            status => return Ok(status),
        }
    }
}

/// Sleeps between polls for a twentieth of the wait so far, so that polling adds 5% to it at most.
pub fn pause(began: Instant, longest: Duration) {
    std::thread::sleep((began.elapsed() / 20).clamp(Duration::from_millis(1), longest));
}

/// Splits a command as a shell would, without running one.
pub fn split(command: &str) -> Result<Vec<String>> {
    let Some(words) = shlex::split(command) else {
        refuse!(
            "a quote is not closed in `{command}`",
            "close it, or put a backslash before it"
        )
    };
    let expand = |word: String| match (word.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => files::text_of(&home.join(rest)),
        _ => word,
    };
    Ok(words.into_iter().map(expand).collect())
}

/// Splits a command as `split` does, but the path of an existing file stays one word whatever it
/// contains.
pub fn split_command(command: &str) -> Result<Vec<String>> {
    if command.contains('/') && Path::new(command).is_file() {
        Ok(vec![command.to_owned()])
    } else {
        split(command)
    }
}

/// Splits a command that will run in another folder. A program that is a file here gets its full
/// path.
pub fn absolute_command(command: &str) -> Result<Vec<String>> {
    let mut words = if Path::new(command).is_file() {
        vec![command.to_owned()]
    } else {
        split(command)?
    };
    if let Some(program) = words.first_mut()
        && (program.contains('/') || Path::new(program).is_file())
    {
        *program = files::text_of(&files::resolve(program)?);
    }
    Ok(words)
}

/// Returns one shell word that stands for exactly this text.
pub fn quote(word: impl AsRef<str>) -> String {
    let quoted = shlex::Quoter::new().allow_nul(true).quote(word.as_ref());
    quoted.expect("only NUL can be refused").into_owned()
}

pub fn quote_path(path: &Path) -> String {
    quote(path.to_string_lossy())
}

pub fn join<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

pub fn find_on_path(program: &str) -> Option<PathBuf> {
    which::which(program).ok()
}

/// Returns an exit status as a shell reports it. For a signal, that is 128 plus the signal's
/// number.
pub fn status_code(status: ExitStatus) -> i32 {
    status
        .code()
        .unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

pub fn describe_status(code: i32) -> String {
    match signal_hook::low_level::signal_name(code - 128) {
        Some(name) => format!("died by signal {} ({name})", code - 128),
        None => format!("exited with status {code}"),
    }
}

/// Returns the last lines of a log, indented for a message.
pub fn tail(log: &mut File) -> String {
    // These limits keep the message within one screen.
    const BYTES: u64 = 2000;
    const LINES: usize = 10;
    let mut bytes = Vec::new();
    let length = log.metadata().map_or(0, |metadata| metadata.len());
    let start = SeekFrom::Start(length.saturating_sub(BYTES));
    if log.seek(start).is_ok() {
        let _ = log.take(BYTES).read_to_end(&mut bytes);
    }
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<&str> = text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    if lines.is_empty() {
        return "its stderr is empty".to_owned();
    }
    format!(
        "the end of its stderr:\n    {}",
        lines[lines.len().saturating_sub(LINES)..].join("\n    ")
    )
}

/// Puts a child's input in a file. Unlike a pipe, a file cannot block pmo, whether or not the child
/// reads it.
pub fn input_file(text: &str) -> Result<File> {
    let mut file = files::temporary(tempfile::tempfile)?;
    file.write_all(text.as_bytes())?;
    file.rewind()?;
    Ok(file)
}

/// Builds a command that runs these words in `folder`. A program that cannot be started gives the
/// shell's status and message.
pub fn command_in(folder: &Path, words: &[String]) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", "exec \"$@\"", "sh"])
        .args(words)
        .current_dir(folder)
        .stdin(Stdio::null());
    shell
}

/// Passes lines through a bash command that answers each with one line.
pub fn filter_lines(command: &str, folder: &Path, lines: &[&str]) -> Result<Vec<String>> {
    let text: String = lines.iter().flat_map(|line| [line, "\n"]).collect();
    let input = input_file(&text)?;
    let output = files::temporary(tempfile::NamedTempFile::new)?;
    let mut log = files::temporary(tempfile::tempfile)?;
    let mut bash = Command::new("bash");
    bash.args(["-c", command])
        .current_dir(folder)
        .stdin(input)
        .stdout(output.reopen()?)
        .stderr(log.try_clone()?);
    let status = Supervised::spawn(&mut bash)?.child.wait()?;
    let answers: Vec<String> = files::read_text(output.path())?
        .lines()
        .map(str::to_owned)
        .collect();
    let problem = match status_code(status) {
        0 if answers.len() == lines.len() => return Ok(answers),
        0 => format!("answered {} lines with {}", lines.len(), answers.len()),
        code => describe_status(code),
    };
    Err(Error::new(format!("the filter `{command}` {problem}"))
        .detail(tail(&mut log))
        .remedy("a filter must print exactly one line for each line it reads"))
}
