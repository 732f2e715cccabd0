//! These options let a run go on which would otherwise be refused.

use crate::run::Recovery;
use clap::Args;

#[derive(Args)]
#[command(next_help_heading = "Recovery")]
pub struct RecoveryOptions {
    /// Resume a damaged run from its last whole decode
    #[arg(long)]
    repair: bool,
    /// Resume although the models, config or decoder's switches look changed, as after copying or
    /// moving them
    #[arg(long)]
    assume_unchanged: bool,
}

impl RecoveryOptions {
    pub fn get(&self) -> Recovery {
        Recovery {
            repair: self.repair,
            assume_unchanged: self.assume_unchanged,
        }
    }

    /// Tells whether one of these options was given, since each implies `--continue`.
    pub fn resumes(&self) -> bool {
        self.repair || self.assume_unchanged
    }
}
