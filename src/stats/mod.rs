//! How far scores can be trusted.

mod jackknife;
pub mod paired;
pub mod pairwise;

pub use jackknife::Jackknife;
