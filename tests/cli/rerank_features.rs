//! The features that `pmo rerank` adds to a list.

use crate::peers::number;
use crate::rerank::{Entry, JSON_LINES, LEARN, entries, lists};
use crate::support::{Sandbox, outside_data};
use serde_json::{Value, json};

const APPLY: &str = "pmo rerank --apply work --nbest test.list";
const APPLY_FILE: &str = "pmo rerank --apply work/weights.json --nbest test.list";

fn text_only(entry: &Entry) -> String {
    json!({ "id": entry.id, "text": entry.text }).to_string()
}

fn weights(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read("work/weights.json")).unwrap()
}

#[test]
fn each_feature_has_the_value_that_its_name_says() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "list",
        "0 ||| grü@@ n ist ||| A= 0 ||| -1.5\n0 ||| grü@@ n war es ||| A= 0 ||| -4\n",
    );
    sandbox.write("source", "is  green\n");
    for (feature, expected) in [
        ("characters", [8.0, 11.0]),
        ("characters-ratio", [1.0, 1.375]),
        ("rank", [0.0, 1.0]),
        ("total", [-1.5, -4.0]),
        ("consensus:wer", [1.0 / 3.0, 0.5]),
    ] {
        let recipe = json!({ "added": [feature], "text": { "detokenize": "bpe" } });
        let dense = json!({ "A": 0, format!("pmo:{feature}"): 1 });
        sandbox.write(
            "weights",
            json!({ "format": 1, "dense": dense, "sparse": {}, "features": recipe }).to_string(),
        );
        let ranked = sandbox
            .run("pmo rerank --apply weights --nbest list --source source --json --top 2")
            .json();
        for hypothesis in ranked["top"].as_array().unwrap() {
            let wanted = expected[number(&hypothesis["position"]) as usize];
            assert!(
                (number(&hypothesis["score"]) - wanted).abs() < 1e-6,
                "{feature}: {ranked}"
            );
        }
    }
}

#[test]
fn applying_computes_what_learning_did() {
    let sandbox = lists(|e| {
        json!({ "id": e.id, "text": e.text.replacen('w', " W", 2), "total": e.signal }).to_string()
    });
    let features =
        "--add-feature consensus:chrf,Consensus:TER,aggregate:bleu,characters,rank,total";
    let learned = sandbox
        .run(&format!(
            "{LEARN} {features} --source dev.ref --waive source-as-references --lowercase --folds \
             0 --select last"
        ))
        .ok();
    assert!(!learned.stderr.contains("not used"), "{}", learned.stderr);
    assert_eq!(weights(&sandbox)["dense"].as_object().unwrap().len(), 7);
    let apply =
        |weights: &str| format!("pmo rerank --apply {weights} --nbest dev.list --source dev.ref");
    let bleu = sandbox
        .run(&format!(
            "{} | pmo score --refs dev.ref --lowercase --json",
            apply("work")
        ))
        .json();
    assert_eq!(
        number(&bleu["bleu"]["score"]),
        sandbox.scores("work").last().unwrap()[0]
    );
    let ranked = |weights| {
        sandbox
            .run(&format!("{} --json --top 6", apply(weights)))
            .ok()
            .stdout
    };
    assert_eq!(ranked("work/weights.json"), ranked("work"));

    sandbox
        .run(APPLY_FILE)
        .refused(&["characters-ratio", "--source"]);
    sandbox
        .run(&format!(
            "sed -i 9s/total/other/ test.list; {APPLY} --source test.ref"
        ))
        .refused(&["line 9", "no total"]);
    sandbox
        .run("pmo rerank --working-dir work --continue --add-feature rank")
        .refused(&["added features"]);
}

/// It knows the wrong words, and notes each request in `asked`.
const QUALITY: &str = r#"while read -r line; do [ -z "$line" ] && continue;
    echo "$line" >> asked; wrong=${line//[^x]}; echo -${#wrong}; done"#;

#[test]
fn a_program_is_asked_once_and_never_run_from_a_weights_file() {
    let sandbox = lists(text_only);
    sandbox.script("quality", QUALITY);
    let learn = format!(
        "{LEARN} --folds 0 --external QE=./quality --add-feature qe --source dev.ref --waive \
         source-as-references"
    );
    let asked = || sandbox.run("cat asked 2> /dev/null; rm -f asked").stdout;
    sandbox.run(&format!("{learn} --check")).ok();
    assert_eq!(asked().lines().count(), 12);
    let learned = sandbox.run(&learn).ok();
    assert!(!learned.stderr.contains("no effect"), "{}", learned.stderr);
    assert!(!learned.stderr.contains("range"), "{}", learned.stderr);
    // Of the 180 hypotheses, the 12 of the trial come from the cache, once 8 have been checked.
    assert_eq!(asked().matches(r#""references":[]"#).count(), 180 - 12 + 8);
    sandbox
        .run("pmo rerank --working-dir work --continue --decodes 4")
        .ok();
    assert_eq!(
        (asked().as_str(), &weights(&sandbox)["features"]["commands"]),
        ("", &json!({ "qe": "./quality" }))
    );

    sandbox
        .run(&format!("{APPLY_FILE} --source test.ref"))
        .refused(&["runs no command", "qe=./quality"]);
    sandbox.run(APPLY).refused(&["qe needs the source"]);
    assert_eq!(asked(), "");
    for apply in [
        format!("{APPLY_FILE} --external qe=./quality"),
        APPLY.to_owned(),
    ] {
        let applied = sandbox.run(&format!("{apply} --source test.ref")).ok();
        assert_eq!(
            (applied.stdout, applied.stderr.contains("warning")),
            (sandbox.read("test.ref"), false)
        );
    }
    sandbox.script("quality", &QUALITY.replace("echo -", "echo "));
    sandbox
        .run("pmo rerank --working-dir work --continue")
        .refused(&["n-best list", "changed"]);
}

#[test]
fn a_filter_in_a_weights_file_is_not_run() {
    let sandbox = lists(text_only);
    let recipe = json!({ "added": ["consensus:chrf"], "text": { "filter": "touch ran; cat" } });
    let file = json!({
        "format": 1,
        "dense": { "pmo:consensus:chrf": 1 },
        "sparse": {},
        "features": recipe,
    });
    sandbox.write("work/weights.json", file.to_string());
    assert_eq!(
        sandbox.run(APPLY_FILE).ok().stdout,
        sandbox.run("pmo mbr --nbest test.list").ok().stdout
    );
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn a_file_of_numbers_follows_the_order_of_the_lists_lines() {
    let sandbox = lists(text_only);
    for (set, seed) in [("dev", 1), ("test", 2)] {
        let numbers: String = entries(30, seed)
            .1
            .iter()
            .map(|entry| format!(" {}e0\r\n", entry.errors))
            .collect();
        sandbox.write(&format!("{set}.errors"), format!("\u{feff}{numbers}"));
    }
    let reverse = "for x in list errors; do tac dev.$x > reversed; mv reversed dev.$x; done; echo \
                   >> dev.errors";
    sandbox
        .run(&format!(
            "{reverse}; {LEARN} --folds 0 --feature-file Errors=dev.errors"
        ))
        .ok();
    assert_eq!(
        sandbox
            .run(&format!("{APPLY} --feature-file errors=test.errors"))
            .ok()
            .stdout,
        sandbox.read("test.ref")
    );

    sandbox.run(APPLY).refused(&["--feature-file errors=FILE"]);
    for (damage, words) in [
        ("sed 5d", &["has 179 numbers"][..]),
        ("sed 5p", &["more numbers", "180"]),
        ("sed 5s/e0/,5/", &["line 5", "not a number"]),
        ("sed 5s/.*/nan/", &["line 5", "finite"]),
    ] {
        for command in [APPLY, "pmo rerank --nbest test.list --refs test.ref"] {
            sandbox
                .run(&format!(
                    "{damage} test.errors > bad; {command} --feature-file errors=bad"
                ))
                .refused(words);
        }
    }
}

#[test]
fn a_mistyped_feature_gets_the_nearest_name() {
    let sandbox = lists(JSON_LINES);
    for (feature, words) in [
        ("charaters", "`characters`"),
        ("consensus", "consensus:chrf"),
        ("consensus:chfr", "`chrf`"),
    ] {
        sandbox
            .run(&format!("{LEARN} --add-feature {feature}"))
            .refused(&[words]);
    }
}

#[test]
fn a_resumed_run_keeps_its_folds() {
    let sandbox = lists(JSON_LINES);
    sandbox.run(&format!("{LEARN} --folds 3")).ok();
    assert!(
        sandbox
            .run("pmo rerank --working-dir work --continue")
            .ok()
            .stdout
            .contains("3-fold")
    );
}

#[test]
#[ignore = "needs PMO_TEST_DATA"]
fn tuning_with_consensus_beats_plain_mbr_on_new_text() {
    let sandbox = Sandbox::new();
    let data = outside_data("lists/wmt24-en-de");
    let learn = "pmo rerank --nbest data/dev.jsonl.gz --refs data/dev.ref --source data/dev.src \
                 --sacrebleu";
    sandbox
        .run(&format!(
            "ln -s '{}' data; {learn} --add-feature consensus:chrf,characters",
            data.display()
        ))
        .ok();
    let [mbr, tuned] = ["mbr", "rerank --apply pmo-work"].map(|command| {
        let translate = format!("pmo {command} --nbest data/test.jsonl.gz --source data/test.src");
        let scores = sandbox
            .run(&format!(
                "{translate} | pmo score --refs data/test.ref --sacrebleu --json"
            ))
            .json();
        number(&scores["bleu"]["score"])
    });
    assert!((mbr - 0.3563).abs() < 5e-5, "{mbr} {tuned}");
    assert!(tuned > mbr, "{mbr} {tuned}");
}
