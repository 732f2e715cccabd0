//! Checks that keep a significance test or a forecast from overstating its evidence.

use super::Check;

pub const ALL: &[&Check] = &[];
