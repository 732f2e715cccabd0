//! A metric served by another program, with a cache so that nothing is scored twice.
//!
//! The program gets one JSON object a line and an empty line after each batch, and answers with one
//! number a line. `docs/metrics.md` describes the protocol for users.

mod cache;
mod server;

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
    folder: PathBuf,
    timeout: Duration,
    cache: Cache,
    server: Option<Server>,
}

impl ExternalMetric {
    pub fn new(name: &str, command: &str, host: &Host) -> Result<Self> {
        let program = host.programs.get(name).cloned().unwrap_or_default();
        let open = |folder: &PathBuf| Cache::open(folder, &format!("{command}{}", program.version));
        let cache = host.caches.as_ref().map(open).transpose()?.unwrap_or_default();
        let (name, command, folder) =
            (name.to_owned(), command.to_owned(), program.folder.unwrap_or(host.metric_folder.clone()));
        Ok(Self { name, command, folder, timeout: host.timeout, cache, server: None })
    }

    pub fn score(&mut self, requests: &[Request]) -> Result<Vec<f64>> {
        let line = |request: &Request| serde_json::to_string(request).expect("requests are plain text") + "\n";
        let keys: Vec<u128> = requests.iter().map(|request| xxh3_128(line(request).as_bytes())).collect();
        let mut asked = FxHashSet::default();
        let unknown: Vec<usize> =
            (0..keys.len()).filter(|&at| self.cache.get(keys[at]).is_none() && asked.insert(keys[at])).collect();
        for batch in unknown.chunks(BATCH) {
            let text = batch.iter().map(|&at| line(&requests[at])).collect::<String>() + "\n";
            let scores = self.ask(Batch { text, requests: batch.len(), is_last: batch.last() == unknown.last() })?;
            self.cache.add(&batch.iter().map(|&at| keys[at]).zip(scores).collect::<Vec<_>>())?;
        }
        Ok(keys.iter().map(|&key| self.cache.get(key).expect("known or just answered")).collect())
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
            self.cache = Cache::default();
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
            .remedy("it must print one number for each JSON line, none for an empty line, and flush at each empty line; --external-timeout gives it longer"))
    }
}
