//! This file defines the stored settings that decide a score, and records who chose the text
//! settings.

use super::Supplied;
use crate::text::Tokenizer;
use crate::text::external_tokenizer::MECABS;
use crate::text::preparation::Preparation;
use crate::text::side_files::SideFiles;
use crate::util::names::Choice;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// A scoring holds everything that decides a score.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scoring {
    /// The metrics are kept as they were typed, as in `bleu,0.75*bleu+0.25*ribes:alpha=0.3`.
    pub metrics: String,
    /// These are the names of the development sets, in lower case, which a metric may have after
    /// an `@`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sets: Vec<String>,
    /// These metrics are reported and not tuned on. They are kept as they were typed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub judges: String,
    pub preparation: Preparation,
    /// If the metrics see different text, this replaces `preparation` for each of them in turn.
    pub preparation_by_metric: Vec<Preparation>,
    pub supplied: Vec<Supplied>,
    /// This maps the name of each declared external tokeniser to its command.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tokenizers: BTreeMap<String, String>,
    /// If this is set, the metrics that sacreBLEU has take its defaults.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sacrebleu: bool,
    /// This maps a metric's name to a setting that the development data has called for. Such a
    /// setting overrules sacreBLEU's default, and a typed setting overrules both.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub metric_defaults: BTreeMap<String, String>,
    pub choice: TextChoice,
    /// This maps the name of each external metric that gives statistics to its typed formula.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub formulas: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meteor_jar: Option<PathBuf>,
    #[serde(skip_serializing_if = "SideFiles::is_empty")]
    pub side_files: SideFiles,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// Only what was typed is done to the text, as in Moses' programs.
    #[default]
    AsItStands,
    /// The development data has not been seen yet.
    Open,
    Decided,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TextChoice {
    pub stage: Stage,
    pub has_typed_tokenizer: bool,
    pub has_typed_subwords: bool,
}

impl Scoring {
    /// Names the metrics, and leaves their text settings to be decided from the development data.
    pub fn open(metrics: &str) -> Self {
        Self {
            choice: TextChoice {
                stage: Stage::Open,
                ..TextChoice::default()
            },
            ..Self::of(metrics)
        }
    }

    pub fn of(metrics: &str) -> Self {
        Self {
            metrics: metrics.to_owned(),
            ..Self::default()
        }
    }

    /// Gives the same settings to other metrics, which have no judges.
    pub fn for_metrics(&self, metrics: &str) -> Self {
        Self {
            metrics: metrics.to_owned(),
            judges: String::new(),
            preparation_by_metric: Vec::new(),
            ..self.clone()
        }
    }

    pub fn has_judges(&self) -> bool {
        !self.judges.trim().is_empty()
    }

    /// Joins the typed metrics and judges into one list.
    pub fn metrics_and_judges(&self) -> String {
        format!("{},{}", self.metrics, self.judges)
    }

    /// Lists the metrics whose values come with a list, in the order of `Hypothesis::listed`.
    pub fn precomputed(&self) -> impl Iterator<Item = &Supplied> {
        self.supplied
            .iter()
            .filter(|supplied| supplied.command.is_none())
    }

    /// Lists the names that `--tokenize` and `tok=` accept.
    pub fn tokenizer_names(&self) -> impl Iterator<Item = &str> {
        let built_in = Tokenizer::ALL
            .iter()
            .map(|tokenizer| -> &str { tokenizer.name() });
        let declared = self.tokenizers.keys().map(String::as_str);
        built_in.chain(MECABS).chain(declared)
    }

    pub fn is_open(&self) -> bool {
        self.choice.stage == Stage::Open
    }

    pub fn set_default(&mut self, metrics: &[&str], setting: &str) {
        for &metric in metrics {
            self.metric_defaults
                .insert(metric.to_owned(), setting.to_owned());
        }
    }

    /// Copies the text settings that are still open from a scoring that was decided on the same
    /// data.
    pub fn inherit(&mut self, decided: &Self) {
        if !self.is_open() || decided.is_open() {
            return;
        }
        if !self.choice.has_typed_tokenizer {
            self.preparation
                .set_tokenizer(decided.preparation.tokenizer_name());
            self.sacrebleu |= decided.sacrebleu;
        }
        if !self.choice.has_typed_subwords {
            self.preparation.detokenize = decided.preparation.detokenize;
        }
        self.preparation.compose = decided.preparation.compose;
        self.metric_defaults.clone_from(&decided.metric_defaults);
        self.choice.stage = decided.choice.stage;
    }
}
