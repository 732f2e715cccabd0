//! The weights file of a reranker.

use crate::data::features::{Layout, Weights};
use crate::util::error::{Error, Result, refuse};
use crate::util::files;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Serialize, Deserialize)]
pub struct NamedWeights {
    pub format: u32,
    /// Features that a list must have.
    pub dense: IndexMap<String, f64>,
    pub sparse: IndexMap<String, f64>,
    /// How the features that pmo adds to a list are computed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub features: Option<serde_json::Value>,
}

impl NamedWeights {
    const FORMAT: u32 = 1;

    pub fn new(layout: &Layout, weights: &Weights) -> Self {
        let dense = layout.short_names().into_iter().zip(weights.dense.iter().copied()).collect();
        Self { format: Self::FORMAT, dense, sparse: weights.sparse.clone().into_iter().collect(), features: None }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let weights: Self = serde_json::from_str(&files::read_text(path)?).map_err(|cause| {
            Error::from(cause)
                .in_file(path)
                .remedy("give the working directory of `pmo rerank`, or a weights file that it wrote")
        })?;
        if weights.format > Self::FORMAT {
            refuse!("{} was written by a newer pmo", path.display(); "upgrade pmo");
        }
        Ok(weights)
    }
}
