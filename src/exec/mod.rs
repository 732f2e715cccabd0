//! This folder runs other programs, on this machine or through a scheduler, so that none outlives
//! pmo.

pub mod attempt;
pub mod backend;
pub mod failure;
pub mod own_job;
pub mod piped;
pub mod process;
pub mod progress;
pub mod shards;
pub mod shutdown;
