//! Named test sets, and the systems that translate them.

use super::{Run, Settings};
use crate::check::decoder::coverage::{self, Translated};
use crate::check::decoder::positions;
use crate::check::overlap;
use crate::data::nbest::NbestList;
use crate::metric::MetricSet;
use crate::rerank::ListFiles;
use crate::store::fingerprint::checksum_of;
use crate::system::System;
use crate::system::list::NewList;
use crate::text::corpus::Corpus;
use crate::util::error::{Result, refuse};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;

/// Held-out sentences. Results are reported on them, and they take part in no choice.
#[derive(Clone, Serialize, Deserialize)]
pub struct TestSet {
    pub name: String,
    pub corpus: Corpus,
    /// Its candidates, for a system that reranks.
    pub lists: ListFiles,
    /// Of those files when the sentences were read. Only the sentences are stored, and the two must
    /// stay a pair.
    #[serde(default)]
    list_checksums: Vec<Option<String>>,
}

fn checksums_of(lists: &ListFiles) -> Result<Vec<Option<String>>> {
    let paths = lists.paths.iter().chain(lists.numbers.values().flatten());
    // Reading would use up a pipe.
    paths
        .map(|path| {
            if path.is_file() {
                checksum_of(path)
            } else {
                Ok(None)
            }
        })
        .collect()
}

impl TestSet {
    /// That of a set which the user has not named.
    pub const DEFAULT_NAME: &str = "test";

    pub fn new(name: &str, corpus: Corpus, lists: ListFiles) -> Result<Self> {
        Ok(Self {
            name: name.to_owned(),
            corpus,
            list_checksums: checksums_of(&lists)?,
            lists,
        })
    }

    /// The only set of a comparison in format 1.
    pub fn unnamed(corpus: Corpus) -> Self {
        Self {
            name: Self::DEFAULT_NAME.to_owned(),
            corpus,
            lists: ListFiles::default(),
            list_checksums: Vec::new(),
        }
    }

    /// They differ from the development set's if the number of references does.
    pub fn signatures(&self, metrics: &MetricSet) -> Vec<String> {
        metrics.signatures(
            self.corpus
                .references
                .iter()
                .map(Vec::len)
                .max()
                .unwrap_or(0),
        )
    }

    /// Of the file in a run's folder that holds the result's translation.
    pub fn translation_name(&self) -> String {
        format!("{}.out", self.name)
    }

    pub fn check_held_out(&self, development: &Corpus) -> Result<()> {
        overlap::check_held_out(&self.name, &self.corpus, development)
    }

    /// Judges the first entries of `translations`. `development` has the sources that were tuned
    /// on.
    pub(super) fn check_translates_new_words(
        &self,
        development: &[String],
        translations: &NbestList,
    ) -> Result<()> {
        let mut sentences = Vec::new();
        for (sentence, candidates) in translations.sentences.iter().enumerate() {
            let Some(first) = candidates.iter().next() else {
                continue;
            };
            let references = &self.corpus.references[sentence];
            sentences.push(Translated {
                source: self.corpus.source(sentence),
                translation: first.text,
                references,
            });
        }
        coverage::check_translates_new_words(development, &self.name, &sentences)
    }

    pub fn has_sentences_of(&self, other: &Self) -> bool {
        let own = &self.corpus;
        let other = &other.corpus;
        (&own.sources, &own.references, &own.annotations)
            == (&other.sources, &other.references, &other.annotations)
            && own.side == other.side
    }
}

/// Refuses to have `present` translate a test set with data that `tuned` holds for the lines of the
/// development set.
fn check_line_numbers(tuned: &dyn System, counts_lines: bool, present: &dyn System) -> Result<()> {
    if let Some(line) = tuned
        .line_keyed_model()
        .filter(|&line| present.line_keyed_model() == Some(line))
    {
        return positions::refuse_test_set(line.split(' ').next().unwrap_or(line));
    }
    if counts_lines && present.fingerprint().name() == tuned.fingerprint().name() {
        return positions::refuse_test_set("the decoder");
    }
    Ok(())
}

impl Run {
    /// For a test set that `present` is to translate in the place of this run's system.
    pub fn check_line_numbers(&self, present: &dyn System) -> Result<()> {
        check_line_numbers(&*self.system, self.counts_lines(), present)
    }
}

/// Makes systems ready for the test sets, each once.
pub struct TestSystems {
    pub sets: Vec<TestSet>,
    /// By the fingerprint of the tuned system.
    ready: BTreeMap<String, Vec<Arc<dyn System>>>,
}

impl TestSystems {
    pub fn new(sets: Vec<TestSet>) -> Self {
        Self {
            sets,
            ready: BTreeMap::new(),
        }
    }

    /// What stands in for `tuned` on each set. `settings` has the programs of its features.
    pub fn of(&mut self, tuned: &dyn System, settings: &Settings) -> Result<Vec<Arc<dyn System>>> {
        let key = tuned.fingerprint().name();
        if let Some(ready) = self.ready.get(&key) {
            return Ok(ready.clone());
        }
        let scorers = || settings.feature_scorers();
        let make_ready = |set: &TestSet| match tuned.is_exhaustive() {
            true if checksums_of(&set.lists)? != set.list_checksums => {
                refuse!(
                    format!(
                        "the candidates of the test set `{}` ({}) have changed or moved since its \
                         references were read",
                        set.name,
                        set.lists.describe()
                    ),
                    "name the set again, with --test-nbest and --test-refs"
                )
            }
            true if !set.lists.paths.is_empty() => tuned.for_new_list(NewList {
                files: &set.lists,
                corpus: &set.corpus,
                scorers: &scorers,
            }),
            false if set.corpus.sources.is_empty() => {
                refuse!(
                    format!(
                        "the test set `{}` has no source for {} to translate",
                        set.name,
                        tuned.describe()
                    ),
                    "add --test-source"
                )
            }
            _ => tuned.for_new_text(),
        };
        let ready: Vec<_> = self.sets.iter().map(make_ready).collect::<Result<_>>()?;
        for (set, system) in self.sets.iter().zip(&ready) {
            system.check_covers(&set.corpus.sources, Some(&set.name))?;
        }
        self.ready.insert(key, ready.clone());
        Ok(ready)
    }

    /// Makes the systems ready before the first decode, so that a bad test list costs none.
    pub fn prepare(&mut self, tuned: &dyn System, settings: &Settings) -> Result<()> {
        if !self.sets.is_empty() {
            check_line_numbers(tuned, tuned.habits().counts_lines, tuned)?;
            self.of(tuned, settings)?;
        }
        Ok(())
    }

    /// Its lines of `--check`.
    pub fn describe(&self, out: &mut dyn Write) -> Result<()> {
        let describe = |set: &TestSet| {
            writeln!(
                out,
                "ok  test set `{}`: {} sentences",
                set.name,
                set.corpus.len()
            )
        };
        Ok(self.sets.iter().try_for_each(describe)?)
    }
}
