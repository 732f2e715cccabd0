//! The options that were typed, so that none is accepted and then passed over in silence.

use crate::util::error::{Error, Result};
use clap::ArgMatches;
use clap::parser::ValueSource;

/// Each typed option, with its dashes, and the heading that it has in the help.
pub struct Given(Vec<(String, String)>);

impl Given {
    pub fn of(command: &clap::Command, matches: &ArgMatches) -> Self {
        let is_typed = |option: &&clap::Arg| {
            matches.value_source(option.get_id().as_str()) == Some(ValueSource::CommandLine)
        };
        let named = |option: &clap::Arg| {
            Some((
                format!("--{}", option.get_long()?),
                option.get_help_heading().unwrap_or_default().to_owned(),
            ))
        };
        Self(
            command
                .get_arguments()
                .filter(is_typed)
                .filter_map(named)
                .collect(),
        )
    }

    pub fn has(&self, option: &str) -> bool {
        self.0.iter().any(|(name, _)| name == option)
    }

    /// The typed ones among these options, and among all options under these headings.
    pub fn among(&self, names: &[&str]) -> Self {
        let is_named = |(name, heading): &&(String, String)| {
            names.contains(&name.as_str()) || names.contains(&heading.as_str())
        };
        Self(self.0.iter().filter(is_named).cloned().collect())
    }

    pub fn except(mut self, options: &[&str]) -> Self {
        self.0.retain(|(name, _)| !options.contains(&name.as_str()));
        self
    }

    fn describe(&self, when: &str) -> Option<String> {
        let names: Vec<&str> = self.0.iter().map(|(name, _)| name.as_str()).collect();
        let verb = if names.len() == 1 { "has" } else { "have" };
        (!names.is_empty()).then(|| format!("{} {verb} no effect {when}", names.join(", ")))
    }

    /// For options that promise another result than the one that would come.
    pub fn refuse(&self, when: &str, remedy: &str) -> Result<()> {
        self.describe(when)
            .map_or(Ok(()), |problem| Err(Error::new(problem).remedy(remedy)))
    }

    /// For options that do no harm, and that a script may give to several commands alike.
    pub fn warn(&self, when: &str) {
        self.describe(when)
            .inspect(|problem| log::warn!("{problem}"));
    }
}
