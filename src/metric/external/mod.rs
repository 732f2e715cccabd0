//! This module gets a metric's values from another program, and keeps them so that nothing is
//! scored twice.
//!
//! The program gets batches of requests, and answers each with a line: a score, or additive
//! statistics. `docs/metrics.md` describes the protocol for users. An answer is looked for in the
//! scorer's own cache, which a run stores, then among those that other scorers of this command have
//! got, and then in the user's cache. Only after that is the program asked.

mod batches;
mod cache;
mod host;
mod migrate;
mod program;
mod protocol;
mod recheck;
mod server;
mod sharing;
mod user_cache;

pub use host::{Host, MetricProgram};
pub use protocol::{MetricProtocol, ScoreRequest};
pub use sharing::ProgramHold;

use crate::util::error::Result;
use batches::BATCH;
use cache::Cache;
use program::RunningProgram;
use recheck::{AnswerStore, ProgramKey};
use rustc_hash::FxHashSet;
use sharing::SharedProgram;
use xxhash_rust::xxh3::xxh3_128;

/// This holds requests, each with the hash under which its answer is kept.
#[derive(Default)]
struct KeyedRequests<'a> {
    requests: Vec<ScoreRequest<'a>>,
    keys: Vec<u128>,
}

impl<'a> KeyedRequests<'a> {
    fn push(&mut self, request: ScoreRequest<'a>, key: u128) {
        self.requests.push(request);
        self.keys.push(key);
    }
}

pub struct ExternalMetric {
    name: String,
    key: ProgramKey,
    pub protocol: MetricProtocol,
    cache: Cache,
    program: SharedProgram,
}

impl ExternalMetric {
    pub fn new(name: &str, command: &str, protocol: MetricProtocol, host: &Host) -> Result<Self> {
        let declared = host.programs.get(name).cloned().unwrap_or_default();
        let width = protocol.numbers();
        let cache = match &host.caches {
            Some(folder) => Cache::open(folder, &declared.cache_name(command), width)?,
            None => Cache::in_memory(width),
        };
        let folder = declared.folder.unwrap_or(host.metric_folder.clone());
        let key = (command.to_owned(), folder);
        let program = SharedProgram::find((key.clone(), width), || {
            RunningProgram::new(name, key.clone(), protocol.clone(), host.timeout)
        });
        Ok(Self {
            name: name.to_owned(),
            key,
            protocol,
            cache,
            program,
        })
    }

    /// Returns the numbers of all answers, in the order of the requests. The program is asked only
    /// what no cache knows. A sentence's requests should follow one another, so that it gets them
    /// together.
    pub fn score(&mut self, requests: &[ScoreRequest]) -> Result<Vec<f64>> {
        let keys: Vec<u128> = requests
            .iter()
            .map(|request| xxh3_128(self.protocol.line(request).as_bytes()))
            .collect();
        self.recheck(requests, &keys)?;
        let mut seen = FxHashSet::default();
        let mut unknown = KeyedRequests::default();
        for (&request, &key) in requests.iter().zip(&keys) {
            if self.cache.get(key).is_none() && seen.insert(key) {
                unknown.push(request, key);
            }
        }
        if !unknown.keys.is_empty() {
            self.fetch(&unknown)?;
        }
        Ok(keys
            .iter()
            .flat_map(|&key| self.cache.get(key).expect("known or just answered"))
            .copied()
            .collect())
    }

    /// Brings the answers to these requests into this scorer's cache. Those that another cache has
    /// are copied, so that a run directory is whole by itself.
    fn fetch(&mut self, unknown: &KeyedRequests) -> Result<()> {
        let shared = self.program.clone();
        let mut program = shared.lock();
        program.stores.extend(self.cache.files());
        let mut recalled = KeyedRequests::default();
        let mut recalled_answers = Vec::new();
        let mut missing = KeyedRequests::default();
        let found = program.recall(&unknown.requests, &unknown.keys)?;
        for (at, answer) in found.into_iter().enumerate() {
            if let Some(answer) = answer {
                recalled.push(unknown.requests[at], unknown.keys[at]);
                recalled_answers.extend(answer);
            } else {
                missing.push(unknown.requests[at], unknown.keys[at]);
            }
        }
        if !recalled.keys.is_empty() {
            self.store(&recalled, 0, &recalled_answers)?;
        }
        program.compute(&missing.requests, &missing.keys, |first, answers| {
            self.store(&missing, first, answers)
        })
    }

    /// Stores answers to the requests from position `first` on.
    fn store(&mut self, asked: &KeyedRequests, first: usize, answers: &[f64]) -> Result<()> {
        let width = self.protocol.numbers();
        if let Some((path, sample)) = &mut self.cache.sample
            && !sample.is_full()
        {
            let requests = asked.requests[first..].iter().take(BATCH);
            let lines = requests.map(|request| self.protocol.line(request));
            sample.fill(lines.zip(answers.chunks(width)).collect());
            sample.write(path)?;
        }
        let keys = &asked.keys[first..first + answers.len() / width];
        self.cache.add(keys, answers)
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
        let mut ask =
            |lines: &[String], numbers: usize| self.program.lock().ask_lines(lines, numbers);
        if recheck::before_use(&self.name, &self.key, store, has_new_requests, &mut ask)? {
            self.cache.clear()?;
            // The cache is now empty, so the check is repeated with every request counting as new.
            return self.recheck(requests, keys);
        }
        Ok(())
    }

    /// Forgets the answers that are kept only in memory. A metric with no folder for its answers
    /// serves a stream, whose memory must not grow.
    pub fn forget_unstored(&mut self) {
        if !self.cache.is_stored() {
            self.cache = Cache::in_memory(self.protocol.numbers());
            self.program.lock().limit_memory();
        }
    }

    /// Ends the program, unless a `ProgramHold` keeps it, and refuses if it had a score left over.
    /// A later request starts it again.
    pub fn finish(&mut self) -> Result<()> {
        self.program.finish()
    }
}
