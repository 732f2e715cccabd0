//! What keeps the numbers and ids of a list from giving a wrong result.

use crate::peers::number;
use crate::rerank::{Entry, JSON_LINES, LEARN, lists};
use crate::support::Sandbox;
use serde_json::{Value, json};

const APPLY: &str = "pmo rerank --apply work --nbest";

fn learn(options: &str) -> String {
    format!("rm -rf work; {LEARN} --folds 0 {options}")
}

fn with_metrics(metrics: impl Fn(&Entry) -> Value) -> Sandbox {
    lists(|e| {
        json!({ "id": e.id, "text": e.text, "features": { "a": e.signal }, "metrics": metrics(e) })
            .to_string()
    })
}

#[test]
fn a_line_that_lacks_a_score_is_refused_wherever_it_is_read() {
    let sandbox = lists(JSON_LINES);
    sandbox
        .run(&format!(
            r#"{}; sed '9s/"a":[^,]*,//' test.list > holes"#,
            learn("")
        ))
        .ok();
    sandbox.write(
        "by-hand",
        r#"{"format": 1, "dense": {"a": 1}, "sparse": {}}"#,
    );
    for command in [
        "pmo rerank --apply work --nbest holes",
        "pmo rerank --apply work/weights.json --nbest holes",
        "pmo rerank --apply by-hand --nbest holes",
        "pmo mbr --prune-with work --keep 2 --nbest holes",
        "pmo rerank --continue --working-dir work --test-nbest holes --test-refs test.ref",
        "pmo rerank --nbest holes --refs test.ref --working-dir other",
    ] {
        let refusal =
            sandbox
                .run(command)
                .refused(&["holes: line 9", "`a`", "--waive absent-feature"]);
        assert_eq!(refusal.stdout, "", "{command}");
    }
    let as_zero = sandbox
        .run(&format!(
            r#"sed '9s/"a":[^,]*/"a":0/' test.list | {APPLY} -"#
        ))
        .ok()
        .stdout;
    assert_eq!(
        sandbox
            .run(&format!("{APPLY} holes --waive absent-feature"))
            .ok()
            .stdout,
        as_zero
    );
}

#[test]
fn a_new_list_may_lack_an_indicator_but_no_score() {
    let sandbox = lists(|e| {
        let features = json!({ "a": e.signal, format!("sys_{}", e.errors): 1 });
        json!({ "id": e.id, "text": e.text, "features": features }).to_string()
    });
    sandbox
        .run(&format!(
            r#"{}; grep -v sys_0 test.list > fewer; sed 's/"a":[^,]*,//' test.list > bare"#,
            learn("")
        ))
        .ok();
    sandbox.write(
        "by-hand",
        r#"{"format": 1, "dense": {"a": 1, "sys_0": 1, "sys_1": 1}, "sparse": {}}"#,
    );
    for weights in ["work", "by-hand"] {
        assert_eq!(
            sandbox
                .run(&format!("pmo rerank --apply {weights} --nbest fewer"))
                .ok()
                .stderr,
            ""
        );
        let refusal = sandbox
            .run(&format!("pmo rerank --apply {weights} --nbest bare"))
            .refused(&["lacks features", ": a\n"]);
        assert_eq!(refusal.stdout, "");
    }
    sandbox
        .run(&learn("--test-nbest bare --test-refs test.ref"))
        .refused(&["lacks features", ": a\n"]);
}

#[test]
fn a_list_that_leaves_out_zeros_still_needs_the_features_of_every_line() {
    let sandbox = lists(|e| {
        format!(
            "{} ||| {} ||| a={} b={} ||| 0",
            e.id,
            e.text,
            e.signal - 9.0,
            e.noise
        )
    });
    sandbox.run(&learn("")).ok();
    sandbox
        .run(&format!("sed '9s/a=[^ ]*//' test.list | {APPLY} -"))
        .ok();
    sandbox
        .run(&format!("sed 's/a=[^ ]*//' test.list | {APPLY} -"))
        .refused(&["lacks features", ": a\n"]);
    sandbox.write(
        "by-hand",
        r#"{"format": 1, "dense": {"a": 1, "oov": -1}, "sparse": {}}"#,
    );
    let stderr = sandbox
        .run("pmo rerank --apply by-hand --nbest test.list")
        .ok()
        .stderr;
    assert!(
        stderr.contains("count as 0 on every line: oov\n"),
        "{stderr}"
    );
}

#[test]
fn a_merged_list_may_not_gain_a_feature_that_it_was_learned_without() {
    let sandbox = lists(JSON_LINES);
    let split = r#"for set in dev test; do
        sed -n 1~2p $set.list > $set.odd; sed -n 2~2p $set.list > $set.even; done
                   sed -i 's/"a":[^,]*,//' dev.even"#;
    sandbox
        .run(&format!(
            "{split}; {}",
            learn("").replace("dev.list", "dev.odd dev.even")
        ))
        .ok();
    sandbox
        .run(&format!("{APPLY} test.odd test.even"))
        .refused(&["`even` has features", "--waive unexpected-feature"]);
}

#[test]
fn a_metric_far_outside_its_range_needs_a_declaration_in_every_command() {
    let sandbox = with_metrics(|e| json!({ "faults": 4 * e.errors }));
    sandbox.script(
        "seven",
        r#"while read -r line; do [ -z "$line" ] || echo $(( 7 + ${#line} % 2 )); done"#,
    );
    for command in [
        learn("--metrics faults@,bleu"),
        learn("--metrics bleu,seven@ --external seven=./seven"),
        "pmo score --nbest dev.list --metrics faults@".to_owned(),
        "pmo mbr --nbest dev.list --metric seven@ --external seven=./seven".to_owned(),
    ] {
        for settings in ["", ":better=lower"] {
            sandbox
                .run(&command.replace('@', settings))
                .refused(&["far outside its range", ":better=lower:min=0:max=25"]);
        }
        sandbox
            .run(&command.replace('@', ":better=lower:max=20"))
            .ok();
    }
}

#[test]
fn an_error_score_needs_a_direction_where_that_decides() {
    let sandbox = with_metrics(|e| json!({ "mqm": e.errors as f64 / 5.0 }));
    sandbox
        .run(&learn("--metrics mqm"))
        .refused(&["`mqm`", "no direction"]);
    sandbox
        .run("pmo score --nbest dev.list --refs dev.ref --metrics 0.5*mqm+0.5*bleu")
        .refused(&["no direction"]);
    let mean = number(
        &sandbox
            .run("pmo score --nbest dev.list --metrics MQM --json")
            .json()["MQM"]["score"],
    );
    assert!((mean - 0.5).abs() < 1e-12, "{mean}");
    sandbox.run(&learn("--metrics bleu")).ok();
    sandbox
        .run("pmo rerank --continue --working-dir work --add-metric mqm")
        .refused(&["no direction"]);
    sandbox.run(&learn("--metrics MQM:better=lower")).ok();
    assert_eq!(
        sandbox.run("pmo frontier work --json").json()["metrics"],
        json!(["MQM:better=lower"])
    );
}

#[test]
fn a_constant_metric_is_named_and_may_not_come_first() {
    let sandbox = with_metrics(|e| json!({ "qe": e.id as f64 / 30.0 }));
    sandbox
        .run(&learn("--metrics qe,bleu"))
        .refused(&["`qe` is constant", "--waive constant-metric"]);
    let stderr = sandbox.run(&learn("--metrics bleu,qe")).ok().stderr;
    assert!(stderr.contains("`qe` is constant"), "{stderr}");
}

#[test]
fn the_first_line_is_blamed_for_its_own_faults_and_binds_no_other() {
    let sandbox = with_metrics(|e| json!({ "qe": e.noise / 2.0 }));
    let edited = |edit: &str, metrics: &str| {
        sandbox.run(&format!(
            "sed '{edit}' dev.list > edited; {}",
            learn(metrics).replace("dev.list", "edited")
        ))
    };
    edited(r#"1s/"a":[^}]*/"a":NaN/"#, "--metrics bleu,qe").refused(&["line 1", "NaN"]);
    edited(r#"s/"a":[^}]*/"a":NaN/"#, "--metrics bleu,qe").refused(&["line 1", "NaN"]);
    edited("1s/qe/other/", "--metrics bleu,qe").refused(&["line 1", "`qe` has no value"]);
    edited(r#"1s/"qe"/"human":1,&/"#, "--metrics bleu,qe").ok();
    sandbox
        .run("cat dev.list | pmo score --nbest --metrics qe")
        .refused(&["not a pipe"]);
}

/// The same three hypotheses and probabilities as Moses, fairseq, Sockeye and Nematus write them.
fn in_every_unit() -> Sandbox {
    let sandbox = Sandbox::new();
    let texts = ["a b c d", "a b x y", "a z x y"];
    let costs = [0.5, 1.0, 2.5];
    let lines = |line: &dyn Fn(&str, f64) -> String| {
        texts
            .iter()
            .zip(costs)
            .map(|(text, cost)| line(text, cost) + "\n")
            .collect::<String>()
    };
    sandbox.write(
        "moses",
        lines(&|text, cost| format!("0 ||| {text} ||| score= -{cost} ||| -{cost}")),
    );
    sandbox.write(
        "fairseq",
        lines(&|text, cost| format!("H-0\t{}\t{text}", -cost / std::f64::consts::LN_2)),
    );
    sandbox.write(
        "nematus",
        lines(&|text, cost| format!("0 ||| {text} ||| {cost}")),
    );
    sandbox.write(
        "nll",
        lines(&|text, cost| format!("0 ||| {text} ||| nll={cost}")),
    );
    sandbox.write(
        "sockeye",
        json!({ "sentence_id": 1, "translations": texts, "scores": costs }).to_string(),
    );
    sandbox
}

#[test]
fn the_format_says_whether_a_score_is_a_cost_and_what_its_base_is() {
    let sandbox = in_every_unit();
    let best = |options: &str| {
        number(
            &sandbox
                .run(&format!("pmo mbr --metric wer --json --nbest {options}"))
                .json()["score"],
        )
    };
    for temperature in ["", "--temperature 2"] {
        let expected = best(&format!("moses --weight-by score {temperature}"));
        for list in [
            "fairseq score",
            "fairseq total",
            "sockeye score",
            "sockeye total",
            "nematus unlabelled",
        ] {
            let found = best(&format!(
                "{} {temperature}",
                list.replace(' ', " --weight-by ")
            ));
            assert!(
                (found - expected).abs() < 1e-6,
                "{list} {temperature}: {found} for {expected}"
            );
        }
    }
    for options in [
        "fairseq --weight-by score --temperature 1.4427",
        "sockeye --weight-by score --temperature -1",
        "nll --weight-by nll --temperature -1",
        "fairseq sockeye --weight-by score",
    ] {
        assert!(
            (best(options) - best("moses --weight-by score")).abs() < 1e-5,
            "{options}"
        );
    }
    sandbox
        .run("pmo mbr --nbest nll --weight-by nll")
        .refused(&["as a cost does", "--temperature -1"]);
    // In one sentence a number may rise by chance, and in five it does not.
    sandbox
        .run("sed s/nll/qe/ nll > short; pmo mbr --nbest short --weight-by qe")
        .ok();
    sandbox
        .run("for id in 0 1 2 3 4; do sed s/^0/$id/ short; done | pmo mbr --nbest - --weight-by qe")
        .refused(&["as a cost does"]);
}

#[test]
fn weights_for_one_programs_score_suit_anothers() {
    let sandbox = in_every_unit();
    let learn = "echo a z x y > ref; pmo rerank --refs ref --folds 0 --metrics chrf --working-dir \
                 work --nbest";
    sandbox.run(&format!("{learn} fairseq")).ok();
    for list in ["fairseq", "sockeye"] {
        assert_eq!(
            sandbox
                .run(&format!(
                    "pmo rerank --apply work/weights.json --nbest {list}"
                ))
                .ok()
                .stdout,
            "a z x y\n"
        );
    }
    sandbox
        .run(&format!("rm -r work; {learn} fairseq sockeye"))
        .ok();
    let weights: Value = serde_json::from_str(&sandbox.read("work/weights.json")).unwrap();
    assert_eq!(weights["features"]["score_unit"], "natural-log");
}

#[test]
fn ids_that_would_shift_the_lines_are_refused() {
    let sandbox = Sandbox::new();
    let mbr = |ids: &[usize], options: &str| {
        sandbox.write(
            "list",
            ids.iter()
                .map(|id| format!("{id} ||| text {id}\n"))
                .collect::<String>(),
        );
        sandbox.run(&format!("pmo mbr --nbest list {options}"))
    };
    sandbox.write("three", "a\nb\nc\n");
    sandbox.write("padded", "a\nb\nc\n\n");
    for options in ["", "--source three", "--source padded"] {
        assert_eq!(
            mbr(&[1, 2, 3], options)
                .refused(&["no id 0", "count from 1"])
                .stdout,
            ""
        );
    }
    sandbox
        .run("pmo score --nbest list --refs padded")
        .refused(&["no id 0"]);
    sandbox
        .run("pmo rerank --nbest list --refs padded --add-feature length")
        .refused(&["no id 0"]);
    for options in ["--source three", "--waive missing-ids"] {
        assert_eq!(mbr(&[1, 2], options).ok().stdout, "\ntext 1\ntext 2\n");
    }
    mbr(&[0, 10, 20], "").refused(&["no entry for 18"]);
}

#[test]
fn string_ids_are_put_in_order_if_the_references_show_it_and_else_refused() {
    let sandbox = lists(|e| {
        JSON_LINES(e).replacen(&format!(":{}", e.id), &format!(":\"request-{}\"", e.id), 1)
    });
    sandbox
        .run(&learn("--test-nbest test.list --test-refs test.ref"))
        .ok();
    let expected = [
        sandbox.read("work/weights.json"),
        sandbox.read("work/test.out"),
    ];
    let score = "pmo score --nbest test.list --refs test.ref";
    let scored = sandbox.run(score).ok().stdout;
    sandbox
        .run(&format!("grep -v request-7 test.list | {APPLY} -"))
        .refused(&["skip 1 sentence"]);

    sandbox
        .run("for list in dev.list test.list; do LC_ALL=C sort -s -t, -k1,1 -o $list $list; done")
        .ok();
    sandbox
        .run(&learn("--test-nbest test.list --test-refs test.ref"))
        .ok();
    assert_eq!(
        [
            sandbox.read("work/weights.json"),
            sandbox.read("work/test.out")
        ],
        expected
    );
    assert_eq!(sandbox.run(score).ok().stdout, scored);
    sandbox
        .run(&format!("{APPLY} test.list"))
        .refused(&["`request-2` comes after", "--waive id-order"]);
    assert_eq!(
        sandbox
            .run(&format!("{APPLY} test.list --json"))
            .json_lines()[2]["id"],
        "request-10"
    );
}

#[test]
fn a_runaway_loses_wherever_a_choice_is_made() {
    // The longest hypothesis is the best, but for the first of each set.
    let sandbox = lists(|e| {
        let text = if (e.id, e.errors) == (1, 1) {
            format!("{} {}", e.text, "no ".repeat(6000))
        } else {
            e.text.replace(" x", "")
        };
        json!({ "id": e.id, "text": text }).to_string()
    });
    let stderr = sandbox
        .run(&learn(
            "--add-feature length --test-nbest test.list --test-refs test.ref",
        ))
        .ok()
        .stderr;
    assert!(
        stderr.contains("cannot be chosen; the first is at line 7"),
        "{stderr}"
    );
    assert_eq!(sandbox.read("work/test.out"), sandbox.read("test.ref"));
    assert_eq!(
        sandbox.run(&format!("{APPLY} test.list")).ok().stdout,
        sandbox.read("test.ref")
    );
    for options in [
        "--keep 1",
        "--keep 1 --prune-with work",
        "--metric ter",
        "--json --top 6",
    ] {
        let chosen = sandbox
            .run(&format!("pmo mbr --nbest test.list {options}"))
            .ok()
            .stdout;
        assert_eq!(chosen.lines().count(), 30, "{options}");
        assert!(!chosen.contains("no no"), "{options}");
    }
    // The baseline is what the system put first.
    let first_best = sandbox
        .run("pmo score --nbest test.list --refs test.ref --json")
        .json()["bleu"]["score"]
        .take();
    assert!(
        sandbox
            .run("pmo report work --json")
            .ok()
            .stdout
            .contains(&first_best.to_string())
    );
}
