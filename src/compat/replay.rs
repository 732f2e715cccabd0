//! A decoder that answers Moses' command line by ranking stored candidates. It searches nothing
//! else.

use super::graph_folder;
use crate::data::features::{Layout, Weights};
use crate::data::nbest::{Candidates, NbestList};
use crate::format::config::Config;
use crate::format::nbest::{self, Expected, Parser};
use crate::format::weights::read_sparse;
use crate::system::moses::switches;
use crate::text::corpus::read_lines;
use crate::util::error::{Error, InFile, Result, excerpt, refuse};
use crate::util::files::{self, Blocks};
use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::fmt::Write as _;
use std::io::Write;
use std::path::{Path, PathBuf};

/// Moses' switches. Those that steer its search mean nothing here.
struct Switches<'a>(Vec<(&'a str, &'a [String])>);

impl<'a> Switches<'a> {
    /// The first of a repeated switch wins, as in Moses.
    fn values(&self, names: &[&str]) -> Option<&'a [String]> {
        self.0
            .iter()
            .find(|(name, _)| names.contains(name))
            .map(|&(_, values)| values)
    }

    fn path(&self, names: &[&str]) -> Result<Option<PathBuf>> {
        self.values(names)
            .and_then(<[String]>::first)
            .map(|typed| files::resolve(typed))
            .transpose()
    }

    fn required(&self, names: &[&str], example: &str) -> Result<PathBuf> {
        self.path(names)?.ok_or_else(|| {
            Error::new(format!("replay needs -{}", names[0])).remedy(format!("add `{example}`"))
        })
    }
}

/// The config's weights by name, with those of the command line over them.
fn named_weights(switches: &Switches) -> Result<IndexMap<String, Vec<f64>>> {
    let mut config = Config::read(&switches.required(&["config", "f"], "-config moses.ini")?)?;
    config.apply_overwrites(switches.values(&["weight-overwrite"]))?;
    let mut weights = IndexMap::new();
    if let Some(path) = switches
        .path(&["weight-file", "wf"])?
        .or(config.values("weight-file").first().map(PathBuf::from))
    {
        weights.extend(
            read_sparse(&path)?
                .into_iter()
                .map(|(name, weight)| (name, vec![weight])),
        );
    }
    weights.extend(config.weights().clone());
    Ok(weights)
}

fn weights_for(layout: &Layout, mut named: IndexMap<String, Vec<f64>>) -> Result<Weights> {
    let mut dense = Vec::new();
    for group in &layout.groups {
        let misspelt = || {
            named
                .keys()
                .find(|name| name.eq_ignore_ascii_case(&group.name))
        };
        if let Some(name) = (!named.contains_key(&group.name)).then(misspelt).flatten() {
            refuse!(
                "the weight `{name}` differs in letter case from its feature",
                format!("spell it `{}`", group.name)
            );
        }
        let values = named
            .swap_remove(&group.name)
            .unwrap_or_else(|| vec![0.0; group.width]);
        if values.len() != group.width {
            refuse!(
                format!(
                    "`{}` has {} weights, but {} values in the stored candidates",
                    group.name,
                    values.len(),
                    group.width
                ),
                "use the config that they were decoded with"
            );
        }
        dense.extend(values);
    }
    Ok(Weights {
        dense,
        sparse: named
            .into_iter()
            .filter_map(|(name, values)| Some((name, *values.first()?)))
            .collect(),
    })
}

/// The first line tells the features of a labelled list, which spares reading the rest.
fn pool_layout(pool: &Path) -> Result<Layout> {
    let block = Blocks::open(pool)?.next().transpose()?;
    match block
        .map(|block| Parser::for_block(&block, Expected::default()))
        .transpose()
        .in_file(pool)?
        .flatten()
    {
        Some(parser) if !parser.names_every_value() => Ok(parser.layout()),
        _ => Ok(nbest::read(pool, Expected::default())?.layout),
    }
}

fn show_weights(layout: &Layout, weights: &Weights, out: &mut dyn Write) -> Result<()> {
    for (name, span) in layout.spans() {
        writeln!(
            out,
            "{name}={}",
            weights.dense[span]
                .iter()
                .map(|weight| format!(" {weight:.6}"))
                .collect::<String>()
        )?;
    }
    // The config's other dense weights belong to features that the candidates do not show.
    Ok(weights
        .sparse
        .keys()
        .filter(|name| !name.contains('_'))
        .try_for_each(|name| writeln!(out, "{name} UNTUNEABLE"))?)
}

struct Ranker<'a> {
    pool: &'a NbestList,
    dense: &'a [f64],
    sparse: Vec<f64>,
    size: usize,
    distinct: bool,
}

impl Ranker<'_> {
    /// The best translation, and the sentence's n-best lines.
    fn rank(&self, id: usize, candidates: &Candidates) -> (String, String) {
        let mut scored: Vec<_> = candidates
            .iter()
            .map(|entry| {
                (
                    entry.terms(self.dense, &self.sparse).sum::<f64>() + 0.0,
                    entry,
                )
            })
            .collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut seen = FxHashSet::default();
        let mut lines = String::new();
        for (score, entry) in scored
            .iter()
            .filter(|(_, entry)| !self.distinct || seen.insert(entry.text))
            .take(self.size)
        {
            let _ = write!(lines, "{id} ||| {}  |||", entry.text);
            for (name, span) in self.pool.layout.spans() {
                let _ = write!(lines, " {name}=");
                entry.dense[span]
                    .iter()
                    .for_each(|value| _ = write!(lines, " {value}"));
            }
            entry.sparse.iter().for_each(|&(number, value)| {
                _ = write!(
                    lines,
                    " {}= {value}",
                    self.pool.sparse_names[number as usize]
                )
            });
            let _ = writeln!(lines, " ||| {}", *score as f32);
        }
        (
            scored
                .first()
                .map_or("", |(_, entry)| entry.text)
                .to_owned(),
            lines,
        )
    }
}

pub fn run(arguments: &[String], out: &mut dyn Write) -> Result<()> {
    let split = |word: &String| match word
        .split_once('=')
        .filter(|(name, _)| name.starts_with("--pool"))
    {
        Some((name, value)) => vec![name.to_owned(), value.to_owned()],
        None => vec![word.clone()],
    };
    let words: Vec<String> = arguments.iter().flat_map(split).collect();
    let switches = Switches(switches(&words));
    let pool_path = switches.required(&["pool"], "--pool NBEST")?;
    let source_path = switches.required(&["pool-source"], "--pool-source SOURCE")?;
    if switches.values(&["lattice-samples"]).is_some() {
        refuse!(
            "replay has no lattice to sample",
            "ask for a longer n-best list instead"
        );
    }
    let named = named_weights(&switches)?;
    if switches.values(&["show-weights"]).is_some() {
        let layout = pool_layout(&pool_path)?;
        return show_weights(&layout, &weights_for(&layout, named)?, out);
    }

    let sources = read_lines(&source_path)?;
    let mut pool = nbest::read(
        &pool_path,
        Expected {
            sentences: Some(sources.len()),
            ..Expected::default()
        },
    )?;
    pool.sentences
        .resize_with(sources.len(), Candidates::default);
    let weights = weights_for(&pool.layout, named)?;
    let stored: FxHashMap<&str, &Candidates> = sources
        .iter()
        .map(String::as_str)
        .zip(&pool.sentences)
        .rev()
        .collect();
    let mut empty = Candidates::default();
    empty.push(crate::data::nbest::Entry {
        dense: &vec![0.0; pool.layout.width()],
        ..Default::default()
    });

    let input = switches.path(&["input-file", "i"])?.unwrap_or("-".into());
    let find = |(index, line): (usize, &String)| match stored.get(line.as_str()) {
        _ if line.is_empty() => Ok(&empty),
        Some(&candidates) => Ok(candidates),
        None => Err(Error::new(format!(
            "`{}` is not among the stored sentences",
            excerpt(line)
        ))
        .in_file(&input)
        .on_line(index + 1)
        .remedy(format!(
            "replay can only translate the lines of {}",
            source_path.display()
        ))),
    };
    let found: Vec<&Candidates> = read_lines(&input)?
        .iter()
        .enumerate()
        .map(find)
        .collect::<Result<_>>()?;
    let (list_path, size, distinct) = match switches.values(&["n-best-list"]) {
        None => (None, Some(0), false),
        Some([path, size, rest @ ..]) => (
            Some(path),
            size.parse().ok(),
            rest.iter().any(|word| word == "distinct"),
        ),
        Some(_) => (None, None, false),
    };
    let Some(size) = size else {
        refuse!(
            "-n-best-list lacks its file or size",
            "write `-n-best-list FILE SIZE [distinct]`"
        )
    };
    if let Some(values) = switches.values(&["output-search-graph-hypergraph"]) {
        graph_folder::write(values, &found, &pool, &weights)?;
    }
    let ranker = Ranker {
        pool: &pool,
        dense: &weights.dense,
        sparse: pool.sparse_weights(&weights),
        size,
        distinct,
    };
    let (best, lines): (Vec<String>, Vec<String>) = found
        .par_iter()
        .enumerate()
        .map(|(id, candidates)| ranker.rank(id, candidates))
        .unzip();
    match list_path {
        Some(path) if path == "-" => return Ok(out.write_all(lines.concat().as_bytes())?),
        Some(path) => files::write(Path::new(path), lines.concat())?,
        None => {}
    }
    Ok(best.iter().try_for_each(|text| writeln!(out, "{text}"))?)
}
