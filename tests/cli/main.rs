//! Tests of the `pmo` program as users run it. They are one crate, so that they link once.

mod cluster;
mod cluster_support;
mod interruptions;
mod shards;
mod status;
mod support;
