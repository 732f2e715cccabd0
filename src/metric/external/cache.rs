//! An external metric's answers by the hash of their request, in a file that only grows.

use crate::util::error::{InFile, Result};
use crate::util::{files, limits};
use rustc_hash::FxHashMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

/// A request's hash and its score.
const ENTRY_BYTES: usize = 16 + 8;
/// An entry and its checksum.
const RECORD_BYTES: usize = ENTRY_BYTES + 8;

pub fn is_score(value: f64) -> bool {
    value.abs() < f64::from(limits::FEATURE_MAGNITUDE)
}

fn record(key: u128, score: f64) -> Vec<u8> {
    let entry = [&key.to_le_bytes()[..], &score.to_le_bytes()].concat();
    [&entry[..], &xxh3_64(&entry).to_le_bytes()].concat()
}

/// `None` for a damaged record, with or without a checksum. No request hashes to 0, but a lost disk block reads so.
fn parse(record: &[u8]) -> Option<(u128, f64)> {
    let (entry, checksum) = record.split_at(ENTRY_BYTES);
    let (key, score) = (u128::from_le_bytes(*entry.first_chunk()?), f64::from_le_bytes(*entry.last_chunk()?));
    let is_whole = checksum.is_empty() || checksum == xxh3_64(entry).to_le_bytes();
    (is_whole && key != 0 && is_score(score)).then_some((key, score))
}

/// The file of the first run format, whose entries have no checksum. It is read but never added to.
fn unchecked_file(path: &Path) -> PathBuf {
    path.with_extension("bin")
}

#[derive(Default)]
pub struct Cache {
    scores: FxHashMap<u128, f64>,
    path: Option<PathBuf>,
    is_damaged: bool,
}

impl Cache {
    /// Another command may be another model, whose scores must not mix with these, so each has a file of its own.
    pub fn open(folder: &Path, command: &str) -> Result<Self> {
        let path = folder.join(format!("metric-{:016x}.scores", xxh3_64(command.as_bytes())));
        let mut cache = Self::default();
        for (file, record_bytes) in [(unchecked_file(&path), ENTRY_BYTES), (path.clone(), RECORD_BYTES)] {
            let bytes = if file.exists() { std::fs::read(&file).in_file(&file)? } else { Vec::new() };
            let mut damaged = 0;
            // A killed run may have left part of a record, which is no damage.
            for record in bytes.chunks_exact(record_bytes).map(parse) {
                damaged += usize::from(record.is_none());
                cache.scores.extend(record);
            }
            if damaged > 0 {
                log::warn!("{}: {damaged} stored score(s) are damaged, and will be computed again", file.display());
                cache.is_damaged = true;
            }
        }
        Ok(Self { path: Some(path), ..cache })
    }

    pub fn is_stored(&self) -> bool {
        self.path.is_some()
    }

    pub fn get(&self, key: u128) -> Option<f64> {
        self.scores.get(&key).copied()
    }

    pub fn add(&mut self, scores: &[(u128, f64)]) -> Result<()> {
        self.scores.extend(scores.iter().copied());
        let Some(path) = &self.path else { return Ok(()) };
        if std::mem::take(&mut self.is_damaged) {
            files::write(path, self.scores.iter().flat_map(|(&key, &score)| record(key, score)).collect::<Vec<_>>())?;
            return files::remove(&unchecked_file(path));
        }
        let bytes: Vec<u8> = scores.iter().flat_map(|&(key, score)| record(key, score)).collect();
        let mut file = File::options().create(true).append(true).open(path).in_file(path)?;
        let length = file.metadata().in_file(path)?.len();
        file.set_len(length - length % RECORD_BYTES as u64).and_then(|()| file.write_all(&bytes)).in_file(path)
    }

    pub fn clear(&mut self) -> Result<()> {
        self.scores.clear();
        self.path.iter().try_for_each(|path| files::remove(path).and_then(|()| files::remove(&unchecked_file(path))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCORES: [(u128, f64); 3] = [(11, 0.25), (12, -3.0), (13, 0.0)];

    fn known(cache: &Cache) -> Vec<(u128, f64)> {
        let mut scores: Vec<_> = cache.scores.iter().map(|(&key, &score)| (key, score)).collect();
        scores.sort_by_key(|&(key, _)| key);
        scores
    }

    #[test]
    fn any_flipped_bit_loses_one_score_and_changes_none() {
        let folder = tempfile::tempdir().unwrap();
        let mut cache = Cache::open(folder.path(), "metric").unwrap();
        cache.add(&SCORES).unwrap();
        let path = cache.path.unwrap();
        let whole = std::fs::read(&path).unwrap();
        for bit in 0..8 * whole.len() {
            let (mut bytes, mut expected) = (whole.clone(), SCORES.to_vec());
            bytes[bit / 8] ^= 1 << (bit % 8);
            std::fs::write(&path, bytes).unwrap();
            expected.remove(bit / 8 / RECORD_BYTES);
            assert_eq!(known(&Cache::open(folder.path(), "metric").unwrap()), expected);
        }
    }

    #[test]
    fn a_file_without_checksums_opens_less_what_is_no_score() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Cache::open(folder.path(), "metric").unwrap();
        let entries = [SCORES[0], (12, f64::NAN), (0, 0.0), SCORES[2]];
        let bytes = entries.map(|(key, score)| record(key, score)[..ENTRY_BYTES].to_vec()).concat();
        std::fs::write(unchecked_file(&open().path.unwrap()), bytes).unwrap();
        let mut cache = open();
        assert_eq!(known(&cache), [SCORES[0], SCORES[2]]);
        cache.add(&SCORES[1..2]).unwrap();
        assert!(known(&open()) == SCORES && !open().is_damaged);
    }
}
