//! Several named development sets, and metrics on one of them.

use crate::support::Sandbox;
use serde_json::Value;

const DECODER: &str =
    "--decoder 'pmo replay --pool pool.nbest.gz --pool-source pool.src' --config moses.ini";
const SETS: &str = "--source news=news.src --refs news=news.ref --source talks=talks.src --refs \
                    talks=talks.ref";
const LISTS: &str = "--nbest news=news.jsonl talks=talks.jsonl --refs news=news.ref --refs \
                     talks=talks.ref";

/// Cuts the example's first sentences into the sets `news` and `talks`, and a test set for each.
fn with_sentences() -> Sandbox {
    let sandbox = Sandbox::with_thin_example(28);
    let cut = "for side in src ref; do
                   sed -n 1,12p dev.$side > news.$side; sed -n 13,18p dev.$side > talks.$side
                   sed -n 19,23p dev.$side > news-test.$side
                   sed -n 24,28p dev.$side > talks-test.$side
               done";
    sandbox.run(cut).ok();
    sandbox
}

/// Writes a list and its references. Each sentence has a formal and a casual candidate, and its
/// reference is the one of this `style`.
fn write_set(sandbox: &Sandbox, name: &str, sentences: usize, style: &str) {
    let mut list = String::new();
    let mut references = String::new();
    for id in 0..sentences {
        let text = |style: &str| match style {
            "formal" => format!("we do not know what {name} number {id} is about"),
            _ => format!("no idea , folks , what {name} number {id} says"),
        };
        for (own, value) in [("formal", 1), ("casual", 0)] {
            let features = serde_json::json!({ "formality": value, "noise": (id + value) % 3 });
            let entry = serde_json::json!({ "id": id, "text": text(own), "features": features });
            list += &format!("{entry}\n");
        }
        references += &format!("{}\n", text(style));
    }
    sandbox.write(&format!("{name}.jsonl"), list);
    sandbox.write(&format!("{name}.ref"), references);
}

/// The set `news` is five times the size of `talks`, and wants the opposite style.
fn with_lists() -> Sandbox {
    let sandbox = Sandbox::new();
    write_set(&sandbox, "news", 30, "formal");
    write_set(&sandbox, "talks", 6, "casual");
    sandbox
}

fn selected(sandbox: &Sandbox, folder: &str) -> Value {
    let mut points = sandbox.points(folder).into_iter();
    points.find(|point| point["selected"] == true).unwrap()
}

fn score(sandbox: &Sandbox, metric: &str, arguments: &str) -> Value {
    let command = format!("pmo score --json --metrics {metric} {arguments}");
    sandbox.run(&command).json()[metric]["score"].take()
}

#[test]
fn a_metric_on_a_set_equals_the_score_of_that_set_alone() {
    let sandbox = with_sentences();
    let prepare = "for set in news talks; do
                       pmo replay --pool pool.nbest.gz --pool-source pool.src -config moses.ini \
                           < $set.src > $set.start
                   done
                   sed 's/ [^ ]*$//' talks.start > talks.second
                   cat news.start talks.start > all.start; cat news.ref talks.ref > all.ref
                   (sed 's/.*//' news.ref; cat talks.second) > all.second";
    sandbox.run(prepare).ok();
    let tune = format!(
        "pmo tune {SETS} --refs TALKS=talks.second {DECODER} --decodes 1 --working-dir work \
         --metrics 'bleu@News,ter@talks,bleu,0.5*bleu@news+0.5*ter@talks'"
    );
    sandbox.run(&tune).ok();
    let scores = &sandbox.scores("work")[0];
    let news = score(&sandbox, "bleu", "--refs news.ref news.start");
    let talks = "--refs talks.ref --refs talks.second talks.start";
    let all = "--refs all.ref --refs all.second all.start";
    assert_eq!(scores[0], news);
    assert_eq!(scores[1], score(&sandbox, "ter", talks));
    assert_eq!(scores[2], score(&sandbox, "bleu", all));
    assert_eq!(scores[3], 0.5 * scores[0] + 0.5 * (1.0 - scores[1]));
    let signatures = sandbox.manifest("work")["signatures"].to_string();
    assert!(signatures.contains("set:news|nrefs:1"), "{signatures}");
    assert!(signatures.contains("set:talks|nrefs:2"), "{signatures}");
}

#[test]
fn a_small_set_is_not_drowned_by_a_large_one() {
    let sandbox = with_lists();
    for optimizer in ["ranksvm", "pro", "mira", "expected", "mert"] {
        let learn = format!(
            "pmo rerank {LISTS} --metrics bleu@news,bleu@talks --objective linear --preference \
             0.3,0.7 --optimizer {optimizer} --decodes 2 --folds 0 --working-dir {optimizer}"
        );
        sandbox.run(&learn).ok();
        assert_eq!(sandbox.scores(optimizer)[1][1], 1.0, "{optimizer}");
    }
}

#[test]
fn the_frontier_reaches_the_best_of_each_set() {
    let sandbox = with_lists();
    let learn = format!(
        "pmo rerank {LISTS} --metrics bleu@news --add-metric bleu@talks --select bleu@Talks \
         --working-dir work"
    );
    let log = sandbox.run(&learn).ok().stderr;
    assert!(!log.contains("expected to do harm"), "{log}");
    assert_eq!(selected(&sandbox, "work")["scores"][1], 1.0);
    assert!(sandbox.scores("work").iter().any(|scores| scores[0] == 1.0));
    let applied = sandbox.run("pmo rerank --apply work --nbest talks.jsonl");
    assert_eq!(applied.ok().stdout, sandbox.read("talks.ref"));
}

#[test]
fn lists_under_one_name_are_merged() {
    let sandbox = with_lists();
    let learn = "for set in news talks; do
                     grep 'we do' $set.jsonl > $set.beam; grep folks $set.jsonl > $set.sample
                 done
                 pmo rerank --nbest talks=talks.sample news=news.beam news=news.sample \
                     talks=talks.beam --refs news=news.ref --refs talks=talks.ref \
                     --metrics bleu@talks,bleu@news --working-dir work";
    sandbox.run(learn).ok();
    assert_eq!(selected(&sandbox, "work")["scores"][0], 1.0);
    let applied = sandbox.run("pmo rerank --apply work --nbest talks.beam talks.sample");
    assert_eq!(applied.ok().stdout, sandbox.read("talks.ref"));
}

#[test]
fn a_set_has_the_interval_that_it_has_alone() {
    let sandbox = with_sentences();
    let width = |sets: &str, metrics: &str, folder: &str| {
        let tune = format!(
            "pmo tune {sets} {DECODER} --decodes 2 --metrics {metrics} --working-dir {folder}"
        );
        sandbox.run(&tune).ok();
        let interval = &sandbox.points(folder)[0]["expected"]["intervals"][0];
        interval[1].as_f64().unwrap() - interval[0].as_f64().unwrap()
    };
    let beside_news = width(SETS, "bleu@talks,bleu@news", "both");
    let alone = width("--source talks.src --refs talks.ref", "bleu", "alone");
    assert!((beside_news - alone).abs() < 1e-9, "{beside_news} {alone}");
}

#[test]
fn test_sets_answer_for_the_sets_that_they_are_named_as() {
    let sandbox = with_sentences();
    let tune = format!(
        "pmo tune {SETS} {DECODER} --metrics bleu@news,bleu@talks --decodes 3 --working-dir work \
         --continue --test-source news=news-test.src --test-refs news=news-test.ref"
    );
    let with_one = sandbox.run(&tune).ok();
    assert!(!with_one.stdout.contains("NaN"), "{}", with_one.stdout);
    assert!(!sandbox.read("work/report/index.html").contains(">NaN"));
    let news = score(&sandbox, "bleu", "--refs news-test.ref work/news.out");
    let on_news = selected(&sandbox, "work")["test"]["news"].take();
    assert_eq!(on_news, serde_json::json!([news, null]));

    let more = "--test-source Talks=talks-test.src --test-refs talks=talks-test.ref";
    sandbox.run(&format!("{tune} {more}")).ok();
    let talks = score(&sandbox, "bleu", "--refs talks-test.ref work/talks.out");
    let report = sandbox.run("pmo report --json work").json();
    let joined = &report["answer"]["sets"][0];
    assert_eq!(joined["name"], "news+talks");
    assert_eq!(joined["scores"], serde_json::json!([news, talks]));
    assert_eq!(
        sandbox.run("pmo frontier --json work").json()["passes"],
        3.0
    );
}

#[test]
fn a_run_resumes_only_with_the_same_sets() {
    let sandbox = with_sentences();
    let options =
        format!("{DECODER} --metrics bleu@news,bleu@talks --decodes 1 --working-dir work");
    sandbox.run(&format!("pmo tune {SETS} {options}")).ok();
    let resume = |files: &str| sandbox.run(&format!("pmo tune --continue {files} {options}"));
    sandbox.run("mv talks.ref 'talks=1.ref'").ok();
    resume("--refs talks=talks=1.ref --refs NEWS=news.ref").ok();
    sandbox.run("sed -i '2s/$/ again/' 'talks=1.ref'").ok();
    resume("").refused(&["the references changed, first at line 2 of", "talks=1.ref"]);
    let moved = "for side in src ref; do
                     sed -n 1,11p dev.$side > news.$side; sed -n 12,18p dev.$side > talks.$side
                 done";
    sandbox.run(moved).ok();
    resume(SETS).refused(&["sets changed", "talks (6 sentences)", "talks (7 sentences)"]);
}

#[test]
fn mistakes_with_sets_are_named() {
    let sandbox = with_lists();
    let learn = |options: &str| sandbox.run(&format!("pmo rerank {options}"));
    learn(&format!("{LISTS} --metrics bleu@nwes")).refused(&["`nwes`", "did you mean `news`"]);
    learn(&LISTS.replace("talks=talks.jsonl", "tlaks=talks.jsonl"))
        .refused(&["`tlaks` has no --refs", "did you mean `talks`"]);
    learn(&LISTS.replace("talks=talks.jsonl", "")).refused(&["`talks` has no --nbest"]);
    learn(&LISTS.replace("talks=talks.ref", "talks.ref")).refused(&["talks.ref belongs to no set"]);
    learn("--nbest news.jsonl --refs news.ref --metrics bleu@news").refused(&["no set has a name"]);
    sandbox.run("sed -i '3s/{/[/' talks.jsonl").ok();
    learn(LISTS).refused(&["talks.jsonl: line 3"]);
}

#[test]
fn a_file_with_an_equals_sign_in_its_name_is_no_set() {
    let sandbox = with_lists();
    let learn = "mv talks.jsonl beam=5.jsonl; mv talks.ref part=2.ref
                 pmo rerank --nbest beam=5.jsonl --refs part=2.ref --working-dir work";
    sandbox.run(learn).ok();
    assert_eq!(sandbox.manifest("work")["settings"]["sets"], Value::Null);
}

#[test]
fn a_program_scores_only_the_set_of_its_metric() {
    let sandbox = with_lists();
    let program = r#"while read -r line; do
                         if [ -n "$line" ]; then echo "$line" >> asked; echo 0.$((${#line} % 7)); fi
                     done"#;
    sandbox.script("judge", program);
    let learn = format!(
        "pmo rerank {LISTS} --external judge=./judge --metrics bleu@news,judge@talks:better=higher"
    );
    sandbox.run(&learn).ok();
    let asked = sandbox.read("asked");
    assert!(asked.contains("talks number"));
    assert!(!asked.contains("news number"));
}

#[test]
fn methods_are_compared_on_each_set() {
    let sandbox = with_lists();
    write_set(&sandbox, "later", 8, "casual");
    let compare = "pmo compare --nbest news=news.jsonl --nbest talks=talks.jsonl --refs \
                   news=news.ref --refs talks=talks.ref --metrics bleu@news,bleu@talks --methods \
                   pro,pro:0:1 --runs 1 --decodes 2 --test-nbest talks=later.jsonl --test-refs \
                   talks=later.ref --json";
    let report = sandbox.run(compare).json();
    let leads = report["answer"]["sets"][0]["leads"].as_array().unwrap();
    assert_eq!(leads.len(), 1);
    assert_eq!(leads[0]["metric"], "bleu@talks");
    assert_eq!(leads[0]["score"], 1.0);
}
