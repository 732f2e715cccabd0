//! `pmo status`, and `pmo tune --check`.

use crate::cluster_support::{Rig, TUNE, require_root};
use serde_json::json;

#[test]
fn status_follows_a_run_from_its_first_decode_to_its_end() {
    let rig = Rig::new();
    let text = || rig.run("pmo status pmo-work").ok().stdout;
    rig.mishap("if ((shard == 0)); then hold; fi");
    let driver = rig.start_tuning("--jobs 3");
    rig.held(0);
    rig.wait_for_finished_shards(2);
    let status = rig.status();
    assert_eq!(
        json!([status["state"], status["iteration"], status["seconds_left"]]),
        json!(["running", null, null])
    );
    assert!(
        text().starts_with("running: 0 of at most 3 decodes; shards: 2 done and 1 running of 3"),
        "{}",
        text()
    );
    driver.kill();

    rig.mishap("if ((decode == 2 && shard == 0)); then hold; fi");
    let driver = rig.start("pmo tune --continue");
    rig.held(0);
    rig.wait_for_finished_shards(2);
    let live = rig.status();
    assert_eq!(
        json!([
            live["state"],
            live["iteration"],
            live["decodes"],
            live["most_decodes"]
        ]),
        json!(["running", 1, 2, 3])
    );
    assert_eq!(
        json!([live["shards"]["total"], live["shards"]["running"]]),
        json!([3, 1])
    );
    assert_eq!(live["points"][1]["scores"], json!(rig.scores("clean")[1]));
    let seconds = |at: usize| {
        ["decoder_seconds", "pmo_seconds"].map(|key| live["points"][at][key].as_f64().unwrap())
    };
    let pace = [seconds(0), seconds(1)].concat().iter().sum::<f64>() / 2.0;
    assert!((live["seconds_left"].as_f64().unwrap() - pace).abs() < 1e-9);
    assert!(
        text().contains(&format!("{:.2}", 100.0 * rig.scores("clean")[1][0])),
        "{}",
        text()
    );

    driver.kill();
    let dead = rig.status();
    assert_eq!(
        json!([
            dead["state"],
            dead["shards"]["done"],
            dead["shards"]["running"]
        ]),
        json!(["interrupted", 2, 0])
    );
    assert_eq!(dead["points"], live["points"]);
    assert!(text().contains("--continue resumes it"));

    rig.release();
    rig.run("pmo tune --continue").ok();
    let ended = rig.status();
    assert_eq!(
        json!([ended["state"], ended["seconds_left"], ended["shards"]]),
        json!(["finished", 0.0, null])
    );
    assert!(
        text().starts_with("finished: 3 of at most 3 decodes; the budget of 3 decodes is spent")
    );
    rig.assert_same("pmo-work");
}

#[test]
fn a_run_without_its_result_is_not_finished_and_another_folder_has_no_status() {
    let rig = Rig::new();
    rig.run("mv clean pmo-work && rm pmo-work/moses.ini").ok();
    assert_eq!(rig.status()["state"], "interrupted");
    rig.run("pmo tune --continue").ok();
    assert_eq!(rig.status()["state"], "finished");
    assert!(rig.calls().is_empty());
    rig.run("pmo status .")
        .refused(&["not the working directory of a pmo run"]);
}

#[test]
fn check_decodes_a_few_sentences_and_leaves_nothing_behind() {
    let rig = Rig::new();
    rig.mishap(r#"wc -l <"$input" >>sizes"#);
    rig.write("calls", "");
    rig.write("sizes", "");
    let listing = || rig.run("find . | sort").stdout;
    let before = listing();
    let report = rig
        .tune("--check --jobs 4 --working-dir new/work")
        .ok()
        .stdout;
    for fact in [
        "24 sentences, 1 reference",
        "8 dense features",
        "disk space",
        "for 2 sentences",
        "at most 3 decodes",
    ] {
        assert!(report.contains(fact), "no `{fact}` in {report}");
    }
    assert_eq!(rig.read("sizes"), "2\n24\n");
    assert_eq!(listing(), before);

    rig.mishap("hold");
    let check = rig.start_tuning("--check");
    rig.held(0);
    check.signal("TERM");
    assert_eq!(check.finish().status, Some(75));
    assert!(!listing().contains(".pmo-check"));
}

#[test]
fn check_finds_what_would_waste_a_run() {
    let rig = Rig::new();
    let with_references =
        |name: &str, rest: &str| rig.run(&format!("pmo {} {rest}", TUNE.replace("dev.ref", name)));
    rig.run("head -n 20 dev.ref >short; sed 's/[^ ]*/zzz/g' dev.ref >foreign")
        .ok();
    for rest in ["--check", ""] {
        with_references("short", rest).refused(&["short", "20", "24"]);
        with_references("absent", rest).refused(&["absent"]);
        rig.tune(&format!("--freeze NoSuchFeature {rest}"))
            .refused(&["NoSuchFeature"]);
        rig.tune(&format!("--working-dir dev.src/work {rest}"))
            .refused(&["dev.src"]);
    }
    assert!(rig.calls().is_empty());
    with_references("foreign", "--check").refused(&["almost nothing matches"]);
    rig.run("tr a-z A-Z <dev.ref >capitals").ok();
    with_references("capitals", "--working-dir capitals-work")
        .refused(&["lower case", "--lowercase"]);
    rig.mishap("echo 'no such model' >&2; exit 1");
    rig.tune("--check").refused(&["no such model"]);
    rig.mishap(r#"replay; sed -i 's/LM0=/Other0=/' "$list"; exit 0"#);
    rig.tune("--check").refused(&["LM0"]);
}

#[test]
fn check_tells_whether_a_stored_run_can_continue() {
    let rig = Rig::new();
    assert!(
        rig.tune("--check --working-dir clean")
            .ok()
            .stdout
            .contains("holds 3 decodes, which --continue keeps")
    );
    let changed = rig.tune("--check --working-dir clean --metrics chrf").ok();
    assert!(
        changed
            .stderr
            .contains("cannot continue, since metrics was"),
        "{}",
        changed.stderr
    );
    rig.assert_same("clean");
}

#[test]
#[ignore = "needs PMO_TEST_CLUSTERS and root"]
fn a_disk_too_small_for_one_list_is_refused_before_any_decode() {
    require_root();
    let rig = Rig::new();
    // A run's record of its owner takes one page.
    for (rest, free) in [
        ("--check", "16.00 KiB of free disk space"),
        ("", "12.00 KiB of free disk space"),
    ] {
        let script = format!(
            "mkdir -p disk && mount -t tmpfs -o size=16k small disk && pmo {TUNE} --working-dir \
             disk/work {rest}"
        );
        rig.run(&format!("unshare --mount bash -c '{script}'"))
            .refused(&[free]);
    }
    assert!(rig.calls().is_empty());
}
