//! Moses' `kbmira` runs batch MIRA from starting weights, on data files or on graphs, and prints
//! the weights that it finds.

use super::extractor::read_references;
use super::output::{report, weight_lines, write_output};
use crate::check;
use crate::compat::data_set::DataSet;
use crate::compat::getopt::Parsed;
use crate::compat::graph_folder;
use crate::compat::optimizer_options::{
    apply_to_mira, edges_per_word, kbmira_syntax, reads_graphs,
};
use crate::compat::program::MosesProgram;
use crate::compat::scorer_type::ScorerType;
use crate::data::features::{Layout, Weights};
use crate::data::nbest::{Candidates, NbestList};
use crate::format::number::general;
use crate::format::weights::{read_dense, read_sparse};
use crate::graph::{self, DEFAULT_EDGES_PER_WORD, Graph};
use crate::metric::{MetricSet, Scorer};
use crate::objective::Objective;
use crate::optimizer::{
    Constraints, Covariance, MiraOptions, Options, Problem, Space, line_search, mira,
};
use crate::pool::Pool;
use crate::search::aim_at;
use crate::util::error::{Result, refuse};
use crate::util::random;
use std::io::Write;
use std::path::Path;

pub const PROGRAM: MosesProgram = MosesProgram {
    name: "kbmira",
    file_name: "kbmira",
    about: "Moses' kbmira: batch MIRA on data files or hypergraphs",
    example: "--ffile features.dat --scfile scores.dat -o mira.weights",
    syntax: kbmira_syntax,
    help_status: 0,
    run,
};

/// As in Moses, smaller sparse weights are left out of the result.
const MIN_SPARSE_WEIGHT: f64 = 1e-8;
/// At most this many fits run on one set of graphs. Each is followed by a draw of paths under its
/// weights.
const MAX_FITS_ON_GRAPHS: usize = 4;

/// Reads the starting weights, with the dense features' names. There are no dense ones without
/// `--dense-init`.
fn starting_weights(parsed: &Parsed) -> Result<(Layout, Weights)> {
    let sparse = match parsed.text("sparse-init") {
        Some(path) => read_sparse(Path::new(path))?,
        None => Default::default(),
    };
    let (layout, dense) = match parsed.text("dense-init") {
        Some(path) => read_dense(Path::new(path))?,
        None => Default::default(),
    };
    Ok((layout, Weights { dense, sparse }))
}

/// This runs MIRA under the options of one call of `kbmira`.
struct Kbmira<'a> {
    scorer_name: String,
    objective: Objective<'a>,
    options: Options,
    seed: u64,
    after_sentence: fn(&[f64]),
}

impl<'a> Kbmira<'a> {
    fn new(parsed: &Parsed, scorer: &ScorerType, metrics: &'a MetricSet) -> Result<Self> {
        let mut options = Options {
            textbook: true,
            ..Options::default()
        };
        apply_to_mira(parsed, &mut options.mira)?;
        let seed = parsed.seed("random-seed")?.unwrap_or(1);
        let after_sentence: fn(&[f64]) = if parsed.has("streaming-out") {
            stream_weights
        } else {
            |_| {}
        };
        Ok(Self {
            scorer_name: scorer.name(),
            objective: scorer.objective(metrics)?,
            options,
            seed,
            after_sentence,
        })
    }

    fn value(&self, pool: &Pool, weights: &Weights) -> f64 {
        let sentences = pool.all();
        line_search::value_at(
            &sentences,
            &self.objective.over(&sentences),
            &pool.flatten(weights),
        )
    }

    /// Logs the score of the starting weights. The line says BLEU whatever the metric is, since
    /// Moses' driver looks for that word.
    fn report_start(&self, pool: &Pool, start: &Weights) -> Result<()> {
        let name = &self.scorer_name;
        let MiraOptions { step, decay, .. } = &self.options.mira;
        report(format!(
            "kbmira on {name} with c={step} decay={decay}\nInitial BLEU = {:.6}",
            self.value(pool, start)
        ))
    }

    fn fit(&self, pool: &Pool, start: &Weights) -> Weights {
        let sentences = pool.all();
        let start = pool.flatten(start);
        let constraints = Constraints::default();
        let covariance = Covariance::of(&sentences, start.len());
        let problem = Problem {
            sentences: &sentences,
            covariance: &covariance,
            objective: &self.objective,
            start: &start,
            constraints: &constraints,
            options: &self.options,
            seed: self.seed,
        };
        let report_epoch = |epoch: mira::Epoch| {
            let _ = report(format!(
                "{}/{} updates, avg loss = {:.6}, BLEU = {:.6}",
                epoch.updates,
                sentences.len(),
                epoch.mean_loss,
                epoch.value
            ));
        };
        let space = Space::new(&covariance, &start, &constraints, false);
        let fitted = mira::train(&problem, &space, self.after_sentence, report_epoch);
        pool.name(&fitted)
    }
}

/// Fits on data files, and returns the weights and their score.
fn fit_on_data(parsed: &Parsed) -> Result<(Weights, f64)> {
    if parsed.has("hgdir") {
        refuse!(
            "--hgdir belongs to hypergraph MIRA",
            "add --type hypergraph, or leave it out"
        );
    }
    if parsed.has("waive") {
        log::warn!("--waive has no effect without --type hypergraph");
    }
    for name in ["reference", "hg-prune"] {
        if parsed.has(name) {
            log::warn!("--{name} has no effect without --type hypergraph, as in Moses");
        }
    }
    let data = DataSet::read(
        &parsed.repeated_paths("ffile"),
        &parsed.repeated_paths("scfile"),
        false,
    )?;
    let scorer = data.scorer(parsed.text("sctype"), parsed.text("scconfig"))?;
    let metrics = MetricSet::new(&scorer.scoring(false)?)?;
    let learner = Kbmira::new(parsed, &scorer, &metrics)?;
    let mut pool = data.into_pool(&metrics);
    let (_, mut start) = starting_weights(parsed)?;
    let width = pool.layout.width();
    if let Some(path) = parsed.text("dense-init")
        && start.dense.len() != width
    {
        refuse!(
            format!(
                "{path} has {} weights, but the feature files have {width} dense features",
                start.dense.len()
            ),
            "give one `Name= value` line for each"
        );
    }
    start.dense.resize(width, 0.0);
    pool.number_sparse(start.sparse.keys());
    learner.report_start(&pool, &start)?;
    let fitted = learner.fit(&pool, &start);
    let value = learner.value(&pool, &fitted);
    Ok((fitted, value))
}

/// Returns the pruned graphs, and a scorer that has their references.
fn read_graphs(
    parsed: &Parsed,
    scorer: &ScorerType,
    layout: &Layout,
    start: &Weights,
) -> Result<(Vec<Option<Graph>>, Scorer)> {
    let references = parsed.repeated_paths("reference");
    let folder = match parsed.text("hgdir") {
        Some(folder) if !references.is_empty() && layout.width() > 0 => folder,
        _ => refuse!(
            "hypergraph MIRA needs graphs, their references and the names of the dense features",
            "give --hgdir, --reference, and --dense-init with a `Name= value` line for each weight"
        ),
    };
    if parsed.has("ffile") || parsed.has("scfile") {
        refuse!(
            "hypergraph MIRA reads no data files",
            "leave out --ffile and --scfile, or --type hypergraph"
        );
    }
    let paths = graph_folder::graph_files(Path::new(folder))?;
    let mut corpus = read_references(scorer, &references)?;
    corpus.reach(paths.len());
    if paths.len() != corpus.len() {
        refuse!(
            format!(
                "{folder} has {} graphs, but {} has {} sentences",
                paths.len(),
                references[0].display(),
                corpus.len()
            ),
            "check that the decoder ran to its end in an empty folder, and on the source of these \
             references"
        );
    }
    let graphs = graph_folder::read(
        &paths,
        layout,
        start,
        edges_per_word(parsed)?.unwrap_or(DEFAULT_EDGES_PER_WORD),
    )?;
    if graphs.iter().all(Option::is_none) {
        refuse!(
            "no graph in {folder} has a path",
            "check that the decoder translates these sentences"
        );
    } else if graphs.iter().flatten().any(Graph::branches) {
        if let Some(typed) = parsed.text("waive") {
            check::waive(&[check::find_waivable(typed)?.to_owned()].into());
        }
        check::decoder::output::refuse_chart_graphs()?;
    }
    Ok((graphs, Scorer::new(&scorer.scoring(false)?, corpus)?))
}

/// Alternates between drawing paths from the graphs into a pool and fitting weights on that pool,
/// and returns the best weights and their score. In the end the pool holds each graph's best path
/// under every fit, so the fit that scores best on the pool is also the best on the graphs.
fn fit_on_graphs(parsed: &Parsed) -> Result<(Weights, f64)> {
    let scorer_type = ScorerType::new(
        parsed.text("sctype").unwrap_or("BLEU"),
        parsed.text("scconfig").unwrap_or_default(),
    )?;
    let metrics = MetricSet::new(&scorer_type.scoring(false)?)?;
    let (layout, start) = starting_weights(parsed)?;
    let learner = Kbmira::new(parsed, &scorer_type, &metrics)?;
    let (graphs, mut scorer) = read_graphs(parsed, &scorer_type, &layout, &start)?;
    let mut pool = Pool::new(layout.clone(), &metrics, scorer.reference_lengths());
    let mut no_list = NbestList {
        layout,
        sparse_names: Vec::new(),
        sentences: vec![Candidates::default(); graphs.len()],
    };
    // A sentence with no path counts as an empty translation.
    let untranslated: Vec<usize> = (0..graphs.len())
        .filter(|&sentence| graphs[sentence].is_none())
        .collect();
    graph::share_sparse_names(&mut no_list, &graphs);
    pool.number_sparse(start.sparse.keys());
    let empty = pool.score(&no_list, &untranslated, |hypotheses| {
        scorer.measure(hypotheses)
    })?;
    pool.add(empty, &metrics);

    let mut tried = vec![start.clone()];
    for round in 0..=MAX_FITS_ON_GRAPHS {
        let aim = aim_at(
            &tried[round],
            &pool,
            Some(&scorer.corpus.references),
            random::derive(!learner.seed, round),
        );
        let paths = graph::draw(&graphs, &no_list, &aim);
        let has_grown = pool.add_paths(&paths, &mut scorer)?.hypotheses() > 0;
        if round == 0 {
            learner.report_start(&pool, &start)?;
        } else if round == MAX_FITS_ON_GRAPHS || !has_grown {
            break;
        }
        tried.push(learner.fit(&pool, &start));
    }
    scorer.finish()?;
    let valued = tried
        .into_iter()
        .map(|weights| (learner.value(&pool, &weights), weights));
    let (value, best) = valued
        .reduce(|best, other| if other.0 > best.0 { other } else { best })
        .expect("the start is there");
    Ok((best, value))
}

/// Prints the weights for `--streaming-out`, as a line of `index:weight` with the sparse weights
/// after the dense ones.
fn stream_weights(weights: &[f64]) {
    let present = weights
        .iter()
        .enumerate()
        .filter(|(_, weight)| weight.abs() > MIN_SPARSE_WEIGHT);
    let pairs: Vec<String> = present
        .map(|(index, &weight)| format!("{index}:{}", general(weight)))
        .collect();
    // A failure to print is ignored, since the result is still wanted when the reader has gone.
    let _ = writeln!(std::io::stdout(), "{}", pairs.join(" "));
}

fn run(parsed: &Parsed, out: &mut dyn Write) -> Result<()> {
    parsed.refuse_positionals()?;
    crate::options::use_threads(None)?;
    // A wrong option is refused before any file is read.
    apply_to_mira(parsed, &mut MiraOptions::default())?;
    let (mut weights, value) = if reads_graphs(parsed)? {
        fit_on_graphs(parsed)?
    } else {
        fit_on_data(parsed)?
    };
    weights
        .sparse
        .retain(|_, weight| weight.abs() > MIN_SPARSE_WEIGHT);
    write_output(parsed, out, |out| {
        Ok(out.write_all(weight_lines(&weights).as_bytes())?)
    })?;
    report(format!("Best BLEU = {value:.6}"))
}
