//! An external metric's answers by the hash of their request, in a file that only grows.

use super::recheck::Sample;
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

/// A request's hash, its answer, and their checksum.
fn record(key: u128, answer: &[f64]) -> Vec<u8> {
    let entry: Vec<u8> = key
        .to_le_bytes()
        .into_iter()
        .chain(answer.iter().flat_map(|x| x.to_le_bytes()))
        .collect();
    [&entry[..], &xxh3_64(&entry).to_le_bytes()].concat()
}

/// `None` for a damaged entry, with or without a checksum. No request hashes to 0, but a lost disk
/// block reads so.
fn parse((entry, checksum): (&[u8], &[u8])) -> Option<(u128, Vec<f64>)> {
    let (key, numbers) = entry.split_first_chunk()?;
    let answer: Vec<f64> = numbers
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| f64::from_le_bytes(bytes))
        .collect();
    let is_whole = checksum.is_empty() || checksum == xxh3_64(entry).to_le_bytes();
    (is_whole && *key != [0; KEY_BYTES] && answer.iter().copied().all(is_score))
        .then_some((u128::from_le_bytes(*key), answer))
}

/// The file of the first run format, whose entries have no checksum. It is read but never added to.
fn unchecked_file(path: &Path) -> PathBuf {
    path.with_extension("bin")
}

/// Where a few of the requests of a program's cache are kept. `command` is the one that
/// `Cache::open` gets.
pub fn sample_file(folder: &Path, command: &str) -> PathBuf {
    folder.join(format!(
        "metric-{:016x}.sample",
        xxh3_64(command.as_bytes())
    ))
}

pub struct Cache {
    /// The numbers in an answer.
    width: usize,
    /// Where each request's answer starts in `numbers`.
    starts: FxHashMap<u128, usize>,
    numbers: Vec<f64>,
    path: Option<PathBuf>,
    is_damaged: bool,
    /// The requests to ask again, and their file. Only a stored cache has them.
    pub sample: Option<(PathBuf, Sample)>,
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

    /// Another command may be another model, whose scores must not mix with these, so each has a
    /// file of its own.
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
        let entry_bytes = cache.entry_bytes();
        for (file, checksum_bytes) in [(unchecked_file(&path), 0), (path.clone(), CHECKSUM_BYTES)] {
            let bytes = if file.exists() {
                std::fs::read(&file).in_file(&file)?
            } else {
                Vec::new()
            };
            let mut damaged = 0;
            // A killed run may have left part of a record, which is no damage.
            for record in bytes.chunks_exact(entry_bytes + checksum_bytes) {
                match parse(record.split_at(entry_bytes)) {
                    Some((key, answer)) => cache.remember(key, &answer),
                    None => damaged += 1,
                }
            }
            if damaged > 0 {
                log::warn!(
                    "{}: {damaged} stored score(s) are damaged, and will be computed again",
                    file.display()
                );
                cache.is_damaged = true;
            }
        }
        let sample_file = sample_file(folder, command);
        let sample = Sample::read(&sample_file);
        Ok(Self {
            path: Some(path),
            sample: Some((sample_file, sample)),
            ..cache
        })
    }

    pub fn is_stored(&self) -> bool {
        self.path.is_some()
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

    /// `answers` has one after another.
    pub fn add(&mut self, keys: &[u128], answers: &[f64]) -> Result<()> {
        keys.iter()
            .zip(answers.chunks(self.width))
            .for_each(|(&key, answer)| self.remember(key, answer));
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
            return files::remove(&unchecked_file(path));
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
        if let Some(path) = &self.path {
            files::remove(path)?;
            files::remove(&unchecked_file(path))?;
        }
        // The sample goes last, so that no stale answer is ever left without it.
        if let Some((path, sample)) = &mut self.sample {
            *sample = Sample::default();
            files::remove(path)?;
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
        std::fs::write(unchecked_file(&open().path.unwrap()), bytes).unwrap();
        let mut cache = open();
        assert_eq!(known(&cache), [SCORES[0], SCORES[2]]);
        cache.add(&[SCORES[1].0], &[SCORES[1].1]).unwrap();
        assert!(known(&open()) == SCORES);
        assert!(!open().is_damaged);
    }
}
