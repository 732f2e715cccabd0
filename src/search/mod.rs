//! This module searches for weights. It holds the session, its two strategies, the forecast,
//! selection and stopping. Nothing here touches files or processes, or logs.

mod context;
mod cross_validation;
pub mod explain;
mod exploration;
mod feature_trial;
mod folds;
mod forecast;
mod length_model;
mod method;
mod next;
mod noise;
mod oracle;
mod origin;
mod outliers;
mod paired;
mod plan;
mod selection;
mod session;
mod start;
mod stop;
mod strategy;
#[cfg(test)]
mod tests;
mod trust;

pub use cross_validation::{margins, measure_forecast};
pub use exploration::{aim_at, aim_for_round};
pub use feature_trial::{FeatureVerdict, try_features};
pub use forecast::{Expected, Forecast, TEST_SENTENCES};
pub use method::{
    Init, Method, ObjectiveKind, Strategy, WeightRange, check_preference, parse_preference,
};
pub use next::propose;
pub use oracle::oracle_frontier;
pub use origin::Origin;
pub use plan::SearchPlan;
pub use selection::{Comparand, NEGLIGIBLE_POINTS, Selection};
pub use session::{Coverage, Evaluation, Next, Proposal, Session};
pub use stop::Stop;
pub use strategy::look_ahead;
pub use strategy::online::{DEFAULT_BATCHES, advise_batches, fit_selection};
