//! File formats, one to a module.

pub mod config;
pub mod data;
pub mod feature_list;
#[cfg(test)]
mod fuzz;
pub mod hypergraph;
pub mod lines;
pub mod named_weights;
pub mod nbest;
pub mod number;
pub mod stored_list;
pub mod weights;

use crate::data::features::Layout;
use crate::util::error::{Result, excerpt, refuse};
use crate::util::limits;

/// Checks a dense feature, given the number of dense values up to its last.
fn check_dense(name: &str, values: usize) -> Result<()> {
    if values > limits::DENSE_FEATURES {
        refuse!(
            format!(
                "there are more dense features than the limit of {}",
                limits::DENSE_FEATURES
            ),
            "make them sparse"
        );
    }
    if name.len() > limits::FEATURE_NAME_BYTES {
        refuse!(
            format!(
                "the feature name `{}` is longer than the limit of {} bytes",
                excerpt(name),
                limits::FEATURE_NAME_BYTES
            ),
            "shorten it"
        );
    }
    Ok(())
}

fn check_layout(layout: &Layout) -> Result<()> {
    layout
        .spans()
        .try_for_each(|(name, span)| check_dense(name, span.end))
}
