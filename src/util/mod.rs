//! What every part needs and none owns: errors, files, logging, seeds and input limits.

pub mod error;
pub mod files;
pub mod fingerprint;
pub mod limits;
pub mod logging;
pub mod names;
pub mod outputs;
pub mod privacy;
pub mod random;
pub mod sealed;
pub mod secrets;
pub mod stamps;
#[cfg(test)]
pub mod testing;
