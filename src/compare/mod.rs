//! This folder compares methods on one system. It makes their runs, lets those share decodes, and
//! has them translate the test sets.
//!
//! A command makes a `ComparisonPlan` and calls `execute`. Begin reading at `execute.rs`.

mod cache;
mod comparison;
mod directory;
mod execute;
mod finished;
mod methods;
mod migrate;
mod plan;
mod rescorer;
mod runs;
mod shared_decoder;
mod test_sets;
mod tuning;

pub use comparison::Comparison;
pub use execute::{dry_run, execute};
pub use finished::{FinishedRun, base_settings};
pub use methods::{PlannedRun, paper_protocol, plan_default_methods, plan_methods};
pub use plan::{ComparisonPlan, find_baseline, inherit_from_earlier};
pub use rescorer::Rescorer;
pub use test_sets::PresentSystem;
