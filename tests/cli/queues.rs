//! What one real node cannot show, through stand-ins for Slurm's programs: several clusters,
//! accounting limits, and how often the scheduler is asked.

use crate::cluster_support::{DECODES, Rig, TUNE, wait_until};

/// Each stand-in notes its call in `asked`, with the cluster that it would talk to.
fn stand_in(rig: &Rig, program: &str, body: &str) {
    let cluster = if program == "sbatch" {
        "${SLURM_CLUSTERS:-$SBATCH_CLUSTERS}"
    } else {
        "$SLURM_CLUSTERS"
    };
    let home = rig.path("");
    let note = format!(
        "cd '{}'; cluster={cluster}; echo \"{program} [$cluster] $*\" >>asked",
        home.display()
    );
    rig.script(
        &format!("bin/{program}"),
        &format!("{note}\nrange=${{*: -1}}; tasks=${{range##*-}}\n{body}"),
    );
}

const RUN_TASKS: &str = r#"cat >job;
    for task in $(seq $tasks); do SLURM_ARRAY_TASK_ID=$task sh job; done </dev/null &>/dev/null"#;

/// A cluster that runs each job at once.
fn rig_with_slurm() -> Rig {
    let rig = Rig::new();
    [("sbatch", RUN_TASKS), ("squeue", ""), ("scancel", "")]
        .iter()
        .for_each(|(name, body)| stand_in(&rig, name, body));
    rig
}

fn on_head_node(command: &str) -> String {
    format!("env -u SGE_ROOT PATH=\"$PWD/bin:$PATH\" {command}")
}

fn calls_of(rig: &Rig, program: &str) -> Vec<String> {
    rig.read("asked")
        .lines()
        .filter(|line| line.starts_with(program))
        .map(str::to_owned)
        .collect()
}

#[test]
fn jobs_that_succeed_cost_the_scheduler_one_narrow_query_in_all() {
    let rig = rig_with_slurm();
    rig.run(&on_head_node(&format!(
        "pmo {TUNE} --backend slurm --jobs 2"
    )))
    .ok();
    rig.assert_same("pmo-work");
    assert_eq!(
        ["sbatch", "squeue", "scancel"].map(|program| calls_of(&rig, program).len()),
        [DECODES, 1, 0]
    );
    assert!(calls_of(&rig, "squeue")[0].contains(" --user="));
}

#[test]
fn a_job_on_another_cluster_is_followed_and_cancelled_there_by_any_later_command() {
    let rig = rig_with_slurm();
    stand_in(&rig, "sbatch", "touch queued-$cluster");
    stand_in(
        &rig,
        "squeue",
        "[[ ! -e queued-$cluster ]] || echo -e 'CLUSTER: north\\nPENDING|1-2|main|Priority'",
    );
    stand_in(&rig, "scancel", "rm -f queued-$cluster");
    let driver = rig.start(&on_head_node(&format!(
        "SBATCH_CLUSTERS=north pmo {TUNE} --backend slurm --jobs 2"
    )));
    rig.wait_for_log("the scheduler says: PENDING (Priority)");
    driver.kill();
    assert_eq!(calls_of(&rig, "sbatch").len(), 1);

    rig.run("cp -r pmo-work copy").ok();
    rig.run(&on_head_node(
        "pmo tune --continue --backend local --working-dir copy",
    ))
    .ok();
    assert!(
        rig.path("queued-north").exists(),
        "a copy must leave the original's job alone"
    );
    rig.run(&on_head_node(
        "SLURM_CLUSTERS=south pmo tune --continue --backend local",
    ))
    .ok();
    assert!(!rig.path("queued-north").exists());
    rig.assert_same("pmo-work");
}

#[test]
fn an_array_over_the_submit_limit_goes_out_in_parts() {
    let rig = rig_with_slurm();
    let refusal = "echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1";
    stand_in(
        &rig,
        "sbatch",
        &format!("if ((tasks > 3)) && (($(wc -l <asked) < 5)); then {refusal}; fi; {RUN_TASKS}"),
    );
    let driver = rig.start(&on_head_node(&format!(
        "pmo {TUNE} --backend slurm --jobs 5 --retries 0"
    )));
    rig.wait_for_log("waits for room: sbatch: error: QOSMaxSubmitJobPerUserLimit");
    assert!(driver.finish().ok().stderr.contains("submitted 3 shard(s)"));
    rig.assert_same("pmo-work");
    assert_eq!(rig.repeats(5), [0; 5]);
}

#[test]
fn a_submission_whose_answer_is_lost_is_not_repeated() {
    let rig = rig_with_slurm();
    let lost = "if mkdir lost; then echo 'Socket timed out on send/recv operation' >&2; exit 1; fi";
    stand_in(&rig, "sbatch", &format!("{RUN_TASKS}; {lost}"));
    stand_in(&rig, "squeue", "echo 'COMPLETED|1|main|None'");
    rig.run(&on_head_node(&format!(
        "pmo {TUNE} --backend slurm --jobs 2"
    )))
    .ok();
    rig.assert_same("pmo-work");
    assert_eq!(calls_of(&rig, "sbatch").len(), DECODES);
}

#[test]
fn a_signal_is_obeyed_while_a_submission_hangs() {
    let rig = rig_with_slurm();
    stand_in(&rig, "sbatch", "exec sleep 600");
    let driver = rig.start(&on_head_node(&format!("pmo {TUNE} --backend slurm")));
    wait_until("the submission", || rig.path("asked").exists());
    driver.signal("TERM");
    assert_eq!(driver.finish().status, Some(75));
    assert_eq!(calls_of(&rig, "scancel").len(), 1);
}

#[test]
fn a_decoder_that_the_scheduler_kills_is_reported_with_the_reason() {
    let rig = rig_with_slurm();
    stand_in(
        &rig,
        "squeue",
        "echo -e 'COMPLETED|1|main|None\\nOUT_OF_MEMORY|2|main|OutOfMemory'",
    );
    rig.mishap("if ((shard == 1)); then kill -KILL $$; fi");
    let command = on_head_node(&format!("pmo {TUNE} --backend slurm --jobs 2 --retries 0"));
    rig.run(&command)
        .refused(&["SIGKILL", "the scheduler says: OUT_OF_MEMORY"]);
}

#[test]
fn on_a_head_node_filtering_is_queued_and_few_threads_are_taken() {
    let rig = rig_with_slurm();
    rig.script(
        "filter",
        r#"echo "task $SLURM_ARRAY_TASK_ID"; cd "$(dirname "$0")";
            until [[ -e release ]]; do sleep 0.1; done
           [[ ! -e broken ]] || { echo 'no such table' >&2; exit 4; };
               cd - >&2; mkdir "$1"; cp "$2" "$1/moses.ini""#,
    );
    let driver = "pmo mert-moses dev.src dev.ref ./decoder moses.ini --filtercmd ./filter --nbest \
                  20 --jobs 2 --maximum-iterations 1 --working-dir";
    let filtering = rig.start(&on_head_node(&format!("{driver} pmo-work")));
    rig.wait_for_status("running: setting up; shards: 0 done and 1 running of 1");
    rig.release();
    filtering.finish().ok();
    assert_eq!(rig.read("pmo-work/filterphrases.out"), "task 1\n");

    let cores = std::thread::available_parallelism().unwrap().get();
    let takes = |folder: &str, threads: usize| {
        rig.read(&format!("{folder}/pmo.log"))
            .contains(&format!(" {threads} threads"))
    };
    assert!(takes("pmo-work", (cores / 4).clamp(1, 4)));
    rig.run(&on_head_node(&format!("{driver} told --threads all")))
        .ok();
    assert!(takes("told", cores));
    rig.run(&on_head_node(&format!(
        "pmo {TUNE} --backend slurm --working-dir native"
    )))
    .ok();
    assert!(takes("native", (cores / 4).clamp(1, 4)));
    assert!(takes("clean", cores));

    rig.write("broken", "");
    rig.run(&on_head_node(&format!("{driver} failed")))
        .refused(&["the filter", "status 4", "no such table"]);
}
