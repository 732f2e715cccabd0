//! Held-out lists in `pmo rerank`, and `pmo compare` on fixed lists.

use crate::compare::rows;
use crate::peers::number;
use crate::rerank::{JSON_LINES, LEARN, lists};
use crate::support::Sandbox;
use crate::test_sets::assert_close;
use serde_json::{Value, json};

const TEST_LIST: &str = "--test-nbest test.list --test-refs test.ref";
const FIRST_BEST: &str = "pmo rerank --apply work --select 0 --nbest test.list";

fn test_bleu(sandbox: &Sandbox, translate: &str) -> Value {
    let command = format!("set -o pipefail; {translate} | pmo score --refs test.ref --json");
    sandbox.run(&command).json()["bleu"]["score"].take()
}

#[track_caller]
fn assert_row(sandbox: &Sandbox, report: &Value, system: &str, translate: &str) {
    assert_close(
        &rows(report, "results", &[("system", system)])[0]["test bleu"],
        &test_bleu(sandbox, translate),
    );
}

#[test]
fn one_command_gives_tested_and_reranked_text() {
    let sandbox = lists(JSON_LINES);
    let printed = sandbox
        .run(&format!("{LEARN} {TEST_LIST} --add-feature characters"))
        .ok()
        .stdout;
    let gain = regex::Regex::new(r"against MBR \(chrF\) +\+[0-9.]+ p . 0\.00").unwrap();
    assert!(gain.is_match(&printed), "{printed}");
    let results = sandbox.read("work/report/results.md");
    assert!(results.contains("better BLEU"), "{results}");
    assert_eq!(
        sandbox.read("work/test.out"),
        sandbox
            .run("pmo rerank --apply work --nbest test.list")
            .ok()
            .stdout
    );
    let report = sandbox.run("pmo report work --json").json();
    assert_row(&sandbox, &report, "first-best", FIRST_BEST);
    assert_row(
        &sandbox,
        &report,
        "MBR (chrF)",
        "pmo mbr --nbest test.list --metric chrf",
    );
    let tested = &report["answer"]["sets"][0];
    let selected = &report["answer"]["selected"]["iteration"];
    assert_row(
        &sandbox,
        &report,
        &format!("iteration {selected}"),
        "cat work/test.out",
    );
    assert!(
        tested["against"]
            .as_array()
            .unwrap()
            .iter()
            .all(|rival| number(&rival["p"][0]) < 0.01),
        "{tested}"
    );
    assert!(
        sandbox
            .read("work/report/frontier-test-1-2.svg")
            .contains("MBR (chrF)")
    );

    // A changed list may no longer belong to the stored references. Named again, it is reranked
    // anew.
    let resume = "pmo rerank --continue --working-dir work";
    sandbox
        .run(&format!("sed -i 's/w/v/' test.list && {resume}"))
        .refused(&["test.list", "name the set again"]);
    sandbox.run(&format!("{resume} {TEST_LIST}")).ok();
    assert_eq!(
        sandbox.read("work/test.out"),
        sandbox
            .run("pmo rerank --apply work --nbest test.list")
            .ok()
            .stdout
    );
}

#[test]
fn a_random_start_leaves_the_first_best_its_row_and_mbr_follows_the_features() {
    let sandbox = lists(JSON_LINES);
    let options = "--init random --folds 0 --add-feature consensus:ter --working-dir random";
    sandbox
        .run(&format!(
            "{LEARN} --folds 0 && {} {TEST_LIST} {options}",
            LEARN.replace("--working-dir work", "")
        ))
        .ok();
    let report = sandbox.run("pmo report random --json").json();
    assert_row(&sandbox, &report, "first-best", FIRST_BEST);
    assert_row(
        &sandbox,
        &report,
        "MBR (TER)",
        "pmo mbr --nbest test.list --metric ter",
    );
}

#[test]
fn files_of_systems_and_of_numbers_serve_a_named_test_set() {
    let sandbox = lists(JSON_LINES);
    let make = r#"for set in dev test; do
                      sed '1~2s/^w[0-9]* w[0-9]*/x x/' $set.ref > $set.a;
                        sed '2~2s/^w[0-9]* w[0-9]*/x x/' $set.ref > $set.b
                      for system in a b; do
                        awk '{ print $1 != "x" }' $set.$system > $set.$system.qe; done
                  done"#;
    sandbox.run(make).ok();
    let learn = "pmo rerank --nbest dev.a dev.b --lines-per-sentence 1 --feature-file qe=dev.a.qe \
                 --feature-file qe=dev.b.qe --refs dev.ref --test-nbest news=test.b news=test.a \
                 --test-refs news=test.ref";
    sandbox.run(learn).refused(&["`qe`", "--test-feature-file"]);
    sandbox
        .run(&format!(
            "{learn} --test-feature-file news:qe=test.b.qe --test-feature-file news:qe=test.a.qe"
        ))
        .ok();
    assert_eq!(sandbox.read("pmo-work/news.out"), sandbox.read("test.ref"));
}

#[test]
fn precomputed_metrics_come_from_the_test_list() {
    let sandbox = lists(|e| {
        let metrics = json!({ "clean": f64::from(e.errors == 0) });
        json!({ "id": e.id, "text": e.text, "features": { "a": e.signal }, "metrics": metrics })
            .to_string()
    });
    let report = sandbox
        .run(&format!(
            "{LEARN} {TEST_LIST} --metrics clean,bleu > log && pmo report work --json"
        ))
        .json();
    let text = sandbox.read("work/test.out");
    let references = sandbox.read("test.ref");
    let clean = text
        .lines()
        .zip(references.lines())
        .filter(|(text, reference)| text == reference)
        .count();
    assert_close(
        &report["answer"]["sets"][0]["scores"][0],
        &json!(clean as f64 / 30.0),
    );
    assert_close(&report["results"][0]["test clean"], &json!(1.0 / 6.0));
}

#[test]
fn a_faulty_test_list_is_refused_before_any_tuning() {
    let sandbox = lists(JSON_LINES);
    sandbox
        .run(r#"head -n 60 test.list > short; sed 's/"a":/"c":/; s/"b":/"d":/' test.list > other"#)
        .ok();
    sandbox
        .run(&format!("{LEARN} --test-nbest short --test-refs test.ref"))
        .refused(&["short", "30"]);
    sandbox
        .run(&format!("{LEARN} --test-nbest other --test-refs test.ref"))
        .refused(&["other", "lacks features"]);
    sandbox
        .run(&format!("{LEARN} --test-refs test.ref"))
        .refused(&["has no --test-nbest"]);
    sandbox
        .run(&format!(
            "pmo rerank --apply work --nbest test.list {TEST_LIST}"
        ))
        .refused(&["no effect"]);
    assert!(!sandbox.path("work/weights.json").exists());
}

#[test]
fn methods_are_compared_on_fixed_lists() {
    let sandbox = lists(JSON_LINES);
    let options =
        "--methods online,mert --runs 1 --decodes 3 --add-feature length --working-dir c --json";
    let compare = format!("pmo compare --nbest dev.list --refs dev.ref {TEST_LIST} {options}");
    let report = sandbox.run(&compare).json();
    let systems: Vec<&Value> = rows(&report, "results", &[])
        .iter()
        .map(|row| &row["system"])
        .collect();
    assert_eq!(
        json!(systems),
        json!(["first-best", "MBR (chrF)", "online", "mert"])
    );
    for method in ["online", "mert"] {
        assert_row(
            &sandbox,
            &report,
            method,
            &format!("pmo rerank --apply c/runs/{method}-1 --nbest test.list"),
        );
    }
    assert_eq!(
        (
            rows(&report, "pairs", &[]).len(),
            sandbox.run(&compare).json()
        ),
        (12, report.clone())
    );
    sandbox
        .run(&format!("{compare} --decoder moses"))
        .refused(&["fixed list", "decoder"]);
    sandbox
        .run("pmo tune --nbest dev.list --refs dev.ref")
        .refused(&["pmo rerank"]);
}

#[test]
fn finished_rerankers_are_tested_each_with_its_own_features() {
    let sandbox = lists(JSON_LINES);
    sandbox.script(
        "qe",
        r#"while read -r line; do case $line in '') ;; *' x'*) echo 0;; *) echo 1;; esac; done"#,
    );
    let with_program = format!(
        "{} --external qe=./qe --add-feature qe",
        LEARN.replace("dir work", "dir qe-work")
    );
    sandbox
        .run(&format!("{LEARN} --folds 0 && {with_program} --folds 0"))
        .ok();
    let report = sandbox
        .run(&format!(
            "pmo compare plain=work qe=qe-work {TEST_LIST} --json"
        ))
        .json();
    assert_row(
        &sandbox,
        &report,
        "plain",
        "pmo rerank --apply work --nbest test.list",
    );
    assert_row(&sandbox, &report, "qe", "cat test.ref");
}

#[test]
fn a_test_list_needs_only_the_precomputed_metrics_in_use() {
    let sandbox = lists(|e| {
        let metrics = json!({ "human": 1, "clean": f64::from(e.errors == 0) });
        json!({ "id": e.id, "text": e.text, "features": { "a": e.signal }, "metrics": metrics })
            .to_string()
    });
    sandbox.run(r#"sed -i 's/"human":1,//' test.list"#).ok();
    sandbox
        .run(&format!("{LEARN} {TEST_LIST} --metrics human,bleu"))
        .refused(&["test.list", "`human`"]);
    let report = sandbox
        .run(&format!(
            "{LEARN} {TEST_LIST} --metrics clean > log && pmo report work --json"
        ))
        .json();
    assert_close(&report["results"][0]["test clean"], &json!(1.0 / 6.0));
}

#[test]
fn finished_rerankers_keep_their_own_tokenisers() {
    let sandbox = lists(JSON_LINES);
    for (folder, script) in [("letters", "s/./& /g"), ("first", "s/ .*//")] {
        let feature = format!(
            r#"--add-feature consensus:bleu:tok=own --external-tokenizer "own=sed -u '{script}'""#
        );
        sandbox
            .run(&format!(
                "{} --folds 0 {feature}",
                LEARN.replace("dir work", &format!("dir {folder}"))
            ))
            .ok();
    }
    let report = sandbox
        .run(&format!("pmo compare first letters {TEST_LIST} --json"))
        .json();
    assert_row(
        &sandbox,
        &report,
        "letters",
        "pmo rerank --apply letters --nbest test.list",
    );
    let mbr = r#"pmo mbr --nbest test.list --metric bleu:tok=own \
        --external-tokenizer "own=sed -u 's/ .*//'""#;
    assert_row(&sandbox, &report, "MBR (bleu:tok=own)", mbr);
}

#[test]
fn captions_state_the_signatures_of_each_set_that_has_its_own() {
    let sandbox = lists(JSON_LINES);
    let printed = sandbox
        .run(&format!(
            "sed 's/^/so /' test.ref > other && {LEARN} {TEST_LIST} --test-refs other"
        ))
        .ok()
        .stderr;
    assert!(
        printed
            .lines()
            .any(|line| line.starts_with("signature: on test: bleu|") && line.contains("nrefs:2")),
        "{printed}"
    );
    for file in ["index.html", "results-float.tex", "figures-float.tex"] {
        let text = sandbox.read(&format!("work/report/{file}"));
        assert!(text.contains("nrefs:1"), "{file}");
        assert!(text.contains("nrefs:2"), "{file}");
    }
    let sets = sandbox.run("pmo report work --json").json()["sets"].take();
    assert!(
        sets[1]["signatures"][0]
            .as_str()
            .unwrap()
            .contains("nrefs:2"),
        "{sets}"
    );
}

#[test]
fn a_selected_start_shares_its_correction_with_no_other_point() {
    let sandbox = lists(JSON_LINES);
    let report = sandbox
        .run(&format!(
            "{LEARN} {TEST_LIST} --select 0 > log && pmo report work --json"
        ))
        .json();
    let is_of_start = |row: &&Value| !row.to_string().contains("iteration");
    let mut own: Vec<&Value> = rows(&report, "pairs", &[])
        .into_iter()
        .filter(is_of_start)
        .collect();
    own.sort_by(|a, b| number(&a["p uncorrected"]).total_cmp(&number(&b["p uncorrected"])));
    assert_eq!(own.len(), 2);
    assert_close(
        &own[0]["p"],
        &json!((2.0 * number(&own[0]["p uncorrected"])).min(1.0)),
    );
}

#[test]
fn equal_runs_tie_with_the_start_that_they_chose() {
    let sandbox = lists(JSON_LINES);
    let metrics = "--metrics bleu,chrf,ribes,ter,wer,chrf++";
    sandbox
        .run(
            &format!("{LEARN} {metrics} --folds 0 --select 0 --decodes 1")
                .replace("--decodes 3", ""),
        )
        .ok();
    for runs in [3, 7] {
        let outcome = sandbox
            .run(&format!(
                "pmo compare {} --working-dir c{runs} --json",
                "m=work ".repeat(runs)
            ))
            .ok();
        assert!(
            outcome
                .stderr
                .contains(&format!("the {runs} of m count as 1")),
            "{}",
            outcome.stderr
        );
        let leads = outcome.json()["answer"]["sets"][0]["leads"].take();
        assert!(
            leads
                .as_array()
                .unwrap()
                .iter()
                .all(|lead| lead["best"] == "first-best" && lead["lead"] == 0.0)
        );
    }
}
