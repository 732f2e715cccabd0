//! A folder of graphs as Moses leaves it: `0.gz`, `1.gz`, ... and `weights`. `kbmira` reads one,
//! and `replay` writes one.

use crate::data::features::{Layout, Weights};
use crate::data::nbest::{Candidates, NbestList};
use crate::format::hypergraph::{
    self, EXTENSIONS, HEADER, Names, Search, WEIGHTS_FILE, component_names,
};
use crate::format::weights::{read_sparse, render_sparse};
use crate::graph::Graph;
use crate::util::error::{Error, InFile, Result, refuse};
use crate::util::files;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};

/// The file of each sentence. They are numbered from 0 with no gap.
pub fn graph_files(folder: &Path) -> Result<Vec<PathBuf>> {
    std::fs::read_dir(folder).in_file(folder)?;
    let mut numbered = BTreeMap::new();
    for name in files::names_in(folder) {
        let stem = name
            .split_once('.')
            .filter(|(_, extension)| EXTENSIONS.contains(extension))
            .map(|(stem, _)| stem);
        if let Some(sentence) = stem.and_then(|stem| stem.parse::<usize>().ok())
            && let Some(other) = numbered.insert(sentence, folder.join(&name))
        {
            refuse!(
                format!(
                    "both {} and {name} hold the graph of one sentence",
                    other.display()
                ),
                "empty the folder, and decode again"
            );
        }
    }
    match (0..numbered.len().max(1)).find(|sentence| !numbered.contains_key(sentence)) {
        Some(missing) => Err(Error::new(format!(
            "there is no graph {missing}.gz, {missing}.txt or {missing}.bz2"
        ))
        .in_file(folder)
        .remedy(
            "name the folder that the decoder filled for -output-search-graph-hypergraph, and \
             check that it ran to its end",
        )),
        None => Ok(numbered.into_values().collect()),
    }
}

/// The graphs of `graph_files`, pruned under these weights; `None` for one with no path.
pub fn read(
    paths: &[PathBuf],
    layout: &Layout,
    weights: &Weights,
    edges_per_word: usize,
) -> Result<Vec<Option<Graph>>> {
    let weights_file = paths[0].with_file_name(WEIGHTS_FILE);
    let decoded = weights_file
        .exists()
        .then(|| read_sparse(&weights_file))
        .transpose()?
        .unwrap_or_default();
    let names = Names::of_layout(layout, weights, &decoded).in_file(weights_file)?;
    let read = |path: &PathBuf| {
        hypergraph::read(path, &names, Search::Unknown)
            .map(|graph| graph.pruned(&graph.scores(weights), edges_per_word))
    };
    let graphs: Vec<Result<Option<Graph>>> = paths.par_iter().map(read).collect();
    graphs.into_iter().collect()
}

/// A lattice with a path for each candidate.
fn render(candidates: &Candidates, dense_names: &[String], sparse_names: &[String]) -> String {
    let mut text = format!(
        "{HEADER}\n3 {}\n1\n<s> |||  ||| 0\n{}\n",
        candidates.len() + 2,
        candidates.len()
    );
    for entry in candidates.iter() {
        let _ = write!(text, "[0] {}  |||", entry.text);
        let sparse = entry
            .sparse
            .iter()
            .map(|(number, value)| (&sparse_names[*number as usize], value));
        dense_names
            .iter()
            .zip(entry.dense)
            .chain(sparse)
            .for_each(|(name, value)| _ = write!(text, " {name}={value:.6}"));
        text += "  ||| 1\n";
    }
    text + "1\n[1] </s> |||  ||| 1\n"
}

fn write_graph(path: &Path, extension: &str, text: &str) -> std::io::Result<()> {
    let mut file = std::fs::File::create(path)?;
    match extension {
        "gz" => {
            let mut packer = flate2::write::GzEncoder::new(file, flate2::Compression::fast());
            packer
                .write_all(text.as_bytes())
                .and_then(|()| packer.try_finish())
        }
        "bz2" => {
            let mut packer = bzip2::write::BzEncoder::new(file, bzip2::Compression::fast());
            packer
                .write_all(text.as_bytes())
                .and_then(|()| packer.try_finish())
        }
        _ => file.write_all(text.as_bytes()),
    }
}

/// Answers `-output-search-graph-hypergraph` with these values, for sentences whose candidates are
/// in `pool`.
pub fn write(
    values: &[String],
    sentences: &[&Candidates],
    pool: &NbestList,
    weights: &Weights,
) -> Result<()> {
    let extension = values.get(1).map_or("txt", String::as_str);
    if !EXTENSIONS.contains(&extension) {
        refuse!(
            "graphs cannot be written as `{extension}`",
            "write `-output-search-graph-hypergraph true gz FOLDER`, or txt or bz2"
        );
    }
    // Moses takes the folder for a format string.
    let folder = PathBuf::from(
        values
            .get(2)
            .map_or("hypergraph".to_owned(), |typed| typed.replace("%%", "%")),
    );
    files::create_folder(&folder)?;
    let names: Vec<String> = pool
        .layout
        .groups
        .iter()
        .flat_map(|group| component_names(&group.name, group.width))
        .collect();
    let dense = names.iter().cloned().zip(weights.dense.iter().copied());
    files::write(
        &folder.join(WEIGHTS_FILE),
        render_sparse(&dense.chain(weights.sparse.clone()).collect()),
    )?;
    sentences
        .par_iter()
        .enumerate()
        .try_for_each(|(sentence, candidates)| {
            let path = folder.join(format!("{sentence}.{extension}"));
            write_graph(
                &path,
                extension,
                &render(candidates, &names, &pool.sparse_names),
            )
            .in_file(&path)
        })
}
