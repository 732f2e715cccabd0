//! The weights that `pmo rerank` starts from, and choosing against them.

use crate::peers::number;
use crate::rerank::{JSON_LINES, LEARN, lists};
use crate::support::Sandbox;
use serde_json::Value;

fn start_of(sandbox: &Sandbox, learn: &str) -> Value {
    sandbox
        .run(&format!("rm -rf work && {learn} --select 0 --folds 0"))
        .ok();
    serde_json::from_str::<Value>(&sandbox.read("work/weights.json")).unwrap()["dense"].take()
}

/// Ranked by twice one feature less three times the other, which is the total.
fn ranked_lists() -> Sandbox {
    let sandbox = lists(|e| {
        let total = 2.0 * e.signal - 3.0 * e.noise;
        format!(
            "{} ||| {} ||| A0= {} B0= {} ||| {total}",
            e.id, e.text, e.signal, e.noise
        )
    });
    sandbox
        .run(
            "for list in dev.list test.list; do sort -s -t '|' -k1,1n -k10,10gr -o $list $list; \
             done",
        )
        .ok();
    sandbox
}

#[test]
fn the_start_is_the_weights_that_ranked_the_list() {
    let sandbox = ranked_lists();
    let start = start_of(&sandbox, &format!("{LEARN} --add-feature length"));
    for (name, weight) in [("A0", 2.0), ("B0", -3.0), ("pmo:length", 0.0)] {
        assert!((number(&start[name]) - weight).abs() < 1e-3, "{start}");
    }
    let first_best = sandbox
        .run("pmo score --nbest dev.list --refs dev.ref --json")
        .json();
    assert_eq!(sandbox.scores("work")[0][0], first_best["bleu"]["score"]);
    assert_eq!(
        start_of(&sandbox, &format!("{LEARN} --freeze B0"))["B0"],
        0.0
    );
}

#[test]
fn a_list_in_no_order_of_its_features_starts_at_its_first_best() {
    let sandbox = lists(JSON_LINES);
    assert_eq!(
        start_of(&sandbox, LEARN),
        serde_json::json!({ "a": 0.0, "b": 0.0, "pmo:characters": 0.0, "pmo:consensus:chrf": 0.0 })
    );
}

#[test]
fn the_start_may_come_from_a_file() {
    let sandbox = lists(JSON_LINES);
    let learn = format!("{LEARN} --add-feature length --weights start");
    for text in [
        "\u{feff}A\t0.5\r\nlength -1\r\n\r\n",
        r#"{"a": 0.5, "pmo:length": -1}"#,
    ] {
        sandbox.write("start", text);
        assert_eq!(
            start_of(&sandbox, &learn),
            serde_json::json!({ "a": 0.5, "b": 0.0, "pmo:length": -1.0 })
        );
    }
    sandbox.write("start", "a 0.25\nc 1\n");
    let outcome = sandbox
        .run("pmo rerank --continue --working-dir work")
        .refused(&["starting weights", "changed"]);
    assert!(
        outcome.stderr.contains("the list lacks their features: c"),
        "{}",
        outcome.stderr
    );
    for (text, words) in [
        ("c 1\n", "none of the list's features"),
        ("a 1\nA 2\n", "the same feature"),
    ] {
        sandbox.write("start", text);
        sandbox
            .run(&format!("rm -rf work && {learn}"))
            .refused(&["start", words]);
    }
}

#[test]
fn a_constraint_against_the_start_keeps_it_where_no_point_meets_the_constraint() {
    let sandbox = lists(|e| {
        let features = serde_json::json!({ "a": e.errors });
        let errors = serde_json::json!({ "odd": e.errors as f64 / 6.0 });
        serde_json::json!({ "id": e.id, "text": e.text, "features": features, "metrics": errors })
            .to_string()
    });
    let learn =
        "pmo rerank --nbest dev.list --refs dev.ref --metrics odd,bleu --working-dir work --select";
    let outcome = sandbox
        .run(&format!("{learn} 'best odd with no loss of BLEU'"))
        .ok();
    assert!(
        outcome
            .stderr
            .contains("the result is the starting weights"),
        "{}",
        outcome.stderr
    );
    assert_eq!(
        serde_json::from_str::<Value>(&sandbox.read("work/weights.json")).unwrap()["dense"]["a"],
        0.0
    );
    sandbox
        .run(&format!(
            "rm -r work && {learn} 'odd within 100 bleu of the start'"
        ))
        .ok();
    let weights: Value = serde_json::from_str(&sandbox.read("work/weights.json")).unwrap();
    assert!(number(&weights["dense"]["a"]) > 0.0);
}
