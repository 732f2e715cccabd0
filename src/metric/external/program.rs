//! This file holds a metric's program with all that it has answered. Every scorer of a command that
//! uses the program shares it, so that its model is loaded once and no request is sent twice.

use super::batches::{self, BATCH};
use super::cache::Cache;
use super::protocol::{MetricProtocol, ScoreRequest};
use super::recheck::{ProgramKey, spanning_positions};
use super::server::{Fault, RequestBatch, Server};
use super::user_cache::{EarlierAnswers, UserCache};
use crate::check::stale::{REQUESTS_ASKED_AGAIN, STALE_SCORES, find_changed_answer};
use crate::exec::process;
use crate::util::error::{Error, Result, excerpt};
use crate::util::files;
use crate::util::progress::Progress;
use indexmap::IndexSet;
use std::path::PathBuf;
use std::time::Duration;

/// A stream's memory must not grow, so it keeps only about this many of its latest answers.
const STREAM_MEMORY: usize = 1 << 17;

pub struct RunningProgram {
    /// Messages use the name under which the program was first declared.
    name: String,
    key: ProgramKey,
    protocol: MetricProtocol,
    timeout: Duration,
    server: Option<Server>,
    /// These answers came from the program in this process, or were checked against it.
    known: Cache,
    user_cache: Option<UserCache>,
    /// These come from the user's cache, which is read at the first request that a run's own
    /// store cannot answer.
    earlier: Option<Vec<EarlierAnswers>>,
    /// These files of runs have taken answers from the program.
    pub stores: IndexSet<PathBuf>,
}

impl RunningProgram {
    pub fn new(name: &str, key: ProgramKey, protocol: MetricProtocol, timeout: Duration) -> Self {
        Self {
            name: name.to_owned(),
            key,
            known: Cache::in_memory(protocol.numbers()),
            protocol,
            timeout,
            server: None,
            user_cache: None,
            earlier: None,
            stores: IndexSet::new(),
        }
    }

    /// Finds the answers that need not be computed again. It gives `None` for the others.
    pub fn recall(
        &mut self,
        requests: &[ScoreRequest],
        keys: &[u128],
    ) -> Result<Vec<Option<&[f64]>>> {
        let mut earlier = match self.earlier.take() {
            Some(earlier) => earlier,
            None => self.read_user_cache()?,
        };
        let mut open = Vec::from_iter(0..keys.len());
        for file in &mut earlier {
            open.retain(|&at| self.known.get(keys[at]).is_none());
            let mut hits = Vec::new();
            for &at in &open {
                if let Some(answer) = file.answers.get(keys[at]) {
                    hits.push((at, answer.to_vec()));
                }
            }
            if !hits.is_empty() && self.still_gives(file, requests, &hits)? {
                for (at, answer) in hits {
                    self.known.add(&[keys[at]], &answer)?;
                }
            }
        }
        self.earlier = Some(earlier);
        Ok(keys.iter().map(|&key| self.known.get(key)).collect())
    }

    fn read_user_cache(&mut self) -> Result<Vec<EarlierAnswers>> {
        let (command, folder) = &self.key;
        let width = self.protocol.numbers();
        self.user_cache = UserCache::of(command, folder, width)?;
        Ok(match &self.user_cache {
            Some(cache) => cache.read(width),
            None => Vec::new(),
        })
    }

    /// Checks a file of the user's cache before these answers are taken from it, and removes it if
    /// it is stale. Each file is checked by itself, since the program may have changed between two
    /// of them. The cache holds no text, so the requests of the present command serve.
    fn still_gives(
        &mut self,
        file: &mut EarlierAnswers,
        requests: &[ScoreRequest],
        hits: &[(usize, Vec<f64>)],
    ) -> Result<bool> {
        if file.repeated >= REQUESTS_ASKED_AGAIN {
            return Ok(true);
        }
        let answers = hits.iter().map(|(_, answer)| &answer[..]);
        let mut lines = Vec::new();
        let mut stored = Vec::new();
        for position in spanning_positions(answers, REQUESTS_ASKED_AGAIN - file.repeated) {
            let (at, answer) = &hits[position];
            lines.push(self.protocol.line(&requests[*at]));
            stored.extend(answer);
        }
        let width = self.protocol.numbers();
        let change = find_changed_answer(&stored, width, || self.ask_lines(&lines, width))?;
        let Some(change) = change else {
            self.cross_check(&stored)?;
            file.repeated += lines.len();
            file.mark_used();
            return Ok(true);
        };
        STALE_SCORES.adapt(&format!(
            "the program of `{}` has changed, and gives {} where {} is cached, so the answers of \
             that earlier command are asked for again",
            self.name, change.now, change.stored
        ));
        file.remove();
        Ok(false)
    }

    /// Asks for all these requests, and hands each batch to `store` as it is answered: the position
    /// of its first request, and the numbers of its answers.
    pub fn compute(
        &mut self,
        requests: &[ScoreRequest],
        keys: &[u128],
        mut store: impl FnMut(usize, &[f64]) -> Result<()>,
    ) -> Result<()> {
        let width = self.protocol.numbers();
        let progress = Progress::new(&self.name, requests.len(), "requests");
        let mut all_answers = Vec::new();
        let mut done = 0;
        while done < requests.len() {
            let batch = self.leading_batch(&requests[done..]);
            let count = batch.requests;
            let answers = self.ask(batch, Some(&progress))?;
            self.cross_check(&answers)?;
            store(done, &answers)?;
            all_answers.extend(answers);
            done += count;
        }
        // A line too many may show only after the last batch, so other commands get nothing sooner.
        if let Some(cache) = &mut self.user_cache {
            cache.add(keys, &all_answers, width);
        }
        self.known.add(keys, &all_answers)
    }

    /// Makes a batch of the first requests, in the form that the program takes.
    fn leading_batch(&self, requests: &[ScoreRequest]) -> RequestBatch {
        let takes_groups = self.server.as_ref().is_some_and(Server::takes_groups);
        let (text, count) = if takes_groups {
            batches::leading_groups(requests)
        } else {
            let leading = &requests[..requests.len().min(BATCH)];
            let lines = leading.iter().map(|request| self.protocol.line(request));
            (lines.collect(), leading.len())
        };
        RequestBatch {
            text: text + self.protocol.end_of_batch(),
            requests: count,
            numbers: self.protocol.numbers(),
            is_last: count == requests.len(),
        }
    }

    /// Sends a few requests as they are written, to check answers that have `numbers` numbers.
    pub fn ask_lines(&mut self, lines: &[String], numbers: usize) -> Result<Vec<f64>> {
        let batch = RequestBatch {
            text: lines.concat() + self.protocol.end_of_batch(),
            requests: lines.len(),
            numbers,
            is_last: true,
        };
        self.ask(batch, None)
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
        let score = self.ask(batch, None)?[0];
        if (score - expected).abs() < 1e-9 {
            return Ok(());
        }
        let problem = format!("gives {score} for statistics that pmo's formula scores {expected}");
        self.fail(Fault::Other(problem))
    }

    fn ask(&mut self, batch: RequestBatch, progress: Option<&Progress>) -> Result<Vec<f64>> {
        let (command, folder) = &self.key;
        let server = match &mut self.server {
            Some(server) => server,
            empty => empty.insert(Server::start(command, folder)?),
        };
        server
            .ask(batch, self.timeout, progress)
            .or_else(|fault| self.fail(fault))
    }

    /// Forgets the known answers once there are too many for a stream to keep.
    pub fn limit_memory(&mut self) {
        if self.stores.is_empty() && self.known.count() > STREAM_MEMORY {
            self.known = Cache::in_memory(self.protocol.numbers());
        }
    }

    /// Refuses if the program has a score left over by now, and leaves it running.
    pub fn check_is_silent(&mut self) -> Result<()> {
        if let Some(server) = &mut self.server
            && let Err(fault) = server.expect_silence(Duration::ZERO)
        {
            return self.fail(fault);
        }
        Ok(())
    }

    /// Ends the program, and refuses if it had a score left over. A later request starts it again.
    pub fn end(&mut self) -> Result<()> {
        if let Some(server) = &mut self.server
            && let Err(fault) = server.finish()
        {
            return self.fail(fault);
        }
        self.server = None;
        Ok(())
    }

    /// Drops every answer that may belong to another request, wherever it has been kept.
    fn drop_answers(&mut self) -> Result<()> {
        self.known.clear()?;
        if let Some(cache) = &mut self.user_cache {
            cache.remove_own();
        }
        for path in &self.stores {
            files::remove(path)?;
        }
        Ok(())
    }

    fn fail<T>(&mut self, fault: Fault) -> Result<T> {
        let problem = match fault {
            Fault::SurplusLine(line) => {
                self.drop_answers()?;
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
        let (command, _) = &self.key;
        Err(
            Error::new(format!("the external metric `{}` {problem}", self.name))
                .detail(format!("its command: {command}"))
                .detail(log)
                .remedy(self.protocol.remedy()),
        )
    }
}
