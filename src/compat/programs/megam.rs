//! The one call of MegaM that Moses' driver makes: logistic regression on the output of `pro`.

use crate::compat::Program;
use crate::compat::getopt::{Parsed, Style, Syntax};
use crate::data::matrix::{Columns, FeatureRows};
use crate::format::number::finite;
use crate::optimizer::{Constraints, Covariance, Space, pro};
use crate::util::error::{Result, excerpt, refuse};
use crate::util::files;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use std::io::Write;
use std::path::Path;

pub const PROGRAM: Program = Program {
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
        Syntax::new(Style::Perl, table)
    },
    help_status: 0,
    run,
};

/// Examples are fitted in blocks, which threads share out as they do sentences.
const ROWS_PER_BLOCK: usize = 500;
/// The first features seen are held as dense, which is faster; sparse ones come late on their
/// lines.
const MAX_DENSE: usize = 64;

/// The number and the value of each feature.
type Example = Vec<(u32, f32)>;

/// Reads the features' names and the examples. Negative examples are negated, since the fit takes
/// only positive ones.
fn read(path: &Path) -> Result<(IndexSet<String, FxBuildHasher>, Vec<Example>)> {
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
        let number = |name: &str, names: &mut IndexSet<String, FxBuildHasher>| {
            names
                .get_index_of(name)
                .unwrap_or_else(|| names.insert_full(name.to_owned()).0) as u32
        };
        examples.push(
            words[1..]
                .chunks(2)
                .map(|pair| {
                    Ok((
                        number(pair[0], &mut names),
                        (sign * finite(pair[1])?) as f32,
                    ))
                })
                .collect::<Result<_>>()?,
        );
        Ok(())
    })?;
    Ok((names, examples))
}

fn block(examples: &[Example], dense: usize) -> FeatureRows {
    let mut values = vec![0.0; examples.len() * dense];
    let mut rows = FeatureRows::default();
    for (row, example) in examples.iter().enumerate() {
        example
            .iter()
            .filter(|entry| (entry.0 as usize) < dense)
            .for_each(|&(number, value)| values[row * dense + number as usize] += value);
        rows.sparse.set(
            row,
            example
                .iter()
                .filter_map(|&(number, value)| Some((number.checked_sub(dense as u32)?, value))),
        );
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
    let (["binary", path], true) = (
        &positionals[..],
        parsed.has("fvals") && parsed.has("nobias"),
    ) else {
        refuse!(
            "this stands in for one use of MegaM only",
            "call it as `-fvals -nobias binary FILE`"
        )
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
    let covariance = Covariance::of_rows(
        &blocks
            .iter()
            .map(|rows| (rows, &no_lengths[..rows.rows()]))
            .collect::<Vec<_>>(),
        names.len(),
    );
    let space = Space::new(
        &covariance,
        &vec![0.0; names.len()],
        &Constraints::default(),
        false,
    );
    let penalty = parsed.number("lambda", 0.0..=1e9)?.unwrap_or(1.0);
    let failure = std::sync::OnceLock::new();
    let weights = pro::classify(&blocks, &space, &covariance, penalty, &failure);
    failure.get().inspect(|cause| {
        log::warn!(
            "the fit ended far from its optimum ({cause}); look for features of extreme size"
        )
    });
    Ok(names
        .iter()
        .zip(weights)
        .try_for_each(|(name, weight)| writeln!(out, "{name} {weight}"))?)
}
