//! This file makes the names under which the translations of test sets and their statistics are
//! stored.
//!
//! A file's name stands for all that decides its contents. So the runs of a comparison share a file
//! where they can, and a stale one is never found.

use super::set::TestSet;
use crate::data::features::Weights;
use crate::store::fingerprint::content_name;
use crate::system::System;
use serde::{Deserialize, Serialize};

/// A key holds all that decides one system's outputs on one test set, apart from the weights and
/// the metrics.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct OutputKey {
    pub system_and_sources: String,
    references: String,
    /// These are the names of the system's baselines that are to be reported, if any are.
    pub baselines: Vec<String>,
}

/// These two files hold one output. Their names are paths from the state folder.
pub(super) struct OutputFiles {
    pub text: String,
    pub statistics: String,
}

/// In these methods, `scoring` is a hash of the metrics and their settings.
impl OutputKey {
    /// Makes a key that has no baselines.
    pub fn new(system: &dyn System, set: &TestSet) -> Self {
        let corpus = &set.corpus;
        let mut references = content_name(&(&corpus.references, &corpus.annotations, &corpus.side));
        // The name of a set decides which metrics count its sentences.
        if !corpus.sets.is_empty() {
            references = content_name(&(references, &corpus.sets));
        }
        if !corpus.raw_sources.is_empty() {
            references = content_name(&(references, &corpus.raw_sources));
        }
        Self {
            system_and_sources: content_name(&(system.fingerprint().name(), &corpus.sources)),
            references,
            baselines: Vec::new(),
        }
    }

    pub fn files_of_weights(&self, weights: &Weights, scoring: &str) -> OutputFiles {
        let text = content_name(&(&self.system_and_sources, weights));
        self.files(&text, scoring)
    }

    pub fn files_of_baseline(&self, baseline: &str, scoring: &str) -> OutputFiles {
        // A baseline may read the text as the metrics do, so they decide its translations too.
        let text = content_name(&(&self.system_and_sources, baseline, scoring));
        self.files(&text, scoring)
    }

    fn files(&self, text: &str, scoring: &str) -> OutputFiles {
        let statistics = content_name(&(text, &self.references, scoring));
        OutputFiles {
            text: format!("test/{text}.txt"),
            statistics: format!("test/{statistics}.json"),
        }
    }
}
