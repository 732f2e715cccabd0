//! Tests of the `pmo` program as users run it. They are one crate, so that they link once.

mod cluster;
mod cluster_support;
mod drop_in;
mod drop_in_options;
mod drop_in_resume;
mod drop_in_support;
mod field_calls;
mod interruptions;
mod programs;
mod programs_optimizers;
mod shards;
mod status;
mod support;
