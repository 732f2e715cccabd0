//! Text that can be scored, but not as it is meant. The sentences are model-written.

use crate::compare::{SYSTEM, system};
use crate::list_formats::{LEARN, REFERENCES, lines, moses, with_list};
use crate::support::{Outcome, Sandbox};

const JAPANESE: &str = "私の姉は毎朝川のそばを散歩します。\nその古い橋は月曜日に閉鎖されました。\n";
const CHINESE: &str = "我的姐姐每天早上在河边散步。\n那座旧桥星期一关闭了。\n";
const THAI: &str = "พี่สาวของฉันเดินเล่นริมแม่น้ำทุกเช้า\nสะพานเก่าปิดเมื่อวันจันทร์\n";

#[track_caller]
fn assert_one_warning(outcome: Outcome, words: &[&str]) {
    let stderr = outcome.ok().stderr;
    let warnings: Vec<&str> = stderr.lines().filter(|line| line.contains("warning")).collect();
    assert!(warnings.len() == 1 && words.iter().all(|word| warnings[0].contains(word)), "{words:?}: {stderr}");
}

fn score(references: &str, hypotheses: &str, options: &str) -> Outcome {
    let sandbox = Sandbox::new();
    sandbox.write("ref", references);
    sandbox.write("hyp", hypotheses);
    sandbox.run(&format!("pmo score --refs ref {options} hyp"))
}

#[test]
fn the_warning_names_an_option_that_ends_it() {
    let with = |from: &str, to: &str| REFERENCES.replace(from, to);
    let pieces = format!("▁{}", with(" ", " ▁").trim_end().replace('\n', "\n▁").replace("or", "o r"));
    let cases = [
        (REFERENCES.to_owned(), with("or", "o@@ r"), "--detokenize bpe"),
        (REFERENCES.to_owned(), pieces, "--detokenize sentencepiece"),
        (JAPANESE.to_owned(), JAPANESE.replace("姉", "兄"), "--tokenize char"),
        (CHINESE.to_owned(), CHINESE.replace("姐姐", "哥哥"), "--tokenize zh"),
        (THAI.to_owned(), THAI.to_owned(), "--tokenize char"),
        (with("\n", ".\n"), with("\n", " .\n"), "--tokenize 13a"),
        (with("the", "The"), REFERENCES.to_owned(), "--lowercase"),
        (REFERENCES.to_owned(), with(" the", "\u{a0}the"), "--tokenize space"),
    ];
    for (references, hypotheses, option) in cases {
        assert_one_warning(score(&references, &hypotheses, "--metrics bleu,ter"), &[option]);
        assert_eq!(score(&references, &hypotheses, &format!("--metrics bleu,ter {option}")).ok().stderr, "");
    }
}

#[test]
fn what_no_option_mends_is_named() {
    let with = |from: &str, to: &str| REFERENCES.replace(from, to);
    let joined =
        |separator: &str| REFERENCES.lines().map(|line| format!("{line}{separator}{line}\n")).collect::<String>();
    let clean = || REFERENCES.to_owned();
    let cases: [(String, String, &[&str]); 10] = [
        (joined("\t"), clean(), &["ref: ", "a tab", "several references", "--refs"]),
        (joined(" ||| "), clean(), &["`|||`", "several references"]),
        (clean(), format!("0.5\t{}", clean().trim_end().replace('\n', "\n0.7\t")), &["hyp: ", "a tab"]),
        (clean(), joined(" and so "), &["2.24 times as many tokens", "--refs"]),
        (with("or", "o@@ r"), clean(), &["references hold `@@`"]),
        (clean(), with("or", "o ##r"), &["subword marks"]),
        (clean(), with("\n", " |0-7|\n"), &["segmentation markers", "-tt"]),
        (clean(), with(" ", "|NN "), &["factors"]),
        (clean(), with("\n", " </s>\n"), &["special tokens"]),
        (with("her", "Ada's"), with("her", "Ada &apos;s"), &["escapes"]),
    ];
    for (references, hypotheses, words) in cases {
        assert_one_warning(score(&references, &hypotheses, ""), words);
    }
    assert_one_warning(score(REFERENCES, REFERENCES, "--detokenize sentencepiece"), &["no space"]);
}

#[test]
fn suitable_text_gets_no_warning() {
    let segmented = "私 の 姉 は 毎朝 川 の そば を 散歩 します 。\n";
    let stray = format!("{}write to us@@ today\n", REFERENCES.repeat(10));
    for (references, hypotheses, options) in [
        (segmented, segmented, ""),
        ("the baker &apos;s shop\n", "the shop of the baker\n", ""),
        (JAPANESE, JAPANESE, "--metrics chrf"),
        (JAPANESE, JAPANESE, "--metrics chrf,bleu:tok=char"),
        (&REFERENCES.replace(' ', "\t"), REFERENCES, ""),
        (&stray.replace("@@", ""), &stray, ""),
        ("Il a 2\u{a0}000 livres\u{202f}!\n", "Il a 2 000 livres !\n", "--tokenize 13a"),
        ("Il a 2\u{a0}000 livres\u{202f}!\n", "Il a 2 000 livres !\n", "--metrics chrf"),
    ] {
        assert_eq!(score(references, hypotheses, options).ok().stderr, "", "{references}");
    }
}

#[test]
fn every_command_warns_once() {
    let sandbox = with_list(&lines(moses).replace("or", "o@@ r"));
    sandbox.run("sed 's/or/o@@ r/' ref > hyp").ok();
    for command in [
        LEARN,
        &format!("{LEARN}2 --check"),
        "pmo rerank --apply work --nbest list",
        "pmo score --refs ref --nbest --sentence list",
        "pmo extractor -r ref -n list -F features -S scores",
        "pmo evaluator --sctype BLEU --reference ref --candidate hyp",
        "pmo sentence-bleu ref < hyp",
    ] {
        assert_one_warning(sandbox.run(command), &["subword marks", "--detokenize bpe"]);
    }
    let sandbox = system();
    sandbox.run("zcat pool.nbest.gz | sed 's/ wa / w@@ a /' | gzip > marked && mv marked pool.nbest.gz").ok();
    for command in ["tune", "compare --methods pro,mert --runs 1"] {
        assert_one_warning(sandbox.run(&format!("pmo {command} {SYSTEM} --decodes 2")), &["--detokenize bpe"]);
    }
}

#[test]
fn a_gap_in_a_series_of_references_is_named() {
    let sandbox = with_list("");
    assert_one_warning(
        sandbox.run("cp ref set0; cp ref set2; pmo score --refs set ref"),
        &["set2 is not used", "set1"],
    );
}
