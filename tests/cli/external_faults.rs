//! Supplied metrics that are out of step, out of range or damaged on disk.

use crate::list_formats::{lines, moses, with_list};
use crate::support::Sandbox;

const LEARN: &str = "pmo rerank --nbest list --refs ref --external m=./metric --folds 0 --decodes \
                     3 --working-dir work";

/// A metric that answers each line at once with what `answer` prints for request number `$seen`.
fn with_metric(answer: &str) -> Sandbox {
    let sandbox = with_list(&lines(moses));
    sandbox.script(
        "metric",
        &format!(
            "while read -r line; do [ -n \"$line\" ] || continue; seen=$((seen + 1)); echo >> \
             asked\n{answer}\ndone"
        ),
    );
    sandbox
}

const BY_LENGTH: &str = r#"echo "${#line}e-3""#;

#[test]
fn a_stray_number_is_found_however_late_the_last_answer_comes() {
    // The stray number takes the place of the last answer, which comes only when the input ends.
    let sandbox =
        with_metric(r#"[ $seen != $(cat last) ] || { echo 0; cat > /dev/null; }; echo 0.5"#);
    sandbox.write("last", "9");
    sandbox
        .run(&format!("{LEARN} --metrics m,bleu"))
        .refused(&["external metric `m`", "more lines"]);
    assert!(!sandbox.path("work/weights.json").exists());
    sandbox.write("last", "0");
    sandbox
        .run(&format!("{LEARN} --metrics m,bleu --continue"))
        .ok();
    assert!(sandbox.scores("work").iter().all(|scores| scores[0] == 0.5));

    // The program counts its requests, so the cache must not answer any of them.
    sandbox.write("last", "3");
    let scored = sandbox
        .run("PMO_CACHE_MB=0 pmo score --refs ref --external m=./metric --metrics m ref")
        .refused(&["more lines"]);
    assert_eq!(scored.stdout, "");
}

#[test]
fn damaged_scores_are_named_and_computed_again() {
    let sandbox = with_metric(BY_LENGTH);
    let resume = format!("{LEARN} --metrics m,bleu --continue");
    sandbox.run(&resume).ok();
    let scores = sandbox.scores("work");
    let weights = sandbox.read("work/weights.json");
    let cache = sandbox
        .run("ls work/pmo-state/metric-* | grep -v sample")
        .ok()
        .stdout;
    let whole = std::fs::read(sandbox.path(cache.trim())).unwrap();
    for score in [f64::NAN, 0.999] {
        let mut bytes = whole.clone();
        bytes[16..24].copy_from_slice(&score.to_le_bytes());
        sandbox.write(cache.trim(), bytes);
        sandbox.write("asked", "");
        assert!(
            sandbox
                .run(&resume)
                .ok()
                .stderr
                .contains("1 stored score(s) are damaged")
        );
        assert_eq!(
            (sandbox.scores("work"), sandbox.read("work/weights.json")),
            (scores.clone(), weights.clone())
        );
        assert!(!sandbox.run(&resume).ok().stderr.contains("damaged"));
        // Eight stored requests check the program before it is asked the damaged one.
        assert_eq!(sandbox.read("asked").lines().count(), 8 + 1);
    }
}

#[test]
fn a_value_far_outside_the_range_is_refused_and_a_range_prints_in_its_own_units() {
    let sandbox = with_metric("echo 4.25");
    let score = |metric: &str| {
        sandbox.run(&format!(
            "pmo score --refs ref --external m=./metric --metrics {metric} ref"
        ))
    };
    score("m").refused(&["4.25", "direction and range are unknown", "m:better=lower"]);
    let declared = score("m:better=lower:max=25").ok();
    assert!(
        declared.stdout.contains(" 4.25 "),
        "{}{}",
        declared.stdout,
        declared.stderr
    );
    assert!(
        declared.stderr.is_empty(),
        "{}{}",
        declared.stdout,
        declared.stderr
    );

    let learned = sandbox
        .run(&format!(
            "{LEARN} --metrics bleu,m:max=25 && pmo frontier work && pmo report work"
        ))
        .ok();
    let printed = learned.stdout + &learned.stderr + &sandbox.read("work/report/index.html");
    assert!(printed.contains("m:max=25 4.25"), "{printed}");
    assert!(!printed.contains("425.00"), "{printed}");
    assert_eq!(sandbox.scores("work")[0][1], 4.25);
}

#[test]
fn a_dry_run_of_rerank_tries_the_metric() {
    with_list(&lines(moses))
        .run(&format!("{LEARN} --metrics m --check"))
        .refused(&["./metric", "not found"]);
}

#[test]
fn a_missing_temporary_folder_is_named() {
    with_metric(BY_LENGTH)
        .run(&format!("TMPDIR=$PWD/gone {LEARN} --metrics m"))
        .refused(&["/gone", "TMPDIR"]);
    let tune = format!("TMPDIR=$PWD/gone pmo tune {}", crate::compare::SYSTEM);
    crate::compare::system()
        .run(&tune)
        .refused(&["/gone", "TMPDIR"]);
}
