//! These tests cover the features that `pmo rerank` tries unasked, and plain MBR as its rival.

use crate::support::Sandbox;
use serde_json::Value;

const LEARN: &str = "pmo rerank --nbest list --refs refs --metrics bleu --working-dir work";

/// Writes a list in which the right translation is the consensus, and never comes first. All
/// hypotheses have the same length, and their one feature marks the right translation in the
/// first half of the list, and misleads in the second.
fn with_telling_consensus() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut references = String::new();
    let mut list = String::new();
    for id in 0..12 {
        let words: Vec<String> = (0..7).map(|at| format!("w{}", 100 + 7 * id + at)).collect();
        references += &(words.join(" ") + "\n");
        for wrong in [Some(0), Some(3), None, Some(6)] {
            let mut words = words.clone();
            if let Some(at) = wrong {
                words[at] = "xyzz".to_owned();
            }
            let hint = match wrong {
                Some(_) => 0,
                None if id < 6 => 1,
                None => -5,
            };
            list += &format!("{id} ||| {} ||| hint= {hint}\n", words.join(" "));
        }
    }
    sandbox.write("refs", references);
    sandbox.write("list", list);
    sandbox
}

fn weights(sandbox: &Sandbox) -> Value {
    let mut file: Value = serde_json::from_str(&sandbox.read("work/weights.json")).unwrap();
    file["dense"].take()
}

#[test]
fn a_feature_that_helps_is_kept_and_one_that_does_not_is_left_out() {
    let sandbox = with_telling_consensus();
    let answer = sandbox.run(LEARN).ok().stdout;
    assert!(answer.contains("consensus:chrf kept"), "{answer}");
    assert!(answer.contains("characters left out"), "{answer}");
    assert_eq!(weights(&sandbox)["pmo:characters"], 0.0);
    for learned in ["work", "work/weights.json"] {
        let applied = sandbox.run(&format!("pmo rerank --apply {learned} --nbest list"));
        assert_eq!(applied.ok().stdout, sandbox.read("refs"));
    }
    let resumed = sandbox.run(&format!("{LEARN} --continue")).ok();
    assert_eq!(resumed.stdout, answer);
    sandbox
        .run(&format!("{LEARN} --continue --add-feature none"))
        .refused(&["without --add-feature"]);
}

#[test]
fn none_adds_no_feature_and_a_resumed_run_keeps_to_that() {
    let sandbox = with_telling_consensus();
    sandbox.run(&format!("{LEARN} --add-feature none")).ok();
    sandbox.run(&format!("{LEARN} --continue")).ok();
    assert!(!sandbox.read("work/weights.json").contains("pmo:c"));
    sandbox
        .run(&format!("{LEARN}2 --add-feature none,length"))
        .refused(&["both `none` and a feature"]);
}

#[test]
fn mbr_is_the_result_where_tuning_is_expected_to_do_worse() {
    let sandbox = with_telling_consensus();
    // Weights that are learned on one half fail on the other, while the consensus is always right.
    let answer = sandbox
        .run(&format!("{LEARN} --add-feature consensus:ter --folds 2"))
        .ok()
        .stdout;
    assert!(answer.contains("MBR (TER), selected"), "{answer}");
    let applied = sandbox.run("pmo rerank --apply work/weights.json --nbest list");
    let mbr = sandbox.run("pmo mbr --nbest list --metric ter");
    assert_eq!(applied.ok().stdout, mbr.ok().stdout);
    let tuned = sandbox.run(&format!("{LEARN} --continue --select 1")).ok();
    assert!(tuned.stdout.contains("against MBR (TER)"));
}

#[test]
fn a_frozen_consensus_rules_out_mbr() {
    let sandbox = with_telling_consensus();
    sandbox
        .run(&format!("{LEARN} --freeze pmo:consensus:chrf"))
        .ok();
    assert_eq!(weights(&sandbox)["pmo:consensus:chrf"], 0.0);
}

#[test]
fn the_metric_of_an_unasked_consensus_may_be_a_judge() {
    let sandbox = with_telling_consensus();
    let answer = sandbox.run(&format!("{LEARN} --judge chrf")).ok().stdout;
    assert!(answer.contains("chrF (judge)"), "{answer}");
}

#[test]
fn a_long_list_gets_a_consensus_in_linear_time() {
    let sandbox = Sandbox::new();
    sandbox.run("seq 501 > list; echo 1 > refs").ok();
    let checked = sandbox.run(&format!("{LEARN} --lines-per-sentence 501 --check"));
    assert!(checked.ok().stdout.contains("aggregate:chrf"));
}
