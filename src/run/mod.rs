//! A run: its settings and directory, the one sequence that sets it up, and the driver of its
//! session.

mod checks;
mod commands;
mod directory;
mod dry_run;
pub mod feature_scorers;
pub mod held_out;
mod integrity;
mod manifest;
mod migrate;
mod paths;
mod preference;
mod recheck;
mod restore;
pub mod results;
mod resume;
mod settings;
mod setup;
mod starting_copy;
mod stored_answers;
mod test_results;
mod test_set;
mod tuner;

pub use crate::store::folders::state_folder;
pub use crate::store::lock::{Lock, OwnerRecord};
pub use directory::{Run, moving_note};
pub use manifest::{Decode, Manifest};
pub use preference::{Chosen, fit_preference, verify_preference};
pub use recheck::Recheck;
pub use resume::{Recovery, check_unchanged};
pub use settings::{Settings, tokenizer_key};
pub use setup::{Inputs, Setup, SetupHooks, Start, is_own_requeued_run};
pub use starting_copy::STARTING_COPY;
pub use test_set::{TestSet, TestSystems};
pub use tuner::{Observer, Step, Tuner};
