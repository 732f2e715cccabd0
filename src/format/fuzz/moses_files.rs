//! These tests fuzz the readers of Moses' data files, configs and search graphs.

use super::harness::{accepted, fuzz};
use crate::data::features::Weights;
use crate::format::config::Config;
use crate::format::data::{DataFile, DataKind};
use crate::format::feature_list::FeatureList;
use crate::format::hypergraph::{self, DecoderSearch, Names, RuleOrders};
use crate::util::files;
use std::path::Path;

fn check_data(path: &Path, kind: DataKind) -> bool {
    let Some(file) = accepted(DataFile::read(path, kind), path) else {
        return false;
    };
    let bytes = std::io::copy(&mut files::open(path).unwrap(), &mut std::io::sink()).unwrap();
    assert!(
        file.blocks
            .iter()
            .map(|block| block.rows as u64)
            .sum::<u64>()
            <= bytes,
        "rows that take no room"
    );
    for block in &file.blocks {
        assert_eq!(block.values.len(), block.rows * file.width);
        for row in 0..block.rows {
            assert!(block.row(row).iter().all(|value| value.is_finite()));
            let is_sound = |&(name, value): &(u32, f32)| {
                (name as usize) < file.sparse_names.len() && value.is_finite()
            };
            assert!(block.sparse.row(row).iter().all(is_sound));
        }
    }
    true
}

/// One reader serves both `features.dat` and `scores.dat`.
#[test]
fn data_files() {
    let samples: [&[u8]; 6] = [
        b"FEATURES_TXT_BEGIN_0 0 2 2 L_0 W_0 \n-10.1235 -7 s_a=b=1 t_c=2 \n1e+06 0 \n\
          FEATURES_TXT_END_0\n\
          FEATURES_TXT_BEGIN_0 3 1 2 L_0 W_0 \n0.5 2 \nFEATURES_TXT_END_0\n",
        b"FEATURES_BIN_BEGIN_0 1 2 2 L_0 W_0 \n\
          \0\0\x80\x3f\0\0\0\xc0\0\0\0\0\x0a\xd7\x23\x3cFEATURES_BIN_END_0\n",
        b"FEATURES_TXT_BEGIN_0 0 2 0 \ns_a=1 \n\nFEATURES_TXT_END_0\nFEATURES_BIN_BEGIN_0 1 0 0 \n\
          FEATURES_BIN_END_0\n",
        b"SCORES_TXT_BEGIN_0 0 2 9 BLEU\n6 7 4 6 2 5 1 4 7 \n0 0 0 0 0 0 0 0 7 \nSCORES_TXT_END_0\n\
          SCORES_TXT_BEGIN_0 1 1 9 BLEU\n1 1 0 0 0 0 0 0 2.5 \nSCORES_TXT_END_0\n",
        b"SCORES_BIN_BEGIN_0 0 1 2 TER\n\0\0\x80\x3f\0\0\0\x40SCORES_BIN_END_0\n",
        b"SCORES_BIN_BEGIN_0 0 2 1 X\n\x03\0\0\0\x0a\0\0\0SCORES_BIN_END_0\n",
    ];
    fuzz("data", &samples, |path| {
        check_data(path, DataKind::Features) | check_data(path, DataKind::Scores)
    });
}

/// What is written must read back as the same config.
fn check_config(path: &Path) -> bool {
    let Some(config) = accepted(Config::read(path), path) else {
        return false;
    };
    assert!(
        config
            .weights()
            .values()
            .flatten()
            .all(|weight| weight.is_finite())
    );
    let features =
        FeatureList::parse("LM0= 0.5\nTM0= 0.2 UNTUNEABLECOMPONENT\nU UNTUNEABLE").unwrap();
    assert_eq!(config.starting_weights(&features).len(), 2);
    let copy = path.with_extension("copy");
    std::fs::write(&copy, config.render(&features, &[-1.0, 0.25])).unwrap();
    let tuned = Config::read(&copy).unwrap();
    assert_eq!(tuned.typed_weights(&features), [-1.0, 0.25]);
    assert_eq!(tuned.values("feature"), config.values("feature"));
    let mut untuned = config
        .weights()
        .iter()
        .filter(|(name, _)| !["LM0", "TM0"].contains(&name.as_str()));
    assert!(untuned.all(|(name, values)| tuned.weights().get(name) == Some(values)));
    true
}

#[test]
fn configs() {
    let samples: [&[u8]; 3] = [
        include_bytes!("../../../testdata/example/moses.ini"),
        b"# MERT optimized configuration\n# BLEU 0.3\n[weight-file]\n/a b\n\n[Feature] # why\n\
          KENLM name=LM0\n[threads]\nall\n",
        b"\xef\xbb\xbf[weight]\r\nLM0 = 0.5\r\nTM0=\t0.2 8 # why\r\nWT_a=b= 1e-06\r\nU=1\r\n",
    ];
    fuzz("moses.ini", &samples, check_config);
}

/// Pruning must keep the best path of whatever is read.
fn check_graph(path: &Path) -> bool {
    let features = FeatureList::parse("LM0= 1\nTM0= 1 UNTUNEABLECOMPONENT").unwrap();
    let weights = Weights {
        dense: vec![1.0, -0.5],
        ..Weights::default()
    };
    let names = Names::new(&features, &weights, &[("TM0_2".to_owned(), 1.0)].into());
    let read = |search: DecoderSearch| {
        let graph = accepted(hypergraph::read(path, &names, search), path)?;
        let scores = graph.scores(&weights);
        let best = graph.best_path(&scores);
        assert_eq!(
            best.is_some(),
            !graph.best_paths(&scores, 3, true).is_empty()
        );
        if let Some((best, pruned)) = best.zip(graph.pruned(&scores, 2)) {
            let kept = pruned.best_path(&pruned.scores(&weights)).unwrap();
            let noise = 1e-6 * scores.iter().map(|score| score.abs()).sum::<f64>();
            assert!((kept.score - best.score).abs() <= noise);
            assert!(best.dense.iter().all(|value| value.is_finite()));
        }
        Some(())
    };
    let orders = accepted(RuleOrders::read(path, 2), path);
    for order in orders.iter().flat_map(|orders| orders.of(0)) {
        assert!((0..order.len()).all(|place| order.contains(&(place as u8))));
    }
    let of_chart = DecoderSearch::Chart(vec![&[], &[], &[1, 0]]);
    [DecoderSearch::Unknown, DecoderSearch::PhraseBased, of_chart]
        .map(read)
        .contains(&Some(()))
        || orders.is_some()
}

#[test]
fn hypergraphs() {
    let samples: [&[u8]; 3] = [
        b"# target ||| features ||| source-covered\n3 4\n# node 0\n1\n<s> |||  ||| 0\n# node 1\n2\n\
          [0] a b  ||| LM0=-1.500000 TM0_1=2 TM0_2=1 ||| 1\n\
          [0] \xc3\xa4 ||| LM0=-1 WT_a=b=1 ||| 1\n1\n[1] </s> |||  ||| 1\n",
        b"# target ||| features ||| source-covered\n2 3\n2\n\
          a ||| LM0=-1.000 ||| 1\n ||| TM0_1=1 ||| 1\n1\n[0] b [0] ||| LM0=0 ||| 3\n",
        b"0 1 X -> a :0-0 : term=0-0 : nonterm=: c=-1 core=(0)\n\
          0 8 X -> X of X :0-2 : term=1-1 : nonterm=0-2 2-0 : c=-2 [0..2] 1 2\n",
    ];
    fuzz("hypergraph", &samples, check_graph);
}
