//! `pmo score`.

use crate::support::{Outcome, Sandbox, outside_data, repository};
use serde_json::Value;

/// The header and the rows of tab-separated numbers.
fn table(text: &str) -> (Vec<String>, Vec<Vec<f64>>) {
    let mut lines = text.lines().map(|line| line.split('\t'));
    let header = lines.next().unwrap().map(str::to_owned).collect();
    (
        header,
        lines
            .map(|cells| cells.map(|cell| cell.parse().unwrap()).collect())
            .collect(),
    )
}

fn rows(outcome: Outcome) -> Vec<Vec<f64>> {
    table(&outcome.ok().stdout).1
}

fn two_sentences() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("ref", "a b c d e\nf g h i\n");
    sandbox.write("hyp", "a b c d x\nf g h i\n");
    sandbox
}

/// Holds pmo to a table in `testdata/scores`: a column for each metric, a row for each sentence,
/// and last the corpus. Each value must agree to the last digit that its scorer printed.
fn assert_agrees(expected: &str, references: &str, output: &str) {
    let folder = repository("testdata/scores");
    let text = std::fs::read_to_string(folder.join(expected)).unwrap();
    let cells: Vec<Vec<&str>> = text
        .lines()
        .map(|line| line.split('\t').collect())
        .collect();
    let metrics = &cells[0][1..];
    let score = |form: &str| {
        let options = format!(
            "--refs {references} --metrics {} {form} {output}",
            metrics.join(",")
        );
        Sandbox::new().run(&format!("cd '{}' && pmo score {options}", folder.display()))
    };
    let mut found = rows(score("--sentence"));
    let corpus = score("--json").json();
    found.push(
        metrics
            .iter()
            .map(|metric| corpus[metric]["score"].as_f64().unwrap())
            .collect(),
    );
    assert_eq!(found.len(), cells.len() - 1);
    for (found, row) in found.iter().zip(&cells[1..]) {
        assert_eq!(found.len(), row.len() - 1);
        for ((metric, found), printed) in metrics.iter().zip(found).zip(&row[1..]) {
            let last_digit = 0.1_f64.powi(printed.split_once('.').unwrap().1.len() as i32);
            let error = (found - printed.parse::<f64>().unwrap()).abs();
            assert!(
                error <= last_digit,
                "{expected}, line {}: {metric} is {found}, not {printed}",
                row[0]
            );
        }
    }
}

#[test]
fn scores_against_one_reference_are_those_of_the_reference_scorers() {
    assert_agrees("one-reference.tsv", "ref0", "translations.txt");
}

#[test]
fn scores_against_three_references_are_those_of_the_reference_scorers() {
    assert_agrees("three-references.tsv", "ref", "translations.txt");
}

/// Every alignment of such sentences is a cheapest one, so the lattice is as large as it gets.
#[test]
fn m2_scores_the_longest_sentence_wholly_rewritten() {
    let sandbox = Sandbox::new();
    let words = |letter: &str| {
        (0..500)
            .map(|at| format!("{letter}{at}"))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let edit = |span: String, text: String, annotator| {
        format!("A {span}|||R|||{text}|||REQUIRED|||-NONE-|||{annotator}\n")
    };
    let by_word: String = (0..500)
        .map(|at| edit(format!("{at} {}", at + 1), format!("b{at}"), 0))
        .collect();
    sandbox.write(
        "gold",
        format!(
            "S {}\n{by_word}{}",
            words("a"),
            edit("0 500".into(), words("b"), 1)
        ),
    );
    sandbox.write("out", words("b"));
    assert_eq!(
        sandbox
            .run("pmo score --refs gold --metrics m2 --json out")
            .json()["m2"]["score"],
        1.0
    );
}

#[test]
fn scores_of_corrections_are_those_of_the_reference_scorer() {
    assert_agrees("corrections.tsv", "gold.m2", "corrections.txt");
}

#[test]
fn every_built_in_metric_has_values_from_a_reference_scorer() {
    let read =
        |name: &str| std::fs::read_to_string(repository("testdata/scores").join(name)).unwrap();
    let tables = [
        "one-reference.tsv",
        "corrections.tsv",
        "meteor.tsv",
        "moses/expected.txt",
    ]
    .map(read)
    .concat();
    let listed = Sandbox::new().run("pmo score --list").ok().stdout;
    let metrics: Vec<&str> = listed
        .lines()
        .skip(1)
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    assert!(metrics.len() >= 10, "{listed}");
    for metric in metrics {
        assert!(
            tables
                .split_whitespace()
                .any(|cell| cell.eq_ignore_ascii_case(metric)
                    || cell.starts_with(&format!("{metric}:"))),
            "add a column for {metric} in testdata/scores"
        );
    }
}

#[test]
#[ignore = "needs PMO_TEST_DATA"]
fn scores_of_real_output_are_those_of_the_reference_scorers() {
    let oracles = outside_data("oracles");
    for (name, metrics, sentences) in [
        ("en-ja", 8, 500),
        ("de-en", 8, 500),
        ("long-three-references", 5, 100),
    ] {
        let folder = oracles.join(name);
        let read = |file: &str| std::fs::read_to_string(folder.join(file)).unwrap();
        let (names, expected) = table(&read("sentence.tsv"));
        assert!(names.len() == metrics);
        assert!(expected.len() >= sentences);
        let score = |form: &str| {
            let options = format!("--refs ref --metrics {} {form} hyp", names.join(","));
            Sandbox::new().run(&format!("cd '{}' && pmo score {options}", folder.display()))
        };
        let (header, found) = table(&score("--sentence").ok().stdout);
        assert_eq!((&header, found.len()), (&names, expected.len()));
        for (line, (found, expected)) in found.iter().zip(&expected).enumerate() {
            let agree = found
                .iter()
                .zip(expected)
                .all(|(found, expected)| (found - expected).abs() <= 1e-6);
            assert!(
                agree,
                "{name} line {}: {found:?} is not {expected:?}",
                line + 1
            );
        }
        let found = score("--json").json();
        let expected = serde_json::from_str::<Value>(&read("corpus.json")).unwrap();
        for metric in &names {
            let found = found[metric]["score"].as_f64().unwrap();
            let expected = expected[metric].as_f64().unwrap();
            assert!(
                (found - expected).abs() <= 1e-6,
                "{name} {metric}: {found} is not {expected}"
            );
        }
    }
}

#[test]
fn json_has_fractions_and_signatures_and_the_table_has_percentages() {
    let sandbox = two_sentences();
    let scores = sandbox
        .run("pmo score --refs ref --metrics BLEU,ter --json hyp")
        .json();
    let bleu = (8.0 / 9.0 * 6.0 / 7.0 * 4.0 / 5.0 * 2.0 / 3.0_f64).powf(0.25);
    assert!((scores["bleu"]["score"].as_f64().unwrap() - bleu).abs() < 1e-12);
    assert_eq!(scores["ter"]["score"], 1.0 / 9.0);
    let signature = scores["bleu"]["signature"].as_str().unwrap();
    assert!(
        ["case:mixed", "tok:none", "nrefs:1"]
            .iter()
            .all(|part| signature.contains(part)),
        "{signature}"
    );

    let printed = sandbox
        .run("pmo score --refs ref --metrics bleu,ter < hyp")
        .ok()
        .stdout;
    assert!(
        ["79.84", "11.11", signature]
            .iter()
            .all(|part| printed.contains(part)),
        "{printed}"
    );
}

#[test]
fn sentences_get_a_line_each_and_metrics_a_column() {
    let printed = two_sentences()
        .run("pmo score --refs ref --metrics ter,wer --sentence hyp")
        .ok()
        .stdout;
    assert_eq!(printed, "ter\twer\n0.2\t0.2\n0\t0\n");
}

#[test]
fn a_list_is_scored_by_its_first_entries_or_line_by_line() {
    let sandbox = two_sentences();
    let entries = [
        "1 ||| f g h i",
        "0 ||| a b c d x",
        "1 ||| f g",
        "0 ||| a b c d e",
    ];
    sandbox.write(
        "list",
        entries
            .map(|entry| format!("{entry} ||| L= 1 ||| 0\n"))
            .concat(),
    );
    let score =
        |options: &str| sandbox.run(&format!("pmo score --refs ref --metrics wer {options}"));
    assert_eq!(
        score("--json --nbest list").json(),
        score("--json hyp").json()
    );
    assert_eq!(
        rows(score("--nbest --sentence list")),
        [[0.0], [0.2], [0.5], [0.0]]
    );
    score("<(head -n 2 list)").refused(&["n-best list", "--nbest"]);
    score("--nbest <(grep ^0 list)").refused(&["stops early"]);
    score("--nbest <(sed '3s/g/g |||/' list)").refused(&["line 3", "`|||`"]);
}

#[test]
fn each_sentence_is_judged_by_its_best_reference() {
    let sandbox = two_sentences();
    sandbox
        .run("cp ref set0; printf 'a b c d x\n\n' > set1")
        .ok();
    for references in ["--refs set", "--refs set0 --refs set1"] {
        let scores = sandbox
            .run(&format!(
                "pmo score {references} --metrics bleu,ribes,ter --json hyp"
            ))
            .json();
        assert_eq!(
            ["bleu", "ribes", "ter"].map(|name| scores[name]["score"].as_f64().unwrap()),
            [1.0, 1.0, 0.0]
        );
        assert!(
            scores["bleu"]["signature"]
                .as_str()
                .unwrap()
                .contains("nrefs:2")
        );
    }
}

#[test]
fn options_prepare_the_text_or_leave_it_as_it_stands() {
    let sandbox = Sandbox::new();
    sandbox.write("ref", "die schöne Übung endet .\n");
    for (hypothesis, option, signature) in [
        ("Die SCHÖNE übung endet .", "--lowercase", "case:lc"),
        (
            "die schö@@ ne Ü@@ b@@ ung endet .",
            "--detokenize bpe",
            "detok:bpe",
        ),
        (
            "▁die ▁schö ne ▁Übung ▁endet ▁.",
            "--detokenize sentencepiece",
            "detok:sentencepiece",
        ),
        ("die schöne Übung endet.", "--tokenize 13a", "tok:13a"),
    ] {
        sandbox.write("hyp", hypothesis);
        let wer = |option| {
            sandbox
                .run(&format!(
                    "pmo score --refs ref --metrics wer --json {option} hyp"
                ))
                .json()
        };
        assert!(
            wer("--tokenize none --detokenize none")["wer"]["score"]
                .as_f64()
                .unwrap()
                > 0.0,
            "{option}"
        );
        let prepared = wer(option);
        assert_eq!(prepared["wer"]["score"], 0.0, "{option}");
        assert!(
            prepared["wer"]["signature"]
                .as_str()
                .unwrap()
                .contains(signature),
            "{prepared}"
        );
    }
}

#[test]
fn a_blank_last_line_is_a_sentence_only_if_the_other_file_has_text_there() {
    let sandbox = Sandbox::new();
    let sentences = |reference: &str, hypotheses: &str, option: &str| {
        sandbox.write("ref", reference);
        sandbox.write("hyp", hypotheses);
        sandbox.run(&format!(
            "pmo score --refs ref --metrics chrf --sentence {option} hyp"
        ))
    };
    assert_eq!(rows(sentences("a\n\n\n", "a\n", "")), [[1.0]]);
    assert_eq!(rows(sentences("a\nb\n", "a\n\n\n", "")), [[1.0], [0.0]]);
    assert_eq!(
        rows(sentences(
            "a\n\n",
            "0 ||| a ||| 1\n1 ||| b ||| 1\n",
            "--nbest"
        )),
        [[1.0], [0.0]]
    );
    let blank_reference = sentences("a\n\n", "a\nb\n", "");
    assert!(
        blank_reference
            .stderr
            .contains("line 2: the only reference is blank")
    );
    assert_eq!(rows(blank_reference), [[1.0], [0.0]]);
    sentences("a\n", "a\nb\n", "").refused(&["hyp has 2 lines", "ref has 1"]);
    sentences("a\nb\n", "a\n", "").refused(&["hyp has 1 line", "ref has 2"]);
}

#[test]
fn characters_that_look_like_others_match_them() {
    let sandbox = Sandbox::new();
    sandbox.write("hyp", "a\né b\n");
    for (line, note) in [("é b", ""), ("é\u{a0}b", "no-break"), ("e\u{301} b", "NFC")] {
        sandbox.write("ref", format!("a\n{line}\n"));
        let outcome = sandbox.run("pmo score --refs ref --metrics wer --sentence hyp");
        assert!(outcome.stderr.contains(note), "{}", outcome.stderr);
        assert_eq!(rows(outcome), [[0.0], [0.0]]);
    }
}

#[test]
fn lines_may_end_in_carriage_returns_alone() {
    let sandbox = two_sentences();
    let clean = sandbox
        .run("pmo score --refs ref --sentence hyp")
        .ok()
        .stdout;
    let converted =
        sandbox.run(r"pmo score --refs <(tr '\n' '\r' < ref) --sentence <(tr '\n' '\r' < hyp)");
    assert_eq!(converted.ok().stdout, clean);
}

#[test]
fn the_list_names_every_metric_with_its_settings() {
    let printed = Sandbox::new().run("pmo score --list").ok().stdout;
    for name in [
        "bleu", "ribes", "ter", "nter", "chrf", "chrf++", "wer", "per", "cder", "m2",
    ] {
        assert!(
            printed
                .lines()
                .any(|line| line.split_whitespace().next() == Some(name)),
            "{name}: {printed}"
        );
    }
    assert!(printed.contains("alpha=0.25"), "{printed}");
}

#[test]
fn several_outputs_get_what_each_gets_alone() {
    let sandbox = two_sentences();
    sandbox.write("other", "a b c d\nf g h i j\n");
    for options in ["", "--baseline ref"] {
        let score = |files: &str| {
            sandbox.run(&format!(
                "pmo score --refs ref --metrics bleu,ter {options} {files}"
            ))
        };
        let both = score("--json hyp other").json();
        assert_eq!(
            [&both["hyp"], &both["other"]],
            [&score("--json hyp").json(), &score("--json other").json()]
        );
        let table = score("hyp other").ok().stdout;
        assert!(table.starts_with("file"), "{table}");
        assert!(table.contains("\nother"), "{table}");
        assert!(table.contains("nrefs:1"), "{table}");
    }
    sandbox.write("short", "a\n");
    sandbox
        .run("pmo score --refs ref hyp short")
        .refused(&["short has 1 lines"]);
    sandbox
        .run("pmo score --refs ref hyp hyp")
        .refused(&["named twice"]);
    sandbox
        .run("pmo score --refs ref --sentence hyp other")
        .refused(&["one file"]);
    sandbox
        .run("cp ref ref0; cp ref ref1; pmo score --refs ref? hyp")
        .refused(&["ref1 is named like a reference"]);
}

#[test]
fn precomputed_and_external_metrics_need_no_references() {
    let sandbox = two_sentences();
    let entry = |(id, mqm): (usize, f64)| {
        format!("{{\"id\": {id}, \"text\": \"a\", \"metrics\": {{\"MQM\": {mqm}}}}}\n")
    };
    sandbox.write("list", [(0, 5.0), (0, 1.0), (1, 2.0)].map(entry).concat());
    let precomputed = "pmo score --nbest list --metrics mqm:better=lower:max=25";
    for given in ["", "--refs ref", "--source ref"] {
        let scores = sandbox.run(&format!("{precomputed} --json {given}")).json();
        assert_eq!(scores["mqm:better=lower:max=25"]["score"], 3.5);
    }
    assert_eq!(
        rows(sandbox.run(&format!("{precomputed} --sentence"))),
        [[5.0], [1.0], [2.0]]
    );
    sandbox
        .run(&format!("{precomputed},chrf"))
        .refused(&["chrf needs references", "--refs"]);
    sandbox
        .run("pmo score hyp")
        .refused(&["bleu needs references", "--refs"]);

    sandbox.script(
        "qe",
        r#"tee asked | while read -r line; do case $line in *x*) echo 0;; ?*) echo 1;; esac; done"#,
    );
    let external = "pmo score --external qe=./qe --metrics qe --json";
    for given in ["hyp", "--source ref hyp", "< <(cat hyp; echo)"] {
        let outcome = sandbox.run(&format!("{external} {given}"));
        assert_eq!(outcome.stderr, "");
        assert_eq!(outcome.json()["qe"]["score"], 0.5);
        assert!(sandbox.read("asked").contains(r#""references":[]"#));
    }
    sandbox
        .run(&format!("{external} --source ref <(head -n 1 hyp)"))
        .refused(&["has 1 lines", "ref has 2"]);
    sandbox
        .run(&format!("{external} /dev/null"))
        .refused(&["no sentences"]);
}
