//! A metric served by another program, with a cache so that nothing is scored twice.
//!
//! The program gets one JSON object a line and an empty line after each batch, and answers with one
//! number a line. `docs/rerank.md` describes the protocol for users.

use crate::exec::process::{self, Supervised};
use crate::util::error::{Error, InFile, Result, excerpt};
use crate::util::files;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

const BATCH: usize = 256;
/// A request's hash and its score.
const RECORD_BYTES: usize = 16 + 8;
/// How long a program must stay silent after its first batch, beyond its slowest pace within it.
/// One line too many would shift every later score, and a program that writes one does so from the start.
const FIRST_SURPLUS_WAIT: Duration = Duration::from_millis(300);
const LONGEST_SURPLUS_WAIT: Duration = Duration::from_secs(10);
const SURPLUS_WAIT: Duration = Duration::from_millis(2);

#[derive(Serialize)]
pub struct Request<'a> {
    source: &'a str,
    hypothesis: &'a str,
    references: &'a [String],
}

impl<'a> From<(&'a str, &'a str, &'a [String])> for Request<'a> {
    fn from((source, hypothesis, references): (&'a str, &'a str, &'a [String])) -> Self {
        Self { source, hypothesis, references }
    }
}

/// Where the programs that take part in scoring run.
pub struct Host {
    pub filter_folder: PathBuf,
    pub metric_folder: PathBuf,
    /// The folder in which external metrics' answers are kept.
    pub caches: Option<PathBuf>,
    /// How long an external metric may stay silent.
    pub timeout: Duration,
}

impl Default for Host {
    fn default() -> Self {
        Self { filter_folder: ".".into(), metric_folder: ".".into(), caches: None, timeout: Duration::MAX }
    }
}

pub struct ExternalMetric {
    name: String,
    command: String,
    folder: PathBuf,
    timeout: Duration,
    known: FxHashMap<u128, f64>,
    cache: Option<PathBuf>,
    server: Option<Server>,
}

impl ExternalMetric {
    pub fn new(name: &str, command: &str, host: &Host) -> Result<Self> {
        // Another command may be another model, whose scores must not mix with these.
        let file_name = format!("metric-{:016x}.bin", xxh3_64(command.as_bytes()));
        let (cache, mut known) = (host.caches.as_ref().map(|caches| caches.join(file_name)), FxHashMap::default());
        if let Some(path) = cache.as_ref().filter(|path| path.exists()) {
            for record in std::fs::read(path).in_file(path)?.as_chunks::<RECORD_BYTES>().0 {
                let (key, score) = record.split_at(16);
                let entry =
                    key.try_into().map(u128::from_le_bytes).ok().zip(score.try_into().map(f64::from_le_bytes).ok());
                known.extend(entry);
            }
        }
        let (name, command, folder) = (name.to_owned(), command.to_owned(), host.metric_folder.clone());
        Ok(Self { name, command, folder, timeout: host.timeout, known, cache, server: None })
    }

    pub fn score(&mut self, requests: &[Request]) -> Result<Vec<f64>> {
        let line = |request: &Request| serde_json::to_string(request).expect("requests are plain text") + "\n";
        let keys: Vec<u128> = requests.iter().map(|request| xxh3_128(line(request).as_bytes())).collect();
        let mut asked = FxHashSet::default();
        let unknown: Vec<usize> =
            (0..keys.len()).filter(|&at| !self.known.contains_key(&keys[at]) && asked.insert(keys[at])).collect();
        for batch in unknown.chunks(BATCH) {
            let scores =
                self.ask(batch.iter().map(|&at| line(&requests[at])).collect::<String>() + "\n", batch.len())?;
            self.remember(batch.iter().map(|&at| keys[at]).zip(scores).collect())?;
        }
        Ok(keys.iter().map(|key| self.known[key]).collect())
    }

    fn remember(&mut self, scores: Vec<(u128, f64)>) -> Result<()> {
        if let Some(path) = &self.cache {
            let bytes: Vec<u8> = scores
                .iter()
                .flat_map(|(key, score)| key.to_le_bytes().into_iter().chain(score.to_le_bytes()))
                .collect();
            let mut file = File::options().create(true).append(true).open(path).in_file(path)?;
            // A killed run may have left part of a record.
            let length = file.metadata().in_file(path)?.len();
            file.set_len(length - length % RECORD_BYTES as u64).and_then(|()| file.write_all(&bytes)).in_file(path)?;
        }
        self.known.extend(scores);
        Ok(())
    }

    fn ask(&mut self, batch: String, count: usize) -> Result<Vec<f64>> {
        let server = match &mut self.server {
            Some(server) => server,
            empty => empty.insert(Server::start(&self.command, &self.folder)?),
        };
        let outcome = server.ask(batch, count, self.timeout);
        if let Some(path) = self.cache.as_ref().filter(|_| server.is_out_of_step) {
            files::remove(path)?;
        }
        outcome.map_err(|problem| {
            Error::new(format!("the external metric `{}` {problem}", self.name))
                .detail(format!("its command: {}", self.command))
                .detail(process::tail(&mut server.log))
                .remedy("it must print one number for each JSON line, none for an empty line, and flush at each empty line; --external-timeout gives it longer")
        })
    }
}

struct Server {
    process: Supervised,
    batches: Option<Sender<String>>,
    answers: Receiver<String>,
    log: File,
    has_answered: bool,
    /// It wrote too many lines, so earlier scores may belong to other requests.
    is_out_of_step: bool,
}

impl Server {
    /// A thread on each pipe, so that neither side can block the other.
    fn start(command: &str, folder: &Path) -> Result<Self> {
        let log = tempfile::tempfile()?;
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
        std::thread::spawn(move || to_send.iter().try_for_each(|batch| input.write_all(batch.as_bytes())));
        let (received, answers) = mpsc::sync_channel(BATCH);
        std::thread::spawn(move || {
            let mut line = Vec::new();
            while output.by_ref().take(4096).read_until(b'\n', &mut line).is_ok_and(|read| read > 0) {
                let answer = String::from_utf8_lossy(&line).trim().to_owned();
                if !answer.is_empty() && received.send(answer).is_err() {
                    break;
                }
                line.clear();
            }
        });
        Ok(Self { process, batches: Some(batches), answers, log, has_answered: false, is_out_of_step: false })
    }

    fn ask(&mut self, batch: String, count: usize, timeout: Duration) -> std::result::Result<Vec<f64>, String> {
        self.expect_silence(Duration::ZERO)?;
        // If the program has gone, the closed answer channel says so below.
        let _ = self.batches.as_ref().map(|batches| batches.send(batch));
        let (mut scores, mut slowest) = (Vec::with_capacity(count), Duration::ZERO);
        while scores.len() < count {
            let began = Instant::now();
            let progress = format!("after {} of {count} scores", scores.len());
            match self.answers.recv_timeout(timeout) {
                Ok(answer) => match answer.parse::<f64>() {
                    Ok(score) if score.abs() < 1e15 => scores.push(score),
                    _ => return Err(format!("answered `{}`, which is not a finite number", excerpt(&answer))),
                },
                Err(RecvTimeoutError::Timeout) => {
                    return Err(format!(
                        "was silent for {} s {progress}: it buffers its output, returned too few lines, or is slow",
                        timeout.as_secs_f64()
                    ));
                }
                Err(RecvTimeoutError::Disconnected) => {
                    let status = self.process.wait(Some(Duration::from_secs(2))).ok().flatten();
                    let ending = status.map_or("closed its output".to_owned(), |status| {
                        process::describe_status(process::status_code(status))
                    });
                    return Err(format!("{ending} {progress}"));
                }
            }
            // The first answer also waits for a model to load.
            if scores.len() > 1 {
                slowest = slowest.max(began.elapsed());
            }
        }
        let first_wait = (FIRST_SURPLUS_WAIT + 2 * slowest).min(LONGEST_SURPLUS_WAIT);
        let has_answered = std::mem::replace(&mut self.has_answered, true);
        self.expect_silence(if has_answered { SURPLUS_WAIT } else { first_wait }).map(|()| scores)
    }

    fn expect_silence(&mut self, wait: Duration) -> std::result::Result<(), String> {
        let Ok(line) = self.answers.recv_timeout(wait) else { return Ok(()) };
        self.is_out_of_step = true;
        Err(format!("wrote more lines than it got requests; one too many is `{}`", excerpt(&line)))
    }
}

impl Drop for Server {
    /// Closes the program's input and gives it a moment to end by itself.
    fn drop(&mut self) {
        self.batches.take();
        let _ = self.process.wait(Some(Duration::from_secs(1)));
    }
}
