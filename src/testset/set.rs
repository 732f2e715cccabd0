//! This file defines a named set of held-out sentences, and the checks that it must pass.

use crate::check::decoder::coverage::{self, Translated};
use crate::check::overlap;
use crate::data::nbest::NbestList;
use crate::metric::MetricSet;
use crate::rerank::ListFiles;
use crate::store::fingerprint::checksum_of;
use crate::text::corpus::Corpus;
use crate::util::error::{Result, refuse};
use serde::Deserialize;

/// A test set holds sentences on which results are reported, and which take part in no choice.
#[derive(Clone, Deserialize)]
pub struct TestSet {
    pub name: String,
    pub corpus: Corpus,
    /// These files hold the set's candidates, where the system reranks.
    #[serde(default)]
    pub lists: ListFiles,
    /// The files of candidates had these checksums when the sentences were read. The sentences are
    /// stored but the candidates are not, so the checksums show whether the two still belong
    /// together.
    #[serde(default)]
    pub(super) list_checksums: Vec<Option<String>>,
}

fn checksums_of(lists: &ListFiles) -> Result<Vec<Option<String>>> {
    let mut checksums = Vec::new();
    for path in lists.paths.iter().chain(lists.numbers.values().flatten()) {
        // A pipe gets no checksum, since reading would use it up.
        if path.is_file() {
            checksums.push(checksum_of(path)?);
        } else {
            checksums.push(None);
        }
    }
    Ok(checksums)
}

impl TestSet {
    /// A set that the user has not named gets this name.
    pub const DEFAULT_NAME: &str = "test";

    pub fn new(name: &str, corpus: Corpus, lists: ListFiles) -> Result<Self> {
        Ok(Self {
            name: name.to_owned(),
            corpus,
            list_checksums: checksums_of(&lists)?,
            lists,
        })
    }

    /// Gives the name of the file, in a run's folder, that holds the translation of the named set
    /// under the run's resulting weights.
    pub fn translation_name(set: &str) -> String {
        format!("{set}.out")
    }

    /// Gives the largest number of references that one sentence has.
    pub(super) fn max_references(&self) -> usize {
        let counts = self.corpus.references.iter().map(Vec::len);
        counts.max().unwrap_or(0)
    }

    /// The metrics' signatures on this set differ from those on the development set if the number
    /// of references does.
    pub fn signatures(&self, metrics: &MetricSet) -> Vec<String> {
        metrics.signatures(self.max_references())
    }

    /// Refuses a set that shares too many sentences with the development set.
    pub fn check_held_out(&self, development: &Corpus) -> Result<()> {
        overlap::check_held_out(&self.name, &self.corpus, development)?;
        // What is shared with a small set may be too little to show in the whole.
        for set in &development.sets {
            overlap::check_held_out(&self.name, &self.corpus, &development.only(set))?;
        }
        Ok(())
    }

    /// Refuses files of candidates that are no longer those which the references were read with.
    pub(super) fn check_lists_unchanged(&self) -> Result<()> {
        if checksums_of(&self.lists)? != self.list_checksums {
            refuse!(
                format!(
                    "the candidates of the test set `{}` ({}) have changed or moved since its \
                     references were read",
                    self.name,
                    self.lists.describe()
                ),
                "name the set again, with --test-nbest and --test-refs"
            );
        }
        Ok(())
    }

    /// Refuses translations which suggest that the models were filtered for the development set,
    /// and so lack this set's new words. `development` has that set's source sentences. Each
    /// sentence's first entry is its translation.
    pub fn check_translates_new_words(
        &self,
        development: &[String],
        translations: &NbestList,
    ) -> Result<()> {
        let mut sentences = Vec::new();
        for (sentence, candidates) in translations.sentences.iter().enumerate() {
            let Some(first) = candidates.iter().next() else {
                continue;
            };
            sentences.push(Translated {
                source: self.corpus.source(sentence),
                translation: first.text,
                references: &self.corpus.references[sentence],
            });
        }
        coverage::check_translates_new_words(development, &self.name, &sentences)
    }
}
