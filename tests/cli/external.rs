//! Metrics that another program serves.

use crate::compare::{SYSTEM, TEST_SET, system};
use crate::peers::number;
use crate::rerank::{JSON_LINES, LEARN, entries, lists};
use crate::support::Sandbox;
use serde_json::{Value, json};
use std::collections::HashSet;

/// A program that notes its starts and requests, and answers each batch at its end with the lines
/// that `answer` prints for the hypothesis `$text`, which has `$errors` times the letter x.
fn serve(sandbox: &Sandbox, answer: &str) {
    let body = format!(
        r#"echo started >> starts
        while IFS= read -r line; do
          if [ -n "$line" ]; then batch+=("$line"); continue; fi
          for line in "${{batch[@]}}"; do
            text=${{line#*\"hypothesis\":\"}}; text=${{text%%\",*}};
              wrong=${{text//[^x]}}; errors=${{#wrong}}; seen=$((seen + 1))
            {answer}
            printf '%s\n' "$line" >> requests
          done
          batch=()
        done"#
    );
    sandbox.script("metric", &body);
}

const BY_LENGTH: &str = r#"echo "${#text}e-2""#;

/// Their number, all being different.
#[track_caller]
fn distinct_requests(sandbox: &Sandbox) -> usize {
    distinct_requests_beside(sandbox, 0)
}

/// So many stored requests are asked again when a run resumes.
const ASKED_AGAIN: usize = 8;

#[track_caller]
fn distinct_requests_beside(sandbox: &Sandbox, repeats: usize) -> usize {
    let requests = sandbox.read("requests");
    let distinct = requests.lines().collect::<HashSet<_>>().len();
    assert_eq!(distinct + repeats, requests.lines().count());
    distinct
}

#[test]
fn tune_asks_one_process_and_only_a_sample_twice_across_a_resume() {
    let sandbox = system();
    serve(&sandbox, BY_LENGTH);
    sandbox
        .run(&format!(
            "pmo tune {SYSTEM} --external size=./metric --metrics bleu,size:max=2 \
             --decodes 3"
        ))
        .ok();
    let asked = distinct_requests(&sandbox);
    assert_eq!(sandbox.read("starts"), "started\n");
    let first: Value =
        serde_json::from_str(sandbox.read("requests").lines().next().unwrap()).unwrap();
    assert_eq!(
        first["source"],
        sandbox.read("dev.src").lines().next().unwrap()
    );
    assert_eq!(
        first["references"],
        json!([sandbox.read("dev.ref").lines().next()])
    );
    let untuned = sandbox
        .run("./decoder -config moses.ini < dev.src")
        .ok()
        .stdout;
    let mean = untuned
        .lines()
        .map(|line| line.trim().len() as f64 / 100.0)
        .sum::<f64>()
        / 20.0;
    assert!((sandbox.scores("pmo-work")[0][1] - mean).abs() < 1e-12);

    sandbox
        .run("pmo tune --continue && pmo report pmo-work && pmo frontier pmo-work --prefer 1,1")
        .ok();
    assert_eq!(
        (
            distinct_requests(&sandbox),
            sandbox.read("starts").lines().count()
        ),
        (asked, 1)
    );
    // From another folder, the command still means the same program.
    sandbox
        .run(
            "mkdir elsewhere; cd elsewhere; pmo tune --working-dir ../pmo-work --continue \
             --decodes 5",
        )
        .ok();
    assert!(distinct_requests_beside(&sandbox, ASKED_AGAIN) > asked);
    assert_eq!(sandbox.read("starts").lines().count(), 2);
}

#[test]
fn rerank_keeps_the_batches_that_were_answered_before_a_crash() {
    let sandbox = Sandbox::new();
    let (references, entries) = entries(80, 1);
    sandbox.write("dev.ref", references);
    // Every hypothesis is there twice.
    sandbox.write(
        "dev.list",
        entries
            .iter()
            .map(|entry| format!("{0}\n{0}\n", JSON_LINES(entry)))
            .collect::<String>(),
    );
    let command = format!("{LEARN} --external good=./metric --metrics bleu,good --continue");
    // The first-best's 80 and a full batch are answered.
    serve(
        &sandbox,
        r#"[ $seen -gt 336 ] && exit 1; echo "0.$((9 - errors))""#,
    );
    sandbox
        .run(&command)
        .refused(&["`good`", "after 0 of 144 scores"]);
    sandbox.run(&command).ok();
    assert_eq!(
        (
            distinct_requests_beside(&sandbox, ASKED_AGAIN),
            sandbox.read("starts").lines().count()
        ),
        (480, 2)
    );
}

#[test]
fn another_command_does_not_get_the_scores_of_the_last() {
    let sandbox = lists(JSON_LINES);
    serve(&sandbox, r#"echo "$1""#);
    for value in [0.25, 0.5] {
        sandbox
            .run(&format!(
                "{LEARN} --external 'm=./metric {value}' --metrics bleu,m --continue"
            ))
            .ok();
        assert!(
            sandbox
                .scores("work")
                .iter()
                .all(|scores| scores[1] == value)
        );
    }
}

#[test]
fn direction_and_range_decide_what_is_better() {
    let errors_left = |answer: &str, metric: &str| {
        let sandbox = lists(JSON_LINES);
        serve(&sandbox, answer);
        sandbox
            .run(&format!(
                "{LEARN} --folds 0 --external m=./metric --metrics {metric}"
            ))
            .ok();
        let output = sandbox
            .run("pmo rerank --apply work --nbest test.list")
            .ok()
            .stdout;
        (output.matches('x').count(), sandbox.scores("work")[0][0])
    };
    let (fewest, start) = errors_left("echo $errors", "m:better=lower:max=5");
    assert!(fewest < 15, "{fewest} {start}");
    assert!(start == 2.5, "{fewest} {start}");
    assert!(errors_left("echo $errors", "m:max=5").0 > 135);
    assert_eq!(
        errors_left("echo $((100 - 20 * errors))", "m:max=100"),
        (fewest, 50.0)
    );
    assert_eq!(
        errors_left("echo -$errors", "m:min=-5:max=0"),
        (fewest, -2.5)
    );
    // Values beyond the declared range keep their order.
    assert!(errors_left("echo -$errors", "m:better=higher:max=1").0 < 15);

    // In a sum, a metric counts from the worst to the best end of its range.
    let sandbox = lists(JSON_LINES);
    serve(&sandbox, "echo 5");
    let result = sandbox
        .run(
            "pmo score --refs dev.ref --external m=./metric --metrics '1*m:better=lower:max=25' \
             --json dev.ref",
        )
        .json();
    assert_eq!(number(&result["1*m:better=lower:max=25"]["score"]), 0.8);
}

#[test]
fn a_faulty_program_is_refused_and_leaves_no_result() {
    let cases: [(&str, &[&str]); 8] = [
        (
            "echo 'CUDA out of memory' >&2; exit 7",
            &["status 7", "CUDA out of memory"],
        ),
        ("[ $seen = 5 ] && kill -KILL $$; echo 1", &["after 4 of"]),
        ("[ $seen = 5 ] && exit; echo 1", &["after 4 of"]),
        (
            "echo Loading model",
            &["`Loading model`", "not a finite number"],
        ),
        ("echo nan", &["`nan`", "not a finite number"]),
        ("echo 1; echo 1", &["more lines"]),
        (
            "[ $seen = 5 ] || echo 1",
            &["silent for 1 s", "too few lines"],
        ),
        ("buffer+=1", &["silent for 1 s", "buffers"]),
    ];
    let sandbox = system();
    sandbox.run("cat dev.ref test.ref > all.ref").ok();
    for (answer, words) in cases {
        serve(&sandbox, answer);
        let patience = if words[0].starts_with("silent") {
            1
        } else {
            100
        };
        let options = format!(
            "--external m=./metric --metrics bleu,m --external-timeout {patience} --working-dir \
             work"
        );
        sandbox
            .run(&format!("pmo tune {SYSTEM} {options}"))
            .refused(words)
            .refused(&["`m`", "./metric"]);
        sandbox
            .run(&format!(
                "pmo rerank --nbest pool.nbest.gz --refs all.ref {options}"
            ))
            .refused(words);
        assert!(!sandbox.path("work/moses.ini").exists());
        assert!(!sandbox.path("work/weights.json").exists());
    }
    sandbox
        .run(&format!(
            "pmo tune {SYSTEM} --external m=./absent --metrics m --check"
        ))
        .refused(&["./absent", "not found"]);
}

#[test]
fn scores_that_may_be_out_of_step_are_forgotten() {
    let sandbox = lists(JSON_LINES);
    let command = format!("{LEARN} --external m=./metric --metrics m --continue");
    // In the second batch a line too many arrives along with the last answer.
    serve(
        &sandbox,
        r#"if [ $seen = 180 ]; then /bin/echo -e '1\n1'; else echo 1; fi"#,
    );
    sandbox.run(&command).refused(&["more lines"]);
    serve(&sandbox, "echo 0.5");
    sandbox.run(&command).ok();
    assert_eq!(sandbox.scores("work")[0], [0.5]);
}

#[test]
fn requests_carry_text_as_it_is() {
    let sandbox = Sandbox::new();
    let text = r#"Say "$(touch made)" \n <b> ||| ünï 漢"#;
    serve(&sandbox, "echo 1");
    sandbox.write("text", format!("{text}\n"));
    sandbox.write("other", "Other.\n");
    sandbox
        .run(
            "pmo score --source text --refs text --refs other --external m=./metric --metrics m \
             --tokenize 13a --waive columns text",
        )
        .ok();
    let request: Value = serde_json::from_str(&sandbox.read("requests")).unwrap();
    assert_eq!(
        request,
        json!({ "source": text, "hypothesis": text, "references": [text, "Other."] })
    );
    assert!(!sandbox.path("made").exists());
}

#[test]
fn a_comparison_scores_its_test_set_with_the_program() {
    let sandbox = system();
    serve(&sandbox, BY_LENGTH);
    let options = "--external size=./metric --metrics bleu,size:max=2 --methods pro --runs 1 \
                   --decodes 2 --json";
    let result = sandbox
        .run(&format!("pmo compare {SYSTEM} {TEST_SET} {options}"))
        .json();
    let untuned = sandbox
        .run("./decoder -config moses.ini < test.src")
        .ok()
        .stdout;
    let mean = untuned
        .lines()
        .map(|line| line.trim().len() as f64 / 100.0)
        .sum::<f64>()
        / 10.0;
    assert!((number(&result["sets"][1]["reference_point"][1]) - mean).abs() < 1e-12);
    assert_eq!(
        sandbox
            .run("rm metric; pmo report pmo-comparison --json")
            .json(),
        result
    );
}
