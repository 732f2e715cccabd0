//! Moses' tuning programs. They run the methods in their textbook form, as Moses' driver expects.

pub mod evaluator;
pub mod extractor;
pub mod kbmira;
pub mod megam;
pub mod mert;
pub mod pro;
pub mod sentence_bleu;

use super::getopt::Parsed;
use crate::data::features::Weights;
use crate::util::error::Result;
use crate::util::files;
use std::io::Write;
use std::path::Path;

/// Moses' programs log to stderr, and its driver reads results from there.
fn report(line: String) -> Result<()> {
    match writeln!(std::io::stderr(), "{line}") {
        // The output files are still wanted when nobody reads the log.
        Err(cause) if cause.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        outcome => Ok(outcome?),
    }
}

fn write_output(
    parsed: &Parsed,
    out: &mut dyn Write,
    fill: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    match parsed.text("output-file") {
        Some(path) if !path.is_empty() => files::write_with(Path::new(path), fill),
        _ => fill(out),
    }
}

/// `F0 value` for each dense weight, then `name value`, as `mert.out` has them.
pub fn weight_lines(weights: &Weights) -> String {
    let dense = weights
        .dense
        .iter()
        .enumerate()
        .map(|(index, weight)| format!("F{index} {weight}\n"));
    dense
        .chain(
            weights
                .sparse
                .iter()
                .map(|(name, weight)| format!("{name} {weight}\n")),
        )
        .collect()
}

/// The line of `mert.log` that holds the result.
pub fn best_point_line(dense: &[f64], score: f64) -> String {
    format!(
        "Best point: {}  => {score:.6}",
        crate::format::number::joined(dense)
    )
}
