//! These tests check that cross-validation keeps sparse features that help, and no others.

use crate::support::Sandbox;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;
use std::fmt::Write;

const SENTENCES: usize = 40;
const WORDS: usize = 8;

/// Writes a list in which each hypothesis is its reference with some words wrong. A dense feature
/// hints at how many. `sparse` names the sparse feature of a sentence's wrong word at a position.
fn list(sparse: impl Fn(usize, usize) -> String) -> Sandbox {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut list = String::new();
    let mut references = String::new();
    for sentence in 0..SENTENCES {
        let right: Vec<String> = (0..WORDS).map(|at| format!("s{sentence}w{at}")).collect();
        writeln!(references, "{}", right.join(" ")).unwrap();
        for _ in 0..8 {
            let mut words = right.clone();
            let mut features = String::new();
            let mut hint: f64 = random.random_range(-2.0..2.0);
            for (at, word) in words.iter_mut().enumerate() {
                if random.random_bool(0.25) {
                    word.push('x');
                    hint -= 1.0;
                    write!(features, " {}= 1", sparse(sentence, at)).unwrap();
                }
            }
            let text = words.join(" ");
            writeln!(list, "{sentence} ||| {text} ||| hint= {hint}{features}").unwrap();
        }
    }
    let sandbox = Sandbox::new();
    sandbox.write("list", list);
    sandbox.write("refs", references);
    sandbox
}

/// Gives the example's candidates a sparse feature that counts the bigrams that they share with
/// their reference, so that cross-validation keeps the sparse features.
pub fn add_helpful_sparse_feature(sandbox: &Sandbox) {
    let script = r#"zcat -f pool.nbest.gz | awk -F ' [|]+ ' '
        NR == FNR { reference[NR - 1] = " " $0 " "; next }
        {
            hits = 0; words = split($2, word, " ")
            for (at = 1; at < words; at++)
                hits += index(reference[$1 + 0], " " word[at] " " word[at + 1] " ") > 0
            print $1 " ||| " $2 " ||| " $3 " Shared_bigrams= " hits " ||| " $4
        }' dev.ref - > helped && mv helped pool.nbest.gz"#;
    sandbox.run(script).ok();
}

const RERANK: &str =
    "pmo rerank --nbest list --refs refs --metrics bleu --add-feature none --working-dir work";

#[test]
fn sparse_features_that_only_name_their_sentence_are_left_out() {
    let sandbox = list(|sentence, at| format!("wrong_{sentence}-{at}"));
    let answer = sandbox.run(RERANK).ok().stdout;
    assert!(answer.contains("sparse features: left out"), "{answer}");
    let frontier = sandbox.run("pmo frontier work --json").json();
    assert_eq!(frontier["sparse_penalty"], "left-out");
    sandbox
        .run("pmo frontier work --select 1 --output tuned.json")
        .ok();
    let weights: serde_json::Value = serde_json::from_str(&sandbox.read("tuned.json")).unwrap();
    assert_eq!(weights["sparse"], json!({}));
}

#[test]
fn sparse_features_that_hold_on_other_sentences_are_kept() {
    let sandbox = list(|_, at| format!("wrong_{at}"));
    let answer = sandbox.run(RERANK).ok().stdout;
    assert!(answer.contains("sparse features: kept"), "{answer}");
    let frontier = sandbox.run("pmo frontier work --json").json();
    assert!(frontier["sparse_penalty"]["times"].is_number());
}
