//! Limits, errors and site defaults of real Slurm and real Grid Engine.

use crate::cluster_support::{Rig, TUNE};
use crate::schedulers::{Cluster, inside_cluster, on_both_schedulers};

fn with_flags(cluster: Cluster, flags: &str) -> String {
    format!("{} --decodes 1 --queue-flags='{flags}'", cluster.shards(2))
}

fn one_decode(options: &str) -> String {
    format!("pmo {} {options}", TUNE.replace("--decodes 3", ""))
}

fn a_job_that_can_never_start_ends_the_run_with_the_reason(cluster: Cluster, rig: &Rig) {
    rig.run(cluster.pick("scontrol update PartitionName=main MaxTime=10", "true"))
        .ok();
    let command = one_decode(&with_flags(
        cluster,
        cluster.pick("--time=11", "-l arch=none"),
    ));
    let reason = cluster.pick("PartitionTimeLimit", "offers only hl:arch");
    rig.run(&format!("{command} --check"))
        .refused(&["can never start", reason]);
    rig.run(&command)
        .refused(&["can never start", reason, "--queue-flags"]);
    assert!(
        rig.status()["shards"]["reason"]
            .as_str()
            .unwrap()
            .contains(reason)
    );
    assert!(rig.read("pmo-work/pmo.log").contains(reason));
    assert!(rig.calls().is_empty());
}

fn a_failed_launch_is_quoted_and_the_decoder_is_not_blamed(cluster: Cluster, rig: &Rig) {
    let command = one_decode(&with_flags(cluster, "-o /no/such/folder/log"));
    let reason = cluster.pick("JobLaunchFailure", "can't open output file");
    let refusal = rig
        .run(&format!("{command} --retries 0"))
        .refused(&["never started", reason]);
    assert!(!refusal.stderr.contains("decoder"), "{}", refusal.stderr);
    assert!(rig.run("pmo status pmo-work").ok().stdout.contains(reason));
}

/// Grid Engine's check of a job knows no measured value, such as `mem_free`.
fn a_job_that_waits_for_a_closed_queue_shows_why_and_then_runs(cluster: Cluster, rig: &Rig) {
    rig.run(cluster.pick(
        "scontrol update PartitionName=main State=DOWN",
        "qmod -d all.q",
    ))
    .ok();
    let command = one_decode(&with_flags(cluster, cluster.pick("", "-l mem_free=1M")));
    rig.run(&format!("{command} --check")).ok();
    let driver = rig.start(&command);
    let reason = cluster.pick("PartitionDown", "disabled");
    rig.wait_for_status(reason);
    rig.wait_for_log(reason);
    rig.run(cluster.pick(
        "scontrol update PartitionName=main State=UP",
        "qmod -e all.q",
    ))
    .ok();
    driver.finish().ok();
}

fn a_throttle_is_kept(cluster: Cluster, rig: &Rig) {
    rig.mishap("if ((shard == 0)); then hold; fi");
    let driver = rig.start(&one_decode(&with_flags(
        cluster,
        cluster.pick("--array=1-99%1", "-t 1-99 -tc 1"),
    )));
    rig.held(0);
    rig.wait_for_status(cluster.pick("JobArrayTaskLimit", "qw"));
    assert_eq!(rig.calls(), [0]);
    rig.release();
    driver.finish().ok();
    assert_eq!(rig.calls(), [0, 1]);
}

on_both_schedulers! {
    a_job_that_can_never_start_ends_the_run_with_the_reason,
    a_failed_launch_is_quoted_and_the_decoder_is_not_blamed,
    a_job_that_waits_for_a_closed_queue_shows_why_and_then_runs,
    a_throttle_is_kept,
}

fn wait_for_room(cluster: Cluster, rig: &Rig) {
    let limit = "qconf -sconf | sed 's/^max_u_jobs.*/max_u_jobs 1/; /^#/d' >global; qconf -Mconf \
                 global; echo : | qsub -h";
    rig.run(cluster.pick("sbatch --hold --array=1-3 --wrap true", limit))
        .ok();
    let driver = rig.start(&one_decode(&with_flags(cluster, "")));
    let reason = cluster.pick("sleeping and retrying", "only 1 jobs are allowed per user");
    rig.wait_for_status(reason);
    rig.run(cluster.pick("scancel 1", "qdel 1")).ok();
    assert!(driver.finish().ok().stderr.contains(reason));
    assert_eq!(rig.calls().len(), 2);
}

#[test]
#[ignore = "needs PMO_TEST_CLUSTERS and root"]
fn a_full_slurm_queue_is_waited_out() {
    let test = "cluster_limits::a_full_slurm_queue_is_waited_out";
    inside_cluster(
        test,
        Cluster::Slurm,
        "MaxJobCount=4\nMinJobAge=2",
        wait_for_room,
    );
}

#[test]
#[ignore = "needs PMO_TEST_CLUSTERS and root"]
fn a_grid_engine_submit_limit_is_waited_out() {
    inside_cluster(
        "cluster_limits::a_grid_engine_submit_limit_is_waited_out",
        Cluster::Sge,
        "",
        wait_for_room,
    );
}

#[test]
#[ignore = "needs PMO_TEST_CLUSTERS and root"]
fn site_defaults_that_block_or_hide_a_job_do_no_harm() {
    let test = "cluster_limits::site_defaults_that_block_or_hide_a_job_do_no_harm";
    inside_cluster(test, Cluster::Sge, "", |cluster, rig| {
        let common = "$SGE_ROOT/default/common";
        rig.run(&format!(
            "echo '-sync y -b y -now y' >{common}/sge_request; echo '-q none' >{common}/sge_qstat"
        ))
        .ok();
        rig.mishap("hold");
        let driver = rig.start(&one_decode(&format!(
            "{} --retries 0",
            with_flags(cluster, "")
        )));
        rig.wait_for_log("submitted 2 shard(s)");
        rig.wait_for_log("the scheduler says");
        rig.release();
        driver.finish().ok();
        assert_eq!(rig.calls().len(), 2);
        rig.run(&format!("rm {common}/sge_qstat")).ok();
    });
}
