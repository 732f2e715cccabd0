//! Who chooses the text settings: the user, the evidence, or nobody.

use crate::metric::Scoring;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// Only what was typed is done to the text, as in Moses' programs and in the runs of release
    /// 0.1.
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
    /// With text settings that are to follow the evidence.
    pub fn open(metrics: &str) -> Self {
        Self {
            choice: TextChoice {
                stage: Stage::Open,
                ..TextChoice::default()
            },
            ..Self::of(metrics)
        }
    }

    pub fn is_open(&self) -> bool {
        self.choice.stage == Stage::Open
    }

    pub fn set_default(&mut self, metrics: &[&str], setting: &str) {
        self.metric_defaults.extend(
            metrics
                .iter()
                .map(|&metric| (metric.to_owned(), setting.to_owned())),
        );
    }

    /// Takes what is still open from settings that were decided on the same data.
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
