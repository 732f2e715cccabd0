//! A run on one node, and commands on another, where each node sees only its own file locks.

use crate::cluster_support::{Rig, TUNE, require_root, wait_until};
use crate::schedulers::{Cluster, on_both_schedulers};

const RECORD: &str = "pmo-work/pmo-state/lock-owner";
const HOLD_SECOND_DECODE: &str = "if ((decode == 1 && shard == 0)) && once first; then hold; fi";

/// Writes `node`, which runs a command with a kernel id and a lock file of its own.
fn make_node(rig: &Rig) {
    rig.run(
        "mkdir -p pmo-work/pmo-state; touch pmo-work/pmo-state/lock node-lock; echo other \
         >node-boot",
    )
    .ok();
    let mounts = "mount --bind node-lock pmo-work/pmo-state/lock && mount --bind node-boot \
                  /proc/sys/kernel/random/boot_id";
    rig.script(
        "node",
        &format!(
            "echo $$ >node-pid; exec unshare --mount bash -c '{mounts} && exec \"$@\"' bash \"$@\""
        ),
    );
}

/// Leaves the directory of a run that was killed on the host `node7`, this long ago.
fn kill_on_another_host(rig: &Rig, environment: &str, ago: &str) {
    rig.mishap(HOLD_SECOND_DECODE);
    let driver = rig.start(&format!("env {environment} pmo {TUNE}"));
    rig.held(0);
    driver.kill();
    rig.run(&format!(
        r#"sed -i 's/"host":"[^"]*"/"host":"node7"/' {RECORD}; touch -d '{ago} ago' {RECORD}"#
    ))
    .ok();
}

#[test]
fn silence_frees_a_directory_after_five_minutes_or_when_the_user_says_so() {
    let rig = Rig::new();
    kill_on_another_host(&rig, "", "4 minutes");
    let status = rig.status();
    assert_eq!(
        [&status["state"], &status["owner"]["host"]],
        ["running", "node7"]
    );
    assert!(
        rig.run("pmo status pmo-work")
            .ok()
            .stdout
            .contains("on node7, silent for 4 minutes")
    );
    for command in ["tune --continue", "frontier pmo-work --prefer 1,1 --verify"] {
        rig.run(&format!("pmo {command}")).refused(&[
            "in use by another run",
            "node7",
            "5 minutes of silence",
            RECORD,
        ]);
    }
    rig.run(&format!(
        "cp -a pmo-work told; rm told/pmo-state/lock-owner; touch -d '6 minutes ago' {RECORD}"
    ))
    .ok();
    rig.run("pmo tune --continue --working-dir told").ok();
    assert!(
        rig.run("pmo tune --continue")
            .ok()
            .stderr
            .contains("taking over")
    );
    ["told", "pmo-work"]
        .into_iter()
        .for_each(|folder| rig.assert_same(folder));
    assert!(!rig.path(RECORD).exists());
}

#[test]
fn a_heartbeat_counts_whatever_its_clock_says() {
    let rig = Rig::new();
    kill_on_another_host(&rig, "", "1 hour");
    let _beats = rig.start(&format!(
        "bash -c 'while touch -d \"1 hour ago\" {RECORD}; do sleep 0.5; done'"
    ));
    assert_eq!(rig.status()["state"], "running");
    rig.run("pmo tune --continue")
        .refused(&["in use by another run"]);
}

#[test]
fn a_requeued_job_takes_over_from_its_earlier_self_on_another_host() {
    let rig = Rig::new();
    kill_on_another_host(&rig, "SLURM_JOB_ID=7", "5 seconds");
    rig.script("bin/squeue", "echo 'RUNNING|N/A|main|None'");
    rig.run(&format!(
        "PATH=$PWD/bin:$PATH SLURM_JOB_ID=7 SLURM_RESTART_COUNT=1 pmo {TUNE}"
    ))
    .ok();
    rig.assert_same("pmo-work");
}

#[test]
fn a_lost_lock_or_a_lost_or_damaged_record_lets_no_second_run_in_and_stops_none() {
    let rig = Rig::new();
    rig.mishap(HOLD_SECOND_DECODE);
    let driver = rig.start_tuning("");
    rig.held(0);
    let recreated = format!("rm {RECORD}; until [[ -s {RECORD} ]]; do sleep 0.1; done");
    for damage in [
        "rm pmo-work/pmo-state/lock",
        &recreated,
        &format!("truncate -s 9 {RECORD}"),
    ] {
        rig.run(&format!("{damage}; pmo tune --continue"))
            .refused(&["in use by another run"]);
    }
    driver.kill();
    rig.run(&format!(
        "touch -d '1 minute ago' {RECORD}; pmo tune --continue"
    ))
    .ok();
    rig.assert_same("pmo-work");
}

#[test]
fn a_comparison_on_another_host_is_left_alone() {
    let rig = Rig::new();
    let compare = "pmo compare --source dev.src --refs dev.ref --decoder ./decoder --config \
                   moses.ini --working-dir c";
    rig.mishap("hold");
    let driver = rig.start(compare);
    rig.held(0);
    driver.kill();
    assert_eq!(rig.run("pmo status c --json").json()["running"], false);
    rig.run(r#"find c -name lock-owner | xargs sed -i 's/"host":"[^"]*"/"host":"node7"/'"#)
        .ok();
    let status = rig.run("pmo status c --json").json();
    assert!(status["running"] == true, "{status}");
    assert!(status["owner"]["host"] == "node7", "{status}");
    rig.run(compare)
        .refused(&["in use by another run", "node7"]);
}

#[test]
#[ignore = "needs PMO_TEST_CLUSTERS and root"]
fn a_stopped_run_that_was_taken_over_ends_when_it_wakes() {
    require_root();
    let rig = Rig::new();
    make_node(&rig);
    rig.mishap(HOLD_SECOND_DECODE);
    let first = rig.start(&format!("./node pmo {TUNE}"));
    rig.held(0);
    first.signal("STOP");
    rig.run(&format!("touch -d '6 minutes ago' {RECORD}")).ok();
    rig.mishap("hold");
    let second = rig.start("pmo tune --continue");
    rig.held(0);
    first.signal("CONT");
    first
        .finish()
        .refused(&["another run has taken this working directory over"]);
    rig.release();
    second.finish().ok();
    rig.assert_same("pmo-work");
}

fn a_job_keeps_its_directory_and_shards_until_it_has_ended(cluster: Cluster, rig: &Rig) {
    make_node(rig);
    rig.mishap(HOLD_SECOND_DECODE);
    rig.script(
        "job",
        &format!(
            "export PATH=${{SGE_O_PATH:-$PATH}}; exec ./node pmo {TUNE} {}",
            cluster.shards(2)
        ),
    );
    rig.run(cluster.pick("sbatch job", "qsub -cwd -V -S /bin/bash job"))
        .ok();
    rig.held(0);
    let is_left_alone = || {
        let status = rig.status();
        assert_eq!(
            [&status["state"], &status["owner"]["job"]["id"]],
            ["running", "1"]
        );
        rig.run("pmo tune --continue").refused(&[
            "in use by another run",
            &format!("{} job 1", cluster.name()),
        ]);
    };
    is_left_alone();
    rig.run(&format!(
        "kill -STOP $(cat node-pid); touch -d '1 hour ago' {RECORD}"
    ))
    .ok();
    is_left_alone();
    assert_eq!(rig.status()["shards"]["running"], 1);

    rig.run(&format!(
        "kill -KILL $(cat node-pid); touch -d '9 seconds ago' {RECORD}"
    ))
    .ok();
    wait_until("the job's end", || rig.status()["state"] == "interrupted");
    rig.run("pmo tune --continue").ok();
    rig.assert_same("pmo-work");
    assert_eq!(rig.repeats(2), [1, 0]);
}

on_both_schedulers! {
    a_job_keeps_its_directory_and_shards_until_it_has_ended,
}
