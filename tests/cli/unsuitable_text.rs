//! Text settings follow the evidence, and text that no setting suits is refused. The sentences are
//! model-written.

use crate::compare::{SYSTEM, system};
use crate::list_formats::{LEARN, REFERENCES, lines, moses, with_list};
use crate::support::{Outcome, Sandbox};

const JAPANESE: &str = "私の姉は毎朝川のそばを散歩します。\nその古い橋は月曜日に閉鎖されました。\n";
const CHINESE: &str = "我的姐姐每天早上在河边散步。\n那座旧桥星期一关闭了。\n";
const THAI: &str = "พี่สาวของฉันเดินเล่นริมแม่น้ำทุกเช้า\nสะพานเก่าปิดเมื่อวันจันทร์\n";

const RAW: &str = "The baker opens her shop, before the sun rises.\nTwo foxes crossed the frozen \
                   lake.\nOur train was late, because of the storm.\n";

/// These options give a test list the references of the development list.
const SAME_SENTENCES: &str = "--test-refs ref --waive test-overlap";

fn score(references: &str, hypotheses: &str, options: &str) -> Outcome {
    let sandbox = Sandbox::new();
    sandbox.write("ref", references);
    sandbox.write("hyp", hypotheses);
    sandbox.run(&format!("pmo score --refs ref {options} hyp"))
}

#[test]
fn the_evidence_chooses_the_option_that_undoes_it() {
    let with = |from: &str, to: &str| REFERENCES.replace(from, to);
    let pieces = format!(
        "▁{}",
        with(" ", " ▁")
            .trim_end()
            .replace('\n', "\n▁")
            .replace("or", "o r")
    );
    let tokenised = RAW.replace('.', " .").replace(',', " ,");
    let cases = [
        (
            RAW.to_owned(),
            RAW.replace(',', ""),
            "--sacrebleu --tokenize 13a",
        ),
        (
            REFERENCES.to_owned(),
            with("or", "o@@ r"),
            "--detokenize bpe",
        ),
        (
            REFERENCES.to_owned(),
            with("or", "o ##r"),
            "--detokenize wordpiece",
        ),
        (REFERENCES.to_owned(), pieces, "--detokenize sentencepiece"),
        (
            CHINESE.to_owned(),
            CHINESE.replace("姐姐", "哥哥"),
            "--sacrebleu --tokenize zh",
        ),
        (tokenised, RAW.to_owned(), "--tokenize 13a"),
        (
            REFERENCES.to_owned(),
            with(" the", "\u{a0}the"),
            "--tokenize space",
        ),
    ];
    for (references, hypotheses, option) in cases {
        let decided = score(&references, &hypotheses, "--metrics bleu,ter").ok();
        let typed = score(
            &references,
            &hypotheses,
            &format!("--metrics bleu,ter {option}"),
        )
        .ok();
        assert_eq!(decided.stdout, typed.stdout);
        assert!(decided.stderr.starts_with("pmo: note:"), "{option}");
        assert_eq!(decided.stderr.lines().count(), 1, "{option}");
        assert_eq!(typed.stderr, "");
    }
}

#[test]
fn the_same_text_in_another_form_is_perfect() {
    let cases = [
        (RAW.replace('\n', "\r"), RAW.to_owned()),
        (RAW.to_owned(), RAW.replace('.', " .").replace(',', " ,")),
        (
            REFERENCES.replace('a', "ä"),
            REFERENCES.replace('a', "a\u{308}"),
        ),
        (
            REFERENCES.replace('a', "a\u{308}"),
            REFERENCES.replace('a', "ä"),
        ),
    ];
    for (references, hypotheses) in cases {
        let scores = score(&references, &hypotheses, "--metrics chrf,ter --json").json();
        assert_eq!(scores["chrf"]["score"], 1.0);
        assert_eq!(scores["ter"]["score"], 0.0);
    }
}

#[test]
fn a_typed_setting_overrules_the_evidence() {
    let printed = score(
        RAW,
        &RAW.replace("or", "o@@ r"),
        "--tokenize none --detokenize none",
    )
    .ok()
    .stdout;
    assert!(printed.contains("tok:none|nrefs"), "{printed}");
}

#[test]
fn chrf_keeps_its_case_and_has_no_tokeniser_as_in_sacrebleu() {
    let printed = score(RAW, RAW, "--sacrebleu --lowercase --metrics chrf")
        .ok()
        .stdout;
    assert!(printed.contains("case:mixed|tok:none"), "{printed}");
}

#[test]
fn a_missing_tokeniser_is_named_before_any_decode() {
    let sandbox = system();
    sandbox.write("two", JAPANESE);
    sandbox
        .run("yes \"$(cat two)\" | head -n $(wc -l < dev.ref) > new && mv new dev.ref")
        .ok();
    sandbox
        .run(&format!(
            "PMO_PYTHON=false pmo tune {SYSTEM} --working-dir work"
        ))
        .refused(&["ja-mecab", "pip install"]);
    assert!(!sandbox.path("work/pmo-state/decodes").exists());
    sandbox.write("korean", "그 오래된 다리는 월요일에 폐쇄되었습니다.\n");
    sandbox
        .run("PMO_PYTHON=false pmo score --refs korean korean")
        .refused(&["ko-mecab", "pip install"]);
}

#[test]
fn what_has_two_readings_is_refused_unless_waived() {
    let with = |from: &str, to: &str| REFERENCES.replace(from, to);
    let each = |change: &dyn Fn(usize, &str) -> String| {
        REFERENCES
            .lines()
            .enumerate()
            .map(|(at, line)| change(at, line) + "\n")
            .collect::<String>()
    };
    let clean = || REFERENCES.to_owned();
    let kaldi = each(&|at, line| format!("spk1-utt{at} {line}"));
    let sclite = each(&|at, line| format!("{line} (spk1-00{at})"));
    let cases = [
        (
            each(&|_, line| format!("{line}\t{line}")),
            clean(),
            "columns",
            "several references",
        ),
        (
            each(&|_, line| format!("{line} ||| {line}")),
            clean(),
            "columns",
            "`|||`",
        ),
        (
            clean(),
            each(&|_, line| format!("0.5\t{line}")),
            "columns",
            "hyp: ",
        ),
        (with("the", "The"), clean(), "case", "--lowercase"),
        (RAW.to_owned(), RAW.to_uppercase(), "case", "capitals"),
        (
            with("or", "o@@ r"),
            clean(),
            "markup",
            "references hold subword marks",
        ),
        (clean(), with("\n", " |0-7|\n"), "markup", "-tt"),
        (clean(), with(" ", "|NN "), "markup", "factors"),
        (clean(), with("\n", " </s>\n"), "markup", "special tokens"),
        (
            clean(),
            each(&|_, line| format!("eng_Latn {line}")),
            "markup",
            "tags",
        ),
        (
            with("her", "ada's"),
            with("her", "ada &apos;s"),
            "markup",
            "escapes",
        ),
        (kaldi.clone(), kaldi, "ids-in-text", "spk1-utt0"),
        (sclite.clone(), sclite, "ids-in-text", "spk1-000"),
        (
            format!("\n\n{REFERENCES}"),
            format!("yes\nno\n{REFERENCES}"),
            "blank-references",
            "2 of 5",
        ),
        (
            clean(),
            REFERENCES
                .lines()
                .cycle()
                .skip(1)
                .take(3)
                .map(|line| format!("{line}\n"))
                .collect(),
            "line-order",
            "order",
        ),
    ];
    for (references, hypotheses, check, words) in cases {
        let waiver = format!("--waive {check}");
        score(&references, &hypotheses, "").refused(&[words, &waiver]);
        score(&references, &hypotheses, &waiver).ok();
    }
    score(THAI, THAI, "").refused(&["--tokenize char"]);
    score(REFERENCES, REFERENCES, "--detokenize sentencepiece").refused(&["no space"]);
}

#[test]
fn suitable_text_gets_no_warning() {
    let segmented = "私 の 姉 は 毎朝 川 の そば を 散歩 します 。\n";
    let stray = format!("{}write to us@@ today\n", REFERENCES.repeat(10));
    for (references, hypotheses, options) in [
        (segmented, segmented, ""),
        ("the baker &apos;s shop\n", "the shop of the baker\n", ""),
        (JAPANESE, JAPANESE, "--metrics chrf"),
        (THAI, THAI, "--metrics chrf"),
        (THAI, THAI, "--tokenize char"),
        (CHINESE, CHINESE, "--sacrebleu --tokenize zh --metrics ter"),
        (JAPANESE, JAPANESE, "--metrics chrf,bleu:tok=char"),
        (&REFERENCES.replace(' ', "\t"), REFERENCES, ""),
        (&stray.replace("@@", ""), &stray, ""),
        (
            "Il a 2\u{a0}000 livres\u{202f}!\n",
            "Il a 2 000 livres !\n",
            "--tokenize 13a",
        ),
        (
            "Il a 2\u{a0}000 livres\u{202f}!\n",
            "Il a 2 000 livres !\n",
            "--metrics chrf",
        ),
    ] {
        let stderr = score(references, hypotheses, options).ok().stderr;
        assert!(!stderr.contains("warning"), "{references}: {stderr}");
    }
}

#[test]
fn a_reranker_keeps_its_decision_for_new_lists() {
    let sandbox = with_list(&lines(moses).replace("or", "o@@ r"));
    sandbox
        .run(&format!("{LEARN} --test-nbest list {SAME_SENTENCES}"))
        .ok();
    let listed = sandbox.run("pmo frontier work --json").ok().stdout;
    assert!(listed.contains("detok:bpe"), "{listed}");
    assert_eq!(sandbox.read("work/test.out"), REFERENCES);
    for weights in ["work", "work/weights.json"] {
        assert_eq!(
            sandbox
                .run(&format!("pmo rerank --apply {weights} --nbest list"))
                .ok()
                .stdout,
            REFERENCES
        );
    }
    assert!(
        sandbox
            .run("pmo rerank --apply work --nbest list --detokenize none")
            .ok()
            .stdout
            .contains("@@")
    );
    assert!(
        !sandbox
            .run("pmo mbr --nbest list")
            .ok()
            .stdout
            .contains("@@")
    );
}

#[test]
fn a_test_list_that_the_decision_does_not_suit_is_refused() {
    let sandbox = with_list(&lines(moses));
    sandbox.write("marked", lines(moses).replace("or", "o@@ r"));
    sandbox
        .run(&format!("{LEARN} --test-nbest marked {SAME_SENTENCES}"))
        .refused(&["marked", "--waive other-text"]);
}

#[test]
fn the_first_decode_decides_for_a_run_and_for_a_comparison() {
    let sandbox = system();
    sandbox
        .run(&format!(
            "pmo tune {SYSTEM} --decodes 2 --working-dir plain"
        ))
        .ok();
    sandbox
        .run(
            "zcat pool.nbest.gz | sed 's/ wa / w@@ a /' | gzip > marked && mv marked pool.nbest.gz",
        )
        .ok();
    sandbox
        .run(&format!(
            "pmo tune {SYSTEM} --decodes 2 --working-dir marked"
        ))
        .ok();
    assert_eq!(sandbox.scores("marked"), sandbox.scores("plain"));
    // The second call resumes.
    for _ in 0..2 {
        let compared = sandbox
            .run(&format!(
                "pmo compare {SYSTEM} --methods pro,mert --runs 1 --decodes 2 --json"
            ))
            .json();
        assert!(
            compared["sets"][0]["signatures"][0]
                .as_str()
                .unwrap()
                .contains("detok:bpe"),
            "{compared}"
        );
    }
}

#[test]
fn moses_programs_score_text_as_it_stands() {
    let sandbox = with_list("");
    sandbox.write("ref", "yes, it is so.\n");
    sandbox.write("hyp", "yes , it is so .\n");
    let outcome = sandbox
        .run("pmo evaluator --sctype BLEU --reference ref --candidate hyp")
        .ok();
    assert_eq!(outcome.stdout.trim().parse::<f64>().unwrap(), 0.0);
    assert!(
        outcome
            .stderr
            .contains("warning: only the translations are tokenised"),
        "{}",
        outcome.stderr
    );
}

#[test]
fn references_that_were_not_meant_are_refused() {
    let sandbox = with_list("");
    sandbox
        .run("cp ref set0; cp ref set2; pmo score --refs set ref")
        .refused(&["set2", "set1"]);
    sandbox
        .run("pmo score --refs set? < ref")
        .refused(&["set2", "--waive reference-as-output"]);
    let sandbox = system();
    sandbox
        .run("pmo score --refs dev.src --source dev.src dev.ref")
        .refused(&["--waive source-as-references"]);
    sandbox
        .run("(sed 1d dev.ref; echo end) > off; pmo score --refs dev.ref --refs off dev.ref")
        .refused(&["reference 2", "shifted"]);
}

#[test]
fn blank_alignments_are_refused_and_others_draw_no_finding() {
    let sandbox = Sandbox::new();
    sandbox.write("src", "den ball fand er\n");
    sandbox.write("ref", "he found the ball\n");
    sandbox.write("ref.align", "0-2 1-3 2-1 3-0\n");
    let score = |line: &str| {
        sandbox.run(&format!(
            "echo '{line}' | pmo score --source src --refs ref --metrics hamming"
        ))
    };
    score("he found the ball |||").refused(&["--waive blank-alignments"]);
    assert_eq!(
        score("the ball he found ||| 0-0 1-1 2-3 3-2").ok().stderr,
        ""
    );
}

#[test]
fn m2_heeds_case_chooses_annotators_for_the_total_and_drops_edits_past_the_end() {
    let edit = |start: usize, word: &str, annotator: usize| {
        format!(
            "A {start} {}|||R|||{word}|||REQUIRED|||-NONE-|||{annotator}\n",
            start + 1
        )
    };
    let first = format!(
        "S a b\n{}{}{}\n",
        edit(0, "A", 0),
        edit(1, "x", 0),
        edit(7, "x", 0)
    );
    let many: String = (0..8).map(|start| edit(start, "y", 0)).collect();
    let gold = format!(
        "{first}S c d e f g h i j\n{many}A -1 -1|||noop|||-NONE-|||REQUIRED|||-NONE-|||1\n"
    );
    // Under the second annotator, 2 of 3 edits are right and none is missed: 1.25 * 2 / (3 + 0.25 *
    // 2).
    let scores = score(&gold, "A x\ny d e f g h i j\n", "--metrics m2 --json").json();
    assert!(
        (scores["m2"]["score"].as_f64().unwrap() - 5.0 / 7.0).abs() < 1e-12,
        "{scores}"
    );
}

#[test]
fn what_a_script_left_on_one_side_is_refused_unless_waived() {
    let references = "Der Bär schläft im Wald.\nZwei Füchse laufen über den See.\nUnser Zug kam \
                      spät an.\nDie Bäckerin öffnet ihren Laden.\nMorgen wird es kühler.\n";
    let around = |before: &str, after: &str| -> String {
        references
            .lines()
            .map(|line| format!("{before}{line}{after}\n"))
            .collect()
    };
    let spelt =
        |a: &str, o: &str, u: &str| references.replace('ä', a).replace('ö', o).replace('ü', u);
    let numbered: String = references
        .lines()
        .enumerate()
        .map(|(at, line)| format!("{}. {line}\n", at + 1))
        .collect();
    let cases = [
        (
            around("", "<｜end▁of▁sentence｜>"),
            "markup",
            "special tokens",
        ),
        (around("<think> </think> ", ""), "markup", "special tokens"),
        (around("{\"output\": \"", "\"}"), "markup", "JSON"),
        (around("['", "']"), "markup", "Python"),
        (spelt("\\u00e4", "\\u00f6", "\\u00fc"), "markup", "escapes"),
        (spelt("&#228;", "&#246;", "&#252;"), "markup", "escapes"),
        (spelt("Ã¤", "Ã¶", "Ã¼"), "markup", "garbled"),
        (numbered.clone(), "ids-in-text", "numbered lines"),
    ];
    for (hypotheses, check, words) in cases {
        let waiver = format!("--waive {check}");
        score(references, &hypotheses, "").refused(&[words, &waiver]);
        score(references, &hypotheses, &waiver).ok();
    }
    score(&numbered, &numbered, "").ok();
}
