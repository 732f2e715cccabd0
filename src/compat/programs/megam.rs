//! This file stands in for the one call of MegaM that Moses' driver makes, which is logistic
//! regression on the output of `pro`.

use crate::compat::getopt::{OptionStyle, Parsed, Syntax};
use crate::compat::program::MosesProgram;
use crate::data::matrix::{Columns, FeatureRows};
use crate::format::number::finite;
use crate::optimizer::{Constraints, Covariance, Space, pro};
use crate::util::error::{Result, excerpt, refuse};
use crate::util::files;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use std::io::Write;
use std::path::Path;

pub const PROGRAM: MosesProgram = MosesProgram {
    name: "megam",
    file_name: "megam_i686.opt",
    about: "The classifier that Moses' driver calls after pro",
    example: "-fvals -maxi 30 -nobias binary pro.data",
    syntax: || {
        let table = "
            --fvals: features come with values; required
            --nobias: no bias term; required
            --maxi N: no effect; the fit runs until it converges
            --lambda PRECISION: of the Gaussian prior (1)";
        Syntax::new(OptionStyle::Perl, table)
    },
    help_status: 0,
    run,
};

/// Examples are fitted in blocks, which threads share out as they do sentences.
const ROWS_PER_BLOCK: usize = 500;
/// At most this many features, the first ones seen, are stored as dense columns, which is faster.
/// `pro` writes the sparse features last on each line, so the first ones are mostly the dense ones.
const MAX_DENSE: usize = 64;

/// An example lists the number and the value of each of its features.
type TrainingExample = Vec<(u32, f32)>;

/// Reads the features' names and the examples. Negative examples are negated, since the fit takes
/// only positive ones.
fn read(path: &Path) -> Result<(IndexSet<String, FxBuildHasher>, Vec<TrainingExample>)> {
    let mut names = IndexSet::<String, FxBuildHasher>::default();
    let mut examples = Vec::new();
    files::for_each_line(path, |_, line| {
        let words: Vec<&str> = line.split_ascii_whitespace().collect();
        let sign = match words[..] {
            [] => return Ok(()),
            ["1", ..] if words.len() % 2 == 1 => 1.0,
            ["0", ..] if words.len() % 2 == 1 => -1.0,
            _ => {
                refuse!(
                    format!(
                        "expected 0 or 1 and then names with values, found `{}`",
                        excerpt(line)
                    ),
                    "give the output of pro"
                )
            }
        };
        let mut example = Vec::new();
        for pair in words[1..].chunks(2) {
            let name = pair[0];
            let number = match names.get_index_of(name) {
                Some(number) => number,
                None => names.insert_full(name.to_owned()).0,
            };
            let value = sign * finite(pair[1])?;
            example.push((number as u32, value as f32));
        }
        examples.push(example);
        Ok(())
    })?;
    Ok((names, examples))
}

/// Makes a matrix of examples, in which the first `dense` features are dense.
fn block(examples: &[TrainingExample], dense: usize) -> FeatureRows {
    let mut values = vec![0.0; examples.len() * dense];
    let mut rows = FeatureRows::default();
    for (row, example) in examples.iter().enumerate() {
        let mut sparse = Vec::new();
        for &(number, value) in example {
            if (number as usize) < dense {
                values[row * dense + number as usize] += value;
            } else {
                sparse.push((number - dense as u32, value));
            }
        }
        rows.sparse.set(row, sparse);
    }
    FeatureRows {
        dense: Columns::from_fn(examples.len(), dense, |row, column| {
            values[row * dense + column]
        }),
        ..rows
    }
}

fn run(parsed: &Parsed, out: &mut dyn Write) -> Result<()> {
    let positionals: Vec<&str> = parsed.positionals.iter().map(String::as_str).collect();
    let path = match positionals[..] {
        ["binary", path] if parsed.has("fvals") && parsed.has("nobias") => path,
        _ => refuse!(
            "this stands in for one use of MegaM only",
            "call it as `-fvals -nobias binary FILE`"
        ),
    };
    crate::options::use_threads(None)?;
    let (names, examples) = read(Path::new(path))?;
    if names.is_empty() {
        refuse!(
            "{path} has no pairs to learn from",
            "check that the hypotheses of a sentence differ in their scores"
        );
    }
    let dense = names.len().min(MAX_DENSE);
    // Each block gains an example of zeros, which changes no fit. Without it, a feature whose
    // difference is the same in every example would have no variance, and would get no weight.
    let blocks: Vec<FeatureRows> = examples
        .chunks(ROWS_PER_BLOCK)
        .map(|examples| block(&[examples, &[Vec::new()]].concat(), dense))
        .collect();
    let no_lengths = [0.0; ROWS_PER_BLOCK + 1];
    let with_lengths: Vec<_> = blocks
        .iter()
        .map(|rows| (rows, &no_lengths[..rows.rows()]))
        .collect();
    let covariance = Covariance::of_rows(&with_lengths, names.len());
    let space = Space::new(
        &covariance,
        &vec![0.0; names.len()],
        &Constraints::default(),
        false,
    );
    let penalty = parsed.number("lambda", 0.0..=1e9)?.unwrap_or(1.0);
    let failure = std::sync::OnceLock::new();
    let weights = pro::classify(&blocks, &space, &covariance, penalty, &failure);
    if let Some(cause) = failure.get() {
        log::warn!(
            "the fit ended far from its optimum ({cause}); look for features of extreme size"
        );
    }
    for (name, weight) in names.iter().zip(weights) {
        writeln!(out, "{name} {weight}")?;
    }
    Ok(())
}
