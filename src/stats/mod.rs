//! How far scores can be trusted.

mod jackknife;

pub use jackknife::Jackknife;
