//! This file reads and writes a run directory. `docs/reference.md` describes its files.
//!
//! A decode's files are written first and `run.json` last, each by rename, so a decode is either
//! whole or absent whenever the process dies.

use super::manifest::{CORPUS, Decode, FORMAT, MODEL, Manifest, Slot};
use super::migrate;
use super::settings::Settings;
use crate::data::features::Weights;
use crate::data::nbest::NbestList;
use crate::format::stored_list;
use crate::metric::{Gains, MetricSet, Scorer, SentenceStatistics};
use crate::objective::pareto;
use crate::search::{Coverage, Expected, Origin, Proposal, SearchPlan, Selection, Strategy};
use crate::store::checked::FileCondition;
use crate::store::fingerprint::checksum_of;
use crate::store::folders::{decoding_folder, state_folder};
use crate::store::sealed;
use crate::system::System;
use crate::text::corpus::Corpus;
use crate::util::error::{Error, InFile, Result};
use crate::util::files;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A run is made from a development set and a loaded system.
#[derive(Clone)]
pub struct Inputs {
    pub corpus: Corpus,
    pub system: Arc<dyn System>,
}

/// A run stands for its directory. Its manifest is in memory, and its lists are read on demand.
pub struct Run {
    pub folder: PathBuf,
    pub manifest: Manifest,
    pub plan: Arc<SearchPlan>,
    pub system: Arc<dyn System>,
}

/// A decode's statistics by sentence are stored with the fingerprint of the scoring that gave them.
#[derive(Serialize, Deserialize)]
struct StoredStatistics {
    scoring: String,
    translations: SentenceStatistics,
}

/// While this file exists, the run in the folder is being moved to the place that the file names.
pub fn moving_note(folder: &Path) -> PathBuf {
    state_folder(folder).join("moving-to")
}

impl Manifest {
    /// Reads the manifest of the run in this folder, if there is one, and brings it to the present
    /// format. With `repair`, its spare copy may stand in.
    pub fn stored(folder: &Path, repair: bool) -> Result<Option<Self>> {
        if !Run::exists(folder) {
            return Ok(None);
        }
        let path = Self::path(folder);
        let record = sealed::read(&path, migrate::READABLE_FORMATS, repair)?;
        let mut manifest = migrate::manifest(folder, record.clone()).in_file(&path)?;
        manifest.settings.note_stored(&record, &path, folder);
        Ok(Some(manifest))
    }
}

impl Run {
    pub fn exists(folder: &Path) -> bool {
        sealed::exists(&Manifest::path(folder)) && !moving_note(folder).exists()
    }

    /// Opens the run for reading. It takes no lock, and writes nothing.
    pub fn open(folder: &Path) -> Result<Self> {
        let Some(manifest) = Manifest::stored(folder, false)? else {
            return Err(Error::new("this is not the working directory of a pmo run")
                .in_file(folder)
                .remedy("give the folder that was passed as --working-dir"));
        };
        let model = manifest.checked(folder, MODEL)?;
        let system = manifest
            .settings
            .system
            .restore(files::read_json(&model)?)
            .in_file(&model)?;
        Ok(Self {
            folder: folder.to_owned(),
            plan: Arc::new(manifest.settings.search_plan()?),
            manifest,
            system,
        })
    }

    /// Opens the run in this folder, if it has finished a decode. Before that it has nothing to
    /// keep, and nothing that new settings could contradict.
    pub fn stored(folder: &Path) -> Result<Option<Self>> {
        if !Self::exists(folder) {
            return Ok(None);
        }
        let run = Self::open(folder)?;
        Ok(if run.has_begun() { Some(run) } else { None })
    }

    /// Tells whether the run has finished a decode, if only of a batch.
    pub fn has_begun(&self) -> bool {
        self.manifest.has_begun()
    }

    /// Starts an empty run, dropping any that was here.
    pub(super) fn create(
        folder: &Path,
        settings: Settings,
        plan: Arc<SearchPlan>,
        inputs: &Inputs,
    ) -> Result<Self> {
        let state = state_folder(folder);
        sealed::remove(&Manifest::path(folder))?;
        files::remove(&state.join("decodes"))?;
        files::create_folder(&state.join("decodes"))?;
        let manifest = Manifest {
            format: FORMAT,
            settings,
            signatures: Vec::new(),
            decodes: Vec::new(),
            batches: Vec::new(),
            sentences: inputs.corpus.len(),
            forecast: None,
            kept_result: None,
            oracle: Vec::new(),
            feature_verdicts: None,
            began_with: None,
            stopped: None,
            held_out: Default::default(),
            counts_lines: false,
            job: None,
            checksums: Default::default(),
        };
        Ok(Self {
            folder: folder.to_owned(),
            manifest,
            plan,
            system: inputs.system.clone(),
        })
    }

    pub fn save(&mut self) -> Result<()> {
        self.manifest.save(&self.folder)
    }

    fn checked(&self, name: &str) -> Result<PathBuf> {
        self.manifest.checked(&self.folder, name)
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

    /// Tells whether a sentence's hypotheses depend on its line number in the decoder's input.
    pub fn counts_lines(&self) -> bool {
        self.manifest.counts_lines || self.system.habits().counts_lines
    }

    /// Returns the plan that the search follows. With a decoder that counts lines, each batch would
    /// cost a decode of the whole set, so the whole set is one batch unless the user asks for more.
    pub(super) fn plan_for_decoder(&self) -> Result<Arc<SearchPlan>> {
        let method = &self.plan.method;
        if !self.counts_lines() || method.strategy != Strategy::Online || method.batches.is_some() {
            return Ok(self.plan.clone());
        }
        let mut settings = self.settings().clone();
        settings.method.batches = Some(1);
        Ok(Arc::new(settings.search_plan()?))
    }

    pub fn result_file(&self) -> PathBuf {
        self.folder.join(self.system.result_name())
    }

    /// Returns the folder where the decoder's files lie during a decode.
    pub fn scratch(folder: &Path) -> PathBuf {
        decoding_folder(folder)
    }

    pub fn corpus(&self) -> Result<Corpus> {
        files::read_json(&self.checked(CORPUS)?)
    }

    /// Makes a scorer whose external metrics keep their caches in `folder`'s state.
    pub fn scorer(folder: &Path, settings: &Settings, corpus: Corpus) -> Result<Scorer> {
        let mut scorer = settings.scorer(corpus, Some(state_folder(folder)))?;
        scorer.ranges.are_settled = true;
        Ok(scorer)
    }

    pub fn weights(&self, iteration: usize) -> Result<Weights> {
        files::read_json(&self.checked(&Slot::Point(iteration).file("weights.json"))?)
    }

    /// Reads the weights that a step evaluated, with the sentences that it covered.
    pub(super) fn proposal(&self, slot: Slot) -> Result<Proposal> {
        let (decode, coverage) = match slot {
            Slot::Point(at) if self.decodes()[at].estimated => {
                (&self.decodes()[at], Coverage::Pool)
            }
            Slot::Point(at) => (&self.decodes()[at], Coverage::Whole),
            Slot::Batch(at) => {
                let sentences = files::read_json(&self.checked(&slot.file("sentences.json"))?)?;
                (
                    &self.manifest.batches[at].decode,
                    Coverage::Batch(sentences),
                )
            }
        };
        let weights = files::read_json(&self.checked(&slot.file("weights.json"))?)?;
        Ok(Proposal {
            weights,
            origin: decode.origin.clone(),
            coverage,
            estimate: None,
            stand_in: None,
        })
    }

    /// Reads the decoder's choice for each sentence.
    pub fn first_best(&self, iteration: usize) -> Result<NbestList> {
        self.first_best_of(Slot::Point(iteration))
    }

    pub fn first_best_checksum(&self, iteration: usize) -> Result<Option<String>> {
        checksum_of(&self.checked(&Slot::Point(iteration).file("best.bin.gz"))?)
    }

    pub(super) fn first_best_of(&self, slot: Slot) -> Result<NbestList> {
        stored_list::read(&self.checked(&slot.file("best.bin.gz"))?)
    }

    /// Reads the hypotheses that this step added to the pool. If the pool forgets old lists, they
    /// are all the hypotheses of the step.
    pub(super) fn added(&self, slot: Slot) -> Result<NbestList> {
        stored_list::read(&self.checked(&slot.file("added.bin.gz"))?)
    }

    /// Reads the statistics of a point's translations, if they were stored under this run's present
    /// scoring.
    pub fn statistics(&self, iteration: usize) -> Result<Option<SentenceStatistics>> {
        let name = Slot::Point(iteration).file("statistics.json");
        let path = match self.manifest.checksums.check(&self.folder, &name)? {
            FileCondition::Whole(path) => path,
            FileCondition::Unrecorded => return Ok(None),
            FileCondition::Damaged(path) => {
                log::warn!("{}, so its decode is scored again", sealed::damaged(&path));
                return Ok(None);
            }
        };
        let stored: StoredStatistics = files::read_json(&path)?;
        let scoring = self.settings().scoring_fingerprint(self.metrics()).name();
        if stored.scoring != scoring {
            return Ok(None);
        }
        Ok(Some(stored.translations))
    }

    pub(super) fn store_statistics(
        &mut self,
        iteration: usize,
        translations: &SentenceStatistics,
    ) -> Result<()> {
        let scoring = self.settings().scoring_fingerprint(self.metrics()).name();
        let stored = StoredStatistics {
            scoring,
            translations: translations.clone(),
        };
        self.manifest.store(
            &self.folder,
            &Slot::Point(iteration).file("statistics.json"),
            &serde_json::to_vec(&stored)?,
        )
    }

    /// Stores the files of the next step, which counts once it is in the saved manifest.
    pub(super) fn store_next(
        &mut self,
        proposal: &Proposal,
        first_best: &NbestList,
        added: &NbestList,
        translations: &SentenceStatistics,
    ) -> Result<()> {
        let state = state_folder(&self.folder);
        let slot = if let Coverage::Batch(sentences) = &proposal.coverage {
            let slot = Slot::Batch(self.manifest.batches.len());
            files::write(
                &state.join(slot.file("sentences.json")),
                serde_json::to_vec(sentences)?,
            )?;
            slot
        } else {
            self.store_statistics(self.decodes().len(), translations)?;
            Slot::Point(self.decodes().len())
        };
        files::write_json(&state.join(slot.file("weights.json")), &proposal.weights)?;
        stored_list::write(&state.join(slot.file("best.bin.gz")), first_best)?;
        stored_list::write(&state.join(slot.file("added.bin.gz")), added)?;
        for name in slot.files() {
            self.manifest.checksums.record(&self.folder, &name)?;
        }
        Ok(())
    }

    /// Puts a decode's translations in the place of an estimate's. The files that it replaces stay
    /// valid until the manifest is saved.
    pub(super) fn store_verified(
        &mut self,
        iteration: usize,
        first_best: &NbestList,
        translations: &SentenceStatistics,
    ) -> Result<()> {
        let name = Slot::Point(iteration).file("best.bin.gz");
        let draft = state_folder(&self.folder).join("decodes/verified.bin.gz");
        stored_list::write(&draft, first_best)?;
        self.manifest
            .store(&self.folder, &name, &std::fs::read(&draft).in_file(&draft)?)?;
        files::remove(&draft)?;
        self.store_statistics(iteration, translations)
    }

    /// Describes the method, for the head of a log or a report.
    pub fn describe_method(&self) -> String {
        let Some(earlier) = &self.manifest.began_with else {
            return self.plan.describe();
        };
        let is_own = |decode: &Decode| matches!(decode.origin, Origin::Preference(_));
        if self.decodes().iter().any(is_own) {
            format!("{}, after a {earlier}", self.plan.describe())
        } else {
            format!("{earlier} over {}", self.metrics().describe())
        }
    }

    /// Returns each point's scores, turned so that higher is better.
    pub fn gains(&self) -> Vec<Gains> {
        self.decodes()
            .iter()
            .map(|decode| self.metrics().gains(&decode.scores))
            .collect()
    }

    /// Returns the iterations that no other one dominates. The online strategy can reach the same
    /// scores more than once, and only the first such point counts. An estimate that the user asked
    /// for after the run takes no part, since it has translated no test set.
    pub fn frontier(&self) -> Vec<usize> {
        let mut iterations = Vec::new();
        let mut gains = Vec::new();
        for (iteration, decode) in self.decodes().iter().enumerate() {
            if !(decode.estimated && matches!(decode.origin, Origin::Requested(_))) {
                iterations.push(iteration);
                gains.push(self.metrics().gains(&decode.scores));
            }
        }
        let mut members = pareto::frontier(&gains);
        if self.plan.method.strategy == Strategy::Online {
            members.retain(|&member| !gains[..member].contains(&gains[member]));
        }
        members.into_iter().map(|at| iterations[at]).collect()
    }

    /// Returns the points of the latest curve, and those that the user has asked for since. A
    /// further batch or a further metric begins a new curve.
    pub fn curve(&self) -> Vec<usize> {
        let first = self.manifest.batches.last().map_or(0, |batch| batch.after);
        let mut curve = Vec::new();
        let mut metrics = 0;
        for (iteration, decode) in self.decodes().iter().enumerate().skip(first) {
            match &decode.origin {
                Origin::Preference(place) if place.len() > metrics => {
                    metrics = place.len();
                    curve = vec![iteration];
                }
                Origin::Preference(_) | Origin::Requested(_) => curve.push(iteration),
                _ => {}
            }
        }
        curve
    }

    /// Returns the iterations that get a file in `frontier/`: the frontier and the curve.
    pub fn offered_points(&self) -> BTreeSet<usize> {
        self.frontier().into_iter().chain(self.curve()).collect()
    }

    /// Returns what this point is expected to score on new text.
    pub fn expected(&self, iteration: usize) -> Option<&Expected> {
        self.manifest.forecast.as_ref()?.of_point(iteration)
    }

    /// Returns the iteration that is the run's result.
    pub fn selected(&self) -> Result<usize> {
        if let Some(iteration) = self.manifest.kept_result {
            return Ok(iteration);
        }
        self.plan
            .choose(&self.gains(), self.manifest.forecast.as_ref())
    }

    /// Makes the result of a finished run stay as it is when further points are added.
    pub(super) fn keep_result(&mut self) -> Result<()> {
        if self.manifest.stopped.is_some() {
            self.manifest.kept_result = Some(self.selected()?);
        }
        Ok(())
    }

    /// Returns the iteration that a selection names.
    pub fn choose_by(&self, selection: &Selection) -> Result<usize> {
        self.plan
            .choose_by(selection, &self.gains(), self.manifest.forecast.as_ref())
    }

    /// Returns the iteration that a typed selection names. An empty one names the run's result.
    pub fn select(&self, typed: &str) -> Result<usize> {
        match Selection::parse(typed, self.metrics())? {
            Some(selection) => self.choose_by(&selection),
            None => self.selected(),
        }
    }
}
