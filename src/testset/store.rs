//! This file stores the sentences, translations and statistics of the test sets of a run or a
//! comparison. All are checked files in `pmo-state/test/`.
//!
//! In every function, `folder` is the working directory of the run or comparison.

use super::cache_key::{OutputFiles, OutputKey};
use super::set::TestSet;
use crate::data::features::Weights;
use crate::metric::{MetricSet, Scores, SentenceStatistics};
use crate::rerank::ListFiles;
use crate::store::checked::{CheckedFiles, FileCondition};
use crate::store::fingerprint::content_name;
use crate::store::folders::state_folder;
use crate::store::sealed;
use crate::system::System;
use crate::text::corpus::Corpus;
use crate::util::error::{Error, InFile, Result};
use crate::util::files;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// An output holds one system's translations of a set of sentences, with their scores.
pub struct Output {
    pub texts: Vec<String>,
    /// Each row holds the metrics' statistics of one sentence.
    pub rows: Vec<Vec<f64>>,
    pub scores: Scores,
    /// These are the judges' scores.
    pub judged: Scores,
}

impl Output {
    pub fn new(texts: Vec<String>, statistics: SentenceStatistics, metrics: &MetricSet) -> Self {
        Self {
            texts,
            scores: metrics.reported_scores(&statistics.sums()),
            judged: metrics.judged_scores(&statistics.sums()),
            rows: statistics.rows,
        }
    }

    /// Gives the scores in the order of `MetricSet::with_judges`.
    pub fn scores_with_judges(&self) -> Scores {
        self.scores.iter().chain(&self.judged).copied().collect()
    }
}

/// A manifest lists a `TestSet` in this form, with the name of a file in place of its sentences.
#[derive(Clone, Serialize, Deserialize)]
struct ListedTestSet {
    name: String,
    /// The file is named after its contents.
    file: String,
    max_references: usize,
    lists: ListFiles,
    list_checksums: Vec<Option<String>>,
    /// The sentences are kept here until `TestStore::write_sentences` has put them in the file.
    #[serde(skip)]
    unwritten: Option<Corpus>,
}

/// This is the part of `run.json` or `comparison.json` that lists the test sets and their files.
#[derive(Default, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct TestStore {
    sets: Vec<ListedTestSet>,
    /// This holds the key that names each run's outputs on each set. It is indexed by the set's
    /// name, and then by the run's path from the working directory.
    keys: BTreeMap<String, BTreeMap<PathBuf, OutputKey>>,
    checksums: CheckedFiles,
    /// Each file of statistics has its scores here, so that a list of points need not read it.
    scores: BTreeMap<String, Scores>,
}

impl TestStore {
    pub fn has_sets(&self) -> bool {
        !self.sets.is_empty()
    }

    pub fn set_names(&self) -> impl Iterator<Item = &str> {
        self.sets.iter().map(|set| set.name.as_str())
    }

    /// Reads the test sets, with their sentences.
    pub fn sets(&self, folder: &Path) -> Result<Vec<TestSet>> {
        let mut sets = Vec::new();
        for listed in &self.sets {
            sets.push(TestSet {
                name: listed.name.clone(),
                corpus: self.sentences(folder, listed)?,
                lists: listed.lists.clone(),
                list_checksums: listed.list_checksums.clone(),
            });
        }
        Ok(sets)
    }

    fn sentences(&self, folder: &Path, set: &ListedTestSet) -> Result<Corpus> {
        if let Some(corpus) = &set.unwritten {
            return Ok(corpus.clone());
        }
        let path = state_folder(folder).join(&set.file);
        if !self.checksums.is_whole(folder, &set.file)? {
            return Err(sealed::damaged(&path)
                .detail(format!(
                    "it holds the sentences of the test set `{}`, and no decode is lost with it",
                    set.name
                ))
                .remedy(format!(
                    "restore it from a copy, or {}, and with the options that name the test sets",
                    sealed::REPAIR
                )));
        }
        files::read_json(&path)
    }

    /// Adds a set to the list. Its sentences stay in memory until `write_sentences` is called.
    pub fn add_set(&mut self, set: TestSet) {
        self.sets.push(ListedTestSet {
            file: sentences_file(&set),
            max_references: set.max_references(),
            name: set.name,
            lists: set.lists,
            list_checksums: set.list_checksums,
            unwritten: Some(set.corpus),
        });
    }

    /// Replaces the listed sets with these. The stored files are kept, since a set may be listed
    /// again later. The runs' output keys are dropped, since other systems may translate the sets
    /// from now on.
    pub fn use_sets(&mut self, sets: &[TestSet]) {
        self.sets.clear();
        self.keys.clear();
        for set in sets {
            self.add_set(set.clone());
        }
    }

    /// Tells whether a listed set has sentences that none of these sets has, under any name.
    pub fn has_set_outside(&self, sets: &[TestSet]) -> bool {
        let files: Vec<String> = sets.iter().map(sentences_file).collect();
        self.sets.iter().any(|set| !files.contains(&set.file))
    }

    /// Writes the sentences that are still in memory. Call it before the manifest is saved.
    pub fn write_sentences(&mut self, folder: &Path) -> Result<()> {
        for set in &mut self.sets {
            if let Some(corpus) = &set.unwritten {
                files::create_folder(&test_folder(folder))?;
                let bytes = serde_json::to_vec(corpus)?;
                self.checksums.write(folder, &set.file, &bytes)?;
                set.unwritten = None;
            }
        }
        Ok(())
    }

    /// Gives the `development` set's signatures if every test set has the same ones. Otherwise it
    /// gives the signatures of every set, each with its set's name.
    pub fn signatures(&self, development: &[String], metrics: &MetricSet) -> Vec<String> {
        let mut by_set = vec![("dev", development.to_vec())];
        let mut are_alike = true;
        for set in &self.sets {
            let mut own = Vec::new();
            let signatures = metrics.signatures(set.max_references);
            for (position, signature) in signatures.into_iter().enumerate() {
                if metrics.with_judges().has_score_on(position, &set.name) {
                    are_alike &= development.get(position) == Some(&signature);
                    own.push(signature);
                }
            }
            by_set.push((&set.name, own));
        }
        if are_alike {
            return development.to_vec();
        }
        let mut named = Vec::new();
        for (name, signatures) in by_set {
            for signature in signatures {
                named.push(format!("on {name}: {signature}"));
            }
        }
        named
    }

    /// Gives access to what the run in `run_folder` has on the named set. `scoring` is the name of
    /// the fingerprint of its `metrics`.
    pub fn outputs<'a>(
        &'a self,
        folder: &'a Path,
        set: &str,
        run_folder: &Path,
        metrics: &'a MetricSet,
        scoring: String,
    ) -> TestOutputs<'a> {
        let run = relative_path(folder, run_folder);
        TestOutputs {
            store: self,
            folder,
            key: self.keys.get(set).and_then(|keys| keys.get(run)),
            metrics,
            scoring,
        }
    }

    /// Tells whether a whole translation of the set by this system and these weights is stored.
    pub fn has_translation(
        &self,
        folder: &Path,
        set: &TestSet,
        system: &dyn System,
        weights: &Weights,
    ) -> Result<bool> {
        // The metrics have no part in the name of the text.
        let files = OutputKey::new(system, set).files_of_weights(weights, "");
        self.checksums.is_whole(folder, &files.text)
    }

    pub(super) fn set_key(&mut self, set: &TestSet, run: &Path, key: OutputKey) {
        let keys = self.keys.entry(set.name.clone()).or_default();
        keys.insert(run.to_owned(), key);
    }

    /// Gives the path of an output's file if it has been made. A damaged file is refused, unless
    /// this is a `repair`, which takes it for one that is still to be made.
    pub(super) fn find(&self, folder: &Path, name: &str, repair: bool) -> Result<Option<PathBuf>> {
        match self.checksums.check(folder, name)? {
            FileCondition::Whole(path) => Ok(Some(path)),
            FileCondition::Damaged(path) if !repair => Err(damaged_output(&path)),
            _ => Ok(None),
        }
    }

    pub(super) fn write_text(&mut self, folder: &Path, name: &str, text: &str) -> Result<()> {
        self.checksums.write(folder, name, text.as_bytes())
    }

    pub(super) fn write_statistics(
        &mut self,
        folder: &Path,
        name: &str,
        statistics: &SentenceStatistics,
        metrics: &MetricSet,
    ) -> Result<()> {
        let bytes = serde_json::to_vec(statistics)?;
        self.checksums.write(folder, name, &bytes)?;
        let scores = metrics.corpus_scores(&statistics.sums());
        self.scores.insert(name.to_owned(), scores);
        Ok(())
    }
}

pub(super) fn test_folder(folder: &Path) -> PathBuf {
    state_folder(folder).join("test")
}

/// Gives a run's path from the working directory, or its whole path if it lies elsewhere.
pub(super) fn relative_path<'a>(folder: &Path, run_folder: &'a Path) -> &'a Path {
    run_folder.strip_prefix(folder).unwrap_or(run_folder)
}

fn sentences_file(set: &TestSet) -> String {
    format!("test/{}.sentences.json", content_name(&set.corpus))
}

fn damaged_output(path: &Path) -> Error {
    sealed::damaged(path)
        .detail(
            "it belongs to one translation of a test set, and no decode of a run is lost with it",
        )
        .remedy(format!(
            "restore it from a copy, or {}, which makes it again",
            sealed::REPAIR
        ))
}

pub(super) fn read_texts(path: &Path) -> Result<Vec<String>> {
    let text = std::fs::read_to_string(path).in_file(path)?;
    Ok(text.split_terminator('\n').map(str::to_owned).collect())
}

/// This reads the stored outputs of one run on one test set. A method gives `None` for what has not
/// been made.
pub struct TestOutputs<'a> {
    store: &'a TestStore,
    folder: &'a Path,
    /// A run has no key until it has begun to translate the set.
    key: Option<&'a OutputKey>,
    metrics: &'a MetricSet,
    scoring: String,
}

impl<'a> TestOutputs<'a> {
    /// Gives the scores of the output under these weights, and reads no file for that.
    pub fn scores(&self, weights: &Weights) -> Option<&'a Scores> {
        let files = self.key?.files_of_weights(weights, &self.scoring);
        self.store.scores.get(&files.statistics)
    }

    pub fn output(&self, weights: &Weights) -> Result<Option<Output>> {
        match self.key {
            Some(key) => self.read(&key.files_of_weights(weights, &self.scoring)),
            None => Ok(None),
        }
    }

    /// Gives the name and the output of each of the system's baselines, once all have been made.
    pub fn baselines(&self) -> Result<Option<Vec<(String, Output)>>> {
        let mut baselines = Vec::new();
        if let Some(key) = self.key {
            for name in &key.baselines {
                let Some(output) = self.read(&key.files_of_baseline(name, &self.scoring))? else {
                    return Ok(None);
                };
                baselines.push((name.clone(), output));
            }
        }
        Ok(Some(baselines))
    }

    fn read(&self, names: &OutputFiles) -> Result<Option<Output>> {
        let text = self.store.find(self.folder, &names.text, false)?;
        let statistics = self.store.find(self.folder, &names.statistics, false)?;
        let Some((text, statistics)) = text.zip(statistics) else {
            return Ok(None);
        };
        let texts = read_texts(&text)?;
        let statistics = files::read_json(&statistics)?;
        Ok(Some(Output::new(texts, statistics, self.metrics)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set_of(name: &str, reference: &str) -> TestSet {
        let corpus = Corpus {
            references: vec![vec![reference.to_owned()]],
            ..Corpus::default()
        };
        TestSet::new(name, corpus, ListFiles::default()).unwrap()
    }

    /// Gives a store with one set, as it is read back from a manifest in `folder`.
    fn saved_store(folder: &Path) -> TestStore {
        let mut store = TestStore::default();
        store.use_sets(&[set_of("news", "the river is high")]);
        store.write_sentences(folder).unwrap();
        let manifest = serde_json::to_string(&store).unwrap();
        assert!(!manifest.contains("river"), "{manifest}");
        serde_json::from_str(&manifest).unwrap()
    }

    #[test]
    fn sentences_come_back_from_their_file() {
        let folder = tempfile::tempdir().unwrap();
        let sets = saved_store(folder.path()).sets(folder.path()).unwrap();
        assert_eq!(sets[0].corpus.references, [["the river is high"]]);
    }

    #[test]
    fn damaged_sentences_are_refused_until_the_set_is_named_again() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let mut store = saved_store(folder);
        std::fs::write(state_folder(folder).join(&store.sets[0].file), "{}").unwrap();
        assert!(store.sets(folder).is_err());
        store.use_sets(&[set_of("news", "the river is high")]);
        store.write_sentences(folder).unwrap();
        assert!(store.sets(folder).is_ok());
    }

    #[test]
    fn a_set_is_known_by_its_sentences_and_not_by_its_name() {
        let folder = tempfile::tempdir().unwrap();
        let store = saved_store(folder.path());
        assert!(!store.has_set_outside(&[set_of("renamed", "the river is high")]));
        assert!(store.has_set_outside(&[set_of("news", "the river is low")]));
    }
}
