//! A program that changes behind its command is found out by asking it a few stored requests again.

use crate::support::Sandbox;
use crate::tiny::{self, LIST, SYSTEM, TEST_SET};

const CHANGE_MODEL: &str = "sed -i 's/ ||| / ||| oops /' pool";

/// `./metric` gives the length of its request times the number in `factor`, a file that no command
/// names. Its last digits vary.
fn with_metric() -> Sandbox {
    let sandbox = tiny::system();
    let metric = r#"read -r factor < factor
                    while read -r line; do [ -z "$line" ] ||
                      echo "$(( ${#line} * factor )).$(( RANDOM % 10 ))e-5"; done"#;
    sandbox.script("metric", metric);
    sandbox.write("factor", "20\n");
    sandbox
}

#[test]
fn a_decoder_is_asked_again_once_and_only_before_a_new_decode() {
    let sandbox = tiny::system();
    let tune = format!("pmo tune {SYSTEM} --batches 1 --continue");
    sandbox
        .run(&format!("{tune} --decodes 1 && {tune} --decodes 1"))
        .ok();
    assert_eq!(tiny::decodes(&sandbox), 1);
    assert_eq!(tiny::rechecks(&sandbox), 0);
    sandbox.run(&format!("{tune} --decodes 3 {TEST_SET}")).ok();
    assert_eq!(tiny::rechecks(&sandbox), 1);
}

#[test]
fn a_changed_decoder_adds_nothing_to_a_run() {
    let sandbox = tiny::system();
    sandbox
        .run(&format!(
            "pmo tune {SYSTEM} --decodes 1 && cp pool kept && {CHANGE_MODEL}"
        ))
        .ok();
    for options in ["--decodes 3", "--decodes 3 --check", TEST_SET] {
        sandbox
            .run(&format!("pmo tune --continue {options}"))
            .refused(&["the decoder has changed", "oops"]);
    }
    sandbox
        .run("cp kept pool && pmo tune --continue --decodes 3")
        .ok();
}

#[test]
fn a_changed_command_is_asked_again_even_if_nothing_new_is_decoded() {
    let sandbox = tiny::system();
    sandbox
        .run(&format!(
            "pmo tune {SYSTEM} --decodes 2 && {CHANGE_MODEL} && echo '#' >> decoder"
        ))
        .ok();
    sandbox
        .run("pmo tune --continue")
        .refused(&["the decoder has changed"]);
}

#[test]
fn a_changed_decoder_adds_nothing_to_a_comparison() {
    let sandbox = tiny::system();
    let compare = format!("pmo compare {SYSTEM} --methods pro,mira --decodes 2");
    sandbox
        .run(&format!("{compare} --runs 1 && {CHANGE_MODEL}"))
        .ok();
    sandbox
        .run(&format!("{compare} --runs 2"))
        .refused(&["the decoder has changed"]);
}

#[test]
fn a_changed_metric_is_refused_once_and_then_asked_for_everything() {
    let sandbox = with_metric();
    let tune = format!("pmo tune {SYSTEM} --external m=./metric --metrics m,bleu --continue");
    sandbox.run(&format!("{tune} --decodes 1")).ok();
    let before = sandbox.scores("pmo-work")[0][0];
    sandbox.write("factor", "40\n");
    sandbox
        .run(&format!("{tune} --decodes 3 {TEST_SET}"))
        .refused(&["the program of `m` has changed"]);
    sandbox.run(&format!("{tune} --decodes 3 {TEST_SET}")).ok();
    let ratio = sandbox.scores("pmo-work")[0][0] / before;
    assert!((ratio - 2.0).abs() < 0.01, "{ratio}");
}

#[test]
fn noise_in_a_metrics_last_digits_is_no_change() {
    let sandbox = with_metric();
    let tune = format!("pmo tune {SYSTEM} --external m=./metric --metrics m,bleu --continue");
    let log = sandbox
        .run(&format!(
            "{tune} --decodes 1 && {tune} --decodes 3 {TEST_SET}"
        ))
        .ok()
        .stderr;
    assert!(!log.contains("`m` has changed"), "{log}");
}

#[test]
fn weights_are_not_applied_to_a_changed_feature() {
    let sandbox = with_metric();
    sandbox
        .run(&format!(
            "pmo rerank {LIST} --external size=./metric --add-feature size --folds 0 --decodes 2"
        ))
        .ok();
    sandbox.run("pmo rerank --apply pmo-work --nbest pool").ok();
    sandbox.write("factor", "40\n");
    sandbox
        .run("pmo rerank --apply pmo-work --nbest pool")
        .refused(&["the program of `size` has changed"]);
}

#[test]
fn another_added_feature_is_not_blamed_on_the_list() {
    let sandbox = tiny::system();
    let rerank = format!("pmo rerank {LIST} --folds 0 --decodes 2 --continue");
    sandbox.run(&rerank).ok();
    let refusal = sandbox
        .run(&format!("{rerank} --add-feature length"))
        .refused(&["cannot continue"])
        .stderr;
    assert!(!refusal.contains("n-best list"), "{refusal}");
}
