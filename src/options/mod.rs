//! This folder holds the options that the command lines share. Each group writes what was given
//! into `Settings`, and leaves the rest as it was: the defaults, or the settings of the run that is
//! resumed.

mod cluster;
mod decoding;
mod development_sets;
mod given;
mod graphs;
mod judges;
mod learning;
mod lists;
mod recovery;
mod scoring;
mod set_files;
mod test_sets;
#[cfg(test)]
mod tests;
mod thread_pool;
mod values;

pub use cluster::ClusterOptions;
pub use decoding::DecoderOptions;
pub use development_sets::{DevelopmentFiles, with_set_names};
pub use given::Given;
pub use graphs::GraphOptions;
pub use judges::JudgeOptions;
pub use learning::{MethodOptions, StopOptions};
pub use lists::{ListFormOptions, ListOptions, OutputOptions, choose_list_start, hypotheses};
pub use recovery::RecoveryOptions;
pub use scoring::{ScoringOptions, declare_precomputed};
pub use set_files::{SetFile, development_file};
pub use test_sets::TestOptions;
pub use thread_pool::{threads, use_default_threads, use_threads};
pub use values::{path, references};
