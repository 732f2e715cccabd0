//! Checks that the text suits the metrics.

use super::Check;

pub const ALL: &[&Check] = &[];
