//! This file asks Moses for its search graphs, reads them, and checks them against the n-best list.

use super::{MosesSettings, Transform, switches};
use crate::data::features::{Weights, l1_norm};
use crate::data::nbest::{Entry, NbestList};
use crate::exec::attempt::Attempt;
use crate::format::config::Config;
use crate::format::feature_list::FeatureList;
use crate::format::hypergraph::{self, DecoderSearch, Names, RuleOrders, WEIGHTS_FILE};
use crate::format::nbest::without_segment_markers;
use crate::format::number::general;
use crate::format::weights::read_sparse;
use crate::graph::{self, Aim, Graph, Path};
use crate::text::check_length;
use crate::util::error::{Error, InFile, Result, excerpt, refuse};
use crate::util::files::text_of;
use rayon::prelude::*;
use std::path::PathBuf;

/// The list's first entry is sought among this many paths, since scores that are rounded may tie
/// with it.
const RIVALS: usize = 500;

/// These are the pruned graphs of one decode.
pub struct Graphs {
    /// A sentence has no graph if it was not decoded, or has no translation.
    pub(super) sentences: Vec<Option<Graph>>,
    /// The transform comes with the folder that it runs in.
    pub(super) transform: Option<(Transform, PathBuf)>,
}

impl Graphs {
    pub fn edges(&self) -> usize {
        self.sentences.iter().flatten().map(Graph::edges).sum()
    }

    /// Draws paths for the pool. Their texts are changed in the same ways as those of the decode's
    /// list.
    pub fn draw(&self, decoded: &NbestList, aim: &Aim) -> Result<NbestList> {
        let mut drawn = graph::draw(&self.sentences, decoded, aim);
        let entries = drawn
            .sentences
            .iter()
            .flat_map(|candidates| candidates.iter());
        let mut texts: Vec<String> = entries
            .map(|entry| without_segment_markers(entry.text).into_owned())
            .collect();
        if let Some((transform, folder)) = &self.transform {
            let changed = transform.change(&texts, folder)?;
            texts = changed
                .iter()
                .map(|text| without_segment_markers(text).into_owned())
                .collect();
        }
        for text in &texts {
            check_length(text).map_err(|error| error.detail("it is a path of a graph"))?;
        }
        let mut texts = texts.iter();
        for candidates in &mut drawn.sentences {
            let before = std::mem::take(candidates);
            for (entry, text) in before.iter().zip(&mut texts) {
                candidates.push(Entry { text, ..entry });
            }
        }
        Ok(drawn)
    }
}

/// This says how a decoder is asked for graphs.
#[derive(Clone, Copy)]
pub struct GraphRequest {
    edges_per_word: usize,
    is_chart: bool,
}

impl GraphRequest {
    /// Gives a request if the settings ask for graphs. Refuses a decoder that cannot write them for
    /// pmo.
    pub fn of(settings: &MosesSettings, config: &Config) -> Result<Option<Self>> {
        let Some(edges_per_word) = settings.graph_edges else {
            return Ok(None);
        };
        let is_chart = match settings.value_of("search-algorithm", config).as_deref() {
            None | Some("0" | "1") => false,
            Some("3") => true,
            Some(other) => {
                refuse!(
                    "Moses writes no hypergraph under search algorithm {other}",
                    "use algorithm 0, 1 or 3, or tune without graphs"
                )
            }
        };
        let is_own = |name: &str| name == "output-search-graph-hypergraph";
        if let Some((name, _)) = switches(&settings.command)
            .into_iter()
            .find(|(name, _)| is_own(name))
        {
            refuse!(
                "the decoder's switches hold -{name}, which would defeat the one that pmo passes",
                "leave it out; pmo asks for the graphs"
            );
        }
        // These wrappers start several decoders, or a server.
        if !settings.drop_in.wrapper.before.is_empty()
            || settings
                .command
                .iter()
                .any(|word| word.ends_with("multi_moses.py"))
        {
            refuse!(
                "Moses' wrappers multi_moses.py and moses_sim_pe.py pass on no graphs",
                "decode with --jobs or -threads, or tune without graphs"
            );
        }
        Ok(Some(Self {
            edges_per_word,
            is_chart,
        }))
    }

    /// Takes the user's own request for a chart's search graph, in either format, out of the
    /// command and the config. Moses writes a chart's rules to one file only, and that would be the
    /// user's file instead of pmo's.
    pub fn make_way(self, settings: &mut MosesSettings, config: &mut Config) {
        if self.is_chart {
            settings.drop_parameter("osg", "output-search-graph", config);
            settings.drop_parameter("osgx", "output-search-graph-extended", config);
        }
    }

    pub fn switches(self, attempt: &Attempt) -> Vec<String> {
        // Moses reads the folder's path as a format string, so each `%` is doubled.
        let folder = text_of(&attempt.file("graphs")).replace('%', "%%");
        let mut words = Vec::from(
            ["-output-search-graph-hypergraph", "true", "gz", &folder].map(str::to_owned),
        );
        if self.is_chart {
            words.extend([
                "-output-search-graph".to_owned(),
                text_of(&attempt.file("raw-rules")),
            ]);
        }
        words
    }

    /// Reads the graph of each sentence that a shard's `list` has an entry for. The list's texts
    /// must be as the decoder wrote them.
    pub fn read(
        self,
        attempt: &Attempt,
        list: &NbestList,
        features: &FeatureList,
        weights: &Weights,
    ) -> Result<Vec<Option<Graph>>> {
        let folder = attempt.file("graphs");
        if !folder.join(WEIGHTS_FILE).exists() {
            return Err(Error::new(
                "the decoder exited with status 0 but wrote no graphs with their weights",
            )
            .in_file(folder)
            .remedy(
                "check that it obeys -output-search-graph-hypergraph, as moses does and moses2 \
                 does not, or tune without graphs",
            ));
        }
        let names = Names::new(features, weights, &read_sparse(&folder.join(WEIGHTS_FILE))?);
        let mut orders = None;
        if self.is_chart {
            orders = Some(RuleOrders::read(
                &attempt.file("raw-rules"),
                list.sentences.len(),
            )?);
        }
        let read = |line: usize| {
            let Some(first) = list.sentences[line].iter().next() else {
                return Ok(None);
            };
            let path = folder.join(format!("{line}.gz"));
            let search = orders
                .as_ref()
                .map_or(DecoderSearch::PhraseBased, |orders| {
                    DecoderSearch::Chart(orders.of(line))
                });
            let graph = hypergraph::read(&path, &names, search)?;
            let scores = graph.scores(weights);
            check_has_entry(&graph, weights, &scores, first, list).in_file(&path)?;
            Ok(graph.pruned(&scores, self.edges_per_word))
        };
        // The error is that of the first sentence, whichever thread comes first.
        let graphs: Vec<Result<Option<Graph>>> = (0..list.sentences.len())
            .into_par_iter()
            .map(read)
            .collect();
        graphs.into_iter().collect()
    }
}

fn describe<'a>(text: &str, dense: &[f32], sparse: impl Iterator<Item = (&'a str, f32)>) -> String {
    let dense = dense.iter().map(|&value| general(value.into()));
    let sparse = sparse.map(|(name, value)| format!("{}={}", excerpt(name), general(value.into())));
    format!(
        "`{}` with {}",
        excerpt(text),
        dense.chain(sparse).take(40).collect::<Vec<_>>().join(" ")
    )
}

/// The best path must be the list's first entry, in text and features. Otherwise paths would be
/// scored as translations that the decoder never gives.
fn check_has_entry(
    graph: &Graph,
    weights: &Weights,
    scores: &[f64],
    first: Entry,
    list: &NbestList,
) -> Result<()> {
    let is_first = |path: &Path| {
        without_segment_markers(&path.text) == first.text
            && path.has_features_of(first, &list.sparse_names)
    };
    let Some(best) = graph.best_path(scores) else {
        refuse!(
            "the graph has no path, but the n-best list has a translation",
            "have the decoder write the graph again, and check the free disk space"
        )
    };
    if is_first(&best) {
        return Ok(());
    }
    let rivals = graph.best_paths(scores, RIVALS, false);
    // Paths whose scores differ by no more than `noise` count as tied, since the decoder adds in
    // single precision and the graph's values are rounded.
    let size: f64 = first
        .terms(&weights.dense, &list.sparse_weights(weights))
        .map(f64::abs)
        .sum();
    let noise = 1e-5 * size.max(best.score.abs())
        + 2.0 * f64::from(best.rounding) * l1_norm(&weights.dense).max(1.0);
    let ties = |path: &&Path| best.score - path.score <= noise;
    let tied: Vec<&Path> = rivals.iter().take_while(ties).collect();
    // If all the paths examined are tied, as under weights of zero, the list's first entry may be a
    // further tied path, so the graph is accepted.
    if tied.len() == RIVALS || tied.into_iter().any(is_first) {
        return Ok(());
    }
    let listed = first
        .sparse
        .iter()
        .map(|&(number, value)| (list.sparse_names[number as usize].as_str(), value));
    Err(
        Error::new("the graph's best path is not the first entry of the n-best list")
            .detail(format!(
                "the path is {}",
                describe(
                    &best.text,
                    &best.dense,
                    best.sparse.iter().map(|(name, &value)| (*name, value))
                )
            ))
            .detail(format!(
                "the entry is {}",
                describe(first.text, first.dense, listed)
            ))
            .remedy(
                "Moses' graphs hold only factor 0 of each word, with no mark of unknown words and \
                 no placeholder filled in, and pmo knows only one set of weights; change the \
                 config to suit, or tune without graphs",
            ),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_charts_own_file_of_rules_makes_way() {
        let words = |text: &str| Vec::from_iter(text.split(' ').map(str::to_owned));
        let mut settings = MosesSettings {
            command: words("moses -osgx rules -threads 2"),
            ..MosesSettings::default()
        };
        let file = crate::util::testing::file_with(
            "[feature]\nWordPenalty\n[output-search-graph]\nrules\n",
        );
        let mut config = Config::read(file.path()).unwrap();
        GraphRequest {
            edges_per_word: 50,
            is_chart: true,
        }
        .make_way(&mut settings, &mut config);
        assert_eq!(settings.command, words("moses -threads 2"));
        assert!(config.values("output-search-graph").is_empty());
    }
}
