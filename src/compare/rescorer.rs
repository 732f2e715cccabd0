//! This file measures statistics that a run has not stored. They are needed when a run joins a
//! comparison that uses other metrics than its own.

use super::cache;
use crate::check::trust;
use crate::metric::{MetricSet, Scorer, SentenceStatistics};
use crate::run::{Run, Settings};
use crate::store::checked::FileCondition;
use crate::store::fingerprint::content_name;
use crate::store::folders::state_folder;
use crate::text::corpus::Corpus;
use crate::util::error::Result;
use crate::util::files;
use std::path::Path;

/// A rescorer scores a run's stored translations under other settings. If that takes an external
/// program, the statistics are saved in the working directory, because `pmo report` is not allowed
/// to start programs and must read them from there.
pub struct Rescorer<'a> {
    folder: &'a Path,
    settings: &'a Settings,
    pub corpus: Corpus,
    /// The scorer is made when it is first needed, since that may start programs.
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

    /// Gives the statistics of the first-best translations of one of the run's decodes.
    pub fn measure(&mut self, run: &Run, iteration: usize) -> Result<SentenceStatistics> {
        let Some(name) = self.cached_file(run, iteration)? else {
            return self.measure_afresh(run, iteration);
        };
        if trust::is_drawing_report() {
            return match cache::check(self.folder, &name)? {
                FileCondition::Whole(path) => files::read_json(&path),
                _ => self.measure_afresh(run, iteration),
            };
        }
        // Every command but `pmo report` measures afresh, since an external program may have
        // changed even though its command line is the same.
        let statistics = self.measure_afresh(run, iteration)?;
        let path = state_folder(self.folder).join(&name);
        files::write(&path, serde_json::to_vec(&statistics)?)?;
        cache::record(self.folder, &name)?;
        Ok(statistics)
    }

    /// Names the file for a decode's statistics. There is none if they need no program.
    fn cached_file(&self, run: &Run, iteration: usize) -> Result<Option<String>> {
        let metrics = MetricSet::new(&self.settings.scoring)?;
        if self.settings.scoring_commands(&metrics).is_empty()
            && metrics.external_tokenizers().is_empty()
        {
            return Ok(None);
        }
        let scoring = self.settings.scoring_fingerprint(&metrics).name();
        let name = content_name(&(scoring, &self.corpus, run.first_best_checksum(iteration)?));
        Ok(Some(format!("rescored-{name}.json")))
    }

    fn measure_afresh(&mut self, run: &Run, iteration: usize) -> Result<SentenceStatistics> {
        let scorer = match &mut self.scorer {
            Some(scorer) => scorer,
            None => {
                let scorer = Run::scorer(self.folder, self.settings, self.corpus.clone())?;
                self.scorer.insert(scorer)
            }
        };
        scorer.measure_translations(run.first_best(iteration)?.first_best())
    }

    pub fn finish(&mut self) -> Result<()> {
        if let Some(scorer) = &mut self.scorer {
            scorer.finish()?;
        }
        Ok(())
    }
}
