//! Checks that the numbers, ids and names of an n-best list keep their meaning.

use super::Check;

pub const ALL: &[&Check] = &[];
