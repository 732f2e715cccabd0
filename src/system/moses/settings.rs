//! How a Moses-style decoder is called.

use super::Transform;
use crate::exec::backend::Execution;
use crate::format::config::Sections;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MosesSettings {
    /// The program and the user's own switches.
    pub command: Vec<String>,
    /// Where it runs, which is what relative paths in the config refer to.
    pub folder: PathBuf,
    pub config: PathBuf,
    pub nbest: usize,
    pub input_type: Option<u8>,
    /// If graphs are asked for too: the edges that pruning leaves for each word.
    pub graph_edges: Option<usize>,
    /// Whether a decode is scored by what the decoder prints, where that is not the first entry of
    /// each list. Moses' driver scores the first entries, and so did the releases whose runs lack
    /// this field.
    #[serde(default)]
    pub scores_printed: bool,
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
            execution: Execution::default(),
            drop_in: DropInDecoding::default(),
        }
    }
}

/// What only the options of `mert-moses.pl` set.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DropInDecoding {
    /// Stands in for the config while tuning.
    pub filtered_config: Option<PathBuf>,
    /// What the filter is told beside its usual arguments, since that may prune the model. Not
    /// known in format 1.
    pub filter_arguments: Option<String>,
    /// Sections that the written configs get, so that they decode by themselves as the command
    /// does.
    pub overrides: Sections,
    pub lattice_samples: usize,
    pub transform: Option<Transform>,
    /// Passes no weights while they are the config's own.
    pub config_weights_first: bool,
    pub wrapper: Wrapper,
    pub model_cache: Option<ModelCache>,
    pub parallel_script: Option<ParallelScript>,
}

/// Words round each decode command.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Wrapper {
    pub before: Vec<String>,
    pub after: Vec<String>,
}

/// The program is called with the config and the folder, and prints the config to use.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelCache {
    pub program: PathBuf,
    pub folder: PathBuf,
}

/// A site's own script stands in for Moses' `moses-parallel.pl`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ParallelScript {
    /// The script, and its options for the scheduler.
    pub command: Vec<String>,
}
