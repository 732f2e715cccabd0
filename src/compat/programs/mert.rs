//! Moses' `mert` reads data files and starting points, and writes the best weights that it finds to
//! `weights.txt`.

use super::output::{best_point_line, report};
use crate::compat::data_set::DataSet;
use crate::compat::getopt::Parsed;
use crate::compat::optimizer_options::{apply_to_mert, mert_syntax, names, threads};
use crate::compat::program::MosesProgram;
use crate::data::features::Layout;
use crate::format::data::{DataBlock, DataFile};
use crate::format::weights::{InitOpt, read_sparse};
use crate::metric::MetricSet;
use crate::optimizer::{Constraints, Covariance, Optimizer, Options, Problem, line_search};
use crate::util::error::{Result, refuse};
use crate::util::files;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

pub const PROGRAM: MosesProgram = MosesProgram {
    name: "mert",
    file_name: "mert",
    about: "Moses' mert: minimum error rate training on data files; writes weights.txt",
    example: "-d 8 --ffile features.dat --scfile scores.dat --ifile init.opt -n 20",
    syntax: mert_syntax,
    help_status: 0,
    run,
};

/// A weight that `--positive` names has this lower bound. A range includes its ends, so the bound
/// cannot be 0.
const MIN_POSITIVE_WEIGHT: f64 = 1e-6;

/// Replaces the sparse values by one more dense column, which is their weighted sum. Without
/// weights, the sparse values are dropped.
fn fold_sparse(file: &mut DataFile, weights: Option<BTreeMap<String, f64>>) {
    let names = std::mem::take(&mut file.sparse_names);
    let Some(weights) = weights else {
        for block in &mut file.blocks {
            block.sparse = Default::default();
        }
        return;
    };
    let by_number: Vec<f64> = names
        .iter()
        .map(|name| weights.get(name).copied().unwrap_or(0.0))
        .collect();
    for block in &mut file.blocks {
        let mut folded = DataBlock {
            id: block.id,
            ..DataBlock::default()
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

/// Reads `--optimize`, which freezes the weights that it does not name, and `--positive`.
fn constraints(parsed: &Parsed, layout: &Layout) -> Result<Constraints> {
    let columns = |option: &str| -> Result<Vec<usize>> {
        names(parsed.text(option).unwrap_or_default())
            .map(|name| Ok(layout.columns_named(name)?.start))
            .collect()
    };
    let mut constraints = Constraints::default();
    let active = columns("optimize")?;
    if !active.is_empty() {
        constraints.frozen = (0..layout.width())
            .filter(|column| !active.contains(column))
            .collect();
    }
    for column in columns("positive")? {
        constraints
            .ranges
            .push((column, MIN_POSITIVE_WEIGHT, f64::INFINITY));
    }
    Ok(constraints)
}

fn run(parsed: &Parsed, _: &mut dyn Write) -> Result<()> {
    parsed.refuse_positionals()?;
    crate::options::use_threads(threads(parsed)?)?;
    let paths = |name: &str, default: &str| {
        let given = parsed.paths(name);
        if given.is_empty() {
            vec![PathBuf::from(default)]
        } else {
            given
        }
    };
    let mut data = DataSet::read(
        &paths("ffile", "features.data"),
        &paths("scfile", "statscore.data"),
        false,
    )?;
    let dense = data.features.width;
    let sparse_weights = match parsed.text("sparse-weights") {
        Some(path) => Some(read_sparse(Path::new(path))?),
        None => None,
    };
    fold_sparse(&mut data.features, sparse_weights);
    let width = data.features.width;
    if let Some(stated) = parsed.number("pdim", 0..=usize::MAX)?
        && stated != dense
        && stated != width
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
    let constraints = constraints(parsed, &pool.layout)?;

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
    let line: String = weights.iter().map(|weight| format!("{weight} ")).collect();
    files::write(Path::new("weights.txt"), line + "\n")?;
    report(format!(
        "Scorer type: {}\nBest score: {score:.6}\n{}",
        scorer.name(),
        best_point_line(&weights, score)
    ))
}
