//! This system is Moses, or any decoder that answers its command line.

mod command;
mod context;
mod decoder;
pub mod filter;
mod graphs;
mod model;
mod parallel_script;
mod printed;
mod raw_output;
mod settings;
mod stamps;
mod system;
mod transform;

pub use command::switches;
pub use graphs::Graphs;
pub use model::{Moses, sparse_file};
pub use raw_output::RawOutput;
pub use settings::{DropInDecoding, ModelCache, MosesSettings, ParallelScript, Wrapper};
pub use stamps::stamp_models;
pub use transform::Transform;
