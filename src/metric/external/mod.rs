//! A metric served by another program, with a cache so that nothing is scored twice.
//!
//! The program gets batches of requests, one a line, and answers each with a line: a score, or
//! additive statistics. `docs/metrics.md` describes the protocol for users.

mod cache;
mod protocol;
mod recheck;
mod server;

pub use protocol::Protocol;

use crate::exec::process;
use crate::text::external_tokenizer::ExternalTokenizer;
use crate::util::error::{Error, Result, excerpt};
use cache::Cache;
use recheck::{ProgramKey, Store};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use server::{Batch, Fault, Server};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use xxhash_rust::xxh3::xxh3_128;

/// Enough requests to keep a GPU busy, and few enough that a crash loses little.
const BATCH: usize = 256;

#[derive(Serialize)]
pub struct Request<'a> {
    pub source: &'a str,
    pub hypothesis: &'a str,
    pub references: &'a [String],
}

/// What is known of an external metric's program beside its command.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Program {
    /// Where it runs, if not in the host's folder for metrics.
    pub folder: Option<PathBuf>,
    /// A stamp of the files that its command names, once they have been looked at.
    pub files: Option<String>,
    /// Joins the command in naming its cache, and changes when those files do.
    pub version: String,
}

impl Program {
    fn cache_name(&self, command: &str) -> String {
        format!("{command}{}", self.version)
    }

    /// The finished `run` rests on the answers that this program gave under `command`, which are
    /// kept in `caches`. Whatever runs as `present`, a command in a folder, is held to them. Tells
    /// whether any can be asked again.
    pub fn rely_on_answers(
        &self,
        command: &str,
        caches: &Path,
        run: &Path,
        present: &ProgramKey,
    ) -> bool {
        recheck::rely_on(
            present,
            &cache::sample_file(caches, &self.cache_name(command)),
            run,
        )
    }
}

/// Where the programs that take part in scoring run.
pub struct Host {
    pub filter_folder: PathBuf,
    pub metric_folder: PathBuf,
    /// By the name of their metric.
    pub programs: BTreeMap<String, Program>,
    /// By their name.
    pub tokenizers: BTreeMap<String, ExternalTokenizer>,
    /// The folder in which external metrics' answers are kept.
    pub caches: Option<PathBuf>,
    /// How long an external metric may stay silent.
    pub timeout: Duration,
}

impl Default for Host {
    fn default() -> Self {
        Self {
            filter_folder: ".".into(),
            metric_folder: ".".into(),
            programs: BTreeMap::new(),
            tokenizers: BTreeMap::new(),
            caches: None,
            timeout: Duration::MAX,
        }
    }
}

pub struct ExternalMetric {
    name: String,
    command: String,
    pub protocol: Protocol,
    folder: PathBuf,
    timeout: Duration,
    cache: Cache,
    server: Option<Server>,
}

impl ExternalMetric {
    pub fn new(name: &str, command: &str, protocol: Protocol, host: &Host) -> Result<Self> {
        let program = host.programs.get(name).cloned().unwrap_or_default();
        let open = |folder: &PathBuf| {
            Cache::open(folder, &program.cache_name(command), protocol.numbers())
        };
        let cache = host
            .caches
            .as_ref()
            .map(open)
            .transpose()?
            .unwrap_or(Cache::in_memory(protocol.numbers()));
        let name = name.to_owned();
        let command = command.to_owned();
        let folder = program.folder.unwrap_or(host.metric_folder.clone());
        Ok(Self {
            name,
            command,
            protocol,
            folder,
            timeout: host.timeout,
            cache,
            server: None,
        })
    }

    /// The answers, one after another.
    pub fn score(&mut self, requests: &[Request]) -> Result<Vec<f64>> {
        let keys: Vec<u128> = requests
            .iter()
            .map(|request| xxh3_128(self.protocol.line(request).as_bytes()))
            .collect();
        self.recheck(requests, &keys)?;
        let mut asked = FxHashSet::default();
        let unknown: Vec<usize> = (0..keys.len())
            .filter(|&at| self.cache.get(keys[at]).is_none() && asked.insert(keys[at]))
            .collect();
        for batch in unknown.chunks(BATCH) {
            let lines: Vec<String> = batch
                .iter()
                .map(|&at| self.protocol.line(&requests[at]))
                .collect();
            let text = lines.concat() + self.protocol.end_of_batch();
            let numbers = self.protocol.numbers();
            let answers = self.ask(Batch {
                text,
                requests: batch.len(),
                numbers,
                is_last: batch.last() == unknown.last(),
            })?;
            self.cross_check(&answers)?;
            if let Some((path, sample)) = self
                .cache
                .sample
                .as_mut()
                .filter(|(_, sample)| !sample.is_full())
            {
                sample.fill(lines.into_iter().zip(answers.chunks(numbers)).collect());
                sample.write(path)?;
            }
            self.cache.add(
                &batch.iter().map(|&at| keys[at]).collect::<Vec<_>>(),
                &answers,
            )?;
        }
        Ok(keys
            .iter()
            .flat_map(|&key| self.cache.get(key).expect("known or just answered"))
            .copied()
            .collect())
    }

    /// Holds the program to its stored answers, if these requests would bring old and new ones
    /// together.
    fn recheck(&mut self, requests: &[Request], keys: &[u128]) -> Result<()> {
        let has_new_requests = keys.iter().any(|&key| self.cache.get(key).is_none());
        let mut stored = self.cache.sample.clone();
        // A cache of an earlier release has no sample, so the requests that it answers now serve as
        // one.
        if let Some((_, sample)) = stored.as_mut().filter(|(_, sample)| sample.is_empty()) {
            let known = requests
                .iter()
                .zip(keys)
                .filter_map(|(request, &key)| Some((request, self.cache.get(key)?)));
            sample.fill(
                known
                    .take(BATCH)
                    .map(|(request, answer)| (self.protocol.line(request), answer))
                    .collect(),
            );
        }
        let store = stored.as_ref().map(|(path, sample)| Store { path, sample });
        let name = self.name.clone();
        let program = (self.command.clone(), self.folder.clone());
        let mut ask = |lines: &[String], numbers: usize| {
            let text = lines.concat() + self.protocol.end_of_batch();
            self.ask(Batch {
                text,
                requests: lines.len(),
                numbers,
                is_last: true,
            })
        };
        if recheck::before_use(&name, &program, store, has_new_requests, &mut ask)? {
            self.cache.clear()?;
            // Every answer is new from here on.
            return self.recheck(requests, keys);
        }
        Ok(())
    }

    /// Refuses a program that scores a sum otherwise than pmo does, as another version of it might.
    fn cross_check(&mut self, answers: &[f64]) -> Result<()> {
        let Some((text, expected)) = self.protocol.cross_check(answers) else {
            return Ok(());
        };
        match self.ask(Batch {
            text,
            requests: 1,
            numbers: 1,
            is_last: false,
        })?[0]
        {
            score if (score - expected).abs() < 1e-9 => Ok(()),
            score => self.fail(Fault::Other(format!(
                "gives {score} for statistics that pmo's formula scores {expected}"
            ))),
        }
    }

    fn ask(&mut self, batch: Batch) -> Result<Vec<f64>> {
        let server = match &mut self.server {
            Some(server) => server,
            empty => empty.insert(Server::start(&self.command, &self.folder)?),
        };
        server
            .ask(batch, self.timeout)
            .or_else(|fault| self.fail(fault))
    }

    /// With no folder for its answers it serves a stream, whose memory must not grow.
    pub fn forget_unstored(&mut self) {
        if !self.cache.is_stored() {
            self.cache = Cache::in_memory(self.protocol.numbers());
        }
    }

    /// Ends the program, and refuses if it had a score left over. A later request starts it again.
    pub fn finish(&mut self) -> Result<()> {
        self.server
            .as_mut()
            .map_or(Ok(()), Server::finish)
            .or_else(|fault| self.fail(fault))?;
        self.server = None;
        Ok(())
    }

    fn fail<T>(&mut self, fault: Fault) -> Result<T> {
        let problem = match fault {
            Fault::SurplusLine(line) => {
                self.cache.clear()?;
                format!(
                    "wrote more lines than it got requests, so its scores are dropped; one too \
                     many is `{}`",
                    excerpt(&line)
                )
            }
            Fault::Other(problem) => problem,
        };
        Err(
            Error::new(format!("the external metric `{}` {problem}", self.name))
                .detail(format!("its command: {}", self.command))
                .detail(
                    self.server
                        .take()
                        .map(|mut server| process::tail(&mut server.process.log))
                        .unwrap_or_default(),
                )
                .remedy(self.protocol.remedy()),
        )
    }
}
