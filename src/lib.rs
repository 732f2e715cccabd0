//! pmo tunes a machine translation system on several metrics at once.
//!
//! The product is the `pmo` command; its options, files and JSON are the stable interface.
//! `docs/architecture.md` explains the modules.

mod analysis;
mod check;
mod cli;
mod compare;
mod compat;
mod data;
mod exec;
mod format;
mod graph;
mod metric;
mod objective;
mod optimizer;
mod options;
mod pool;
mod report;
mod rerank;
mod run;
mod search;
mod stats;
mod store;
mod system;
mod testset;
mod text;
mod util;

/// Runs the command line of this process.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
