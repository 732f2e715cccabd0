//! These tests feed each parser mutated files. A parser must refuse one with a remedy or read it
//! soundly, in time and memory that follow the file's size.
//!
//! `PMO_FUZZ_SECONDS=600 cargo test --lib fuzz` gives each parser that much processor time, and
//! `PMO_FUZZ_SEED` other cases. The file that caused a failure stays in the temporary folder.

mod harness;
mod lists;
mod meter;
mod moses_files;
mod mutate;
mod text_files;
mod weight_files;
