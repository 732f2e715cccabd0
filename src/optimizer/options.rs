//! This file holds the optimisers' options, which a run stores with its settings.

use serde::{Deserialize, Serialize};
use std::sync::{Arc, OnceLock};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// This runs the methods as published, with no length correction or outlier filter, and with
    /// features at their own scale.
    pub textbook: bool,
    /// This multiplies each method's usual penalty on large weights.
    pub regularization: Option<f64>,
    /// The online strategy sets this for each fit, so a run does not store it.
    #[serde(skip)]
    pub sparse_penalty: SparsePenalty,
    pub mert: MertOptions,
    pub mira: MiraOptions,
    /// The first fit under these options that ends far from its optimum puts the cause here, for
    /// the caller to report.
    #[serde(skip)]
    pub failure: Arc<OnceLock<String>>,
}

impl Options {
    pub(super) fn penalty(&self, usual: f64) -> f64 {
        usual * self.regularization.unwrap_or(1.0)
    }
}

/// This says how hard a fit holds back the weights of sparse features.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SparsePenalty {
    /// The penalty is this many times the optimiser's usual one.
    Times(f64),
    /// Every sparse weight is 0.
    LeftOut,
}

impl Default for SparsePenalty {
    fn default() -> Self {
        Self::Times(1.0)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MertSearch {
    /// Each round searches along the axes and the random directions.
    #[default]
    Axes,
    /// Each round searches along random directions only, until one improves nothing.
    RandomDirections,
    /// Nothing is searched, and the best of the random points is taken.
    RandomPoints,
}

/// Smoothing scores an interval together with this many neighbours on either side, so that a narrow
/// spike does not win.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum IntervalSmoothing {
    Average(usize),
    Minimum(usize),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MertOptions {
    pub restarts: usize,
    pub random_directions: usize,
    pub search: MertSearch,
    pub smoothing: Option<IntervalSmoothing>,
    /// If this is above 0, the corpus is split into this many parts, and their results are
    /// averaged.
    pub shards: usize,
    /// If this is above 0, each part is a random sample of this share of the corpus.
    pub shard_share: f64,
    /// Each entry gives a column, and the lower and upper bound of its weight in random points. The
    /// other weights are drawn from -1..1, or in the textbook form from 0..1.
    #[serde(skip)]
    pub start_ranges: Vec<(usize, f64, f64)>,
    #[serde(skip)]
    pub further_starts: Vec<Vec<f64>>,
}

impl Default for MertOptions {
    fn default() -> Self {
        Self {
            // This is the default of Moses' driver.
            restarts: 20,
            random_directions: 0,
            search: MertSearch::Axes,
            smoothing: None,
            shards: 0,
            shard_share: 0.0,
            start_ranges: Vec::new(),
            further_starts: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MiraOptions {
    /// No update takes a longer step than this, which the paper calls C.
    pub step: f64,
    /// This share of the background corpus is kept after each sentence.
    pub decay: f64,
    pub epochs: usize,
    pub shuffle: bool,
    /// If this is set, even the textbook form builds the background from the model's best
    /// hypotheses, not from the hope hypotheses.
    pub model_background: bool,
    /// This keeps the model score from outweighing the metric in the choice of the hope hypothesis.
    pub safe_hope: bool,
}

impl Default for MiraOptions {
    /// These are the defaults of Moses' `kbmira`.
    fn default() -> Self {
        Self {
            step: 0.01,
            decay: 0.999,
            epochs: 60,
            shuffle: true,
            model_background: false,
            safe_hope: false,
        }
    }
}
