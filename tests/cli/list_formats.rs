//! Lists as other programs write them. The sentences are model-written.

use crate::support::{Outcome, Sandbox};
use serde_json::{Value, json};

pub const REFERENCES: &str = "the baker opens her shop before the sun rises\ntwo foxes crossed \
                              the frozen lake last night\nour train was late because of the \
                              storm\n";

pub struct Hypothesis {
    pub id: usize,
    pub text: &'static str,
    /// Ranks a flawed hypothesis first.
    pub model: f64,
    /// Ranks the reference first.
    pub quality: f64,
}

pub fn hypotheses() -> Vec<Hypothesis> {
    let rows = [
        ("the baker opens his shop before the sun", -1.0, 0.5),
        ("the baker opens her shop before the sun rises", -2.0, 0.875),
        ("baker is opening before sunrise", -4.5, 0.25),
        ("two foxes crossed the cold lake tonight", -1.5, 0.375),
        ("two foxes crossed the frozen lake last night", -1.75, 0.75),
        ("foxes two on the lake", -3.0, 0.125),
        ("our train was late due to a storm", -0.5, 0.25),
        ("our train was late because of the storm", -2.5, 1.0),
        ("train late for storm", -2.75, 0.5),
    ];
    rows.into_iter()
        .zip(0..)
        .map(|((text, model, quality), at)| Hypothesis {
            id: at / 3,
            text,
            model,
            quality,
        })
        .collect()
}

pub fn lines(line: impl Fn(&Hypothesis) -> String) -> String {
    hypotheses()
        .iter()
        .map(|hypothesis| line(hypothesis) + "\n")
        .collect()
}

pub fn moses(h: &Hypothesis) -> String {
    format!(
        "{} ||| {} ||| model= {} qe= {} ||| {}",
        h.id, h.text, h.model, h.quality, h.model
    )
}

pub fn with_list(list: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("ref", REFERENCES);
    sandbox.write("list", list);
    sandbox
}

pub const LEARN: &str = "pmo rerank -q --nbest list --refs ref --metrics bleu --folds 0 \
                         --decodes 3 --add-feature none --working-dir work";
const APPLY: &str = "pmo rerank --apply work --nbest";

/// Learns with no warning to choose every reference, and gives the weights by name.
#[track_caller]
fn weights(list: &str) -> Value {
    let sandbox = with_list(list);
    assert_eq!(sandbox.run(LEARN).ok().stderr, "", "{list}");
    let applied = sandbox.run(&format!("{APPLY} list")).ok();
    assert_eq!(
        (applied.stdout.as_str(), applied.stderr.as_str()),
        (REFERENCES, ""),
        "{list}"
    );
    serde_json::from_str::<Value>(&sandbox.read("work/weights.json")).unwrap()["dense"].take()
}

#[track_caller]
fn feature_names(list: &str) -> Vec<String> {
    weights(list).as_object().unwrap().keys().cloned().collect()
}

fn learn(list: &str) -> Outcome {
    with_list(list).run(LEARN)
}

#[test]
fn travatars_total_comes_before_its_features() {
    let clean = weights(&lines(moses));
    let line = |h: &Hypothesis| {
        format!(
            "{} ||| {} ||| {} ||| model={} qe={}",
            h.id,
            h.text,
            2.0 * h.model + h.quality,
            h.model,
            h.quality
        )
    };
    assert_eq!(weights(&lines(line)), clean);
    assert_eq!(
        weights(&lines(|h| line(h) + " ||| (s (np x) (vp y))")),
        clean
    );
    learn(&lines(line).replacen('\n', " oops\n", 1))
        .refused(&["line 2", "not those of the first line"]);
}

#[test]
fn phrasal_leaves_out_zeros_and_gives_an_empty_sentence_no_features() {
    let swap = |h: &Hypothesis, label: &str| {
        if h.model < -2.5 {
            format!(" LexR:swap{label}-7E-1")
        } else {
            String::new()
        }
    };
    let phrasal = lines(|h| {
        format!(
            "{} ||| {} ||| LM: {}E0 TM:FPT.0: {}{} ||| -1.5E0 ||| 0-0 1-1 ||| ",
            h.id,
            h.text,
            h.model,
            h.quality,
            swap(h, ": ")
        )
    });
    let assigned = lines(|h| {
        format!(
            "{} ||| {} ||| LM={} TM:FPT.0={}{} ||| 0",
            h.id,
            h.text,
            h.model,
            h.quality,
            swap(h, "=")
        )
    });
    assert_eq!(weights(&phrasal), weights(&assigned));
    assert_eq!(feature_names(&phrasal), ["LM", "LexR:swap", "TM:FPT.0"]);

    let sandbox = with_list(&phrasal);
    let empty_first = format!(
        "{LEARN} >&2; (echo '0 |||  |||  |||  0.0000E0 |||  '; grep -v ^0 list) | {APPLY} -"
    );
    assert_eq!(
        sandbox.run(&empty_first).ok().stdout,
        REFERENCES[REFERENCES.find('\n').unwrap()..]
    );
}

#[test]
fn scores_that_a_rescorer_appends_are_features() {
    let start = |h: &Hypothesis| {
        format!(
            "{} ||| {} ||| model= {} ||| {}",
            h.id, h.text, h.model, h.model
        )
    };
    for (between, name) in [
        (" ", "appended_0"),
        (" ||| ", "appended_0"),
        (" ||| 0-0 1-2 ", "appended_0"),
        (" qe= ", "qe"),
        (" ||| qe=", "qe"),
    ] {
        let names = feature_names(&lines(|h| format!("{}{between}{}", start(h), h.quality)));
        assert!(names.len() == 2, "{between}: {names:?}");
        assert!(names.contains(&name.to_owned()), "{between}: {names:?}");
    }
    let nematus = lines(|h| format!("{} ||| {} ||| {} {}", h.id, h.text, -h.model, h.quality));
    assert_eq!(feature_names(&nematus), ["unlabelled_0", "unlabelled_1"]);
    let unfinished = lines(|h| {
        if h.id < 2 {
            format!("{} {}", start(h), h.quality)
        } else {
            start(h)
        }
    });
    learn(&unfinished).refused(&["line 7", "0 scores after its total", "rescorer"]);
    learn(&lines(|h| format!("{} model=1", start(h)))).refused(&["line 1", "`model`", "again"]);
}

#[test]
fn marians_rescorer_adds_its_score_to_the_alignment_or_the_word_scores() {
    let clean = weights(&lines(moses));
    for (before, after) in [
        ("0-0 1-1", ""),
        ("WordScores= -1 -2", ""),
        ("0.9,0.1 0.2,0.8", "||| WordScores= -1 "),
    ] {
        let line = |h: &Hypothesis| {
            format!(
                "{} ||| {} ||| {before} qe= {} {after}||| model= {} ||| -1",
                h.id, h.text, h.quality, h.model
            )
        };
        assert_eq!(weights(&lines(line)), clean, "{before}");
        learn(&lines(line).replacen("qe= 0.25", "", 1)).refused(&["line 3", "rescorer"]);
    }
}

#[test]
fn a_line_that_is_read_later_in_a_list_is_read_as_its_first() {
    let cases = [
        ("0 ||| a ||| -1 ||| \n", "0 ||| b ||| -2 ||| lm=-2 tm=1\n"),
        ("0 ||| a |||  ||| 0\n", "0 ||| b ||| LM: -2 TM: 1 ||| -2\n"),
        (
            "0 ||| a ||| lm= -1 ||| -1\n",
            "0 ||| b ||| lm= -2 ||| -2 ||| oov=1\n",
        ),
        (
            "{\"id\": \"4711\", \"text\": \"a\"}\n",
            "{\"id\": \"c0ffee\", \"text\": \"b\"}\n",
        ),
        (
            "{\"score\": -Infinity, \"translation\": \"\", \"sentence_id\": 1}\n",
            "{\"score\": 1, \"translation\": \"b\", \"sentence_id\": 2}\n",
        ),
        ("{'beam': 5}\n", "H-0\t-1\tb\n"),
    ];
    let sandbox = Sandbox::new();
    sandbox.write(
        "weights",
        r#"{"format": 1, "dense": {}, "sparse": {"tm": 1, "TM": 1, "oov": 1}}"#,
    );
    for (first, later) in cases {
        sandbox.write("list", [first, later].concat());
        let chosen = sandbox
            .run("pmo rerank --apply weights --nbest list")
            .ok()
            .stdout;
        assert_eq!(chosen.lines().last(), Some("b"), "{first}");
    }
    for first in ["7 ||| seven", r#"{"id": 1, "text": "a"}"#, "fairseq INFO"] {
        sandbox.write("plain", format!("{first}\nb\nc\n"));
        assert_eq!(
            sandbox
                .run("pmo mbr --nbest plain --lines-per-sentence 1")
                .ok()
                .stdout,
            sandbox.read("plain")
        );
    }
}

#[test]
fn an_id_or_a_score_may_be_all_that_goes_with_a_text() {
    let sandbox = with_list(&lines(|h| h.text.to_owned()));
    let expected = sandbox
        .run("pmo mbr --nbest list --lines-per-sentence 3")
        .ok()
        .stdout;
    sandbox.write("ids", lines(|h| format!("{} ||| {}", h.id, h.text)));
    assert_eq!(sandbox.run("pmo mbr --nbest ids").ok().stdout, expected);
    sandbox
        .run("sed '4s/$/ ||| 1/' ids | pmo mbr --nbest -")
        .refused(&["line 4", "not those of the first line"]);

    sandbox.write(
        "list",
        lines(|h| format!("{:.3} ||| {}", h.quality - 1.5, h.text)),
    );
    assert_eq!(
        sandbox
            .run("pmo mbr --nbest list --lines-per-sentence 3")
            .ok()
            .stdout,
        expected
    );
    sandbox
        .run("pmo mbr --nbest list")
        .refused(&["start with a score", "--lines-per-sentence"]);
    sandbox.run(&format!("{LEARN} --lines-per-sentence 3")).ok();
    assert_eq!(
        sandbox
            .run(&format!("{APPLY} list --lines-per-sentence 3"))
            .ok()
            .stdout,
        REFERENCES
    );
}

#[test]
fn what_json_cannot_hold_is_named() {
    let list = lines(|h| record(json!(h.id), h));
    learn(&list.replacen("0.25", "NaN", 1)).refused(&["line 3", "`qe` has the value NaN"]);
    learn(&list.replacen("-1.0", "[1e-3, -Infinity]", 1))
        .refused(&["line 1", "`model` has the value -Infinity"]);
    for half in [r"\ud83d", r"\ude00"] {
        let stderr = learn(&list.replacen("sunrise", half, 1))
            .refused(&["line 3", "half a surrogate pair"])
            .stderr;
        assert!(!stderr.contains("json.dumps"), "{stderr}");
    }
}

#[test]
fn fairseqs_lines_are_of_one_kind_throughout() {
    let long_first =
        fairseq(true).replacen("storm\n", &format!("storm{}\n", " ".repeat(70_000)), 1);
    assert_eq!(weights(&long_first), json!({ "score": 1.0 }));
    learn(&(fairseq(true) + &fairseq(false))).refused(&["only some", "`D-` line"]);
}

#[test]
fn numbers_that_go_unused_get_one_warning() {
    type Line = fn(&Hypothesis) -> String;
    let cases: [(Line, &str); 4] = [
        (
            |h| format!("{} ||| {} ||| {} ||| {}", h.id, h.text, h.model, h.quality),
            "no weighted sum",
        ),
        (
            |h| {
                format!(
                    "{} ||| {} ||| {} ||| qe={}",
                    h.id, h.text, h.model, h.quality
                )
            },
            "no weighted sum",
        ),
        (
            |h| format!("{} ||| {{\"kiwi\": {}}}", moses(h), h.quality),
            "kiwi",
        ),
        (
            |h| {
                json!({
                    "id": h.id,
                    "text": h.text,
                    "features": { "model": h.model },
                    "qe": h.quality,
                })
                .to_string()
            },
            "`qe`",
        ),
    ];
    for (line, words) in cases {
        let stderr = learn(&lines(line)).ok().stderr;
        assert!(stderr.contains(words), "{stderr}");
        assert!(stderr.contains("not used"), "{stderr}");
        assert!(stderr.lines().count() == 1, "{stderr}");
    }
    weights(&lines(|h| {
        format!(
            "{} ||| {} ||| {} {} ||| {:.3}",
            h.id,
            h.text,
            h.model,
            h.quality,
            h.model / 3.0 - 100.0 * h.id as f64
        )
    }));

    let record = |h: &Hypothesis| {
        json!({ "id": h.id, "text": h.text, "features": { "qe": h.quality } }).to_string()
    };
    let sandbox = with_list(&lines(record));
    let applied = sandbox
        .run(&format!(
            r#"{LEARN} >&2; sed 's/"qe"/"lm": 1, &/' list | {APPLY} -"#
        ))
        .ok();
    assert!(applied.stderr.contains("ignored: lm"), "{}", applied.stderr);
}

#[test]
fn enriched_segmentation_markers_are_no_words() {
    let marker = " |0-1,wa=0-0 1-1,total=-0.5, model= -0.5 WT_a|b= 1 qe= 0.1| ";
    let marked = lines(|h| {
        moses(h)
            .replacen(" ||| model", &format!("{marker}||| model"), 1)
            .replacen("e ", &format!("e{marker}"), 1)
    });
    assert_eq!(weights(&marked), weights(&lines(moses)));
}

fn fairseq(detokenised: bool) -> String {
    let mut list = "2031-05-04 10:00:01 | INFO | fairseq_cli.generate | loading model(s) from \
                    model.pt\n"
        .to_owned();
    // Sentences come in the order of their batches.
    for id in [2, 0, 1] {
        list += &format!("S-{id}\tquelle {id}\nT-{id}\treference {id}\n");
        for Hypothesis { text, quality, .. } in hypotheses().into_iter().filter(|h| h.id == id) {
            list += &if detokenised {
                format!(
                    "H-{id}\t{quality}\t{}\nD-{id}\t{quality}\t{text}\n",
                    text.replace('o', "o@@ ")
                )
            } else {
                format!("H-{id}\t{quality}\t{text}\n")
            };
            list += &format!("P-{id}\t-0.1000 -2.5000\n");
        }
    }
    list + "Generate test with beam=3: BLEU4 = 31.20\n"
}

#[test]
fn fairseqs_output_is_read_in_any_order_with_its_log() {
    for detokenised in [false, true] {
        assert_eq!(weights(&fairseq(detokenised)), json!({ "score": 1.0 }));
    }
    let long_log = "2031-05-04 | INFO | fairseq.tasks | a line of the log\n".repeat(3000);
    assert_eq!(feature_names(&(long_log + &fairseq(true))), ["score"]);
    learn(&fairseq(false).replacen("H-0", "40%|####H-0", 1))
        .refused(&["line 12", "standard error"]);
    with_list(&fairseq(true))
        .run("pmo score --refs ref list")
        .refused(&["n-best list", "--nbest"]);
}

fn sockeye(score: fn(&Hypothesis) -> Value) -> String {
    let line = |(sentence, id): (&[Hypothesis], usize)| {
        let (texts, scores): (Vec<_>, Vec<_>) = sentence.iter().map(|h| (h.text, score(h))).unzip();
        let record = json!({
            "score": 1.5,
            "scores": scores,
            "sentence_id": id,
            "text": "quelle",
            "translation": texts[0],
            "translations": texts,
        });
        format!("{record}\n")
    };
    hypotheses().chunks(3).zip(1..).map(line).collect()
}

#[test]
fn sockeye_has_a_line_for_each_sentence_and_counts_from_one() {
    assert_eq!(
        weights(&sockeye(|h| json!(1.0 - h.quality))),
        json!({ "score": -1.0 })
    );
    let with_factors = sockeye(|h| json!([-h.model, 1.0 - h.quality]));
    assert_eq!(feature_names(&with_factors), ["factor1_score", "score"]);

    let sandbox = with_list(&with_factors);
    sandbox.write(
        "more",
        "{\"score\": -Infinity, \"sentence_id\": 4, \"translation\": \"\"}\n{\"score\": 2, \
         \"sentence_id\": 5, \"translation\": \"yes\"}\n",
    );
    let applied = sandbox
        .run(&format!("{LEARN} >&2; cat list more | {APPLY} -"))
        .ok();
    assert_eq!(
        (applied.stdout, applied.stderr.contains("warning")),
        (format!("{REFERENCES}\nyes\n"), false)
    );
    sandbox
        .run("pmo score --refs ref list")
        .refused(&["n-best list", "--nbest"]);
    learn(&with_factors.replacen("[1.0,0.5],", "", 1)).refused(&["line 1", "as many `scores`"]);
}

fn record(id: Value, h: &Hypothesis) -> String {
    json!({ "id": id, "text": h.text, "features": { "model": h.model, "qe": h.quality } })
        .to_string()
}

#[test]
fn a_json_id_is_a_whole_number_however_it_is_written() {
    let clean = weights(&lines(moses));
    assert_eq!(weights(&lines(|h| record(json!(h.id as f64), h))), clean);
    assert_eq!(
        weights(&lines(
            |h| record(json!(h.id.to_string()), h).replace("\"text\"", "\"Text\"")
        )),
        clean
    );
    for id in [json!(0.5), json!(-1), json!([7])] {
        learn(&lines(|h| record(id.clone(), h))).refused(&[
            "line 1",
            "`id`",
            &id.to_string(),
            "whole number from 0",
        ]);
    }
}

#[test]
fn lines_may_end_in_cr_alone() {
    for list in [
        fairseq(true),
        lines(moses),
        lines(|h| record(json!(h.id), h)),
    ] {
        assert_eq!(weights(&list.replace('\n', "\r")), weights(&list));
    }
}

#[test]
fn other_files_are_named_for_what_they_are() {
    let records: Vec<Value> = hypotheses()
        .iter()
        .map(|h| serde_json::from_str(&record(json!(h.id), h)).unwrap())
        .collect();
    let cases: [(String, &[&str]); 9] = [
        (
            format!("{:#}", json!({ "clips": records })),
            &["one JSON document spread over lines", r#"{"id": 0"#],
        ),
        (
            format!("{:#}", json!(records)),
            &["one JSON document spread over lines"],
        ),
        (
            json!(records).to_string(),
            &["one JSON document, not JSON Lines"],
        ),
        (
            json!({ "id": 0, "candidates": ["a", "b"] }).to_string(),
            &["`id`, `candidates`", "for each hypothesis"],
        ),
        (
            r#"{"id": 0, "text": "a", "features": {"lm": -Infinity}}"#.to_owned(),
            &["not a finite number"],
        ),
        (
            lines(|h| format!("{}\t{}\t{}", h.id, h.text, h.model)),
            &["tab-separated", "0 ||| a dog |||"],
        ),
        (
            REFERENCES.to_owned(),
            &["no `|||`", "the baker opens", "0 ||| a dog |||"],
        ),
        (
            "id ||| text ||| features\n".to_owned() + &lines(moses),
            &["line 1", "header"],
        ),
        (
            lines(moses) + "Translation took 3 s\n",
            &["line 10", "log lines"],
        ),
    ];
    for (list, words) in cases {
        let stderr = learn(&list).refused(words).stderr;
        assert!(!stderr.contains("disk"), "{stderr}");
        assert!(!stderr.contains("truncated"), "{stderr}");
    }
}

#[test]
fn apply_prints_a_json_text_as_it_came_and_advises_a_sort_that_fits() {
    let sandbox = with_list(&lines(|h| record(json!(h.id), h)));
    sandbox.run(LEARN).ok();
    let apply = |texts: &[&'static str]| {
        let line = |(id, &text)| {
            record(
                json!(id),
                &Hypothesis {
                    id,
                    text,
                    model: 0.0,
                    quality: 0.0,
                },
            ) + "\n"
        };
        sandbox.write(
            "test",
            texts.iter().enumerate().map(line).collect::<String>(),
        );
        sandbox.run(&format!("{APPLY} test")).ok()
    };
    let spaced = apply(&["  name:\tAda  Berg "]);
    assert_eq!(
        (spaced.stdout.as_str(), spaced.stderr.as_str()),
        ("  name:\tAda  Berg \n", "")
    );
    let broken = apply(&["one", "Dear Ada,\r\nthanks\n- B", "three"]);
    assert_eq!(broken.stdout, "one\nDear Ada, thanks - B\nthree\n");
    assert!(broken.stderr.contains("line breaks"), "{}", broken.stderr);
    assert!(broken.stderr.contains("id 1"), "{}", broken.stderr);
    let stderr = sandbox
        .run(&format!("tac list | {APPLY} -"))
        .refused(&["comes after", "sort_by(.id"])
        .stderr;
    assert!(!stderr.contains("sort -s"), "{stderr}");
}

#[test]
fn files_that_were_joined_may_have_byte_order_marks_inside() {
    assert_eq!(
        weights(&lines(|h| format!("\u{feff}{}", moses(h)))),
        weights(&lines(moses))
    );
}

#[test]
fn rerankers_cannot_be_compared_on_a_test_source() {
    let sandbox = with_list(&lines(moses));
    sandbox.run(LEARN).ok();
    let refusal = sandbox
        .run("pmo compare work --test-source ref --test-refs ref")
        .refused(&["--test-nbest"]);
    assert!(!refusal.stderr.contains("--working-dir"));
    assert!(!sandbox.path("pmo-comparison").exists());
}
