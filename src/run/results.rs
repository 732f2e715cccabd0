//! What a run hands over: a config for the chosen decode, and one for each Pareto-optimal decode.

use super::{Decode, Run};
use crate::data::features::Weights;
use crate::metric::{MetricSet, Scores};
use crate::store::outputs;
use crate::system::moses::sparse_file;
use crate::util::error::Result;
use crate::util::files;
use std::path::{Path, PathBuf};

const ESTIMATED: &str = "estimated, not decoded";
pub const OTHER_FOLDER: &str = "--working-dir";

/// `bleu 31.20  ribes 81.44`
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

/// `decoded`, or else words that say that it was not.
pub fn describe_evidence(decode: &Decode) -> &'static str {
    if decode.estimated {
        ESTIMATED
    } else {
        "decoded"
    }
}

/// The paths and texts of a decode's result at `path`, which comes last, and of any file that it
/// names.
pub fn files_of_decode(run: &Run, iteration: usize, path: &Path) -> Result<Vec<(PathBuf, String)>> {
    let decode = &run.decodes()[iteration];
    let evidence = describe_evidence(decode);
    let scores = describe_scores(run.metrics(), &decode.scores);
    let comment = format!("# pmo: iteration {iteration}, {evidence}: {scores}\n");
    run.system
        .result_files(path, &run.weights(iteration)?, &comment)
}

/// For a file that the user has asked for.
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

/// Relative to the run's folder.
pub fn frontier_file(run: &Run, iteration: usize) -> PathBuf {
    let extension = Path::new(run.system.result_name())
        .extension()
        .unwrap_or_default();
    Path::new("frontier")
        .join(format!("iteration-{iteration}"))
        .with_extension(extension)
}

/// The files in `frontier/` whose names a run may write, each with its iteration.
fn frontier_files(folder: &Path, result_name: &str) -> Vec<(usize, PathBuf)> {
    let folder = folder.join("frontier");
    let parse = |name: String| {
        let rest = name.strip_prefix("iteration-")?;
        let (iteration, extension) = rest.split_once('.').unwrap_or((rest, ""));
        let is_result = extension == "sparse-weights"
            || Path::new(result_name).extension().unwrap_or_default() == extension;
        Some((
            iteration.parse().ok().filter(|_| is_result)?,
            folder.join(&name),
        ))
    };
    files::names_in(&folder)
        .into_iter()
        .filter_map(parse)
        .collect()
}

/// Files of decodes that have since been beaten are removed, and so are the earlier result's test
/// translations.
pub fn write_frontier(run: &Run) -> Result<()> {
    run.remove_translations()?;
    let frontier = run.frontier();
    files::create_folder(&run.folder.join("frontier"))?;
    for &iteration in &frontier {
        let path = run.folder.join(frontier_file(run, iteration));
        outputs::write(&files_of_decode(run, iteration, &path)?, OTHER_FOLDER)?;
    }
    let all = frontier_files(&run.folder, run.system.result_name());
    all.iter()
        .filter(|(iteration, _)| !frontier.contains(iteration))
        .try_for_each(|(_, path)| outputs::remove(path))
}

pub fn write_all(run: &Run) -> Result<()> {
    write_frontier(run)?;
    outputs::write(
        &files_of_decode(run, run.selected()?, &run.result_file())?,
        OTHER_FOLDER,
    )
}

/// A result's lines, but for its heading and the place of its sparse weights, which change with the
/// day and the folder.
fn substance(text: &str) -> Vec<&str> {
    let heading = text
        .lines()
        .take_while(|line| line.starts_with('#'))
        .position(|line| line.starts_with("# pmo: "));
    text.lines()
        .skip(heading.map_or(0, |last| last + 1))
        .filter(|line| !line.ends_with("sparse-weights"))
        .collect()
}

/// Whether these files of a result are on disk, but for their headings.
pub fn are_written(files: &[(PathBuf, String)]) -> bool {
    files.iter().all(|(path, text)| {
        std::fs::read_to_string(path).is_ok_and(|found| substance(&found) == substance(text))
    })
}

/// Format 1 kept no record of what it wrote. A result that the run can write again is known by its
/// contents.
fn adopt_if_reproducible(run: &Run, path: &Path) -> Result<()> {
    if outputs::was_ever_written(path)
        || outputs::is_free(path) && outputs::is_free(&sparse_file(path))
    {
        return Ok(());
    }
    let is_there = |(path, text): &(PathBuf, String)| {
        let has_heading = |found: &str| found.contains("# pmo: ") == text.contains("# pmo: ");
        std::fs::read_to_string(path)
            .is_ok_and(|found| has_heading(&found) && substance(&found) == substance(text))
    };
    let mut results =
        (0..run.decodes().len()).filter_map(|iteration| files_of_decode(run, iteration, path).ok());
    let found = results.find(|files| files.iter().all(is_there));
    found
        .iter()
        .flatten()
        .try_for_each(|(path, _)| outputs::adopt(path))
}

/// Records the results that a stored run has written without a record.
pub(super) fn adopt_unrecorded(run: &Run) -> Result<()> {
    let frontier =
        (0..run.decodes().len()).map(|iteration| run.folder.join(frontier_file(run, iteration)));
    frontier
        .chain([run.result_file()])
        .try_for_each(|path| adopt_if_reproducible(run, &path))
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
