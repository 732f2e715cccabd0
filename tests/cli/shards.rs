//! Sharded decoding on this machine, and through a stand-in scheduler whose files and answers come
//! late.

use crate::cluster_support::{DECODES, Rig, SENTENCES, TUNE};
use crate::support::Outcome;

#[test]
fn any_number_of_local_shards_gives_the_serial_result() {
    let rig = Rig::new();
    for (jobs, shards) in [(2, 2), (5, 5), (1000, SENTENCES)] {
        rig.mishap("");
        rig.tune(&format!("--jobs {jobs} --working-dir w{jobs}"))
            .ok();
        rig.assert_same(&format!("w{jobs}"));
        assert_eq!(rig.repeats(shards), vec![0; shards]);
        assert!(!rig.path(&format!("w{jobs}/pmo-state/decoding")).exists());
    }
}

#[test]
fn only_failed_shards_are_tried_again() {
    let rig = Rig::new();
    rig.mishap(
        r#"case $decode-$shard in
               0-0) if once a || once b; then exit 3; fi ;;
               1-1) if once c; then replay;
                 truncate -s $(($(wc -c <"$list") / 2)) "$list"; exit 0; fi ;;
               2-2) if once d; then exit 0; fi ;;
           esac"#,
    );
    let log = rig.tune("--jobs 4").ok().stderr;
    rig.assert_same("pmo-work");
    assert_eq!(rig.repeats(4), [2, 1, 1, 0]);
    assert!(
        log.contains("shard 1 will be tried again: the decoder exited with status 3"),
        "{log}"
    );
}

#[test]
fn a_shard_that_keeps_failing_ends_the_run_and_the_others_are_kept() {
    let rig = Rig::new();
    rig.mishap(
        "if ((shard == 1)) && [[ ! -e release ]]; then echo 'out of memory' >&2; exit 9; fi",
    );
    rig.tune("--jobs 3")
        .refused(&["status 9", "out of memory", "shard 2 of 3 failed 3 times"]);
    rig.tune("--jobs 3 --continue --retries 1")
        .refused(&["shard 2 of 3 failed 2 times"]);
    rig.release();
    rig.run("pmo tune --continue").ok();
    rig.assert_same("pmo-work");
    assert_eq!(rig.repeats(3), [0, 5, 0]);
}

#[test]
fn a_fresh_start_uses_no_shard_of_an_unfinished_first_decode() {
    let rig = Rig::new();
    rig.mishap(
        r#"if ((shard == 1)); then exit 1; fi;
        replay; sed -i 's/ ||| / ||| stale /' "$list"; exit 0"#,
    );
    rig.tune("--jobs 2 --retries 0").refused(&["status 1"]);
    rig.mishap("");
    rig.tune("--jobs 2").ok();
    rig.assert_same("pmo-work");
    assert_eq!(rig.repeats(2), [0, 0]);
}

#[test]
fn a_kept_list_that_has_lost_its_last_line_is_decoded_again() {
    let rig = Rig::new();
    rig.mishap("if ((shard == 1)) && once first; then exit 1; fi");
    rig.tune("--jobs 3 --retries 0").refused(&["status 1"]);
    rig.run("sed -i '$d' pmo-work/pmo-state/decoding/*/shard0-*.raw")
        .ok();
    rig.run("pmo tune --continue").ok();
    rig.assert_same("pmo-work");
    assert_eq!(rig.repeats(3), [1, 1, 0]);
}

#[test]
fn a_kept_list_with_a_changed_digit_is_decoded_again_and_a_damaged_note_is_ignored() {
    let rig = Rig::new();
    rig.mishap("if ((shard == 1)) && once first; then exit 1; fi");
    rig.tune("--jobs 3 --retries 0").refused(&["status 1"]);
    rig.run(
        "cd pmo-work/pmo-state/decoding; sed -i '1y/1234/2341/' */shard0-*.raw; truncate -s 9 \
         job.json",
    )
    .ok();
    assert!(rig.status()["shards"].is_null());
    rig.run("pmo tune --continue").ok();
    rig.assert_same("pmo-work");
    assert_eq!(rig.repeats(3), [1, 1, 0]);
}

#[test]
fn the_number_of_shards_may_change_when_a_run_continues() {
    let rig = Rig::new();
    rig.mishap("if ((decode == 1 && shard == 1)) && once first; then exit 1; fi");
    rig.tune("--jobs 2 --retries 0").refused(&["status 1"]);
    rig.run("pmo tune --continue --jobs 3").ok();
    rig.assert_same("pmo-work");
}

#[test]
fn senseless_cluster_options_are_refused_before_any_decode() {
    let rig = Rig::new();
    rig.tune("--jobs 0").refused(&["--jobs is 0"]);
    rig.tune("--jobs 1001").refused(&["limit of 1000"]);
    rig.tune("--queue-flags=-hard")
        .refused(&["--backend slurm"]);
    rig.run(&format!("PATH=${{PATH%%:*}} pmo {TUNE} --backend sge"))
        .refused(&["`qsub` is not on the PATH"]);
    assert!(rig.calls().is_empty());
}

const RUN_TASKS: &str = r#"cat >job;
    for task in 1 2; do SLURM_ARRAY_TASK_ID=$task sh job; done </dev/null &>/dev/null"#;

/// Stand-ins for Slurm's programs, whose queue is always empty. Tasks make their completion files
/// with `mv`.
fn tune_with_stand_ins(rig: &Rig, programs: &[(&str, &str)], options: &str) -> Outcome {
    for (name, body) in [("sbatch", RUN_TASKS), ("squeue", ""), ("scancel", "")]
        .iter()
        .chain(programs)
    {
        rig.script(&format!("bin/{name}"), body);
    }
    rig.run(&format!(
        "PATH=$PWD/bin:$PATH pmo {TUNE} --backend slurm --jobs 2 --retries 0 {options}"
    ))
}

/// Shell text that does something in the background, a second after pmo has seen the job leave the
/// queue.
fn belatedly(action: &str) -> String {
    format!(
        "(for _ in {{1..1800}}; do [[ -e asked ]] && break; sleep 0.1; done; sleep 1; {action}) &"
    )
}

#[test]
fn a_completion_file_that_shows_late_is_waited_for() {
    let rig = Rig::new();
    let mv = format!(
        "if mkdir late; then {} else /bin/mv \"$@\"; fi",
        belatedly(r#"/bin/mv "$@""#)
    );
    tune_with_stand_ins(
        &rig,
        &[("mv", &mv), ("squeue", "touch asked")],
        "--file-wait 100",
    )
    .ok();
    rig.assert_same("pmo-work");
    assert!(rig.path("late").exists());
    assert_eq!(rig.repeats(2), [0, 0]);
}

const HIDE_LAST_LINE: &str =
    r#"list=${2%.done}.raw; tail -n 1 "$list" >hidden; sed -i '$d' "$list""#;

#[test]
fn a_list_that_shows_after_its_completion_file_is_waited_for() {
    let rig = Rig::new();
    let mv = format!(
        "if mkdir late; then {HIDE_LAST_LINE}; {} fi; /bin/mv \"$@\"",
        belatedly(r#"cat hidden >>"$list""#)
    );
    tune_with_stand_ins(
        &rig,
        &[("mv", &mv), ("squeue", "touch asked")],
        "--file-wait 100",
    )
    .ok();
    rig.assert_same("pmo-work");
    assert!(rig.path("hidden").exists());
}

#[test]
fn files_that_never_show_in_full_are_refused() {
    let rig = Rig::new();
    tune_with_stand_ins(&rig, &[("mv", "")], "--file-wait 0.1")
        .refused(&["without its completion file"]);
    let mv = format!("{HIDE_LAST_LINE}; /bin/mv \"$@\"");
    tune_with_stand_ins(&rig, &[("mv", &mv)], "--file-wait 0.1")
        .refused(&["when the decoder ended", "--file-wait"]);
}

#[test]
fn a_task_that_is_started_again_leaves_its_finished_list_alone() {
    let rig = Rig::new();
    tune_with_stand_ins(&rig, &[("sbatch", &RUN_TASKS.replace("1 2", "1 2 1"))], "").ok();
    rig.assert_same("pmo-work");
    assert_eq!(rig.calls().len(), 2 * DECODES);
}

#[test]
fn an_outage_of_the_scheduler_is_sat_out() {
    let rig = Rig::new();
    let down = "echo 'error: Unable to contact slurm controller (connect failure)' >&2; exit 1";
    let sbatch =
        format!("if mkdir refused 2>/dev/null; then {down}; fi; touch submitted; {RUN_TASKS}");
    let mv = format!(
        "if mkdir late; then {} else /bin/mv \"$@\"; fi",
        belatedly(r#"/bin/mv "$@""#)
    );
    let squeue = format!("if [[ -e submitted ]]; then touch asked; {down}; fi");
    let programs = [("sbatch", &*sbatch), ("mv", &mv), ("squeue", &squeue)];
    let log = tune_with_stand_ins(&rig, &programs, "--file-wait 0.01")
        .ok()
        .stderr;
    rig.assert_same("pmo-work");
    assert_eq!(
        log.matches("the scheduler does not answer").count(),
        2,
        "{log}"
    );
}
