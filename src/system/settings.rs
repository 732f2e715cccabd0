//! A run stores the settings of one kind of system. This file loads that kind, and answers what
//! must be known of it before it is loaded.

use super::list::FixedList;
use super::moses::{Moses, MosesSettings, Transform};
use super::template::{self, Template, TemplateSettings};
use super::{Habits, System};
use crate::check::trust::StoredCommand;
use crate::data::features::Layout;
use crate::exec::backend::Execution;
use crate::exec::process;
use crate::metric::ScorerFactory;
use crate::rerank::ListSettings;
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
    #[serde(rename = "template")]
    Template(Box<TemplateSettings>),
}

impl SystemSettings {
    /// Refuses what makes no sense, before any file is read.
    pub fn check(&self) -> Result<()> {
        match self {
            Self::Moses(moses) => moses.check(),
            Self::Template(template) => template.check(),
            Self::List(_) => Ok(()),
        }
    }

    /// Reads the source sentences in the form that this system takes.
    pub fn add_source(
        &self,
        corpus: Corpus,
        source: Option<&Path>,
        reference: &Path,
    ) -> Result<Corpus> {
        match (self, source) {
            (Self::Moses(moses), Some(source)) => {
                corpus.with_source(source, moses.effective_input_type()?, reference)
            }
            (Self::Moses(_) | Self::Template(_), None) => {
                refuse!(
                    "no source is named",
                    "give the sentences to translate with --source"
                )
            }
            (Self::List(_) | Self::Template(_), Some(source)) => {
                corpus.with_source(source, 0, reference)
            }
            (Self::List(_), None) => Ok(corpus),
        }
    }

    /// Tells whether only a trial can show the system's features.
    pub fn needs_trial(&self) -> bool {
        matches!(self, Self::Template(template) if template.features.is_none())
    }

    /// Runs the trial that finds the system's features, and keeps what it shows. With `is_local`,
    /// it runs on this machine.
    pub fn find_features(&mut self, corpus: &Corpus, scratch: &Path, is_local: bool) -> Result<()> {
        let mut trial = self.template_mut()?.clone();
        if is_local {
            trial.execution = trial.execution.on_this_machine();
        }
        trial.habits = Habits::default();
        let (features, habits) = template::run_trial(&trial, corpus, scratch)?;
        self.keep_findings(&features, habits);
        Ok(())
    }

    /// Keeps what a trial has shown, so that later loads need none.
    pub fn keep_findings(&mut self, features: &Layout, habits: Habits) {
        if let Self::Template(template) = self {
            template.features = Some(features.clone());
            template.habits = habits;
        }
    }

    /// Reads the system's own files, or asks its program.
    pub fn load(&self, corpus: &Corpus, scorers: &mut ScorerFactory) -> Result<Arc<dyn System>> {
        Ok(match self {
            Self::Moses(moses) => Arc::new(Moses::load(moses)?),
            Self::Template(template) => Arc::new(Template::load(template)?),
            Self::List(list) => {
                Arc::new(FixedList::new(list, list.load_all_sets(corpus, scorers)?)?)
            }
        })
    }

    /// Restores the system from what `System::to_store` gave.
    pub fn restore(&self, stored: serde_json::Value) -> Result<Arc<dyn System>> {
        Ok(match self {
            Self::Moses(moses) => Arc::new(Moses::restore(moses, stored)?),
            Self::Template(template) => Arc::new(Template::restore(template, stored)?),
            Self::List(list) => Arc::new(FixedList::restore(list, stored)?),
        })
    }

    /// Tells where decodes run, if other programs make them.
    pub fn execution(&self) -> Option<&Execution> {
        match self {
            Self::Moses(moses) => Some(&moses.execution),
            Self::Template(template) => Some(&template.execution),
            Self::List(_) => None,
        }
    }

    pub fn execution_mut(&mut self) -> Option<&mut Execution> {
        match self {
            Self::Moses(moses) => Some(&mut moses.execution),
            Self::Template(template) => Some(&mut template.execution),
            Self::List(_) => None,
        }
    }

    /// Gives the folder in which the system's commands run, if it has any.
    pub fn command_folder(&self) -> Option<&Path> {
        match self {
            Self::Moses(moses) => Some(&moses.folder),
            Self::Template(template) => Some(&template.folder),
            Self::List(_) => None,
        }
    }

    /// Gives the decoder's own command.
    pub fn decoder_command(&self) -> Option<StoredCommand> {
        let words = match self {
            Self::Moses(moses) => &moses.command[..],
            Self::Template(template) => template.command.words(),
            Self::List(_) => return None,
        };
        Some(StoredCommand {
            text: process::join(words),
            folder: self.command_folder()?.to_owned(),
        })
    }

    /// Gives every command that decoding runs, and the flags that it gives the scheduler.
    pub fn commands(&self) -> Vec<StoredCommand> {
        let mut others = Vec::new();
        if let Self::Moses(moses) = self {
            let drop_in = &moses.drop_in;
            others.extend([&drop_in.wrapper.before, &drop_in.wrapper.after].map(process::join));
            others.extend(
                drop_in
                    .parallel_script
                    .iter()
                    .map(|script| process::join(&script.command)),
            );
            others.extend(
                drop_in
                    .model_cache
                    .iter()
                    .map(|cache| process::quote_path(&cache.program)),
            );
            if let Some(Transform::Command(command)) = &drop_in.transform {
                others.push(command.clone());
            }
        }
        let folder = self.command_folder().unwrap_or(Path::new("."));
        let others = others.into_iter().map(|text| StoredCommand {
            text,
            folder: folder.to_owned(),
        });
        let all = self
            .decoder_command()
            .into_iter()
            .chain(others)
            .chain(self.queue_flags());
        all.filter(|command| !command.text.is_empty()).collect()
    }

    /// Gives the flags for the scheduler as a command, since some flags name a program that the
    /// scheduler will run.
    pub fn queue_flags(&self) -> Option<StoredCommand> {
        let text = process::join(&self.execution()?.queue_flags);
        Some(StoredCommand {
            text,
            folder: self.command_folder()?.to_owned(),
        })
    }

    /// Gives the path of the file that holds the starting weights, and the name of the result file,
    /// which is written in the same format. A fixed list has no such file.
    pub fn starting_file_mut(&mut self) -> Option<(&mut PathBuf, &'static str)> {
        match self {
            Self::Moses(moses) => Some((&mut moses.config, Moses::RESULT_NAME)),
            Self::Template(template) => Some((&mut template.start, Template::RESULT_NAME)),
            Self::List(_) => None,
        }
    }

    /// Gives Moses' settings to an option or command that only Moses has, and refuses any other
    /// system.
    pub fn moses_mut(&mut self) -> Result<&mut MosesSettings> {
        match self {
            Self::Moses(moses) => Ok(moses),
            Self::Template(_) => {
                refuse!(
                    "this run calls its decoder through a command template, and what is asked for \
                     needs Moses",
                    "leave out what only Moses has, such as --config, --input-type and \
                     --hypergraphs; a run with Moses needs its own folder, and no --weights or \
                     placeholders"
                )
            }
            Self::List(_) => {
                refuse!(
                    "this is a run of `pmo rerank`, which reranks a fixed list and has no decoder",
                    "resume it with `pmo rerank`, and compare on fixed lists with no options of a \
                     decoder; a run with a decoder needs its own folder"
                )
            }
        }
    }

    /// Gives a template's settings to its options. Settings that name no decoder yet become a
    /// template's.
    pub fn template_mut(&mut self) -> Result<&mut TemplateSettings> {
        if !matches!(self, Self::Template(_)) && self.moses_mut()?.command.is_empty() {
            *self = Self::Template(Box::new(TemplateSettings::new(
                self.moses_mut()?.execution.clone(),
            )));
        }
        match self {
            Self::Template(template) => Ok(template),
            _ => refuse!(
                "this is a run of Moses, which takes no --weights and no placeholders in --decoder",
                "leave them out; a run with a command template needs its own folder"
            ),
        }
    }

    /// Gives a list's settings to an option that only a list has, and refuses any other system.
    pub fn list_mut(&mut self) -> Result<&mut ListSettings> {
        match self {
            Self::List(list) => Ok(list),
            Self::Moses(_) | Self::Template(_) => {
                refuse!(
                    "the working directory holds a run of `pmo tune`",
                    "resume it with that command, or choose another --working-dir"
                )
            }
        }
    }
}
