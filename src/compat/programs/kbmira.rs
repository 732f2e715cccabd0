//! `kbmira`: data files and starting weights in, weights out.

use super::{report, weight_lines, write_output};
use crate::compat::Program;
use crate::compat::data_set::DataSet;
use crate::compat::getopt::Parsed;
use crate::compat::optimizer_options::{apply_to_mira, kbmira_syntax};
use crate::data::features::Weights;
use crate::format::weights::{read_dense, read_sparse};
use crate::metric::MetricSet;
use crate::optimizer::{Constraints, Covariance, Options, Problem, Space, line_search, mira};
use crate::util::error::{Result, refuse};
use std::io::Write;
use std::path::Path;

pub const PROGRAM: Program = Program {
    name: "kbmira",
    file_name: "kbmira",
    about: "Moses' kbmira: batch MIRA on data files",
    example: "--ffile features.dat --scfile scores.dat -o mira.weights",
    syntax: kbmira_syntax,
    help_status: 0,
    run,
};

/// As in Moses, smaller sparse weights are left out of the result.
const SMALLEST_SPARSE_WEIGHT: f64 = 1e-8;

fn starting_weights(parsed: &Parsed, width: usize) -> Result<Weights> {
    let sparse = parsed.text("sparse-init").map(|path| read_sparse(Path::new(path))).transpose()?.unwrap_or_default();
    let Some(path) = parsed.text("dense-init") else { return Ok(Weights { dense: vec![0.0; width], sparse }) };
    let (_, dense) = read_dense(Path::new(path))?;
    if dense.len() != width {
        refuse!("{path} has {} weights, but the feature files have {width} dense features", dense.len(); "give one `Name= value` line for each");
    }
    Ok(Weights { dense, sparse })
}

fn run(parsed: &Parsed, out: &mut dyn Write) -> Result<()> {
    parsed.refuse_positionals()?;
    crate::options::use_threads(None)?;
    let mut options = Options { textbook: true, ..Options::default() };
    apply_to_mira(parsed, &mut options.mira)?;
    let data =
        DataSet::merge(DataSet::read_each(&parsed.repeated_paths("ffile"), &parsed.repeated_paths("scfile"))?, false)?;
    let scorer = data.scorer(parsed.text("sctype"), parsed.text("scconfig"))?;
    let metrics = MetricSet::new(&scorer.scoring(false)?)?;
    let mut pool = data.into_pool(&metrics);
    let start = starting_weights(parsed, pool.layout.width())?;
    pool.number_sparse(start.sparse.keys());

    let (sentences, objective, start, constraints) =
        (pool.all(), scorer.objective(&metrics)?, pool.flatten(&start), Constraints::default());
    let (covariance, seed) = (Covariance::of(&sentences, start.len()), parsed.seed("random-seed")?.unwrap_or(1));
    let problem = Problem {
        sentences: &sentences,
        covariance: &covariance,
        objective: &objective,
        start: &start,
        constraints: &constraints,
        options: &options,
        seed,
    };
    let value = |weights: &[f64]| line_search::value_at(&sentences, &objective.over(&sentences), weights);
    // Moses' driver looks for the word BLEU, whatever the metric.
    report(format!(
        "kbmira on {} with c={} decay={}\nInitial BLEU = {:.6}",
        scorer.name(),
        options.mira.step,
        options.mira.decay,
        value(&start)
    ))?;
    let fitted = mira::train(&problem, &Space::new(&covariance, &start, &constraints, false), |epoch| {
        let _ = report(format!(
            "{}/{} updates, avg loss = {:.6}, BLEU = {:.6}",
            epoch.updates,
            sentences.len(),
            epoch.mean_loss,
            epoch.value
        ));
    });
    let mut weights = pool.name(&fitted);
    weights.sparse.retain(|_, weight| weight.abs() > SMALLEST_SPARSE_WEIGHT);
    write_output(parsed, out, |out| Ok(out.write_all(weight_lines(&weights).as_bytes())?))?;
    report(format!("Best BLEU = {:.6}", value(&fitted)))
}
