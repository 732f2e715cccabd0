//! These tests fuzz the readers of files of weights.

use super::harness::{accepted, fuzz};
use crate::format::config::Config;
use crate::format::feature_list::FeatureList;
use crate::format::named_weights::WeightsFile;
use crate::format::weights::{InitOpt, read_dense, read_sparse};
use std::path::Path;

fn check_weights(path: &Path) -> bool {
    let sparse = accepted(read_sparse(path), path).map(|weights| weights.into_values().collect());
    let dense = accepted(read_dense(path), path).map(|(layout, values)| {
        assert!(layout.groups.is_empty() || layout.width() == values.len());
        values
    });
    let init = accepted(InitOpt::read(path, 2), path)
        .map(|init| [init.start, init.minima, init.maxima].concat());
    let shown = FeatureList::relevant_lines(path)
        .and_then(|text| FeatureList::parse(&text))
        .ok();
    let shown = shown
        .filter(|list| list.tuned().next().is_some())
        .map(|list| {
            let start = Config::default().starting_weights(&list);
            assert_eq!(start.len(), list.layout().width());
            start
        });
    let read: Vec<Vec<f64>> = [sparse, dense, init, shown].into_iter().flatten().collect();
    assert!(read.iter().flatten().all(|weight| weight.is_finite()));
    !read.is_empty()
}

#[test]
fn weight_files() {
    let samples: [&[u8]; 4] = [
        b"# sparse\nWT_a~b 0.5\nWT_c=d -1e-06\n\n",
        b"LM0= 0.5\nTM0= 0.2\nTM0= -0.2\n",
        b"0.5 -1 \n0 0\n1 1\n",
        b"Loading\nLM0= 0.500000\nTM0= 0.200000 UNTUNEABLECOMPONENT\nU UNTUNEABLE\nWT=\n",
    ];
    fuzz("weights", &samples, check_weights);
}

fn check_named_weights(path: &Path) -> bool {
    let Some(file) = accepted(WeightsFile::read(path), path) else {
        return false;
    };
    assert_eq!(
        [file.layout.width(), file.dense_names().len()],
        [file.weights.dense.len(); 2]
    );
    assert!(
        file.weights
            .dense
            .iter()
            .chain(file.weights.sparse.values())
            .all(|weight| weight.is_finite())
    );
    let written = file.render(&file.weights);
    assert!(!file.is_json() || serde_json::from_str::<serde_json::Value>(&written).is_ok());
    true
}

#[test]
fn named_weight_files() {
    let samples: [&[u8]; 5] = [
        b"# start\nLanguageModel 0.5\nWT_c=d -1e-06 # rare\n\n",
        b"lm=0.5\ntm_0=-1\n",
        b"LM0= 0.5\nTM0= 0.2 -0.2\n",
        br#"{"lm": 0.5, "tm": [0.2, -1e-06]}"#,
        br#"{"format": 1, "dense": {"lm": 0.5}, "sparse": {"w_a": -1}}"#,
    ];
    fuzz("named-weights", &samples, check_named_weights);
}
