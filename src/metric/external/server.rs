//! This file runs the program of an external metric, and reads its answers.
//!
//! Answers carry no id, so one line too many would shift every later score. It shows only as a line
//! that comes when none is due: pmo listens for one after each batch, and again until the program
//! ends.

use super::cache::is_score;
use crate::exec::piped::Piped;
use crate::util::error::{Result, excerpt};
use crate::util::progress::Progress;
use std::path::Path;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

/// Lines that were written together arrive within this time.
const SHORTEST_SILENCE: Duration = Duration::from_millis(2);
/// pmo listens this long after the first batch, since a program that writes too much usually does
/// so from the start.
const FIRST_SILENCE: Duration = Duration::from_millis(300);
/// pmo never listens for longer than this, so that one long pause of the program does not slow
/// every later decode.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);
/// A line is cut at this length, which no real answer reaches. The rest of the line is read as
/// another wrong answer.
const ANSWER_BYTES: u64 = 4096;
/// A program prints this line before its first answer to say that it takes groups of requests.
const GROUPS_GREETING: &str = "groups";

pub enum Fault {
    /// The program wrote a line too many, so earlier scores may belong to other requests.
    SurplusLine(String),
    Other(String),
}

pub struct RequestBatch {
    pub text: String,
    pub requests: usize,
    /// Each answer has this many numbers.
    pub numbers: usize,
    /// This is set if the scores will be used as soon as this batch is answered.
    pub is_last: bool,
}

fn parse_answer(answer: &str, count: usize) -> std::result::Result<Vec<f64>, String> {
    let numbers: Option<Vec<f64>> = answer
        .split_whitespace()
        .map(|word| word.parse().ok().filter(|&number| is_score(number)))
        .collect();
    let wanted = match numbers {
        Some(numbers) if numbers.len() == count => return Ok(numbers),
        Some(_) if count == 1 => {
            "a finite number; several are statistics, which need --external-score".to_owned()
        }
        _ if count == 1 => "a finite number".to_owned(),
        _ => format!("{count} finite numbers"),
    };
    Err(format!(
        "answered `{}`, which is not {wanted}",
        excerpt(answer)
    ))
}

pub struct Server {
    pub process: Piped<String>,
    has_answered: bool,
    takes_groups: bool,
    /// This is the longest time so far between two answers of one batch.
    slowest: Duration,
}

impl Server {
    pub fn start(command: &str, folder: &Path) -> Result<Self> {
        let read = |line: &[u8]| {
            Some(String::from_utf8_lossy(line).trim().to_owned()).filter(|line| !line.is_empty())
        };
        let process = Piped::start(command, folder, ANSWER_BYTES, read)?;
        Ok(Self {
            process,
            has_answered: false,
            takes_groups: false,
            slowest: Duration::ZERO,
        })
    }

    pub fn takes_groups(&self) -> bool {
        self.takes_groups
    }

    pub fn ask(
        &mut self,
        batch: RequestBatch,
        timeout: Duration,
        progress: Option<&Progress>,
    ) -> std::result::Result<Vec<f64>, Fault> {
        self.expect_silence(Duration::ZERO)?;
        self.process.send(batch.text);
        let mut scores = Vec::with_capacity(batch.requests);
        let sent = Instant::now();
        for answered in 0..batch.requests {
            let began = Instant::now();
            let mut answer = self.next_answer(timeout, answered, batch.requests)?;
            if answer == GROUPS_GREETING && answered == 0 && !self.has_answered {
                self.takes_groups = true;
                answer = self.next_answer(timeout, answered, batch.requests)?;
            }
            scores.extend(parse_answer(&answer, batch.numbers).map_err(Fault::Other)?);
            if let Some(progress) = progress {
                progress.advance(1);
            }
            // The first answer also waits for a model to load, or for the whole batch to be scored.
            if answered > 0 {
                self.slowest = self.slowest.max(began.elapsed());
            }
        }
        // A surplus line would come at the pace of the other answers. Between batches the wait for
        // one is at most a tenth of the batch's time, since a line that is missed now still shows
        // after the last batch. A group is answered in parts, between which there are long pauses
        // that say nothing of when a line would come.
        let pace = if (batch.is_last || !self.has_answered) && !self.takes_groups {
            2 * self.slowest
        } else {
            (2 * self.slowest).min(sent.elapsed() / 10)
        };
        let least = if self.has_answered {
            SHORTEST_SILENCE
        } else {
            FIRST_SILENCE
        };
        self.has_answered = true;
        self.expect_silence((least + pace).min(LONGEST_SILENCE))?;
        Ok(scores)
    }

    fn next_answer(
        &mut self,
        timeout: Duration,
        answered: usize,
        asked: usize,
    ) -> std::result::Result<String, Fault> {
        let progress = || format!("after {answered} of {asked} scores");
        let problem = match self.process.answers.recv_timeout(timeout) {
            Ok(answer) => return Ok(answer),
            Err(RecvTimeoutError::Timeout) => format!(
                "was silent for {} s {}: it buffers its output, returned too few lines, or is slow",
                timeout.as_secs_f64(),
                progress()
            ),
            Err(RecvTimeoutError::Disconnected) => {
                format!("{} {}", self.process.describe_end(), progress())
            }
        };
        Err(Fault::Other(problem))
    }

    pub fn expect_silence(&mut self, wait: Duration) -> std::result::Result<(), Fault> {
        match self.process.answers.recv_timeout(wait) {
            Ok(line) => Err(Fault::SurplusLine(line)),
            Err(_) => Ok(()),
        }
    }

    /// Closes the program's input and reads its output to the end, which finds a surplus number
    /// however late it comes. Other text there is ignored, since it has shifted no score.
    pub fn finish(&mut self) -> std::result::Result<(), Fault> {
        self.process.close_input();
        let deadline = Instant::now() + LONGEST_SILENCE;
        while let Some(wait) = deadline.checked_duration_since(Instant::now())
            && let Ok(line) = self.process.answers.recv_timeout(wait)
        {
            if line
                .split_whitespace()
                .all(|word| word.parse::<f64>().is_ok())
            {
                return Err(Fault::SurplusLine(line));
            }
        }
        Ok(())
    }
}
