//! `mert`: data files and starting points in, `weights.txt` out.

use super::{best_point_line, report};
use crate::compat::Program;
use crate::compat::data_set::DataSet;
use crate::compat::getopt::Parsed;
use crate::compat::optimizer_options::{apply_to_mert, mert_syntax, names, threads};
use crate::format::data::{Block, DataFile};
use crate::format::weights::{InitOpt, read_sparse};
use crate::metric::MetricSet;
use crate::optimizer::{Constraints, Covariance, Optimizer, Options, Problem, line_search};
use crate::util::error::{Result, refuse};
use crate::util::files;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

pub const PROGRAM: Program = Program {
    name: "mert",
    file_name: "mert",
    about: "Moses' mert: minimum error rate training on data files; writes weights.txt",
    example: "-d 8 --ffile features.dat --scfile scores.dat --ifile init.opt -n 20",
    syntax: mert_syntax,
    help_status: 0,
    run,
};

/// The lower bound of a weight that `--positive` names: a range includes its ends, so it cannot be
/// 0.
const SMALLEST_POSITIVE: f64 = 1e-6;

/// Replaces the sparse values by one more dense column, their weighted sum; without weights, drops
/// them.
fn fold_sparse(file: &mut DataFile, weights: Option<BTreeMap<String, f64>>) {
    let names = std::mem::take(&mut file.sparse_names);
    let Some(weights) = weights else {
        return file
            .blocks
            .iter_mut()
            .for_each(|block| block.sparse = Default::default());
    };
    let by_number: Vec<f64> = names
        .iter()
        .map(|name| weights.get(name).copied().unwrap_or(0.0))
        .collect();
    for block in &mut file.blocks {
        let mut folded = Block {
            id: block.id,
            ..Block::default()
        };
        for row in 0..block.rows {
            let sum: f64 = block
                .sparse
                .row(row)
                .iter()
                .map(|&(number, value)| by_number[number as usize] * f64::from(value))
                .sum();
            folded.push(block.row(row).iter().copied().chain([sum as f32]), []);
        }
        *block = folded;
    }
    file.width += 1;
    file.labels.push("sparse".to_owned());
}

fn run(parsed: &Parsed, _: &mut dyn Write) -> Result<()> {
    parsed.refuse_positionals()?;
    crate::options::use_threads(threads(parsed)?)?;
    let paths = |name: &str, default: &str| {
        Some(parsed.paths(name))
            .filter(|paths| !paths.is_empty())
            .unwrap_or_else(|| vec![PathBuf::from(default)])
    };
    let mut data = DataSet::merge(
        DataSet::read_each(
            &paths("ffile", "features.data"),
            &paths("scfile", "statscore.data"),
        )?,
        false,
    )?;
    let dense = data.features.width;
    fold_sparse(
        &mut data.features,
        parsed
            .text("sparse-weights")
            .map(|path| read_sparse(Path::new(path)))
            .transpose()?,
    );
    let width = data.features.width;
    if let Some(stated) = parsed
        .number("pdim", 0..=usize::MAX)?
        .filter(|stated| ![dense, width].contains(stated))
    {
        refuse!(
            "-d is {stated}, but the feature files have {dense} dense features",
            "give -d {dense}"
        );
    }
    let scorer = data.scorer(parsed.text("sctype"), parsed.text("scconfig"))?;
    let metrics = MetricSet::new(&scorer.scoring(false)?)?;
    let pool = data.into_pool(&metrics);

    let inits: Vec<InitOpt> = paths("ifile", "init.opt")
        .iter()
        .map(|path| InitOpt::read(path, width))
        .collect::<Result<_>>()?;
    let mut options = Options {
        textbook: true,
        ..Options::default()
    };
    // Moses' program has one random start by default; its driver asks for more.
    options.mert.restarts = 1;
    apply_to_mert(parsed, &mut options.mert)?;
    options.mert.smoothing = scorer.smoothing()?;
    options.mert.start_ranges = (0..width)
        .map(|column| (column, inits[0].minima[column], inits[0].maxima[column]))
        .collect();
    options.mert.further_starts = inits[1..].iter().map(|init| init.start.clone()).collect();
    let columns = |name: &str| -> Result<Vec<usize>> {
        names(parsed.text(name).unwrap_or_default())
            .map(|name| Ok(pool.layout.columns_named(name)?.start))
            .collect()
    };
    let active = columns("optimize")?;
    let positive = columns("positive")?;
    let constraints = Constraints {
        frozen: (0..width)
            .filter(|column| !active.is_empty() && !active.contains(column))
            .collect(),
        ranges: positive
            .into_iter()
            .map(|column| (column, SMALLEST_POSITIVE, f64::INFINITY))
            .collect(),
    };

    let sentences = pool.all();
    let objective = scorer.objective(&metrics)?;
    let covariance = Covariance::of(&sentences, width);
    let seed = parsed.seed("rseed")?.unwrap_or(1);
    let weights = Optimizer::Mert.fit(&Problem {
        sentences: &sentences,
        covariance: &covariance,
        objective: &objective,
        start: &inits[0].start,
        constraints: &constraints,
        options: &options,
        seed,
    });
    let score = line_search::value_at(&sentences, &objective.over(&sentences), &weights);
    files::write(
        Path::new("weights.txt"),
        weights
            .iter()
            .map(|weight| format!("{weight} "))
            .collect::<String>()
            + "\n",
    )?;
    report(format!(
        "Scorer type: {}\nBest score: {score:.6}\n{}",
        scorer.name(),
        best_point_line(&weights, score)
    ))
}
