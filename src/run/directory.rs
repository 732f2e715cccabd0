//! The run directory. `docs/reference.md` describes its files.
//!
//! A decode's files are written first and `run.json` last, each by rename, so a decode is either
//! whole or absent whenever the process dies.

use super::manifest::{Decode, FORMAT, Manifest, Slot};
use super::{Inputs, Settings};
use crate::data::features::Weights;
use crate::data::nbest::NbestList;
use crate::format::stored_list;
use crate::metric::{MetricSet, Scorer, Translations};
use crate::objective::pareto;
use crate::search::{Coverage, CrossValidation, Expected, Plan, Proposal, Selection, Strategy};
use crate::system::System;
use crate::text::corpus::Corpus;
use crate::util::error::{Error, InFile, Result, refuse};
use crate::util::files;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Run {
    pub folder: PathBuf,
    pub manifest: Manifest,
    pub plan: Arc<Plan>,
    pub system: Arc<dyn System>,
}

/// A decode's statistics by sentence, with the name of all that decided them.
#[derive(Serialize, Deserialize)]
struct StoredStatistics {
    scoring: String,
    translations: Translations,
}

pub fn state_folder(folder: &Path) -> PathBuf {
    folder.join("pmo-state")
}

impl Run {
    pub fn exists(folder: &Path) -> bool {
        state_folder(folder).join("run.json").exists()
    }

    pub fn open(folder: &Path) -> Result<Self> {
        if !Self::exists(folder) {
            return Err(Error::new("this is not the working directory of a pmo run")
                .in_file(folder)
                .remedy("give the folder that was passed as --working-dir"));
        }
        let [path, model_path] = ["run.json", "model.json"].map(|name| state_folder(folder).join(name));
        let damaged = |error: Error| {
            error.remedy("the run directory is damaged; restore it from a copy, or start again in another")
        };
        let stored: serde_json::Value = files::read_json(&path).map_err(damaged)?;
        if let Some(format) = stored["format"].as_u64().filter(|&format| format > FORMAT.into()) {
            refuse!("{} has format {format}, and this pmo reads up to {FORMAT}", folder.display(); "upgrade pmo");
        }
        let manifest: Manifest = serde_json::from_value(stored).in_file(&path).map_err(damaged)?;
        let model = files::read_json(&model_path).map_err(damaged)?;
        let system = manifest.settings.system.restore(model).in_file(&model_path).map_err(damaged)?;
        Ok(Self { folder: folder.to_owned(), plan: Arc::new(manifest.settings.plan()?), manifest, system })
    }

    /// The run in this folder, if it has finished a decode; otherwise it has nothing to keep or to contradict.
    pub fn stored(folder: &Path) -> Result<Option<Self>> {
        Ok(Self::exists(folder).then(|| Self::open(folder)).transpose()?.filter(Self::has_begun))
    }

    /// Whether it has finished a decode, if only of a batch.
    pub fn has_begun(&self) -> bool {
        !self.decodes().is_empty() || !self.manifest.batches.is_empty()
    }

    /// Starts an empty run, dropping any that was here.
    pub(super) fn create(folder: &Path, settings: Settings, plan: Arc<Plan>, inputs: &Inputs) -> Result<Self> {
        let state = state_folder(folder);
        for name in ["run.json", "decodes"] {
            files::remove(&state.join(name))?;
        }
        files::create_folder(&state.join("decodes"))?;
        files::write(&state.join("corpus.json"), serde_json::to_vec(&inputs.corpus)?)?;
        let manifest = Manifest {
            format: FORMAT,
            settings,
            signatures: Vec::new(),
            decodes: Vec::new(),
            batches: Vec::new(),
            sentences: inputs.corpus.len(),
            forecast: None,
            stopped: None,
            job: None,
        };
        Ok(Self { folder: folder.to_owned(), manifest, plan, system: inputs.system.clone() })
    }

    pub(super) fn save_system(&self) -> Result<()> {
        files::write_json(&state_folder(&self.folder).join("model.json"), &self.system.to_store())
    }

    pub fn save(&self) -> Result<()> {
        files::write_json(&state_folder(&self.folder).join("run.json"), &self.manifest)
    }

    pub fn settings(&self) -> &Settings {
        &self.manifest.settings
    }

    pub fn metrics(&self) -> &MetricSet {
        &self.plan.metrics
    }

    pub fn decodes(&self) -> &[Decode] {
        &self.manifest.decodes
    }

    pub fn result_file(&self) -> PathBuf {
        self.folder.join(self.system.result_name())
    }

    /// Where the decoder's files lie during a decode.
    pub fn scratch(folder: &Path) -> PathBuf {
        state_folder(folder).join("decoding")
    }

    pub fn corpus(&self) -> Result<Corpus> {
        files::read_json(&state_folder(&self.folder).join("corpus.json"))
    }

    /// A scorer whose external metrics keep their caches in `folder`'s state.
    pub fn scorer(folder: &Path, settings: &Settings, corpus: Corpus) -> Result<Scorer> {
        settings.scorer(corpus, Some(state_folder(folder)))
    }

    fn step_file(&self, slot: Slot, kind: &str) -> PathBuf {
        let name = match slot {
            Slot::Point(iteration) => format!("decodes/{iteration}.{kind}"),
            Slot::Batch(number) => format!("decodes/batch-{number}.{kind}"),
        };
        state_folder(&self.folder).join(name)
    }

    pub fn weights(&self, iteration: usize) -> Result<Weights> {
        files::read_json(&self.step_file(Slot::Point(iteration), "weights.json"))
    }

    /// What a step evaluated.
    pub(super) fn proposal(&self, slot: Slot) -> Result<Proposal> {
        let (decode, coverage) = match slot {
            Slot::Point(at) if self.decodes()[at].estimated => (&self.decodes()[at], Coverage::Pool),
            Slot::Point(at) => (&self.decodes()[at], Coverage::Whole),
            Slot::Batch(at) => {
                let sentences = files::read_json(&self.step_file(slot, "sentences.json"))?;
                (&self.manifest.batches[at].decode, Coverage::Batch(sentences))
            }
        };
        let weights = files::read_json(&self.step_file(slot, "weights.json"))?;
        Ok(Proposal { weights, origin: decode.origin.clone(), coverage, estimate: None })
    }

    /// The decoder's choice for each sentence.
    pub fn first_best(&self, iteration: usize) -> Result<NbestList> {
        self.first_best_of(Slot::Point(iteration))
    }

    pub(super) fn first_best_of(&self, slot: Slot) -> Result<NbestList> {
        stored_list::read(&self.step_file(slot, "best.bin.gz"))
    }

    /// The hypotheses that this step added to the pool; all of them if the pool forgets old lists.
    pub(super) fn added(&self, slot: Slot) -> Result<NbestList> {
        stored_list::read(&self.step_file(slot, "added.bin.gz"))
    }

    /// The first-best's statistics by sentence, if they were stored under this run's present scoring.
    pub fn statistics(&self, iteration: usize) -> Result<Option<Translations>> {
        let path = self.step_file(Slot::Point(iteration), "statistics.json");
        let stored: Option<StoredStatistics> = path.exists().then(|| files::read_json(&path)).transpose()?;
        let scoring = self.settings().scoring_fingerprint(self.metrics()).name();
        Ok(stored.filter(|stored| stored.scoring == scoring).map(|stored| stored.translations))
    }

    pub(super) fn store_statistics(&self, iteration: usize, translations: &Translations) -> Result<()> {
        let scoring = self.settings().scoring_fingerprint(self.metrics()).name();
        let stored = StoredStatistics { scoring, translations: translations.clone() };
        files::write(&self.step_file(Slot::Point(iteration), "statistics.json"), serde_json::to_vec(&stored)?)
    }

    /// Stores the files of the next step, which counts once it is in the saved manifest.
    pub(super) fn store_next(
        &self,
        proposal: &Proposal,
        first_best: &NbestList,
        added: &NbestList,
        translations: &Translations,
    ) -> Result<()> {
        let slot = if let Coverage::Batch(sentences) = &proposal.coverage {
            let slot = Slot::Batch(self.manifest.batches.len());
            files::write(&self.step_file(slot, "sentences.json"), serde_json::to_vec(sentences)?)?;
            slot
        } else {
            self.store_statistics(self.decodes().len(), translations)?;
            Slot::Point(self.decodes().len())
        };
        files::write_json(&self.step_file(slot, "weights.json"), &proposal.weights)?;
        stored_list::write(&self.step_file(slot, "best.bin.gz"), first_best)?;
        stored_list::write(&self.step_file(slot, "added.bin.gz"), added)
    }

    fn cross_validation_file(&self) -> PathBuf {
        state_folder(&self.folder).join("outlook.json")
    }

    pub fn store_cross_validation(&self, measured: &CrossValidation) -> Result<()> {
        files::write_json(&self.cross_validation_file(), measured)
    }

    /// `None` unless a rerank has finished here with the run's present metrics.
    pub fn cross_validation(&self) -> Option<CrossValidation> {
        files::read_json::<CrossValidation>(&self.cross_validation_file())
            .ok()
            .filter(|measured| measured.oracle.iter().all(|scores| scores.len() == self.metrics().len()))
    }

    /// Each decode's scores, turned so that higher is better.
    pub fn gains(&self) -> Vec<Vec<f64>> {
        self.decodes().iter().map(|decode| self.metrics().gains(&decode.scores)).collect()
    }

    pub fn frontier(&self) -> Vec<usize> {
        let gains = self.gains();
        let mut frontier = pareto::frontier(&gains);
        if self.plan.method.strategy == Strategy::Online {
            frontier.retain(|&member| !gains[..member].contains(&gains[member]));
        }
        frontier
    }

    /// What this point is expected to score on new text.
    pub fn expected(&self, iteration: usize) -> Option<&Expected> {
        self.manifest.forecast.as_ref()?.of_point(iteration)
    }

    pub fn selected(&self) -> Result<usize> {
        match self.manifest.forecast.as_ref().filter(|_| !self.plan.user_has_selected) {
            Some(forecast) => Ok(forecast.recommended),
            None => self.plan.choose(&self.gains()),
        }
    }

    /// The iteration that a typed selection names; the run's own result if it is empty.
    pub fn select(&self, typed: &str) -> Result<usize> {
        match Selection::parse(typed, self.metrics())? {
            Some(selection) => selection.choose(&self.gains()),
            None => self.selected(),
        }
    }
}
