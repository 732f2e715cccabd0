//! This file writes results and log lines in the forms that Moses' driver reads.

use crate::compat::getopt::Parsed;
use crate::data::features::Weights;
use crate::util::error::Result;
use crate::util::files;
use std::io::Write;
use std::path::Path;

/// Writes a line to stderr, where Moses' programs log and where its driver reads their results.
pub fn report(line: String) -> Result<()> {
    match writeln!(std::io::stderr(), "{line}") {
        // The output files are still wanted when nobody reads the log.
        Err(cause) if cause.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        outcome => Ok(outcome?),
    }
}

/// Has `fill` write to the file that `--output-file` names, or else to `out`.
pub fn write_output(
    parsed: &Parsed,
    out: &mut dyn Write,
    fill: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    match parsed.text("output-file") {
        Some(path) if !path.is_empty() => files::write_with(Path::new(path), fill),
        _ => fill(out),
    }
}

/// Renders weights as `mert.out` has them: `F0 value` for each dense weight, and then `name value`
/// for each sparse one.
pub fn weight_lines(weights: &Weights) -> String {
    let mut lines = String::new();
    for (index, weight) in weights.dense.iter().enumerate() {
        lines += &format!("F{index} {weight}\n");
    }
    for (name, weight) in &weights.sparse {
        lines += &format!("{name} {weight}\n");
    }
    lines
}

/// Renders the line of `mert.log` that holds the result.
pub fn best_point_line(dense: &[f64], score: f64) -> String {
    format!(
        "Best point: {}  => {score:.6}",
        crate::format::number::joined(dense)
    )
}
