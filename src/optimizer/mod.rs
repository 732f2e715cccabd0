//! An optimiser takes a pool and an objective, and gives weights. It touches no file and starts no
//! process.
//!
//! Weights are one vector: the dense columns, then the pool's sparse features.

mod choice;
mod covariance;
mod descent;
mod ensemble;
mod envelope;
pub mod expected;
pub mod length;
pub mod line_search;
pub mod mert;
pub mod mira;
mod options;
mod prefix_sums;
pub mod pro;
mod problem;
pub mod ranksvm;
mod shortlist;
mod space;
#[cfg(test)]
mod tests;

pub use choice::Optimizer;
pub use covariance::Covariance;
pub use options::{
    IntervalSmoothing, MertOptions, MertSearch, MiraOptions, Options, SparsePenalty,
};
pub use problem::Problem;
pub use space::{Constraints, Space};
