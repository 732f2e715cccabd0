//! What a run hands over: a config for the chosen decode, and one for each Pareto-optimal decode.

use super::{Decode, Run, Settings, Start};
use crate::data::features::Weights;
use crate::metric::MetricSet;
use crate::util::error::Result;
use crate::util::files;
use std::path::{Path, PathBuf};

const ESTIMATED: &str = "estimated, not decoded";

/// `bleu 31.20  ribes 81.44`
pub fn describe_scores(metrics: &MetricSet, scores: &[f64]) -> String {
    metrics
        .names()
        .iter()
        .zip(scores)
        .enumerate()
        .map(|(position, (name, score))| format!("{name} {:.2}", metrics.display_scale(position) * score))
        .collect::<Vec<_>>()
        .join("  ")
}

/// `decoded`, or else words that say that it was not.
pub fn describe_evidence(decode: &Decode) -> &'static str {
    if decode.estimated { ESTIMATED } else { "decoded" }
}

pub fn write_decode(run: &Run, iteration: usize, path: &Path) -> Result<()> {
    let decode = &run.decodes()[iteration];
    let (evidence, scores) = (describe_evidence(decode), describe_scores(run.metrics(), &decode.scores));
    run.system.write_result(
        path,
        &run.weights(iteration)?,
        &format!("# pmo: iteration {iteration}, {evidence}: {scores}\n"),
    )
}

pub fn write_estimate(run: &Run, weights: &Weights, scores: &[f64], path: &Path) -> Result<()> {
    let comment = format!("# pmo: {ESTIMATED}: {}\n", describe_scores(run.metrics(), scores));
    run.system.write_result(path, weights, &comment)
}

/// Relative to the run's folder.
pub fn frontier_file(run: &Run, iteration: usize) -> PathBuf {
    let extension = Path::new(run.system.result_name()).extension().unwrap_or_default();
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

pub fn write_all(run: &Run) -> Result<()> {
    write_frontier(run)?;
    write_decode(run, run.selected()?, &run.result_file())
}

/// A starting file that lies where the result will go is copied aside, and the run reads the copy.
pub(super) fn protect_starting_file(settings: &mut Settings, folder: &Path, start: Start) -> Result<()> {
    let Some((path, result_name)) = settings.system.starting_file_mut() else { return Ok(()) };
    let (result, copy) = (folder.join(result_name), folder.join("start.ini.copy"));
    if result.canonicalize().is_ok_and(|result| path.canonicalize().is_ok_and(|path| path == result)) {
        let text = files::read_text(&result)?;
        // The file is the stored run's result by now, so its start is the copy.
        let keeps_copy = start != Start::Replace && copy.exists() && Run::exists(folder) && text.contains("# pmo: ");
        if !keeps_copy {
            files::write(&copy, text)?;
        }
        *path = copy;
    }
    Ok(())
}
