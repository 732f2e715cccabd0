//! `--apply` and `--prune-with` name a working directory or a file of weights. This file makes a
//! reranker of either.

use crate::format::named_weights::WeightsFile;
use crate::options::ScoringOptions;
use crate::rerank::{FeatureConfig, Reranker};
use crate::run::{Run, Settings};
use crate::util::error::{InFile, Result, refuse};
use std::path::Path;

pub fn open_reranker(path: &Path, select: &str, options: &ScoringOptions) -> Result<Reranker> {
    if path.is_dir() {
        from_run(path, select, options)
    } else {
        from_file(path, options)
    }
}

/// Makes a reranker from a run's working directory. If the run is the user's own, the external
/// programs that it stores compute its features, as they do when it is resumed.
fn from_run(folder: &Path, select: &str, options: &ScoringOptions) -> Result<Reranker> {
    let run = Run::open(folder)?;
    let mut settings = run.settings().clone();
    options.apply(&mut settings)?;
    run.rely_on_features(&settings)?;
    let config = run.feature_config()?;
    reranker(run.weights_to_apply(select)?, config, &settings, options)
}

/// Makes a reranker from a file of weights. pmo runs no command that it reads from such a file, so
/// the options must declare the external programs that the features need.
fn from_file(path: &Path, options: &ScoringOptions) -> Result<Reranker> {
    let file = WeightsFile::read(path).map_err(|error| {
        error.detail("a weights file or a run's working directory is expected here")
    })?;
    if file.weights.dense.is_empty() && file.weights.sparse.is_empty() && !file.is_of_reranker() {
        refuse!(
            format!("{} holds no weight", path.display()),
            "write one `name value` pair on each line"
        );
    }
    let config = FeatureConfig::of_weights(&file).in_file(path)?;
    let mut settings = Settings::default();
    options.apply(&mut settings)?;
    reranker(file, config, &settings, options)
}

fn reranker(
    file: WeightsFile,
    mut config: FeatureConfig,
    settings: &Settings,
    options: &ScoringOptions,
) -> Result<Reranker> {
    if options.names_subwords() {
        config.use_typed_subwords(settings.scoring.preparation.detokenize);
    }
    Reranker::new(file, config, settings.feature_scorers())
}
