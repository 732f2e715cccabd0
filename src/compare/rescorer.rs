//! Statistics that a run has not stored, as for the metrics of a comparison that it joins.

use crate::check::trust;
use crate::metric::{MetricSet, Scorer, Translations};
use crate::run::{Run, Settings, state_folder};
use crate::store::fingerprint::content_name;
use crate::store::outputs;
use crate::text::corpus::Corpus;
use crate::util::error::Result;
use crate::util::files;
use std::path::{Path, PathBuf};

/// What takes a program to measure is kept in the working directory, since `pmo report` may start
/// none.
pub struct Rescorer<'a> {
    folder: &'a Path,
    settings: &'a Settings,
    pub corpus: Corpus,
    scorer: Option<Scorer>,
}

impl<'a> Rescorer<'a> {
    pub fn new(folder: &'a Path, settings: &'a Settings, corpus: Corpus) -> Self {
        Self {
            folder,
            settings,
            corpus,
            scorer: None,
        }
    }

    /// `None` if pmo computes all by itself.
    fn kept_file(&self, run: &Run, iteration: usize) -> Result<Option<PathBuf>> {
        let metrics = MetricSet::new(&self.settings.scoring)?;
        if self.settings.scoring_commands(&metrics).is_empty()
            && metrics.external_tokenizers().is_empty()
        {
            return Ok(None);
        }
        let scoring = self.settings.scoring_fingerprint(&metrics).name();
        let name = content_name(&(scoring, &self.corpus, run.first_best_checksum(iteration)?));
        Ok(Some(
            state_folder(self.folder).join(format!("rescored-{name}.json")),
        ))
    }

    pub fn measure(&mut self, run: &Run, iteration: usize) -> Result<Translations> {
        let kept = self.kept_file(run, iteration)?;
        // Any other command measures afresh, since a program may have changed behind its command.
        if let Some(path) = kept
            .as_ref()
            .filter(|path| trust::is_drawing_report() && outputs::is_own(path))
        {
            return files::read_json(path);
        }
        let scorer = match &mut self.scorer {
            Some(scorer) => scorer,
            unmade => unmade.insert(Run::scorer(
                self.folder,
                self.settings,
                self.corpus.clone(),
            )?),
        };
        let translations = scorer.measure_translations(run.first_best(iteration)?.first_best())?;
        if let Some(path) = kept.filter(|_| !trust::is_drawing_report()) {
            files::write(&path, serde_json::to_vec(&translations)?)?;
            outputs::adopt(&path)?;
        }
        Ok(translations)
    }

    pub fn finish(&mut self) -> Result<()> {
        self.scorer.iter_mut().try_for_each(Scorer::finish)
    }
}
