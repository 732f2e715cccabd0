//! This module handles what pmo keeps on disk and must be able to trust: checked files, sealed
//! manifests, the record of written files, fingerprints and stamps of inputs, and the lock on a
//! folder.

pub mod checked;
pub mod fingerprint;
pub mod folders;
pub mod lock;
pub mod outputs;
pub mod sealed;
pub mod stamps;
