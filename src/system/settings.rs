//! The kinds of system, as they are stored. This is the one place that tells them apart.

use super::System;
use super::list::{FixedList, ListSettings};
use super::moses::{Moses, MosesSettings};
use crate::exec::backend::Execution;
use crate::metric::ScorerFactory;
use crate::text::corpus::Corpus;
use crate::util::error::{Result, refuse};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum SystemSettings {
    #[serde(rename = "decoder")]
    Moses(Box<MosesSettings>),
    #[serde(rename = "list")]
    List(ListSettings),
}

impl SystemSettings {
    /// Refuses what makes no sense, before any file is read.
    pub fn check(&self) -> Result<()> {
        match self {
            Self::Moses(moses) => moses.check(),
            Self::List(_) => Ok(()),
        }
    }

    /// Reads the source sentences in the form that this system takes.
    pub fn add_source(&self, corpus: Corpus, source: Option<&Path>, reference: &Path) -> Result<Corpus> {
        match (self, source) {
            (Self::Moses(moses), Some(source)) => corpus.with_source(source, moses.effective_input_type()?, reference),
            (Self::Moses(_), None) => refuse!("no source is named"; "give the sentences to translate with --source"),
            (Self::List(_), Some(source)) => corpus.with_source(source, 0, reference),
            (Self::List(_), None) => Ok(corpus),
        }
    }

    /// Reads the system's own files, or asks its program.
    pub fn load(&self, corpus: &Corpus, scorers: ScorerFactory) -> Result<Arc<dyn System>> {
        Ok(match self {
            Self::Moses(moses) => Arc::new(Moses::load(moses)?),
            Self::List(list) => Arc::new(FixedList::new(list, list.load(corpus, scorers)?)),
        })
    }

    /// The system from what `System::to_store` gave.
    pub fn restore(&self, stored: serde_json::Value) -> Result<Arc<dyn System>> {
        Ok(match self {
            Self::Moses(moses) => Arc::new(Moses::restore(moses, stored)?),
            Self::List(list) => Arc::new(FixedList::restore(list, stored)?),
        })
    }

    /// Where decodes run, if other programs make them.
    pub fn execution(&self) -> Option<&Execution> {
        match self {
            Self::Moses(moses) => Some(&moses.execution),
            Self::List(_) => None,
        }
    }

    pub fn execution_mut(&mut self) -> Option<&mut Execution> {
        match self {
            Self::Moses(moses) => Some(&mut moses.execution),
            Self::List(_) => None,
        }
    }

    /// The folder in which the system's commands run, if it has any.
    pub fn command_folder(&self) -> Option<&Path> {
        match self {
            Self::Moses(moses) => Some(&moses.folder),
            Self::List(_) => None,
        }
    }

    /// The file that holds the starting weights, and the name of the result that has its form.
    pub fn starting_file_mut(&mut self) -> Option<(&mut PathBuf, &'static str)> {
        match self {
            Self::Moses(moses) => Some((&mut moses.config, Moses::RESULT_NAME)),
            Self::List(_) => None,
        }
    }

    /// For the options and commands that only Moses has.
    pub fn moses_mut(&mut self) -> Result<&mut MosesSettings> {
        match self {
            Self::Moses(moses) => Ok(moses),
            Self::List(_) => {
                refuse!("this is a run of `pmo rerank`, which reranks a fixed list and has no decoder";
                    "resume it or try another method with `pmo rerank`, and compare such runs with no decoder or --methods; a run with a decoder needs its own folder")
            }
        }
    }

    /// For the options that only a fixed list has.
    pub fn list_mut(&mut self) -> Result<&mut ListSettings> {
        match self {
            Self::List(list) => Ok(list),
            Self::Moses(_) => {
                refuse!("the working directory holds a run of `pmo tune`"; "resume it with that command, or choose another --working-dir")
            }
        }
    }
}
