//! A program that stays running, and answers lines with lines.

use super::process::{self, Supervised};
use crate::util::error::Result;
use crate::util::files;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

/// The time that a program gets to end by itself.
const GRACE: Duration = Duration::from_secs(1);
/// So that a program that writes without end cannot fill the memory.
const MAX_UNREAD_ANSWERS: usize = 256;

pub struct Piped<Answer> {
    process: Supervised,
    input: Option<Sender<String>>,
    /// Disconnected once the program has closed its output.
    pub answers: Receiver<Answer>,
    /// Its standard error.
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
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", &command])
            .current_dir(folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log.try_clone()?);
        let mut process = Supervised::spawn(&mut shell)?;
        let mut stdin = process.child.stdin.take().expect("piped");
        let mut stdout = BufReader::new(process.child.stdout.take().expect("piped"));
        let (input, to_send) = mpsc::channel::<String>();
        std::thread::Builder::new().spawn(move || {
            to_send
                .iter()
                .try_for_each(|text| stdin.write_all(text.as_bytes()))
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
                if read(&line).is_some_and(|answer| received.send(answer).is_err()) {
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
    /// Returns at once. If the program has gone, `answers` says so.
    pub fn send(&self, text: String) {
        let _ = self.input.as_ref().map(|input| input.send(text));
    }

    pub fn close_input(&mut self) {
        self.input.take();
    }

    /// What became of a program whose answers have ended.
    pub fn describe_end(&mut self) -> String {
        let status = self.process.wait(Some(2 * GRACE)).ok().flatten();
        status.map_or("closed its output".to_owned(), |status| {
            process::describe_status(process::status_code(status))
        })
    }
}

impl<Answer> Drop for Piped<Answer> {
    fn drop(&mut self) {
        self.close_input();
        let _ = self.process.wait(Some(GRACE));
    }
}
