//! A site may have its own script in place of Moses' `moses-parallel.pl`. It splits the input,
//! submits the parts and joins their lists, so to pmo a decode is one local command.

use super::command::MosesCall;
use super::settings::{MosesSettings, ParallelScript};
use crate::exec::process;
use crate::util::files::text_of;

impl ParallelScript {
    /// Gives one decode as shell text, with the options that Moses' driver gives the script.
    pub fn shell_command(&self, settings: &MosesSettings, call: &MosesCall) -> String {
        let mut parameters = settings.command[1..].to_vec();
        parameters.extend(call.weight_switches());
        let mut words = self.command.clone();
        let mut add = |name: &str, value: String| words.extend([name.to_owned(), value]);
        add("-config", text_of(call.config));
        if let Some(kind) = settings.input_type {
            add("-inputtype", kind.to_string());
        }
        add("-decoder-parameters", process::join(parameters));
        add(
            "-n-best-list",
            format!("{} {} distinct", text_of(call.nbest), settings.nbest),
        );
        add("-input-file", text_of(call.input));
        add("-decoder", settings.command[0].clone());
        words.extend(call.sample_switch(settings.drop_in.lattice_samples));
        process::join(words)
    }
}
