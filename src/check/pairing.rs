//! Checks that translations, references and sets belong together.

use super::Check;

pub const ALL: &[&Check] = &[];
