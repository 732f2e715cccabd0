//! A reranker from the working directory or weights file that a user names.

use crate::format::named_weights::NamedWeights;
use crate::options::ScoringOptions;
use crate::rerank::{FeatureConfig, Reranker};
use crate::run::{Run, Settings};
use crate::store::outputs;
use crate::system::SystemSettings;
use crate::system::list::FixedList;
use crate::util::error::{InFile, Result, refuse};
use std::path::Path;

fn weights_of_run(run: &Run, select: &str) -> Result<NamedWeights> {
    let iteration = run.select(select)?;
    let weights = NamedWeights::new(run.system.layout(), &run.weights(iteration)?);
    if !select.is_empty() {
        return Ok(weights);
    }
    let differs = |file: &Path| {
        NamedWeights::read(file)
            .is_ok_and(|other| other.dense != weights.dense || other.sparse != weights.sparse)
    };
    let result = run.result_file();
    if differs(&result) && !outputs::is_own(&result) {
        refuse!(
            format!(
                "{} was edited, so it is not clear which weights are meant",
                result.display()
            ),
            "give that file to --apply, or add --select {iteration} for the weights that the run \
             learned"
        );
    }
    for file in [result, run.folder.join("chosen.json")]
        .iter()
        .filter(|file| differs(file))
    {
        let file = file.display();
        log::warn!(
            "the run's result, iteration {iteration}, is applied, and {file} has other weights; \
             for those, use --apply {file}"
        );
    }
    Ok(weights)
}

/// The user's own run brings its programs along, as it does when it is resumed. For a file, the
/// options must declare them.
pub fn open_reranker(path: &Path, select: &str, options: &ScoringOptions) -> Result<Reranker> {
    let (weights, mut config, mut settings) = if path.is_dir() {
        let run = Run::open(path)?;
        let settings = run.settings().clone();
        let mut present = settings.clone();
        options.apply(&mut present)?;
        run.rely_on_features(&present)?;
        let config = match &settings.system {
            SystemSettings::List(list) => {
                let stored = FixedList::restore(list, run.system.to_store())?.feature_config();
                list.feature_config(settings.source.is_some(), &settings.scoring)?
                    .with_findings_of(stored)
            }
            _ => FeatureConfig {
                text: settings.scoring.preparation.clone(),
                ..FeatureConfig::default()
            },
        };
        (weights_of_run(&run, select)?, config, settings)
    } else {
        let weights = NamedWeights::read(path)?;
        let config = FeatureConfig::of_weights(&weights).in_file(path)?;
        (weights, config, Settings::default())
    };
    options.apply(&mut settings)?;
    // This list's subwords may be others than those of the list that was learned on.
    if options.names_subwords() {
        config.text.detokenize = settings.scoring.preparation.detokenize;
    }
    Reranker::new(weights, config, settings.feature_scorers())
}
