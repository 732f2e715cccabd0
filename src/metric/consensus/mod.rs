//! This module computes each candidate's mean score against the pseudo-references of its sentence,
//! which minimum Bayes risk decoding maximises. By default, every hypothesis plays both parts.

mod means;
mod overlaps;
mod pairs;
mod pruning;
mod ranks;
mod shared_ngrams;
mod support;
#[cfg(test)]
mod tests;

pub use means::Consensus;
pub use pruning::Pruning;
pub use ranks::RankConsensus;
pub use support::Support;
