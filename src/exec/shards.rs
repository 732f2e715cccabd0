//! A decode runs in shards. They go out as one job, and those that fail go out again.

use super::attempt::Attempt;
use super::backend::{self, Backend, Execution, Job};
use super::failure::{decoder_failure, describe_exit, describe_timeout, lost_task};
use super::progress::JobNote;
use super::{process, shutdown};
use crate::util::error::{Error, Result};
use crate::util::files;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// When a scheduler stops the job that pmo runs in, it signals the decoder and pmo together. This
/// is time enough for pmo's own signal to arrive, so that the stop is not reported as a failure of
/// the decoder.
const SIGNAL_LAG: Duration = Duration::from_millis(100);

/// Deals the sentences out longest first, each to the shard with the fewest words so far.
pub fn balance(lengths: &[usize], shards: usize) -> Vec<Vec<usize>> {
    let mut dealt = vec![Vec::new(); shards.min(lengths.len())];
    let mut loads: BinaryHeap<Reverse<(usize, usize)>> =
        (0..dealt.len()).map(|shard| Reverse((0, shard))).collect();
    let mut by_length: Vec<(Reverse<usize>, usize)> = lengths
        .iter()
        .map(|words| Reverse(words + 1))
        .zip(0..)
        .collect();
    by_length.sort();
    for (Reverse(words), sentence) in by_length {
        let Reverse((load, shard)) = &mut *loads.peek_mut().expect("there is a shard");
        dealt[*shard].push(sentence);
        *load += words;
    }
    for sentences in &mut dealt {
        sentences.sort();
    }
    dealt
}

/// The caller says through this trait what each shard runs, and how its output is read.
pub trait Work {
    type Output;

    /// Returns shell text that writes the shard's n-best list to the attempt's `raw` file.
    fn command(&self, shard: usize, attempt: &Attempt) -> String;

    /// Reads the shard's output. An error here fails the attempt.
    fn read(&self, shard: usize, attempt: &Attempt) -> Result<Self::Output>;
}

pub struct FinishedShards<T> {
    /// The outputs are in the order of the shards.
    pub outputs: Vec<T>,
    /// An earlier command had already finished these shards.
    pub reused: Vec<usize>,
    pub waited: Duration,
}

/// This describes a task whose job is over.
struct EndedTask {
    shard: usize,
    attempt: Attempt,
    /// The job was ended because its tasks ran for too long.
    timed_out: bool,
    scheduler_reason: Option<String>,
}

impl EndedTask {
    fn log_tail(&self) -> Option<String> {
        std::fs::File::open(self.attempt.file("log"))
            .ok()
            .map(|mut log| process::tail(&mut log))
    }

    fn lost(&self, backend: Backend) -> Error {
        let tail = self.log_tail();
        let error = lost_task(backend, tail.is_some(), self.scheduler_reason.as_deref());
        match tail {
            Some(tail) => error.detail(tail),
            None => error,
        }
    }
}

pub struct ShardRunner<'a> {
    execution: &'a Execution,
    shards: usize,
    command_folder: &'a Path,
    scratch: &'a Path,
    /// This folder holds the files of this decode.
    pub folder: PathBuf,
}

fn read<W: Work>(work: &W, shard: usize, attempt: &Attempt) -> Result<W::Output> {
    attempt.check_size()?;
    work.read(shard, attempt)
}

impl<'a> ShardRunner<'a> {
    /// Prepares a folder for a decode. `name` must differ whenever the result would. What an
    /// interrupted decode of that name has finished is kept, and all else in `scratch` is removed.
    pub fn new(
        execution: &'a Execution,
        shards: usize,
        command_folder: &'a Path,
        scratch: &'a Path,
        name: &str,
    ) -> Result<Self> {
        for stale in files::names_in(scratch)
            .into_iter()
            .filter(|other| other != name)
        {
            // A task that is being cancelled may still write there; the next decode tries again.
            let _ = files::remove(&scratch.join(stale));
        }
        let folder = scratch.join(name);
        files::create_folder(&folder)?;
        Ok(Self {
            execution,
            shards,
            command_folder,
            scratch,
            folder,
        })
    }

    /// Returns the output of a task that succeeded, or else an error that says how it failed.
    fn judge<W: Work>(&self, work: &W, task: &EndedTask) -> Result<W::Output> {
        let EndedTask { shard, attempt, .. } = task;
        let problem = match attempt.completion() {
            Some(completion) if completion.status == 0 => return read(work, *shard, attempt),
            Some(completion) => Some(describe_exit(completion.status)),
            None if task.timed_out && attempt.file("log").exists() => {
                Some(describe_timeout(self.execution.timeout()))
            }
            None => None,
        };
        std::thread::sleep(SIGNAL_LAG);
        shutdown::give_way();
        let Some(mut problem) = problem else {
            return Err(task.lost(self.execution.backend));
        };
        if let Some(reason) = &task.scheduler_reason {
            problem += &format!("; the scheduler says: {reason}");
        }
        Err(decoder_failure(
            &problem,
            &work.command(*shard, attempt),
            &task.log_tail().unwrap_or_default(),
        ))
    }

    /// Returns when the attempts are complete, the job is gone, or they have timed out. Tells
    /// whether they timed out.
    fn follow(&self, job: &mut dyn Job, attempts: &[Attempt]) -> Result<bool> {
        let execution = self.execution;
        let began = Instant::now();
        let mut started: Vec<Option<Instant>> = vec![None; attempts.len()];
        let mut gone: Option<Instant> = None;
        loop {
            if gone.is_none() && !job.is_running()? {
                gone = Some(Instant::now());
            }
            // The names are not needed. Listing the folder makes a network file system refresh its
            // cache, so that new completion files show.
            files::names_in(&self.folder);
            let mut open = 0;
            let mut running = 0;
            let mut overdue = 0;
            for (attempt, started) in attempts.iter().zip(&mut started) {
                if attempt.is_complete() {
                    continue;
                }
                open += 1;
                if started.is_none() && attempt.file("log").exists() {
                    *started = Some(Instant::now());
                }
                let Some(started) = started else { continue };
                running += 1;
                if execution
                    .timeout()
                    .is_some_and(|timeout| started.elapsed() > timeout)
                {
                    overdue += 1;
                }
            }
            // The job times out once every task that is running is overdue. Tasks that have not
            // started are not waited for, since the hung ones may hold the slots that they need.
            let timed_out = overdue > 0 && overdue == running;
            if open == 0
                || timed_out
                || gone.is_some_and(|gone| gone.elapsed() >= execution.file_wait())
            {
                return Ok(timed_out);
            }
            process::pause(began, execution.longest_pause());
        }
    }

    /// Runs the given shards as one job, or as many of the first ones as the queue takes.
    fn run_job(
        &self,
        command: impl Fn(usize, &Attempt) -> String,
        shards: &[usize],
    ) -> Result<Vec<EndedTask>> {
        let note = JobNote {
            queue: self.execution.queue(),
            name: backend::new_job_name(),
            decode: self
                .folder
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            shards: self.shards,
            scratch: files::text_of(self.scratch),
            reason: None,
        };
        note.write(self.scratch)?;
        // The scheduler's reason for not running the job is stored only for `pmo status` to show,
        // so a failure to store it must not end the run.
        let report = |reason: Option<&str>| {
            let updated = JobNote {
                reason: reason.map(str::to_owned),
                ..note.clone()
            };
            let _ = updated.write(self.scratch);
        };
        let mut attempts: Vec<_> = shards
            .iter()
            .map(|&shard| Attempt::new(&self.folder, shard, &note.name))
            .collect();
        let task = |(&shard, attempt): (&usize, &Attempt)| {
            attempt.task(&command(shard, attempt), self.command_folder)
        };
        let tasks: Vec<String> = shards.iter().zip(&attempts).map(task).collect();
        let mut job = backend::launch(self.execution, &note.name, &tasks, &report)?;
        attempts.truncate(job.tasks());

        let timed_out = self.follow(&mut *job, &attempts)?;

        let reasons = if attempts.iter().all(Attempt::has_succeeded) {
            job.let_end();
            vec![None; attempts.len()]
        } else {
            job.failures()
        };
        let mut ended = Vec::new();
        for ((&shard, attempt), scheduler_reason) in shards.iter().zip(attempts).zip(reasons) {
            ended.push(EndedTask {
                shard,
                attempt,
                timed_out,
                scheduler_reason,
            });
        }
        Ok(ended)
    }

    /// Runs a command that is no decoder, as the only shard. It is sent again if its task is lost,
    /// but not if it fails.
    pub fn run_command(&self, command: &str) -> Result<i32> {
        let mut retries = self.execution.retries();
        loop {
            let task = self.run_job(|_, _| command.to_owned(), &[0])?.remove(0);
            match task.attempt.completion() {
                Some(completion) => return Ok(completion.status),
                None if retries == 0 => {
                    return Err(task
                        .lost(self.execution.backend)
                        .detail(format!("its command: {command}")));
                }
                None => log::warn!(
                    "the job will be tried again: {}",
                    first_line(&task.lost(self.execution.backend))
                ),
            }
            retries -= 1;
        }
    }

    /// Looks for the output of an attempt from before an interruption, or of one whose completion
    /// showed late.
    fn earlier_output<W: Work>(
        &self,
        work: &W,
        names: &[String],
        shard: usize,
    ) -> Option<W::Output> {
        let attempts = Attempt::with_file(&self.folder, names, shard, "done");
        attempts
            .iter()
            .filter(|attempt| attempt.is_reusable())
            .find_map(|attempt| read(work, shard, attempt).ok())
    }

    /// Warns that a shard which failed in this round will be tried again, or returns its error if
    /// no retry is left.
    fn allow_retry(&self, shard: usize, round: usize, error: Error) -> Result<()> {
        let retries = self.execution.retries();
        let number = shard + 1;
        if retries == 0 {
            return Err(error);
        }
        if round == retries {
            let tries = round + 1;
            let count = format!("shard {number} of {} failed {tries} times", self.shards);
            return Err(error.detail(count));
        }
        log::warn!("shard {number} will be tried again: {}", first_line(&error));
        Ok(())
    }

    /// Runs every shard that is not finished yet.
    pub fn run<W: Work>(&self, work: &W) -> Result<FinishedShards<W::Output>> {
        let mut waited = Duration::ZERO;
        let mut reused = Vec::new();
        let mut finished: Vec<Option<W::Output>> = (0..self.shards).map(|_| None).collect();
        let retries = self.execution.retries();
        let mut largest_job = self.shards;
        for round in 0..=retries {
            let names = files::names_in(&self.folder);
            for (shard, output) in finished.iter_mut().enumerate() {
                if output.is_none() {
                    *output = self.earlier_output(work, &names, shard);
                }
            }
            let mut pending: Vec<usize> = (0..self.shards)
                .filter(|&shard| finished[shard].is_none())
                .collect();
            if round == 0 {
                reused.extend((0..self.shards).filter(|&shard| finished[shard].is_some()));
            }
            if round == 0 && (1..self.shards).contains(&pending.len()) {
                log::info!(
                    "{} of {} shards were already finished",
                    self.shards - pending.len(),
                    self.shards
                );
            }
            while !pending.is_empty() {
                let began = Instant::now();
                let offered = &pending[..pending.len().min(largest_job)];
                let tasks = self.run_job(|shard, attempt| work.command(shard, attempt), offered)?;
                waited += began.elapsed();
                if tasks.len() < offered.len() {
                    largest_job = tasks.len();
                }
                pending.drain(..tasks.len());
                for task in tasks {
                    match self.judge(work, &task) {
                        Ok(output) => finished[task.shard] = Some(output),
                        Err(error) => self.allow_retry(task.shard, round, error)?,
                    }
                }
            }
        }
        Ok(FinishedShards {
            outputs: finished.into_iter().flatten().collect(),
            reused,
            waited,
        })
    }
}

fn first_line(error: &Error) -> String {
    error
        .to_string()
        .lines()
        .next()
        .unwrap_or_default()
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::util::testing::seeded())]

        #[test]
        fn shards_hold_every_sentence_once_and_differ_by_one_at_most(
            lengths in prop::collection::vec(0..40usize, 1..60),
            count in 1..9usize,
        ) {
            let shards = balance(&lengths, count);
            let mut all = shards.concat();
            all.sort();
            prop_assert_eq!(all, (0..lengths.len()).collect::<Vec<_>>());
            let load = |shard: &Vec<usize>| shard.iter().map(|&at| lengths[at] + 1).sum::<usize>();
            let lightest = shards.iter().map(load).min().unwrap();
            let heaviest = shards.iter().map(load).max().unwrap();
            prop_assert!(lightest > 0);
            prop_assert!(heaviest - lightest <= lengths.iter().max().unwrap() + 1);
        }
    }
}
