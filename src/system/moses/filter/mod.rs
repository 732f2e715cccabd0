//! Filtering cuts a model's tables down to the phrases of one text, so that the decoder loads them
//! quickly. Moses' own script does it.

mod for_text;
mod records;
mod script;
mod suitability;

pub(super) use for_text::filter_for_text;
pub(super) use records::records;
pub use script::{FILTER_SCRIPT, FilterCall, find_scripts, is_plain, named_scripts};
pub use suitability::obstacle_to_filtering;
