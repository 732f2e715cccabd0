//! This file parses options by the conventions of Moses' programs, which no Rust parser follows.
//! The driver uses Perl's Getopt::Long, and the other programs use GNU's.

use crate::util::error::{Result, refuse};
use crate::util::names::suggest;
use std::path::PathBuf;
use std::str::FromStr;

#[derive(Clone, Copy, PartialEq)]
pub enum OptionStyle {
    /// An option is written `-name`, `--name` or `+name`, in any letter case.
    Perl,
    /// An option is written `--name`, or as a letter, which may be bundled with others.
    Gnu,
}

pub struct OptionSpec {
    name: String,
    letter: Option<char>,
    /// The help calls the option's value by this name. It is empty for a switch.
    value: String,
    help: String,
    heading: String,
    /// Only Moses' options can be abbreviated, so that pmo's additions make none of their
    /// abbreviations ambiguous.
    is_from_moses: bool,
}

pub struct Syntax {
    style: OptionStyle,
    options: Vec<OptionSpec>,
}

impl Syntax {
    /// Builds the syntax from a table of options. Each line of `table` is either
    /// `[-x] --name [VALUE]: help` or a heading.
    pub fn new(style: OptionStyle, table: &str) -> Self {
        let mut options = Vec::new();
        let mut heading = "Options";
        let help = if style == OptionStyle::Gnu {
            "-h --help: print this text"
        } else {
            "--help: print this text"
        };
        for line in table
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .chain([help])
        {
            let Some((form, help)) = line.split_once(": ") else {
                heading = line;
                continue;
            };
            let (letter, long) = form.split_once("--").expect("every option has a long name");
            let (name, value) = long.split_once(' ').unwrap_or((long, ""));
            let [name, value, help, heading] = [name, value, help, heading].map(str::to_owned);
            options.push(OptionSpec {
                name,
                letter: letter.chars().nth(1),
                value,
                help,
                heading,
                is_from_moses: true,
            });
        }
        Self { style, options }
    }

    /// Adds the options of a clap command that are not here already.
    pub fn with_own(mut self, mut command: clap::Command) -> Self {
        command.build();
        for argument in command.get_arguments() {
            let Some(name) = argument.get_long() else {
                continue;
            };
            if self.options.iter().any(|option| option.name == name) {
                continue;
            }
            let value = match argument.get_value_names() {
                Some(names) if argument.get_action().takes_values() => names[0].to_string(),
                _ => String::new(),
            };
            let help = argument.get_help().map(ToString::to_string);
            let heading = argument.get_help_heading().unwrap_or("General");
            self.options.push(OptionSpec {
                name: name.to_owned(),
                letter: None,
                value,
                help: help.unwrap_or_default(),
                heading: format!("pmo's own: {}", heading.to_lowercase()),
                is_from_moses: false,
            });
        }
        self
    }

    pub fn help(&self) -> String {
        let line = |option: &OptionSpec| {
            let short = match option.letter {
                Some(letter) => format!("-{letter}, "),
                None => String::new(),
            };
            let form = format!("{short}--{} {}", option.name, option.value);
            format!("  {form:36} {}\n", option.help)
        };
        let group = |options: &[OptionSpec]| {
            format!(
                "{}:\n{}",
                options[0].heading,
                options.iter().map(line).collect::<String>()
            )
        };
        self.options
            .chunk_by(|a, b| a.heading == b.heading)
            .map(group)
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn find(&self, typed: &str) -> Result<&OptionSpec> {
        let name = if self.style == OptionStyle::Perl {
            typed.to_lowercase()
        } else {
            typed.to_owned()
        };
        if let Some(option) = self.options.iter().find(|option| option.name == name) {
            return Ok(option);
        }
        let abbreviated: Vec<&OptionSpec> = self
            .options
            .iter()
            .filter(|option| option.is_from_moses && option.name.starts_with(&name))
            .collect();
        match abbreviated[..] {
            [option] => Ok(option),
            [] if name == "lambdas" => refuse!(
                "unknown option --lambdas, which today's Moses has dropped too",
                "put starting weights in the config, and ranges in --range"
            ),
            [] => {
                let known = self.options.iter().map(|option| &option.name);
                refuse!("unknown option --{typed}", suggest(&name, known))
            }
            _ => {
                let names: Vec<String> = abbreviated
                    .iter()
                    .map(|option| format!("--{}", option.name))
                    .collect();
                refuse!(
                    "the option --{typed} is ambiguous",
                    format!("write one of {}", names.join(", "))
                )
            }
        }
    }

    /// Returns what follows the dashes, if this word is a long option.
    fn long_option<'a>(&self, word: &'a str) -> Option<&'a str> {
        if let Some(rest) = word.strip_prefix("--") {
            return Some(rest);
        }
        match self.style {
            OptionStyle::Perl => word
                .strip_prefix(['-', '+'])
                .filter(|rest| !rest.is_empty()),
            OptionStyle::Gnu => None,
        }
    }

    /// Takes a bundle of letters such as `-bn5`. The first letter that needs a value ends it.
    fn take_letters(
        &self,
        letters: &str,
        words: &mut std::slice::Iter<String>,
        parsed: &mut Parsed,
    ) -> Result<()> {
        for (at, letter) in letters.char_indices() {
            let mut options = self.options.iter();
            let Some(option) = options.find(|option| option.letter == Some(letter)) else {
                refuse!(
                    "unknown option -{letter} in `-{letters}`",
                    "--help lists the options"
                )
            };
            if !option.value.is_empty() {
                let rest = &letters[at + letter.len_utf8()..];
                let attached = if rest.is_empty() { None } else { Some(rest) };
                return parsed.take(option, attached, words);
            }
            parsed.take(option, None, words)?;
        }
        Ok(())
    }

    pub fn parse(&self, arguments: &[String]) -> Result<Parsed> {
        let mut parsed = Parsed::default();
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            if word == "--" {
                parsed.positionals.extend(words.by_ref().cloned());
            } else if let Some(long) = self.long_option(word) {
                match long.split_once('=') {
                    Some((name, value)) => {
                        parsed.take(self.find(name)?, Some(value), &mut words)?
                    }
                    None => parsed.take(self.find(long)?, None, &mut words)?,
                }
            } else if let Some(letters) = word.strip_prefix('-')
                && !letters.is_empty()
            {
                self.take_letters(letters, &mut words, &mut parsed)?;
            } else {
                parsed.positionals.push(word.clone());
            }
        }
        Ok(parsed)
    }
}

#[derive(Default)]
pub struct Parsed {
    /// Each of Moses' options that was given has its full name and its value here, in order. A
    /// switch has an empty value.
    pub given: Vec<(String, String)>,
    /// The options that pmo adds are kept here, as words for clap to parse.
    pub own: Vec<String>,
    pub positionals: Vec<String>,
}

impl Parsed {
    fn take(
        &mut self,
        option: &OptionSpec,
        attached: Option<&str>,
        words: &mut std::slice::Iter<String>,
    ) -> Result<()> {
        let name = &option.name;
        let value = match (option.value.is_empty(), attached) {
            (true, None) => None,
            (true, Some(_)) => {
                refuse!("the option --{name} takes no value", "write it without `=`")
            }
            (false, Some(value)) if !value.is_empty() => Some(value),
            (false, None) if !words.as_slice().is_empty() => words.next().map(String::as_str),
            (false, _) => refuse!(
                "the option --{name} needs a value",
                format!("write --{name} {}", option.value)
            ),
        };
        if option.is_from_moses {
            self.given
                .push((name.clone(), value.unwrap_or_default().to_owned()));
        } else {
            self.own.push(match value {
                Some(value) => format!("--{name}={value}"),
                None => format!("--{name}"),
            });
        }
        Ok(())
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.given
            .iter()
            .filter(move |(given, _)| given == name)
            .map(|(_, value)| value.as_str())
    }

    /// The last of a repeated option wins.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.all(name).last()
    }

    pub fn has(&self, name: &str) -> bool {
        self.text(name).is_some()
    }

    pub fn number<T: FromStr + PartialOrd + std::fmt::Display>(
        &self,
        name: &str,
        allowed: std::ops::RangeInclusive<T>,
    ) -> Result<Option<T>> {
        let Some(text) = self.text(name) else {
            return Ok(None);
        };
        match text.trim().parse() {
            Ok(number) if allowed.contains(&number) => Ok(Some(number)),
            _ => {
                refuse!(
                    "the option --{name} has the value `{text}`",
                    format!(
                        "give a number from {} to {}",
                        allowed.start(),
                        allowed.end()
                    )
                )
            }
        }
    }

    /// Any whole number serves as a seed.
    pub fn seed(&self, name: &str) -> Result<Option<u64>> {
        let seed = self.number(name, i128::from(i64::MIN)..=i128::from(u64::MAX))?;
        Ok(seed.map(|seed| seed as u64))
    }

    pub fn path(&self, name: &str) -> Result<Option<PathBuf>> {
        self.text(name).map(crate::util::files::resolve).transpose()
    }

    /// Returns the files of an option whose value is a comma list.
    pub fn paths(&self, name: &str) -> Vec<PathBuf> {
        self.text(name).map(comma_paths).unwrap_or_default()
    }

    /// Returns the files of an option that is repeated for each file.
    pub fn repeated_paths(&self, name: &str) -> Vec<PathBuf> {
        self.all(name).flat_map(comma_paths).collect()
    }

    pub fn refuse_positionals(&self) -> Result<()> {
        match self.positionals.first() {
            Some(word) => refuse!(
                "`{word}` belongs to no option",
                "check the quotes; --help lists the options"
            ),
            None => Ok(()),
        }
    }
}

/// Splits a list of files at commas. A file whose own name has a comma stays whole.
pub fn comma_paths(list: &str) -> Vec<PathBuf> {
    if std::path::Path::new(list).exists() {
        vec![list.into()]
    } else {
        list.split(',')
            .filter(|name| !name.is_empty())
            .map(PathBuf::from)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(style: OptionStyle, line: &str) -> Result<Parsed> {
        let table =
            "-n --nbest N: x\n--input FILE: x\n--inputtype N: x\n-b --binary: x\n--flags TEXT: x";
        Syntax::new(style, table).parse(&crate::exec::process::split(line).unwrap())
    }

    #[test]
    fn perl_conventions() {
        let parsed = parse(
            OptionStyle::Perl,
            "a -NB=5 +input x --flags -v b --nbest 7 -- -c",
        )
        .unwrap();
        assert_eq!(parsed.text("nbest"), Some("7"));
        assert_eq!(parsed.text("input"), Some("x"));
        assert_eq!(parsed.text("flags"), Some("-v"));
        assert_eq!(parsed.positionals, ["a", "b", "-c"]);
        assert_eq!(
            parse(OptionStyle::Perl, "--flags ''")
                .unwrap()
                .text("flags"),
            Some("")
        );
        for refused in ["--inp x", "--flags=", "--binary=1", "--nbest", "--other"] {
            assert!(parse(OptionStyle::Perl, refused).is_err(), "{refused}");
        }
    }

    #[test]
    fn gnu_conventions() {
        let parsed = parse(OptionStyle::Gnu, "-bn5 --fl=x").unwrap();
        assert!(parsed.has("binary"));
        assert_eq!(parsed.text("nbest"), Some("5"));
        assert_eq!(parsed.text("flags"), Some("x"));
    }
}
