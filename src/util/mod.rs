//! This folder holds what every part of the program needs: errors, files, logging, seeds and input
//! limits.

pub mod error;
pub mod files;
pub mod limits;
pub mod logging;
pub mod names;
pub mod privacy;
pub mod progress;
pub mod random;
pub mod secrets;
#[cfg(test)]
pub mod testing;
