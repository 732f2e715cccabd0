//! `pmo tune` adds a decoder to the options of a run, and carries the run out.

use super::run_options::RunOptions;
use crate::options::{self, DecoderOptions};
use crate::run::Settings;
use crate::util::error::{Result, refuse};
use clap::Args;
use std::io::Write;

/// Tune a decoder; leaves moses.ini or weights, the frontier and a report
#[derive(Args)]
#[command(
    before_help = "Examples:\n  pmo tune --source dev.src --refs dev.ref --decoder \"moses \
                   -threads 2\" --config moses.ini \\\n           --metrics bleu,ribes \
                   --working-dir work\n  pmo tune --source dev.src --refs dev.ref --weights \
                   start.weights \\\n           --decoder \"cdec -c cdec.ini -w {weights} -k \
                   {nbest}\""
)]
pub struct Tune {
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    system: DecoderOptions,
}

impl Tune {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        if !self.system.lists().is_empty() {
            refuse!(
                "--nbest names a file, and here it is the size of the decoder's lists",
                "give a number, or learn on that list with `pmo rerank`"
            );
        }
        let defaults = options::with_set_names(Settings::default(), &self.system.refs);
        let mut settings = self.run.settings(defaults)?;
        self.system.apply(&mut settings)?;
        options::use_default_threads(settings.system.execution())?;
        DecoderOptions::check_complete(&mut settings)?;
        self.run.carry_out(settings, out)
    }
}
