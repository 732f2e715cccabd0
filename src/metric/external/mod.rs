//! This module gets a metric's values from another program, and keeps a cache so that nothing is
//! scored twice.
//!
//! The program gets batches of requests, one a line, and answers each with a line: a score, or
//! additive statistics. `docs/metrics.md` describes the protocol for users.

mod cache;
mod host;
mod migrate;
mod protocol;
mod recheck;
mod server;

pub use host::{Host, MetricProgram};
pub use protocol::{MetricProtocol, ScoreRequest};

use crate::exec::process;
use crate::util::error::{Error, Result, excerpt};
use cache::Cache;
use recheck::AnswerStore;
use rustc_hash::FxHashSet;
use server::{Fault, RequestBatch, Server};
use std::path::PathBuf;
use std::time::Duration;
use xxhash_rust::xxh3::xxh3_128;

/// A batch has enough requests to keep a GPU busy, and few enough that a crash loses little.
const BATCH: usize = 256;

pub struct ExternalMetric {
    name: String,
    command: String,
    pub protocol: MetricProtocol,
    folder: PathBuf,
    timeout: Duration,
    cache: Cache,
    server: Option<Server>,
}

impl ExternalMetric {
    pub fn new(name: &str, command: &str, protocol: MetricProtocol, host: &Host) -> Result<Self> {
        let program = host.programs.get(name).cloned().unwrap_or_default();
        let cache = match &host.caches {
            Some(folder) => Cache::open(folder, &program.cache_name(command), protocol.numbers())?,
            None => Cache::in_memory(protocol.numbers()),
        };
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

    /// Returns the numbers of all answers, in the order of the requests. The program is asked only
    /// what the cache does not know.
    pub fn score(&mut self, requests: &[ScoreRequest]) -> Result<Vec<f64>> {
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
            let answers = self.ask(RequestBatch {
                text,
                requests: batch.len(),
                numbers,
                is_last: batch.last() == unknown.last(),
            })?;
            self.cross_check(&answers)?;
            if let Some((path, sample)) = &mut self.cache.sample
                && !sample.is_full()
            {
                sample.fill(lines.into_iter().zip(answers.chunks(numbers)).collect());
                sample.write(path)?;
            }
            let answered: Vec<u128> = batch.iter().map(|&at| keys[at]).collect();
            self.cache.add(&answered, &answers)?;
        }
        Ok(keys
            .iter()
            .flat_map(|&key| self.cache.get(key).expect("known or just answered"))
            .copied()
            .collect())
    }

    /// Checks that the program still gives its stored answers, if these requests would mix old
    /// answers with new ones.
    fn recheck(&mut self, requests: &[ScoreRequest], keys: &[u128]) -> Result<()> {
        let has_new_requests = keys.iter().any(|&key| self.cache.get(key).is_none());
        let mut stored = self.cache.sample.clone();
        // If the cache's sample is missing or damaged, the requests that the cache can answer now
        // serve as one.
        if let Some((_, sample)) = &mut stored
            && sample.is_empty()
        {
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
        let store = stored
            .as_ref()
            .map(|(path, sample)| AnswerStore { path, sample });
        let name = self.name.clone();
        let program = (self.command.clone(), self.folder.clone());
        let mut ask = |lines: &[String], numbers: usize| {
            let text = lines.concat() + self.protocol.end_of_batch();
            self.ask(RequestBatch {
                text,
                requests: lines.len(),
                numbers,
                is_last: true,
            })
        };
        if recheck::before_use(&name, &program, store, has_new_requests, &mut ask)? {
            self.cache.clear()?;
            // The cache is now empty, so the check is repeated with every request counting as new.
            return self.recheck(requests, keys);
        }
        Ok(())
    }

    /// Asks the program to score the sum of these answers, and refuses if pmo's own formula gives
    /// another score. That could happen with another version of the program.
    fn cross_check(&mut self, answers: &[f64]) -> Result<()> {
        let Some((text, expected)) = self.protocol.cross_check(answers) else {
            return Ok(());
        };
        let batch = RequestBatch {
            text,
            requests: 1,
            numbers: 1,
            is_last: false,
        };
        let score = self.ask(batch)?[0];
        if (score - expected).abs() < 1e-9 {
            return Ok(());
        }
        let problem = format!("gives {score} for statistics that pmo's formula scores {expected}");
        self.fail(Fault::Other(problem))
    }

    fn ask(&mut self, batch: RequestBatch) -> Result<Vec<f64>> {
        let server = match &mut self.server {
            Some(server) => server,
            empty => empty.insert(Server::start(&self.command, &self.folder)?),
        };
        server
            .ask(batch, self.timeout)
            .or_else(|fault| self.fail(fault))
    }

    /// Forgets the answers that are kept only in memory. A metric with no folder for its answers
    /// serves a stream, whose memory must not grow.
    pub fn forget_unstored(&mut self) {
        if !self.cache.is_stored() {
            self.cache = Cache::in_memory(self.protocol.numbers());
        }
    }

    /// Ends the program, and refuses if it had a score left over. A later request starts it again.
    pub fn finish(&mut self) -> Result<()> {
        if let Some(server) = &mut self.server
            && let Err(fault) = server.finish()
        {
            return self.fail(fault);
        }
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
        let log = match self.server.take() {
            Some(mut server) => process::tail(&mut server.process.log),
            None => String::new(),
        };
        Err(
            Error::new(format!("the external metric `{}` {problem}", self.name))
                .detail(format!("its command: {}", self.command))
                .detail(log)
                .remedy(self.protocol.remedy()),
        )
    }
}
