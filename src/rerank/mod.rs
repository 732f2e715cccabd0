//! This folder chooses among translations that are given, by weights, by consensus (MBR) or by
//! quality estimation.
//!
//! For learning, `load` reads whole lists, `merge` makes one of them, `features` adds columns, and
//! `start` finds the first weights. `system::list` then offers the result for tuning.
//!
//! For `pmo rerank --apply` and `pmo mbr`, `stream` passes each batch from `batches` to a
//! `Reranker`, an `MbrSelector` or a `QualityEstimator`, and their choices to `printer`.
//!
//! In both, weights choose through a `LinearModel`.

pub mod baselines;
mod batch;
mod batch_progress;
mod batches;
mod choices;
mod feature;
mod feature_check;
mod feature_config;
mod features;
mod files;
mod line_up;
mod linear_model;
mod load;
mod mbr;
mod merge;
mod named_sets;
mod names;
mod printer;
mod quality;
mod ranking;
mod reranker;
mod start;
mod stream;
mod utility;
mod weighting;

pub use choices::Choices;
pub use feature::AddedFeature;
pub use feature_config::FeatureConfig;
pub use files::ListFiles;
pub use linear_model::LinearModel;
pub use load::{ListSettings, LoadedList, load_further};
pub use mbr::MbrSelector;
pub use printer::PrintOptions;
pub use quality::QualityEstimator;
pub use reranker::Reranker;
pub use start::ListStart;
pub use stream::{print_best_estimated, print_consensus, print_reranked};
pub use utility::Utility;
pub use weighting::Weighting;
