//! The cluster job that pmo itself runs in, as its scheduler describes it.

/// The cluster job that this process runs in, which keeps its identity when it is requeued.
pub fn own_job() -> Option<String> {
    let variable = |name: &str| std::env::var(name).ok();
    let grid_engine = || {
        variable("SGE_ROOT")
            .and(variable("JOB_ID"))
            .map(|id| format!("sge:{id}.{}", variable("SGE_TASK_ID").unwrap_or_default()))
    };
    variable("SLURM_JOB_ID").map(|id| format!("slurm:{id}")).or_else(grid_engine)
}

pub fn was_requeued() -> bool {
    ["SLURM_RESTART_COUNT", "RESTARTED"]
        .into_iter()
        .any(|name| std::env::var(name).is_ok_and(|count| count.parse().is_ok_and(|count: u32| count > 0)))
}

/// The cores of this job's allocation, or of this machine.
pub fn available_threads() -> usize {
    let machine = std::thread::available_parallelism().map_or(1, usize::from);
    let allocated = ["SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NSLOTS"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok()?.parse().ok());
    allocated.unwrap_or(machine).clamp(1, machine)
}
