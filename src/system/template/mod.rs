//! Any decoder that reads a file of weights and writes an n-best list, called through a command
//! template.

mod command;
mod decoder;
mod features;
mod models;
mod numbering;
mod settings;
mod trial;

pub use command::Command;
pub use settings::TemplateSettings;
pub use trial::run as run_trial;

use super::named_files::NamedFiles;
use super::{Decoder, Habits, System, list_bytes};
use crate::data::features::{Layout, Weights};
use crate::exec::process;
use crate::format::named_weights::WeightsFile;
use crate::store::fingerprint::Fingerprint;
use crate::text::corpus::Corpus;
use crate::util::error::{InFile, Result};
use decoder::TemplateDecoder;
use models::stamp_files;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone)]
pub struct Template {
    settings: TemplateSettings,
    /// With a weight of 0 for each dense feature that the user's file lacks.
    start: WeightsFile,
    /// As they were when the system was loaded.
    files: NamedFiles,
}

impl Template {
    pub const RESULT_NAME: &str = "weights";

    pub fn load(settings: &TemplateSettings) -> Result<Self> {
        let mut start = WeightsFile::read(&settings.start)?;
        settings
            .features
            .iter()
            .try_for_each(|features| start.extend(features))
            .in_file(&settings.start)?;
        Ok(Self {
            settings: settings.clone(),
            start,
            files: stamp_files(settings),
        })
    }

    pub fn restore(settings: &TemplateSettings, stored: serde_json::Value) -> Result<Self> {
        let (start, files) = serde_json::from_value(stored)?;
        Ok(Self {
            settings: settings.clone(),
            start,
            files,
        })
    }
}

impl System for Template {
    fn layout(&self) -> &Layout {
        &self.start.layout
    }

    fn starting_weights(&self) -> &Weights {
        &self.start.weights
    }

    fn untuned_name(&self) -> &'static str {
        "untuned"
    }

    fn fingerprint(&self) -> Fingerprint {
        let (program, arguments) = self.settings.command.words().split_at(1);
        Fingerprint::default()
            .setting("nbest", self.settings.nbest)
            .contents(
                self.describe(),
                self.start.render(&Weights::zero(self.layout())),
            )
            .sign("an argument of the decoder", Some(process::join(arguments)))
            .files("the model", Some(&self.files.models))
            .files("the decoder's file", Some(&self.files.arguments))
            .command(
                "the command of the decoder",
                (program, &self.settings.folder),
            )
            .command(
                "the program of the decoder",
                Vec::from_iter(self.files.programs.values()),
            )
    }

    fn changed_models(&self) -> Option<String> {
        let NamedFiles {
            mut models,
            arguments,
            ..
        } = stamp_files(&self.settings);
        models.extend(arguments);
        self.files.describe_changes(models)
    }

    fn describe(&self) -> String {
        format!(
            "the file of starting weights ({})",
            self.settings.start.display()
        )
    }

    fn to_store(&self) -> serde_json::Value {
        serde_json::json!((&self.start, &self.files))
    }

    fn decoder(&self, corpus: &Corpus, scratch: &Path) -> Result<Box<dyn Decoder>> {
        Ok(Box::new(TemplateDecoder::new(self, corpus, scratch)?))
    }

    fn scratch_bytes(&self, corpus: &Corpus) -> u64 {
        list_bytes(corpus, self.layout(), self.settings.nbest)
    }

    fn habits(&self) -> Habits {
        self.settings.habits
    }

    fn for_recheck(&self) -> Option<Arc<dyn System>> {
        let mut single = self.clone();
        single.settings.execution.jobs = 1;
        Some(Arc::new(single))
    }

    fn for_trial(self: Arc<Self>, out: &mut dyn Write) -> Result<Arc<dyn System>> {
        let mut local = (*self).clone();
        local.settings.execution = self.settings.execution.for_trial(out)?;
        Ok(Arc::new(local))
    }

    /// The list keeps its size, since `{nbest}` may be a beam's too, which decides the best
    /// translation.
    fn for_new_text(&self) -> Result<Arc<dyn System>> {
        let mut present = Self {
            files: stamp_files(&self.settings),
            ..self.clone()
        };
        present.settings.scores_printed = true;
        Ok(Arc::new(present))
    }

    fn result_name(&self) -> &'static str {
        Self::RESULT_NAME
    }

    fn result_files(
        &self,
        path: &Path,
        weights: &Weights,
        _: &str,
    ) -> Result<Vec<(PathBuf, String)>> {
        Ok(vec![(path.to_owned(), self.start.render(weights))])
    }
}
