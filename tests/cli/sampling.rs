//! An external metric scores a sample of the pool, and whatever else is picked.

use crate::peers::{draws, number};
use crate::support::{Outcome, Sandbox, repository};
use crate::tiny::{self, DROP_IN, SYSTEM, TEST_SET};
use serde_json::{Value, json};
use std::collections::HashSet;

const SENTENCES: usize = 10;
const HYPOTHESES: usize = 60;
const RERANK: &str = "pmo rerank --nbest list --refs ref --folds 2 \
                      --external size=./size --metrics bleu,size:max=3";

/// Writes a metric whose score is a hundredth of the hypothesis's length in characters. It notes
/// each request, and exits when it has had as many as the file `limit` says.
fn serve_size(sandbox: &Sandbox) {
    let body = r#"limit=$(cat limit 2> /dev/null || echo 99999)
        while IFS= read -r line; do
          [ -n "$line" ] || continue
          (( ++seen <= limit )) || exit 1
          printf '%s\n' "$line" >> requests
          text=${line#*\"hypothesis\":\"}; text=${text%%\",*}
          echo "${#text}e-2"
        done"#;
    sandbox.script("size", body);
}

/// Writes a list in which one feature tells the wrong words, and another the length of the text.
fn long_list() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut draw = draws(1);
    let mut references = String::new();
    let mut list = String::new();
    for id in 0..SENTENCES {
        let words: Vec<String> = (0..10).map(|word| format!("w{id}n{word}")).collect();
        references += &(words.join(" ") + "\n");
        for rank in 0..HYPOTHESES {
            let errors = 1 + (5.0 * draw()) as usize;
            let wrong = format!("{}{rank}", "x".repeat(1 + (9.0 * draw()) as usize));
            let text = [&words[errors..], &vec![wrong; errors]].concat().join(" ");
            let features = json!({
                "right": 2.0 * draw() - errors as f64,
                "long": 20.0 * draw() + text.len() as f64,
                "noise": draw(),
            });
            list += &format!(
                "{}\n",
                json!({ "id": id, "text": text, "features": features })
            );
        }
    }
    sandbox.write("ref", references);
    sandbox.write("list", list);
    serve_size(&sandbox);
    sandbox
}

/// Runs a command with no cache of scores but that of its working directory.
fn run_alone(sandbox: &Sandbox, command: &str) -> Outcome {
    sandbox.run(&format!(
        "rm -rf requests cache; export XDG_CACHE_HOME=$PWD/cache; {command}"
    ))
}

fn distinct_requests(sandbox: &Sandbox) -> usize {
    HashSet::<&str>::from_iter(sandbox.read("requests").lines()).len()
}

fn mean_size(translations: &str) -> f64 {
    let sizes = translations.lines().map(|line| line.len() as f64 / 100.0);
    sizes.sum::<f64>() / translations.lines().count() as f64
}

#[test]
fn a_sample_is_scored_and_every_point_has_its_true_score() {
    let sandbox = long_list();
    run_alone(&sandbox, &format!("{RERANK} --working-dir work")).ok();
    assert!(distinct_requests(&sandbox) < SENTENCES * HYPOTHESES / 2);
    run_alone(
        &sandbox,
        &format!("{RERANK} --working-dir all --score-share 1"),
    )
    .ok();
    assert_eq!(distinct_requests(&sandbox), SENTENCES * HYPOTHESES);

    sandbox.run("rm size; pmo report work").ok();
    let scores = sandbox.scores("work");
    assert!(scores.len() > 2);
    for (iteration, scores) in scores.iter().enumerate() {
        let apply = format!("pmo rerank --apply work --select {iteration} --nbest list");
        assert!((scores[1] - mean_size(&sandbox.run(&apply).ok().stdout)).abs() < 1e-12);
    }
    // BLEU scores everything, so its oracle is that of the whole list.
    let oracle = |folder: &str| sandbox.manifest(folder)["oracle"].take();
    let best = |oracle: Value, metric: usize| {
        let points = oracle.as_array().unwrap().iter();
        points
            .map(|scores| number(&scores[metric]))
            .fold(0.0, f64::max)
    };
    assert_eq!(best(oracle("work"), 0), best(oracle("all"), 0));
    assert!(best(oracle("work"), 1) <= best(oracle("all"), 1));
}

#[test]
fn a_built_in_metric_is_fitted_on_every_hypothesis() {
    let sandbox = long_list();
    let for_bleu = format!("{RERANK} --strategy online --objective linear --preference 1,0");
    sandbox.run(&format!("{for_bleu} --working-dir work")).ok();
    sandbox
        .run(&format!("{for_bleu} --working-dir all --score-share 1"))
        .ok();
    assert_eq!(
        sandbox.read("work/pmo-state/decodes/1.weights.json"),
        sandbox.read("all/pmo-state/decodes/1.weights.json")
    );
}

/// Runs `command` whole, and then with a metric that fails `before_end` requests before the last.
/// The second run is resumed without its stored scores, and must end as the first did.
fn assert_resumes_alike(sandbox: &Sandbox, command: &str, before_end: usize) {
    run_alone(
        sandbox,
        &format!("{command} --working-dir whole --threads 1"),
    )
    .ok();
    let limit = distinct_requests(sandbox) - before_end;
    sandbox.write("limit", limit.to_string());
    run_alone(sandbox, &format!("{command} --working-dir broken")).refused(&["metric `size`"]);
    sandbox.run("rm limit broken/pmo-state/metric-*").ok();
    let resume = format!("{command} --working-dir broken --continue --threads 3");
    run_alone(sandbox, &resume).ok();
    assert_eq!(sandbox.scores("broken"), sandbox.scores("whole"));
    assert_eq!(
        sandbox.manifest("broken")["forecast"],
        sandbox.manifest("whole")["forecast"]
    );
}

#[test]
fn a_reranker_whose_metric_fails_on_a_pick_resumes_alike() {
    assert_resumes_alike(&long_list(), RERANK, 1);
}

#[test]
fn the_classic_loop_on_a_list_resumes_alike() {
    let command = format!("{RERANK} --optimizer mert --restarts 0 --decodes 4");
    assert_resumes_alike(&long_list(), &command, 1);
}

#[test]
fn a_decoder_resumes_alike() {
    let sandbox = tiny::system();
    serve_size(&sandbox);
    let system = SYSTEM.replace("--nbest 8", "--nbest 20");
    let command = format!("pmo tune {system} --external size=./size --metrics bleu,size:max=3");
    assert_resumes_alike(&sandbox, &command, 5);
    sandbox
        .run(&format!(
            "{command} --working-dir whole --continue --score-share 0.5"
        ))
        .refused(&["cannot continue"]);
}

#[test]
fn the_drop_in_writes_only_scored_hypotheses_to_its_data_files() {
    let sandbox = tiny::system();
    serve_size(&sandbox);
    let drop_in = DROP_IN.replace("--nbest 8", "--nbest 20");
    sandbox
        .run(&format!(
            "{drop_in} --external size=$PWD/size --metrics size:max=3,bleu --strategy paper \
             --maximum-iterations 1"
        ))
        .ok();
    let data = sandbox.read("mert-work/run1.scores.dat");
    let rows: Vec<&str> = data
        .lines()
        .filter(|line| !line.starts_with("SCORES"))
        .collect();
    assert!((6 * 8..6 * 20).contains(&rows.len()), "{data}");
    for row in rows {
        assert!(row.trim_end().ends_with(" 1"), "{row}");
    }
}

#[test]
fn runs_of_earlier_formats_go_on_scoring_everything() {
    for format in [1, 2] {
        let sandbox = tiny::system();
        serve_size(&sandbox);
        let archive = repository(&format!("testdata/directories-format-{format}.tar.gz"));
        sandbox
            .run(&format!(
                "tar xzf '{}' && pmo tune {SYSTEM} --working-dir tune --external size=./size \
                 --add-metric size:max=3 --assume-unchanged {TEST_SET}",
                archive.display()
            ))
            .ok();
        let method = &sandbox.manifest("tune")["settings"]["method"];
        assert_eq!(method["score_share"], 1.0);
    }
}
