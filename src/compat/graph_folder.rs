//! This file reads and writes a folder of graphs as Moses leaves it, with `0.gz`, `1.gz`, ... and
//! `weights`. `kbmira` reads such a folder, and `replay` writes one.

use crate::data::features::{Layout, Weights};
use crate::data::nbest::{Candidates, NbestList};
use crate::format::hypergraph::{
    self, DecoderSearch, EXTENSIONS, HEADER, Names, WEIGHTS_FILE, component_names,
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

/// Lists the file of each sentence. The files must be numbered from 0 with no gap.
pub fn graph_files(folder: &Path) -> Result<Vec<PathBuf>> {
    std::fs::read_dir(folder).in_file(folder)?;
    let mut numbered = BTreeMap::new();
    for name in files::names_in(folder) {
        if let Some((stem, extension)) = name.split_once('.')
            && EXTENSIONS.contains(&extension)
            && let Ok(sentence) = stem.parse::<usize>()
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
    let mut sentences = 0..numbered.len().max(1);
    if let Some(missing) = sentences.find(|sentence| !numbered.contains_key(sentence)) {
        let problem = format!("there is no graph {missing}.gz, {missing}.txt or {missing}.bz2");
        return Err(Error::new(problem).in_file(folder).remedy(
            "name the folder that the decoder filled for -output-search-graph-hypergraph, and \
             check that it ran to its end",
        ));
    }
    Ok(numbered.into_values().collect())
}

/// Reads the files that `graph_files` listed, and prunes the graphs under these weights. A graph
/// with no path gives `None`.
pub fn read(
    paths: &[PathBuf],
    layout: &Layout,
    weights: &Weights,
    edges_per_word: usize,
) -> Result<Vec<Option<Graph>>> {
    let weights_file = paths[0].with_file_name(WEIGHTS_FILE);
    let decoded = if weights_file.exists() {
        read_sparse(&weights_file)?
    } else {
        BTreeMap::new()
    };
    let names = Names::of_layout(layout, weights, &decoded).in_file(weights_file)?;
    let read = |path: &PathBuf| {
        hypergraph::read(path, &names, DecoderSearch::Unknown)
            .map(|graph| graph.pruned(&graph.scores(weights), edges_per_word))
    };
    let graphs: Vec<Result<Option<Graph>>> = paths.par_iter().map(read).collect();
    graphs.into_iter().collect()
}

/// Renders a lattice that has a path for each candidate.
fn render(candidates: &Candidates, dense_names: &[String], sparse_names: &[String]) -> String {
    let mut text = format!(
        "{HEADER}\n3 {}\n1\n<s> |||  ||| 0\n{}\n",
        candidates.len() + 2,
        candidates.len()
    );
    for entry in candidates.iter() {
        let _ = write!(text, "[0] {}  |||", entry.text);
        for (name, value) in dense_names.iter().zip(entry.dense) {
            let _ = write!(text, " {name}={value:.6}");
        }
        for &(number, value) in entry.sparse {
            let _ = write!(text, " {}={value:.6}", sparse_names[number as usize]);
        }
        text += "  ||| 1\n";
    }
    text + "1\n[1] </s> |||  ||| 1\n"
}

fn write_graph(path: &Path, extension: &str, text: &str) -> std::io::Result<()> {
    let mut file = std::fs::File::create(path)?;
    match extension {
        "gz" => {
            let mut packer = flate2::write::GzEncoder::new(file, flate2::Compression::fast());
            packer.write_all(text.as_bytes())?;
            packer.try_finish()
        }
        "bz2" => {
            let mut packer = bzip2::write::BzEncoder::new(file, bzip2::Compression::fast());
            packer.write_all(text.as_bytes())?;
            packer.try_finish()
        }
        _ => file.write_all(text.as_bytes()),
    }
}

/// Writes the graphs that `-output-search-graph-hypergraph` asks for with these values. The
/// sentences' candidates come from `pool`.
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
    // Moses reads the folder's name as a format string, in which `%%` stands for `%`.
    let typed = values.get(2).map_or("hypergraph", String::as_str);
    let folder = PathBuf::from(typed.replace("%%", "%"));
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
            let text = render(candidates, &names, &pool.sparse_names);
            write_graph(&path, extension, &text).in_file(&path)
        })
}
