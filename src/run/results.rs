//! A run hands over a file of weights for the chosen point, and one for each point that it offers.

use super::directory::Run;
use super::manifest::Decode;
use super::migrate;
use super::result_text::is_same_result;
use crate::data::features::Weights;
use crate::metric::{MetricSet, Scores};
use crate::store::outputs;
use crate::system::moses::sparse_file;
use crate::util::error::Result;
use crate::util::files;
use std::path::{Path, PathBuf};

const ESTIMATED: &str = "estimated, not decoded";
pub const OTHER_FOLDER: &str = "--working-dir";

/// Writes scores for people, as in `bleu 31.20  ribes 81.44`.
pub fn describe_scores(metrics: &MetricSet, scores: &Scores) -> String {
    metrics
        .names()
        .iter()
        .zip(scores)
        .enumerate()
        .map(|(position, (name, score))| {
            format!("{name} {:.2}", metrics.display_scale(position) * score)
        })
        .collect::<Vec<_>>()
        .join("  ")
}

/// Says whether a point's scores were decoded or only estimated.
pub fn describe_evidence(decode: &Decode) -> &'static str {
    if decode.estimated {
        ESTIMATED
    } else {
        "decoded"
    }
}

/// Returns the paths and texts of the files that hold an iteration's weights. The one at `path`
/// comes last, after any file that it names.
pub fn files_of_decode(run: &Run, iteration: usize, path: &Path) -> Result<Vec<(PathBuf, String)>> {
    let decode = &run.decodes()[iteration];
    let evidence = describe_evidence(decode);
    let scores = describe_scores(run.metrics(), &decode.scores);
    let comment = format!("# pmo: iteration {iteration}, {evidence}: {scores}\n");
    run.system
        .result_files(path, &run.weights(iteration)?, &comment)
}

/// Writes an iteration's weights to a file that the user has asked for.
pub fn write_decode(run: &Run, iteration: usize, path: &Path) -> Result<()> {
    adopt_if_reproducible(run, path)?;
    outputs::write(&files_of_decode(run, iteration, path)?, "--output")
}

pub fn write_estimate(run: &Run, weights: &Weights, scores: &Scores, path: &Path) -> Result<()> {
    let comment = format!(
        "# pmo: {ESTIMATED}: {}\n",
        describe_scores(run.metrics(), scores)
    );
    adopt_if_reproducible(run, path)?;
    outputs::write(
        &run.system.result_files(path, weights, &comment)?,
        "--output",
    )
}

/// Returns the path of an iteration's file in the frontier, from the run's folder.
pub fn frontier_file(run: &Run, iteration: usize) -> PathBuf {
    let extension = Path::new(run.system.result_name())
        .extension()
        .unwrap_or_default();
    Path::new("frontier")
        .join(format!("iteration-{iteration}"))
        .with_extension(extension)
}

/// Lists the files in `frontier/` whose names a run may write, each with its iteration.
fn frontier_files(folder: &Path, result_name: &str) -> Vec<(usize, PathBuf)> {
    let folder = folder.join("frontier");
    let parse = |name: String| {
        let rest = name.strip_prefix("iteration-")?;
        let (iteration, extension) = rest.split_once('.').unwrap_or((rest, ""));
        let is_result = extension == "sparse-weights"
            || Path::new(result_name).extension().unwrap_or_default() == extension;
        if !is_result {
            return None;
        }
        Some((iteration.parse().ok()?, folder.join(&name)))
    };
    files::names_in(&folder)
        .into_iter()
        .filter_map(parse)
        .collect()
}

/// Writes an iteration's file in `frontier/`.
pub(super) fn write_point(run: &Run, iteration: usize) -> Result<()> {
    files::create_folder(&run.folder.join("frontier"))?;
    let path = run.folder.join(frontier_file(run, iteration));
    outputs::write(&files_of_decode(run, iteration, &path)?, OTHER_FOLDER)
}

/// Writes a file for each point of the frontier and the curve. It removes the files of other
/// points, and the earlier result's test translations.
pub fn write_frontier(run: &Run) -> Result<()> {
    run.remove_translations()?;
    let offered = run.offered_points();
    for &iteration in &offered {
        write_point(run, iteration)?;
    }
    for (iteration, path) in frontier_files(&run.folder, run.system.result_name()) {
        if !offered.contains(&iteration) {
            outputs::remove(&path)?;
        }
    }
    Ok(())
}

pub fn write_all(run: &Run) -> Result<()> {
    write_frontier(run)?;
    outputs::write(
        &files_of_decode(run, run.selected()?, &run.result_file())?,
        OTHER_FOLDER,
    )
}

/// Tells whether these files of a result are on disk, but for their headings.
pub fn are_written(files: &[(PathBuf, String)]) -> bool {
    files.iter().all(|(path, text)| {
        std::fs::read_to_string(path).is_ok_and(|found| is_same_result(&found, text))
    })
}

/// Records the file at `path` as pmo's own, if it holds one of the run's points.
fn adopt_if_reproducible(run: &Run, path: &Path) -> Result<()> {
    let iterations = 0..run.decodes().len();
    let results = iterations.filter_map(|iteration| files_of_decode(run, iteration, path).ok());
    migrate::adopt_unrecorded_result(path, results)
}

/// Records the result and the frontier of a stored run as pmo's own, so that they can be replaced.
pub(super) fn adopt_unrecorded(run: &Run) -> Result<()> {
    for iteration in 0..run.decodes().len() {
        adopt_if_reproducible(run, &run.folder.join(frontier_file(run, iteration)))?;
    }
    adopt_if_reproducible(run, &run.result_file())
}

/// Refuses, before any decode, a folder in which the result would replace a file of the user's.
pub(super) fn check_result_is_free(folder: &Path, result_name: &str) -> Result<()> {
    let result = folder.join(result_name);
    check_is_free(&sparse_file(&result))?;
    check_is_free(&result)
}

/// Refuses, before any decode, a folder in which the frontier would replace files of the user's.
pub(super) fn check_frontier_is_free(folder: &Path, result_name: &str) -> Result<()> {
    for (_, path) in frontier_files(folder, result_name) {
        check_is_free(&path)?;
    }
    Ok(())
}

fn check_is_free(path: &Path) -> Result<()> {
    if !outputs::is_free(path) {
        return Err(outputs::in_the_way(path, OTHER_FOLDER));
    }
    Ok(())
}
