//! These settings say how a Moses-style decoder is called.

use super::Transform;
use crate::exec::backend::Execution;
use crate::format::config::Sections;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MosesSettings {
    /// This is the program, with the user's own switches.
    pub command: Vec<String>,
    /// The decoder runs in this folder, so relative paths in the config start there.
    pub folder: PathBuf,
    pub config: PathBuf,
    pub nbest: usize,
    pub input_type: Option<u8>,
    /// If graphs are asked for too, pruning leaves this many edges for each word.
    pub graph_edges: Option<usize>,
    /// If this is set, a decode is scored by what the decoder prints, where that is not the first
    /// entry of each list. Otherwise the first entries are scored, as Moses' driver does.
    #[serde(default)]
    pub scores_printed: bool,
    /// If this is set, the decoder loads its tables whole, and pmo filters none for the text.
    pub whole_tables: bool,
    pub execution: Execution,
    #[serde(flatten)]
    pub drop_in: DropInDecoding,
}

impl Default for MosesSettings {
    fn default() -> Self {
        Self {
            command: Vec::new(),
            folder: ".".into(),
            config: PathBuf::new(),
            nbest: crate::system::sizes::DEFAULT_NBEST,
            input_type: None,
            graph_edges: None,
            scores_printed: true,
            whole_tables: false,
            execution: Execution::default(),
            drop_in: DropInDecoding::default(),
        }
    }
}

/// Only the options of `mert-moses.pl` set these.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DropInDecoding {
    /// This config stands in for the user's while tuning.
    pub filtered_config: Option<PathBuf>,
    /// The present command has found Moses' scripts in this folder. It is not stored, since a
    /// script that a stored run names would have to be trusted.
    #[serde(skip)]
    pub scripts: Option<PathBuf>,
    /// Moses' script for filtering the model gets these arguments beside its usual ones. They may
    /// make it prune the model.
    pub filter_arguments: Option<String>,
    /// The configs that pmo writes get these sections, so that they decode in the same way without
    /// the command's switches as the user's config does with them.
    pub overrides: Sections,
    pub lattice_samples: usize,
    pub transform: Option<Transform>,
    /// If this is set, a decode whose weights equal the config's own gets no weights on its command
    /// line.
    pub config_weights_first: bool,
    pub wrapper: Wrapper,
    pub model_cache: Option<ModelCache>,
    pub parallel_script: Option<ParallelScript>,
}

/// These words stand before and after each decode command.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Wrapper {
    pub before: Vec<String>,
    pub after: Vec<String>,
}

/// This describes a program that caches the model. It is called with the config and the cache's
/// folder, and prints the path of the config to use.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelCache {
    pub program: PathBuf,
    pub folder: PathBuf,
}

/// A site's own script stands in for Moses' `moses-parallel.pl`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ParallelScript {
    /// This is the script, with its options for the scheduler.
    pub command: Vec<String>,
}
