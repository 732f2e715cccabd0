//! This module measures how far scores can be trusted, with intervals and significance tests.

pub mod bootstrap;
mod descriptive;
mod holm;
mod jackknife;
mod paired;
pub mod randomisation;

pub use descriptive::{correlation, mean, standard_deviation};
pub use jackknife::Jackknife;
pub use paired::{PairedBootstrap, PairedTest, PairwiseTests, SIGNIFICANCE_LEVEL, SystemPair};
