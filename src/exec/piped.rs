//! A piped program stays running, and answers the lines that it is sent with lines of its own.

use super::process::{self, Supervised};
use crate::util::error::Result;
use crate::util::files;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

/// A program gets this long to end by itself.
const GRACE: Duration = Duration::from_secs(1);
/// Unread answers are limited, so that a program that writes without end cannot fill the memory.
const MAX_UNREAD_ANSWERS: usize = 256;
/// This variable names the two pipes, so that a program can tell whether it talks to pmo itself or
/// through a filter.
const PIPES_VARIABLE: &str = "PMO_PIPES";

fn inode(pipe: impl AsFd) -> std::io::Result<u64> {
    Ok(rustix::fs::fstat(pipe)?.st_ino)
}

pub struct Piped<Answer> {
    process: Supervised,
    input: Option<Sender<String>>,
    /// This channel is disconnected once the program has closed its output.
    pub answers: Receiver<Answer>,
    /// The program's standard error goes to this file.
    pub log: File,
}

impl<Answer: Send + 'static> Piped<Answer> {
    /// Runs a shell command in `folder`. `read` makes an answer of a line, which is cut after
    /// `line_bytes`. Each pipe gets a thread, so that neither side can block the other.
    pub fn start(
        command: &str,
        folder: &Path,
        line_bytes: u64,
        read: fn(&[u8]) -> Option<Answer>,
    ) -> Result<Self> {
        let log = files::temporary(tempfile::tempfile)?;
        let command = if folder.join(command).is_file() {
            process::quote_path(&std::path::absolute(folder.join(command))?)
        } else {
            command.to_owned()
        };
        let (program_input, mut stdin) = std::io::pipe()?;
        let (stdout, program_output) = std::io::pipe()?;
        let pipes = format!("{} {}", inode(&program_input)?, inode(&program_output)?);
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", &command])
            .current_dir(folder)
            .env(PIPES_VARIABLE, pipes)
            .stdin(program_input)
            .stdout(program_output)
            .stderr(log.try_clone()?);
        let process = Supervised::spawn(&mut shell)?;
        // The command holds the program's ends of the pipes, which must close when it exits.
        drop(shell);
        let mut stdout = BufReader::new(stdout);
        let (input, to_send) = mpsc::channel::<String>();
        std::thread::Builder::new().spawn(move || {
            for text in to_send {
                if stdin.write_all(text.as_bytes()).is_err() {
                    break;
                }
            }
        })?;
        let (received, answers) = mpsc::sync_channel(MAX_UNREAD_ANSWERS);
        std::thread::Builder::new().spawn(move || {
            let mut line = Vec::new();
            while stdout
                .by_ref()
                .take(line_bytes)
                .read_until(b'\n', &mut line)
                .is_ok_and(|bytes| bytes > 0)
            {
                if let Some(answer) = read(&line)
                    && received.send(answer).is_err()
                {
                    break;
                }
                line.clear();
            }
        })?;
        Ok(Self {
            process,
            input: Some(input),
            answers,
            log,
        })
    }
}

impl<Answer> Piped<Answer> {
    /// Sends text to the program without waiting. If the program has gone, `answers` says so.
    pub fn send(&self, text: String) {
        if let Some(input) = &self.input {
            let _ = input.send(text);
        }
    }

    pub fn close_input(&mut self) {
        self.input.take();
    }

    /// Describes what became of a program whose answers have ended.
    pub fn describe_end(&mut self) -> String {
        match self.process.wait(Some(2 * GRACE)) {
            Ok(Some(status)) => process::describe_status(process::status_code(status)),
            _ => "closed its output".to_owned(),
        }
    }
}

impl<Answer> Drop for Piped<Answer> {
    fn drop(&mut self) {
        self.close_input();
        let _ = self.process.wait(Some(GRACE));
    }
}
