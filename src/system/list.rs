//! A fixed n-best list is tuned like any system. A decode picks each sentence's best hypothesis.

use super::decoder::{Decoded, Decoder};
use super::migrate;
use super::traits::{ListSystem, NewList, System, SystemKind};
use crate::data::features::{Layout, Weights};
use crate::data::nbest::{Candidates, NbestList};
use crate::format::named_weights::WeightsFile;
use crate::format::stored_list;
use crate::rerank::baselines::{self, Baseline, MbrBaselines};
use crate::rerank::{
    Choices, FeatureConfig, LinearModel, ListFiles, ListSettings, ListStart, LoadedList,
    load_further,
};
use crate::store::fingerprint::Fingerprint;
use crate::text::corpus::Corpus;
use crate::util::error::{Error, Result};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use xxhash_rust::xxh3::xxh3_64;

/// A run directory stores this in `model.json`.
#[derive(Serialize, Deserialize)]
struct ListModel {
    layout: Layout,
    start: Weights,
    near_start: Option<Weights>,
    /// This hash of the list covers the values of the added features too.
    list_fingerprint: u64,
    #[serde(rename = "recipe")]
    config: FeatureConfig,
}

pub struct FixedList {
    settings: ListSettings,
    stored: ListModel,
    /// A system that is restored from a run directory has not read its list.
    choices: Option<Arc<Choices>>,
    /// Only a test list is compared with MBR.
    mbr: Option<MbrBaselines>,
}

fn fingerprint_of(list: &NbestList) -> u64 {
    let hash = |candidates| xxh3_64(&stored_list::encode_sentence(candidates)).to_le_bytes();
    let hashes: Vec<u8> = list.sentences.par_iter().flat_map_iter(hash).collect();
    xxh3_64(&hashes)
}

impl FixedList {
    pub fn new(settings: &ListSettings, loaded: LoadedList) -> Result<Self> {
        let LoadedList {
            list,
            places,
            config,
        } = loaded;
        let (start, near_start) = settings.start.weights(&list, &places, config.added.len())?;
        let stored = ListModel {
            layout: list.layout.clone(),
            start,
            near_start,
            list_fingerprint: fingerprint_of(&list),
            config,
        };
        Ok(Self {
            settings: settings.clone(),
            stored,
            choices: Some(Arc::new(Choices::new(list, &places))),
            mbr: None,
        })
    }

    pub fn restore(settings: &ListSettings, mut stored: serde_json::Value) -> Result<Self> {
        migrate::list_model(&mut stored, &settings.features);
        Ok(Self {
            settings: settings.clone(),
            stored: serde_json::from_value(stored)?,
            choices: None,
            mbr: None,
        })
    }
}

impl System for FixedList {
    fn kind(&self) -> SystemKind<'_> {
        SystemKind::List(self)
    }

    fn layout(&self) -> &Layout {
        &self.stored.layout
    }

    fn starting_weights(&self) -> &Weights {
        &self.stored.start
    }

    fn fingerprint(&self) -> Fingerprint {
        let has_outside_features =
            self.stored.config.runs_programs() || !self.settings.files.numbers.is_empty();
        let or_features = if has_outside_features {
            ", or the numbers from a feature's program or file,"
        } else {
            ""
        };
        let added = if self.settings.tries_features {
            &self.stored.config.added
        } else {
            &self.settings.features
        };
        Fingerprint::default()
            .setting("added features", added)
            .contents(
                self.describe() + or_features,
                (self.layout(), self.stored.list_fingerprint),
            )
            .command(
                "the command of a feature's program",
                &self.stored.config.commands,
            )
    }

    fn describe(&self) -> String {
        let list = format!("the n-best list ({})", self.settings.files.describe());
        match &self.settings.start {
            ListStart::File(path) => format!("{list} or its starting weights ({})", path.display()),
            _ => list,
        }
    }

    fn to_store(&self) -> serde_json::Value {
        serde_json::json!(self.stored)
    }

    fn decoder(&self, _: &Corpus, _: &Path) -> Result<Box<dyn Decoder>> {
        let Some(choices) = self.choices.clone() else {
            return Err(Error::new(format!("{} has not been read", self.describe())));
        };
        Ok(Box::new(ListDecoder {
            is_pooled: vec![false; choices.list.sentences.len()],
            choices,
        }))
    }

    fn result_name(&self) -> &'static str {
        "weights.json"
    }

    fn result_files(
        &self,
        path: &Path,
        weights: &Weights,
        _: &str,
    ) -> Result<Vec<(PathBuf, String)>> {
        let file = WeightsFile::of_reranker(self.layout(), weights, self.stored.config.to_record());
        Ok(vec![(path.to_owned(), file.render(weights))])
    }
}

impl ListSystem for FixedList {
    fn distinct_texts(&self) -> Vec<usize> {
        let Some(choices) = &self.choices else {
            return Vec::new();
        };
        let mut counts = Vec::new();
        for candidates in &choices.list.sentences {
            let texts = FxHashSet::from_iter(candidates.iter().map(|entry| entry.text));
            counts.push(texts.len());
        }
        counts
    }

    fn files(&self) -> &ListFiles {
        &self.settings.files
    }

    fn feature_config(&self) -> &FeatureConfig {
        &self.stored.config
    }

    fn near_start(&self) -> Option<&Weights> {
        self.stored.near_start.as_ref()
    }

    fn untuned_name(&self) -> &'static str {
        if matches!(self.settings.start, ListStart::File(_)) {
            "untuned"
        } else {
            baselines::FIRST_BEST
        }
    }

    fn for_new_list(&self, new: NewList) -> Result<Arc<dyn System>> {
        let files = ListFiles {
            lines_per_sentence: self.settings.files.lines_per_sentence,
            ..new.files.clone()
        };
        let config = self.stored.config.clone();
        let mut mbr = MbrBaselines {
            sources: new.corpus.sources.clone(),
            scorers: new.scorers.clone(),
        };
        config.apply_to(&mut mbr.scorers.scoring);
        let loaded = load_further(&files, config, self.layout(), new.corpus, new.scorers)?;
        // The test list is given the development list's starting weights below. It is loaded with a
        // start of zeros, so that no starting weights are sought for it.
        let settings = ListSettings {
            files,
            start: ListStart::Zero,
            ..self.settings.clone()
        };
        let mut system = Self::new(&settings, loaded)?;
        system.settings.start = self.settings.start.clone();
        system.stored.start = self.stored.start.clone();
        system.mbr = Some(mbr);
        Ok(Arc::new(system))
    }

    fn baselines(&self, start: &Weights) -> Vec<Baseline<'_>> {
        let (Some(choices), Some(mbr)) = (&self.choices, &self.mbr) else {
            return Vec::new();
        };
        let mut all = Vec::new();
        if start != self.starting_weights() || self.untuned_name() != baselines::FIRST_BEST {
            all.push(baselines::first_best(&choices.list, baselines::FIRST_BEST));
        } else if !baselines::chooses_firsts(choices, start) {
            // The starting weights choose the first entries of the development list, but not those
            // of this list. So this list's first entries are a baseline of their own.
            all.push(baselines::first_best(&choices.list, "first as listed"));
        }
        all.extend(mbr.all(choices, &self.stored.config));
        all
    }
}

struct ListDecoder {
    choices: Arc<Choices>,
    /// This tells for each sentence whether it has been decoded before. The first decode gives all
    /// its hypotheses, for the pool, and later decodes need only give the best one.
    is_pooled: Vec<bool>,
}

impl Decoder for ListDecoder {
    fn decode(&mut self, weights: &Weights, sentences: &[usize]) -> Result<Decoded> {
        let list = &self.choices.list;
        let model = LinearModel::new(list, weights);
        let choose = |(sentence, candidates): (usize, &Candidates)| {
            if sentences.binary_search(&sentence).is_err() {
                return Candidates::default();
            }
            let best = self.choices.best(sentence, &model);
            if self.is_pooled[sentence] {
                return candidates.select(best);
            }
            let others = self
                .choices
                .eligible_rows(sentence)
                .filter(|&row| Some(row) != best);
            candidates.select(best.into_iter().chain(others))
        };
        let chosen = list.sentences.par_iter().enumerate().map(choose).collect();
        for &sentence in sentences {
            self.is_pooled[sentence] = true;
        }
        Ok(list.with_sentences(chosen).into())
    }
}
