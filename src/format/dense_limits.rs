//! Every format holds its dense features to the same limits, which are checked here.

use crate::data::features::Layout;
use crate::util::error::{Result, excerpt, refuse};
use crate::util::limits;

/// Checks a dense feature. `values` counts its values and those of all the features before it.
pub fn check_dense(name: &str, values: usize) -> Result<()> {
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

pub fn check_layout(layout: &Layout) -> Result<()> {
    for (name, span) in layout.spans() {
        check_dense(name, span.end)?;
    }
    Ok(())
}
