//! Checks that a program still gives the answers that are stored for it.

use super::Check;

pub const ALL: &[&Check] = &[];
