//! The search for weights: the session, its strategies, selection and stopping. No files, processes or logging.

mod context;
mod cross_validation;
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
pub use method::{Init, Method, ObjectiveKind, Strategy, WeightRange, check_preference, parse_preference};
pub use origin::Origin;
pub use plan::Plan;
pub use selection::Selection;
pub use session::{Coverage, Evaluation, Next, Proposal, Session};
pub use stop::Stop;
