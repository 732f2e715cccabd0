//! This module searches for weights. It holds the session, its two strategies, the forecast,
//! selection and stopping. Nothing here touches files or processes, or logs.

mod context;
mod cross_validation;
mod exploration;
mod forecast;
mod method;
mod oracle;
mod origin;
mod plan;
mod selection;
mod session;
mod start;
mod stop;
mod strategy;
#[cfg(test)]
mod tests;

pub use cross_validation::measure_forecast;
pub use exploration::{aim_at, aim_for_round};
pub use forecast::{Expected, Forecast, TEST_SENTENCES};
pub use method::{
    Init, Method, ObjectiveKind, Strategy, WeightRange, check_preference, parse_preference,
};
pub use oracle::oracle_frontier;
pub use origin::Origin;
pub use plan::SearchPlan;
pub use selection::Selection;
pub use session::{Coverage, Evaluation, Next, Proposal, Session};
pub use stop::Stop;
pub use strategy::online::{DEFAULT_BATCHES, advise_batches};
pub use strategy::{look_ahead, propose, propose_for};
