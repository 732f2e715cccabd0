//! This file gives the weights, the scores and the file that the page shows for one decode.

use crate::analysis::{StudiedRun, Study};
use crate::data::features::Weights;
use crate::exec::process;
use crate::report::describe;
use crate::run::results::{are_written, files_of_decode, frontier_file};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const MAX_SPARSE_WEIGHTS: usize = 10;
/// The text of a larger file is left out, since the page would hold one for each decode.
const MAX_FILE_BYTES: usize = 100_000;

pub fn describe(study: &Study, studied: &StudiedRun, iteration: usize) -> Value {
    let run = studied.run;
    let decode = &run.decodes()[iteration];
    let mut scores = Vec::new();
    for set in &study.sets {
        if let Some(own) = studied.scores(iteration, set) {
            let is_estimated = decode.estimated && !set.is_test;
            let remark = if is_estimated { " (estimated)" } else { "" };
            let own = describe::scores(study.metrics(), own);
            scores.push(format!("{}{remark}: {own}", set.name));
        }
    }
    let mut facts = Vec::new();
    if let Some(line) = describe::forecast(run, iteration) {
        facts.push(line.to_string());
    }
    facts.push(format!(
        "length {:.3}; {}",
        decode.length_ratio, decode.origin
    ));

    let weights = &studied.weights[iteration];
    let names = run.system.layout().short_names();
    let mut shown: Vec<_> = names
        .into_iter()
        .zip(weights.dense.iter().copied())
        .collect();
    shown.extend(largest_sparse(weights));
    json!({
        "label": study.point_name(studied, iteration),
        "estimated": decode.estimated,
        "scores": scores,
        "facts": facts,
        "weights": shown,
        "more_weights": weights.sparse.len().saturating_sub(MAX_SPARSE_WEIGHTS),
        "file": describe_file(study, studied, iteration),
    })
}

fn largest_sparse(weights: &Weights) -> Vec<(String, f64)> {
    let mut sparse: Vec<(&String, &f64)> = weights.sparse.iter().collect();
    sparse.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    sparse
        .into_iter()
        .take(MAX_SPARSE_WEIGHTS)
        .map(|(name, &weight)| (name.clone(), weight))
        .collect()
}

/// Gives the paths and the text of a decode's file of weights, and the command that writes it.
fn describe_file(study: &Study, studied: &StudiedRun, iteration: usize) -> Value {
    let run = studied.run;
    let own_path = run.folder.join(frontier_file(run, iteration));
    let mut paths = Vec::new();
    // The last of a decode's files is its main one, which names any others.
    let mut files = Vec::new();
    if let Some(written) = written_files(studied, iteration, &own_path) {
        paths.extend(written.iter().rev().map(|(path, _)| relative(study, path)));
        files = written;
    } else if studied.weights[iteration].sparse.is_empty() {
        // A config with sparse weights is not offered, since it is of no use without their file.
        files = files_of_decode(run, iteration, &own_path).unwrap_or_default();
    }
    let text = files.pop().map(|(_, text)| text);

    let name = download_name(study, studied, &own_path);
    let folder = relative(study, &run.folder);
    let iteration = iteration.to_string();
    let command = [
        "pmo", "frontier", &folder, "--select", &iteration, "--output", &name,
    ];
    json!({
        "paths": paths,
        "name": name,
        "text": text.filter(|text| text.len() <= MAX_FILE_BYTES),
        "command": process::join(command),
    })
}

/// Finds the files on disk that hold exactly this decode's weights, with their texts. Even the
/// run's result file counts only if its text matches, since the user may have edited it, or it may
/// hold a decode that was selected earlier.
fn written_files(
    studied: &StudiedRun,
    iteration: usize,
    own_path: &Path,
) -> Option<Vec<(PathBuf, String)>> {
    let mut candidates = vec![own_path.to_owned()];
    // The result file is offered only if there are no sparse weights. Otherwise it names a file of
    // them that a later selection rewrites, so a copy of it would come to mean other weights.
    if iteration == studied.selected && studied.weights[iteration].sparse.is_empty() {
        candidates.insert(0, studied.run.result_file());
    }
    candidates
        .iter()
        .filter_map(|path| files_of_decode(studied.run, iteration, path).ok())
        .find(|files| are_written(files))
}

/// Gives a path from the working directory, so that it holds when the directory is moved.
fn relative(study: &Study, path: &Path) -> String {
    let within = path.strip_prefix(&study.folder).unwrap_or(path);
    if within.as_os_str().is_empty() {
        ".".to_owned()
    } else {
        within.display().to_string()
    }
}

/// Names the file that a reader downloads. A method's name may hold anything, so only letters that
/// are safe in a file's name are kept.
fn download_name(study: &Study, studied: &StudiedRun, own_path: &Path) -> String {
    let mut name = own_path
        .file_name()
        .unwrap_or_default()
        .display()
        .to_string();
    if study.is_comparison {
        name = format!(
            "{}-{}-{name}",
            study.methods[studied.method], studied.number
        );
    }
    let is_unsafe = |letter: char| !letter.is_alphanumeric() && !"-_.".contains(letter);
    let name = name.replace(is_unsafe, "_");
    name.trim_start_matches(['-', '.']).to_owned()
}
