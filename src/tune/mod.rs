//! The one loop, its strategies, and the run directory.

mod check;
mod inputs;
mod lock;
mod method;
mod rehearsal;
pub mod results;
mod resume;
mod run;
mod select;
mod settings;
mod stop;
pub mod strategy;
mod tuner;

pub use inputs::Inputs;
pub use lock::Lock;
pub use method::{Init, Method, ObjectiveKind, Strategy, WeightRange, check_preference, parse_preference};
pub use rehearsal::rehearse;
pub use resume::check_unchanged;
pub use run::{Decode, Run, read_list, state_folder, write_list};
pub use select::Selection;
pub use settings::{Settings, System};
pub use stop::Stop;
pub use tuner::{Observer, Start, Step, Tuner};
