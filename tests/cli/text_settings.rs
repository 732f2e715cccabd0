//! Text settings for each metric. The sentences are model-written, and the values are those of
//! sacreBLEU 2.6.0.

use crate::peers::number;
use crate::support::Sandbox;

fn raw_text() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "ref",
        "The old bridge closed on Monday, again.\nIs the museum open at 10:30\u{a0}?\nHer brother \
         keeps bees behind the Chapel.\n",
    );
    sandbox.write(
        "hyp",
        "On Monday the old bridge closed again.\nis the Museum open at 10:30 ?\nHer brother has \
         bees behind the chapel!\n",
    );
    sandbox
}

#[track_caller]
fn assert_scores(sandbox: &Sandbox, options: &str, expected: &[f64]) {
    let outcome = sandbox.run(&format!("pmo score --refs ref --json {options} hyp"));
    assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    let found: Vec<f64> = outcome
        .json()
        .as_object()
        .unwrap()
        .values()
        .map(|entry| 100.0 * number(&entry["score"]))
        .collect();
    assert!(found.len() == expected.len(), "{options}: {found:?}");
    assert!(
        found
            .iter()
            .zip(expected)
            .all(|(a, b)| (a - b).abs() < 1e-6),
        "{options}: {found:?}"
    );
}

#[test]
fn one_switch_gives_sacrebleus_three_scores() {
    let sandbox = raw_text();
    assert_scores(
        &sandbox,
        "--sacrebleu --metrics bleu,chrf,ter",
        &[36.711622, 71.850397, 23.809524],
    );
    assert_scores(
        &sandbox,
        "--sacrebleu --tokenize none --metrics bleu,ter",
        &[28.485800, 23.809524],
    );
    assert_scores(
        &sandbox,
        "--sacrebleu --metrics bleu:case=lc,ter:case=mixed",
        &[64.711879, 42.857143],
    );
    let printed = sandbox
        .run("pmo score --refs ref --sacrebleu --sentence hyp")
        .ok()
        .stdout;
    let sentences: Vec<String> = printed
        .lines()
        .skip(1)
        .map(|line| format!("{:.6}", 100.0 * line.parse::<f64>().unwrap()))
        .collect();
    assert_eq!(sentences, ["23.875171", "61.047358", "25.848658"]);

    // No 3-gram matches, so only smoothing gives this corpus a score.
    sandbox
        .run("sed -i 1,2d ref; echo 'Her brother has bees near the chapel!' > hyp")
        .ok();
    assert_scores(&sandbox, "--sacrebleu", &[13.134549]);
    assert_scores(&sandbox, "--tokenize 13a", &[0.0]);
}

#[test]
fn a_metrics_own_settings_overrule_the_options_and_show_in_its_signature() {
    let sandbox = raw_text();
    assert_scores(
        &sandbox,
        "--tokenize 13a --metrics bleu,ter:case=lc:tok=space",
        &[36.711622, 23.809524],
    );
    assert_scores(
        &sandbox,
        "--lowercase --metrics bleu:tok=13a:case=mixed,bleu:tok=13a",
        &[36.711622, 64.711879],
    );
    let printed = sandbox
        .run("pmo score --refs ref --tokenize 13a --metrics ter:case=lc:tok=none hyp")
        .ok()
        .stdout;
    assert!(
        printed.contains("ter|case:lc|tok:none|nrefs:1"),
        "{printed}"
    );
    sandbox
        .run("pmo score --refs ref --metrics ter:tk=none hyp")
        .refused(&["did you mean `tok`"]);
    sandbox
        .run("pmo score --refs ref --metrics ter:tok=13 hyp")
        .refused(&["did you mean `13a`"]);
}

#[test]
fn an_external_metric_gets_the_text_of_its_own_settings() {
    let sandbox = raw_text();
    sandbox.script(
        "capitals",
        r#"while read -r line; do [ -z "$line" ] ||
            { [[ $line == *[[:upper:]]* ]] && echo 1 || echo 0; }; done"#,
    );
    assert_scores(
        &sandbox,
        "--external c=./capitals --metrics c,c:case=lc",
        &[100.0, 0.0],
    );
}

#[test]
fn a_run_keeps_the_switch_and_cannot_gain_it() {
    let sandbox = raw_text();
    sandbox
        .run(
            r#"awk '{ print NR - 1, "|||", $0, "||| 0" }' hyp > list;
        awk '{ print NR - 1, "|||", $0, "||| 1" }' ref >> list"#,
        )
        .ok();
    let learn =
        "pmo rerank --nbest list --refs ref --metrics bleu,ter --folds 0 --decodes 1 --working-dir";
    sandbox
        .run(&format!(
            "{learn} work --sacrebleu && pmo rerank --working-dir work --continue --decodes 2 \
             --folds 0"
        ))
        .ok();
    let scores = sandbox.scores("work");
    assert!((scores[0][0] - 0.36711622).abs() < 1e-8, "{scores:?}");
    assert!(scores[0][1] == 5.0 / 21.0, "{scores:?}");
    assert!(scores[1] == [1.0, 0.0], "{scores:?}");
    sandbox.run(&format!("{learn} plain --tokenize 13a")).ok();
    sandbox
        .run(&format!("{learn} plain --continue --sacrebleu"))
        .refused(&["cannot continue", "sacrebleu"]);
}

#[test]
fn a_setting_may_have_an_exponent() {
    let scores = raw_text()
        .run("pmo score --refs ref --metrics chrf:beta=1e+1,chrf:beta=10 --json hyp")
        .json();
    assert_eq!(scores["chrf:beta=1e+1"], scores["chrf:beta=10"]);
}
