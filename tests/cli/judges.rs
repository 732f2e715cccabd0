//! A judge scores the outputs of points, and decides nothing.

use crate::peers::number;
use crate::rerank::{JSON_LINES, lists};
use crate::support::Sandbox;
use crate::tiny::{self, DROP_IN, LIST, SYSTEM, TEST_SET};
use serde_json::{Value, json};
use std::collections::HashSet;

/// Writes a metric that notes each request, and scores a hypothesis by its length.
fn serve_size(sandbox: &Sandbox) {
    let body = r#"while IFS= read -r line; do
          [ -n "$line" ] || continue
          text=${line#*\"hypothesis\":\"}; text=${text%%\",*}
          printf '%s\n' "$text" >> "$(dirname "$0")/asked"
          echo "${#text}e-3"
        done"#;
    sandbox.script("size", body);
}

fn score(sandbox: &Sandbox, metric: &str, references: &str, output: &str) -> f64 {
    let command = format!("pmo score --refs {references} --metrics {metric} --json {output}");
    number(&sandbox.run(&command).json()[metric]["score"])
}

fn result(sandbox: &Sandbox, folder: &str) -> Value {
    let mut points = sandbox.points(folder).into_iter();
    points.find(|point| point["selected"] == true).unwrap()
}

#[test]
fn a_judge_changes_no_result_and_is_asked_only_for_outputs() {
    let sandbox = tiny::system();
    serve_size(&sandbox);
    let tune = format!("pmo tune {SYSTEM} {TEST_SET} --metrics chrf,wer --decodes 3");
    let judges = "--external size=./size --judge ter:tok=char,size";
    sandbox.run(&format!("{tune} --working-dir plain")).ok();
    let printed = sandbox
        .run(&format!("{tune} {judges} --working-dir work"))
        .ok()
        .stdout;
    assert!(printed.contains("size (judge)"), "{printed}");
    assert_eq!(sandbox.scores("work"), sandbox.scores("plain"));
    assert_eq!(
        sandbox.weights("work/moses.ini"),
        sandbox.weights("plain/moses.ini")
    );

    let points = sandbox.points("work");
    for point in &points {
        assert_eq!(point["judged"]["scores"].as_array().unwrap().len(), 2);
    }
    // The outputs of all points, on both sets, are fewer than the hypotheses of the first list.
    let asked = sandbox.read("asked");
    let pooled = number(&sandbox.manifest("work")["decodes"][0]["pool"]) as usize;
    assert!(HashSet::<&str>::from_iter(asked.lines()).len() < pooled);

    sandbox
        .run("./decoder -config work/moses.ini < dev.src > dev.out")
        .ok();
    let judged = result(&sandbox, "work")["judged"].take();
    let ter = |references, output| score(&sandbox, "ter:tok=char", references, output);
    assert_eq!(judged["scores"][0], ter("dev.ref", "dev.out"));
    assert_eq!(judged["test"]["test"][0], ter("test.ref", "work/test.out"));

    let report = sandbox.run("rm size; pmo report work --json").json();
    assert_eq!(report["judges"], json!(["ter:tok=char", "size"]));
    let on_test = &report["answer"]["sets"][0];
    assert_eq!(on_test["judged"]["scores"], judged["test"]["test"]);
    assert_eq!(on_test["scores"].as_array().unwrap().len(), 2);
    assert!(on_test["against"][0]["judged"]["p"][1].is_number());

    // A finished run gets its judges with no decode.
    let decodes = tiny::decodes(&sandbox);
    sandbox
        .run("pmo tune --continue --working-dir plain --judge ter:tok=char")
        .ok();
    assert_eq!(tiny::decodes(&sandbox), decodes);
    let late = result(&sandbox, "plain")["judged"].take();
    assert_eq!(late["scores"][0], judged["scores"][0]);
    assert_eq!(late["test"]["test"][0], judged["test"]["test"][0]);
}

#[test]
fn a_judge_is_not_tuned_on_or_selected_by() {
    let sandbox = tiny::system();
    let rerank = format!("pmo rerank {LIST} --metrics bleu --folds 0 --working-dir work");
    sandbox
        .run(&format!("{rerank} --judge bleu"))
        .refused(&["`bleu` is tuned on"]);
    sandbox
        .run(&format!("{rerank} --judge wer --select wer"))
        .refused(&["not one of this run's metrics"]);
    sandbox.run(&format!("{rerank} --judge wer,per")).ok();
    sandbox
        .run("pmo rerank --working-dir work --add-metric wer")
        .ok();
    let listed = sandbox.run("pmo frontier work --json").json();
    assert_eq!(listed["metrics"], json!(["bleu", "wer"]));
    assert_eq!(listed["judges"], json!(["per"]));
    sandbox
        .run("pmo compare work --metrics bleu --judge wer --working-dir both")
        .refused(&["was tuned on `wer`"]);
}

#[test]
fn the_check_counts_a_judge_by_its_outputs() {
    let sandbox = tiny::system();
    serve_size(&sandbox);
    let check = format!(
        "pmo rerank {LIST} --metrics bleu --external size=./size --judge chrf,size --add-feature \
         consensus:chrf --check"
    );
    let printed = sandbox.run(&check).ok().stdout;
    let counts = Vec::from_iter(printed.lines().filter(|line| line.contains("requests")));
    assert_eq!(
        counts,
        ["ok  `size` as a judge: at most 6 requests for each point"]
    );
}

#[test]
fn a_comparison_and_the_drop_in_report_their_judges() {
    let sandbox = tiny::system();
    sandbox
        .run(&format!(
            "{DROP_IN} --strategy paper --maximum-iterations 1 --judge wer"
        ))
        .ok();
    let start = number(&sandbox.points("mert-work")[0]["judged"]["scores"][0]);
    let compare = format!(
        "pmo compare mert-work {SYSTEM} --methods pro --runs 1 --decodes 2 --judge per,wer --json"
    );
    let report = sandbox.run(&compare).json();
    assert_eq!(report["answer"]["sets"][0]["leads"][3]["metric"], "wer");
    assert_eq!(report["results"][0]["dev wer"], start);
}

#[test]
fn a_score_is_marked_if_its_metric_chose_the_output() {
    let sandbox = lists(|entry| {
        let mut line: Value = serde_json::from_str(&JSON_LINES(entry)).unwrap();
        line["metrics"] = json!({ "human": 1.0 - entry.errors as f64 / 10.0 });
        line.to_string()
    });
    let printed = sandbox
        .run(
            "pmo rerank --nbest dev.list --refs dev.ref --test-nbest test.list --test-refs \
             test.ref --metrics bleu --judge chrf,human --add-feature consensus:chrf --folds 0 \
             --working-dir work",
        )
        .ok()
        .stdout;
    assert!(printed.contains("‡ this metric also chose"), "{printed}");
    assert_eq!(sandbox.points("work")[0]["chosen_by"], json!([]));
    assert_eq!(result(&sandbox, "work")["chosen_by"], json!(["chrf"]));
    let table = sandbox.read("work/report/results.md");
    let marks = |system: &str| {
        let row = table
            .lines()
            .find(|row| row.starts_with(&format!("| {system}")))
            .unwrap();
        row.matches('‡').count()
    };
    assert_eq!(marks("first-best"), 0, "{table}");
    assert_eq!(marks("MBR"), 1, "{table}");
}
