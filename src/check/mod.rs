//! This module holds the checks that keep a user from getting a wrong result.
//!
//! When the evidence shows what the user means, pmo does that and says so in one line. When it does
//! not, pmo refuses and names the remedy. Each public module here holds the checks of one kind:
//! what each looks for, and how it judges what it finds. `docs/checks.md` lists them for users, and
//! a test holds that page to `catalog.rs`.

mod catalog;
pub mod decoder;
mod definition;
pub mod lists;
pub mod overlap;
pub mod pairing;
pub mod stale;
pub mod statistics;
pub mod text;
pub mod trust;
mod waivers;

pub use catalog::find_waivable;
pub use definition::{Check, Outcome};
pub use waivers::waive;
