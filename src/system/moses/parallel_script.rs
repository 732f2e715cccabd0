//! A site's own script in place of Moses' `moses-parallel.pl`. It splits the input, submits the
//! parts and joins their lists, so to pmo a decode is one local command.

use super::command::MosesCall;
use super::settings::{MosesSettings, ParallelScript};
use crate::exec::process;
use crate::util::files::text_of;

impl ParallelScript {
    /// One decode as shell text, with the options that Moses' driver gives the script.
    pub fn shell_command(&self, settings: &MosesSettings, call: &MosesCall) -> String {
        let mut parameters = settings.command[1..].to_vec();
        parameters.extend(
            call.dense_weights
                .into_iter()
                .flat_map(|weights| ["-weight-overwrite".into(), weights.into()]),
        );
        parameters.extend(
            call.sparse_weights
                .into_iter()
                .flat_map(|path| ["-weight-file".into(), text_of(path)]),
        );
        let options = [
            ("-config", Some(text_of(call.config))),
            (
                "-inputtype",
                settings.input_type.map(|kind| kind.to_string()),
            ),
            ("-decoder-parameters", Some(process::join(parameters))),
            (
                "-n-best-list",
                Some(format!(
                    "{} {} distinct",
                    text_of(call.nbest),
                    settings.nbest
                )),
            ),
            ("-input-file", Some(text_of(call.input))),
            ("-decoder", Some(settings.command[0].clone())),
        ];
        let mut words = self.command.clone();
        words.extend(
            options
                .into_iter()
                .filter_map(|(name, value)| Some([name.to_owned(), value?]))
                .flatten(),
        );
        if let samples @ 1.. = settings.drop_in.lattice_samples {
            words.extend([
                "-lattice-samples".to_owned(),
                text_of(call.samples),
                samples.to_string(),
            ]);
        }
        process::join(words)
    }
}
