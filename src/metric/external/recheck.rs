//! Asking a program a few stored requests again, before its new answers join the stored ones.
//!
//! A store of answers keeps a `Sample` of its requests beside it. Several scorers of one command
//! may use one program, each with its own store: a run's and its test set's, or those of the runs
//! of a comparison. So the record of what has been used and asked is kept for the whole process.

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

/// A few requests as they were sent, with their answers.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    requests: Vec<String>,
    answers: Vec<Vec<f64>>,
    /// An earlier command found other answers, so the store is checked before any of it is used.
    is_in_doubt: bool,
}

impl Sample {
    /// A missing or damaged file is an empty sample.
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

    /// Fills up with requests whose answers range from the lowest to the highest, since a change
    /// may spare either end.
    pub fn fill(&mut self, mut answered: Vec<(String, &[f64])>) {
        answered.sort_by(|a, b| a.1[0].total_cmp(&b.1[0]));
        let count = REQUESTS_ASKED_AGAIN
            .saturating_sub(self.requests.len())
            .min(answered.len());
        for taken in 0..count {
            let (request, answer) = &answered[taken * (answered.len() - 1) / (count - 1).max(1)];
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

/// Sends these requests to the program, and gives its answers of so many numbers each, one after
/// another.
pub type Ask<'a> = dyn FnMut(&[String], usize) -> Result<Vec<f64>> + 'a;

/// A program's command, and the folder that it runs in.
pub type ProgramKey = (String, PathBuf);

/// Stored answers that this process has used, and has not checked.
struct InUse {
    sample: Sample,
    /// The finished run that rests on them, unless they are in a store of this command's own.
    run: Option<PathBuf>,
}

#[derive(Default)]
struct Record {
    has_new_answers: bool,
    /// By the path of their sample.
    in_use: BTreeMap<PathBuf, InUse>,
    /// The samples of the stores that this process has checked or begun.
    checked: BTreeSet<PathBuf>,
}

fn records() -> MutexGuard<'static, BTreeMap<ProgramKey, Record>> {
    static RECORDS: Mutex<BTreeMap<ProgramKey, Record>> = Mutex::new(BTreeMap::new());
    RECORDS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn with_record<R>(program: &ProgramKey, work: impl FnOnce(&mut Record) -> R) -> R {
    work(records().entry(program.clone()).or_default())
}

/// The weights or scores of a finished `run` rest on the answers of which this file has a sample.
/// So `program` is held to them before it gives any other. Tells whether there is such a sample.
pub fn rely_on(program: &ProgramKey, path: &Path, run: &Path) -> bool {
    let sample = Sample::read(path);
    let exists = !sample.is_empty();
    let in_use = InUse {
        sample,
        run: Some(run.to_owned()),
    };
    with_record(program, |record| {
        record.in_use.insert(path.to_owned(), in_use)
    });
    exists
}

/// A store that is about to be read.
pub struct Store<'a> {
    /// Where its sample is kept.
    pub path: &'a Path,
    pub sample: &'a Sample,
}

/// Call this before answers are taken from a store, or from the program if `has_new_requests`. It
/// starts no program until old and new answers would meet. Tells whether the store is stale, and
/// must be emptied.
pub fn before_use(
    name: &str,
    program: &ProgramKey,
    store: Option<Store>,
    has_new_requests: bool,
    ask: &mut Ask,
) -> Result<bool> {
    if CHANGED_PROGRAM.is_waived() {
        return Ok(false);
    }
    let is_in_doubt = store.as_ref().is_some_and(|store| store.sample.is_in_doubt);
    let (must_check, is_checked) = with_record(program, |record| {
        record.has_new_answers |= has_new_requests;
        (
            record.has_new_answers || is_in_doubt,
            store
                .as_ref()
                .is_some_and(|store| record.checked.contains(store.path)),
        )
    });
    let unchecked = store.filter(|_| !is_checked);
    if !must_check {
        if let Some(Store { path, sample }) = unchecked.filter(|store| !store.sample.is_empty()) {
            let in_use = InUse {
                sample: sample.clone(),
                run: None,
            };
            with_record(program, |record| {
                record.in_use.insert(path.to_owned(), in_use)
            });
        }
        return Ok(false);
    }
    check_answers_in_use(name, program, ask)?;
    let Some(Store { path, sample }) = unchecked else {
        return Ok(false);
    };
    if !with_record(program, |record| record.checked.insert(path.to_owned())) {
        return Ok(false);
    }
    let change = sample.find_change(ask)?;
    match change {
        Some(ChangedAnswer { stored, now }) => STALE_SCORES.adapt(&format!(
            "the program of `{name}` has changed, and gives {now} where {stored} is stored, so \
             all its answers are asked for again"
        )),
        None if is_in_doubt => Sample {
            is_in_doubt: false,
            ..sample.clone()
        }
        .write(path)?,
        None => {}
    }
    Ok(change.is_some())
}

/// What has been computed from these answers cannot be taken back, so a change ends the command.
fn check_answers_in_use(name: &str, program: &ProgramKey, ask: &mut Ask) -> Result<()> {
    let in_use = with_record(program, |record| std::mem::take(&mut record.in_use));
    for (path, used) in &in_use {
        let Some(ChangedAnswer { stored, now }) = used.sample.find_change(ask)? else {
            with_record(program, |record| record.checked.insert(path.clone()));
            continue;
        };
        // No answer is dropped yet, since the user may rather undo the change.
        for (path, own) in in_use.iter().filter(|(_, other)| other.run.is_none()) {
            Sample {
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

    fn sample() -> Sample {
        let answers: Vec<[f64; 1]> = (0..100)
            .rev()
            .map(|number| [f64::from(number) / 7.0])
            .collect();
        let mut sample = Sample::default();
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
        assert_eq!(Sample::read(&path), sample());
        std::fs::write(
            &path,
            std::fs::read_to_string(&path)
                .unwrap()
                .replace("0.0", "0.5"),
        )
        .unwrap();
        assert!(Sample::read(&path).is_empty());
    }
}
