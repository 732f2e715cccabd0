//! `pro`: data files in, a classifier's training examples out.

use super::write_output;
use crate::compat::Program;
use crate::compat::data_set::DataSet;
use crate::compat::getopt::Parsed;
use crate::compat::optimizer_options::pro_syntax;
use crate::data::matrix::FeatureRows;
use crate::format::number::push_general;
use crate::metric::MetricSet;
use crate::optimizer::pro::sample_differences;
use crate::pool::Pool;
use crate::util::error::Result;
use rayon::prelude::*;
use std::io::Write;

pub const PROGRAM: Program = Program {
    name: "pro",
    file_name: "pro",
    about: "Moses' pro: sample pairs of hypotheses for a classifier",
    example: "--ffile features.dat --scfile scores.dat -o pro.data",
    syntax: pro_syntax,
    help_status: 0,
    run,
};

/// As in Moses, a smaller difference of a dense feature is left out of an example.
const SMALLEST_DIFFERENCE: f32 = 1e-5;

/// Writes two lines for each pair: better minus worse as a positive example, and its mirror.
fn render(differences: &FeatureRows, dense_names: &[String], pool: &Pool) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (row, (label, sign)) in
        (0..differences.rows()).flat_map(|row| [(row, (b'1', 1.0)), (row, (b'0', -1.0))])
    {
        bytes.push(label);
        let dense = dense_names
            .iter()
            .zip(differences.dense.row(row))
            .filter(|(_, value)| value.abs() > SMALLEST_DIFFERENCE);
        let sparse = differences.sparse.row(row);
        for (name, value) in dense.chain(
            sparse
                .iter()
                .map(|&(number, value)| (&pool.sparse_names[number as usize], value)),
        ) {
            bytes.push(b' ');
            bytes.extend(name.as_bytes());
            bytes.push(b' ');
            push_general(&mut bytes, sign * f64::from(value));
        }
        bytes.extend(if sparse.is_empty() {
            &b"\n"[..]
        } else {
            b" \n"
        });
    }
    bytes
}

fn run(parsed: &Parsed, out: &mut dyn Write) -> Result<()> {
    parsed.refuse_positionals()?;
    crate::options::use_threads(None)?;
    // As in Moses, a hypothesis that is in several lists is drawn more often.
    let keep_duplicates = true;
    let data = DataSet::merge(
        DataSet::read_each(
            &parsed.repeated_paths("ffile"),
            &parsed.repeated_paths("scfile"),
        )?,
        keep_duplicates,
    )?;
    let scorer = data.scorer(None, None)?;
    let metrics = MetricSet::new(&scorer.scoring(parsed.has("smooth-brevity-penalty"))?)?;
    let pool = data.into_pool(&metrics);
    let textbook = true;
    let seed = parsed.seed("random-seed")?.unwrap_or(1);
    let differences = sample_differences(&pool.all(), &scorer.objective(&metrics)?, textbook, seed);
    let dense_names: Vec<String> = (0..pool.layout.width())
        .map(|column| format!("F{column}"))
        .collect();
    let rendered: Vec<Vec<u8>> = differences
        .par_iter()
        .map(|rows| render(rows, &dense_names, &pool))
        .collect();
    write_output(parsed, out, |out| {
        Ok(rendered.iter().try_for_each(|bytes| out.write_all(bytes))?)
    })
}
