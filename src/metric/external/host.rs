//! This file records where the programs that take part in scoring run, and what is known of each.

use super::cache;
use super::recheck::{self, ProgramKey};
use crate::text::external_tokenizer::ExternalTokenizer;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// This is what is known of an external metric's program beside its command.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MetricProgram {
    /// The program runs in this folder. Without one, it runs in the host's folder for metrics.
    pub folder: Option<PathBuf>,
    /// This is a stamp of the files that the command names, once they have been looked at.
    pub files: Option<String>,
    /// This changes when those files do. With the command, it names the program's cache.
    pub version: String,
}

impl MetricProgram {
    pub(super) fn cache_name(&self, command: &str) -> String {
        format!("{command}{}", self.version)
    }

    /// Records that the finished `run` rests on the answers that this program gave under `command`,
    /// which are kept in the folder `caches`. The program `present` must then give the same
    /// answers. Returns whether any stored request can be asked again.
    pub fn rely_on_answers(
        &self,
        command: &str,
        caches: &Path,
        run: &Path,
        present: &ProgramKey,
    ) -> bool {
        recheck::rely_on(
            present,
            &cache::sample_file(caches, &self.cache_name(command)),
            run,
        )
    }
}

/// The host holds the folders, tokenisers and limits of the programs that take part in scoring.
pub struct Host {
    pub filter_folder: PathBuf,
    pub metric_folder: PathBuf,
    /// Each program is kept under the name of its metric.
    pub programs: BTreeMap<String, MetricProgram>,
    /// Each tokeniser is kept under its name.
    pub tokenizers: BTreeMap<String, ExternalTokenizer>,
    /// External metrics' answers are kept in this folder, or else only in memory.
    pub caches: Option<PathBuf>,
    /// An external metric may stay silent for this long.
    pub timeout: Duration,
}

impl Default for Host {
    fn default() -> Self {
        Self {
            filter_folder: ".".into(),
            metric_folder: ".".into(),
            programs: BTreeMap::new(),
            tokenizers: BTreeMap::new(),
            caches: None,
            timeout: Duration::MAX,
        }
    }
}
