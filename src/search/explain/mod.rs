//! This folder measures, on the pool alone, what each feature does and what a fit loses without
//! it. `docs/explain.md` defines the figures.

mod difference;
mod edge;
mod feature_set;
mod held_out;
mod influence;
mod refits;

pub use difference::{Difference, Verdict};
pub use influence::{FeatureInfluence, Influence, InfluenceGauge, WeightShift};
pub use refits::{FeatureLoss, FrontierEnd, LengthShare, Refits};
