//! Tests of the `pmo` program as users run it. They are one crate, so that they link once.

mod cluster;
mod cluster_support;
mod compare;
mod drop_in;
mod drop_in_options;
mod drop_in_resume;
mod drop_in_support;
mod external;
mod field_calls;
mod frontier;
mod help;
mod interruptions;
mod manual;
mod mishaps;
mod optimizers;
mod peers;
mod programs;
mod programs_optimizers;
mod replay;
mod report;
mod rerank;
mod score;
mod shards;
mod status;
mod support;
mod tune;
