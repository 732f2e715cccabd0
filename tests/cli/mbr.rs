//! `pmo mbr`.

use crate::peers::{ask, number, python};
use crate::rerank::{JSON_LINES, LEARN, entries, lists};
use crate::support::{Sandbox, outside_data};
use serde_json::{Value, json};

/// Each sentence's scores, by position.
pub fn scores(sandbox: &Sandbox, options: &str) -> Vec<Vec<f64>> {
    let by_position = |mut sentence: Value| {
        let top = sentence["top"].as_array_mut().unwrap();
        top.sort_by_key(|hypothesis| hypothesis["position"].as_u64());
        top.iter()
            .map(|hypothesis| number(&hypothesis["score"]))
            .collect()
    };
    sandbox
        .run(&format!("pmo mbr --json --top 1000 {options}"))
        .json_lines()
        .into_iter()
        .map(by_position)
        .collect()
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64]) {
    let are_close = found
        .iter()
        .zip(expected)
        .all(|(a, b)| (a - b).abs() < 1e-9);
    assert!(are_close, "{found:?} {expected:?}");
    assert!(found.len() == expected.len(), "{found:?} {expected:?}");
}

#[test]
#[ignore = "needs PMO_TEST_DATA and PMO_TEST_PYTHON"]
fn scores_and_picks_equal_those_of_fastchrf() {
    let sandbox = Sandbox::new();
    let list = outside_data("lists/ted-en-de/test.jsonl.gz");
    let records = sandbox
        .run(&format!("zcat '{}' | tee list", list.display()))
        .json_lines();
    let sentences: Vec<Vec<&Value>> = records
        .chunk_by(|a, b| a["id"] == b["id"])
        .map(|own| own.iter().map(|record| &record["text"]).collect())
        .collect();
    for (aggregate, option) in [(false, ""), (true, "--aggregate")] {
        let questions: Vec<Value> = sentences
            .iter()
            .map(|texts| json!({ "hypotheses": texts, "aggregate": aggregate }))
            .collect();
        let theirs: Vec<Vec<f64>> = serde_json::from_value(
            ask(python("peers.py"), &sandbox, "consensus", &questions).into(),
        )
        .unwrap();
        assert_close(
            &scores(&sandbox, &format!("--nbest list {option}")).concat(),
            &theirs.concat(),
        );
        let picks = sandbox
            .run(&format!("pmo mbr --nbest list --json {option}"))
            .json_lines();
        for ((pick, scores), texts) in picks.iter().zip(&theirs).zip(&sentences) {
            let best = (0..scores.len())
                .find(|&at| scores.iter().all(|other| *other <= scores[at] + 1e-12))
                .unwrap();
            assert_eq!(
                (&pick["position"], &pick["text"]),
                (&json!(best), texts[best])
            );
        }
    }
}

const SAMPLES: &str = "0 ||| a b c d ||| lm= 0 ||| -3\n0 ||| a b x y ||| lm= -1 ||| -2\n0 ||| a b \
                       x y ||| lm= -2 ||| -1\n";

#[test]
fn repeats_count_and_an_error_rate_is_minimised() {
    let sandbox = Sandbox::new();
    sandbox.write("list", SAMPLES);
    assert_close(
        &scores(&sandbox, "--nbest list --metric wer")[0],
        &[1.0 / 3.0, 0.5 / 3.0, 0.5 / 3.0],
    );
    for metric in ["wer", "chrf", "bleu", "0.5*ter+0.5*chrf++"] {
        let pick = sandbox
            .run(&format!("pmo mbr --nbest list --metric '{metric}' --json"))
            .json();
        assert_eq!(
            (&pick["id"], &pick["position"], &pick["text"]),
            (&json!(0), &json!(1), &json!("a b x y"))
        );
    }
    sandbox
        .run("pmo mbr --nbest list --metric chrf,bleu")
        .refused(&["one metric"]);
    sandbox
        .run("pmo mbr --nbest list --metric m2")
        .refused(&["one hypothesis against another"]);
    sandbox
        .run("pmo mbr --nbest list --metric ter --aggregate")
        .refused(&["cannot be aggregated"]);
}

#[test]
fn hypotheses_can_count_by_their_probability() {
    let sandbox = Sandbox::new();
    sandbox.write("list", SAMPLES);
    sandbox.write("costs", "0\n1\n2\n");
    for (options, logits) in [
        ("--weight-by LM", [0.0, -1.0, -2.0_f64]),
        ("--weight-by total --temperature 2", [-1.5, -1.0, -0.5]),
        (
            "--weight-by cost --feature-file cost=costs --temperature -1",
            [0.0, -1.0, -2.0],
        ),
    ] {
        let first = logits[0].exp() / logits.iter().map(|logit| logit.exp()).sum::<f64>();
        let found = scores(&sandbox, &format!("--nbest list --metric wer {options}"));
        assert_close(&found[0], &[0.5 * (1.0 - first), 0.5 * first, 0.5 * first]);
    }
    sandbox
        .run("pmo mbr --nbest list --weight-by lmm")
        .refused(&["no feature `lmm`", "did you mean `lm`"]);
    sandbox
        .run("pmo mbr --nbest costs --lines-per-sentence 3 --weight-by total")
        .refused(&["line 1", "no total"]);
}

#[test]
fn pruning_equals_mbr_on_the_rerankers_best() {
    let sandbox = lists(JSON_LINES);
    sandbox
        .run(&format!("{LEARN} --folds 0 --add-feature characters"))
        .ok();
    let mut pruned = String::new();
    for mut sentence in sandbox
        .run("pmo rerank --apply work --nbest test.list --json --top 3")
        .json_lines()
    {
        let top = sentence["top"].as_array_mut().unwrap();
        top.sort_by_key(|hypothesis| hypothesis["position"].as_u64());
        top.iter().for_each(|hypothesis| {
            pruned += &format!("{}\n", hypothesis["text"].as_str().unwrap())
        });
    }
    sandbox.write("pruned", pruned);
    let mbr = |options: &str| sandbox.run(&format!("pmo mbr {options}")).ok().stdout;
    let expected = mbr("--nbest pruned --lines-per-sentence 3");
    assert_eq!(
        mbr("--nbest test.list --keep 3 --prune-with work"),
        expected
    );
    assert_ne!(mbr("--nbest test.list"), expected);
    let first_best: String = entries(30, 2)
        .1
        .iter()
        .step_by(6)
        .map(|entry| format!("{}\n", entry.text))
        .collect();
    assert_eq!(mbr("--nbest test.list --keep 1"), first_best);
}

#[test]
fn an_external_utility_gets_each_distinct_pair_once() {
    let sandbox = Sandbox::new();
    sandbox.write("list", SAMPLES);
    sandbox.write("source", "quelle\n");
    sandbox.script(
        "utility",
        r#"while read -r line; do case $line in "") continue;;
            *'"hypothesis":"a b c d"'*'["a b x y"]'*) echo 0.9;; *) echo 0.3;; esac
           echo "$line" >> asked; done"#,
    );
    let found = scores(
        &sandbox,
        "--nbest list --source source --external u=./utility --metric u",
    );
    assert_close(&found[0], &[0.7, 0.3, 0.3]);
    assert_eq!(sandbox.read("asked").matches("quelle").count(), 4);
}

#[test]
fn a_list_too_long_for_pairs_is_aggregated() {
    let sandbox = Sandbox::new();
    let mbr = "seq 20001 | pmo mbr --nbest - --lines-per-sentence 20001";
    sandbox.run(mbr).refused(&["20001 distinct", "--aggregate"]);
    assert_eq!(
        sandbox
            .run(&format!("{mbr} --aggregate"))
            .ok()
            .stdout
            .lines()
            .count(),
        1
    );
}

#[test]
fn threads_change_no_byte() {
    let sandbox = Sandbox::with_small_example(12);
    let mbr = |threads| {
        sandbox
            .run(&format!(
                "pmo mbr --nbest pool.nbest.gz --json --top 3 --threads {threads}"
            ))
            .ok()
            .stdout
    };
    assert_eq!((mbr(1).lines().count(), mbr(1)), (12, mbr(3)));
}
