//! This file tracks the options that were typed, so that none is accepted and then silently
//! ignored.

use crate::util::error::{Error, Result};
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command};
use std::collections::BTreeMap;

/// This is a set of typed options. Each is named with its dashes, and is kept under its position
/// among the command's options, so that messages list them in a fixed order.
pub struct Given(BTreeMap<usize, String>);

impl Given {
    pub fn of(command: &Command, matches: &ArgMatches) -> Self {
        let mut typed = BTreeMap::new();
        for (position, option) in command.get_arguments().enumerate() {
            let source = matches.value_source(option.get_id().as_str());
            if source == Some(ValueSource::CommandLine)
                && let Some(name) = option.get_long()
            {
                typed.insert(position, format!("--{name}"));
            }
        }
        Self(typed)
    }

    pub fn has(&self, option: &str) -> bool {
        self.0.values().any(|name| name == option)
    }

    /// Returns those of these options that were typed.
    pub fn among(&self, options: &[&str]) -> Self {
        debug_assert!(options.iter().all(|option| option.starts_with("--")));
        self.keep(|name| options.contains(&name))
    }

    /// Returns the typed options that the struct `Group` declares, or flattens into itself.
    pub fn in_group<Group: Args>(&self) -> Self {
        let group = options_of::<Group>();
        self.keep(|name| group.iter().any(|member| member == name))
    }

    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn except(self, options: &[&str]) -> Self {
        self.keep(|name| !options.contains(&name))
    }

    pub fn except_group<Group: Args>(self) -> Self {
        let group = options_of::<Group>();
        self.keep(|name| group.iter().all(|member| member != name))
    }

    fn keep(&self, is_wanted: impl Fn(&str) -> bool) -> Self {
        let mut kept = self.0.clone();
        kept.retain(|_, name| is_wanted(name));
        Self(kept)
    }

    fn describe(&self, when: &str) -> String {
        let names: Vec<&str> = self.0.values().map(String::as_str).collect();
        let verb = if names.len() == 1 { "has" } else { "have" };
        format!("{} {verb} no effect {when}", names.join(", "))
    }

    /// Returns an error if this set has any option. Use it where ignoring an option would give
    /// another result than the user has asked for.
    pub fn refuse(&self, when: &str, remedy: &str) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        Err(Error::new(self.describe(when)).remedy(remedy))
    }

    /// Warns if this set has any option. Use it where ignoring an option does no harm, since a
    /// script may give the same options to several commands.
    pub fn warn(&self, when: &str) {
        if !self.0.is_empty() {
            log::warn!("{}", self.describe(when));
        }
    }
}

/// Names the options of a group, each with its dashes.
fn options_of<Group: Args>() -> Vec<String> {
    let command = Group::augment_args(Command::new("group"));
    let names = command
        .get_arguments()
        .filter_map(|option| option.get_long());
    names.map(|name| format!("--{name}")).collect()
}
