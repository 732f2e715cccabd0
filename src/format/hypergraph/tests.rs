//! These tests read real and made-up graphs, and check their paths and their refusals.

use super::*;
use crate::data::features::{Layout, Weights};
use crate::format::feature_list::FeatureList;
use crate::format::nbest::{self, ExpectedList};
use crate::format::weights::read_sparse;
use crate::util::testing::file_with;
use std::collections::BTreeMap;

const CHART: &str = "# target ||| features ||| source-covered
3 4
# node 0
2
cat  ||| LM0=-1.000 TM0_1=-1.000 TM0_2=5.000 TM0_3=0.000 U0=0.000 ||| 1
cats  ||| LM0=-3.000 TM0_3=1.000 WT_a=b=1.000 ||| 1
# node 1
1
tail  ||| LM0=-2.000 U0=-100.000 ||| 1
# node 2
1
<s> [0] of [1] </s>  ||| LM0=-0.500 WT_a=b=0.000 ||| 3
";

fn weights() -> Weights {
    Weights {
        dense: vec![1.0, 0.25, 0.75],
        ..Weights::default()
    }
}

fn decoded() -> BTreeMap<String, f64> {
    let weights = [
        ("LM0", 1.0),
        ("TM0_1", 0.25),
        ("TM0_2", 0.5),
        ("TM0_3", 0.75),
        ("U0", 1.0),
    ];
    weights
        .map(|(name, weight)| (name.to_owned(), weight))
        .into()
}

fn names() -> Names {
    let features =
        FeatureList::parse("LM0= 1\nTM0= 0.25 UNTUNEABLECOMPONENT 0.75\nU0 UNTUNEABLE").unwrap();
    Names::new(&features, &weights(), &decoded())
}

/// Describes each path's text, features and score.
fn paths_with(text: impl AsRef<[u8]>, names: &Names, search: DecoderSearch) -> Result<Vec<String>> {
    let graph = read(file_with(text).path(), names, search)?;
    let paths = graph.best_paths(&graph.scores(&weights()), 10, false);
    Ok(paths
        .iter()
        .map(|path| {
            format!(
                "{} {:?} {:?} {}",
                path.text, path.dense, path.sparse, path.score
            )
        })
        .collect())
}

fn paths(text: impl AsRef<[u8]>) -> Result<Vec<String>> {
    paths_with(text, &names(), DecoderSearch::Unknown)
}

/// The lists are so long that they hold every derivation, with the total in their last column.
#[test]
fn the_paths_of_real_graphs_are_the_entries_of_moses_own_lists() {
    for system in ["phrases", "chart"] {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("testdata/graphs")
            .join(system);
        let text = |name: &str| std::fs::read_to_string(folder.join(name)).unwrap();
        let features = FeatureList::parse(&text("features")).unwrap();
        let dense = features
            .tuned()
            .flat_map(|feature| feature.components.iter().flatten().copied())
            .collect();
        let weights = Weights {
            dense,
            ..Weights::default()
        };
        let names = Names::new(
            &features,
            &weights,
            &read_sparse(&folder.join(WEIGHTS_FILE)).unwrap(),
        );
        let expected = ExpectedList {
            layout: Some(&features.layout()),
            ..ExpectedList::default()
        };
        let list = nbest::read(&folder.join("list"), expected).unwrap();
        let lines = text("list");
        let mut totals = lines
            .lines()
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap());
        let orders =
            (system == "chart").then(|| RuleOrders::read(&folder.join("rules"), 3).unwrap());
        for (sentence, entries) in list.sentences.iter().enumerate() {
            let search = orders
                .as_ref()
                .map_or(DecoderSearch::PhraseBased, |orders| {
                    DecoderSearch::Chart(orders.of(sentence))
                });
            let graph = read(&folder.join(format!("{sentence}.txt")), &names, search).unwrap();
            let mut paths = graph.best_paths(&graph.scores(&weights), 1000, false);
            for (entry, total) in entries.iter().zip(&mut totals) {
                let found = paths.iter().position(|path| {
                    path.text == entry.text
                        && path.has_features_of(entry, &list.sparse_names)
                        && (path.score - total).abs() < 0.01
                });
                paths.remove(
                    found.unwrap_or_else(|| panic!("{system}: no path is `{}`", entry.text)),
                );
            }
            assert!(paths.is_empty(), "{system}: {paths:?}");
        }
        assert!(list.hypotheses() > 20);
    }
}

#[test]
fn fixed_components_count_in_the_score_and_shift_no_column() {
    let expected = [
        "cat of tail [-3.5, -1.0, 0.0] {} -101.25",
        r#"cats of tail [-5.5, 0.0, 1.0] {"WT_a=b": 1.0} -104.75"#,
    ];
    assert_eq!(paths(CHART).unwrap(), expected);

    let mut layout = Layout::default();
    layout.push("LM0", 1);
    layout.push("TM0", 2);
    let by_weights = Names::of_layout(&layout, &weights(), &decoded()).unwrap();
    assert_eq!(
        paths_with(CHART, &by_weights, DecoderSearch::Unknown).unwrap(),
        expected
    );
    let mut normalised = decoded();
    normalised.extend([("TM0_1".to_owned(), 0.125), ("TM0_3".to_owned(), 0.375)]);
    let by_normalised = Names::of_layout(&layout, &weights(), &normalised).unwrap();
    assert_eq!(
        paths_with(CHART, &by_normalised, DecoderSearch::Unknown).unwrap(),
        expected
    );
    let mut ambiguous = decoded();
    ambiguous.insert("TM0_2".to_owned(), 0.25);
    assert!(Names::of_layout(&layout, &weights(), &ambiguous).is_err());
}

#[test]
fn a_rule_puts_its_tails_in_the_order_of_its_target() {
    let rule =
        |links: &str| format!("0 8 X -> X of X :0-2 : term=1-1 : nonterm={links}: c=-1 core=(0)\n");
    let rules = file_with([rule(""), rule(""), rule(""), rule("0-3 2-1 ")].concat());
    let orders = RuleOrders::read(rules.path(), 2).unwrap();
    assert!(
        paths_with(CHART, &names(), DecoderSearch::Chart(orders.of(0))).unwrap()[0]
            .starts_with("tail of cat ")
    );
    assert!(
        paths_with(CHART, &names(), DecoderSearch::Chart(orders.of(1)))
            .unwrap_err()
            .to_string()
            .contains("another rule")
    );
}

#[test]
fn a_number_in_brackets_is_a_word_inside_a_phrase() {
    let lattice =
        format!("{HEADER}\n2 2\n1\n<s> |||  ||| 0\n1\n[0] see [0] ||| [7] </s> ||| LM0=1 ||| 2\n");
    assert!(
        paths_with(lattice, &names(), DecoderSearch::PhraseBased).unwrap()[0]
            .starts_with("see [0] ||| [7] [1.0")
    );
}

#[test]
fn line_ends_marks_and_tabs_change_nothing() {
    let saved = format!(
        "\u{feff}{}\r\n\r\n",
        CHART.replace(' ', "\t").replace('\n', " \r\n")
    );
    assert_eq!(paths(saved).unwrap(), paths(CHART).unwrap());
    assert!(paths("").unwrap().is_empty());
}

#[test]
fn a_bad_graph_is_refused_at_its_line() {
    let cases = [
        ("# target", "target", 1, "expected the line"),
        ("3 4", "3", 2, "the count of edges"),
        ("3 4", "3 99999999999999999999", 2, "past the limit"),
        ("3 4", "2 4", 11, "more than the 2 vertices"),
        ("3 4", "3 5", 12, "4 of 5 edges"),
        ("\n2\n", "\n3\n", 7, "expected an edge"),
        ("\n2\n", "\n1\n", 6, "a vertex's count"),
        ("[1]", "[2]", 12, "not an earlier vertex"),
        ("LM0=-2.000", "LM0=nan", 9, "LM0"),
        ("LM0=-2.000", "LM0 -2", 9, "name=value"),
        ("LM0=-2.000", "LM1=-2", 9, "`LM1` is unknown"),
        ("TM0_3=1", "TM0_0=1", 6, "count from 1"),
        (" ||| 3\n", "\n", 12, "expected an edge"),
    ];
    for (good, bad, line, cause) in cases {
        let message = paths(CHART.replace(good, bad)).unwrap_err().to_string();
        assert!(message.contains(&format!(": line {line}: ")), "{message}");
        assert!(message.contains(cause), "{message}");
        assert!(message.contains("remedy: "), "{message}");
    }
}

#[test]
fn a_small_graph_of_a_huge_text_is_refused() {
    let doubling: String = (0..60)
        .map(|tail| format!("1\n[{tail}] [{tail}] |||  ||| 1\n"))
        .collect();
    let message = paths(format!("{HEADER}\n61 61\n1\na |||  ||| 1\n{doubling}"))
        .unwrap_err()
        .to_string();
    assert!(message.contains("longer than the limit"), "{message}");
}
