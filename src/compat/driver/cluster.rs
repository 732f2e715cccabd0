//! This file decides where the driver's decodes run: on this machine, in pmo's own cluster jobs, or
//! through the user's script.

use super::syntax::OwnOptions;
use crate::compat::getopt::Parsed;
use crate::exec::backend::{Backend, Execution};
use crate::exec::process;
use crate::system::moses::ParallelScript;
use crate::util::error::{Result, refuse};
use crate::util::files::text_of;

pub fn jobs(parsed: &Parsed) -> Result<usize> {
    Ok(parsed.number("jobs", 0..=usize::MAX)?.unwrap_or(1).max(1))
}

/// Returns the user's `--mosesparallelcmd` script. As in Moses, it is used only for several jobs.
pub fn parallel_script(parsed: &Parsed) -> Result<Option<ParallelScript>> {
    let jobs = jobs(parsed)?;
    let typed = match parsed.text("mosesparallelcmd") {
        Some(typed) if jobs > 1 => typed,
        _ => return Ok(None),
    };
    let mut command = process::absolute_command(typed)?;
    let found = command
        .first()
        .and_then(|program| process::find_on_path(program));
    if found.is_none() {
        refuse!(
            "--mosesparallelcmd names `{typed}`, which is no program",
            "check its path and permissions, or leave it out so that pmo submits the jobs"
        );
    }
    if parsed.has("old-sge") {
        command.push("-old-sge".to_owned());
    }
    if let Some(folder) = parsed.path("cache-model")? {
        command.extend(["-cache-model".to_owned(), text_of(&folder)]);
    }
    let queue_flags = parsed.text("queue-flags").unwrap_or("-hard");
    command.extend(
        [
            "-qsub-prefix",
            "mert",
            "-queue-parameters",
            queue_flags,
            "-jobs",
            &jobs.to_string(),
        ]
        .map(str::to_owned),
    );
    Ok(Some(ParallelScript { command }))
}

pub fn execution(parsed: &Parsed, own: &OwnOptions) -> Result<Execution> {
    let has_script = parallel_script(parsed)?.is_some();
    let mut execution = Execution {
        jobs: if has_script { 1 } else { jobs(parsed)? },
        ..Execution::default()
    };
    if execution.jobs > 1 {
        // Slurm sites often have a `qsub` wrapper too.
        let has = |program: &str| process::find_on_path(program).is_some();
        execution.backend = if has("sbatch") && std::env::var_os("SGE_ROOT").is_none() {
            Backend::Slurm
        } else {
            Backend::Sge
        };
    }
    own.cluster.apply(&mut execution)?;
    if execution.backend != Backend::Local {
        if has_script {
            refuse!(
                "both --mosesparallelcmd and --backend say how jobs are submitted",
                "keep one"
            );
        }
        execution.queue_flags = process::split(parsed.text("queue-flags").unwrap_or_default())?;
        // Only Grid Engine knows `-hard`, which is the default of Moses' driver.
        if execution.backend != Backend::Sge {
            execution.queue_flags.retain(|flag| flag != "-hard");
        }
    }
    Ok(execution)
}
