//! This file makes a command template a system to tune.

use super::decoder::TemplateDecoder;
use super::model::Template;
use super::stamps::stamp_files;
use crate::data::features::{Layout, Weights};
use crate::exec::process;
use crate::store::fingerprint::Fingerprint;
use crate::system::decoder::{Decoder, Habits};
use crate::system::named_files::NamedFiles;
use crate::system::sizes::list_bytes;
use crate::system::traits::{ProgramSystem, System, SystemKind};
use crate::text::corpus::Corpus;
use crate::util::error::Result;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

impl System for Template {
    fn kind(&self) -> SystemKind<'_> {
        SystemKind::Program(self)
    }

    fn layout(&self) -> &Layout {
        &self.start.layout
    }

    fn starting_weights(&self) -> &Weights {
        &self.start.weights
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

impl ProgramSystem for Template {
    fn changed_models(&self) -> Option<String> {
        let NamedFiles {
            mut models,
            arguments,
            ..
        } = stamp_files(&self.settings);
        models.extend(arguments);
        self.files.describe_changes(models)
    }

    fn scratch_bytes(&self, corpus: &Corpus) -> u64 {
        list_bytes(corpus, self.layout(), self.settings.nbest)
    }

    fn for_recheck(&self) -> Option<Arc<dyn System>> {
        let mut single = self.clone();
        single.settings.execution.jobs = 1;
        Some(Arc::new(single))
    }

    fn for_trial(&self, out: &mut dyn Write) -> Result<Arc<dyn System>> {
        let mut local = self.clone();
        local.settings.execution = self.settings.execution.for_trial(out)?;
        Ok(Arc::new(local))
    }

    /// Gives the system for new text. Its lists keep their size, since `{nbest}` may also set the
    /// size of the beam, which decides the best translation.
    fn for_new_text(&self) -> Result<Arc<dyn System>> {
        let mut present = Self {
            files: stamp_files(&self.settings),
            ..self.clone()
        };
        present.settings.scores_printed = true;
        Ok(Arc::new(present))
    }

    fn habits(&self) -> Habits {
        self.settings.habits
    }
}
