//! This folder reads the graph of one sentence, which Moses writes for
//! `-output-search-graph-hypergraph`.
//!
//! After the header come the counts of vertices and edges, and then each vertex: its count of
//! edges, and lines such as `[3] a b ||| LM0=-2 TM0_1=-1 ||| 5`. Nothing is escaped, and a comment
//! may stand only before a count.

mod names;
mod rule_orders;
#[cfg(test)]
mod tests;

pub use names::{Names, WEIGHTS_FILE, component_names};
pub use rule_orders::RuleOrders;

use super::nbest::feature_value;
use crate::graph::{Edge, Graph, Symbol};
use crate::util::error::{Error, InFile, Result, excerpt, refuse};
use crate::util::files::Blocks;
use crate::util::limits;
use names::FeatureRole;
use std::io::BufReader;
use std::path::Path;

pub const HEADER: &str = "# target ||| features ||| source-covered";
/// Moses can write a graph with any of these extensions.
pub const EXTENSIONS: [&str; 3] = ["gz", "txt", "bz2"];
const WRITE_AGAIN: &str = "have the decoder write the graph again, and check the free disk space";
/// Moses gives an edge's values three decimals in a chart, and six in a lattice.
const DECIMALS: std::ops::RangeInclusive<i32> = 3..=6;

/// This is what is known of the search that the graph's decoder used.
pub enum DecoderSearch<'a> {
    /// In a phrase-based search, only the first word of an edge can name a vertex, so a `[3]` later
    /// in the edge is an ordinary word.
    PhraseBased,
    /// A chart search comes with the order of each edge's tails (the vertices that the edge builds
    /// on), as `RuleOrders` gives it.
    Chart(Vec<&'a [u8]>),
    Unknown,
}

/// The reader expects one of these kinds of line next.
enum Expecting {
    Header,
    Sizes,
    Vertex,
    /// This many more edges of the current vertex are to come.
    Edges(usize),
}

/// These are upper bounds on the number of words and of edges in any derivation of one vertex.
#[derive(Clone, Copy, Default)]
struct DerivationSize {
    words: usize,
    edges: usize,
}

struct GraphReader<'a> {
    names: &'a Names,
    search: DecoderSearch<'a>,
    graph: Graph,
    expecting: Expecting,
    /// The file begins by announcing these counts.
    announced_vertices: usize,
    announced_edges: usize,
    /// Each vertex has its size here, even the one that is still being read.
    sizes: Vec<DerivationSize>,
    symbols: Vec<Symbol>,
    dense: Vec<f32>,
    sparse: Vec<(u32, f32)>,
}

fn count(word: &str, what: &str) -> Result<usize> {
    if word.is_empty() || !word.bytes().all(|byte| byte.is_ascii_digit()) {
        refuse!(
            format!("expected {what}, found `{}`", excerpt(word)),
            "the counts must be those of the lines that follow; {WRITE_AGAIN}"
        );
    }
    match word.parse::<usize>() {
        Ok(count) if count <= limits::GRAPH_EDGES => Ok(count),
        _ => {
            refuse!(
                format!(
                    "the count {} is past the limit of {}",
                    excerpt(word),
                    limits::GRAPH_EDGES
                ),
                "decode with a narrower beam"
            )
        }
    }
}

/// Returns the digits of a word such as `[3]`, which names a vertex. Any other word in brackets is
/// an ordinary word.
fn tail_number(word: &str) -> Option<&str> {
    let digits = word.strip_prefix('[')?.strip_suffix(']')?;
    let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    if is_number { Some(digits) } else { None }
}

impl GraphReader<'_> {
    fn read_line(&mut self, line: &str) -> Result<()> {
        let words = || line.split_ascii_whitespace();
        match self.expecting {
            Expecting::Edges(left) => {
                self.read_edge(line)?;
                self.expect_edges(left - 1);
            }
            _ if line.is_empty() => {}
            Expecting::Header if words().eq(HEADER.split(' ')) => self.expecting = Expecting::Sizes,
            Expecting::Header => {
                refuse!(
                    format!("expected the line `{HEADER}`, found `{}`", excerpt(line)),
                    "give a graph that Moses wrote for -output-search-graph-hypergraph"
                )
            }
            _ if line.starts_with('#') => {}
            Expecting::Sizes => {
                let (vertices, edges) = line.split_once([' ', '\t']).unwrap_or((line, ""));
                self.announced_vertices = count(vertices, "the count of vertices")?;
                self.announced_edges = count(edges.trim_ascii(), "the count of edges")?;
                self.expecting = Expecting::Vertex;
            }
            Expecting::Vertex => {
                let vertices = self.announced_vertices;
                let edges = self.announced_edges;
                let own = count(line, "a vertex's count of edges")?;
                if self.graph.vertices() == vertices || self.graph.edges() + own > edges {
                    refuse!(
                        "the graph has more than the {vertices} vertices and {edges} edges that \
                         it begins by counting",
                        "{WRITE_AGAIN}; leave out -unpruned-search-graph, under which Moses \
                         counts wrongly"
                    );
                }
                self.sizes.push(DerivationSize::default());
                self.expect_edges(own);
            }
        }
        Ok(())
    }

    fn expect_edges(&mut self, left: usize) {
        if left > 0 {
            self.expecting = Expecting::Edges(left);
        } else {
            self.expecting = Expecting::Vertex;
            self.graph.end_vertex();
        }
    }

    fn read_edge(&mut self, line: &str) -> Result<()> {
        // The line is split from the right, since a word may hold bars.
        let mut columns = line.rsplitn(3, "|||");
        let (Some(covered), Some(features), Some(target)) =
            (columns.next(), columns.next(), columns.next())
        else {
            refuse!(
                format!(
                    "expected an edge, `words ||| features ||| source words`, found `{}`",
                    excerpt(line)
                ),
                "a vertex needs as many edges as its count says; {WRITE_AGAIN}"
            )
        };
        count(covered.trim_ascii(), "the count of source words")?;
        self.read_target(target)?;
        let fixed = self.read_features(features)?;
        self.graph.push_edge(Edge {
            symbols: &self.symbols,
            dense: &self.dense,
            sparse: &self.sparse,
            fixed,
        });
        Ok(())
    }

    fn read_target(&mut self, target: &str) -> Result<()> {
        let vertex = self.graph.vertices();
        let mut size = DerivationSize { words: 0, edges: 1 };
        let mut tails = Vec::new();
        self.symbols.clear();
        for word in target.split_ascii_whitespace() {
            let may_be_tail =
                self.symbols.is_empty() || !matches!(self.search, DecoderSearch::PhraseBased);
            let digits = if may_be_tail { tail_number(word) } else { None };
            let Some(digits) = digits else {
                self.symbols.push(self.graph.word(word));
                size.words += 1;
                continue;
            };
            let Some(tail) = digits.parse::<usize>().ok().filter(|&tail| tail < vertex) else {
                refuse!(
                    format!(
                        "an edge of vertex {vertex} refers to {}, which is not an earlier vertex",
                        excerpt(word)
                    ),
                    "a graph has no cycle, and lists its vertices bottom-up; if this is a word, \
                     escape its brackets as Moses' tokeniser does"
                )
            };
            size.words += self.sizes[tail].words;
            size.edges += self.sizes[tail].edges;
            tails.push((self.symbols.len(), Symbol::Tail(tail as u32)));
            self.symbols.push(Symbol::Tail(tail as u32));
        }
        if tails.len() > limits::GRAPH_TAILS {
            refuse!(
                format!(
                    "the edge joins {} vertices, past the limit of {}",
                    tails.len(),
                    limits::GRAPH_TAILS
                ),
                "binarise the grammar"
            );
        }
        // An edge that names one vertex twice doubles its text, so a small file could hold a path
        // of any length.
        if size.words > limits::TOKENS_PER_SENTENCE + 2 || size.edges > limits::PATH_EDGES {
            refuse!(
                format!(
                    "a path through this edge is longer than the limit of {} words or {} edges",
                    limits::TOKENS_PER_SENTENCE,
                    limits::PATH_EDGES
                ),
                "put one sentence on each line of the source"
            );
        }
        let known = self.sizes[vertex];
        self.sizes[vertex] = DerivationSize {
            words: size.words.max(known.words),
            edges: size.edges.max(known.edges),
        };
        self.reorder_tails(&tails)
    }

    /// Puts an edge's tails in the order of its rule's target, if the graph is a chart. Each tail
    /// comes with its position among the edge's symbols.
    fn reorder_tails(&mut self, tails: &[(usize, Symbol)]) -> Result<()> {
        if let DecoderSearch::Chart(orders) = &self.search {
            let Some(order) = orders
                .get(self.graph.edges())
                .filter(|order| order.len() == tails.len())
            else {
                refuse!(
                    "the decoder's search graph (-output-search-graph) has another rule in this \
                     edge's place",
                    "{WRITE_AGAIN}"
                )
            };
            for (&(position, _), &from) in tails.iter().zip(*order) {
                self.symbols[position] = tails[usize::from(from)].1;
            }
        }
        Ok(())
    }

    /// Reads an edge's tuned features, and returns the weighted sum of its fixed ones.
    fn read_features(&mut self, features: &str) -> Result<f64> {
        let mut fixed = 0.0;
        self.dense.fill(0.0);
        self.sparse.clear();
        for word in features.split_ascii_whitespace() {
            let Some((name, number)) = word.rsplit_once('=') else {
                refuse!(
                    format!("expected a feature, found `{}`", excerpt(word)),
                    "write each as `name=value`"
                )
            };
            let role = self.names.role(name)?;
            let value = feature_value(number, name)?;
            if self.graph.rounding == 0.0 {
                let decimals = number
                    .split_once('.')
                    .map_or(0, |(_, digits)| digits.len() as i32);
                self.graph.rounding =
                    10f32.powi(-decimals.clamp(*DECIMALS.start(), *DECIMALS.end()));
            }
            match role {
                FeatureRole::Dense(column) => self.dense[column] += value,
                FeatureRole::Fixed(weight) => fixed += weight * f64::from(value),
                // Moses also lists, as 0, every sparse feature that fired below the edge.
                FeatureRole::Sparse if value == 0.0 => {}
                FeatureRole::Sparse => self.sparse.push((self.graph.sparse_number(name), value)),
            }
        }
        Ok(fixed)
    }

    fn finish(self) -> Result<Graph> {
        let vertices = self.announced_vertices;
        let edges = self.announced_edges;
        let is_whole = self.graph.vertices() == vertices && self.graph.edges() == edges;
        match self.expecting {
            Expecting::Header => Ok(self.graph),
            Expecting::Vertex if is_whole => Ok(self.graph),
            Expecting::Sizes => refuse!(
                "the graph ends before its counts of vertices and edges",
                "{WRITE_AGAIN}"
            ),
            _ => {
                refuse!(
                    format!(
                        "the graph ends after {} of {vertices} vertices and {} of {edges} edges",
                        self.graph.vertices(),
                        self.graph.edges()
                    ),
                    "{WRITE_AGAIN}"
                )
            }
        }
    }
}

fn open(path: &Path) -> Result<Blocks> {
    if !path.exists() {
        return Err(Error::new("the graph is missing")
            .in_file(path)
            .remedy(WRITE_AGAIN));
    }
    if path.extension().is_none_or(|extension| extension != "bz2") {
        return Blocks::open_lossy(path);
    }
    crate::util::privacy::note_input(path);
    let unpacked = bzip2::read::MultiBzDecoder::new(std::fs::File::open(path).in_file(path)?);
    Ok(Blocks::of_decoder_output(
        Box::new(BufReader::new(unpacked)),
        path,
    ))
}

/// An empty file, which Moses writes for a sentence that it cannot parse, is a graph with no path.
pub fn read(path: &Path, names: &Names, search: DecoderSearch) -> Result<Graph> {
    let mut reader = GraphReader {
        names,
        search,
        graph: Graph::new(names.width()),
        expecting: Expecting::Header,
        announced_vertices: 0,
        announced_edges: 0,
        sizes: Vec::new(),
        symbols: Vec::new(),
        dense: vec![0.0; names.width()],
        sparse: Vec::new(),
    };
    let mut last = 0;
    open(path)?.for_each_line(|number, line| {
        last = number;
        reader.read_line(line.trim_ascii())
    })?;
    reader
        .finish()
        .map_err(|error| error.in_file(path).on_line(last))
}
