//! The answer that a run or a comparison prints last, and the names and marks of its points.

use crate::compare::rows;
use crate::peers::number;
use crate::rerank::{JSON_LINES, LEARN, lists};
use crate::support::Sandbox;
use crate::tiny::{self, SYSTEM, TEST_SET};
use regex::Regex;

/// Runs a command, holds what it prints to one screen, and gives that.
#[track_caller]
fn answer_of(sandbox: &Sandbox, command: &str) -> String {
    let printed = sandbox.run(command).ok().stdout;
    assert!(printed.lines().count() <= 25, "{printed}");
    for line in printed.lines() {
        assert!(line.chars().count() <= 100, "{printed}");
    }
    assert!(printed.contains("\nnext: "), "{printed}");
    printed
}

/// Names the test set this many times over, as `set0`, `set1` and so on.
fn test_sets(count: usize) -> String {
    let set = |at| format!(" --test-source set{at}=test.src --test-refs set{at}=test.ref");
    (0..count).map(set).collect()
}

#[test]
fn the_answer_of_a_run_fits_one_screen() {
    let sandbox = tiny::system();
    let tune = format!("pmo tune {SYSTEM} --decodes 3");
    let plain = answer_of(&sandbox, &format!("{tune} {TEST_SET} --working-dir w"));
    assert!(!plain.contains("The report also has"), "{plain}");
    assert_eq!(answer_of(&sandbox, "pmo report w"), plain);
    let listed = sandbox.run("pmo frontier w").ok().stdout;
    let forecast = &listed[listed.find("expected on new text").unwrap()..];
    for line in forecast.lines() {
        assert!(line.chars().count() <= 100, "{listed}");
    }

    let many = format!("--metrics bleu,ribes,ter,chrf,wer,per {}", test_sets(6));
    let crowded = answer_of(&sandbox, &format!("{tune} {many} --working-dir many"));
    assert!(crowded.contains("on set0"), "{crowded}");
    assert!(crowded.contains("`set5`"), "{crowded}");

    let reranked = format!("{LEARN} --test-nbest test.list --test-refs test.ref");
    answer_of(&lists(JSON_LINES), &reranked);
}

#[test]
fn the_answer_of_a_comparison_of_three_methods_fits_one_screen() {
    let sandbox = tiny::system();
    let compare = format!("pmo compare {SYSTEM} --runs 2 --decodes 3 --metrics bleu,ribes,ter");
    for sets in [0, 3] {
        let printed = answer_of(&sandbox, &format!("{compare} {}", test_sets(sets)));
        for word in ["untuned", "online", "pmo-pro", "TER", "length"] {
            assert!(printed.contains(word), "{printed}");
        }
    }
}

#[test]
fn a_point_is_named_for_what_select_gives_and_its_estimates_are_marked() {
    let sandbox = Sandbox::with_thin_example(30);
    let tune = format!("pmo tune {} --working-dir w", crate::support::EXAMPLE);
    let printed = answer_of(&sandbox, &tune);
    let report = sandbox.run("pmo report w --json").json();
    for (metric, title) in [("bleu", "BLEU"), ("ribes", "RIBES")] {
        let mut chosen = sandbox
            .run(&format!("pmo frontier w --select {metric} --json"))
            .json();
        let points = chosen["points"].take();
        let is_chosen = |point: &&serde_json::Value| point["selected"] == true;
        let point = points.as_array().unwrap().iter().find(is_chosen).unwrap();
        let sign = if point["estimated"] == true { "~" } else { "" };
        let bleu = 100.0 * number(&point["scores"][0]);
        let row = Regex::new(&format!(r"best [A-Za-z ]*{title}\b.*? {sign}{bleu:.2} ")).unwrap();
        assert!(row.is_match(&printed), "{row}: {printed}");
    }

    let estimates = rows(&report, "decodes", &[("estimated", "true")]);
    let points = sandbox.points("w");
    let undecoded = points.iter().filter(|point| point["estimated"] == true);
    assert_eq!(estimates.len(), undecoded.count());
    let bleu = 100.0 * number(&estimates[0]["dev bleu"]);
    for (file, marked) in [
        ("decodes.md", format!("\\~{bleu:.2}")),
        ("decodes.tex", format!("\\textasciitilde{{}}{bleu:.2}")),
        ("decodes-float.tex", "estimated, not decoded".to_owned()),
        ("decodes.csv", ",true\n".to_owned()),
        ("index.html", format!("~{bleu:.2}")),
    ] {
        assert!(
            sandbox.read(&format!("w/report/{file}")).contains(&marked),
            "{file}"
        );
    }
}

#[test]
fn a_batch_is_logged_beside_the_start_on_the_same_sentences() {
    let sandbox = Sandbox::with_thin_example(12);
    let tune = format!(
        "pmo tune {} --decodes 3 --working-dir w",
        crate::support::EXAMPLE
    );
    let log = sandbox.run(&tune).ok().stderr;
    let batch = sandbox.read("w/pmo-state/decodes/batch-0.sentences.json");
    let sentences: Vec<usize> = serde_json::from_str(&batch).unwrap();
    let lines: String = sentences.iter().map(|at| format!("{}p;", at + 1)).collect();
    let scored = sandbox.run(&format!(
        "sed -n '{lines}' dev.ref > batch.ref
         pmo replay --pool pool.nbest.gz --pool-source pool.src -config moses.ini < dev.src |
             sed -n '{lines}' | pmo score --refs batch.ref --json"
    ));
    let bleu = 100.0 * number(&scored.json()["bleu"]["score"]);
    let logged = log
        .lines()
        .find(|line| line.starts_with("batch 1 "))
        .unwrap();
    assert!(
        logged.contains(&format!("(start: bleu {bleu:.2} ")),
        "{logged}"
    );
}
