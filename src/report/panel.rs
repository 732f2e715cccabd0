//! What the page tells of one decode: its weights, its scores and its file.

use super::points::{describe_expected, describe_scores};
use crate::analysis::study::{Set, Study, Subject};
use crate::data::features::Weights;
use crate::exec::process;
use crate::run::results::{are_written, files_of_decode, frontier_file};
use serde_json::{Value, json};
use std::path::Path;

const SPARSE_WEIGHTS_SHOWN: usize = 10;
/// A file that holds many sparse weights is left out, since the page would hold one for each
/// decode.
const MAX_FILE_BYTES: usize = 100_000;

fn largest_sparse(weights: &Weights) -> Vec<(String, f64)> {
    let mut sparse: Vec<(&String, &f64)> = weights.sparse.iter().collect();
    sparse.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    sparse
        .into_iter()
        .take(SPARSE_WEIGHTS_SHOWN)
        .map(|(name, &weight)| (name.clone(), weight))
        .collect()
}

/// Paths are given from the working directory, so that they hold when it is moved.
fn describe_file(study: &Study, subject: &Subject, iteration: usize) -> Value {
    let run = &subject.run;
    let weights = &subject.weights[iteration];
    let shown = |path: &Path| match path
        .strip_prefix(&study.folder)
        .unwrap_or(path)
        .display()
        .to_string()
    {
        within if within.is_empty() => ".".to_owned(),
        within => within,
    };
    let own = run.folder.join(frontier_file(run, iteration));
    let files_at = |path: &Path| files_of_decode(run, iteration, path).ok();
    // The result may have been edited, or be that of an earlier choice. A later choice rewrites its
    // sparse weights.
    let result =
        (iteration == subject.selected && weights.sparse.is_empty()).then(|| run.result_file());
    let written = result
        .iter()
        .chain([&own])
        .filter_map(|path| files_at(path))
        .find(|files| are_written(files));
    let paths: Vec<String> = written
        .iter()
        .flatten()
        .rev()
        .map(|(path, _)| shown(path))
        .collect();
    // A config is of no use without the sparse weights that it names.
    let whole = || weights.sparse.is_empty().then(|| files_at(&own))?;
    let text = written
        .or_else(whole)
        .and_then(|mut files| files.pop())
        .map(|(_, text)| text);
    let name = own.file_name().unwrap_or_default().display();
    let name = if study.is_comparison {
        format!(
            "{}-{}-{name}",
            study.methods[subject.method], subject.number
        )
    } else {
        name.to_string()
    };
    let name = name.replace(
        |letter: char| !letter.is_alphanumeric() && !"-_.".contains(letter),
        "_",
    );
    let name = name.trim_start_matches(['-', '.']);
    let folder = shown(&run.folder);
    let iteration = iteration.to_string();
    let command = [
        "pmo", "frontier", &folder, "--select", &iteration, "--output", name,
    ];
    json!({
        "paths": paths,
        "name": name,
        "text": text.filter(|text| text.len() <= MAX_FILE_BYTES),
        "command": process::join(command),
    })
}

pub fn describe(study: &Study, subject: &Subject, iteration: usize) -> Value {
    let run = &subject.run;
    let weights = &subject.weights[iteration];
    let decode = &run.decodes()[iteration];
    let on_set = |set: &Set| {
        let estimated = if decode.estimated && !set.is_test {
            " (estimated)"
        } else {
            ""
        };
        Some(format!(
            "{}{estimated}: {}",
            set.name,
            describe_scores(study.metrics(), subject.scores(iteration, set)?)
        ))
    };
    let mut facts = Vec::from_iter(describe_expected(run, iteration));
    facts.push(format!(
        "length {:.3}; {}",
        decode.length_ratio, decode.origin
    ));
    let dense = run
        .system
        .layout()
        .short_names()
        .into_iter()
        .zip(weights.dense.iter().copied());
    json!({
        "label": study.label(subject, iteration),
        "scores": study.sets.iter().filter_map(on_set).collect::<Vec<_>>(),
        "facts": facts,
        "weights": dense.chain(largest_sparse(weights)).collect::<Vec<_>>(),
        "more_weights": weights.sparse.len().saturating_sub(SPARSE_WEIGHTS_SHOWN),
        "file": describe_file(study, subject, iteration),
    })
}
