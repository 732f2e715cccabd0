//! This option names the metrics that are reported, and not tuned on.

use super::values::set;
use crate::run::Settings;
use clap::Args;

#[derive(Args, Default)]
#[command(next_help_heading = "Metrics")]
pub struct JudgeOptions {
    /// Metrics that score every point's output and take part in no fit or choice: `chrf,comet`
    #[arg(long, value_name = "LIST")]
    judge: Option<String>,
}

impl JudgeOptions {
    pub fn apply(&self, settings: &mut Settings) {
        set(&mut settings.scoring.judges, &self.judge);
    }
}
