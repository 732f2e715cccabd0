//! Methods side by side on one system: the runs, their shared decodes, and the test set.

mod cache;
mod comparison;
mod driver;
mod finished;
mod format_1;
mod plan;
pub mod significance;

pub use comparison::{Comparison, Entry};
pub use driver::{check_resumable, decode_test_set, run_all};
pub use finished::{Finished, base_settings};
pub use plan::{Planned, paper_protocol, plan, usual_methods};
