//! The option conventions of Moses' programs, which no Rust parser follows: Perl's Getopt::Long for
//! the driver, and GNU's for the others.

use crate::util::error::{Result, refuse};
use crate::util::names::suggest;
use std::path::PathBuf;
use std::str::FromStr;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// `-name`, `--name` and `+name`, in any letter case.
    Perl,
    /// `--name`, and bundles of letters.
    Gnu,
}

pub struct Opt {
    name: String,
    letter: Option<char>,
    /// What the value is called; empty for a switch.
    value: String,
    help: String,
    heading: String,
    /// Only Moses' options can be abbreviated, so that pmo's additions make none of their
    /// abbreviations ambiguous.
    is_from_moses: bool,
}

pub struct Syntax {
    style: Style,
    options: Vec<Opt>,
}

impl Syntax {
    /// A line of the table is `[-x] --name [VALUE]: help`, or a heading.
    pub fn new(style: Style, table: &str) -> Self {
        let mut options = Vec::new();
        let mut heading = "Options";
        let help = if style == Style::Gnu {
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
            options.push(Opt {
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
            if let Some(name) = argument
                .get_long()
                .filter(|name| self.options.iter().all(|option| option.name != *name))
            {
                let value = argument
                    .get_value_names()
                    .filter(|_| argument.get_action().takes_values())
                    .map(|names| names[0].to_string());
                let help = argument
                    .get_help()
                    .map(ToString::to_string)
                    .unwrap_or_default();
                let heading = format!(
                    "pmo's own: {}",
                    argument
                        .get_help_heading()
                        .unwrap_or("General")
                        .to_lowercase()
                );
                self.options.push(Opt {
                    name: name.to_owned(),
                    letter: None,
                    value: value.unwrap_or_default(),
                    help,
                    heading,
                    is_from_moses: false,
                });
            }
        }
        self
    }

    pub fn help(&self) -> String {
        let line = |option: &Opt| {
            let form = format!(
                "{}--{} {}",
                option
                    .letter
                    .map_or(String::new(), |letter| format!("-{letter}, ")),
                option.name,
                option.value
            );
            format!("  {form:36} {}\n", option.help)
        };
        let group = |options: &[Opt]| {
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

    fn find(&self, typed: &str) -> Result<&Opt> {
        let name = if self.style == Style::Perl {
            typed.to_lowercase()
        } else {
            typed.to_owned()
        };
        let matches: Vec<&Opt> = self
            .options
            .iter()
            .filter(|option| option.is_from_moses && option.name.starts_with(&name))
            .collect();
        match (
            self.options.iter().find(|option| option.name == name),
            &matches[..],
        ) {
            (Some(option), _) | (None, &[option]) => Ok(option),
            (None, []) if name == "lambdas" => {
                refuse!(
                    "unknown option --lambdas, which today's Moses has dropped too",
                    "put starting weights in the config, and ranges in --range"
                )
            }
            (None, []) => {
                refuse!(
                    "unknown option --{typed}",
                    format!(
                        "{}",
                        suggest(&name, self.options.iter().map(|option| &option.name))
                    )
                )
            }
            _ => {
                refuse!(
                    "the option --{typed} is ambiguous",
                    format!(
                        "write one of {}",
                        matches
                            .iter()
                            .map(|option| format!("--{}", option.name))
                            .collect::<Vec<_>>()
                            .join(", ")
                    )
                )
            }
        }
    }

    pub fn parse(&self, arguments: &[String]) -> Result<Parsed> {
        let mut parsed = Parsed::default();
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            let long = word.strip_prefix("--").or_else(|| {
                word.strip_prefix(['-', '+'])
                    .filter(|rest| self.style == Style::Perl && !rest.is_empty())
            });
            if word == "--" {
                parsed.positionals.extend(words.by_ref().cloned());
            } else if let Some(long) = long {
                let (name, attached) = long
                    .split_once('=')
                    .map_or((long, None), |(name, value)| (name, Some(value)));
                parsed.take(self.find(name)?, attached, &mut words)?;
            } else if let Some(letters) =
                word.strip_prefix('-').filter(|letters| !letters.is_empty())
            {
                for (at, letter) in letters.char_indices() {
                    let Some(option) = self
                        .options
                        .iter()
                        .find(|option| option.letter == Some(letter))
                    else {
                        refuse!(
                            "unknown option -{letter} in `{word}`",
                            "--help lists the options"
                        )
                    };
                    let attached = Some(&letters[at + letter.len_utf8()..])
                        .filter(|rest| !rest.is_empty() && !option.value.is_empty());
                    parsed.take(option, attached, &mut words)?;
                    if !option.value.is_empty() {
                        break;
                    }
                }
            } else {
                parsed.positionals.push(word.clone());
            }
        }
        Ok(parsed)
    }
}

#[derive(Default)]
pub struct Parsed {
    /// Full names and values, in order; a switch has an empty value.
    pub given: Vec<(String, String)>,
    /// pmo's additions, as words for clap.
    pub own: Vec<String>,
    pub positionals: Vec<String>,
}

impl Parsed {
    fn take(
        &mut self,
        option: &Opt,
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
            self.own.push(
                value.map_or_else(|| format!("--{name}"), |value| format!("--{name}={value}")),
            );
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
        Ok(self
            .number(name, i128::from(i64::MIN)..=i128::from(u64::MAX))?
            .map(|seed| seed as u64))
    }

    pub fn path(&self, name: &str) -> Result<Option<PathBuf>> {
        self.text(name).map(crate::util::files::resolve).transpose()
    }

    /// The files of a comma list.
    pub fn paths(&self, name: &str) -> Vec<PathBuf> {
        self.text(name).map(comma_paths).unwrap_or_default()
    }

    /// The files of an option that is repeated for each.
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

/// A file whose own name has a comma stays whole.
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

    fn parse(style: Style, line: &str) -> Result<Parsed> {
        let table =
            "-n --nbest N: x\n--input FILE: x\n--inputtype N: x\n-b --binary: x\n--flags TEXT: x";
        Syntax::new(style, table).parse(&crate::exec::process::split(line).unwrap())
    }

    #[test]
    fn perl_conventions() {
        let parsed = parse(Style::Perl, "a -NB=5 +input x --flags -v b --nbest 7 -- -c").unwrap();
        assert_eq!(
            (
                parsed.text("nbest"),
                parsed.text("input"),
                parsed.text("flags")
            ),
            (Some("7"), Some("x"), Some("-v"))
        );
        assert_eq!(parsed.positionals, ["a", "b", "-c"]);
        assert_eq!(
            parse(Style::Perl, "--flags ''").unwrap().text("flags"),
            Some("")
        );
        for refused in ["--inp x", "--flags=", "--binary=1", "--nbest", "--other"] {
            assert!(parse(Style::Perl, refused).is_err(), "{refused}");
        }
    }

    #[test]
    fn gnu_conventions() {
        let parsed = parse(Style::Gnu, "-bn5 --fl=x").unwrap();
        assert_eq!(
            (
                parsed.has("binary"),
                parsed.text("nbest"),
                parsed.text("flags")
            ),
            (true, Some("5"), Some("x"))
        );
    }
}
