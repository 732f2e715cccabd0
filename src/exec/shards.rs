//! Running a decode in shards: they go out as one job, and those that fail go out again.

use super::attempt::Attempt;
use super::backend::{self, Execution};
use super::failure::{decoder_failure, describe_exit, describe_timeout};
use super::progress::JobNote;
use super::{process, shutdown};
use crate::util::error::Result;
use crate::util::files;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const NEVER_STARTED: &str =
    "it never started; on a cluster, check --queue-flags and that all nodes see the working directory";

/// Deals the sentences out longest first, each to the shard with the fewest words so far.
pub fn balance(lengths: &[usize], shards: usize) -> Vec<Vec<usize>> {
    let mut dealt = vec![Vec::new(); shards.min(lengths.len())];
    let mut loads: BinaryHeap<Reverse<(usize, usize)>> = (0..dealt.len()).map(|shard| Reverse((0, shard))).collect();
    let mut by_length: Vec<(Reverse<usize>, usize)> = lengths.iter().map(|words| Reverse(words + 1)).zip(0..).collect();
    by_length.sort();
    for (Reverse(words), sentence) in by_length {
        let Reverse((load, shard)) = &mut *loads.peek_mut().expect("there is a shard");
        dealt[*shard].push(sentence);
        *load += words;
    }
    dealt.iter_mut().for_each(|sentences| sentences.sort());
    dealt
}

/// What each shard runs, and how its output is read.
pub trait Work {
    type Output;

    /// Shell text that writes its n-best list to the attempt's `raw` file.
    fn command(&self, shard: usize, attempt: &Attempt) -> String;

    /// An error here fails the attempt.
    fn read(&self, shard: usize, attempt: &Attempt) -> Result<Self::Output>;
}

pub struct Finished<T> {
    /// By shard.
    pub outputs: Vec<T>,
    pub waited: Duration,
}

/// The attempts of one job.
struct Round {
    attempts: Vec<Attempt>,
    timed_out: bool,
}

pub struct ShardRunner<'a> {
    execution: &'a Execution,
    shards: usize,
    command_folder: &'a Path,
    scratch: &'a Path,
    /// Holds the files of this decode.
    pub folder: PathBuf,
}

fn read<W: Work>(work: &W, shard: usize, attempt: &Attempt) -> Result<W::Output> {
    attempt.check_size()?;
    work.read(shard, attempt)
}

impl<'a> ShardRunner<'a> {
    /// `name` stands for all that decides the result. What an interrupted try under that name has finished is kept,
    /// and nothing else in `scratch`.
    pub fn new(
        execution: &'a Execution,
        shards: usize,
        command_folder: &'a Path,
        scratch: &'a Path,
        name: &str,
    ) -> Result<Self> {
        for stale in files::names_in(scratch).into_iter().filter(|other| other != name) {
            // A task that is being cancelled may still write there; the next decode tries again.
            let _ = files::remove(&scratch.join(stale));
        }
        let folder = scratch.join(name);
        files::create_folder(&folder)?;
        Ok(Self { execution, shards, command_folder, scratch, folder })
    }

    fn judge<W: Work>(&self, work: &W, shard: usize, attempt: &Attempt, timed_out: bool) -> Result<W::Output> {
        let problem = match attempt.completion() {
            Some(completion) if completion.status == 0 => return read(work, shard, attempt),
            Some(completion) => describe_exit(completion.status),
            None if timed_out && attempt.file("log").exists() => describe_timeout(self.execution.timeout()),
            None => "ended without its completion file: its task was cancelled, ran out of time or memory, or could not write".to_owned(),
        };
        // A scheduler signals the decoder and pmo together; then this is no fault to report.
        std::thread::sleep(Duration::from_millis(100));
        shutdown::give_way();
        let tail = std::fs::File::open(attempt.file("log"))
            .map_or(NEVER_STARTED.to_owned(), |mut log| process::tail(&mut log));
        Err(decoder_failure(&problem, &work.command(shard, attempt), &tail))
    }

    /// Runs the given shards as one job.
    fn run_job(&self, work: &impl Work, pending: &[usize]) -> Result<Round> {
        let execution = self.execution;
        let name = backend::new_job_name();
        let decode = self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        JobNote { backend: execution.backend, name: name.clone(), decode, shards: self.shards }.write(self.scratch)?;
        let attempts: Vec<Attempt> = pending.iter().map(|&shard| Attempt::new(&self.folder, shard, &name)).collect();
        let task =
            |(&shard, attempt): (&usize, &Attempt)| attempt.task(&work.command(shard, attempt), self.command_folder);
        let mut job = backend::launch(execution, &name, &pending.iter().zip(&attempts).map(task).collect::<Vec<_>>())?;

        let began = Instant::now();
        let (mut started, mut gone): (Vec<Option<Instant>>, Option<Instant>) = (vec![None; attempts.len()], None);
        loop {
            if gone.is_none() && !job.is_running()? {
                gone = Some(Instant::now());
            }
            // Listing the folder also makes a network file system look again.
            files::names_in(&self.folder);
            let (mut open, mut running, mut overdue) = (0, 0, 0);
            for (attempt, started) in attempts.iter().zip(&mut started).filter(|(attempt, _)| !attempt.is_complete()) {
                *started = started.or_else(|| attempt.file("log").exists().then(Instant::now));
                open += 1;
                running += usize::from(started.is_some());
                overdue += usize::from(
                    started.zip(execution.timeout()).is_some_and(|(started, timeout)| started.elapsed() > timeout),
                );
            }
            // Hung tasks may hold the slots that the others wait for.
            let stuck = overdue > 0 && overdue == running;
            if open == 0 || stuck || gone.is_some_and(|gone| gone.elapsed() >= execution.file_wait()) {
                return Ok(Round { attempts, timed_out: stuck });
            }
            process::pause(began, execution.longest_pause());
        }
    }

    /// Runs every shard that is not finished yet.
    pub fn run<W: Work>(&self, work: &W) -> Result<Finished<W::Output>> {
        let mut waited = Duration::ZERO;
        let mut finished: Vec<Option<W::Output>> = (0..self.shards).map(|_| None).collect();
        let retries = self.execution.retries();
        for round in 0..=retries {
            // Lists from before an interruption, and those whose completion showed late.
            let names = files::names_in(&self.folder);
            for (shard, slot) in finished.iter_mut().enumerate().filter(|(_, slot)| slot.is_none()) {
                let mut earlier = Attempt::with_file(&self.folder, &names, shard, "done").into_iter();
                *slot = earlier.find_map(|attempt| {
                    attempt.completion().filter(|done| done.status == 0).and_then(|_| read(work, shard, &attempt).ok())
                });
            }
            let pending: Vec<usize> = (0..finished.len()).filter(|&shard| finished[shard].is_none()).collect();
            if pending.is_empty() {
                break;
            }
            if round == 0 && pending.len() < finished.len() {
                log::info!("{} of {} shards were already finished", finished.len() - pending.len(), finished.len());
            }
            let began = Instant::now();
            let Round { attempts, timed_out } = self.run_job(work, &pending)?;
            waited += began.elapsed();
            for (&shard, attempt) in pending.iter().zip(&attempts) {
                match self.judge(work, shard, attempt, timed_out) {
                    Ok(list) => finished[shard] = Some(list),
                    Err(error) if retries == 0 => return Err(error),
                    Err(error) if round == retries => {
                        return Err(error.detail(format!(
                            "shard {} of {} failed {} times",
                            shard + 1,
                            finished.len(),
                            round + 1
                        )));
                    }
                    Err(error) => log::warn!(
                        "shard {} will be tried again: {}",
                        shard + 1,
                        error.to_string().lines().next().unwrap_or_default()
                    ),
                }
            }
        }
        Ok(Finished { outputs: finished.into_iter().flatten().collect(), waited })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::util::testing::seeded())]

        #[test]
        fn shards_hold_every_sentence_once_and_differ_by_one_at_most(lengths in prop::collection::vec(0..40usize, 1..60), count in 1..9usize) {
            let shards = balance(&lengths, count);
            let mut all = shards.concat();
            all.sort();
            prop_assert_eq!(all, (0..lengths.len()).collect::<Vec<_>>());
            let loads: Vec<usize> = shards.iter().map(|shard| shard.iter().map(|&at| lengths[at] + 1).sum()).collect();
            prop_assert!(loads.iter().min() > Some(&0));
            prop_assert!(loads.iter().max().unwrap() - loads.iter().min().unwrap() <= lengths.iter().max().unwrap() + 1);
        }
    }
}
