//! Methods side by side on one system: the runs, their shared decodes, and the test sets.

mod cache;
mod comparison;
mod driver;
mod finished;
mod format_1;
mod plan;
mod rescorer;
mod test_set;

pub use comparison::{Comparison, Entry};
pub use driver::{check_resumable, run_all};
pub use finished::{Finished, base_settings};
pub use plan::{Planned, default_methods, paper_protocol, plan};
pub use rescorer::Rescorer;
pub use test_set::PresentSystem;
