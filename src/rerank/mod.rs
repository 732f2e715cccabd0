//! Choosing among given translations: lists, their merging and features, applying weights, and MBR.

mod apply;
pub mod baselines;
mod batches;
mod choices;
mod feature;
mod feature_check;
mod feature_config;
mod features;
mod files;
mod line_up;
mod load;
mod mbr;
mod merge;
mod printer;
mod ranking;
mod start;
mod weighting;

pub use apply::Reranker;
pub use feature::Feature;
pub use feature_config::FeatureConfig;
pub use files::ListFiles;
pub use load::{ListSettings, LoadedList, load_further};
pub use mbr::Mbr;
pub use printer::Output;
pub use start::ListStart;
pub use weighting::Weighting;

pub use choices::Choices;
