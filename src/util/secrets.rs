//! This file finds and hides passwords and tokens in the text of a command.

use regex::Regex;
use std::ops::Range;
use std::sync::LazyLock;

const MASK: &str = "***";
/// A value that is shorter than this is no secret, but a column number or the like, as in `sort
/// --key=2`.
const MIN_SECRET_BYTES: usize = 4;
const VALUE: &str = r#"(?<value>'[^']*'|"[^"]*"|[^\s'";|&]+)"#;
const SECRET_NAME: &str = concat!(
    "(token|secret|passw(or)?d|passphrase|key|auth|authorization|credentials?|cookie",
    "|[_-](pass|pwd|pat))"
);

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a fixed pattern")
}

/// These patterns match where the command itself says that a value is a secret.
static DECLARED: LazyLock<[Regex; 6]> = LazyLock::new(|| {
    [
        format!(r"(?i){SECRET_NAME}(_\w*)?={VALUE}"),
        format!(r"(?i)(^|\s)-[\w-]*{SECRET_NAME}\s+{VALUE}"),
        format!(r#"(?i){SECRET_NAME}["']?:\s*((bearer|basic|token|[\w-]*key)\s+)?{VALUE}"#),
        format!(r"(?i)\bbearer\s+{VALUE}"),
        format!(r"(^|\s)(-u|--user)[\s=]+[^\s:]+:{VALUE}"),
        r"://(?<value>[^/\s@]+)@".to_owned(),
    ]
    .map(|pattern| compile(&pattern))
});
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| compile(&format!(r"\b[A-Z][A-Z0-9_]+={VALUE}")));
static WORD: LazyLock<Regex> = LazyLock::new(|| compile(r"[A-Za-z0-9_./+~-]+"));
static FILE_NAME: LazyLock<Regex> = LazyLock::new(|| compile(r"/|\.[a-z][a-z0-9]{0,6}$"));

/// Returns the places of the values that a pattern finds. A value that only says where a secret is
/// kept, as `$TOKEN` does, is left out.
fn values(pattern: &Regex, command: &str) -> Vec<Range<usize>> {
    let values = pattern
        .captures_iter(command)
        .filter_map(|found| found.name("value"));
    let is_literal = |text: &str| !text.trim_start_matches('"').starts_with(['$', '`']);
    values
        .filter(|value| value.len() >= MIN_SECRET_BYTES && is_literal(value.as_str()))
        .map(|value| value.range())
        .collect()
}

/// Tells whether a word looks like an API key. Keys are long, and mix letters with digits or both
/// cases. Paths do that too, but only in short pieces.
fn looks_like_key(word: &str) -> bool {
    let is_random = |piece: &str| {
        let has_both_cases =
            piece.contains(char::is_uppercase) && piece.contains(char::is_lowercase);
        piece.len() >= 20 && (has_both_cases || piece.contains(char::is_numeric))
    };
    let digits = word.matches(char::is_numeric).count();
    let is_mixed =
        word.len() >= 10 && digits >= 3 && word.matches(char::is_alphabetic).count() >= 2;
    word.split(|letter: char| !letter.is_alphanumeric())
        .any(is_random)
        || is_mixed && !FILE_NAME.is_match(word)
}

/// Tells whether the command names one of its values as a secret.
pub fn is_in(command: &str) -> bool {
    DECLARED
        .iter()
        .any(|pattern| !values(pattern, command).is_empty())
}

/// Returns the command as others may see it. A value that merely might be a secret is hidden too,
/// since that costs little.
pub fn masked(command: &str) -> String {
    let mut hidden: Vec<Range<usize>> = DECLARED
        .iter()
        .flat_map(|pattern| values(pattern, command))
        .collect();
    let may_be_secret =
        |value: &Range<usize>| value.len() >= 6 && !command[value.clone()].contains('/');
    hidden.extend(values(&VARIABLE, command).into_iter().filter(may_be_secret));
    hidden.extend(
        WORD.find_iter(command)
            .filter(|word| looks_like_key(word.as_str()))
            .map(|word| word.range()),
    );
    hidden.sort_by_key(|range| range.start);
    let mut shown = String::new();
    let mut done = 0;
    for range in hidden {
        if range.start >= done {
            shown += &command[done..range.start];
            shown += MASK;
        }
        done = done.max(range.end);
    }
    shown + &command[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_is_named_as_a_secret_is_found_and_hidden() {
        for (command, shown) in [
            (
                "HF_TOKEN=sesame python3 qe.py",
                "HF_TOKEN=*** python3 qe.py",
            ),
            (
                "export DB_PASSWORD='open sesame'; qe",
                "export DB_PASSWORD=***; qe",
            ),
            (
                "qe --api-key sesame --batch 8",
                "qe --api-key *** --batch 8",
            ),
            ("qe --token=sesame", "qe --token=***"),
            (
                "qe -H 'Authorization: Bearer sesame'",
                "qe -H 'Authorization: Bearer ***'",
            ),
            (r#"qe '{"api_key": "sesame"}'"#, r#"qe '{"api_key": ***}'"#),
            (
                "qe https://ali:sesame@example.org/v1",
                "qe https://***@example.org/v1",
            ),
            (
                "qe 'https://example.org/?key=sesame&n=1'",
                "qe 'https://example.org/?key=***&n=1'",
            ),
            ("qe -u ali:sesame", "qe -u ali:***"),
        ] {
            assert!(is_in(command), "{command}");
            assert_eq!(masked(command), shown);
        }
    }

    #[test]
    fn a_value_that_might_be_a_secret_is_hidden() {
        assert_eq!(
            masked("SERVICE=sesame qe made-up-12345 xx_MadeUpMadeUpMadeUpMadeUp"),
            "SERVICE=*** qe *** ***"
        );
    }

    #[test]
    fn ordinary_commands_stay_as_they_are() {
        for command in [
            "CUDA_VISIBLE_DEVICES=0 TOKENIZERS_PARALLELISM=false python3 -m qe --model \
             Unbabel/wmt22-comet-da",
            "qe --max-tokens 4096 --tokenizer spm32000.model --key-file /data/2024/key",
            r#"HF_TOKEN=$MINE qe --token "$(cat token)""#,
            "sed -u 's/a/b/' | sort --key=2",
        ] {
            assert!(!is_in(command), "{command}");
            assert_eq!(masked(command), command);
        }
    }
}
