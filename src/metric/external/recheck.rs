//! This file asks a program a few stored requests again, before its new answers join the stored
//! ones.
//!
//! A store of answers keeps an `AnswerSample` of its requests beside it. Several scorers of one
//! command may use one program, each with its own store: a run's and its test set's, or those of
//! the runs of a comparison. So the record of what has been used and asked is kept for the whole
//! process.

use crate::check::stale::{
    CHANGED_PROGRAM, ChangedAnswer, REQUESTS_ASKED_AGAIN, STALE_SCORES, find_changed_answer,
};
use crate::store::fingerprint::content_name;
use crate::util::error::{Error, Result};
use crate::util::files;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Chooses up to `wanted` answers that range from the lowest to the highest, since a change of the
/// program may leave the low or the high scores as they were.
pub fn spanning_positions<'a>(
    answers: impl Iterator<Item = &'a [f64]>,
    wanted: usize,
) -> Vec<usize> {
    let mut ordered: Vec<(usize, &[f64])> = answers.enumerate().collect();
    ordered.sort_by(|a, b| a.1[0].total_cmp(&b.1[0]));
    let count = wanted.min(ordered.len());
    (0..count)
        .map(|taken| ordered[taken * (ordered.len() - 1) / (count - 1).max(1)].0)
        .collect()
}

/// A sample holds a few requests as they were sent, with their answers.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AnswerSample {
    requests: Vec<String>,
    answers: Vec<Vec<f64>>,
    /// This is set if an earlier pmo command found that the program's answers had changed. The
    /// store is then checked before any of its answers is used.
    is_in_doubt: bool,
}

impl AnswerSample {
    /// Reads a sample. A missing or damaged file gives an empty one.
    pub fn read(path: &Path) -> Self {
        match files::read_json::<(String, Self)>(path) {
            Ok((checksum, sample)) if checksum == content_name(&sample) => sample,
            _ => Self::default(),
        }
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        files::write_json(path, &(content_name(self), self))
    }

    pub fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.requests.len() >= REQUESTS_ASKED_AGAIN
    }

    /// Fills the sample from these requests and their answers.
    pub fn fill(&mut self, answered: Vec<(String, &[f64])>) {
        let answers = answered.iter().map(|(_, answer)| *answer);
        let wanted = REQUESTS_ASKED_AGAIN.saturating_sub(self.requests.len());
        for position in spanning_positions(answers, wanted) {
            let (request, answer) = &answered[position];
            self.requests.push(request.clone());
            self.answers.push(answer.to_vec());
        }
    }

    fn find_change(&self, ask: &mut Ask) -> Result<Option<ChangedAnswer>> {
        let Some(width) = self.answers.first().map(Vec::len) else {
            return Ok(None);
        };
        find_changed_answer(&self.answers.concat(), width, || ask(&self.requests, width))
    }
}

/// This function sends requests to the program, and returns the numbers of all its answers. Its
/// second argument is how many numbers an answer has.
pub type Ask<'a> = dyn FnMut(&[String], usize) -> Result<Vec<f64>> + 'a;

/// A program is known by its command and the folder that it runs in.
pub type ProgramKey = (String, PathBuf);

/// These are stored answers that this process has used, and has not checked.
struct InUse {
    sample: AnswerSample,
    /// This finished run rests on the answers. There is none if they are in a store that the
    /// present command owns.
    run: Option<PathBuf>,
}

/// The ledger records what this process has used and checked of one program's answers.
#[derive(Default)]
struct AnswerLedger {
    has_new_answers: bool,
    /// Each store in use is kept under the path of its sample.
    in_use: BTreeMap<PathBuf, InUse>,
    /// These are the paths of the samples whose stores this process has checked or begun.
    checked: BTreeSet<PathBuf>,
}

fn ledgers() -> MutexGuard<'static, BTreeMap<ProgramKey, AnswerLedger>> {
    static LEDGERS: Mutex<BTreeMap<ProgramKey, AnswerLedger>> = Mutex::new(BTreeMap::new());
    LEDGERS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn with_ledger<R>(program: &ProgramKey, work: impl FnOnce(&mut AnswerLedger) -> R) -> R {
    work(ledgers().entry(program.clone()).or_default())
}

/// Records that the weights or scores of a finished `run` rest on the answers that are sampled at
/// `path`. `program` must repeat them before it gives any new answer. Returns whether there is such
/// a sample.
pub fn rely_on(program: &ProgramKey, path: &Path, run: &Path) -> bool {
    let sample = AnswerSample::read(path);
    let exists = !sample.is_empty();
    let in_use = InUse {
        sample,
        run: Some(run.to_owned()),
    };
    with_ledger(program, |ledger| {
        ledger.in_use.insert(path.to_owned(), in_use)
    });
    exists
}

/// This describes a store of answers that is about to be read.
pub struct AnswerStore<'a> {
    /// The store's sample is kept in this file.
    pub path: &'a Path,
    pub sample: &'a AnswerSample,
}

/// Call this before answers are taken from a store, or from the program if `has_new_requests`. It
/// asks stored requests again only if this process needs new answers from the program, or the store
/// is in doubt. It returns true if the store is stale and must be emptied.
pub fn before_use(
    name: &str,
    program: &ProgramKey,
    store: Option<AnswerStore>,
    has_new_requests: bool,
    ask: &mut Ask,
) -> Result<bool> {
    if CHANGED_PROGRAM.is_waived() {
        return Ok(false);
    }
    let is_in_doubt = store.as_ref().is_some_and(|store| store.sample.is_in_doubt);
    let has_new_answers = with_ledger(program, |ledger| {
        ledger.has_new_answers |= has_new_requests;
        ledger.has_new_answers
    });
    let must_check = has_new_answers || is_in_doubt;
    let is_checked = |path: &Path| with_ledger(program, |ledger| ledger.checked.contains(path));
    let unchecked = store.filter(|store| !is_checked(store.path));
    if !must_check {
        if let Some(AnswerStore { path, sample }) =
            unchecked.filter(|store| !store.sample.is_empty())
        {
            let in_use = InUse {
                sample: sample.clone(),
                run: None,
            };
            with_ledger(program, |ledger| {
                ledger.in_use.insert(path.to_owned(), in_use)
            });
        }
        return Ok(false);
    }
    check_answers_in_use(name, program, ask)?;
    let Some(AnswerStore { path, sample }) = unchecked else {
        return Ok(false);
    };
    if !with_ledger(program, |ledger| ledger.checked.insert(path.to_owned())) {
        return Ok(false);
    }
    let change = sample.find_change(ask)?;
    match change {
        Some(ChangedAnswer { stored, now }) => STALE_SCORES.adapt(&format!(
            "the program of `{name}` has changed, and gives {now} where {stored} is stored, so \
             all its answers are asked for again"
        )),
        None if is_in_doubt => AnswerSample {
            is_in_doubt: false,
            ..sample.clone()
        }
        .write(path)?,
        None => {}
    }
    Ok(change.is_some())
}

/// Asks again for the stored answers that this process has already used. What was computed from
/// them cannot be taken back, so a change ends the command.
fn check_answers_in_use(name: &str, program: &ProgramKey, ask: &mut Ask) -> Result<()> {
    let in_use = with_ledger(program, |ledger| std::mem::take(&mut ledger.in_use));
    for (path, used) in &in_use {
        let Some(ChangedAnswer { stored, now }) = used.sample.find_change(ask)? else {
            with_ledger(program, |ledger| ledger.checked.insert(path.clone()));
            continue;
        };
        // The user may prefer to undo the change to the program, so no answer is dropped yet. This
        // command's own stores are only marked, to be checked before their next use.
        for (path, own) in in_use.iter().filter(|(_, other)| other.run.is_none()) {
            AnswerSample {
                is_in_doubt: true,
                ..own.sample.clone()
            }
            .write(path)?;
        }
        let error = Error::new(format!(
            "the program of `{name}` has changed: it gives {now} for a request whose stored \
             answer is {stored}"
        ));
        return CHANGED_PROGRAM.refuse(match &used.run {
            Some(run) => error
                .in_file(run)
                .remedy("undo the change, or make that run again with the present program"),
            None => error.remedy(
                "undo the change, or keep it; either way repeat the command with --continue, \
                 which asks again for the answers that no longer hold",
            ),
        });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> AnswerSample {
        let answers: Vec<[f64; 1]> = (0..100)
            .rev()
            .map(|number| [f64::from(number) / 7.0])
            .collect();
        let mut sample = AnswerSample::default();
        sample.fill(
            answers
                .iter()
                .map(|answer| (format!("{}\n", answer[0]), &answer[..]))
                .collect(),
        );
        sample
    }

    #[test]
    fn a_sample_spans_the_answers() {
        let sample = sample();
        assert!(sample.is_full());
        assert_eq!(
            [
                &sample.answers[0],
                &sample.answers[REQUESTS_ASKED_AGAIN - 1]
            ],
            [&[0.0], &[99.0 / 7.0]]
        );
    }

    #[test]
    fn a_damaged_sample_is_none() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("sample");
        sample().write(&path).unwrap();
        assert_eq!(AnswerSample::read(&path), sample());
        std::fs::write(
            &path,
            std::fs::read_to_string(&path)
                .unwrap()
                .replace("0.0", "0.5"),
        )
        .unwrap();
        assert!(AnswerSample::read(&path).is_empty());
    }
}
