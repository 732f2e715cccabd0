//! Tokenisers that are programs. The sentences are model-written.

use crate::peers::{ask, number, python};
use crate::support::Sandbox;
use serde_json::json;

const SPLIT: &str = "--external-tokenizer split=./split";

/// `split` breaks words at hyphens, and notes each start.
fn hyphenated() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "ref",
        "a well-known long-range plan\nthe up-to-date map of roads\nno more to say\n",
    );
    sandbox.write(
        "hyp",
        "a well known long-term plan\nthe out-of-date map of roads\n\n",
    );
    sandbox.script("split", "echo >> starts; exec sed -u 's/-/ /g'");
    sandbox
}

#[test]
fn it_starts_once_and_scores_as_text_that_it_has_split_beforehand() {
    let sandbox = hyphenated();
    let plain = "pmo score --json --metrics bleu,ter,chrf";
    let unsplit = sandbox.run(&format!("{plain} --refs ref hyp")).json();
    let split = sandbox
        .run(&format!(
            "{plain} --refs <(tr - ' ' < ref) <(tr - ' ' < hyp)"
        ))
        .json();
    assert_ne!(split["ter"]["score"], unsplit["ter"]["score"]);

    let found = sandbox
        .run(&format!("{plain} {SPLIT} --tokenize SPLIT --refs ref hyp"))
        .json();
    assert_eq!(
        [&found["bleu"]["score"], &found["ter"]["score"]],
        [&split["bleu"]["score"], &split["ter"]["score"]]
    );
    assert_eq!(found["chrf"], unsplit["chrf"]);
    assert!(
        found["ter"]["signature"]
            .as_str()
            .unwrap()
            .starts_with("ter|case:mixed|tok:split|tokenizer:./split|")
    );

    let metrics = "ter,ter:tok=split,ter:tok=split:case=lc";
    let found = sandbox
        .run(&format!(
            "rm starts; pmo score --json --metrics {metrics} {SPLIT} --refs ref hyp"
        ))
        .json();
    assert_eq!(
        [&found["ter"], &found["ter:tok=split"]["score"]],
        [&unsplit["ter"], &split["ter"]["score"]]
    );
    assert_eq!(sandbox.read("starts"), "\n");
}

#[test]
fn more_text_than_pipes_hold_passes_through() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "ref",
        "one two three four five six seven eight\n".repeat(20_000),
    );
    let found = sandbox
        .run("pmo score --json --refs ref --external-tokenizer same=cat --tokenize same ref")
        .json();
    assert_eq!(found["bleu"]["score"], 1.0);
}

#[test]
fn its_subword_marks_get_no_warning() {
    let sandbox = hyphenated();
    sandbox.script("split", "exec sed -u 's/ / ▁/g; s/$/\\r/'");
    assert_eq!(
        sandbox
            .run(&format!(
                "pmo score --refs ref {SPLIT} --tokenize split hyp"
            ))
            .ok()
            .stderr,
        ""
    );
}

#[test]
fn a_faulty_program_gets_one_error() {
    let sandbox = hyphenated();
    for (body, words) in [
        (
            "exec sed -u 2d",
            &["ended its answer after 2 of 3 lines"][..],
        ),
        (
            "echo Version 2; exec cat",
            &["more lines than the 3", "`no more to say`"],
        ),
        (
            "read -r line; echo $line; echo no dictionary >&2; exit 3",
            &["status 3 after 1 of 3 lines", "no dictionary"],
        ),
        ("kill -KILL $$", &["SIGKILL"]),
        (r"printf '\xff\n'; cat", &["not UTF-8"]),
        ("exec tac", &["silent for 1 s after 0 of 3 lines", "stdbuf"]),
    ] {
        sandbox.script("split", body);
        let timeout = if body == "exec tac" { 1 } else { 60 };
        let command = format!(
            "pmo score --refs ref {SPLIT} --tokenize split --external-timeout {timeout} hyp"
        );
        let outcome = sandbox.run(&command).refused(words).refused(&[
            "the tokeniser `split`",
            "./split",
            "remedy",
        ]);
        assert_eq!(
            (
                outcome.stdout.as_str(),
                outcome.stderr.matches("pmo: ").count()
            ),
            ("", 1),
            "{}",
            outcome.stderr
        );
    }
}

#[test]
fn wrong_names_are_refused() {
    let sandbox = hyphenated();
    let score = |options: &str| sandbox.run(&format!("pmo score --refs ref {options} hyp"));
    score(&format!("{SPLIT} --tokenize splat")).refused(&["did you mean `split`"]);
    score(&format!("{SPLIT} --metrics bleu:tok=splat")).refused(&["did you mean `split`"]);
    score("--tokenize moses-perl").refused(&["ja-mecab", "--external-tokenizer"]);
    score("--external-tokenizer zh=cat").refused(&["built in"]);
    score("--external-tokenizer cat").refused(&["NAME=COMMAND"]);
}

#[test]
fn a_run_keeps_it_and_notices_a_change() {
    let sandbox = hyphenated();
    sandbox
        .run(
            r#"awk 'NF { print NR - 1, "|||", $0, "||| 0" }' hyp > list;
        awk '{ print NR - 1, "|||", $0, "||| 1" }' ref >> list"#,
        )
        .ok();
    let learn = "pmo rerank --nbest list --refs ref --metrics ter,chrf --folds 0 --decodes 1 \
                 --working-dir work";
    sandbox
        .run(&format!("{learn} {SPLIT} --tokenize split"))
        .ok();
    let resume = "mkdir -p other; cd other; pmo rerank --working-dir ../work --continue --folds 0 \
                  --decodes 2";
    assert!(!sandbox.run(resume).ok().stderr.contains("has changed"));
    sandbox.run("pmo report work; pmo frontier work").ok();
    assert_eq!(sandbox.read("starts"), "\n\n");
    assert_eq!(sandbox.scores("work")[0][0], 3.0 / 17.0);

    sandbox
        .run(&format!("{resume} --tokenize space"))
        .refused(&["cannot continue"]);
    sandbox.script("split", "exec cat");
    assert!(
        sandbox
            .run(resume)
            .ok()
            .stderr
            .contains("tokeniser or external metric has changed")
    );
    assert_eq!(sandbox.scores("work")[0][0], 4.0 / 13.0);
}

#[test]
fn consensus_uses_it_and_weights_record_it() {
    let sandbox = hyphenated();
    sandbox.write(
        "list",
        "0 ||| a-b-c-d ||| 1\n0 ||| x y ||| 0\n0 ||| a b c d ||| 2\n0 ||| x y z ||| 0\n",
    );
    sandbox.write("ref", "a-b-c-d\n");
    let mbr = |options: &str| {
        sandbox
            .run(&format!("pmo mbr --metric wer --json --top 4 {options}"))
            .json()
    };
    let scores =
        |found: serde_json::Value| [0, 1, 2, 3].map(|at| number(&found["top"][at]["score"]));
    let split = scores(mbr(&format!("--nbest list {SPLIT} --tokenize split")));
    assert_eq!(split, scores(mbr("--nbest <(tr - ' ' < list)")));
    assert_ne!(split, scores(mbr("--nbest list")));

    let learn = "pmo rerank --nbest list --refs ref --folds 0 --working-dir work";
    sandbox
        .run(&format!(
            "{learn} {SPLIT} --add-feature consensus:wer:tok=split"
        ))
        .ok();
    let apply = |weights: &str| {
        sandbox.run(&format!(
            "pmo rerank --nbest list --json --quiet --apply {weights}"
        ))
    };
    apply("work/weights.json").refused(&["--external-tokenizer", "split=./split"]);
    let declared = apply(&format!("work/weights.json {SPLIT}")).ok();
    assert_eq!(
        (declared.stdout, declared.stderr),
        (apply("work").ok().stdout, String::new())
    );
    let other = apply("work/weights.json --external-tokenizer split=cat").ok();
    assert!(
        other.stderr.contains("learned with `./split`"),
        "{}",
        other.stderr
    );
}

/// A hypothesis and two references.
const JAPANESE: [[&str; 3]; 9] = [
    [
        "私の姉は毎朝川のそばを散歩します。",
        "姉は毎朝、川沿いを散歩しています。",
        "私の姉は毎朝川のそばを歩きます。",
    ],
    [
        "その古い橋は月曜日に閉鎖された。",
        "その古い橋は月曜日に閉鎖されました。",
        "古い橋が月曜に閉じられた",
    ],
    [
        "\u{3000}東京都庁は\u{3000}2024年３月1日に開く\u{3000}",
        "東京都庁は2024年3月1日に開きます",
        "都庁は 三月一日に 開く",
    ],
    [
        "ＡＩとiPhone 15 Proの価格は¥159,800（税込）だ!",
        "AIとIPHONE 15 proの価格は159,800円(税込)だ。",
        "ｱｲﾌｫﾝは高い…",
    ],
    [
        "𠮷野家で\tカツ丼を  食べた😀",
        "𠮷野家でカツ丼（大）を食べた。",
        "吉野家でかつ丼を食べた\u{a0}よ",
    ],
    ["", "何も言わなかった。", "沈黙。"],
    ["\u{3000}", "はい", "ええ"],
    [
        "「すもももももももものうち」と彼は言った",
        "彼は「すもももももももものうち」と言った。",
        "EOS",
    ],
    [
        "\u{a0}ここではきものをぬいでください",
        "ここで、はきものをぬいでください。",
        "ここでは\u{2003}きものをぬいでください",
    ],
];

fn japanese() -> Sandbox {
    let sandbox = Sandbox::new();
    for (column, name) in ["out", "ref0", "ref1"].into_iter().enumerate() {
        sandbox.write(name, JAPANESE.map(|row| row[column]).join("\n") + "\n");
    }
    sandbox
}

#[test]
#[ignore = "needs PMO_TEST_PYTHON"]
fn ja_mecab_equals_sacrebleus() {
    let sandbox = japanese();
    let [hypotheses, first, second] = [0, 1, 2].map(|column| JAPANESE.map(|row| row[column]));
    let cases = [
        (
            "--refs ref0 --tokenize ja-mecab --metrics bleu,chrf,chrf++",
            vec![first],
            false,
        ),
        (
            "--refs ref --lowercase --sacrebleu \
             --metrics bleu:tok=ja-mecab,chrf:case=lc,chrf++:case=lc",
            vec![first, second],
            true,
        ),
    ];
    let questions = cases.each_ref().map(|(_, references, lowercase)| {
        json!({
            "hypotheses": hypotheses,
            "references": references,
            "tokenize": "ja-mecab",
            "lowercase": lowercase,
        })
    });
    for ((options, ..), expected) in cases.iter().zip(ask(
        python("peers.py"),
        &sandbox,
        "corpus_scores",
        &questions,
    )) {
        let found = sandbox
            .run(&format!(
                "PMO_PYTHON=$PMO_TEST_PYTHON pmo score {options} --json out"
            ))
            .json();
        for (found, metric) in found
            .as_object()
            .unwrap()
            .values()
            .zip(["bleu", "chrf", "chrf++"])
        {
            let found = number(&found["score"]);
            let expected = number(&expected[metric]);
            assert!(
                expected > 0.1,
                "{options}: {metric} {found}, not {expected}"
            );
            assert!(
                (found - expected).abs() < 1e-10,
                "{options}: {metric} {found}, not {expected}"
            );
        }
    }
}

#[test]
fn japanese_text_is_pointed_to_mecab_and_to_what_it_needs() {
    let sandbox = japanese();
    sandbox.script("bare", "echo \"No module named 'MeCab'\" >&2; exit 1");
    let outcome = sandbox.run("PMO_PYTHON=./bare pmo score --refs ref0 out");
    outcome.refused(&[
        "No module named 'MeCab'",
        "`./bare -m pip install mecab-python3 ipadic`",
    ]);
}
