//! Running other programs, here or on a scheduler, so that none outlives pmo.

pub mod backend;
pub mod own_job;
pub mod process;
pub mod shutdown;
