//! Merged lists, plain text, string ids, and the JSON of `pmo rerank --apply`.

use crate::rerank::{Entry, JSON_LINES, LEARN, entries, lists};
use crate::support::Sandbox;
use serde_json::{Value, json};
use std::collections::BTreeSet;

const APPLY: &str = "pmo rerank --apply work --nbest";

fn learn(lists: &str) -> String {
    format!("{} --folds 0", LEARN.replace("dev.list", lists))
}

fn feature_names(sandbox: &Sandbox) -> String {
    let weights: Value = serde_json::from_str(&sandbox.read("work/weights.json")).unwrap();
    weights["dense"]
        .as_object()
        .unwrap()
        .keys()
        .cloned()
        .collect::<Vec<_>>()
        .join(" ")
}

/// A file of plain text from each of three systems, the last of which is always right.
fn systems() -> Sandbox {
    let sandbox = lists(JSON_LINES);
    for (set, seed) in [("dev", 1), ("test", 2)] {
        for (system, errors) in [("beam", 3), ("llm", 2), ("online", 0)] {
            let own = entries(30, seed)
                .1
                .into_iter()
                .filter(|entry| entry.errors == errors);
            sandbox.write(
                &format!("{set}.{system}.txt"),
                own.map(|entry| entry.text + "\n").collect::<String>(),
            );
        }
    }
    sandbox
}

#[test]
fn each_system_gets_a_feature_and_is_found_again_by_its_name() {
    let sandbox = systems();
    sandbox
        .run(&learn("dev.*.txt"))
        .refused(&["--lines-per-sentence"]);
    sandbox.run(&learn("dev.*.txt --lines-per-sentence 1")).ok();
    assert_eq!(
        feature_names(&sandbox),
        "pmo:origin:beam pmo:origin:llm pmo:origin:online pmo:characters pmo:consensus:chrf"
    );
    let apply = |lists: &str| sandbox.run(&format!("{APPLY} {lists} --lines-per-sentence 1"));
    let shuffled = apply("test.online.txt test.beam.txt test.llm.txt").ok();
    assert_eq!(
        (shuffled.stdout, shuffled.stderr),
        (sandbox.read("test.ref"), String::new())
    );
    let first = &apply("test.*.txt --json").json_lines()[0];
    assert_eq!(
        (&first["origin"], &first["position"]),
        (&json!("online"), &json!(0))
    );

    sandbox
        .run("cp test.beam.txt a; cp test.llm.txt b; cp test.online.txt c; cp b test.other")
        .ok();
    apply("a b c").refused(&["(a, b, c)", "(beam, llm, online)", "--waive list-names"]);
    assert_eq!(
        apply("a b c --waive list-names").ok().stdout,
        sandbox.read("test.ref")
    );
    apply("a b").refused(&["3 lists (beam, llm, online)", "2 lists"]);
    apply("a b b").refused(&["named twice"]);
    sandbox
        .run("sed -i 7d b; mv test.llm.txt test.new.txt")
        .ok();
    apply("a b c --waive list-names").refused(&["29 lines"]);
    apply("test.*.txt").refused(&["(beam, new, online)"]);
}

#[test]
fn lists_of_different_dialects_share_the_features_of_one_name() {
    let sandbox = systems();
    for (set, seed) in [("dev", 1), ("test", 2)] {
        let (even, odd): (Vec<Entry>, Vec<Entry>) = entries(30, seed)
            .1
            .into_iter()
            .partition(|entry| (entry.errors + entry.id) % 2 == 0);
        let moses = |e: &Entry| {
            format!(
                "{} ||| {} ||| tm= {} -{} ||| 0\n",
                e.id, e.text, e.noise, e.errors
            )
        };
        let record = |e: &Entry| {
            let features = json!({ "tm": [e.noise, -(e.errors as f64)], "own": e.noise });
            json!({ "id": format!("s{}", e.id), "text": e.text, "features": features }).to_string()
                + "\n"
        };
        sandbox.write(
            &format!("{set}.moses"),
            even.iter().map(moses).collect::<String>(),
        );
        sandbox.write(
            &format!("{set}.jsonl"),
            odd.iter().map(record).collect::<String>(),
        );
    }
    sandbox.run(&learn("dev.moses --nbest dev.jsonl")).ok();
    assert_eq!(
        feature_names(&sandbox),
        "own pmo:origin:jsonl pmo:origin:moses tm_0 tm_1 pmo:characters pmo:consensus:chrf"
    );
    assert_eq!(
        sandbox
            .run(&format!("{APPLY} test.moses test.jsonl"))
            .ok()
            .stdout,
        sandbox.read("test.ref")
    );
    sandbox
        .run(&format!(
            "sed -i '61,$d' test.moses; {APPLY} test.moses test.jsonl"
        ))
        .refused(&["test.moses stops after 20"]);
    let mixed = sandbox
        .run("pmo mbr --nbest test.jsonl test.llm.txt --lines-per-sentence 1 --json --top 9")
        .json_lines();
    assert_eq!(
        (&mixed[29]["id"], mixed[29]["top"].as_array().unwrap().len()),
        (&json!("s29"), 4)
    );
}

#[test]
fn plain_text_is_the_same_list_however_it_is_saved() {
    let options = "--add-feature characters,rank";
    let of_json = lists(|e| {
        json!({ "id": e.id, "text": if e.errors == 5 { "" } else { &e.text } }).to_string()
    });
    of_json
        .run(&format!("{} {options}", learn("dev.list")))
        .ok();
    let expected = of_json.run(&format!("{APPLY} test.list")).ok().stdout;
    let sandbox = lists(|e| {
        if e.errors == 5 {
            "\r".to_owned()
        } else {
            format!("{}\r", e.text)
        }
    });
    sandbox
        .run(r"sed -i '1s/^/\xef\xbb\xbf/' *.list; printf '\n \n' | tee -a *.list")
        .ok();
    sandbox
        .run(&learn(&format!(
            "dev.list --lines-per-sentence 5 {options}"
        )))
        .refused(&["more than the 150 lines"]);
    sandbox
        .run(&learn(&format!(
            "dev.list --lines-per-sentence 7 {options}"
        )))
        .refused(&["182 lines, too few"]);
    sandbox
        .run(&learn(&format!(
            "dev.list --lines-per-sentence 6 {options}"
        )))
        .ok();
    assert_eq!(
        sandbox.read("work/weights.json"),
        of_json.read("work/weights.json")
    );
    assert_eq!(
        sandbox
            .run(&format!(
                "gzip < test.list | {APPLY} - --lines-per-sentence 6"
            ))
            .ok()
            .stdout,
        expected
    );
    sandbox
        .run(&format!(
            "sed 3,5d test.list | {APPLY} - --lines-per-sentence 6"
        ))
        .refused(&["too few for sentence 29"]);
}

#[test]
fn plain_text_that_has_a_structure_is_refused() {
    let sandbox = Sandbox::new();
    let mbr = "pmo mbr --nbest list --lines-per-sentence 2";
    for (line, words) in [
        ("0.5\ta dog barks", "columns"),
        (r#"{"text": "a dog"}"#, "without `id`"),
        (r#"["a", "b"]"#, "JSON"),
    ] {
        sandbox.write("list", format!("{line}\n").repeat(20));
        sandbox.run(mbr).refused(&[words]);
        assert_eq!(
            sandbox
                .run(&format!("{mbr} --waive plain-list"))
                .ok()
                .stdout,
            format!("{line}\n").repeat(10)
        );
    }
}

#[test]
fn a_plain_test_list_has_a_length_of_its_own() {
    let sandbox = lists(|e| e.text.replace(" x", ""));
    sandbox.run("sed -i 6~6d test.list").ok();
    let learn = learn(
        "dev.list --lines-per-sentence 6 --add-feature length --test-nbest test.list --test-refs \
         test.ref",
    );
    let stderr = sandbox.run(&learn).ok().stderr;
    assert!(
        stderr.contains("5 line(s) for each of its 30 sentences"),
        "{stderr}"
    );
    assert_eq!(
        sandbox.read("work/test.out"),
        sandbox
            .run(&format!("{APPLY} test.list --lines-per-sentence 5"))
            .ok()
            .stdout
    );
    sandbox
        .run(&format!("rm -r work; sed -i 1d test.list; {learn}"))
        .refused(&["149 lines"]);
}

#[test]
fn a_blank_last_reference_is_a_sentence_if_the_list_translates_it() {
    let sandbox = lists(JSON_LINES);
    sandbox.run("sed -i '$s/.*//' dev.ref test.ref").ok();
    let scored = sandbox
        .run("pmo score --nbest --refs dev.ref --json dev.list")
        .json();
    for source in [
        "",
        "--source dev.ref --test-source test.ref --waive source-as-references",
    ] {
        sandbox
            .run(&format!(
                "rm -rf work; {} --test-nbest test.list --test-refs test.ref {source}",
                learn("dev.list")
            ))
            .ok();
        assert_eq!(json!(sandbox.scores("work")[0][0]), scored["bleu"]["score"]);
        assert_eq!(sandbox.read("work/test.out").lines().count(), 30);
    }
}

#[test]
fn string_ids_are_sentences_in_the_order_of_their_first_lines() {
    let numbered = lists(JSON_LINES);
    let sandbox = lists(|e| {
        JSON_LINES(e).replacen(&format!(":{}", e.id), &format!(":\"doc:{}\"", 99 - e.id), 1)
    });
    numbered.run(&learn("dev.list")).ok();
    sandbox.run(&learn("dev.list")).ok();
    assert_eq!(
        sandbox.read("work/weights.json"),
        numbered.read("work/weights.json")
    );
    assert_eq!(
        sandbox
            .run(&format!("{APPLY} test.list --json"))
            .json_lines()[2]["id"],
        "doc:97"
    );
    sandbox
        .run(&format!(
            "sed 9s/doc:98/doc:99/ test.list | {APPLY} - --json"
        ))
        .refused(&["`doc:99` comes again"]);
    sandbox
        .run("rm -r work; sed 9s/doc/dok/ dev.list > typo; tac dev.list > reversed")
        .ok();
    sandbox
        .run(&learn("typo"))
        .refused(&["more ids than the 30"]);
    sandbox
        .run(&learn("dev.list reversed"))
        .refused(&["`doc:70` where", "same order"]);
}

#[test]
fn json_gives_the_text_as_it_came_and_the_runners_up() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "weights",
        json!({ "format": 1, "dense": { "a": 2 }, "sparse": {} }).to_string(),
    );
    let record = |(id, text, a): (usize, &str, f64)| {
        json!({ "id": id, "text": text, "features": { "a": a } }).to_string() + "\n"
    };
    sandbox.write(
        "list",
        [
            (0, "x", 1.0),
            (0, " Dear\tAda,\r\n\"hi\" ", 1.5),
            (0, "z", 1.0),
            (2, "y", 0.0),
        ]
        .map(record)
        .concat(),
    );
    let apply = |options: &str| {
        sandbox.run(&format!(
            "pmo rerank --apply weights --nbest list --json {options}"
        ))
    };
    let expected = [
        json!({ "id": 0, "position": 1, "score": 3.0, "text": " Dear\tAda,\r\n\"hi\" " }),
        json!({ "id": 1, "position": null, "score": null, "text": "" }),
        json!({ "id": 2, "position": 0, "score": 0.0, "text": "y" }),
    ];
    assert_eq!(apply("").json_lines(), expected);
    let top = apply("--top 2").json_lines();
    assert_eq!(
        (&top[0]["top"][1], &top[1]["top"]),
        (
            &json!({ "position": 0, "score": 2.0, "text": "x" }),
            &json!([])
        )
    );
}

#[test]
fn the_runners_up_are_read_back_as_a_list() {
    let sandbox = lists(JSON_LINES);
    let top = |list: &str| {
        sandbox
            .run(&format!("pmo mbr --nbest {list} --json --top 6"))
            .ok()
    };
    sandbox.write("top", top("test.list").stdout);
    let texts = |list: &str| -> Vec<BTreeSet<String>> {
        let of_sentence = |line: &Value| {
            line["top"]
                .as_array()
                .unwrap()
                .iter()
                .map(|own| own["text"].to_string())
                .collect()
        };
        top(list).json_lines().iter().map(of_sentence).collect()
    };
    assert_eq!(texts("top"), texts("test.list"));
}

#[test]
fn a_name_that_is_part_of_another_still_finds_its_list() {
    let sandbox = systems();
    sandbox
        .run("for set in dev test; do mv $set.online.txt $set.llm-big.txt; done")
        .ok();
    sandbox
        .run(&learn("dev.llm.txt dev.llm-big.txt --lines-per-sentence 1"))
        .ok();
    let applied = sandbox
        .run(&format!(
            "{APPLY} test.llm-big.txt test.llm.txt --lines-per-sentence 1"
        ))
        .ok();
    assert_eq!(
        (applied.stdout, applied.stderr),
        (sandbox.read("test.ref"), String::new())
    );
}

#[test]
fn a_merged_list_that_lacks_a_feature_does_not_win_by_its_zero() {
    let sandbox = lists(JSON_LINES);
    let split = r#"for set in dev test; do
        sed -n 1~2p $set.list > $set.odd; sed -n 2~2p $set.list > $set.even; done
                   mkdir lost; cp test.odd lost;
                     sed 's/,"features".*/}/' test.even > lost/test.even"#;
    sandbox
        .run(&format!(
            "{split} && {} && {APPLY} test.odd test.even",
            learn("dev.odd dev.even")
        ))
        .ok();
    for weights in ["work", "work/weights.json"] {
        sandbox
            .run(&format!("pmo rerank --apply {weights} --nbest lost/*"))
            .refused(&["`even` lacks features", "a, b"]);
    }
    let tested =
        "pmo rerank --continue --working-dir work --test-nbest lost/* --test-refs test.ref";
    sandbox.run(tested).refused(&["`even` lacks features"]);
    sandbox
        .run("pmo mbr --nbest lost/* --weight-by a")
        .refused(&["lacks the feature `a`"]);
    sandbox.write("scored", "0 ||| a b ||| lp= -20 ||| -20\n");
    sandbox
        .run("echo c > plain; pmo mbr --nbest scored plain --lines-per-sentence 1 --weight-by lp")
        .refused(&["plain lacks"]);
}

#[test]
fn a_program_gets_what_it_got_in_learning_and_a_change_to_it_is_refused() {
    let sandbox = lists(JSON_LINES);
    sandbox.script(
        "qe",
        r#"while read -r line; do [ -z "$line" ] || echo $(( ${#line} % 7 )); done"#,
    );
    sandbox
        .run(&format!(
            "{} --external qe=./qe --add-feature qe",
            learn("dev.list")
        ))
        .ok();
    let apply = format!("{APPLY} test.list --json");
    let plain = sandbox.run(&apply).ok();
    assert_eq!(
        sandbox
            .run(&format!("{apply} --source test.ref"))
            .ok()
            .stdout,
        plain.stdout
    );
    assert!(!plain.stderr.contains("has changed"));
    sandbox
        .run(&format!("sed -i s/7/5/ qe && {apply}"))
        .refused(&["`qe` has changed", "--waive changed-program"]);
    sandbox
        .run(&format!("{apply} --external qe=./qe --external QE=cat"))
        .refused(&["two commands"]);
}

#[test]
fn weights_record_the_formula_of_a_feature() {
    let sandbox = lists(JSON_LINES);
    sandbox.script(
        "counts",
        r#"while read -r line; do [ -z "$line" ] || echo $(( ${#line} % 7 )) 7; done"#,
    );
    let feature =
        "--external f=./counts --external-score 'f(part,all)=part/all' --add-feature consensus:f";
    sandbox
        .run(&format!("{} {feature}", learn("dev.list")))
        .ok();
    let of_file = sandbox
        .run("pmo rerank --apply work/weights.json --nbest test.list --json --external f=./counts");
    assert_eq!(
        of_file.ok().stdout,
        sandbox
            .run(&format!("{APPLY} test.list --json"))
            .ok()
            .stdout
    );
}

#[test]
fn a_consensus_warns_of_text_that_does_not_suit_its_metric() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "zh",
        "我们明天早上去北京看朋友。\n我们明天上午到北京见朋友。\n".repeat(4),
    );
    let mbr = |options: &str| {
        sandbox
            .run(&format!(
                "pmo mbr --nbest zh --lines-per-sentence 2 {options}"
            ))
            .ok()
            .stderr
    };
    assert!(mbr("--metric bleu").contains("--tokenize zh"));
    assert_eq!(
        mbr("--metric bleu --tokenize zh") + &mbr("--metric chrf"),
        ""
    );
}
