//! A fixed n-best list as a system to tune: a decode picks each sentence's best hypothesis.

use super::{Decoded, Decoder, System};
use crate::data::features::{Layout, Weights};
use crate::data::nbest::Candidates;
use crate::format::named_weights::NamedWeights;
use crate::format::stored_list;
use crate::metric::ScorerFactory;
use crate::rerank::baselines::{self, Baseline, Baselines};
use crate::rerank::{
    Choices, FeatureConfig, ListFiles, ListSettings, ListStart, LoadedList, load_further,
};
use crate::store::fingerprint::Fingerprint;
use crate::text::corpus::Corpus;
use crate::util::error::{Error, Result, refuse};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use xxhash_rust::xxh3::xxh3_64;

/// The run directory's `model.json`.
#[derive(Serialize, Deserialize)]
struct Stored {
    layout: Layout,
    start: Weights,
    #[serde(default)]
    near_start: Option<Weights>,
    /// Covers the values of the added features too.
    list_fingerprint: u64,
    #[serde(default, rename = "recipe")]
    config: FeatureConfig,
}

pub struct FixedList {
    settings: ListSettings,
    stored: Stored,
    /// Absent where the system comes from a run directory.
    choices: Option<Arc<Choices>>,
    /// Only a test list has them.
    baselines: Option<Baselines>,
}

/// The candidates of a test set.
pub struct NewList<'a> {
    pub files: &'a ListFiles,
    pub corpus: &'a Corpus,
    pub scorers: &'a dyn Fn() -> ScorerFactory,
}

impl FixedList {
    pub fn new(settings: &ListSettings, loaded: LoadedList) -> Result<Self> {
        let (start, near_start) =
            settings
                .start
                .weights(&loaded.list, &loaded.places, loaded.config.added.len())?;
        let LoadedList {
            list,
            places,
            config,
        } = loaded;
        let runaways = places
            .iter()
            .map(|own| (0..own.len()).filter(|&row| own[row].is_runaway).collect())
            .collect();
        let hash = |candidates| xxh3_64(&stored_list::encode_sentence(candidates)).to_le_bytes();
        let hashes: Vec<u8> = list.sentences.par_iter().flat_map_iter(hash).collect();
        let stored = Stored {
            layout: list.layout.clone(),
            start,
            near_start,
            list_fingerprint: xxh3_64(&hashes),
            config,
        };
        Ok(Self {
            settings: settings.clone(),
            stored,
            choices: Some(Arc::new(Choices { list, runaways })),
            baselines: None,
        })
    }

    pub fn restore(settings: &ListSettings, stored: serde_json::Value) -> Result<Self> {
        Ok(Self {
            settings: settings.clone(),
            stored: serde_json::from_value(stored)?,
            choices: None,
            baselines: None,
        })
    }

    /// Format 1 stores none, and its features need no settings.
    pub fn feature_config(&self) -> FeatureConfig {
        let mut config = self.stored.config.clone();
        if config.added.is_empty() {
            config.added.clone_from(&self.settings.features);
        }
        config
    }

    fn render(&self, weights: &Weights) -> Result<String> {
        let named = NamedWeights {
            features: self.stored.config.to_record(),
            ..NamedWeights::new(self.layout(), weights)
        };
        Ok(serde_json::to_string_pretty(&named)? + "\n")
    }
}

impl System for FixedList {
    fn layout(&self) -> &Layout {
        &self.stored.layout
    }

    fn starting_weights(&self) -> &Weights {
        &self.stored.start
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

    fn is_exhaustive(&self) -> bool {
        true
    }

    fn fingerprint(&self) -> Fingerprint {
        let has_outside_features =
            self.stored.config.runs_programs() || !self.settings.files.numbers.is_empty();
        let or_features = if has_outside_features {
            ", or the numbers from a feature's program or file,"
        } else {
            ""
        };
        Fingerprint::default()
            .setting("added features", &self.settings.features)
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
        let choices = self
            .choices
            .clone()
            .ok_or_else(|| Error::new(format!("{} has not been read", self.describe())))?;
        Ok(Box::new(ListDecoder {
            given: vec![false; choices.list.sentences.len()],
            choices,
        }))
    }

    fn for_trial(self: Arc<Self>, _: &mut dyn Write) -> Result<Arc<dyn System>> {
        Ok(self)
    }

    fn for_new_text(&self) -> Result<Arc<dyn System>> {
        refuse!(
            format!(
                "a run that reranks a fixed list ({}) has no decoder to translate a test set",
                self.settings.files.describe()
            ),
            "give the set's candidates with --test-nbest"
        )
    }

    fn for_new_list(&self, new: NewList) -> Result<Arc<dyn System>> {
        let files = ListFiles {
            lines_per_sentence: self.settings.files.lines_per_sentence,
            ..new.files.clone()
        };
        let config = self.feature_config();
        let mut scorers = (new.scorers)();
        config.apply_to(&mut scorers.scoring);
        let loaded = load_further(&files, config, self.layout(), new.corpus, (new.scorers)())?;
        let mut system = Self::new(
            &ListSettings {
                files,
                start: ListStart::Zero,
                ..self.settings.clone()
            },
            loaded,
        )?;
        system.settings.start = self.settings.start.clone();
        system.stored.start = self.stored.start.clone();
        system.baselines = Some(Baselines {
            sources: new.corpus.sources.clone(),
            scorers,
        });
        Ok(Arc::new(system))
    }

    fn baselines(&self, start: &Weights) -> Vec<Baseline<'_>> {
        let Some((choices, baselines)) = self.choices.as_ref().zip(self.baselines.as_ref()) else {
            return Vec::new();
        };
        let list = &choices.list;
        let first_best =
            if start != self.starting_weights() || self.untuned_name() != baselines::FIRST_BEST {
                Some(baselines::first_best(list, baselines::FIRST_BEST))
            } else {
                // The weights that ranked the development list may not be those that ranked this
                // one.
                (!baselines::chooses_firsts(choices, start))
                    .then(|| baselines::first_best(list, "first as listed"))
            };
        first_best
            .into_iter()
            .chain(baselines.mbr(choices, &self.stored.config))
            .collect()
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
        Ok(vec![(path.to_owned(), self.render(weights)?)])
    }
}

struct ListDecoder {
    choices: Arc<Choices>,
    /// The sentences whose hypotheses have all been handed out, so that the best one is now enough.
    given: Vec<bool>,
}

impl Decoder for ListDecoder {
    fn decode(&mut self, weights: &Weights, sentences: &[usize]) -> Result<Decoded> {
        let list = &self.choices.list;
        let sparse = list.sparse_weights(weights);
        let choose = |(sentence, (candidates, given)): (usize, (&Candidates, &mut bool))| {
            if sentences.binary_search(&sentence).is_err() {
                return Candidates::default();
            }
            let best = self.choices.best(sentence, &weights.dense, &sparse);
            let others = if std::mem::replace(given, true) {
                0
            } else {
                candidates.len()
            };
            let others = self
                .choices
                .eligible_rows(sentence)
                .take(others)
                .filter(|&row| Some(row) != best);
            candidates.select(best.into_iter().chain(others))
        };
        let chosen = (&list.sentences, &mut self.given)
            .into_par_iter()
            .enumerate()
            .map(choose)
            .collect();
        Ok(list.with_sentences(chosen).into())
    }
}
