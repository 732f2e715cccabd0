//! These tests hold every way to take paths from a graph against the enumeration of all its
//! derivations.

use super::hope::{MATCH_GAINS, WORD_COST};
use super::*;
use crate::data::features::Weights;
use proptest::prelude::*;
use std::collections::BTreeSet;

const WORDS: [&str; 3] = ["a", "b", "c"];

/// This stands for a tail if the flag is set, and otherwise for a word. The number picks the vertex
/// or the word, modulo how many there are to pick from.
type SymbolSketch = (bool, usize);
/// An edge has symbols, two dense values, a sparse one and a fixed score. Small whole numbers add
/// exactly, and often tie.
type EdgeSketch = (Vec<SymbolSketch>, [i8; 4]);

fn build(vertices: &[Vec<EdgeSketch>]) -> Graph {
    let mut graph = Graph::new(2);
    for (vertex, edges) in vertices.iter().enumerate() {
        for (parts, [first, second, sparse, fixed]) in edges {
            let symbol = |&(is_tail, number): &SymbolSketch| {
                if is_tail && vertex > 0 {
                    Symbol::Tail((number % vertex) as u32)
                } else {
                    graph.word(WORDS[number % WORDS.len()])
                }
            };
            let symbols: Vec<Symbol> = parts.iter().map(symbol).collect();
            let sparse = [(
                graph.sparse_number(if sparse % 2 == 0 { "s_even" } else { "s_odd" }),
                f32::from(*sparse),
            )];
            let dense = [f32::from(*first), f32::from(*second)];
            graph.push_edge(Edge {
                symbols: &symbols,
                dense: &dense,
                sparse: &sparse,
                fixed: f64::from(*fixed),
            });
        }
        graph.end_vertex();
    }
    graph
}

fn derivations_at_most(graph: &Graph, most: usize) -> bool {
    let mut counts: Vec<usize> = Vec::new();
    for vertex in 0..graph.vertices() {
        let count = |edge| {
            graph
                .edge(edge)
                .tails()
                .map(|tail| counts[tail])
                .product::<usize>()
        };
        counts.push(
            graph
                .edges_into(vertex)
                .map(count)
                .sum::<usize>()
                .min(most + 1),
        );
    }
    counts.iter().all(|&count| count <= most)
}

/// Generates random graphs, in which some vertices have no edge, and some are on no path.
fn graphs() -> impl Strategy<Value = Graph> {
    let edge = (
        prop::collection::vec((any::<bool>(), 0..60usize), 0..4),
        prop::array::uniform4(-4..5i8),
    );
    let vertex = prop_oneof![1 => Just(Vec::new()), 12 => prop::collection::vec(edge, 1..4)];
    let graph = prop::collection::vec(vertex, 1..7).prop_map(|vertices| build(&vertices));
    graph.prop_filter("too many derivations to list", |graph| {
        derivations_at_most(graph, 1000)
    })
}

fn weights() -> impl Strategy<Value = Weights> {
    prop::array::uniform3(-3..4i8).prop_map(|[first, second, sparse]| Weights {
        dense: vec![first.into(), second.into()],
        sparse: [("s_odd".to_owned(), sparse.into())].into(),
    })
}

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct ListedPath {
    score: i64,
    words: Vec<String>,
    /// The dense features come first, and then `s_even` and `s_odd`.
    features: [i64; 4],
}

impl ListedPath {
    fn of(path: &Path) -> Self {
        let sparse = |name: &str| path.sparse.get(name).copied().unwrap_or(0.0);
        Self {
            score: path.score as i64,
            words: path.text.split_whitespace().map(str::to_owned).collect(),
            features: [
                path.dense[0],
                path.dense[1],
                sparse("s_even"),
                sparse("s_odd"),
            ]
            .map(|value| value as i64),
        }
    }

    fn then(&self, next: &Self) -> Self {
        Self {
            score: self.score + next.score,
            words: [&self.words[..], &next.words[..]].concat(),
            features: std::array::from_fn(|at| self.features[at] + next.features[at]),
        }
    }
}

/// Lists every derivation of the root with its edges, best first.
fn enumerate(graph: &Graph, weights: &Weights) -> Vec<(ListedPath, BTreeSet<usize>)> {
    let mut all: Vec<Vec<(ListedPath, BTreeSet<usize>)>> = Vec::new();
    for vertex in 0..graph.vertices() {
        let mut own = Vec::new();
        for at in graph.edges_into(vertex) {
            let edge = graph.edge(at);
            let mut features = [edge.dense[0] as i64, edge.dense[1] as i64, 0, 0];
            for &(number, value) in edge.sparse {
                features[2 + usize::from(&*graph.sparse_names[number as usize] == "s_odd")] +=
                    value as i64;
            }
            let factors = [
                weights.dense[0],
                weights.dense[1],
                0.0,
                weights.sparse["s_odd"],
            ];
            let score = edge.fixed as i64
                + (0..4)
                    .map(|at| features[at] * factors[at] as i64)
                    .sum::<i64>();
            let mut partial = vec![(
                ListedPath {
                    score,
                    words: Vec::new(),
                    features,
                },
                BTreeSet::from([at]),
            )];
            for &symbol in edge.symbols {
                let choices = match symbol {
                    Symbol::Tail(tail) => all[tail as usize].clone(),
                    Symbol::Word(word) => {
                        let words = vec![graph.words[word as usize].to_string()];
                        vec![(
                            ListedPath {
                                words,
                                ..ListedPath::default()
                            },
                            BTreeSet::new(),
                        )]
                    }
                };
                let pairs = partial
                    .iter()
                    .flat_map(|before| choices.iter().map(move |next| (before, next)));
                partial = pairs
                    .map(|(before, next)| (before.0.then(&next.0), &before.1 | &next.1))
                    .collect();
            }
            own.extend(partial);
        }
        all.push(own);
    }
    let mut of_root = all.pop().unwrap();
    of_root.sort_by_key(|(listed, _)| -listed.score);
    of_root
}

fn listed(graph: &Graph, weights: &Weights) -> Vec<ListedPath> {
    enumerate(graph, weights)
        .into_iter()
        .map(|(listed, _)| listed)
        .collect()
}

fn scores_of<'a>(paths: impl IntoIterator<Item = &'a ListedPath>) -> Vec<i64> {
    paths.into_iter().map(|path| path.score).collect()
}

/// Computes the gain from the whole text at once, where the graph adds it up edge by edge.
fn gain(words: &[String], references: &[String]) -> f64 {
    let occurs = |ngram: &&[String]| {
        references
            .iter()
            .any(|text| format!(" {text} ").contains(&format!(" {} ", ngram.join(" "))))
    };
    let matches =
        |order: usize| MATCH_GAINS[order - 1] * words.windows(order).filter(occurs).count() as f64;
    (1..=4).map(matches).sum::<f64>() - WORD_COST * words.len() as f64
}

proptest! {
    #![proptest_config(crate::util::testing::seeded())]

    #[test]
    fn the_best_paths_head_the_enumeration(
        graph in graphs(),
        weights in weights(),
        count in 1..40usize,
    ) {
        let all = listed(&graph, &weights);
        let scores = graph.scores(&weights);
        let best = graph.best_path(&scores).as_ref().map(ListedPath::of);
        prop_assert_eq!(scores_of(&best), scores_of(all.first()));
        prop_assert!(best.is_none_or(|best| all.contains(&best)));

        let found: Vec<ListedPath> = graph
            .best_paths(&scores, count, false)
            .iter()
            .map(ListedPath::of)
            .collect();
        prop_assert_eq!(scores_of(&found), scores_of(all.iter().take(count)));
        let copies = |paths: &[ListedPath], path: &ListedPath| {
            paths.iter().filter(|other| *other == path).count()
        };
        prop_assert!(
            found
                .iter()
                .all(|path| copies(&found, path) <= copies(&all, path))
        );
    }

    #[test]
    fn distinct_paths_are_the_best_of_their_texts(
        graph in graphs(),
        weights in weights(),
        count in 1..40usize,
    ) {
        let all = listed(&graph, &weights);
        let mut texts = BTreeSet::new();
        let firsts: Vec<&ListedPath> = all
            .iter()
            .filter(|path| texts.insert(&path.words))
            .collect();
        let found: Vec<ListedPath> = graph
            .best_paths(&graph.scores(&weights), count, true)
            .iter()
            .map(ListedPath::of)
            .collect();
        prop_assert_eq!(
            scores_of(&found),
            scores_of(firsts.iter().copied().take(count))
        );
        for path in &found {
            prop_assert!(all.contains(path));
            prop_assert!(texts.remove(&path.words));
            prop_assert!(
                firsts
                    .iter()
                    .any(|first| first.words == path.words && first.score == path.score)
            );
        }
    }

    #[test]
    fn pruning_keeps_the_best_paths_whole_and_within_the_limit(
        graph in graphs(),
        weights in weights(),
        limit in 1..14usize,
    ) {
        let all = enumerate(&graph, &weights);
        let Some(longest) = all.iter().map(|(_, edges)| edges.len()).max() else {
            prop_assert!(graph.pruned(&graph.scores(&weights), limit).is_none());
            return Ok(());
        };
        let pruned = graph.pruned_to(&graph.scores(&weights), limit);
        let left = enumerate(&pruned, &weights);
        prop_assert!(pruned.edges() < limit + longest);
        prop_assert!(
            left.iter()
                .all(|(path, _)| all.iter().any(|(other, _)| other == path))
        );
        prop_assert_eq!(
            left.iter()
                .flat_map(|(_, edges)| edges)
                .collect::<BTreeSet<_>>()
                .len(),
            pruned.edges()
        );
        prop_assert_eq!(left[0].0.score, all[0].0.score);
        // All paths down to some score are kept, if their edges fit the limit.
        let mut needed = BTreeSet::<usize>::new();
        for equals in all.chunk_by(|a, b| a.0.score == b.0.score) {
            needed.extend(equals.iter().flat_map(|(_, edges)| edges));
            let is_left = |(path, _): &(ListedPath, _)| left.iter().any(|(other, _)| other == path);
            prop_assert!(needed.len() > limit || equals.iter().all(is_left));
        }
    }

    #[test]
    fn hope_and_fear_count_the_ngrams_of_their_text(
        graph in graphs(),
        weights in weights(),
        references in prop::collection::vec("[a-d]( [a-d]){0,7}", 1..3),
        factor in -9.0..9.0,
    ) {
        let all = listed(&graph, &weights);
        let scores = graph.scores(&weights);
        // The search is exact where no n-gram can cross a vertex.
        let single_words: Vec<String> =
            references.iter().map(|text| text[..1].to_owned()).collect();
        for (references, is_exact) in [(references, false), (single_words, true)] {
            let found = graph.guided_path(&scores, &graph.ngrams_of(&references), factor);
            prop_assert_eq!(found.is_some(), !all.is_empty());
            let Some((path, sum)) = found else { continue };
            let value =
                |path: &ListedPath| path.score as f64 + factor * gain(&path.words, &references);
            prop_assert!(all.contains(&ListedPath::of(&path)));
            prop_assert!((value(&ListedPath::of(&path)) - sum).abs() < 1e-6);
            prop_assert!(!is_exact || all.iter().all(|other| value(other) < sum + 1e-6));
        }
    }
}

#[test]
fn a_draw_has_the_best_the_hope_the_fear_and_the_best_of_other_weights() {
    let mut graph = Graph::new(2);
    let fillers = (0..40).map(|at| (format!("filler{at}"), [-0.01 * at as f32, 0.0]));
    let special = [
        ("a b c d", [-1.0, 0.0]),
        ("x x x x x x", [-1.0, 0.0]),
        ("elsewhere", [-2.0, 90.0]),
    ];
    for (text, dense) in fillers.chain(special.map(|(text, dense)| (text.to_owned(), dense))) {
        let symbols: Vec<Symbol> = text.split(' ').map(|word| graph.word(word)).collect();
        graph.push_edge(Edge {
            symbols: &symbols,
            dense: &dense,
            sparse: &[],
            fixed: 0.0,
        });
    }
    graph.end_vertex();
    let weights = Weights {
        dense: vec![1.0, 0.0],
        ..Weights::default()
    };
    let references = [vec!["a b c d".to_owned()]];
    let decoded = crate::data::nbest::NbestList {
        sentences: vec![Default::default()],
        ..Default::default()
    };
    let graphs = [Some(graph)];
    let texts = |references| {
        let aim = Aim {
            weights: &weights,
            deviation: 1.0,
            scales: vec![0.0, 1.0],
            references,
            seed: 1,
        };
        let drawn = draw(&graphs, &decoded, &aim);
        ["filler0", "elsewhere", "a b c d", "x x x x x x"]
            .map(|text| drawn.sentences[0].iter().any(|entry| entry.text == text))
    };
    assert_eq!(texts(Some(&references)), [true; 4]);
    assert_eq!(texts(None), [true, true, false, false]);
}
