//! The running program of an external metric.
//!
//! Answers carry no id, so one line too many would shift every later score. It shows only as a line that comes when
//! none is due: pmo listens for one after each batch, and again until the program ends.

use super::cache::is_score;
use crate::exec::process::{self, Supervised};
use crate::util::error::{Result, excerpt};
use crate::util::files;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

/// Lines that were written together arrive within this.
const SHORTEST_SILENCE: Duration = Duration::from_millis(2);
/// After the first batch, since a program that writes too much usually does so from the start.
const FIRST_SILENCE: Duration = Duration::from_millis(300);
/// So that one long pause of the program does not slow every later decode.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);
/// The time that a program gets to end by itself.
const GRACE: Duration = Duration::from_secs(1);
/// Far longer than a number; the rest of such a line is another wrong answer.
const ANSWER_BYTES: u64 = 4096;

pub enum Fault {
    /// Earlier scores may belong to other requests.
    SurplusLine(String),
    Other(String),
}

pub struct Batch {
    pub text: String,
    pub requests: usize,
    /// Whether the scores are used once this batch is answered.
    pub is_last: bool,
}

pub struct Server {
    process: Supervised,
    batches: Option<Sender<String>>,
    answers: Receiver<String>,
    pub log: File,
    has_answered: bool,
    /// The longest time between two answers of a batch.
    slowest: Duration,
}

impl Server {
    /// Each pipe gets a thread, so that neither side can block the other.
    pub fn start(command: &str, folder: &Path) -> Result<Self> {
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
        let mut input = process.child.stdin.take().expect("piped");
        let mut output = BufReader::new(process.child.stdout.take().expect("piped"));
        let (batches, to_send) = mpsc::channel::<String>();
        std::thread::Builder::new()
            .spawn(move || to_send.iter().try_for_each(|batch| input.write_all(batch.as_bytes())))?;
        let (received, answers) = mpsc::sync_channel(super::BATCH);
        std::thread::Builder::new().spawn(move || {
            let mut line = Vec::new();
            while output.by_ref().take(ANSWER_BYTES).read_until(b'\n', &mut line).is_ok_and(|read| read > 0) {
                let answer = String::from_utf8_lossy(&line).trim().to_owned();
                if !answer.is_empty() && received.send(answer).is_err() {
                    break;
                }
                line.clear();
            }
        })?;
        Ok(Self { process, batches: Some(batches), answers, log, has_answered: false, slowest: Duration::ZERO })
    }

    pub fn ask(&mut self, batch: Batch, timeout: Duration) -> std::result::Result<Vec<f64>, Fault> {
        self.expect_silence(Duration::ZERO)?;
        // If the program has gone, the closed answer channel says so below.
        let _ = self.batches.as_ref().map(|batches| batches.send(batch.text));
        let (mut scores, sent) = (Vec::with_capacity(batch.requests), Instant::now());
        while scores.len() < batch.requests {
            let began = Instant::now();
            scores.push(self.next_score(timeout, scores.len(), batch.requests).map_err(Fault::Other)?);
            // The first answer also waits for a model to load, or for the whole batch to be scored.
            if scores.len() > 1 {
                self.slowest = self.slowest.max(began.elapsed());
            }
        }
        // An answer that is still to come would come at the program's pace. Between batches the wait is kept to a
        // tenth of the work, since a surplus that it misses shows after the last.
        let pace = if batch.is_last || !self.has_answered {
            2 * self.slowest
        } else {
            (2 * self.slowest).min(sent.elapsed() / 10)
        };
        let least = if std::mem::replace(&mut self.has_answered, true) { SHORTEST_SILENCE } else { FIRST_SILENCE };
        self.expect_silence((least + pace).min(LONGEST_SILENCE)).map(|()| scores)
    }

    fn next_score(&mut self, timeout: Duration, answered: usize, asked: usize) -> std::result::Result<f64, String> {
        let progress = || format!("after {answered} of {asked} scores");
        match self.answers.recv_timeout(timeout) {
            Ok(answer) => (answer.parse().ok().filter(|&score| is_score(score)))
                .ok_or_else(|| format!("answered `{}`, which is not a finite number", excerpt(&answer))),
            Err(RecvTimeoutError::Timeout) => Err(format!(
                "was silent for {} s {}: it buffers its output, returned too few lines, or is slow",
                timeout.as_secs_f64(),
                progress()
            )),
            Err(RecvTimeoutError::Disconnected) => {
                let status = self.process.wait(Some(2 * GRACE)).ok().flatten();
                let describe = |status| process::describe_status(process::status_code(status));
                Err(format!("{} {}", status.map_or("closed its output".to_owned(), describe), progress()))
            }
        }
    }

    fn expect_silence(&mut self, wait: Duration) -> std::result::Result<(), Fault> {
        self.answers.recv_timeout(wait).map_or(Ok(()), |line| Err(Fault::SurplusLine(line)))
    }

    /// Closes the program's input and reads its output to the end, which finds a surplus number however late it comes.
    /// Other text there is a farewell, and has shifted nothing.
    pub fn finish(&mut self) -> std::result::Result<(), Fault> {
        self.batches.take();
        let deadline = Instant::now() + LONGEST_SILENCE;
        let next_line = || self.answers.recv_timeout(deadline.checked_duration_since(Instant::now())?).ok();
        let surplus = std::iter::from_fn(next_line).find(|line| line.parse::<f64>().is_ok());
        surplus.map_or(Ok(()), |line| Err(Fault::SurplusLine(line)))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.batches.take();
        let _ = self.process.wait(Some(GRACE));
    }
}
