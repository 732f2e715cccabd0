//! How a decoder with a command template is called.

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
    /// Where it runs.
    pub folder: PathBuf,
    /// The file of starting weights.
    pub start: PathBuf,
    /// The dense features, once a trial has shown them. They are stored so that resuming needs no
    /// trial.
    pub features: Option<Layout>,
    /// What the same trial showed of the decoder's ways.
    #[serde(default)]
    pub habits: Habits,
    /// Whether a decode is scored by what the decoder prints beside its list, where that is not the
    /// first entries. The releases whose runs lack this field scored those.
    #[serde(default)]
    pub scores_printed: bool,
    pub nbest: usize,
    pub execution: Execution,
}

impl TemplateSettings {
    pub fn new(execution: Execution) -> Self {
        let (command, start) = Default::default();
        Self {
            command,
            folder: ".".into(),
            start,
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
