//! `pmo tune`.

use crate::sparse_penalty::add_helpful_sparse_feature;
use crate::support::{Outcome, Sandbox};

pub const REPLAY: &str = "pmo replay --pool pool.nbest.gz --pool-source pool.src";
const SYSTEM: &str = "--source dev.src --refs dev.ref --decoder ./decoder --config moses.ini";

/// The start of the example, with a decoder that counts its new decodes.
pub fn small_system() -> Sandbox {
    let sandbox = Sandbox::with_small_example(20);
    sandbox.script(
        "decoder",
        &format!(
            r#"[[ $* == *-n-best-list* && $* != */rechecking/* ]] && echo >> calls;
            exec {REPLAY} "$@""#
        ),
    );
    sandbox
}

pub fn decodes(sandbox: &Sandbox) -> usize {
    std::fs::read(sandbox.path("calls")).map_or(0, |calls| calls.len())
}

pub fn tune(sandbox: &Sandbox, folder: &str, options: &str) -> Outcome {
    sandbox.run(&format!(
        "pmo tune {SYSTEM} --working-dir {folder} {options}"
    ))
}

/// The scores that a config gets from `pmo replay` and `pmo score`.
#[track_caller]
pub fn rescore(sandbox: &Sandbox, config: &str, set: &str, options: &str) -> Vec<f64> {
    let script = format!(
        "{REPLAY} -config {config} < {set}.src | pmo score --refs {set}.ref --json {options}"
    );
    sandbox
        .run(&script)
        .json()
        .as_object()
        .unwrap()
        .values()
        .map(|entry| entry["score"].as_f64().unwrap())
        .collect()
}

/// `frontier/` must hold a config for each Pareto-optimal point, and beside those only for points
/// of a curve. Each config must give its point's scores, or else say that they are estimates.
#[track_caller]
pub fn assert_reproduces(sandbox: &Sandbox, folder: &str, options: &str) {
    let mut configs = 0;
    for point in sandbox.points(folder) {
        let scores: Vec<f64> = serde_json::from_value(point["scores"].clone()).unwrap();
        let check = |config: &str| {
            let is_marked = sandbox.read(config).contains("estimated, not decoded");
            assert_eq!(point["estimated"], is_marked, "{config}");
            if !is_marked {
                assert_eq!(rescore(sandbox, config, "dev", options), scores, "{config}");
            }
        };
        let config = format!("{folder}/frontier/iteration-{}.ini", point["iteration"]);
        let origin = point["origin"].as_str().unwrap();
        let is_of_a_curve = origin.starts_with("online ") || origin.starts_with("requested ");
        if point["pareto"] == true || is_of_a_curve && sandbox.path(&config).exists() {
            check(&config);
            configs += 1;
        }
        if point["selected"] == true {
            assert_eq!(point["estimated"], false, "{point}");
            check(&format!("{folder}/moses.ini"));
        }
    }
    assert_eq!(
        sandbox
            .run(&format!("ls {folder}/frontier/*.ini"))
            .ok()
            .stdout
            .lines()
            .count(),
        configs
    );
}

/// Counts the batches of a run, and the points that it has decoded.
fn stored_decodes(sandbox: &Sandbox, folder: &str) -> usize {
    let batches = sandbox.manifest(folder)["batches"]
        .as_array()
        .unwrap()
        .len();
    let points = sandbox.points(folder);
    let decoded = points.iter().filter(|point| point["estimated"] == false);
    batches + decoded.count()
}

fn assert_improved(sandbox: &Sandbox, folder: &str) {
    let scores = sandbox.scores(folder);
    assert!(
        scores.iter().any(|later| later[0] > scores[0][0] + 0.01),
        "{scores:?}"
    );
}

/// The result and the frontier's files, with the scores of every decode.
fn results(sandbox: &Sandbox, folder: &str) -> (String, Vec<Vec<f64>>) {
    (
        sandbox
            .run(&format!("cd {folder} && tail -n +1 moses.ini frontier/*"))
            .ok()
            .stdout,
        sandbox.scores(folder),
    )
}

#[test]
fn the_examples_one_command_improves_it_on_held_out_text() {
    let sandbox = Sandbox::new();
    let outcome = sandbox
        .run(r#"set -o pipefail; pmo example "my demo's" | sh && cp -r my*/* ."#)
        .ok();
    let metrics = "--metrics bleu,chrf";
    for set in ["dev", "test"] {
        let [before, after] =
            ["moses.ini", "work/moses.ini"].map(|config| rescore(&sandbox, config, set, metrics));
        assert!(
            after[0] > before[0] + 0.03,
            "{set}: {before:?} to {after:?}"
        );
        assert!(after[1] > before[1], "{set}: {before:?} to {after:?}");
    }
    assert_reproduces(&sandbox, "work", metrics);
    assert!(outcome.stdout.contains("selected"), "{}", outcome.stdout);
    assert!(outcome.stderr.contains("nrefs:1"), "{}", outcome.stderr);

    // The example is there to show a trade-off, so each step along its curve must be one.
    let points = sandbox.points("work");
    let curve = &points[1..];
    assert!(curve.len() >= 5, "{curve:?}");
    let expected = |at: usize, metric: usize| curve[at]["expected"]["scores"][metric].as_f64();
    for at in 1..curve.len() {
        assert!(expected(at, 0) < expected(at - 1, 0), "{curve:?}");
        assert!(expected(at, 1) > expected(at - 1, 1), "{curve:?}");
    }
}

#[test]
fn a_run_prints_its_answer_and_logs_every_decode() {
    let sandbox = small_system();
    let stdout = tune(&sandbox, "work", "--decodes 4").ok().stdout;
    assert!(
        ["untuned", "selected", "best BLEU", "`pmo frontier work`"]
            .iter()
            .all(|word| stdout.contains(word)),
        "{stdout}"
    );
    let log = sandbox.read("work/pmo.log");
    let steps = log.lines().filter(|line| {
        [" iteration ", ": bleu ", " decoder ", " pmo "]
            .iter()
            .all(|word| line.contains(word))
    });
    assert_eq!(steps.count(), 2, "{log}");
    let estimates = log.matches(" (estimated): bleu ").count();
    assert_eq!(estimates, sandbox.scores("work").len() - 1, "{log}");
    assert_eq!(log.matches(" sentences): bleu ").count(), 6, "{log}");
}

#[test]
fn the_example_overwrites_nothing_but_itself() {
    let sandbox = Sandbox::with_example();
    sandbox.run("pmo example .").ok();
    sandbox.write("moses.ini", "mine");
    sandbox.run("pmo example .").refused(&["moses.ini exists"]);
    assert_eq!(sandbox.read("moses.ini"), "mine");
}

#[test]
fn one_thread_and_two_give_the_same_bytes() {
    // More sentences than one task takes.
    let sandbox = Sandbox::with_thin_example(70);
    sandbox.script("decoder", &format!(r#"exec {REPLAY} "$@""#));
    let methods = [
        "--decodes 5",
        "--strategy paper --decodes 3 --optimizer ranksvm",
        "--strategy paper --decodes 3 --optimizer pro",
        "--strategy paper --decodes 3 --optimizer mert --restarts 3",
        // More epochs than are evaluated beside the learning of the next.
        "--strategy paper --decodes 3 --optimizer mira --epochs 14",
        "--strategy paper --decodes 3 --optimizer expected",
    ];
    for method in methods {
        let [one, two] = [1, 2].map(|threads| {
            sandbox.run("rm -rf work").ok();
            tune(
                &sandbox,
                "work",
                &format!("{method} --nbest 15 --select last --threads {threads}"),
            )
            .ok();
            results(&sandbox, "work")
        });
        assert_eq!(one, two, "{method}");
    }
}

#[test]
fn a_random_start_follows_the_seed() {
    let sandbox = small_system();
    let start = |folder: &str, options: &str| {
        tune(&sandbox, folder, &format!("--decodes 1 {options}")).ok();
        sandbox.weights(&format!("{folder}/moses.ini"))
    };
    let drawn = start("a", "--init random --seed 7");
    assert_eq!(drawn, start("b", "--init random --seed 7"));
    assert_ne!(drawn, start("c", "--init random --seed 8"));
    assert_ne!(drawn, start("d", "--seed 7"));
    tune(&sandbox, "a", "--continue --decodes 3").ok();
    assert_improved(&sandbox, "a");
}

#[test]
fn a_continued_run_ends_like_an_unbroken_one() {
    let sandbox = small_system();
    tune(
        &sandbox,
        "whole",
        "--strategy paper --metrics bleu,ter --nbest 50 --decodes 4",
    )
    .ok();
    tune(
        &sandbox,
        "parts",
        "--strategy paper --metrics bleu,ter --nbest 50 --decodes 2 --continue",
    )
    .ok();
    // From elsewhere, and with every other option left to its stored value.
    let resume = "cd parts && pmo tune --working-dir . --continue --decodes 4";
    assert!(
        sandbox
            .run(resume)
            .ok()
            .stderr
            .contains("resuming after 2 decodes")
    );
    sandbox.run(resume).ok();
    assert_eq!(results(&sandbox, "parts"), results(&sandbox, "whole"));
    assert_eq!(decodes(&sandbox), 8);
}

#[test]
fn an_added_metric_decodes_nothing_again() {
    let sandbox = small_system();
    tune(&sandbox, "work", "--metrics bleu --decodes 3").ok();
    let before = sandbox.scores("work");
    let calls = decodes(&sandbox);
    sandbox
        .run("pmo tune --working-dir work --add-metric ter")
        .ok();
    let after = sandbox.scores("work");
    assert_eq!(
        after
            .iter()
            .map(|scores| scores[..1].to_vec())
            .collect::<Vec<_>>(),
        before
    );
    assert_eq!(decodes(&sandbox), calls);
    assert_reproduces(&sandbox, "work", "--metrics bleu,ter");
    sandbox
        .run("pmo tune --working-dir work --add-metric ter,ribes --decodes 4")
        .ok();
    assert_eq!(decodes(&sandbox), stored_decodes(&sandbox, "work"));
    assert_reproduces(&sandbox, "work", "--metrics bleu,ter,ribes");
}

#[test]
fn each_stopping_rule_says_why() {
    let sandbox = small_system();
    let stops = |folder: &str, options: &str, reason: &str| {
        let stderr = tune(&sandbox, folder, options).ok().stderr;
        assert!(
            stderr
                .lines()
                .any(|line| line.starts_with("stopped: ") && line.contains(reason)),
            "{stderr}"
        );
        sandbox.scores(folder).len()
    };
    stops("default", "--decodes 2", "budget of 2 decodes");
    assert_eq!(
        stops(
            "decodes",
            "--strategy paper --decodes 2",
            "budget of 2 decodes"
        ),
        2
    );
    assert_eq!(
        stops(
            "fits",
            "--strategy paper --iterations 2",
            "budget of 3 decodes"
        ),
        3
    );
    // The start is the only decode, and the curve is fitted on its lists.
    assert_eq!(stops("hours", "--hours 1e-9", "hours"), 8);
    assert_eq!(stored_decodes(&sandbox, "hours"), 1);
    assert_eq!(
        stops(
            "converged",
            "--strategy paper --nbest 1 --waive one-hypothesis",
            "converged"
        ),
        1
    );
    assert!(
        stops(
            "patience",
            "--strategy paper --decodes 30 --patience 1",
            "has not moved in 1"
        ) < 30
    );
}

#[test]
fn sparse_features_are_tuned_and_written_beside_the_config() {
    let sandbox = small_system();
    let count_words = r#"awk -F ' [|]+ ' '{
        split("", count); sparse = ""; words = split($2, word, " ")
        for (at = 1; at <= words; at++) count[word[at]]++
        for (name in count) sparse = sparse " W_" name "= " count[name]
        print $1 " ||| " $2 " ||| " $3 sparse " ||| " $4
    }'"#;
    sandbox
        .run(&format!(
            "zcat pool.nbest.gz | {count_words} > pool && mv pool pool.nbest.gz"
        ))
        .ok();
    sandbox
        .run(
            r"echo 'W_ga 0.25' > start.sparse;
            printf 'W_wa= -0.5\n[weight-file]\nstart.sparse\n' >> moses.ini",
        )
        .ok();
    add_helpful_sparse_feature(&sandbox);
    tune(&sandbox, "work", "--decodes 4").ok();
    assert_eq!(
        sandbox.scores("work")[0],
        rescore(&sandbox, "moses.ini", "dev", "--metrics bleu,ribes")
    );
    assert_improved(&sandbox, "work");
    assert_reproduces(&sandbox, "work", "--metrics bleu,ribes");
    assert!(
        sandbox
            .read("work/moses.sparse-weights")
            .lines()
            .filter(|line| line.starts_with("W_"))
            .count()
            > 10
    );
    assert!(!sandbox.read("work/moses.ini").contains("W_wa"));

    tune(&sandbox, "parts", "--strategy paper --decodes 2").ok();
    tune(&sandbox, "parts", "--continue --decodes 3 --select last").ok();
    tune(
        &sandbox,
        "whole",
        "--strategy paper --decodes 3 --select last",
    )
    .ok();
    assert_eq!(
        sandbox.read("parts/moses.sparse-weights"),
        sandbox.read("whole/moses.sparse-weights")
    );
}

#[test]
fn several_references_all_count() {
    let sandbox = small_system();
    sandbox
        .run("sed 's/ wa / ga /; s/ yo / /' dev.ref > other.ref")
        .ok();
    tune(&sandbox, "work", "--refs other.ref --decodes 3").ok();
    assert_reproduces(&sandbox, "work", "--refs other.ref --metrics bleu,ribes");
    assert!(sandbox.scores("work")[0][0] > rescore(&sandbox, "moses.ini", "dev", "")[0]);
}

#[test]
fn untuneable_and_frozen_weights_are_left_alone() {
    let sandbox = small_system();
    // As Moses does for `tuneable-components`, it hides the second value from the list and wants
    // `x` for it.
    let hide_second = format!(
        r#"case "$*" in
            *-show-weights*) {REPLAY} "$@" |
              sed -E 's/(Model0= [^ ]+) [^ ]+/\1 UNTUNEABLECOMPONENT/' ;;
            *Model0=\ *\ x\ *) {REPLAY} "$@" &&
              sed -Ei 's/(Model0= [^ ]+) [^ ]+/\1/' "${{@: -5:1}}" ;;
            *) exit 9 ;;
        esac"#
    );
    sandbox.script("decoder", &hide_second);
    sandbox
        .run(
            "sed -i 's/^Unknown.*=.*/UnknownWordPenalty0= 1.25/; s/Model0= 0.2 0.2/Model0= 0.2 \
             0.125/' moses.ini",
        )
        .ok();
    tune(
        &sandbox,
        "work",
        "--decodes 3 --freeze Distortion0 --select last",
    )
    .ok();
    let weights = sandbox.weights("work/moses.ini");
    assert!(weights.contains("UnknownWordPenalty0= 1.25\n"), "{weights}");
    assert!(weights.contains("Distortion0= 0.3\n"), "{weights}");
    let model = weights
        .lines()
        .find(|line| line.starts_with("TranslationModel0="))
        .unwrap();
    let kept: Vec<bool> = model
        .split(' ')
        .skip(1)
        .map(|value| ["0.2", "0.125"].contains(&value))
        .collect();
    assert_eq!(kept, [false, true, false, false], "{model}");
    assert_reproduces(&sandbox, "work", "--metrics bleu,ribes");
}

#[test]
fn any_number_of_plain_and_derived_metrics_is_tuned() {
    let sandbox = small_system();
    for (folder, options) in [
        ("one", "--metrics bleu"),
        ("three", "--metrics bleu,ribes,ter"),
        ("derived", "--metrics 'bleu,0.75*bleu+0.25*ter,ter'"),
    ] {
        tune(&sandbox, folder, &format!("{options} --decodes 4")).ok();
        assert_improved(&sandbox, folder);
        assert_reproduces(&sandbox, folder, options);
    }
    for scores in sandbox.scores("derived") {
        assert!(
            (scores[1] - (0.75 * scores[0] + 0.25 * (1.0 - scores[2]))).abs() < 1e-12,
            "{scores:?}"
        );
    }
    tune(
        &sandbox,
        "hard",
        "--strategy paper --labels hard --decodes 3",
    )
    .ok();
    assert_improved(&sandbox, "hard");
}

#[test]
fn an_error_rate_is_lowered_and_the_lowest_is_selected() {
    let sandbox = small_system();
    tune(&sandbox, "default", "--metrics ter --decodes 3").ok();
    let by_default = rescore(&sandbox, "default/moses.ini", "dev", "--metrics ter");
    assert!(by_default[0] < sandbox.scores("default")[0][0]);

    // The classic loop has several fits to select from.
    tune(
        &sandbox,
        "work",
        "--metrics ter --strategy paper --decodes 4",
    )
    .ok();
    let scores = sandbox.scores("work");
    let result = rescore(&sandbox, "work/moses.ini", "dev", "--metrics ter");
    assert!(result[0] < scores[0][0], "{scores:?}");
    assert!(
        scores.iter().all(|other| result[0] <= other[0]),
        "{scores:?}"
    );
    assert!(
        scores[1..].iter().any(|other| other[0] > result[0]),
        "any fit could be selected: {scores:?}"
    );
}

#[test]
fn the_last_point_stands_in_for_an_iteration_past_the_curve() {
    let sandbox = small_system();
    let outcome = tune(&sandbox, "work", "--select 9 --decodes 2").ok();
    for printed in [outcome.stderr, outcome.stdout] {
        assert!(printed.contains("stopped before iteration 9"), "{printed}");
    }
    assert_eq!(sandbox.points("work").pop().unwrap()["selected"], true);
}

#[test]
fn senseless_options_are_refused_before_any_decode() {
    let sandbox = small_system();
    for (options, words) in [
        ("--metrics bleu --objective pareto", "two or more metrics"),
        (
            "--metrics bleu --labels hard",
            "belongs to the Pareto objective",
        ),
        ("--metrics bleu,bleu", "named twice"),
        ("--metrics bleu,m2", "annotation file"),
        ("--preference 0.5,0.5", "take no --preference"),
        (
            "--objective linear --preference 1,2,3",
            "3 shares for 2 metrics",
        ),
        ("--objective linear --preference 0,0", "not a preference"),
        ("--strategy online --textbook", "--strategy paper"),
        ("--restarts 5", "belong to MERT"),
        ("--epochs 5", "belongs to MIRA"),
        ("--select ter", "not one of this run's metrics"),
        ("--select 'ribes within bleu'", "cannot read the selection"),
        ("--strategy paper --select 9 --decodes 3", "iteration"),
        ("--freeze LM1", "did you mean `LM0`"),
        ("--range LM0=1..0", "lower bound first"),
        ("--nbest 0", "--nbest is 0"),
        ("--decodes 0", "--decodes"),
        ("--decodes 3 --iterations 2", "cannot be used with"),
        ("--queue-flags=--mem=8G", "--backend"),
    ] {
        tune(&sandbox, "work", options).refused(&[words]);
        assert_eq!(decodes(&sandbox), 0, "{options}");
    }
    assert!(!sandbox.path("work").exists());
}
