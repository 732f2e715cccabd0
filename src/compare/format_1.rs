//! The translations of the test set that a comparison of format 1 keeps. Only Moses could make
//! them.

use super::Comparison;
use crate::data::features::Weights;
use crate::run::held_out::Output;
use crate::run::{Run, TestSet};
use crate::store::fingerprint::content_name;
use crate::system::SystemSettings;
use crate::system::moses::Moses;
use crate::util::error::Result;
use std::path::Path;

/// `None` if the comparison in `folder` has none for these weights.
pub fn translations(
    folder: &Path,
    run: &Run,
    settings: &SystemSettings,
    set: &TestSet,
    weights: &Weights,
) -> Result<Option<Vec<String>>> {
    let SystemSettings::Moses(settings) = settings else {
        return Ok(None);
    };
    let config = Moses::restore(settings, run.system.to_store())?
        .config
        .essence();
    let command = (
        settings.decisive_words(),
        &settings.folder,
        settings.input_type,
    );
    let name = content_name(&(
        config,
        (command, &settings.drop_in.transform),
        &set.corpus.sources,
        weights,
    ));
    let path = folder.join(format!("test/{name}.txt"));
    path.exists()
        .then(|| {
            set.corpus
                .clone()
                .read_translations(&path, Path::new("the test set"))
        })
        .transpose()
}

/// Format 1 has no statistics, so the text is scored now.
pub fn output(
    comparison: &Comparison,
    run: &Run,
    set: &TestSet,
    weights: &Weights,
) -> Result<Option<Output>> {
    let Some(lines) = translations(
        &comparison.folder,
        run,
        &run.settings().system,
        set,
        weights,
    )?
    else {
        return Ok(None);
    };
    let mut scorer = Run::scorer(&comparison.folder, &comparison.settings, set.corpus.clone())?;
    let measured = scorer.measure_translations(lines.iter().map(|line| line.as_str().into()))?;
    scorer.finish()?;
    Ok(Some(Output::new(lines, measured, &scorer.metrics)))
}
