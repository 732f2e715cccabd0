//! Runs on real Slurm and real Grid Engine. Each test has a private cluster of four slots.

use crate::cluster_support::{DECODES, Rig, TUNE, wait_for_end_of};
use crate::manual;
use crate::schedulers::{Cluster, on_both_schedulers};
use crate::support::repository;

fn shards_give_the_local_result_and_shell_characters_stay_text(cluster: Cluster, rig: &Rig) {
    let folder = "w $(touch ran) `touch ran` \"%j,a:b;é";
    let text = "a b;$(touch ran)";
    rig.mishap(cluster.pick(
        r#"scontrol show job "$SLURM_JOB_ID" >"job-$shard"; echo "$LD_LIBRARY_PATH" >libraries"#,
        r#"echo "$NOTE" >"job-$shard"; echo "$LD_LIBRARY_PATH" >libraries"#,
    ));
    let flags = format!("{}\"{text}\"", cluster.pick("--comment=", "-v NOTE="));
    let options = format!(
        "{} --working-dir '{folder}' --queue-flags '{flags}'",
        cluster.shards(5)
    );
    rig.run(&format!(
        "LD_LIBRARY_PATH=/decoder/lib pmo {TUNE} {options}"
    ))
    .ok();
    rig.assert_same(folder);
    assert_eq!(rig.repeats(5), [0; 5]);
    assert!(rig.read("job-4").contains(text));
    assert_eq!(rig.read("libraries"), "/decoder/lib\n");
    assert!(!rig.path("ran").exists());
}

fn only_shards_that_are_cancelled_killed_or_cut_short_are_decoded_again(
    cluster: Cluster,
    rig: &Rig,
) {
    rig.mishap(
        r#"if once "$shard"; then
               hold
               if ((shard == 1)); then replay;
                 head -n $(($(wc -l <"$list") / 2)) "$list" >half; mv half "$list"; exit 0; fi
               if ((shard == 2)); then kill -KILL $$; fi
           fi"#,
    );
    let driver = rig.start_tuning(&cluster.shards(6));
    let pids = [0, 1, 2, 3].map(|shard| rig.held(shard));
    cluster.cancel_task(rig, 1, 6);
    assert!(
        !rig.calls().contains(&5),
        "the last shard was still pending"
    );
    cluster.cancel_task(rig, 1, 1);
    wait_for_end_of(pids[0]);
    rig.release();
    let log = driver.finish().ok().stderr;
    rig.assert_same("pmo-work");
    assert_eq!(rig.repeats(6), [1, 1, 1, 0, 0, 0]);
    assert!(log.contains("shard 6 will be tried again"), "{log}");
    assert!(log.contains("submitted 4 shard(s)"), "{log}");
}

fn a_shard_that_the_scheduler_suspends_or_requeues_is_waited_for(cluster: Cluster, rig: &Rig) {
    rig.mishap("if ((shard == 0)) && once first; then hold; fi");
    // Default filters that would hide the job.
    let filters = cluster.pick("SQUEUE_STATES=F SQUEUE_PARTITION=other", "");
    if cluster == Cluster::Sge {
        rig.run(r#"echo '-s z -ext' >"$SGE_ROOT/default/common/sge_qstat""#)
            .ok();
    }
    let options = format!(
        "{} --retries 0 --queue-flags='{}'",
        cluster.shards(2),
        cluster.pick("--requeue", "-r y")
    );
    let driver = rig.start(&format!("env {filters} pmo {TUNE} {options}"));
    let pid = rig.held(0);
    rig.run(cluster.pick(
        "scontrol suspend 1_1; sleep 4; scontrol resume 1_1",
        "qmod -sj 1.1; sleep 4; qmod -usj 1.1",
    ))
    .ok();
    cluster.requeue(rig, "1_1", "1.1");
    wait_for_end_of(pid);
    driver.finish().ok();
    rig.run(r#"rm -f "${SGE_ROOT:-.}/default/common/sge_qstat""#)
        .ok();
    rig.assert_same("pmo-work");
    assert_eq!(rig.repeats(2), [1, 0]);
}

fn a_requeued_driver_carries_on_and_keeps_its_finished_shards(cluster: Cluster, rig: &Rig) {
    rig.mishap("if ((decode == 1 && shard == 0)) && once first; then hold; fi");
    rig.run(&cluster.submission("", &cluster.shards(3))).ok();
    rig.held(0);
    rig.wait_for_finished_shards(2);
    cluster.requeue(rig, "1", "1");
    cluster.wait_for_empty_queue(rig);
    let log = rig.read("pmo-1.log");
    assert!(log.contains("resuming after 1 decodes"), "{log}");
    assert!(log.contains("2 of 3 shards were already finished"), "{log}");
    rig.assert_same("pmo-work");
    assert_eq!(rig.repeats(3), [1, 0, 0]);
}

fn the_warning_before_the_time_limit_stops_the_job_with_status_75(cluster: Cluster, rig: &Rig) {
    rig.mishap("if ((decode == 1)); then hold; fi");
    let options = format!("{} --continue", cluster.shards(2));
    if cluster == Cluster::Slurm {
        rig.run(&cluster.submission("", &options)).ok();
        rig.held(0);
        rig.run("scontrol update JobId=1 TimeLimit=2").ok();
        cluster.wait_for_empty_queue(rig);
        assert!(
            rig.run("scontrol show job 1")
                .ok()
                .stdout
                .contains("ExitCode=75:0")
        );
    } else {
        assert_eq!(
            rig.run(&cluster.submission("-sync y -l s_rt=15", &options))
                .status,
            Some(75)
        );
        cluster.wait_for_empty_queue(rig);
    }
    assert!(rig.read("pmo-1.log").contains("aborted by SIGUSR1"));
    rig.release();
    rig.run(&cluster.submission("", &options)).ok();
    cluster.wait_for_empty_queue(rig);
    rig.assert_same("pmo-work");
}

fn a_cancelled_driver_takes_its_shards_with_it(cluster: Cluster, rig: &Rig) {
    rig.mishap("hold");
    rig.run(&cluster.submission("", &cluster.shards(5))).ok();
    rig.held(0);
    rig.run(cluster.pick("scancel 1", "qdel 1")).ok();
    cluster.wait_for_empty_queue(rig);
    assert!(
        rig.read("pmo-1.log")
            .contains(cluster.pick("aborted by SIGTERM", "aborted by SIGUSR2"))
    );
    let status = rig.status();
    assert_eq!(
        (&status["state"], &status["shards"]["running"]),
        (&"interrupted".into(), &0.into())
    );
}

fn continuing_after_sigkill_keeps_finished_shards_and_cancels_the_rest(
    cluster: Cluster,
    rig: &Rig,
) {
    rig.mishap("if ((decode == 1 && shard == 0)) && once first; then hold; fi");
    let driver = rig.start_tuning(&cluster.shards(3));
    rig.held(0);
    rig.wait_for_finished_shards(2);
    driver.kill();
    let status = rig.status();
    assert_eq!(
        (&status["state"], &status["shards"]["running"]),
        (&"interrupted".into(), &1.into())
    );
    rig.run("SCANCEL_STATE=PENDING pmo tune --continue").ok();
    rig.assert_same("pmo-work");
    assert_eq!(rig.repeats(3), [1, 0, 0]);
}

fn mert_moses_finds_the_scheduler_and_leaves_the_serial_files(cluster: Cluster, rig: &Rig) {
    let command = "pmo mert-moses dev.src dev.ref ./decoder moses.ini --no-filter-phrase-table \
                   --nbest 20 --maximum-iterations 1 --optimizer ensemble";
    rig.run(&format!("{command} --working-dir serial")).ok();
    rig.mishap(cluster.pick(
        "echo $SLURM_ARRAY_TASK_ID >>tasks",
        "echo $SGE_TASK_ID >>tasks",
    ));
    let flags = cluster.pick("--time=10", "-hard -l h_rt=600");
    rig.run(&format!(
        "{command} --working-dir sharded --jobs=3 --queue-flags='{flags}'"
    ))
    .ok();
    assert_eq!(rig.run("sort tasks | xargs").stdout, "1 1 2 2 3 3\n");
    assert_eq!(
        rig.weights("sharded/moses.ini"),
        rig.weights("serial/moses.ini")
    );
    rig.run(
        "for f in {run1,final}.{out,best20.out.gz,features.dat}; do cmp serial/$f sharded/$f || \
         exit; done",
    )
    .ok();
}

fn threads_follow_the_allocation(cluster: Cluster, rig: &Rig) {
    if cluster == Cluster::Sge {
        let environment = "pe_name smp\nslots 4\nuser_lists NONE\nxuser_lists \
                           NONE\nstart_proc_args NONE\nstop_proc_args NONE\nallocation_rule \
                           $pe_slots\ncontrol_slaves FALSE\njob_is_first_task TRUE\nurgency_slots \
                           min\naccounting_summary FALSE\nqsort_args NONE\n";
        rig.write("smp", environment);
        rig.run("qconf -Ap smp && qconf -aattr queue pe_list smp all.q")
            .ok();
    }
    rig.mishap("echo \"${SLURM_CPUS_PER_TASK:-${NSLOTS:-1}}\" >>shard-cores");
    rig.run(&cluster.submission("", "--working-dir one")).ok();
    let two_cores = cluster.pick("--cpus-per-task=2", "-pe smp 2");
    rig.run(&cluster.submission(
        two_cores,
        &format!("--working-dir two {}", cluster.shards(1)),
    ))
    .ok();
    cluster.wait_for_empty_queue(rig);
    let two = std::thread::available_parallelism().unwrap().get().min(2);
    assert!(rig.read("one/pmo.log").contains(" 1 threads"));
    assert!(rig.read("two/pmo.log").contains(&format!(" {two} threads")));
    assert_eq!(
        rig.read("shard-cores"),
        "1\n".repeat(2 * DECODES),
        "a shard has an allocation of its own"
    );
    rig.assert_same("one");
    rig.assert_same("two");
}

fn jobs_that_cannot_run_are_refused(cluster: Cluster, rig: &Rig) {
    let with_flags = |flags: &str, rest: &str| {
        rig.tune(&format!(
            "{} --queue-flags '{flags}' {rest}",
            cluster.shards(2)
        ))
    };
    let unknown = cluster.pick("--partition=nowhere", "-l nowhere=1");
    with_flags(unknown, "--check").refused(&["nowhere", "--queue-flags"]);
    with_flags(unknown, "").refused(&["nowhere", "--queue-flags"]);
    with_flags(cluster.pick("--wait", "-sync y"), "").refused(&["could not follow"]);
    with_flags("-o /no/such/folder/log", "--retries 0").refused(&["never started"]);
    assert!(rig.calls().is_empty());
    let accepted = with_flags(cluster.pick("--time=10", "-l h_rt=600"), "--check").ok();
    assert!(
        accepted.stdout.contains("accepts 2 shard(s)"),
        "{}",
        accepted.stdout
    );

    rig.mishap("hold");
    with_flags("", "--retries 0 --decoder-timeout 5").refused(&["--decoder-timeout", "shard0"]);
}

fn the_submission_in_the_manual_finishes_a_run(cluster: Cluster, rig: &Rig) {
    let commands =
        manual::commands(&std::fs::read_to_string(repository("docs/cluster.md")).unwrap());
    let commands = commands.replace("\\\n", "");
    let submission = commands
        .lines()
        .find(|line| line.starts_with(cluster.pick("sbatch", "qsub")))
        .unwrap();
    rig.run(&format!("pmo {TUNE} --working-dir work")).ok();
    rig.run(&format!(
        "cp -r '{}' .; {submission}",
        repository("scripts").display()
    ))
    .ok();
    cluster.wait_for_empty_queue(rig);
    let log = rig.read("pmo-1.log");
    assert!(log.contains("stopped: "), "{log}");
    let added = rig.scores("work").len() - DECODES;
    assert!(added > 0, "{log}");
    assert_eq!(rig.calls().len(), DECODES + 20 * added);
}

on_both_schedulers! {
    shards_give_the_local_result_and_shell_characters_stay_text,
    only_shards_that_are_cancelled_killed_or_cut_short_are_decoded_again,
    a_shard_that_the_scheduler_suspends_or_requeues_is_waited_for,
    a_requeued_driver_carries_on_and_keeps_its_finished_shards,
    the_warning_before_the_time_limit_stops_the_job_with_status_75,
    a_cancelled_driver_takes_its_shards_with_it,
    continuing_after_sigkill_keeps_finished_shards_and_cancels_the_rest,
    mert_moses_finds_the_scheduler_and_leaves_the_serial_files,
    threads_follow_the_allocation,
    jobs_that_cannot_run_are_refused,
    the_submission_in_the_manual_finishes_a_run,
}
