//! Paths and options as people type them.

use super::{DECODES, METHOD, SYSTEM, System, assert_refused};

#[test]
fn paths_may_hold_any_character() {
    let system = System::new();
    let script = format!(
        r#"d=$'a b,\'"$x;*\\é語'; mkdir "$d" &&
            mv dev.src dev.ref moses.ini decoder "$d" && mkdir below &&
        pmo tune {METHOD} --decodes {DECODES} --source "$d/dev.src" \
            --refs "$d/dev.ref" --decoder "$d/decoder" \
            --config "$d/moses.ini" --working-dir "below/../$d/new/$d/" && mv "$d/new/$d" work"#
    );
    system.assert_same(system.run(&script), "odd paths");
}

#[test]
fn a_leading_tilde_is_expanded_and_any_other_is_explained() {
    let system = System::new();
    let files = "--source=~/dev.src --refs=~/dev.ref --config=~/moses.ini --working-dir=~/work";
    let decoder = "--decoder='pmo replay --pool=~/pool.nbest.gz --pool-source ~/pool.src'";
    let script = format!(
        "export HOME=$PWD; cd clean; pmo tune {METHOD} --decodes {DECODES} {files} {decoder}"
    );
    system.assert_same(system.run(&script), "tilde");
    system
        .tune("--refs=~someone/dev.ref")
        .refused(&["~someone/dev.ref", "unexpanded", "$HOME"]);
}

#[test]
fn misplaced_arguments_get_a_hint() {
    let system = System::new();
    let swapped = "--source dev.src --refs dev.ref --decoder moses.ini --config decoder";
    assert_refused(
        system.tune_with(swapped),
        &["moses.ini", "decoder's place"],
        swapped,
    );
    assert_refused(
        system.tune_with("--source dev.src"),
        &["missing: --refs, --decoder, --config"],
        "too few",
    );
    system
        .tune_with("dev.src dev.ref moses.ini")
        .refused(&["dev.src", "--help"]);
    for (words, hint) in [
        (
            "dev.src dev.ref moses.ini",
            "the decoder is probably missing",
        ),
        ("dev.src ./decoder", "one is missing"),
        ("dev.src dev.ref ./decoder moses.ini 4", "lost its quotes"),
        (
            "dev.src dev.ref moses.ini ./decoder --no-filter-phrase-table",
            "decoder's place",
        ),
    ] {
        assert_refused(
            system.run(&format!("pmo mert-moses {words}")),
            &[hint],
            words,
        );
    }
    assert_eq!(system.decodes(), 0);
}

#[test]
fn all_threads_a_large_seed_and_nested_quotes_are_taken() {
    let system = System::new();
    system.assert_same(system.tune("--threads all"), "all threads");

    let random_start = |seed: u64| {
        let options =
            format!("{SYSTEM} --decodes 1 --init random --seed {seed} --working-dir {seed}");
        system.run(&format!("pmo tune {options}")).ok();
        system.weights(&format!("{seed}/moses.ini"))
    };
    assert_ne!(random_start((1 << 32) + 1), random_start(1));

    system.start_over();
    system.script(
        "wrapper",
        r#"[ "$2" = "LM0 path=a b" ] && exec ./decoder "$@""#,
    );
    let decoder = r#"--decoder "./wrapper -feature-overwrite 'LM0 path=a b' -threads all""#;
    let options =
        format!("--source dev.src --refs dev.ref --config moses.ini --working-dir work {decoder}");
    system.assert_same(system.tune_with(&options), "nested quotes");
    assert_eq!(
        system
            .run("./decoder -config work/moses.ini < dev.src")
            .ok()
            .stdout
            .lines()
            .count(),
        12
    );
}

#[test]
fn a_failing_metric_does_not_cost_the_first_decode() {
    let system = System::new();
    assert_refused(
        system.tune("--metrics bleu,mine --external mine=false"),
        &["mine"],
        "a failing metric",
    );
    system.script(
        "metric",
        r#"while read -r line; do [ -z "$line" ] || echo 0.5; done"#,
    );
    system
        .run("pmo tune --continue --working-dir work --external mine=./metric --decodes 1")
        .ok();
    assert_eq!(system.decodes(), 1);
}

#[test]
fn an_external_metric_cannot_pass_for_a_built_in_one() {
    let system = System::new();
    assert_refused(
        system.tune("--metrics bleu --external BLEU=cat"),
        &["BLEU", "built-in"],
        "a taken name",
    );
}

#[test]
fn an_iteration_that_is_never_reached_gives_the_last_everywhere() {
    let system = System::new();
    let options = "--strategy paper --decodes 40 --patience 1 --select 39 --working-dir work";
    let stderr = system
        .run(&format!("pmo tune {} {options}", super::SYSTEM))
        .ok()
        .stderr;
    assert!(stderr.contains("stopped before iteration 39"), "{stderr}");
    let last = system.scores("work").len() - 1;
    assert!(
        system
            .read("work/moses.ini")
            .contains(&format!("# pmo: iteration {last},"))
    );
    for command in ["frontier", "status"] {
        assert_eq!(
            system.run(&format!("pmo {command} work --json")).json()["points"][last]["selected"],
            true
        );
    }
}

#[test]
fn weights_that_overrule_the_config_do_not_overrule_the_result() {
    let system = System::new();
    system.edit("moses.ini", r"printf '[weight-overwrite]\nLM0= 0.5\n'; cat");
    system.assert_same(system.tune(""), "a [weight-overwrite] section");
    assert!(!system.read("work/moses.ini").contains("weight-overwrite"));
}
