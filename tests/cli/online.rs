//! The online strategy: its budget, its verified and estimated points, and its forecast.

use crate::drop_in_support::{self, DRIVER};
use crate::sparse_penalty::add_helpful_sparse_feature;
use crate::support::{Sandbox, repository, required};
use crate::tiny::{self, DROP_IN, LIST, SYSTEM};
use crate::tune::{REPLAY, assert_reproduces, tune};
use serde_json::Value;

const SENTENCES: usize = 60;

/// Notes the sentences of each new decode in `sizes`, and dies once, in the call whose number is in
/// `fail-at`.
fn system() -> Sandbox {
    let sandbox = Sandbox::with_thin_example(SENTENCES);
    let script = format!(
        r#"if [[ "$*" == *-n-best-list* && "$*" != */rechecking/* ]]; then
               wc -l < "${{@: -1}}" >> sizes
               if [[ -e fail-at && $(wc -l < sizes) == $(< fail-at) ]]; then rm fail-at; exit 3; fi
           fi
           exec {REPLAY} "$@""#
    );
    sandbox.script("decoder", &script);
    sandbox
}

/// Also forgets them.
fn sizes(sandbox: &Sandbox) -> Vec<usize> {
    sandbox
        .run("cat sizes && rm sizes")
        .ok()
        .stdout
        .lines()
        .map(|size| size.parse().unwrap())
        .collect()
}

fn results(sandbox: &Sandbox, folder: &str) -> String {
    sandbox
        .run(&format!(
            "cd {folder} && tail -n +1 moses.ini frontier/* && pmo frontier . --all"
        ))
        .ok()
        .stdout
}

#[test]
fn the_default_spends_four_passes_and_decodes_the_start_and_the_result() {
    let sandbox = system();
    let stdout = tune(&sandbox, "work", "").ok().stdout;
    assert_eq!(sizes(&sandbox), [60, 20, 20, 20, 20, 20, 20, 60]);
    assert!(stdout.contains("4 passes in 8 loads"), "{stdout}");
    let points = sandbox.points("work");
    assert_eq!(points.len(), 8);
    for iteration in 1..points.len() {
        let config = format!("work/frontier/iteration-{iteration}.ini");
        assert!(sandbox.path(&config).exists(), "{config}");
    }
    assert_eq!(points[0]["origin"], "start");
    assert_reproduces(&sandbox, "work", "--metrics bleu,ribes");
    let captions = sandbox.read("work/report/figures-float.tex");
    assert!(captions.contains("not steps of learning"), "{captions}");

    assert!(stdout.contains("expected on new text"), "{stdout}");
    assert_eq!(points[0]["expected"]["scores"], points[0]["scores"]);
    let bleu = |value: &Value| value[0].as_f64().unwrap();
    assert!(
        bleu(&points[1]["expected"]["scores"]) < bleu(&points[1]["scores"]),
        "{}",
        points[1]
    );
    for point in &points {
        let [low, high]: [f64; 2] =
            serde_json::from_value(point["expected"]["intervals"][0].clone()).unwrap();
        let is_decoded = point["origin"] == "start" || point["selected"] == true;
        assert_eq!(point["estimated"], !is_decoded, "{point}");
        assert!(
            (low..high).contains(&bleu(&point["expected"]["scores"])),
            "{point}"
        );
    }
}

#[test]
fn every_budget_caps_all_the_work() {
    let sandbox = system();
    for (budget, options) in [
        (1, ""),
        (2, ""),
        (3, "--batches 1"),
        (4, "--batches 3 --metrics bleu"),
        (2, "--no-verify"),
    ] {
        tune(
            &sandbox,
            &format!("work{budget}{}", options.len()),
            &format!("--decodes {budget} --nbest 10 {options}"),
        )
        .ok();
        let decoded: usize = sizes(&sandbox).iter().sum();
        assert!(
            ((budget - 1) * SENTENCES + 1..=budget * SENTENCES).contains(&decoded),
            "{budget} {options}: {decoded}"
        );
    }
}

#[test]
fn one_pass_gives_estimates_that_say_so() {
    let sandbox = system();
    let stdout = tune(&sandbox, "work", "--decodes 1 --no-verify --batches 4")
        .ok()
        .stdout;
    let sizes = sizes(&sandbox);
    assert_eq!((sizes.len(), sizes.iter().sum()), (4, SENTENCES));
    assert!(
        sandbox
            .points("work")
            .iter()
            .all(|point| point["estimated"] == true)
    );
    assert!(stdout.contains("estimated"));
    assert!(
        sandbox
            .read("work/moses.ini")
            .contains("estimated, not decoded")
    );

    sandbox.run("pmo frontier work --prefer 1,0 --verify").ok();
    let verified = sandbox.points("work").pop().unwrap();
    assert!(verified["estimated"] == false, "{verified}");
    assert!(verified["expected"].is_object(), "{verified}");
    assert!(!sandbox.read("work/chosen.ini").contains("estimated"));
}

#[test]
fn a_run_that_dies_in_a_batch_or_a_point_resumes_to_the_same_bytes_on_any_shards() {
    let sandbox = system();
    for (options, failures) in [
        ("--decodes 4 --batches 3", &[3, 5][..]),
        ("--decodes 1 --no-verify", &[3]),
    ] {
        let options = format!("{options} --nbest 20");
        sandbox.run("rm -rf whole").ok();
        tune(
            &sandbox,
            "whole",
            &format!("{options} --jobs 2 --threads 3"),
        )
        .ok();
        for failure in failures {
            sandbox
                .run(&format!("rm -rf parts sizes; echo {failure} > fail-at"))
                .ok();
            tune(&sandbox, "parts", &options).refused(&["status 3"]);
            tune(&sandbox, "parts", &options).refused(&["--continue"]);
            sandbox
                .run("pmo status parts && pmo tune --continue --working-dir parts --threads 1")
                .ok();
            assert_eq!(
                results(&sandbox, "parts"),
                results(&sandbox, "whole"),
                "{options}, call {failure}"
            );
        }
    }
}

#[test]
fn a_finished_run_takes_a_further_metric_and_a_larger_budget() {
    let sandbox = system();
    tune(&sandbox, "work", "--decodes 4 --nbest 20").ok();
    let before = sandbox.scores("work");
    tune(&sandbox, "work", "--add-metric ter --decodes 8").ok();
    assert!(sizes(&sandbox).iter().sum::<usize>() <= 8 * SENTENCES);
    let after = sandbox.points("work");
    assert!(after.len() > before.len());
    assert!(
        after
            .iter()
            .all(|point| point["expected"]["scores"][2].is_f64())
    );
    assert_reproduces(&sandbox, "work", "--metrics bleu,ribes,ter");
}

#[test]
fn frozen_weights_and_ranges_hold_at_every_step() {
    let sandbox = system();
    tune(
        &sandbox,
        "work",
        "--nbest 20 --freeze LM0 --range Distortion0=0.25..0.35",
    )
    .ok();
    let all = sandbox
        .run("cat work/pmo-state/decodes/*.weights.json")
        .ok()
        .stdout;
    let all: Vec<Value> = serde_json::Deserializer::from_str(&all)
        .into_iter()
        .map(Result::unwrap)
        .collect();
    assert!(all.len() > 10);
    for weights in all {
        assert_eq!(weights["dense"][1], 0.5);
        assert!(
            (0.25..=0.35).contains(&weights["dense"][0].as_f64().unwrap()),
            "{weights}"
        );
    }
}

#[test]
fn a_run_that_is_out_of_time_still_finishes_its_one_pass() {
    let sandbox = system();
    tune(&sandbox, "work", "--no-verify --hours 0.0000001 --nbest 10").ok();
    assert_eq!(sizes(&sandbox).iter().sum::<usize>(), SENTENCES);
    assert!(sandbox.points("work").len() > 1);
}

#[test]
fn taking_over_from_moses_with_no_budget_left_keeps_its_best_decode() {
    let sandbox = drop_in_support::system();
    sandbox
        .run(&format!(
            "{DRIVER} --max 3 && rm -r work/{{pmo-state,moses.ini,frontier,report}}"
        ))
        .ok();
    sandbox
        .run(&format!(
            "{DRIVER} --continue --strategy online --decodes 2"
        ))
        .ok();
    let bleu = |point: &Value| point["scores"][0].as_f64().unwrap();
    let points = sandbox.points("work");
    assert!(
        bleu(
            points
                .iter()
                .find(|point| point["selected"] == true)
                .unwrap()
        ) > bleu(&points[0])
    );
}

/// The first hypothesis of each sentence is mostly the best, and the features are noise.
#[test]
fn tuning_that_would_do_harm_returns_the_start_unless_the_user_selects() {
    let sandbox = Sandbox::new();
    let list = r#"awk 'BEGIN { for (id = 0; id < 30; id++) {
        own = "f" id; print "a b c d e " own > "dev.ref"
        for (row = 0; row < 4; row++) {
            printf "%d ||| %s ||| F=", id,
              (row == (id % 3 == 0) ? "a b c d e " own : "a b c d x" row " y")
            for (k = 0; k < 12; k++) printf " %d", (seed = (seed * 75 + 74) % 65537) % 100
            print ""
        } } }' > dev.list"#;
    sandbox.run(list).ok();
    let learn = "pmo rerank --nbest dev.list --refs dev.ref --metrics bleu --add-feature none \
                 --working-dir work --continue";
    let stderr = sandbox.run(learn).ok().stderr;
    assert!(stderr.contains("expected to do harm"), "{stderr}");
    assert_eq!(sandbox.points("work")[0]["selected"], true);
    assert!(
        sandbox
            .run(&format!("{learn} --select last"))
            .ok()
            .stderr
            .contains("expected to do harm")
    );
    assert_eq!(sandbox.points("work")[1]["selected"], true);
}

#[test]
fn a_start_that_clearly_beats_the_best_tuned_point_is_kept() {
    // Here the first tuned point is so uncertain that the start does not clearly beat that one.
    let sandbox = tiny::system();
    let command = format!("pmo tune {SYSTEM} --working-dir work");
    let stderr = sandbox.run(&command).ok().stderr;
    assert!(stderr.contains("expected to do harm"), "{stderr}");
    assert_eq!(sandbox.points("work")[0]["selected"], true);
}

#[test]
fn the_answer_says_when_the_start_is_passed_over_for_want_of_a_clear_lead() {
    let sandbox = Sandbox::new();
    let archive = repository("testdata/directories-format-3.tar.gz");
    let command = format!("tar xzf '{}' && pmo report domains", archive.display());
    let answer = sandbox.run(&command).ok().stdout;
    assert!(answer.contains("but for the start"), "{answer}");
}

#[test]
fn a_result_that_decodes_far_below_its_estimate_lowers_the_forecast() {
    // With so little data the fit lets the decoder reorder freely, which the pool does not show.
    let sandbox = Sandbox::with_small_example(60);
    sandbox.script("decoder", &format!(r#"exec {REPLAY} "$@""#));
    tune(
        &sandbox,
        "work",
        "--metrics bleu,ribes --nbest 20 --decodes 3",
    )
    .ok();
    let points = sandbox.points("work");
    let decoded = points[1..].iter().find(|point| point["estimated"] == false);
    let decoded = decoded.unwrap();
    let bleu = |scores: &Value| scores["scores"][0].as_f64().unwrap();
    assert!(bleu(decoded) < bleu(&points[1]) - 0.05, "{points:?}");
    assert!(bleu(&decoded["expected"]) < bleu(decoded), "{decoded}");
}

#[test]
fn the_check_advises_a_number_of_batches_after_two_short_trials() {
    let sandbox = system();
    assert!(
        tune(&sandbox, "work", "--check")
            .ok()
            .stdout
            .contains(" is advised")
    );
    assert_eq!(sizes(&sandbox), [2, 30]);
}

#[test]
fn options_of_other_strategies_are_refused() {
    let sandbox = system();
    tune(&sandbox, "work", "--strategy paper --batches 3").refused(&["--batches", "online"]);
    tune(&sandbox, "work", "--strategy online --textbook").refused(&["textbook"]);
    sandbox
        .run("zcat pool.nbest.gz | pmo rerank --nbest - --refs dev.ref --no-verify")
        .refused(&["fixed list"]);
}

#[test]
fn the_sweep_is_refused_with_the_remedy() {
    let sandbox = tiny::system();
    for command in [
        format!("pmo tune {SYSTEM}"),
        format!("pmo rerank {LIST}"),
        DROP_IN.to_owned(),
    ] {
        sandbox
            .run(&format!("{command} --strategy sweep"))
            .refused(&["no strategy `sweep`", "leave out --strategy"]);
    }
    sandbox
        .run(&format!("pmo compare {SYSTEM} --methods sweep,pro"))
        .refused(&["no method `sweep`", "online"]);
    assert_eq!(sandbox.read("calls"), "");
}

#[test]
fn options_about_stopping_and_choosing_leave_the_method_alone() {
    let sandbox = tiny::system();
    let method = |options: &str| {
        let tune = format!("rm -rf work; pmo tune {SYSTEM} --working-dir work {options}");
        sandbox.run(&tune).ok();
        sandbox.manifest("work")["settings"]["method"].take()
    };
    let default = method("--decodes 2");
    assert_eq!(default["strategy"], "online");
    for options in [
        "--iterations 1",
        "--decodes 2 --patience 1",
        "--decodes 2 --select 1",
    ] {
        assert_eq!(method(options), default, "{options}");
    }
}

#[test]
fn the_drop_in_tunes_sparse_weights_online_and_keeps_files_of_its_whole_decodes() {
    let sandbox = drop_in_support::sparse_system();
    add_helpful_sparse_feature(&sandbox);
    sandbox
        .run(&format!(
            "{DRIVER} --strategy online --batches 2 --select last"
        ))
        .ok();
    let points = sandbox.points("work");
    let decoded = points.iter().filter(|point| point["estimated"] == false);
    let whole = decoded.count();
    assert_eq!(whole, 2);
    assert!(drop_in_support::decodes(&sandbox).len() >= whole + 4);
    let result = "work/run2";
    assert_eq!(
        sandbox.read(&format!("{result}.sparse-weights")),
        sandbox.read("work/moses.sparse-weights")
    );
    for kind in ["moses.ini", "out", "features.dat", "scores.dat"] {
        assert!(sandbox.path(&format!("{result}.{kind}")).exists(), "{kind}");
    }
    let lists = sandbox
        .run("zcat work/run*.best100.out.gz | cut -d' ' -f1 | uniq | wc -l")
        .ok()
        .stdout;
    assert_eq!(
        lists.trim(),
        (whole * drop_in_support::SENTENCES).to_string()
    );
    assert!(sandbox.read("work/moses.sparse-weights").contains("First_"));
    sandbox
        .run(&format!(
            "{DRIVER} --strategy online --historic-interpolation 0.5"
        ))
        .refused(&["online"]);
}

#[test]
#[ignore = "needs PMO_TEST_PYTHON"]
fn the_quality_benchmark_scores_the_default_on_held_out_sentences() {
    let sandbox = Sandbox::with_example();
    let here = sandbox.path("");
    let here = here.display();
    sandbox.script(
        "bin/moses",
        &format!(r#"exec pmo replay --pool {here}pool.nbest.gz --pool-source {here}pool.src "$@""#),
    );
    let options =
        "--pmo $(command -v pmo) --peers bin --methods default pro --sizes 60 --splits 1 --sparse";
    let python = required("PMO_TEST_PYTHON");
    let script = repository("benches/quality.py");
    let table = sandbox
        .run(&format!(
            "'{}' '{}' . scratch {options}",
            python.display(),
            script.display()
        ))
        .ok()
        .stdout;
    let row = table
        .lines()
        .find_map(|row| row.strip_prefix("| default: bleu | "))
        .unwrap();
    // Untuned, the example scores 27.
    assert!(
        row.trim_end_matches(" |").parse::<f64>().unwrap() > 29.0,
        "{table}"
    );
}
