//! This folder holds the settings of a run, its directory, and the one way to carry it out.
//!
//! A command makes a `Plan` of its `Settings` and calls `execute`. Begin reading at `execute.rs`.

mod added_features;
mod checks;
mod choosers;
mod commands;
mod development_sets;
mod directory;
mod dry_run;
mod execute;
pub mod feature_scorers;
mod grounds;
mod integrity;
mod learned_weights;
mod load;
mod manifest;
pub mod migrate;
mod mode;
mod observer;
mod paths;
mod plan;
mod pools;
mod preference;
mod preference_fit;
mod recheck;
mod requests;
mod restore;
mod result_text;
pub mod results;
mod resume;
mod settings;
mod setup;
mod starting_copy;
mod stored_answers;
mod test_sets;
#[cfg(test)]
mod tests;
mod trial;
mod tuner;

pub use crate::store::folders::state_folder;
pub use crate::store::lock::{Lock, OwnerRecord};
pub use directory::{Inputs, Run, moving_note};
pub use dry_run::dry_run;
pub use execute::execute;
pub use grounds::{ConstraintDifference, Grounds, MbrDifference};
pub use load::load_shared_inputs;
pub use manifest::{Decode, Manifest};
pub use mode::{ComparisonMember, ForeignRun, MosesDriver, RunMode, Verification};
pub use observer::{NoObserver, Observer, Step};
pub use plan::{Plan, Recovery, Start};
pub use preference::{Chosen, fit_constraints, fit_preference, verify};
pub use resume::check_unchanged;
pub use settings::{DevelopmentSet, FeaturePrograms, Settings, tokenizer_key};
pub use setup::is_own_requeued_run;
pub use starting_copy::STARTING_COPY;
pub use tuner::Tuner;
