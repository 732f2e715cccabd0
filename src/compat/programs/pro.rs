//! Moses' `pro` reads data files, and writes training examples for a classifier.

use super::output::write_output;
use crate::compat::data_set::DataSet;
use crate::compat::getopt::Parsed;
use crate::compat::optimizer_options::pro_syntax;
use crate::compat::program::MosesProgram;
use crate::data::matrix::FeatureRows;
use crate::format::number::push_general;
use crate::metric::MetricSet;
use crate::optimizer::pro::sample_differences;
use crate::pool::Pool;
use crate::util::error::Result;
use rayon::prelude::*;
use std::io::Write;

pub const PROGRAM: MosesProgram = MosesProgram {
    name: "pro",
    file_name: "pro",
    about: "Moses' pro: sample pairs of hypotheses for a classifier",
    example: "--ffile features.dat --scfile scores.dat -o pro.data",
    syntax: pro_syntax,
    help_status: 0,
    run,
};

/// As in Moses, a smaller difference of a dense feature is left out of an example.
const MIN_DIFFERENCE: f32 = 1e-5;

fn push_feature(bytes: &mut Vec<u8>, name: &str, value: f64) {
    bytes.push(b' ');
    bytes.extend(name.as_bytes());
    bytes.push(b' ');
    push_general(bytes, value);
}

/// Writes two lines for each pair of hypotheses. The features of the better one minus those of the
/// worse are a positive example, and the same values negated are a negative one.
fn render(differences: &FeatureRows, dense_names: &[String], pool: &Pool) -> Vec<u8> {
    let mut bytes = Vec::new();
    for row in 0..differences.rows() {
        let sparse = differences.sparse.row(row);
        for (label, sign) in [(b'1', 1.0), (b'0', -1.0)] {
            bytes.push(label);
            for (name, value) in dense_names.iter().zip(differences.dense.row(row)) {
                if value.abs() > MIN_DIFFERENCE {
                    push_feature(&mut bytes, name, sign * f64::from(value));
                }
            }
            for &(number, value) in sparse {
                let name = &pool.sparse_names[number as usize];
                push_feature(&mut bytes, name, sign * f64::from(value));
            }
            if !sparse.is_empty() {
                bytes.push(b' ');
            }
            bytes.push(b'\n');
        }
    }
    bytes
}

fn run(parsed: &Parsed, out: &mut dyn Write) -> Result<()> {
    parsed.refuse_positionals()?;
    crate::options::use_threads(None)?;
    // As in Moses, a hypothesis that is in several lists is drawn more often.
    let keep_duplicates = true;
    let data = DataSet::read(
        &parsed.repeated_paths("ffile"),
        &parsed.repeated_paths("scfile"),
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
        for bytes in &rendered {
            out.write_all(bytes)?;
        }
        Ok(())
    })
}
