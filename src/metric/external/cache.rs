//! This file caches an external metric's answers. Each is kept under the hash of its request, in a
//! file that only grows.

use super::migrate;
use super::recheck::AnswerSample;
use crate::util::error::{InFile, Result};
use crate::util::{files, limits};
use rustc_hash::FxHashMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

const KEY_BYTES: usize = 16;
const CHECKSUM_BYTES: usize = 8;

pub fn is_score(value: f64) -> bool {
    value.abs() < f64::from(limits::FEATURE_MAGNITUDE)
}

/// Encodes a request's hash and its answer, followed by their checksum.
pub fn record(key: u128, answer: &[f64]) -> Vec<u8> {
    let entry: Vec<u8> = key
        .to_le_bytes()
        .into_iter()
        .chain(answer.iter().flat_map(|x| x.to_le_bytes()))
        .collect();
    seal(&entry)
}

fn seal(entry: &[u8]) -> Vec<u8> {
    [entry, &xxh3_64(entry).to_le_bytes()].concat()
}

/// Decodes an entry, or returns `None` if it is damaged. No request hashes to 0, but a lost disk
/// block reads as zeros.
fn parse(entry: &[u8], checksum: &[u8]) -> Option<(u128, Vec<f64>)> {
    let (key, numbers) = entry.split_first_chunk()?;
    let answer: Vec<f64> = numbers
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| f64::from_le_bytes(bytes))
        .collect();
    let is_whole = checksum == xxh3_64(entry).to_le_bytes();
    if !is_whole || *key == [0; KEY_BYTES] || !answer.iter().copied().all(is_score) {
        return None;
    }
    Some((u128::from_le_bytes(*key), answer))
}

fn read_if_present(path: &Path) -> Result<Vec<u8>> {
    if path.exists() {
        std::fs::read(path).in_file(path)
    } else {
        Ok(Vec::new())
    }
}

/// Returns the file that keeps a few of a cache's requests, so that they can be asked again.
/// `command` is the one that `Cache::open` gets.
pub fn sample_file(folder: &Path, command: &str) -> PathBuf {
    folder.join(format!(
        "metric-{:016x}.sample",
        xxh3_64(command.as_bytes())
    ))
}

pub struct Cache {
    /// Each answer has this many numbers.
    width: usize,
    /// This maps a request's hash to the start of its answer in `numbers`.
    starts: FxHashMap<u128, usize>,
    numbers: Vec<f64>,
    path: Option<PathBuf>,
    is_damaged: bool,
    /// A stored cache keeps a few requests to ask again, in the file at this path.
    pub sample: Option<(PathBuf, AnswerSample)>,
}

impl Cache {
    pub fn in_memory(width: usize) -> Self {
        Self {
            width,
            starts: FxHashMap::default(),
            numbers: Vec::new(),
            path: None,
            is_damaged: false,
            sample: None,
        }
    }

    /// Opens the cache of one command. Each command has a file of its own, since another command
    /// may run another model.
    pub fn open(folder: &Path, command: &str, width: usize) -> Result<Self> {
        let suffix = if width > 1 {
            format!("-{width}")
        } else {
            String::new()
        };
        let path = folder.join(format!(
            "metric-{:016x}{suffix}.scores",
            xxh3_64(command.as_bytes())
        ));
        let mut cache = Self::in_memory(width);
        let old_file = migrate::old_file(&path);
        let upgraded = migrate::upgrade(&read_if_present(&old_file)?, cache.entry_bytes(), seal);
        cache.load(&upgraded, &old_file);
        cache.load(&read_if_present(&path)?, &path);
        let sample_file = sample_file(folder, command);
        let sample = AnswerSample::read(&sample_file);
        Ok(Self {
            path: Some(path),
            sample: Some((sample_file, sample)),
            ..cache
        })
    }

    /// Makes a cache in memory of those records that are whole.
    pub fn of_records(records: &[u8], width: usize) -> Self {
        let mut cache = Self::in_memory(width);
        cache.take_in(records);
        cache
    }

    /// Takes in the records that are whole, and returns how many are damaged.
    fn take_in(&mut self, records: &[u8]) -> usize {
        let entry_bytes = self.entry_bytes();
        let mut damaged = 0;
        // A killed run may have left part of a record, which is no damage.
        for record in records.chunks_exact(entry_bytes + CHECKSUM_BYTES) {
            let (entry, checksum) = record.split_at(entry_bytes);
            match parse(entry, checksum) {
                Some((key, answer)) => self.remember(key, &answer),
                None => damaged += 1,
            }
        }
        damaged
    }

    /// Takes in the records that were read from `file`, and warns of those that are damaged.
    fn load(&mut self, records: &[u8], file: &Path) {
        let damaged = self.take_in(records);
        if damaged > 0 {
            log::warn!(
                "{}: {damaged} stored score(s) are damaged, and will be computed again",
                file.display()
            );
            self.is_damaged = true;
        }
    }

    pub fn is_stored(&self) -> bool {
        self.path.is_some()
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn count(&self) -> usize {
        self.starts.len()
    }

    /// Lists the files of a stored cache. The sample of requests comes last, since it is what
    /// reveals stale answers: an interrupted removal must not leave those without it.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        if let Some(path) = &self.path {
            paths.extend([path.clone(), migrate::old_file(path)]);
        }
        if let Some((path, _)) = &self.sample {
            paths.push(path.clone());
        }
        paths
    }

    fn entry_bytes(&self) -> usize {
        KEY_BYTES + self.width * size_of::<f64>()
    }

    fn remember(&mut self, key: u128, answer: &[f64]) {
        self.starts.insert(key, self.numbers.len());
        self.numbers.extend(answer);
    }

    pub fn get(&self, key: u128) -> Option<&[f64]> {
        self.starts
            .get(&key)
            .map(|&start| &self.numbers[start..][..self.width])
    }

    /// Stores an answer for each key. The answers' numbers follow one another in `answers`.
    pub fn add(&mut self, keys: &[u128], answers: &[f64]) -> Result<()> {
        for (&key, answer) in keys.iter().zip(answers.chunks(self.width)) {
            self.remember(key, answer);
        }
        let is_damaged = std::mem::take(&mut self.is_damaged);
        let Some(path) = &self.path else {
            return Ok(());
        };
        let record_of = |&key: &u128| record(key, self.get(key).expect("it is known"));
        if is_damaged {
            files::write(
                path,
                self.starts.keys().flat_map(record_of).collect::<Vec<_>>(),
            )?;
            return migrate::remove_old_file(path);
        }
        let bytes: Vec<u8> = keys.iter().flat_map(record_of).collect();
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(path)
            .in_file(path)?;
        let length = file.metadata().in_file(path)?.len();
        let record_bytes = self.entry_bytes() + CHECKSUM_BYTES;
        file.set_len(length - length % record_bytes as u64)
            .and_then(|()| file.write_all(&bytes))
            .in_file(path)
    }

    pub fn clear(&mut self) -> Result<()> {
        self.starts.clear();
        if let Some((_, sample)) = &mut self.sample {
            *sample = AnswerSample::default();
        }
        for path in self.files() {
            files::remove(&path)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCORES: [(u128, f64); 3] = [(11, 0.25), (12, -3.0), (13, 0.0)];

    const ENTRY_BYTES: usize = KEY_BYTES + 8;

    fn known(cache: &Cache) -> Vec<(u128, f64)> {
        let mut scores: Vec<_> = cache
            .starts
            .keys()
            .map(|&key| (key, cache.get(key).unwrap()[0]))
            .collect();
        scores.sort_by_key(|&(key, _)| key);
        scores
    }

    #[test]
    fn any_flipped_bit_loses_one_score_and_changes_none() {
        let folder = tempfile::tempdir().unwrap();
        let mut cache = Cache::open(folder.path(), "metric", 1).unwrap();
        cache
            .add(&SCORES.map(|(key, _)| key), &SCORES.map(|(_, score)| score))
            .unwrap();
        let path = cache.path.unwrap();
        let whole = std::fs::read(&path).unwrap();
        for bit in 0..8 * whole.len() {
            let mut bytes = whole.clone();
            let mut expected = SCORES.to_vec();
            bytes[bit / 8] ^= 1 << (bit % 8);
            std::fs::write(&path, bytes).unwrap();
            expected.remove(bit / 8 / (ENTRY_BYTES + CHECKSUM_BYTES));
            assert_eq!(
                known(&Cache::open(folder.path(), "metric", 1).unwrap()),
                expected
            );
        }
    }

    #[test]
    fn a_file_without_checksums_opens_less_what_is_no_score() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Cache::open(folder.path(), "metric", 1).unwrap();
        let entries = [SCORES[0], (12, f64::NAN), (0, 0.0), SCORES[2]];
        let bytes = entries
            .map(|(key, score)| record(key, &[score])[..ENTRY_BYTES].to_vec())
            .concat();
        std::fs::write(migrate::old_file(&open().path.unwrap()), bytes).unwrap();
        let mut cache = open();
        assert_eq!(known(&cache), [SCORES[0], SCORES[2]]);
        cache.add(&[SCORES[1].0], &[SCORES[1].1]).unwrap();
        assert!(known(&open()) == SCORES);
        assert!(!open().is_damaged);
    }
}
