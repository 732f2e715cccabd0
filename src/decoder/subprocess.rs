//! One decode by an outside program: shards go out as one job, and those that fail go out again.

use super::command::{Call, decoder_failure, describe_exit, describe_timeout};
use super::model::without_sparse_weights;
use super::progress::{JobNote, cancel_leftover_job};
use super::shards::{Attempt, balance};
use super::{Decoded, Decoder, DecoderSettings, Model, RawOutput};
use crate::data::features::Weights;
use crate::data::nbest::NbestList;
use crate::exec::backend;
use crate::exec::{process, shutdown};
use crate::format::config::Config;
use crate::format::feature_list::FeatureList;
use crate::format::nbest::{self, Expected};
use crate::format::weights::write_sparse;
use crate::util::error::{Error, Result};
use crate::util::files;
use crate::util::fingerprint::fingerprint;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const NEVER_STARTED: &str =
    "it never started; on a cluster, check --queue-flags and that all nodes see the working directory";

pub struct Subprocess {
    settings: DecoderSettings,
    features: FeatureList,
    config: String,
    config_weights: Weights,
    /// Each shard's sentences and their text.
    shards: Vec<(Vec<usize>, String)>,
    scratch: PathBuf,
    /// The folder of the last decode, named after all that decides its result.
    folder: PathBuf,
    warned_of_missing: bool,
}

/// A shard's list, the attempt that gave it, and its sentences that have no entry.
type Finished = (NbestList, Attempt, Vec<usize>);

impl Subprocess {
    pub fn new(settings: &DecoderSettings, model: &Model, sources: &[String], scratch: &Path) -> Result<Self> {
        let features = model.decoder.as_ref().map(|(_, features)| features.clone()).unwrap_or_default();
        let config = match (&settings.filtered_config, &model.decoder) {
            (None, Some((config, _))) => config.clone(),
            _ => without_sparse_weights(Config::read(settings.tuning_config())?, &features, &settings.folder)?.0,
        };
        let with_text = |sentences: Vec<usize>| {
            let text = sentences.iter().flat_map(|&sentence| [&sources[sentence], "\n"]).collect();
            (sentences, text)
        };
        let scratch = std::path::absolute(scratch)?;
        cancel_leftover_job(&scratch);
        Ok(Self {
            settings: settings.clone(),
            features,
            config: config.render(&FeatureList::default(), &[]),
            config_weights: model.start.clone(),
            shards: balance(sources, settings.execution.jobs).into_iter().map(with_text).collect(),
            folder: scratch.clone(),
            scratch,
            warned_of_missing: false,
        })
    }

    /// Keeps what an interrupted try at this very decode has finished, and nothing else.
    fn prepare_folder(&mut self, weights: &Weights) -> Result<()> {
        let settings = &self.settings;
        let lists = (&settings.wrapper, settings.nbest, settings.lattice_samples);
        let name = fingerprint(&(weights, &self.config, &self.shards, settings.identity(), lists));
        for stale in files::names_in(&self.scratch).into_iter().filter(|other| *other != name) {
            // A task that is being cancelled may still write there; the next decode tries again.
            let _ = files::remove(&self.scratch.join(stale));
        }
        self.folder = self.scratch.join(name);
        files::create_folder(&self.folder)?;
        files::write(&self.folder.join("moses.ini"), &self.config)?;
        if !weights.sparse.is_empty() {
            write_sparse(&self.folder.join("sparse-weights"), &weights.sparse)?;
        }
        self.shards
            .iter()
            .enumerate()
            .try_for_each(|(shard, (_, text))| files::write(&self.folder.join(format!("input{shard}")), text))
    }

    fn command(&self, weights: &Weights, shard: usize, attempt: &Attempt) -> String {
        let dense = self.features.weight_lines(&weights.dense, |_, _| "x".to_owned()).join(" ");
        let left_to_config = dense.is_empty() || self.settings.config_weights_first && *weights == self.config_weights;
        self.settings.shell_command(&Call {
            config: &self.folder.join("moses.ini"),
            dense_weights: (!left_to_config).then_some(&dense),
            sparse_weights: (!weights.sparse.is_empty()).then_some(&self.folder.join("sparse-weights")),
            input: &self.folder.join(format!("input{shard}")),
            nbest: &attempt.file("raw"),
            samples: &attempt.file("raw-samples"),
        })
    }

    fn read_list(&self, attempt: &Attempt, raw_kind: &str, kind: &str, sentences: usize) -> Result<NbestList> {
        let (raw, path) = (attempt.file(raw_kind), attempt.file(kind));
        if !raw.exists() {
            return Err(Error::new("the decoder exited with status 0 but wrote no n-best list")
                .remedy("check that the command is a Moses-style decoder, and the free disk space"));
        }
        files::remove(&path)?;
        match &self.settings.transform {
            Some(transform) => transform.apply(&raw, &path, &self.settings.folder)?,
            None => std::os::unix::fs::symlink(raw, &path)?,
        }
        nbest::read(
            &path,
            Expected { sentences: Some(sentences), layout: Some(&self.features.layout()), ..Expected::default() },
        )
    }

    fn read(&self, shard: usize, attempt: &Attempt) -> Result<Finished> {
        attempt.check_size()?;
        let count = self.shards[shard].0.len();
        let mut list = self.read_list(attempt, "raw", "nbest", count)?;
        // A blank line among a full set of printed translations shows that the search found nothing.
        let printed = std::cell::LazyCell::new(|| {
            let is_small = std::fs::metadata(attempt.file("out")).is_ok_and(|metadata| metadata.len() < 1 << 26);
            let text =
                if is_small { files::read_text(&attempt.file("out")).unwrap_or_default() } else { String::new() };
            text.lines().map(|line| line.trim().is_empty()).collect::<Vec<bool>>()
        });
        let missing = nbest::check_complete(&mut list, count, |id| printed.len() == count && printed[id])
            .map_err(|error| error.in_file(attempt.file("raw")))?;
        if self.settings.lattice_samples > 0 {
            list.merge(self.read_list(attempt, "raw-samples", "samples", count)?, |sentence| sentence);
        }
        Ok((list, attempt.clone(), missing))
    }

    fn judge(&self, weights: &Weights, shard: usize, attempt: &Attempt, timed_out: bool) -> Result<Finished> {
        let problem = match attempt.completion() {
            Some(completion) if completion.status == 0 => return self.read(shard, attempt),
            Some(completion) => describe_exit(completion.status),
            None if timed_out && attempt.file("log").exists() => describe_timeout(self.settings.execution.timeout()),
            None => "ended without its completion file: its task was cancelled, ran out of time or memory, or could not write".to_owned(),
        };
        // A scheduler signals the decoder and pmo together; then this is no fault to report.
        std::thread::sleep(Duration::from_millis(100));
        shutdown::give_way();
        let tail = std::fs::File::open(attempt.file("log"))
            .map_or(NEVER_STARTED.to_owned(), |mut log| process::tail(&mut log));
        Err(decoder_failure(&problem, &self.command(weights, shard, attempt), &tail))
    }

    /// Runs the given shards as one job. Gives their attempts, and whether any ran out of time.
    fn run_job(&self, weights: &Weights, pending: &[usize]) -> Result<(Vec<Attempt>, bool)> {
        let execution = &self.settings.execution;
        let name = backend::new_job_name();
        let decode = self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        JobNote { backend: execution.backend, name: name.clone(), decode, shards: self.shards.len() }
            .write(&self.scratch)?;
        let attempts: Vec<Attempt> = pending.iter().map(|&shard| Attempt::new(&self.folder, shard, &name)).collect();
        let task = |(&shard, attempt): (&usize, &Attempt)| {
            attempt.task(&self.command(weights, shard, attempt), &self.settings.folder)
        };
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
                return Ok((attempts, stuck));
            }
            process::pause(began, execution.longest_pause());
        }
    }

    fn finish_all_shards(&self, weights: &Weights, waited: &mut Duration) -> Result<Vec<Finished>> {
        let mut finished: Vec<Option<Finished>> = self.shards.iter().map(|_| None).collect();
        let retries = self.settings.execution.retries();
        for round in 0..=retries {
            // Lists from before an interruption, and those whose completion showed late.
            let names = files::names_in(&self.folder);
            for (shard, slot) in finished.iter_mut().enumerate().filter(|(_, slot)| slot.is_none()) {
                let mut earlier = Attempt::with_file(&self.folder, &names, shard, "done").into_iter();
                *slot = earlier.find_map(|attempt| {
                    attempt.completion().filter(|done| done.status == 0).and_then(|_| self.read(shard, &attempt).ok())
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
            let (attempts, timed_out) = self.run_job(weights, &pending)?;
            *waited += began.elapsed();
            for (&shard, attempt) in pending.iter().zip(&attempts) {
                match self.judge(weights, shard, attempt, timed_out) {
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
        Ok(finished.into_iter().flatten().collect())
    }
}

impl Decoder for Subprocess {
    fn decode(&mut self, weights: &Weights) -> Result<Decoded> {
        self.prepare_folder(weights)?;
        let mut waited = Duration::ZERO;
        let mut list = NbestList { layout: self.features.layout(), ..NbestList::default() };
        let (mut attempts, mut missing) = (Vec::new(), Vec::new());
        for ((part, attempt, absent), (sentences, _)) in
            self.finish_all_shards(weights, &mut waited)?.into_iter().zip(&self.shards)
        {
            list.merge(part, |sentence| sentences[sentence]);
            missing.extend(absent.into_iter().map(|sentence| sentences[sentence]));
            attempts.push((attempt, sentences.clone()));
        }
        list.sort_sparse_names();
        if !missing.is_empty() && !std::mem::replace(&mut self.warned_of_missing, true) {
            missing.sort();
            nbest::warn_of_missing(&missing);
        }
        Ok(Decoded { list, raw: Some(RawOutput(attempts)), seconds: waited.as_secs_f64() })
    }

    fn release(&mut self) -> Result<()> {
        // A cancelled task that still writes here must not end the run.
        let _ = files::remove(&self.scratch);
        Ok(())
    }
}
