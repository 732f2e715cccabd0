//! The search for weights: the session, its strategies, selection and stopping. No files, processes or logging.

mod context;
mod cross_validation;
mod exploration;
mod forecast;
mod method;
mod origin;
mod plan;
mod selection;
mod session;
mod start;
mod stop;
mod strategy;
#[cfg(test)]
mod tests;

pub use cross_validation::CrossValidation;
pub use exploration::aim_at;
pub use forecast::{Expected, Forecast, TEST_SENTENCES, USUAL_FOLDS};
pub use method::{Init, Method, ObjectiveKind, Strategy, WeightRange, check_preference, parse_preference};
pub use origin::Origin;
pub use plan::Plan;
pub use selection::Selection;
pub use session::{Coverage, Evaluation, Next, Proposal, Session};
pub use stop::Stop;
pub use strategy::online::{USUAL_BATCHES, advise_batches};
