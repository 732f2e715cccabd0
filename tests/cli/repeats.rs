//! Repeated sentences and copies of a run add no evidence.

use crate::compare::rows;
use crate::peers::number;
use crate::support::Sandbox;
use crate::tiny::{self, SYSTEM, TEST_SET};
use serde_json::{Value, json};

/// Writes `NAME.ref` and `NAME.jsonl`, with 20 sentences that are given `copies` times over. Their
/// features are noise.
fn write_list(sandbox: &Sandbox, name: &str, copies: usize) {
    let noise = |sentence: usize, row: usize, feature: usize| {
        let seed = format!("{name} {sentence} {row} {feature}");
        (xxhash_rust::xxh3::xxh3_64(seed.trim_start_matches(char::is_numeric).as_bytes()) % 1000)
            as f64
            / 1000.0
    };
    let mut references = String::new();
    let mut list = String::new();
    for line in 0..20 * copies {
        let sentence = line % 20;
        let word = |at: usize| format!("{}{sentence}w{at}", &name[1..]);
        references += &format!("{}\n", Vec::from_iter((0..12).map(word)).join(" "));
        for row in 0..5 {
            let right = 6 + (7.0 * noise(sentence, row, 99)) as usize;
            let words = (0..12).map(|at| {
                if at < right {
                    word(at)
                } else {
                    format!("x{row}")
                }
            });
            let features =
                Value::from_iter((0..10).map(|at| (format!("f{at}"), noise(sentence, row, at))));
            let text = Vec::from_iter(words).join(" ");
            list += &format!(
                "{}\n",
                json!({ "id": line, "text": text, "features": features })
            );
        }
    }
    sandbox.write(&format!("{name}.ref"), references);
    sandbox.write(&format!("{name}.jsonl"), list);
}

fn with_lists() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, copies) in [("1dev", 1), ("5dev", 5), ("1test", 1), ("5test", 5)] {
        write_list(&sandbox, name, copies);
    }
    sandbox
}

fn rerank(set: &str) -> String {
    format!("pmo rerank --nbest {set}.jsonl --refs {set}.ref --metrics bleu --add-feature none")
}

#[test]
fn a_repeated_development_set_forecasts_no_more_and_no_more_surely() {
    let sandbox = with_lists();
    let [once, five_times] = ["1dev", "5dev"].map(|set| {
        let outcome = sandbox
            .run(&format!("{} --working-dir w{set}", rerank(set)))
            .ok();
        assert_eq!(
            outcome.stderr.matches("80 of the 100 sentences").count(),
            usize::from(set == "5dev")
        );
        sandbox.run(&format!("pmo frontier w{set} --json")).json()["points"].take()
    });
    let start = |points: &Value| number(&points[0]["expected"]["intervals"][0][0]);
    assert!(
        (start(&once) - start(&five_times)).abs() < 1e-9,
        "{once} {five_times}"
    );
    let optimism = |points: &Value| {
        number(&points[1]["scores"][0]) - number(&points[1]["expected"]["scores"][0])
    };
    assert!(optimism(&once) > 0.02, "{once}");
    assert!(
        optimism(&five_times) > 0.5 * optimism(&once),
        "{once} {five_times}"
    );
}

#[test]
fn a_repeated_test_set_gets_the_p_values_of_the_set_itself() {
    let sandbox = with_lists();
    let [once, five_times] = ["1test", "5test"].map(|set| {
        let test = format!("--test-nbest {set}.jsonl --test-refs {set}.ref");
        sandbox
            .run(&format!(
                "{} --folds 0 --select 1 {test} --working-dir w{set}",
                rerank("1dev")
            ))
            .ok();
        sandbox
            .run(&format!("pmo mbr --nbest {set}.jsonl > {set}.mbr"))
            .ok();
        let pairs = sandbox.run(&format!("pmo report w{set} --json")).json()["pairs"].take();
        let score =
            format!("pmo score --refs {set}.ref --baseline {set}.mbr w{set}/test.out --json");
        let scored = sandbox.run(&score).json()["bleu"].take();
        let evaluator = sandbox
            .run(&format!("pmo evaluator -R {set}.ref -C {set}.mbr -b 50"))
            .ok()
            .stdout;
        json!([
            pairs[0]["p"],
            scored["p_bootstrap"],
            scored["p_randomisation"],
            evaluator
        ])
    });
    assert_eq!(once, five_times);
}

#[test]
fn copies_of_a_run_count_once() {
    let sandbox = with_lists();
    let rerank = format!("{} --folds 0", rerank("1dev"));
    sandbox
        .run(&format!(
            "{rerank} --working-dir a && cp -r a copy && {rerank} --select 0 --working-dir b"
        ))
        .ok();
    // This one has other decodes than `b`, and the same result.
    sandbox
        .run(&format!(
            "{rerank} --select 0 --optimizer mert --working-dir alike"
        ))
        .ok();
    let compare = |runs: &str, folder: &str| {
        let test = "--test-nbest 1test.jsonl --test-refs 1test.ref";
        sandbox
            .run(&format!(
                "pmo compare {runs} {test} --working-dir {folder} --json"
            ))
            .ok()
    };
    let single = compare("x=a y=b", "single").json();
    let copied = compare("x=a x=copy y=b y=b y=alike", "copied");
    assert!(
        copied.stderr.contains("the 2 of x count as 1"),
        "{}",
        copied.stderr
    );
    let copied = copied.json();
    for table in ["results", "pairs", "scores"] {
        assert_eq!(copied[table], single[table], "{table}");
    }
    for table in ["hypervolume", "decodes"] {
        assert_eq!(
            rows(&copied, table, &[("method", "x")]),
            rows(&single, table, &[("method", "x")]),
            "{table}"
        );
    }
}

#[test]
fn decoders_of_different_sources_share_no_test_source() {
    let sandbox = tiny::system();
    sandbox
        .run(&format!("pmo tune {SYSTEM} --decodes 1 --working-dir a"))
        .ok();
    let mark = "sed -i '2s/$/ @@/' dev.src pool.src";
    sandbox
        .run(&format!(
            "{mark} && pmo tune {SYSTEM} --decodes 1 --working-dir b"
        ))
        .ok();
    sandbox.run("pmo compare a b").ok();
    sandbox
        .run(&format!("pmo compare a b {TEST_SET}"))
        .refused(&["another source", "line 2", "--waive other-source"]);
    sandbox
        .run(&format!("pmo compare a b {TEST_SET} --waive other-source"))
        .ok();
}
