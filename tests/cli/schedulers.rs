//! Real Slurm and real Grid Engine for tests, each test with a private cluster of four slots.

use crate::cluster_support::{Rig, TUNE, require_root, wait_until};
use crate::support::{Outcome, repository};
use std::process::Command;

#[derive(Clone, Copy, PartialEq)]
pub enum Cluster {
    Slurm,
    Sge,
}

impl Cluster {
    pub fn pick<T>(self, slurm: T, sge: T) -> T {
        if self == Self::Slurm { slurm } else { sge }
    }

    pub fn name(self) -> &'static str {
        self.pick("slurm", "sge")
    }

    pub fn shards(self, count: usize) -> String {
        format!("--backend {} --jobs {count} --file-wait 1", self.name())
    }

    pub fn queue(self, rig: &Rig) -> String {
        rig.run(self.pick("squeue --noheader", "qstat -s a"))
            .ok()
            .stdout
    }

    #[track_caller]
    pub fn wait_for_empty_queue(self, rig: &Rig) {
        wait_until("an empty queue", || self.queue(rig).is_empty());
    }

    /// The command that submits pmo with the job script.
    pub fn submission(self, flags: &str, options: &str) -> String {
        let script = repository(&format!("scripts/{}-job.sh", self.name()));
        format!(
            "{} {flags} '{}' {TUNE} {options}",
            self.pick("sbatch", "qsub"),
            script.display()
        )
    }

    pub fn cancel_task(self, rig: &Rig, job: usize, task: usize) {
        rig.run(&self.pick(
            format!("scancel {job}_{task}"),
            format!("qdel {job} -t {task}"),
        ))
        .ok();
    }

    /// Slurm makes a requeued job wait, which a test need not.
    pub fn requeue(self, rig: &Rig, slurm_id: &str, sge_id: &str) {
        rig.run(&self.pick(
            format!("scontrol requeue {slurm_id}"),
            format!("qmod -rj {sge_id}"),
        ))
        .ok();
        if self == Self::Slurm {
            let hurry = format!("scontrol update JobId={slurm_id} StartTime=now");
            wait_until("the requeue", || rig.run(&hurry).status == Some(0));
        }
    }
}

/// Runs the test with this path once more, inside a private cluster, and there calls `scenario`,
/// which must leave no job in the queue. `slurm_conf` has further lines for `slurm.conf`.
pub fn inside_cluster(
    test: &str,
    cluster: Cluster,
    slurm_conf: &str,
    scenario: impl FnOnce(Cluster, &Rig),
) {
    if std::env::var_os("PMO_TEST_INSIDE_CLUSTER").is_some() {
        let rig = Rig::new();
        scenario(cluster, &rig);
        return assert_eq!(cluster.queue(&rig), "");
    }
    require_root();
    let state = tempfile::tempdir().unwrap();
    let test = test.trim_start_matches("cli::");
    let mut command = Command::new(repository(&format!("scripts/{}-local.sh", cluster.name())));
    command
        .arg(state.path())
        .arg("--")
        .arg(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", test]);
    command
        .env("PMO_TEST_INSIDE_CLUSTER", "1")
        .env("CLUSTER_SLOTS", "4")
        .env("SLURM_EXTRA_CONF", slurm_conf);
    let outcome = Outcome::of(&mut command).ok();
    assert!(outcome.stdout.contains(" 1 passed"), "{}", outcome.stdout);
}

/// Makes each scenario a test on each scheduler.
macro_rules! on_both_schedulers {
    ($($scenario:ident,)*) => {
        on_both_schedulers!(slurm Slurm $($scenario)*);
        on_both_schedulers!(sge Sge $($scenario)*);
    };
    ($module:ident $cluster:ident $($scenario:ident)*) => {
        mod $module {
            $(
                #[test]
                #[ignore = "needs PMO_TEST_CLUSTERS and root"]
                fn $scenario() {
                    let test = concat!(module_path!(), "::", stringify!($scenario));
                    let cluster = super::Cluster::$cluster;
                    crate::schedulers::inside_cluster(test, cluster, "", super::$scenario);
                }
            )*
        }
    };
}
pub(crate) use on_both_schedulers;
