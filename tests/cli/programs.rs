//! Moses' scoring programs: `extractor`, `evaluator` and `sentence-bleu`; and the folder of links.

use crate::drop_in_support::numbers;
use crate::support::Sandbox;

const LIST: &str = "\
0 ||| a b c d  ||| LM0= -10.1234567 TM0= -1 -2 sp_a= 1 WP0= -4 ||| -1
0 ||| a b x d  ||| LM0= -9 TM0= -1 -1234567 WP0= -4 ||| -2
0 ||| a b y d  ||| LM0= -9 TM0= -1 -1234567 WP0= -4 ||| -2
0 ||| a b z d  ||| LM0= -9 TM0= -1 -1234567 sp_b=c= 2 WP0= -4 ||| -2
1 ||| e f  ||| LM0= -3 TM0= 0 0.5 WP0= -2 ||| -1
";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("list", LIST);
    sandbox.write("ref", "a b c d\ne f g\n");
    sandbox.write("out", "a b c d\ne f\n");
    sandbox
}

fn first_rows(sandbox: &Sandbox, options: &str) -> Vec<String> {
    sandbox
        .run(&format!("pmo extractor -n list {options}"))
        .ok();
    sandbox
        .read("statscore.data")
        .lines()
        .skip(1)
        .take(2)
        .map(|row| row.trim().to_owned())
        .collect()
}

#[test]
fn the_extractor_writes_the_format_of_moses() {
    let sandbox = sandbox();
    assert_eq!(
        sandbox
            .run("pmo extractor --sctype BLEU -c case:true --ref ref -n list -F f -S s")
            .ok()
            .stderr,
        ""
    );
    let features = "FEATURES_TXT_BEGIN_0 0 3 4 LM0_0 TM0_0 TM0_1 WP0_0 \n-10.1235 -1 -2 -4 sp_a=1 \
                    \n-9 -1 -1.23457e+06 -4 \n-9 -1 -1.23457e+06 -4 sp_b=c=2 \
                    \nFEATURES_TXT_END_0\nFEATURES_TXT_BEGIN_0 1 1 4 LM0_0 TM0_0 TM0_1 WP0_0 \n-3 \
                    0 0.5 -2 \nFEATURES_TXT_END_0\n";
    let scores = "SCORES_TXT_BEGIN_0 0 3 9 BLEU\n4 4 3 3 2 2 1 1 4 \n3 4 1 3 0 2 0 1 4 \n3 4 1 3 \
                  0 2 0 1 4 \nSCORES_TXT_END_0\nSCORES_TXT_BEGIN_0 1 1 9 BLEU\n2 2 1 1 0 0 0 0 3 \
                  \nSCORES_TXT_END_0\n";
    assert_eq!(
        (sandbox.read("f").as_str(), sandbox.read("s").as_str()),
        (features, scores)
    );
    sandbox.run("pmo extractor -d -r out -r ref -n list").ok();
    assert!(
        sandbox
            .read("statscore.data")
            .starts_with("SCORES_TXT_BEGIN_0 0 4 9")
    );
    assert!(
        sandbox
            .read("statscore.data")
            .contains("\n2 2 1 1 0 0 0 0 3 \n"),
        "the last -r wins"
    );
}

#[test]
fn each_scorer_has_the_columns_of_moses() {
    let sandbox = sandbox();
    let rows = [
        ("TER", "100 400 25"),
        ("PER", "3 4 4"),
        ("WER", "1 4"),
        ("CDER", "1 4"),
        ("WER,TER", "1 4 100 400 25"),
    ];
    for (scorer, row) in rows {
        assert_eq!(first_rows(&sandbox, &format!("-r ref -s {scorer}"))[1], row);
    }
    sandbox.write("worse", "a q q d\ne\n");
    for references in ["ref,worse", "worse,ref"] {
        assert_eq!(
            first_rows(&sandbox, &format!("-s WER -r {references}")),
            ["0 4", "1 4"]
        );
    }
}

#[test]
fn binary_and_gzipped_files_lose_nothing() {
    let sandbox = sandbox();
    let script = "gzip -k list && pmo extractor -r ref -n list -F f -S s &&
        pmo extractor -r ref -n list.gz -b -F f.bin -S s.bin && grep -q SCORES_BIN_BEGIN_0 s.bin &&
        pmo extractor -E f.bin -R s.bin -F f.gz -S s.gz && gzip -t f.gz s.gz &&
        pmo extractor -E f.gz,f -R s.gz,s -F f2 -S s2 && cmp f f2 && cmp s s2";
    sandbox.run(script).ok();
}

#[test]
fn old_labels_are_labels() {
    let sandbox = sandbox();
    sandbox.write(
        "old",
        "0 ||| a ||| d: 0 -7 lm: -4 ||| 1\n1 ||| e ||| d: 1 -2 lm: -3 ||| 1\n",
    );
    sandbox.run("pmo extractor -r ref -n old").ok();
    assert!(
        sandbox
            .read("features.data")
            .starts_with("FEATURES_TXT_BEGIN_0 0 1 3 d_0 d_1 lm_0 \n0 -7 -4 \n")
    );
}

#[test]
fn factors_and_filters_change_both_sides() {
    let sandbox = sandbox();
    sandbox.write(
        "list",
        "0 ||| a|N b|V ||| F= 1 ||| 0\n0 ||| c|N b|N ||| F= 2 ||| 0\n",
    );
    sandbox.write("ref", "c|N b|V\n");
    assert_eq!(first_rows(&sandbox, "-r ref -s WER -f 1"), ["0 2", "1 2"]);
    assert_eq!(
        first_rows(&sandbox, "-r ref -s WER,WER -f 0,1"),
        ["1 2 0 2", "0 2 1 2"]
    );
    assert_eq!(
        first_rows(&sandbox, "-r ref -s WER -l 'tr ac xx'"),
        ["0 2", "1 2"]
    );
    sandbox
        .run("pmo extractor -r ref -n list -f 2")
        .refused(&["too few"]);
    sandbox
        .run("pmo extractor -r ref -n list -l 'head -n 1'")
        .refused(&["answered 2 lines with 1"]);
}

#[test]
fn m2_counts_correct_proposed_and_gold_edits() {
    let sandbox = sandbox();
    sandbox.write(
        "gold",
        "S He go to a school\nA 1 2|||V|||goes|||REQUIRED|||-NONE-|||0\nA 3 \
         4|||D||||||REQUIRED|||-NONE-|||0\n",
    );
    sandbox.write(
        "list",
        "0 ||| he goes to school ||| F= 1 ||| 0\n0 ||| He went to a school ||| F= 2 ||| 0\n",
    );
    assert_eq!(
        first_rows(&sandbox, "-r gold -s M2SCORER"),
        ["2 2 2 5", "0 1 2 5"]
    );
    assert_eq!(
        first_rows(&sandbox, "-r gold -s M2SCORER -c truecase:true")[0],
        "2 3 2 5"
    );
    assert_eq!(
        first_rows(
            &sandbox,
            "-r gold -s M2SCORER -c truecase:true -l 'sed s/^h/H/'"
        )[0],
        "2 2 2 5"
    );
    let both = "pmo evaluator -R gold -n list -s M2SCORER -c truecase:true -s M2SCORER -c \
                truecase:true,beta:1";
    assert_eq!(
        sandbox.run(both).ok().stdout,
        "M2Scorer\t0.7143\nM2Scorer\t0.8000\n"
    );
}

#[test]
fn sizes_and_files_are_checked() {
    let sandbox = sandbox();
    sandbox
        .run("head -n 1 list > part && head -n 1 out > short")
        .ok();
    assert!(
        sandbox
            .run("pmo extractor -r ref -n part")
            .ok()
            .stderr
            .contains("1 of the 2 sentences")
    );
    sandbox
        .run("pmo extractor -r ref,absent -n list")
        .refused(&["absent"]);
    sandbox
        .run("pmo extractor -r ref -n list -S absent/s")
        .refused(&["absent/s"]);
    sandbox
        .run("pmo extractor -r short -n list")
        .refused(&["list: line 5", "beyond"]);
    sandbox
        .run("pmo evaluator -R ref -C short")
        .refused(&["short has 1 lines but ref has 2"]);
    sandbox
        .run("pmo evaluator -R ref -n part")
        .refused(&["stops early"]);
    sandbox
        .run("pmo evaluator -R ref -C out -n list")
        .refused(&["either"]);
    sandbox
        .run("pmo evaluator -R ref -C out -c case:false -s BLEU")
        .refused(&["before any --sctype"]);
}

#[test]
fn the_evaluator_prints_as_moses_does() {
    let sandbox = sandbox();
    let printed = |options: &str| {
        sandbox
            .run(&format!("pmo evaluator -R ref {options}"))
            .ok()
            .stdout
    };
    // All n-grams match, and 6 words stand against 7.
    assert_eq!([printed("-C out"), printed("-n list")], ["0.8465\n"; 2]);
    sandbox.run("gzip -k out").ok();
    assert_eq!(
        printed("-C out.gz,ref -s BLEU -s TER"),
        "out.gz\tBLEU\t0.8465\nout.gz\tTER\t0.8571\nref\tBLEU\t1.0000\nref\tTER\t1.0000\n"
    );
    assert_eq!(printed("-C out -s BLEU,WER -c weights:3+1"), "0.8491\n");
    assert_eq!(printed("-C ref -s CHRF"), "1.0000\n");
    let interval = printed("-C out -s WER -b 200 -r 5");
    assert!(interval.ends_with("\t[0.6667,1.0000]\n"), "{interval}");
    assert!(
        interval == printed("-C out -s WER -b 200 -r 5"),
        "{interval}"
    );
}

#[test]
fn sentence_bleu_smooths_every_order_and_looks_references_up_by_id() {
    let sandbox = sandbox();
    let wrong_word = (4.0 / 5.0 * 2.0 / 4.0 / 3.0 / 2.0_f64).powf(0.25);
    let short = (-0.5_f64).exp();
    let agrees = |script: &str, expected: &[f64]| {
        let found = numbers(&sandbox.run(script).ok().stdout);
        assert!(found.len() == expected.len(), "{found:?}");
        assert!(
            found
                .iter()
                .zip(expected)
                .all(|(a, b)| (a - b).abs() < 1e-6),
            "{found:?}"
        );
    };
    agrees(
        "printf 'a b x d\\n\\n' | pmo sentence-bleu ref",
        &[wrong_word, 0.0],
    );
    agrees("pmo sentence-bleu ref out < out", &[1.0, 1.0]);
    agrees(
        "tail -n 2 list | tac | pmo sentence-bleu-nbest ref",
        &[short, wrong_word],
    );
    sandbox
        .run("pmo sentence-bleu < out")
        .refused(&["no reference"]);
    sandbox
        .run("cat out out | pmo sentence-bleu ref")
        .refused(&["4 lines"]);
}

#[test]
fn links_go_by_the_names_of_moses() {
    let sandbox = sandbox();
    sandbox
        .run("pmo install-links 'my bin' && pmo install-links 'my bin'")
        .ok();
    assert_eq!(
        sandbox.run("my*/evaluator -R ref -C out").ok().stdout,
        "0.8465\n"
    );
    let help_statuses = [
        ("mert-moses.pl", 1),
        ("extractor", 1),
        ("evaluator", 1),
        ("mert", 0),
        ("pro", 0),
        ("kbmira", 0),
        ("sentence-bleu", 0),
        ("sentence-bleu-nbest", 0),
        ("megam_i686.opt", 0),
    ];
    for (name, status) in help_statuses {
        let outcome = sandbox.run(&format!("PATH=/usr/bin:/bin my*/{name} --help"));
        assert!(outcome.status == Some(status), "{name}");
        assert!(
            (outcome.stdout + &outcome.stderr).starts_with("Example:"),
            "{name}"
        );
    }
    sandbox.write("theirs/mert", "Moses' own");
    sandbox
        .run("pmo install-links theirs")
        .refused(&["theirs/mert", "not pmo's"]);
    assert_eq!(sandbox.run("ls theirs").stdout, "mert\n");
}

#[test]
fn a_blank_last_reference_is_a_sentence_where_it_has_a_translation() {
    let sandbox = sandbox();
    sandbox.write("ref", "a b c d\n\n\n");
    sandbox.run("pmo extractor -r ref -n list").ok();
    assert!(
        sandbox
            .read("statscore.data")
            .ends_with("0 2 0 1 0 0 0 0 0 \nSCORES_TXT_END_0\n")
    );
    // The precisions are 4/6, 3/4, 2/2 and 1/1.
    assert_eq!(
        sandbox
            .run("pmo evaluator -R ref -C out; pmo evaluator -R ref -n list")
            .ok()
            .stdout,
        "0.8409\n0.8409\n"
    );
    assert_eq!(
        sandbox
            .run("pmo sentence-bleu ref < out")
            .ok()
            .stdout
            .lines()
            .count(),
        2
    );
    assert_eq!(
        sandbox
            .run("pmo sentence-bleu-nbest ref < list")
            .ok()
            .stdout
            .lines()
            .count(),
        5
    );
}
