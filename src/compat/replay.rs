//! The replay decoder answers Moses' command line by ranking stored candidates. It searches nothing
//! else.

use super::graph_folder;
use crate::data::features::{Layout, Weights};
use crate::data::nbest::{Candidates, Entry, NbestList};
use crate::format::config::Config;
use crate::format::nbest::{self, ExpectedList, ListParser};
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

/// These are the switches of Moses' decoder, each with its values. Those that steer its search mean
/// nothing here.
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
        match self.values(names) {
            Some([typed, ..]) => Ok(Some(files::resolve(typed)?)),
            _ => Ok(None),
        }
    }

    fn required(&self, names: &[&str], example: &str) -> Result<PathBuf> {
        self.path(names)?.ok_or_else(|| {
            Error::new(format!("replay needs -{}", names[0])).remedy(format!("add `{example}`"))
        })
    }
}

/// Returns the config's weights by name, after those of the command line have overwritten them.
fn named_weights(switches: &Switches) -> Result<IndexMap<String, Vec<f64>>> {
    let mut config = Config::read(&switches.required(&["config", "f"], "-config moses.ini")?)?;
    config.apply_overwrites(switches.values(&["weight-overwrite"]))?;
    let mut weights = IndexMap::new();
    let in_config = config.values("weight-file").first().map(PathBuf::from);
    if let Some(path) = switches.path(&["weight-file", "wf"])?.or(in_config) {
        for (name, weight) in read_sparse(&path)? {
            weights.insert(name, vec![weight]);
        }
    }
    weights.extend(config.weights().clone());
    Ok(weights)
}

fn weights_for(layout: &Layout, mut named: IndexMap<String, Vec<f64>>) -> Result<Weights> {
    let mut dense = Vec::new();
    for group in &layout.groups {
        if !named.contains_key(&group.name)
            && let Some(name) = named
                .keys()
                .find(|name| name.eq_ignore_ascii_case(&group.name))
        {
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

/// Finds the features of the stored candidates. The first line of a labelled list tells them, so
/// the rest need not be read.
fn pool_layout(pool: &Path) -> Result<Layout> {
    if let Some(block) = Blocks::open(pool)?.next()
        && let Some(parser) =
            ListParser::for_block(&block?, ExpectedList::default()).in_file(pool)?
        && !parser.names_every_value()
    {
        return Ok(parser.layout());
    }
    Ok(nbest::read(pool, ExpectedList::default())?.layout)
}

fn show_weights(layout: &Layout, weights: &Weights, out: &mut dyn Write) -> Result<()> {
    for (name, span) in layout.spans() {
        write!(out, "{name}=")?;
        for weight in &weights.dense[span] {
            write!(out, " {weight:.6}")?;
        }
        writeln!(out)?;
    }
    // A weight that matches no dense feature of the candidates is stored as sparse. If its name has
    // no `_`, it is really for a dense feature that they lack, so it is shown as untuneable.
    for name in weights.sparse.keys() {
        if !name.contains('_') {
            writeln!(out, "{name} UNTUNEABLE")?;
        }
    }
    Ok(())
}

struct Ranker<'a> {
    pool: &'a NbestList,
    dense: &'a [f64],
    sparse: Vec<f64>,
    size: usize,
    distinct: bool,
}

impl Ranker<'_> {
    /// Returns a sentence's best translation, and its lines of the n-best list.
    fn rank(&self, id: usize, candidates: &Candidates) -> (String, String) {
        // Adding 0 turns -0 into 0, which would sort apart.
        let score = |entry: Entry| entry.terms(self.dense, &self.sparse).sum::<f64>() + 0.0;
        let mut scored: Vec<_> = candidates
            .iter()
            .map(|entry| (score(entry), entry))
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
                for value in &entry.dense[span] {
                    let _ = write!(lines, " {value}");
                }
            }
            for &(number, value) in entry.sparse {
                let name = &self.pool.sparse_names[number as usize];
                let _ = write!(lines, " {name}= {value}");
            }
            let _ = writeln!(lines, " ||| {}", *score as f32);
        }
        let best = scored.first().map_or("", |(_, entry)| entry.text);
        (best.to_owned(), lines)
    }
}

/// This is what `-n-best-list FILE SIZE [distinct]` asks for. Without the switch the size is 0.
#[derive(Default)]
struct WantedList<'a> {
    path: Option<&'a str>,
    size: usize,
    distinct: bool,
}

impl<'a> WantedList<'a> {
    fn of(switches: &Switches<'a>) -> Result<Self> {
        let Some(values) = switches.values(&["n-best-list"]) else {
            return Ok(Self::default());
        };
        if let [path, size, rest @ ..] = values
            && let Ok(size) = size.parse()
        {
            return Ok(Self {
                path: Some(path),
                size,
                distinct: rest.iter().any(|word| word == "distinct"),
            });
        }
        refuse!(
            "-n-best-list lacks its file or size",
            "write `-n-best-list FILE SIZE [distinct]`"
        )
    }
}

/// Splits `--pool=FILE` and `--pool-source=FILE` in two, since Moses' switches know no `=`.
fn split_own_options(arguments: &[String]) -> Vec<String> {
    let mut words = Vec::new();
    for word in arguments {
        match word.split_once('=') {
            Some((name, value)) if name.starts_with("--pool") => {
                words.extend([name.to_owned(), value.to_owned()]);
            }
            _ => words.push(word.clone()),
        }
    }
    words
}

pub fn run(arguments: &[String], out: &mut dyn Write) -> Result<()> {
    let words = split_own_options(arguments);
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
        ExpectedList {
            sentences: Some(sources.len()),
            ..ExpectedList::default()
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
    empty.push(Entry {
        dense: &vec![0.0; pool.layout.width()],
        ..Default::default()
    });

    let input = switches.path(&["input-file", "i"])?.unwrap_or("-".into());
    let mut found: Vec<&Candidates> = Vec::new();
    for (index, line) in read_lines(&input)?.iter().enumerate() {
        if line.is_empty() {
            found.push(&empty);
        } else if let Some(candidates) = stored.get(line.as_str()) {
            found.push(candidates);
        } else {
            let problem = format!("`{}` is not among the stored sentences", excerpt(line));
            let remedy = format!(
                "replay can only translate the lines of {}",
                source_path.display()
            );
            return Err(Error::new(problem)
                .in_file(&input)
                .on_line(index + 1)
                .remedy(remedy));
        }
    }
    let wanted = WantedList::of(&switches)?;
    if let Some(values) = switches.values(&["output-search-graph-hypergraph"]) {
        graph_folder::write(values, &found, &pool, &weights)?;
    }
    let ranker = Ranker {
        pool: &pool,
        dense: &weights.dense,
        sparse: pool.sparse_weights(&weights),
        size: wanted.size,
        distinct: wanted.distinct,
    };
    let (best, lines): (Vec<String>, Vec<String>) = found
        .par_iter()
        .enumerate()
        .map(|(id, candidates)| ranker.rank(id, candidates))
        .unzip();
    match wanted.path {
        Some("-") => return Ok(out.write_all(lines.concat().as_bytes())?),
        Some(path) => files::write(Path::new(path), lines.concat())?,
        None => {}
    }
    for text in best {
        writeln!(out, "{text}")?;
    }
    Ok(())
}
