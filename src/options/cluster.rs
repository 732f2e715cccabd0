//! These options say where decodes run, and in how many shards.

use super::values::{choice, positive, set, set_some};
use crate::check::trust;
use crate::exec::backend::{Backend, Execution};
use crate::exec::process;
use crate::system::SystemSettings;
use crate::util::error::Result;
use crate::util::logging;
use clap::Args;

#[derive(Args, Default)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterOptions {
    /// Split each decode into this many shards [default: 1]
    #[arg(long, value_name = "N")]
    jobs: Option<usize>,
    /// Where the shards run [default: local]
    #[arg(long, ignore_case = true, value_parser = choice::<Backend>())]
    pub backend: Option<Backend>,
    /// Passed to sbatch or qsub: "--mem=8G --time=1:00:00"
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    queue_flags: Option<String>,
    /// How often a failed shard is tried again [default: 2; 0 for a single local decoder]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8))]
    retries: Option<u8>,
    /// End a decoder that runs longer than this
    #[arg(long, value_name = "SECONDS", value_parser = positive)]
    decoder_timeout: Option<f64>,
    /// How long a shard's completion file may lag behind the queue [default: 15]
    #[arg(long, value_name = "SECONDS", value_parser = positive)]
    file_wait: Option<f64>,
}

impl ClusterOptions {
    pub fn apply_to_system(&self, system: &mut SystemSettings) -> Result<()> {
        if let Some(execution) = system.execution_mut() {
            self.apply(execution)?;
        }
        self.note_typed(system);
        Ok(())
    }

    /// Records that the user has typed the queue's flags, so that they are trusted, unlike flags
    /// that were stored in a working directory by somebody else.
    pub(super) fn note_typed(&self, system: &SystemSettings) {
        if self.queue_flags.is_some() {
            trust::note_typed(system.queue_flags());
        }
    }

    pub fn apply(&self, execution: &mut Execution) -> Result<()> {
        if self
            .backend
            .is_some_and(|backend| backend != execution.backend)
        {
            // The scheduler has changed, and the stored flags were written for the old one.
            execution.queue_flags.clear();
        }
        set(&mut execution.jobs, &self.jobs);
        set(&mut execution.backend, &self.backend);
        if let Some(flags) = &self.queue_flags {
            execution.queue_flags = process::split(flags)?;
        }
        set_some(&mut execution.retries, &self.retries.map(usize::from));
        set_some(&mut execution.timeout, &self.decoder_timeout);
        set(&mut execution.file_wait, &self.file_wait);
        if self.file_wait.is_some() && execution.backend == Backend::Local {
            logging::warn_once("file wait", || {
                "--file-wait has no effect without a queue; see --backend".to_owned()
            });
        }
        Ok(())
    }
}
