//! pmo tunes a machine translation system on several metrics at once.
//!
//! The product is the `pmo` command; its options, files and JSON are the stable interface.
//! `docs/architecture.md` explains the modules.

mod allocation;
mod candidates;
mod cli;
mod compare;
mod decoder;
mod error;
mod features;
mod files;
mod fingerprint;
mod format;
mod limits;
mod logging;
mod matrix;
mod metric;
mod moses;
mod names;
mod objective;
mod optimizer;
mod options;
mod pareto;
mod pool;
mod process;
mod random;
mod report;
mod rerank;
mod shutdown;
mod significance;
#[cfg(test)]
mod testing;
mod text;
mod tune;

/// Runs the command line of this process.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
