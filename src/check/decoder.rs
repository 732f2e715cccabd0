//! Checks that the decoder does what pmo assumes of it.

use super::Check;

pub const ALL: &[&Check] = &[];
