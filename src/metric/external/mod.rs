//! A metric served by another program, with a cache so that nothing is scored twice.
//!
//! The program gets batches of requests, one a line, and answers each with a line: a score, or additive
//! statistics. `docs/metrics.md` describes the protocol for users.

mod cache;
mod protocol;
mod server;

pub use protocol::Protocol;

use crate::exec::process;
use crate::text::external_tokenizer::ExternalTokenizer;
use crate::util::error::{Error, Result, excerpt};
use cache::Cache;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use server::{Batch, Fault, Server};
use std::collections::BTreeMap;
use std::path::PathBuf;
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
        let open = |folder: &PathBuf| Cache::open(folder, &format!("{command}{}", program.version), protocol.numbers());
        let cache = host.caches.as_ref().map(open).transpose()?.unwrap_or(Cache::in_memory(protocol.numbers()));
        let (name, command, folder) =
            (name.to_owned(), command.to_owned(), program.folder.unwrap_or(host.metric_folder.clone()));
        Ok(Self { name, command, protocol, folder, timeout: host.timeout, cache, server: None })
    }

    /// The answers, one after another.
    pub fn score(&mut self, requests: &[Request]) -> Result<Vec<f64>> {
        let keys: Vec<u128> = requests.iter().map(|request| xxh3_128(self.protocol.line(request).as_bytes())).collect();
        let mut asked = FxHashSet::default();
        let unknown: Vec<usize> =
            (0..keys.len()).filter(|&at| self.cache.get(keys[at]).is_none() && asked.insert(keys[at])).collect();
        for batch in unknown.chunks(BATCH) {
            let lines: String = batch.iter().map(|&at| self.protocol.line(&requests[at])).collect();
            let (text, numbers) = (lines + self.protocol.end_of_batch(), self.protocol.numbers());
            let answers =
                self.ask(Batch { text, requests: batch.len(), numbers, is_last: batch.last() == unknown.last() })?;
            self.cross_check(&answers)?;
            self.cache.add(&batch.iter().map(|&at| keys[at]).collect::<Vec<_>>(), &answers)?;
        }
        Ok(keys.iter().flat_map(|&key| self.cache.get(key).expect("known or just answered")).copied().collect())
    }

    /// Refuses a program that scores a sum otherwise than pmo does, as another version of it might.
    fn cross_check(&mut self, answers: &[f64]) -> Result<()> {
        let Some((text, expected)) = self.protocol.cross_check(answers) else { return Ok(()) };
        match self.ask(Batch { text, requests: 1, numbers: 1, is_last: false })?[0] {
            score if (score - expected).abs() < 1e-9 => Ok(()),
            score => {
                self.fail(Fault::Other(format!("gives {score} for statistics that pmo's formula scores {expected}")))
            }
        }
    }

    fn ask(&mut self, batch: Batch) -> Result<Vec<f64>> {
        let server = match &mut self.server {
            Some(server) => server,
            empty => empty.insert(Server::start(&self.command, &self.folder)?),
        };
        server.ask(batch, self.timeout).or_else(|fault| self.fail(fault))
    }

    /// With no folder for its answers it serves a stream, whose memory must not grow.
    pub fn forget_unstored(&mut self) {
        if !self.cache.is_stored() {
            self.cache = Cache::in_memory(self.protocol.numbers());
        }
    }

    /// Ends the program, and refuses if it had a score left over. A later request starts it again.
    pub fn finish(&mut self) -> Result<()> {
        self.server.as_mut().map_or(Ok(()), Server::finish).or_else(|fault| self.fail(fault))?;
        self.server = None;
        Ok(())
    }

    fn fail<T>(&mut self, fault: Fault) -> Result<T> {
        let problem = match fault {
            Fault::SurplusLine(line) => {
                self.cache.clear()?;
                format!(
                    "wrote more lines than it got requests, so its scores are dropped; one too many is `{}`",
                    excerpt(&line)
                )
            }
            Fault::Other(problem) => problem,
        };
        Err(Error::new(format!("the external metric `{}` {problem}", self.name))
            .detail(format!("its command: {}", self.command))
            .detail(self.server.take().map(|mut server| process::tail(&mut server.process.log)).unwrap_or_default())
            .remedy(self.protocol.remedy()))
    }
}
