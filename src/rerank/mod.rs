//! What only a fixed list allows: cross-validation, the oracle frontier, and applying weights to a new list.

mod apply;
mod outlook;

pub use apply::apply;
pub use outlook::Outlook;
