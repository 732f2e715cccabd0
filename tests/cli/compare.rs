//! `pmo compare`.

use crate::peers::number;
use crate::support::Sandbox;
use serde_json::Value;
use std::collections::HashSet;

pub const SYSTEM: &str =
    "--source dev.src --refs dev.ref --decoder ./decoder --config moses.ini --nbest 20";
pub const TEST_SET: &str = "--test-source test.src --test-refs test.ref";

/// The example with 20 development and 10 test sentences. Its decoder notes each new input with its
/// weights in `calls`, and fails once that file is as long as the number in `limit`.
pub fn system() -> Sandbox {
    let sandbox = Sandbox::with_small_example(30);
    sandbox
        .run(
            "for x in src ref; do tail -n 10 dev.$x > test.$x; sed -i '21,$d' dev.$x; done; touch \
             calls",
        )
        .ok();
    sandbox.script(
        "decoder",
        r#"for word; do
             case $last in -input-file) input=$(wc -l < "$word");;
               -weight-overwrite) weights=$word;; esac; last=$word
           done
           if [[ $input && $* != */rechecking/* ]]; then
             [ -e limit ] && [ "$(wc -l < calls)" -ge "$(cat limit)" ] && exit 3
             echo "$input sentences: $weights" >> calls
           fi
           exec pmo replay --pool pool.nbest.gz --pool-source pool.src "$@""#,
    );
    sandbox
}

pub fn rows<'a>(result: &'a Value, table: &str, wanted: &[(&str, &str)]) -> Vec<&'a Value> {
    let matches = |row: &&Value| {
        wanted
            .iter()
            .all(|(key, value)| row[key].to_string().trim_matches('"') == *value)
    };
    result[table]
        .as_array()
        .unwrap()
        .iter()
        .filter(matches)
        .collect()
}

fn settings(sandbox: &Sandbox, run: &str) -> Value {
    serde_json::from_str::<Value>(&sandbox.read(&format!("{run}/pmo-state/run.json"))).unwrap()
        ["settings"]
        .take()
}

#[track_caller]
fn assert_no_call_twice(sandbox: &Sandbox) {
    let calls = sandbox.read("calls");
    assert_eq!(
        calls.lines().collect::<HashSet<_>>().len(),
        calls.lines().count(),
        "{calls}"
    );
}

#[test]
fn methods_share_budgets_seeds_starts_and_decodes() {
    let sandbox = system();
    let command = format!(
        "pmo compare {SYSTEM} --methods pmo-pro,pro,mira --runs 2 --decodes 3 --seed 5 \
         --working-dir c"
    );
    let result = sandbox.run(&format!("{command} --json")).json();
    let start = |method: &str, run| {
        sandbox.read(&format!(
            "c/runs/{method}-{run}/pmo-state/decodes/0.weights.json"
        ))
    };
    for method in ["pmo-pro", "pro", "mira"] {
        assert_eq!(
            rows(&result, "hypervolume", &[("method", method)])[0]["decodes"],
            6
        );
        for run in 1..=2 {
            assert_eq!(start(method, run), start("pro", run));
            assert_eq!(
                settings(&sandbox, &format!("c/runs/{method}-{run}"))["method"]["seed"],
                4 + run
            );
        }
    }
    assert_ne!(start("pro", 1), start("pro", 2));
    let calls = sandbox.read("calls");
    assert!(
        calls.lines().next().unwrap().contains("Distortion0= 0.3"),
        "run 1 starts from the config: {calls}"
    );
    assert!((8..=2 + 6 * 2).contains(&calls.lines().count()), "{calls}");
    assert_no_call_twice(&sandbox);

    // A method in a comparison is that method as `pmo tune` runs it.
    let alone = "--strategy paper --optimizer mira --objective linear --preference 1,0 --init \
                 random --seed 6 --decodes 3";
    sandbox
        .run(&format!("pmo tune {SYSTEM} {alone} --working-dir alone"))
        .ok();
    assert_eq!(sandbox.scores("alone"), sandbox.scores("c/runs/mira-2"));
}

#[test]
fn a_broken_comparison_resumes_to_the_result_of_an_unbroken_one() {
    let broken = system();
    let whole = system();
    let command =
        format!("pmo compare {SYSTEM} {TEST_SET} --methods online,pro --runs 2 --decodes 3 --json");
    let expected = whole.run(&command).json();
    let calls = whole.read("calls").lines().count();
    // In the first run, in a later one, and in the test set.
    for limit in [2, 6, calls - 1] {
        broken.write("limit", limit.to_string());
        broken.run(&command).refused(&["decoder"]);
        let partial = broken.run("pmo report pmo-comparison --json").json();
        assert!(partial["scores"][0]["dev bleu"].is_number());
        assert!(partial["scores"][0]["test bleu"].is_null());
    }
    assert_eq!(broken.run(&format!("rm limit; {command}")).json(), expected);
    assert_eq!(broken.run(&command).json(), expected);
    assert_eq!(broken.read("calls"), whole.read("calls"));
    assert_no_call_twice(&broken);
}

#[test]
fn a_comparison_grows_but_never_becomes_unequal() {
    let sandbox = system();
    let compare =
        |options: &str| sandbox.run(&format!("pmo compare {SYSTEM} --runs 1 --json {options}"));
    compare("--methods pro --decodes 2").ok();
    let grown = compare("--methods pro,mert --decodes 3").json();
    assert_eq!(rows(&grown, "hypervolume", &[("decodes", "3")]).len(), 2);
    compare("--methods mira,pro --decodes 2").refused(&[
        "pro-1",
        "3 decodes already",
        "--decodes 3",
    ]);
    compare("--methods mira,pro --decodes 3 --metrics bleu,ter")
        .refused(&["cannot continue", "metrics"]);
    assert_eq!(
        sandbox.run("pmo report pmo-comparison --json").json(),
        grown
    );
    assert_no_call_twice(&sandbox);
}

#[test]
fn points_are_chosen_on_the_development_set_and_reported_on_the_test_set() {
    let sandbox = system();
    let options = "--methods pmo-pro,pro:0:1 --runs 2 --decodes 3 --working-dir c --json";
    let result = sandbox
        .run(&format!("pmo compare {SYSTEM} {TEST_SET} {options}"))
        .json();
    let by_hand = |config: &str| {
        let decode = format!(
            "pmo replay --pool pool.nbest.gz --pool-source pool.src -config {config} < test.src"
        );
        sandbox
            .run(&format!(
                "{decode} | pmo score --refs test.ref --metrics bleu,ribes --json"
            ))
            .json()
    };
    let close = |found: &Value, expected: f64| {
        assert!(
            (number(found) - expected).abs() < 1e-12,
            "{found} {expected}"
        )
    };
    close(
        &result["sets"][1]["reference_point"][0],
        number(&by_hand("moses.ini")["bleu"]["score"]),
    );
    for (method, folder, metric) in [
        ("pmo-pro", "pmo-pro", "bleu"),
        ("pro:0:1", "pro_0_1", "ribes"),
    ] {
        let [a, b] = [1, 2].map(|run| {
            number(&by_hand(&format!("c/runs/{folder}-{run}/moses.ini"))[metric]["score"])
        });
        let row = rows(
            &result,
            "scores",
            &[("method", method), ("point", "selected")],
        )[0];
        close(&row[format!("test {metric}")], (a + b) / 2.0);
        close(
            &row[format!("test {metric} sd")],
            (a - b).abs() / 2f64.sqrt(),
        );
        let mean_of =
            |system| &rows(&result, "results", &[("system", system)])[0][format!("test {metric}")];
        close(mean_of(method), (a + b) / 2.0);
        let pair = [
            ("system", "pmo-pro"),
            ("against", "pro:0:1"),
            ("metric", metric),
        ];
        close(
            &rows(&result, "pairs", &pair)[0]["difference"],
            number(mean_of("pmo-pro")) - number(mean_of("pro:0:1")),
        );
        let best = |run| {
            let decodes = rows(&result, "decodes", &[("method", method), ("run", run)]);
            decodes
                .iter()
                .map(|decode| number(&decode[format!("dev {metric}")]))
                .fold(0.0, f64::max)
        };
        close(&row[format!("dev {metric}")], (best("1") + best("2")) / 2.0);
    }

    // Neither the last decode nor the best on the test set would pass for the selected one.
    let selected = rows(&result, "decodes", &[("note", "selected")]);
    let untuned = number(&result["sets"][1]["reference_point"][0]);
    assert!(
        selected.iter().any(|decode| decode["iteration"] != 2),
        "{selected:?}"
    );
    assert!(
        selected
            .iter()
            .any(|decode| number(&decode["test bleu"]) < untuned),
        "{selected:?}"
    );

    for table in ["scores", "hypervolume", "coverage", "pairs", "decodes"] {
        let read = |extension: &str| sandbox.read(&format!("c/report/{table}.{extension}"));
        let count = rows(&result, table, &[]).len();
        assert_eq!(
            serde_json::from_str::<Value>(&read("json")).unwrap(),
            result[table]
        );
        let rows_of_markdown = read("md")
            .lines()
            .filter(|line| line.starts_with('|'))
            .count();
        let rows_of_latex = read("tex")
            .lines()
            .skip_while(|&line| line != "\\midrule")
            .skip(1)
            .take_while(|&line| line != "\\bottomrule")
            .count();
        let lines = [read("csv").lines().count(), rows_of_markdown, rows_of_latex];
        assert!(count >= 2, "{table}: {lines:?}");
        assert!(lines == [count + 1, count + 2, count], "{table}: {lines:?}");
    }
    let score = number(&result["scores"][0]["test bleu"]);
    assert!(
        sandbox
            .read("c/report/scores.csv")
            .contains(&format!(",{score},"))
    );
    assert!(
        sandbox
            .read("c/report/scores.md")
            .contains(&format!("| {:.2} ± ", 100.0 * score))
    );
    assert!(
        sandbox
            .read("c/report/scores.tex")
            .contains(&format!("& {:.2}$_{{\\pm", 100.0 * score))
    );

    sandbox
        .run("sed -i 1d c/pmo-state/test/*.txt; pmo report c")
        .refused(&["c/pmo-state/test/", "damaged", "--repair"]);
}

#[test]
fn the_papers_protocol_pairs_five_pareto_runs_with_five_preferences() {
    let sandbox = system();
    let command = format!("pmo compare {SYSTEM} --protocol paper --working-dir c");
    assert!(
        sandbox
            .run(&format!("{command} --check"))
            .ok()
            .stdout
            .contains("at most 21 decodes")
    );
    sandbox
        .run(&format!("{command} --metrics bleu,ribes,ter"))
        .refused(&["two metrics"]);
    let result = sandbox
        .run(&format!("{command} --iterations 1 --json"))
        .json();
    assert_eq!(rows(&result, "hypervolume", &[("decodes", "10")]).len(), 2);
    for (shares, run) in [[0.0, 1.0], [0.3, 0.7], [0.5, 0.5], [0.7, 0.3], [1.0, 0.0]]
        .into_iter()
        .zip(1..)
    {
        let [pareto, linear] =
            ["pmo-pro", "linear"].map(|arm| settings(&sandbox, &format!("c/runs/{arm}-{run}")));
        for (arm, objective) in [(&pareto, "pareto"), (&linear, "linear")] {
            assert_eq!(arm["method"]["objective"], objective);
            assert_eq!(arm["method"]["optimizer"], "ranksvm");
            assert_eq!(arm["method"]["options"]["textbook"], true);
            assert_eq!(arm["select"], format!("{},{}", shares[0], shares[1]));
        }
        assert_eq!(linear["method"]["preference"], serde_json::json!(shares));
    }
    assert_no_call_twice(&sandbox);
}

#[test]
fn finished_runs_are_compared_on_common_metrics_without_decoding() {
    let sandbox = system();
    sandbox
        .run(&format!("pmo tune {SYSTEM} --working-dir a/work"))
        .ok();
    sandbox
        .run(&format!(
            "pmo tune {SYSTEM} --decodes 2 --metrics ter --strategy paper --optimizer mert \
             --working-dir b/work"
        ))
        .ok();
    let calls = sandbox.read("calls");
    let result = sandbox.run("pmo compare a/work b/work/ --json").json();
    assert_eq!(sandbox.read("calls"), calls);
    let [a, b] = ["a/work", "b/work"].map(|method| rows(&result, "decodes", &[("method", method)]));
    assert_eq!(a.len(), sandbox.points("a/work").len());
    assert_eq!(b.len(), 2);
    assert_eq!(a[0]["dev ribes"], b[0]["dev ribes"]);
    assert_eq!(
        sandbox.scores("b/work")[0].len(),
        1,
        "the run itself is left alone"
    );

    let pooled = sandbox
        .run(&format!(
            "pmo compare x=a/work x=b/work {TEST_SET} --methods pro --runs 1 --decodes 2 --json"
        ))
        .json();
    assert_eq!(rows(&pooled, "scores", &[("method", "x")])[0]["runs"], 2);
    assert_eq!(rows(&pooled, "results", &[("system", "pro")])[0]["runs"], 1);
    assert!(pooled["scores"][0]["test bleu"].is_number());

    sandbox
        .run(&format!(
            "sed -i 1s/^/changed\\ / dev.ref; pmo tune {SYSTEM} --decodes 1 --working-dir \
             other"
        ))
        .ok();
    sandbox
        .run("pmo compare a/work other")
        .refused(&["other references"]);
}

#[test]
fn runs_of_different_decoders_do_not_share_test_translations() {
    let sandbox = system();
    sandbox
        .run("zcat pool.nbest.gz | sed 's/ wa / ga /g' > other.nbest")
        .ok();
    let other = SYSTEM.replace(
        "./decoder",
        "'pmo replay --pool other.nbest --pool-source pool.src'",
    );
    sandbox
        .run(&format!(
            "pmo tune {SYSTEM} --decodes 1 --working-dir a && pmo tune {other} \
             --decodes 1 --working-dir b"
        ))
        .ok();
    let result = sandbox
        .run(&format!("pmo compare a b {TEST_SET} --json"))
        .json();
    assert_ne!(
        result["decodes"][0]["test bleu"],
        result["decodes"][1]["test bleu"]
    );
}

/// The files that Moses' driver leaves after one iteration, from these weights for its language
/// model to those.
fn write_moses_directory(sandbox: &Sandbox, folder: &str, start: f64, result: f64) {
    let script = format!(
        r##"set -e; top=$PWD; mkdir {folder}; cd {folder};
            ln -s ../pool.nbest.gz ../pool.src ../calls .
        {{ echo "# decoder $top/decoder"; echo "# BLEU 0 on dev $top/dev.src";
            sed 's/^LM0=.*/LM0= {start}/' ../moses.ini; }} > run1.moses.ini
        sed 's/^LM0=.*/LM0= {result}/' run1.moses.ini > moses.ini
        ../decoder -config run1.moses.ini -show-weights | grep -v UNTUNEABLE > features.list
        awk '{{ for (i = 2; i <= NF; i++) print $1, $i }}' features.list > run1.dense
        ../decoder -config run1.moses.ini -n-best-list run1.best20.out 20 < ../dev.src > run1.out;
            gzip run1.best20.out
        echo "extractor --scfile run1.scores.dat -r $top/dev.ref -n run1.best20.out.gz" \
            > extractor.sh
        echo 1 > finished_step.txt"##
    );
    sandbox.run(&script).ok();
}

#[test]
fn working_directories_of_moses_are_compared_in_any_order() {
    let sandbox = system();
    write_moses_directory(&sandbox, "one", 0.5, 0.9);
    write_moses_directory(&sandbox, "two", 0.01, 0.2);
    let forward = sandbox
        .run(&format!("pmo compare one two {TEST_SET} --json"))
        .json();
    let backward = sandbox
        .run(&format!("pmo compare two one {TEST_SET} --json"))
        .json();
    for method in ["one", "two"] {
        let decodes = rows(&forward, "decodes", &[("method", method)]);
        let own = sandbox
            .run(&format!(
                "pmo score --refs dev.ref --json {method}/run1.out"
            ))
            .json();
        assert_eq!(decodes[0]["dev bleu"], own["bleu"]["score"]);
        assert_eq!(
            decodes[1]["note"], "selected",
            "the weights that Moses returned count"
        );
        assert_eq!(
            rows(&forward, "scores", &[("method", method)]),
            rows(&backward, "scores", &[("method", method)])
        );
    }
    assert_no_call_twice(&sandbox);
}

#[test]
fn mistakes_are_refused_before_any_decode() {
    let sandbox = system();
    let cases: [(&str, &[&str]); 7] = [
        ("--methods pmo-pro,mirra", &["did you mean `mira`"]),
        ("--methods pro:1:1:1", &["3 shares for 2 metrics"]),
        ("--optimizer mert", &["--methods"]),
        ("--reference-point 0.2", &["2 scores"]),
        (
            "--test-source test.src --test-refs dev.ref",
            &["20 lines", "10"],
        ),
        ("--protocol paper --runs 2", &["--runs"]),
        ("nowhere", &["nowhere", "neither"]),
    ];
    for (options, words) in cases {
        sandbox
            .run(&format!("pmo compare {SYSTEM} {options}"))
            .refused(words);
    }
    assert_eq!(sandbox.read("calls"), "");
    sandbox
        .run(
            "pmo rerank --nbest pool.nbest.gz --refs <(cat dev.ref test.ref) --decodes 1 \
             --folds 0 --working-dir r",
        )
        .ok();
    sandbox
        .run("pmo compare r --methods pro --decoder ./decoder")
        .refused(&["fixed list"]);
}

#[test]
fn another_decoder_finds_none_of_the_first_ones_decodes() {
    let sandbox = system();
    sandbox
        .run("zcat pool.nbest.gz | sed 's/ ||| / ||| oops /' | gzip > worse.gz")
        .ok();
    sandbox.script(
        "worse",
        r#"exec pmo replay --pool worse.gz --pool-source pool.src "$@""#,
    );
    let scores = |decoder: &str, method: &str, folder: &str| {
        let system = SYSTEM.replace("./decoder", decoder);
        let options =
            format!("--methods {method} --runs 1 --decodes 1 --working-dir {folder} --json");
        sandbox
            .run(&format!("pmo compare {system} {TEST_SET} {options}"))
            .json()["scores"]
            .take()
    };
    scores("./decoder", "pro", "c");
    let calls = sandbox.read("calls");
    scores("'./decoder -threads 8'", "pro,mira", "c");
    assert_eq!(
        sandbox.read("calls"),
        calls,
        "threads change no translation"
    );
    assert_eq!(
        scores("./worse", "mert", "c"),
        scores("./worse", "mert", "alone")
    );
}
