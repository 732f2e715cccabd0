//! What a run hands over: a config for the chosen decode, and one for each Pareto-optimal decode.

use super::{Run, Settings};
use crate::metric::MetricSet;
use crate::util::error::Result;
use crate::util::files;
use std::path::{Path, PathBuf};

/// `bleu 31.20  ribes 81.44`
pub fn describe_scores(metrics: &MetricSet, scores: &[f64]) -> String {
    metrics
        .names()
        .iter()
        .zip(scores)
        .map(|(name, score)| format!("{name} {:.2}", 100.0 * score))
        .collect::<Vec<_>>()
        .join("  ")
}

pub fn write_decode(run: &Run, iteration: usize, path: &Path) -> Result<()> {
    let comment = format!(
        "# pmo: iteration {iteration}, decoded: {}\n",
        describe_scores(&run.metrics, &run.decodes()[iteration].scores)
    );
    run.model.write(path, &run.weights(iteration)?, &comment, None)
}

/// Relative to the run's folder.
pub fn frontier_file(run: &Run, iteration: usize) -> PathBuf {
    let extension = Path::new(run.model.result_name()).extension().unwrap_or_default();
    Path::new("frontier").join(format!("iteration-{iteration}")).with_extension(extension)
}

/// Files of decodes that have since been beaten are removed.
pub fn write_frontier(run: &Run) -> Result<()> {
    let (folder, frontier) = (run.folder.join("frontier"), run.frontier());
    files::create_folder(&folder)?;
    frontier
        .iter()
        .try_for_each(|&iteration| write_decode(run, iteration, &run.folder.join(frontier_file(run, iteration))))?;
    let iteration_of = |name: &str| name.strip_prefix("iteration-")?.split('.').next()?.parse::<usize>().ok();
    let beaten = files::names_in(&folder)
        .into_iter()
        .filter(|name| iteration_of(name).is_some_and(|iteration| !frontier.contains(&iteration)));
    beaten.into_iter().try_for_each(|name| files::remove(&folder.join(name)))
}

pub fn write_all(run: &Run) -> Result<PathBuf> {
    write_frontier(run)?;
    let path = run.folder.join(run.model.result_name());
    write_decode(run, run.selected()?, &path)?;
    Ok(path)
}

/// A starting config that lies where the result will go is copied aside, and the run reads the copy.
/// If a stored run `goes_on`, so does its copy.
pub fn protect_starting_config(settings: &mut Settings, folder: &Path, goes_on: bool) -> Result<()> {
    let (result, copy) = (folder.join("moses.ini"), folder.join("start.ini.copy"));
    let is_result =
        |path: &Path| result.canonicalize().is_ok_and(|result| path.canonicalize().is_ok_and(|path| path == result));
    if let Some(decoder) = settings.decoder_mut().filter(|decoder| is_result(&decoder.config)) {
        let text = files::read_text(&result)?;
        if !(goes_on && copy.exists() && Run::exists(folder) && text.contains("# pmo: ")) {
            files::write(&copy, text)?;
        }
        decoder.config = copy;
    }
    Ok(())
}
