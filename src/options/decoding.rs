//! These options say what is decoded, and by which decoder.

use super::cluster::ClusterOptions;
use super::development_sets::DevelopmentFiles;
use super::graphs::GraphOptions;
use super::set_files::{SetFile, development_file};
use super::values::{path, set, set_some};
use crate::check::trust;
use crate::exec::process;
use crate::run::Settings;
use crate::system::SystemSettings;
use crate::system::template::CommandTemplate;
use crate::util::error::{Result, refuse};
use clap::Args;
use std::path::{Path, PathBuf};

/// A comparison's `--nbest` may name a fixed list, as that of `pmo rerank` does.
#[derive(Clone)]
enum Nbest {
    Size(usize),
    List(SetFile),
}

fn nbest(typed: &str) -> std::result::Result<Nbest, String> {
    match typed.parse() {
        Ok(size) => Ok(Nbest::Size(size)),
        Err(_) if typed == "-" || typed.contains('=') || Path::new(typed).exists() => {
            development_file(typed).map(Nbest::List)
        }
        Err(_) => Err("this is neither a number of hypotheses nor a file".to_owned()),
    }
}

#[derive(Args)]
#[command(next_help_heading = "System")]
pub struct DecoderOptions {
    /// The development sentences, one a line; several sets each have a NAME, as in `bleu@NAME`
    #[arg(long, value_name = "[NAME=]FILE", value_parser = development_file)]
    source: Vec<SetFile>,
    /// The same sentences as they were written, for external metrics [default: --source, without
    /// subword marks and markup]
    #[arg(long, value_name = "[NAME=]FILE", value_parser = development_file)]
    raw_source: Vec<SetFile>,
    /// Their references: a file, or the stem of ref0, ref1, ...; may be repeated
    #[arg(long, value_name = "[NAME=]FILE", value_parser = development_file)]
    pub refs: Vec<SetFile>,
    /// The decoder with its own switches: "moses -threads 2"; or any decoder's command with
    /// {weights}, and with {nbest}, {input} and {output} as needed
    #[arg(long, value_name = "COMMAND")]
    decoder: Option<String>,
    /// Moses' config, which holds the starting weights
    #[arg(long, value_name = "FILE", value_parser = path)]
    config: Option<PathBuf>,
    /// The starting weights of a command with {weights}: `name value` lines, or JSON
    #[arg(long, value_name = "FILE", value_parser = path)]
    #[arg(conflicts_with_all = ["config", "input_type"])]
    weights: Option<PathBuf>,
    /// Hypotheses a sentence in each decode [default: 100]
    #[arg(long, value_name = "N", value_parser = nbest)]
    nbest: Vec<Nbest>,
    /// Moses' input type: 0 text, 1 confusion network, 2 lattice, 3 tree, 5 tabbed text, 6 forest
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(0..=6))]
    input_type: Option<u8>,
    /// Have Moses load its tables whole, and not filtered for the sentences
    #[arg(long, conflicts_with = "weights")]
    no_filter: bool,
    #[command(flatten)]
    graphs: GraphOptions,
    #[command(flatten)]
    cluster: ClusterOptions,
}

impl DecoderOptions {
    /// Returns the fixed lists that stand in for a decoder.
    pub fn lists(&self) -> Vec<SetFile> {
        let mut lists = Vec::new();
        for nbest in &self.nbest {
            if let Nbest::List(file) = nbest {
                lists.push(file.clone());
            }
        }
        lists
    }

    pub fn weights(&self) -> Option<&PathBuf> {
        self.weights.as_ref()
    }

    /// Returns the size of the lists, if `--nbest` gives one.
    fn size(&self) -> Result<Option<usize>> {
        match self.nbest[..] {
            [Nbest::Size(size)] => Ok(Some(size)),
            _ if self.lists().len() == self.nbest.len() => Ok(None),
            _ => refuse!("--nbest is given more than once", "give one size"),
        }
    }

    pub fn apply(&self, settings: &mut Settings) -> Result<()> {
        let files = DevelopmentFiles {
            sources: &self.source,
            references: &self.refs,
            lists: &self.lists(),
        };
        files.apply(settings)?;
        files.apply_raw_sources(&self.raw_source, settings)?;
        self.apply_to_system(&mut settings.system)
    }

    /// Writes the options that were given into the system's settings. If none was given, the system
    /// stays as it is, and may be of any kind.
    pub fn apply_to_system(&self, system: &mut SystemSettings) -> Result<()> {
        self.change_system(system)?;
        if self.decoder.is_some() {
            trust::note_typed(system.decoder_command());
        }
        self.cluster.note_typed(system);
        Ok(())
    }

    fn change_system(&self, system: &mut SystemSettings) -> Result<()> {
        let is_list = matches!(system, SystemSettings::List(_));
        let is_template = (self.weights.is_some() && !is_list)
            || self
                .decoder
                .as_deref()
                .is_some_and(CommandTemplate::is_template);
        if is_template || matches!(system, SystemSettings::Template(_)) {
            self.apply_to_template(system)?;
        }
        self.cluster.apply_to_system(system)?;
        self.graphs.apply_to_system(system)?;
        if self.no_filter {
            system.moses_mut()?.whole_tables = true;
        }
        let sets_call = (self.decoder.is_some() || self.size()?.is_some())
            && !matches!(system, SystemSettings::Template(_));
        if !sets_call && self.config.is_none() && self.input_type.is_none() {
            return Ok(());
        }
        let decoder = system.moses_mut()?;
        if let Some(command) = &self.decoder {
            decoder.command = process::split_command(command)?;
            decoder.folder = std::env::current_dir()?;
        }
        set(&mut decoder.config, &self.config);
        set(&mut decoder.nbest, &self.size()?);
        set_some(&mut decoder.input_type, &self.input_type);
        Ok(())
    }

    fn apply_to_template(&self, system: &mut SystemSettings) -> Result<()> {
        let template = system.template_mut()?;
        if let Some(typed) = &self.decoder {
            let command = CommandTemplate::parse(typed)?;
            if command != template.command {
                // Another command may have other features, so the stored ones are forgotten, and a
                // trial decode will find them again.
                template.features = None;
            }
            template.command = command;
            template.folder = std::env::current_dir()?;
        }
        if self.size()?.is_some()
            && !template.command.words().is_empty()
            && !template.command.has("{nbest}")
        {
            refuse!(
                "--nbest has no effect, since --decoder has no {{nbest}}",
                "put it where the decoder takes the size of its list, or leave --nbest out"
            );
        }
        set(&mut template.start, &self.weights);
        set(&mut template.nbest, &self.size()?);
        Ok(())
    }

    /// Names the required options that neither the command line nor a stored run has given.
    pub fn check_complete(settings: &mut Settings) -> Result<()> {
        let has_source = settings.has_source();
        let has_references = settings.has_references();
        let (command, start_option, start) = match &mut settings.system {
            SystemSettings::Template(template) => {
                (template.command.words(), "--weights", &template.start)
            }
            other => other
                .moses_mut()
                .map(|moses| (&moses.command[..], "--config", &moses.config))?,
        };
        let required = [
            ("--source", !has_source),
            ("--refs", !has_references),
            ("--decoder", command.is_empty()),
            (start_option, start.as_os_str().is_empty()),
        ];
        let lacking: Vec<&str> = required
            .into_iter()
            .filter(|&(_, is_lacking)| is_lacking)
            .map(|(option, _)| option)
            .collect();
        if !lacking.is_empty() {
            refuse!(
                format!("these options are missing: {}", lacking.join(", ")),
                "add them; --help shows examples, for Moses and for any other decoder"
            );
        }
        Ok(())
    }
}
