//! These settings say how a decoder with a command template is called.

use super::CommandTemplate;
use crate::data::features::Layout;
use crate::exec::backend::Execution;
use crate::system::Habits;
use crate::system::sizes::{DEFAULT_NBEST, check_nbest};
use crate::util::error::Result;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TemplateSettings {
    pub command: CommandTemplate,
    /// The decoder runs in this folder.
    pub folder: PathBuf,
    /// This is the file of starting weights.
    pub start: PathBuf,
    /// These are the dense features, once a trial has shown them. They are stored so that resuming
    /// needs no trial.
    pub features: Option<Layout>,
    /// The trial that found the features also found these behaviours of the decoder.
    #[serde(default)]
    pub habits: Habits,
    /// If this is set, a decode is scored by what the decoder prints beside its list, where that is
    /// not the first entries. Otherwise the first entries are scored.
    #[serde(default)]
    pub scores_printed: bool,
    pub nbest: usize,
    pub execution: Execution,
}

impl TemplateSettings {
    pub fn new(execution: Execution) -> Self {
        Self {
            command: CommandTemplate::default(),
            folder: ".".into(),
            start: PathBuf::new(),
            features: None,
            habits: Habits::default(),
            scores_printed: true,
            nbest: DEFAULT_NBEST,
            execution,
        }
    }

    pub fn check(&self) -> Result<()> {
        check_nbest(self.nbest)?;
        self.execution.check()
    }
}
