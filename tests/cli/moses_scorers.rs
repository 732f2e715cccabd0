//! SEMPOS, HAMMING, KENDALL and HWCM, which read more than text.

use crate::drop_in_support::{DRIVER, decodes, numbers, system};
use crate::support::{Sandbox, repository};
use serde_json::json;

fn inputs() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .run(&format!(
            "cp '{}'/* .",
            repository("testdata/scores/moses").display()
        ))
        .ok();
    sandbox
}

/// Each case of `expected.txt` is the references, the list, the scorer's options, what Moses'
/// `evaluator` printed, and then the rows that its `extractor` wrote.
#[test]
fn statistics_and_scores_are_those_of_moses() {
    let sandbox = inputs();
    let expected = sandbox.read("expected.txt");
    assert_eq!(expected.split_terminator("\n\n").count(), 14);
    for case in expected.split_terminator("\n\n") {
        let [references, list, scorer, score, rows] = case.splitn(5, '\n').collect::<Vec<_>>()[..]
        else {
            panic!()
        };
        let extract = format!(
            "pmo extractor -d -r {references} -n {list} {scorer} && grep -v SCORES statscore.data \
             | sed 's/ $//'"
        );
        assert_eq!(
            sandbox.run(&extract).ok().stdout.trim_end(),
            rows,
            "{list} {scorer}"
        );
        let evaluate = format!("pmo evaluator -R {references} -n {list} {scorer}");
        assert_eq!(
            sandbox.run(&evaluate).ok().stdout.trim_end(),
            score,
            "{list} {scorer}"
        );
    }
}

#[test]
fn the_optimisers_read_the_statistics_and_their_settings() {
    let sandbox = inputs();
    sandbox.write("init.opt", "0 1\n-1 -1\n1 1\n");
    let cases = [
        "-r ref0 -n words.nbest -s KENDALL -c source:source",
        "-r ref0 -n trees.nbest -s HWCM",
        "-r lemmas.ref -n lemmas.nbest -s SEMPOS -c overlapping:cap-macro -f '1|2'",
    ];
    for options in cases {
        sandbox
            .run(&format!(
                "pmo extractor {options} && pmo pro -F features.data -S statscore.data | grep -q \
                 '^1 F'"
            ))
            .ok();
        let log = sandbox
            .run("pmo kbmira -F features.data -S statscore.data -C 1")
            .ok()
            .stderr;
        let by_mira = numbers(log.rsplit_once("Best BLEU = ").unwrap().1)[0];
        let log = sandbox.run("pmo mert -d 2 -n 20").ok().stderr;
        let by_mert = numbers(log.rsplit_once("=>").unwrap().1)[0];
        assert!(0.5 < by_mira, "{options}: {by_mira} {by_mert}");
        assert!(by_mira <= by_mert, "{options}: {by_mira} {by_mert}");
        assert!(by_mert <= 1.0, "{options}: {by_mira} {by_mert}");
    }
}

#[test]
fn lists_json_and_plain_files_carry_alignments_and_trees() {
    let sandbox = inputs();
    for (metric, list, key, column) in [
        ("kendall", "words.nbest", "alignment", 5),
        ("hwcm", "trees.nbest", "tree", 5),
    ] {
        let text = sandbox.read(list);
        let mut firsts: Vec<Vec<&str>> = text
            .lines()
            .map(|line| line.split("|||").map(str::trim).collect())
            .collect();
        firsts.dedup_by_key(|columns| columns[0]);
        let object = |columns: &Vec<&str>| {
            json!({
                "id": columns[0].parse::<u8>().unwrap(),
                "text": columns[1],
                key: columns[column],
            })
        };
        sandbox.write(
            "json",
            firsts
                .iter()
                .map(|columns| object(columns).to_string() + "\n")
                .collect::<String>(),
        );
        sandbox.write(
            "plain",
            firsts
                .iter()
                .map(|columns| [columns[1], " ||| ", columns[column], "\r\n"].concat())
                .collect::<String>(),
        );
        let score = |file: &str| {
            sandbox
                .run(&format!(
                    "pmo score --refs ref0 --source source --metrics bleu,{metric} --json {file}"
                ))
                .json()
        };
        let of_list = score(&format!("--nbest {list}"));
        assert!((0.5..1.0).contains(&of_list[metric]["score"].as_f64().unwrap()));
        assert_eq!(
            [score("--nbest json"), score("plain")],
            [of_list.clone(), of_list]
        );
    }
}

#[test]
fn what_is_missing_or_misshapen_is_named() {
    let kendall = "-r ref0 -n words.nbest -s KENDALL -c source:source";
    let cases: [(&str, &str, &[&str]); 9] = [
        ("rm ref0.align", kendall, &["ref0.align", "0-0 1-2"]),
        ("sed -i 2d ref0.align", kendall, &["ref0.align has 3 lines"]),
        (
            "sed -i '2s/$/ 1-0/' ref0.align",
            kendall,
            &["ref0.align: line 2", "beyond the 1 words"],
        ),
        (
            "sed -i 's/6-6 7-7$/6-6 7:7/' words.nbest",
            kendall,
            &["`7:7`", "on line 4"],
        ),
        (
            "cut -d'|' -f1-10 trees.nbest > words.nbest",
            kendall,
            &["-print-alignment-info-in-n-best"],
        ),
        (":", "-r ref0 -n words.nbest -s HAMMING", &["source:FILE"]),
        (
            "sed -i '3s/]$//' ref0.trees",
            "-r ref0 -n trees.nbest -s HWCM",
            &["ref0.trees: line 3", "not one tree"],
        ),
        (":", "-r ref0 -n words.nbest -s HWCM", &["-n-best-trees"]),
        (
            ":",
            "-r lemmas.ref -n lemmas.nbest -s SEMPOS",
            &["`the|the|-`", "--factors"],
        ),
    ];
    for (damage, options, words) in cases {
        inputs()
            .run(&format!("{damage}; pmo extractor {options}"))
            .refused(words);
    }
}

/// The example, with a decoder that prints alignments. The references keep the source's order, and
/// a translation with an odd number of letters does not.
fn aligned_system() -> Sandbox {
    let sandbox = system();
    let align = r#"mv DECODER PLAIN; awk '{ print "0-0" }' dev.src > dev.ref.align"#;
    sandbox.run(align).ok();
    let decoder = r#""$(dirname "$0")/PLAIN" "$@" || exit
        while (( $# )) && [[ $1 != -n-best-list ]]; do shift; done
        (( $# == 0 )) ||
            perl -i -pe 's/$/ ||| 0-1 1-0/ if /^\d+ \|\|\| (.*?)\|\|\|/ && length($1) % 2;
              s/$/ ||| 0-0/ unless / 1-0$/' "$2""#;
    sandbox.script("DECODER", decoder);
    sandbox
}

#[test]
fn the_driver_tunes_on_word_order_and_resumes_from_stored_alignments() {
    let sandbox = aligned_system();
    let driver = format!("{DRIVER} --mertargs '--sctype KENDALL'");
    sandbox
        .run(&format!(
            "{driver} --max 2 --working-dir unbroken && rm calls && {driver} --max 1"
        ))
        .ok();
    sandbox
        .run(
            "cp work/final.scores.dat written && work/extractor.sh && cmp written \
             work/final.scores.dat",
        )
        .ok();
    sandbox.run(&format!("{driver} --max 2 --continue")).ok();
    let scores = sandbox.scores("work");
    assert_eq!(
        (decodes(&sandbox).len(), &scores),
        (3, &sandbox.scores("unbroken"))
    );
    assert!(
        scores[1..].iter().any(|later| later[0] > scores[0][0]),
        "{scores:?}"
    );
    sandbox
        .run(&format!("{driver} --hg-mira --working-dir graphs"))
        .refused(&["paths of a graph"]);
    sandbox
        .run("pmo report work && sed -i '1s/.*/0-1 1-0/' dev.ref.align")
        .ok();
    sandbox
        .run(&format!("{driver} --max 3 --continue"))
        .refused(&["alignments"]);
}

#[test]
fn a_test_set_follows_its_alignments_and_outlasts_an_added_metric() {
    let sandbox = aligned_system();
    sandbox
        .run(
            "for file in src ref ref.align; do
                  head -n 6 dev.$file > test.$file; sed -i 1,6d dev.$file
              done",
        )
        .ok();
    let tune = "pmo tune --source dev.src --refs dev.ref --decoder ./DECODER --config moses.ini \
                --decodes 1 --test-source test.src --test-refs test.ref --continue";
    let kendall = |options: &str, folder: &str| {
        let report =
            format!("{tune} {options} --working-dir {folder} > log && pmo report {folder} --json");
        sandbox.run(&report).json()["results"][0]["test kendall"]
            .as_f64()
            .unwrap()
    };
    let before = kendall("--metrics kendall", "work");
    assert_eq!(kendall("--add-metric chrf", "work"), before);
    sandbox.run("sed -i 's/.*/0-1 1-0/' test.ref.align").ok();
    let after = kendall("", "work");
    assert!(after != before);
    assert!(after == kendall("--metrics kendall", "fresh"));
}
