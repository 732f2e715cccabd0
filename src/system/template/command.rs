//! A template is a decoder's command, with placeholders for what changes from call to call.

use crate::check::decoder::ranking::WEIGHTS_AS_NUMBERS;
use crate::exec::process;
use crate::format::number::joined;
use crate::util::error::{Result, excerpt, refuse};
use crate::util::files::text_of;
use crate::util::names::suggest;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::sync::LazyLock;

const PLACEHOLDERS: [&str; 5] = ["{weights}", "{values}", "{nbest}", "{input}", "{output}"];

/// This matches a name in braces, such as `{weights}`. If the braces are doubled, the first group
/// holds the name with one pair of them. A leading `$` is a part of the match, so that a shell's
/// `${NAME}` is not taken for a placeholder.
static BRACED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{(\{[A-Za-z][A-Za-z0-9_-]*\})\}|\$?\{[A-Za-z][A-Za-z0-9_-]*\}")
        .expect("a fixed pattern")
});
/// This matches an escaped character or a quoted string. Outside those, it matches a character that
/// starts a shell's operator or expansion, and captures it in the first group.
static SHELL_SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)\\.|'[^']*'|"(?:\\.|[^"\\])*"|([|&;<>`$])"#).expect("a fixed pattern")
});

/// The words are the program and its arguments.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CommandTemplate(Vec<String>);

/// The placeholders get these values in one call.
pub struct TemplateCall<'a> {
    pub weights: &'a Path,
    /// These are the dense weights, in the order of their file.
    pub values: &'a [f64],
    pub nbest: usize,
    pub input: &'a Path,
    pub output: &'a Path,
}

fn is_placeholder(found: &Captures) -> bool {
    found.get(1).is_none() && !found[0].starts_with('$')
}

fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    BRACED
        .captures_iter(text)
        .filter(is_placeholder)
        .filter_map(|found| Some(found.get(0)?.as_str()))
}

/// Tells whether a shell reads this as one word of text, inside quotes or outside.
fn is_plain(text: &str) -> bool {
    text.chars().all(|letter| {
        !letter.is_ascii() || letter.is_ascii_alphanumeric() || "/._-+,:@%=".contains(letter)
    })
}

impl CommandTemplate {
    /// Tells whether the typed text is meant as a template, and not as a command of Moses.
    pub fn is_template(typed: &str) -> bool {
        placeholders(typed).any(|found| PLACEHOLDERS.contains(&found))
    }

    pub fn parse(typed: &str) -> Result<Self> {
        let mut command = Self(process::split(typed)?);
        command.give_marian_numbers();
        if let Some(sign) = SHELL_SYNTAX
            .captures_iter(typed)
            .find_map(|found| found.get(1))
        {
            let way = match sign.as_str() {
                "<" | ">" => {
                    "pmo itself passes the source to standard input, reads the list from standard \
                     output and keeps standard error, so leave the redirection out; or name a shell"
                }
                _ => "quote it if it is text; or name a shell",
            };
            refuse!(
                format!(
                    "--decoder holds `{}`, but no shell reads the command",
                    sign.as_str()
                ),
                r#"{way}, as in bash -o pipefail -c 'decoder -w "$1" | filter' bash {{weights}}"#
            );
        }
        if let Some(unknown) = command
            .placeholders()
            .find(|found| !PLACEHOLDERS.contains(found))
        {
            refuse!(
                format!("--decoder has the unknown placeholder {}", excerpt(unknown)),
                format!(
                    "{} (braces that are text are doubled: {{{}}})",
                    suggest(unknown, PLACEHOLDERS),
                    excerpt(unknown)
                )
            );
        }
        if !command.has("{weights}") && !command.has("{values}") {
            refuse!(
                "--decoder has no {{weights}}, so the decoder would never get the weights to try",
                "put it where the decoder takes its file of weights, as in \"cdec -c cdec.ini -w \
                 {{weights}} -k {{nbest}}\", or {{values}} where it takes their numbers"
            );
        }
        if command.0[0]
            .split_once('=')
            .is_some_and(|(name, _)| !name.contains('/'))
        {
            refuse!(
                format!(
                    "--decoder starts with `{}`, but no shell reads the command",
                    excerpt(&command.0[0])
                ),
                "put `env` before it"
            );
        }
        Ok(command)
    }

    /// Marian's `--weights` takes a number for each model, so a file can only be a mistake there.
    fn give_marian_numbers(&mut self) {
        let is_marian = |word: &String| {
            Path::new(word)
                .file_name()
                .is_some_and(|name| name == "marian-decoder")
        };
        let Some(program) = self.0.iter().position(is_marian) else {
            return;
        };
        if let Some(switch) = self.0[program..]
            .windows(2)
            .position(|pair| pair == ["--weights", "{weights}"])
        {
            self.0[program + switch + 1] = "{values}".to_owned();
            WEIGHTS_AS_NUMBERS.adapt(
                "Marian's --weights takes numbers and no file, so it gets {values} in place of \
                 {weights}",
            );
        }
    }

    pub fn words(&self) -> &[String] {
        &self.0
    }

    fn placeholders(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|word| placeholders(word))
    }

    pub fn has(&self, placeholder: &str) -> bool {
        self.placeholders().any(|found| found == placeholder)
    }

    /// Gives the words that hold several words, as the script of `sh -c` does. Their program will
    /// split them again.
    pub fn scripts(&self) -> impl Iterator<Item = &String> {
        self.0
            .iter()
            .skip(1)
            .filter(|word| word.contains(char::is_whitespace))
    }

    /// Refuses a folder whose path needs quoting, if a path in it would be put into a script such
    /// as that of `sh -c`. The script is split into words again, and no quoting suits every program
    /// that does so.
    pub fn check_paths_under(&self, folder: &Path) -> Result<()> {
        let in_script = self
            .scripts()
            .flat_map(|script| placeholders(script))
            .find(|found| !["{nbest}", "{values}"].contains(found));
        if let Some(placeholder) = in_script
            && !is_plain(&text_of(folder))
        {
            refuse!(
                format!(
                    "{placeholder} stands inside quoted text that may be split again, where a \
                     path under {} would not stay one word",
                    folder.display()
                ),
                "make it a word of its own, as in sh -c 'decoder \"$1\"' sh {placeholder}, or \
                 choose a --working-dir with no spaces or special signs in its path"
            );
        }
        Ok(())
    }

    /// Gives one decode as shell text.
    pub fn shell_command(&self, call: &TemplateCall) -> String {
        let value = |found: &Captures| match &found[0] {
            "{weights}" => text_of(call.weights),
            "{values}" => joined(call.values),
            "{nbest}" => call.nbest.to_string(),
            "{input}" => text_of(call.input),
            "{output}" => text_of(call.output),
            whole => found
                .get(1)
                .map_or(whole, |undoubled| undoubled.as_str())
                .to_owned(),
        };
        let mut words = Vec::new();
        for word in &self.0 {
            if word == "{values}" {
                words.extend(call.values.iter().map(|&weight| joined(&[weight])));
            } else {
                words.push(BRACED.replace_all(word, value).into_owned());
            }
        }
        let mut text = process::join(words);
        for (placeholder, sign, path) in
            [("{input}", '<', call.input), ("{output}", '>', call.output)]
        {
            if !self.has(placeholder) {
                text.push_str(&format!(" {sign}{}", process::quote_path(path)));
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn values_are_words_of_their_own_unless_they_stand_in_one() {
        let path = Path::new("file");
        let call = TemplateCall {
            weights: path,
            values: &[0.5, -2.0],
            nbest: 7,
            input: path,
            output: path,
        };
        let words = |typed: &str| {
            shlex::split(&CommandTemplate::parse(typed).unwrap().shell_command(&call)).unwrap()
        };
        assert_eq!(
            words("run {values} 'w {values}'")[..4],
            ["run", "0.5", "-2", "w 0.5 -2"]
        );
        assert_eq!(
            words("bin/marian-decoder --weights {weights}")[2..4],
            ["0.5", "-2"]
        );
        assert_eq!(words("wrapper --weights {weights}")[2], "file");
    }

    proptest! {
        #![proptest_config(crate::util::testing::seeded())]

        #[test]
        fn a_path_stays_one_word_of_text(path in HOSTILE_PATH) {
            check_stays_one_word(&path);
        }
    }

    const HOSTILE_PATH: &str = r#"([ a'"$`\\;|*\n#~é]|\{input\}|\{\{x\}\}){1,8}"#;

    fn check_stays_one_word(path: &str) {
        let typed =
            r#"run --w={weights} -k {nbest} {input} {output} '${HOME} {{print}} {"a": 1}' \|"#;
        let command = CommandTemplate::parse(typed).unwrap();
        let call = TemplateCall {
            weights: Path::new(path),
            values: &[],
            nbest: 7,
            input: Path::new("in"),
            output: Path::new(path),
        };
        let weights = format!("--w={path}");
        let script = r#"${HOME} {print} {"a": 1}"#;
        let expected = ["run", &weights, "-k", "7", "in", path, script, "|"];
        assert_eq!(
            shlex::split(&command.shell_command(&call)).unwrap(),
            expected
        );
    }
}
