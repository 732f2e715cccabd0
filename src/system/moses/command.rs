//! This file checks, reads and builds the command line of a Moses-style decoder.

use super::{ModelCache, MosesSettings, Wrapper};
use crate::exec::failure::{decoder_failure, describe_exit, describe_timeout};
use crate::exec::process::{self, Supervised};
use crate::format::config::Config;
use crate::format::feature_list::FeatureList;
use crate::util::error::{Result, refuse};
use crate::util::files::{temporary, text_of};
use std::path::Path;

/// The user may not give these switches. The decoder obeys the first of a repeated switch, so they
/// would override those that pmo passes.
const RESERVED: [&str; 10] = [
    "config",
    "f",
    "input-file",
    "i",
    "weight-overwrite",
    "weight-file",
    "wf",
    "n-best-list",
    "show-weights",
    "start-translation-id",
];

/// As in Moses, a switch is one or two dashes and then no digit.
fn is_switch(word: &str) -> bool {
    word.strip_prefix('-').is_some_and(|rest| {
        rest.starts_with(|letter: char| !letter.is_ascii_digit() && letter != '.')
    })
}

/// Gives each switch's name, with the words up to the next switch.
pub fn switches(words: &[String]) -> Vec<(&str, &[String])> {
    let groups = words
        .chunk_by(|_, next| !is_switch(next))
        .filter(|group| is_switch(&group[0]));
    groups
        .map(|group| (group[0].trim_start_matches('-'), &group[1..]))
        .collect()
}

/// These are the files and weights of one call of the decoder.
pub struct MosesCall<'a> {
    pub config: &'a Path,
    pub dense_weights: Option<&'a str>,
    pub sparse_weights: Option<&'a Path>,
    pub input: &'a Path,
    pub nbest: &'a Path,
    pub samples: &'a Path,
    /// These switches ask for graphs.
    pub graphs: Vec<String>,
}

impl MosesCall<'_> {
    pub fn weight_switches(&self) -> Vec<String> {
        let mut words = Vec::new();
        if let Some(weights) = self.dense_weights {
            words.extend(["-weight-overwrite".to_owned(), weights.to_owned()]);
        }
        if let Some(path) = self.sparse_weights {
            words.extend(["-weight-file".to_owned(), text_of(path)]);
        }
        words
    }

    /// Gives the words that ask for this many lattice samples, or none if the number is 0.
    pub fn sample_switch(&self, samples: usize) -> Vec<String> {
        if samples == 0 {
            return Vec::new();
        }
        vec![
            "-lattice-samples".to_owned(),
            text_of(self.samples),
            samples.to_string(),
        ]
    }
}

impl MosesSettings {
    pub fn check(&self) -> Result<()> {
        if self.command.is_empty() {
            refuse!(
                "no decoder is named",
                "give its command, as in --decoder \"moses -threads 2\""
            );
        }
        // A one-letter switch before the program's own name belongs to a launcher, as in `env -i`.
        let reserved = |(name, _): &(&str, &[String])| {
            RESERVED.contains(name) && (name.len() > 1 || !self.is_launched())
        };
        if let Some((name, _)) = switches(&self.command[1..]).into_iter().find(reserved) {
            refuse!(
                "the decoder's switches hold -{name}, which would defeat the one that pmo passes",
                "leave it out; pmo sets the config, input, weights and n-best list"
            );
        }
        if Path::new(&self.command[0])
            .extension()
            .is_some_and(|extension| extension == "ini")
        {
            refuse!(
                format!(
                    "{} is a config, but it stands in the decoder's place",
                    self.command[0]
                ),
                "the order is INPUT REFERENCES DECODER CONFIG"
            );
        }
        crate::system::sizes::check_nbest(self.nbest)?;
        if let Some(kind) = self.input_type
            && !matches!(kind, 0..=3 | 5 | 6)
        {
            refuse!(
                "Moses has no input type {kind}",
                "give 0 for text, 1 for confusion networks, 2 for lattices, 3 for trees, 5 for \
                 tabbed text or 6 for forests"
            );
        }
        self.execution.check()
    }

    /// Tells whether one of Moses' Boolean parameters is on. A switch in the command decides, under
    /// its `short` or `long` name. Without one the config decides, where only the long name counts.
    pub(super) fn is_switched_on(&self, short: &str, long: &str, config: &Config) -> bool {
        let switch = switches(&self.command)
            .into_iter()
            .find(|(name, _)| [short, long].contains(name));
        let typed = switch.map(|(_, values)| values.first().map_or("true", String::as_str));
        let value = typed.or(config.values(long).first().copied());
        value.is_some_and(|value| {
            !["0", "false", "no", "n"].contains(&value.to_lowercase().as_str())
        })
    }

    /// Takes a parameter out of the command and the config, so that the one which pmo passes
    /// counts.
    pub(super) fn drop_parameter(&mut self, short: &str, long: &str, config: &mut Config) {
        let is_kept = |group: &&[String]| {
            !is_switch(&group[0]) || ![short, long].contains(&group[0].trim_start_matches('-'))
        };
        self.command = self
            .command
            .chunk_by(|_, next| !is_switch(next))
            .filter(is_kept)
            .flatten()
            .cloned()
            .collect();
        config.remove(long);
    }

    /// Refuses lattice MBR, under which Moses lists n-gram posteriors in place of the features.
    pub fn check_no_lattice_mbr(&self, config: &Config) -> Result<()> {
        if self.is_switched_on("lmbr", "lminimum-bayes-risk", config) {
            refuse!(
                "the decoder is set to lattice MBR (-lmbr), whose n-best lists do not hold the \
                 model's features",
                "tune without it, and turn it on to decode with the tuned config"
            );
        }
        Ok(())
    }

    fn is_launched(&self) -> bool {
        let program = Path::new(&self.command[0]).file_name().unwrap_or_default();
        [
            "env",
            "docker",
            "podman",
            "singularity",
            "apptainer",
            "time",
            "srun",
            "stdbuf",
            "ssh",
        ]
        .iter()
        .any(|launcher| program == *launcher)
    }

    /// Gives the program, and each switch with its values. Switches that cannot change a
    /// translation are left out.
    pub fn decisive_words(&self) -> Vec<&[String]> {
        let matters = |group: &&[String]| match group {
            [switch, count] if count == "all" || count.parse::<usize>().is_ok() => {
                !["threads", "th", "verbose", "v"].contains(&switch.trim_start_matches('-'))
            }
            _ => true,
        };
        self.command
            .chunk_by(|_, next| !is_switch(next))
            .filter(matters)
            .collect()
    }

    /// Splits `decisive_words` into the program and its switches. The order of different switches
    /// means nothing, so they are sorted.
    pub fn program_and_switches(&self) -> (&[String], Vec<&[String]>) {
        let mut switches = self.decisive_words();
        let program = if switches.is_empty() {
            &[]
        } else {
            switches.remove(0)
        };
        switches.sort_by_key(|group| &group[0]);
        (program, switches)
    }

    /// Gives the input type that the user named, or else that of the command or the config.
    pub fn effective_input_type(&self) -> Result<u8> {
        let config = if self.config.as_os_str().is_empty() {
            Config::default()
        } else {
            Config::read(&self.config)?
        };
        Ok(self
            .input_type
            .or_else(|| self.value_of("inputtype", &config)?.parse().ok())
            .unwrap_or(0))
    }

    /// Gives the value of one of Moses' parameters, from the command or else from the config.
    pub(super) fn value_of(&self, parameter: &str, config: &Config) -> Option<String> {
        let typed = switches(&self.command)
            .into_iter()
            .find(|(name, _)| *name == parameter)
            .and_then(|(_, values)| values.first());
        typed
            .cloned()
            .or_else(|| config.values(parameter).first().map(ToString::to_string))
    }

    pub fn tuning_config(&self) -> &Path {
        self.drop_in
            .filtered_config
            .as_deref()
            .unwrap_or(&self.config)
    }

    fn input_type_words(&self) -> impl Iterator<Item = String> {
        self.input_type
            .into_iter()
            .flat_map(|kind| ["-inputtype".to_owned(), kind.to_string()])
    }

    /// Gives one decode as shell text.
    pub fn shell_command(&self, call: &MosesCall) -> String {
        if let Some(script) = &self.drop_in.parallel_script {
            return script.shell_command(self, call);
        }
        let config = match &self.drop_in.model_cache {
            Some(ModelCache { program, folder }) => {
                format!(
                    "\"$({})\"",
                    process::join([program, call.config, folder].map(text_of))
                )
            }
            None => process::quote_path(call.config),
        };
        let mut words: Vec<String> = self.input_type_words().collect();
        words.extend(call.weight_switches());
        words.extend(call.sample_switch(self.drop_in.lattice_samples));
        words.extend_from_slice(&call.graphs);
        words.extend([
            "-n-best-list".to_owned(),
            text_of(call.nbest),
            self.nbest.to_string(),
            "distinct".to_owned(),
        ]);
        words.extend(["-input-file".to_owned(), text_of(call.input)]);
        let Wrapper { before, after } = &self.drop_in.wrapper;
        format!(
            "{} -config {config} {}",
            process::join(before.iter().chain(&self.command)),
            process::join(words.iter().chain(after))
        )
    }

    /// Gives what the decoder prints of its features for `-show-weights`.
    pub fn show_weights(&self, config: &Path) -> Result<String> {
        let mut words = self.command.clone();
        words.extend(["-config".to_owned(), text_of(config)]);
        words.extend(self.input_type_words());
        words.push("-show-weights".to_owned());
        let output = temporary(tempfile::NamedTempFile::new)?;
        let mut log = temporary(tempfile::tempfile)?;
        let mut shell = process::command_in(&self.folder, &words);
        shell.stdout(output.reopen()?).stderr(log.try_clone()?);
        let status = Supervised::spawn(&mut shell)?.wait(self.execution.timeout())?;
        let mut failure = |problem: String| {
            decoder_failure(&problem, &process::join(&words), &process::tail(&mut log))
        };
        match status.map(process::status_code) {
            Some(0) => {}
            Some(code) => return Err(failure(describe_exit(code))),
            None => return Err(failure(describe_timeout(self.execution.timeout()))),
        }
        let text = FeatureList::relevant_lines(output.path())?;
        if FeatureList::parse(&text)?.features.is_empty() {
            return Err(failure("listed no features".to_owned()).remedy(
                "for -show-weights it must print lines such as `LM0= 0.5`; check the command and \
                 the config",
            ));
        }
        Ok(text)
    }
}
