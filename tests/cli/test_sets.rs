//! Held-out sets in `pmo tune` and `pmo compare`, and the answer that a report opens with.

use crate::compare::{SYSTEM, TEST_SET, rows, system};
use crate::peers::number;
use crate::support::Sandbox;
use serde_json::Value;

/// The development sentences serve as a second set, whose scores are known from elsewhere.
const TWO_SETS: &str = "--test-source news=test.src --test-refs news=test.ref --test-source \
                        seen=dev.src --test-refs Seen=dev.ref --waive test-overlap";

#[track_caller]
pub fn assert_close(found: &Value, expected: &Value) {
    assert!(
        (number(found) - number(expected)).abs() < 1e-12,
        "{found} {expected}"
    );
}

fn translate(sandbox: &Sandbox, config: &str) -> String {
    let decoded = sandbox.run(&format!(
        "pmo replay --pool pool.nbest.gz --pool-source pool.src -config {config} < test.src"
    ));
    decoded
        .ok()
        .stdout
        .lines()
        .map(|line| format!("{}\n", line.trim()))
        .collect()
}

fn test_bleu(sandbox: &Sandbox, config: &str) -> Value {
    sandbox.write("translated", translate(sandbox, config));
    sandbox
        .run("pmo score --refs test.ref --json translated")
        .json()["bleu"]["score"]
        .take()
}

/// The terminal and the page both have the lines of the JSON, after their table.
#[track_caller]
fn assert_opens_with_answer(printed: &str, page: &str, answer: &Value) {
    let before_figures = page.split("<svg").next().unwrap();
    let lines = answer["lines"].as_array().unwrap();
    assert!(lines.len() >= 2);
    let (_, below_table) = printed.split_once("\n\n").unwrap();
    let unwrapped = below_table.replace("\n  ", " ");
    for (line, printed) in lines.iter().zip(unwrapped.lines()) {
        let [label, text] = ["label", "text"].map(|key| line[key].as_str().unwrap());
        assert_eq!(printed.split(": ").next(), Some(label));
        assert!(before_figures.contains(label), "{label}: {text}");
        assert!(
            before_figures.contains(&text.replace('<', "&lt;")),
            "{label}: {text}"
        );
    }
}

#[test]
fn a_run_reports_its_frontier_on_a_test_set_and_writes_the_results_translation() {
    let sandbox = system();
    let printed = sandbox
        .run(&format!(
            "pmo tune {SYSTEM} {TEST_SET} --strategy online --decodes 5 --select 1 --working-dir w"
        ))
        .ok()
        .stdout;
    let report = sandbox.run("pmo report w --json").json();
    assert_opens_with_answer(
        &printed,
        &sandbox.read("w/report/index.html"),
        &report["answer"],
    );
    let labels: Vec<&str> = printed
        .lines()
        .filter_map(|line| line.split("  ").next()?.split(": ").next())
        .collect();
    let expected = [
        "on dev",
        "expected",
        "on test",
        "chosen because",
        "decoding of dev",
        "translation of test",
        "weights",
        "report",
        "next",
    ];
    let found: Vec<&str> = labels
        .into_iter()
        .filter(|label| expected.contains(label))
        .collect();
    assert_eq!(found, expected, "{printed}");
    assert_eq!(
        sandbox.read("w/test.out"),
        translate(&sandbox, "w/moses.ini")
    );

    let tested = &report["answer"]["sets"][0];
    assert_close(&tested["scores"][0], &test_bleu(&sandbox, "w/moses.ini"));
    assert_close(
        &tested["against"][0]["scores"][0],
        &test_bleu(&sandbox, "moses.ini"),
    );
    let points = sandbox.run("pmo frontier w --json").json()["points"].take();
    for point in points
        .as_array()
        .unwrap()
        .iter()
        .filter(|point| point["pareto"] == true && point["iteration"] != 0)
    {
        let expected = test_bleu(
            &sandbox,
            &format!("w/frontier/iteration-{}.ini", point["iteration"]),
        );
        let name = format!("iteration {}", point["iteration"]);
        assert_close(&point["test"]["test"][0], &expected);
        assert_close(
            &rows(&report, "results", &[("system", &name)])[0]["test bleu"],
            &expected,
        );
    }
}

#[test]
fn a_test_set_changes_no_decode_and_no_choice() {
    let sandbox = system();
    sandbox.run("tac test.ref > wrong.ref").ok();
    let outcome = |folder: &str, sets: &str| {
        sandbox
            .run(&format!(
                "pmo tune {SYSTEM} --decodes 4 --working-dir {folder} {sets}"
            ))
            .ok();
        (
            sandbox.scores(folder),
            sandbox.read(&format!("{folder}/moses.ini")),
        )
    };
    let without = outcome("a", "");
    assert_eq!(outcome("b", TWO_SETS), without);
    let wrong = format!(
        "pmo tune {SYSTEM} --decodes 4 --working-dir c --test-source test.src --test-refs \
         wrong.ref"
    );
    sandbox
        .run(&wrong)
        .refused(&["test set `test`", "--waive line-order"]);
    // The translations are stored by now, and are checked all the same.
    sandbox
        .run(&format!("{wrong} --continue"))
        .refused(&["--waive line-order"]);
    assert_eq!(
        outcome(
            "c",
            "--test-source test.src --test-refs wrong.ref --continue --waive line-order"
        ),
        without
    );
}

#[test]
fn a_run_keeps_its_test_set_and_translates_it_once_for_each_point() {
    let sandbox = system();
    let tune = format!("pmo tune {SYSTEM} --select last --working-dir w --continue");
    sandbox
        .run(&format!(
            "{tune} --decodes 2 && {tune} {TEST_SET} && {tune} --decodes 4 --add-metric ter"
        ))
        .ok();
    sandbox.run("pmo frontier w --prefer 1,3,9 --verify").ok();
    assert_eq!(
        sandbox.read("w/test.out"),
        translate(&sandbox, "w/moses.ini")
    );
    let report = sandbox.run("pmo report w --json").json();
    assert!(report["answer"]["finished"] == true, "{report}");
    assert!(report["results"][1]["test ter"].is_number(), "{report}");
    assert_eq!(sandbox.run("sort calls | uniq -d").ok().stdout, "");

    // The same sentences under another name need no decode, and the earlier name's file would
    // mislead.
    let calls = sandbox.read("calls");
    let renamed = sandbox
        .run(&format!(
            "{tune} --test-source news=test.src --test-refs news=test.ref"
        ))
        .ok();
    assert!(renamed.stderr.contains("`test` is not named"));
    assert!(sandbox.read("calls") == calls);
    assert!(sandbox.path("w/news.out").exists());
    assert!(!sandbox.path("w/test.out").exists());
}

#[test]
fn a_failure_on_the_test_set_leaves_the_result_and_an_honest_report() {
    let sandbox = system();
    let tune = format!(
        "pmo tune {SYSTEM} {TEST_SET} --decodes 2 --select last --working-dir w --continue"
    );
    sandbox
        .run(&format!("echo 3 > limit; {tune}"))
        .refused(&["decoder"]);
    let answer = sandbox
        .run("test -s w/moses.ini && pmo report w --json")
        .json()["answer"]
        .take();
    assert!(answer["finished"] == false, "{answer}");
    assert!(answer["sets"] == serde_json::json!([]), "{answer}");
    sandbox
        .run(&format!("rm limit; {tune} && test -s w/test.out"))
        .ok();
    // The start, one further point of the frontier and the result translate the test set.
    let calls = sandbox.read("calls");
    assert_eq!(calls.matches("20 sentences").count(), 2, "{calls}");
    assert_eq!(calls.matches("10 sentences").count(), 3, "{calls}");
}

#[test]
fn a_comparison_tests_every_pair_on_each_named_set() {
    let sandbox = system();
    let compare = format!(
        "pmo compare {SYSTEM} --methods pmo-pro,pro,mira --runs 2 --decodes 3 --working-dir c"
    );
    let alone = sandbox.run(&format!("{compare} {TEST_SET} --json")).json();
    let printed = sandbox.run(&format!("{compare} {TWO_SETS}")).ok().stdout;
    let report = sandbox.run("pmo report c --json").json();
    assert_opens_with_answer(
        &printed,
        &sandbox.read("c/report/index.html"),
        &report["answer"],
    );
    assert!(printed.contains("\nbest BLEU on news: "), "{printed}");
    assert!(
        printed
            .replace('\n', " ")
            .contains("dev 20, news 10, Seen 20")
    );
    assert!(sandbox.path("c/report/frontier-news-1-2.svg").exists());
    assert!(!sandbox.path("c/previous-report1").exists());
    let differences = |report: &serde_json::Value| {
        let set = report["sets"][1]["name"].as_str().unwrap();
        let pairs = rows(report, "pairs", &[("set", set)]);
        Vec::from_iter(
            pairs
                .iter()
                .map(|pair| [pair["difference"].clone(), pair["p"].clone()]),
        )
    };
    assert!(!differences(&alone).is_empty());
    assert_eq!(differences(&report), differences(&alone));
    assert_eq!(
        report["sets"][1]["reference_point"],
        alone["sets"][1]["reference_point"]
    );

    let results = rows(&report, "results", &[]);
    assert_close(&results[0]["news bleu"], &test_bleu(&sandbox, "moses.ini"));
    assert!(results[0]["system"] == "untuned");
    assert!(
        results[1..]
            .iter()
            .all(|row| row["decoded sentences"] == 60)
    );
    results
        .iter()
        .for_each(|row| assert_close(&row["Seen bleu"], &row["dev bleu"]));
    for (set, answer) in ["news", "Seen"]
        .into_iter()
        .zip(report["answer"]["sets"].as_array().unwrap())
    {
        let score = |name: &Value| {
            number(
                &results.iter().find(|row| row["system"] == *name).unwrap()[format!("{set} bleu")],
            )
        };
        let pairs = rows(&report, "pairs", &[("set", set), ("metric", "bleu")]);
        let lead = &answer["leads"][0];
        assert_eq!(pairs.len(), 6);
        for pair in &pairs {
            assert_close(
                &pair["difference"],
                &(score(&pair["system"]) - score(&pair["against"])).into(),
            );
        }
        assert!(
            results
                .iter()
                .all(|row| score(&row["system"]) <= score(&lead["best"]))
        );
        let of_best = pairs
            .iter()
            .filter(|pair| [&pair["system"], &pair["against"]].contains(&&lead["best"]));
        let p_values: Vec<f64> = of_best.map(|pair| number(&pair["p"])).collect();
        assert_eq!(
            number(&lead["p"]),
            p_values.iter().copied().fold(0.0, f64::max)
        );
        assert_eq!(
            lead["level"].as_array().unwrap().len(),
            p_values.iter().filter(|&&p| p >= 0.05).count()
        );
        let least = |key: &str| {
            rows(&report, "pairs", &[("set", set)])
                .iter()
                .map(|pair| number(&pair[key]))
                .fold(1.0, f64::min)
        };
        assert_eq!(least("p"), (12.0 * least("p uncorrected")).min(1.0));
    }
}

#[test]
fn a_volume_of_zero_comes_with_its_reason() {
    let sandbox = system();
    let compare = format!("pmo compare {SYSTEM} --methods pro --runs 1 --decodes 2");
    let printed = sandbox
        .run(&format!("{compare} --reference-point 0,0.999"))
        .ok()
        .stdout;
    let volumes = || sandbox.read("pmo-comparison/report/hypervolume.md");
    assert!(volumes().contains(
        "pro has 0.00 over all runs, since no point of its frontier beats the reference on RIBES."
    ));
    assert!(
        printed.contains("caution: these are the sentences that were tuned on"),
        "{printed}"
    );
    sandbox
        .run(&format!("{compare} --reference-point 0,0"))
        .ok();
    assert!(!volumes().contains("has 0.00"));
}

#[test]
fn mistakes_in_test_sets_are_refused_before_any_decode() {
    let sandbox = system();
    let cases: [(&str, &[&str]); 7] = [
        ("--test-source test.src", &["has no --test-refs"]),
        (
            "--test-source a=test.src --test-refs b=test.ref",
            &["`b` has no --test-source", "b=FILE"],
        ),
        (
            "--test-source test.src --test-source dev.src --test-refs test.ref",
            &["2 sources", "name each set"],
        ),
        (
            "--test-source dev=test.src --test-refs dev=test.ref",
            &["cannot name a test set"],
        ),
        (
            "--test-source 'a b=test.src' --test-refs test.ref",
            &["cannot name a test set"],
        ),
        (
            "--test-source test.src --test-refs dev.ref",
            &["20 lines", "10"],
        ),
        (
            "--test-nbest pool.nbest.gz --test-refs test.ref",
            &["has a decoder"],
        ),
    ];
    for (command, (options, words)) in ["tune", "compare"]
        .into_iter()
        .flat_map(|command| cases.map(|case| (command, case)))
    {
        sandbox
            .run(&format!("pmo {command} {SYSTEM} {options}"))
            .refused(words);
    }
    sandbox.write("w/test.out", "mine\n");
    sandbox
        .run(&format!("pmo tune {SYSTEM} {TEST_SET} --working-dir w"))
        .refused(&["test.out", "not replaced", "NAME=FILE"]);
    assert_eq!(sandbox.read("calls"), "");
}
