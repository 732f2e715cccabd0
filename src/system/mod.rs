//! A system is what gets tuned: Moses, a decoder behind a command template, or a fixed list.
//! `SystemSettings` loads each of them as a `System`.

mod decoder;
pub mod list;
pub mod migrate;
pub mod moses;
mod named_files;
pub mod recheck;
mod settings;
mod shard_files;
mod sizes;
pub mod template;
mod traits;

pub use decoder::{Decoded, Decoder, Habits};
pub use settings::SystemSettings;
pub use shard_files::check_encoding_of;
pub use traits::{NewList, System};
#[cfg(test)]
pub use traits::{ProgramSystem, SystemKind};
