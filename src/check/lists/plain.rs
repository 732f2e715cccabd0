//! This file checks that a list which is read as plain text holds only text, since anything else on
//! its lines would be scored as words.

use crate::check::{Check, Outcome};
use crate::util::error::{Error, Result, excerpt};
use serde_json::Value;

pub const SCORE_BEFORE_TEXT: Check = Check {
    name: "score-before-text",
    evidence: "The lines of a plain list start with a score and `|||`, as CTranslate2 writes them",
    outcome: Outcome::Adapts,
};

pub const PLAIN_LIST: Check = Check {
    name: "plain-list",
    evidence: "Most lines of a plain list are JSON, or have other columns",
    outcome: Outcome::RefusesUnlessWaived,
};

pub const TEST_LIST_LENGTH: Check = Check {
    name: "test-list-length",
    evidence: "A plain test list has another number of lines for each sentence than the \
               development list",
    outcome: Outcome::Adapts,
};

fn holds_for_most(lines: &[&str], holds: impl Fn(&str) -> bool) -> bool {
    2 * lines.iter().filter(|line| holds(line)).count() > lines.len()
}

/// Tells whether a line starts with a score and `|||`. A whole number that is not negative is taken
/// for an id instead.
pub fn starts_with_score(line: &str) -> bool {
    let Some((first, _)) = line.split_once("|||") else {
        return false;
    };
    first.trim_ascii().parse::<f64>().is_ok() && first.trim_ascii().parse::<usize>().is_err()
}

/// Tells whether most lines have the form `score ||| text`, and if so tells the user. `lines` are
/// the first lines of a file that are not blank.
pub fn have_scores_before_text(lines: &[&str]) -> bool {
    let have_scores = holds_for_most(lines, starts_with_score);
    if have_scores {
        SCORE_BEFORE_TEXT.adapt("a list's lines are read as `score ||| text`");
    }
    have_scores
}

/// Tells whether a line is JSON. A dictionary that Python has printed counts too, and so does one
/// line of a longer JSON document.
pub fn is_json(line: &str) -> bool {
    let line = line.trim_ascii().trim_end_matches(',');
    let is_object = line.starts_with(['{', '['])
        && line.ends_with(['}', ']'])
        && (line.contains("\":") || line.contains("':"));
    let is_array = line.starts_with('[') && serde_json::from_str::<Value>(line).is_ok()
        || line.starts_with("['") && line.ends_with("']");
    let is_member =
        line.starts_with('"') && serde_json::from_str::<Value>(&format!("{{{line}}}")).is_ok();
    is_object || is_array || is_member || matches!(line, "{" | "}" | "[" | "]")
}

/// Refuses lines that hold more than text. `separator` is what separates columns in most of them,
/// if anything does.
pub fn check_is_text_alone(lines: &[&str], separator: Option<&str>) -> Result<()> {
    let example = r#"{"id": 0, "text": "a dog", "features": {"lm": -3.2}}"#;
    if holds_for_most(lines, is_json) {
        let problem = format!(
            "the lines are JSON without `id` and `text`, and would be scored as they stand: `{}`",
            excerpt(lines[0])
        );
        return PLAIN_LIST.refuse(Error::new(problem).remedy(format!(
            "write each hypothesis as {example}, or keep the text alone"
        )));
    }
    let Some(separator) = separator else {
        return Ok(());
    };
    let problem = format!(
        "most lines have {separator}, and their columns would be scored as one hypothesis: `{}`",
        excerpt(lines[0])
    );
    PLAIN_LIST.refuse(Error::new(problem).remedy(format!(
        "keep the text alone, as `cut -f` does, or write each hypothesis as {example}"
    )))
}

/// Works out how many lines a test list has for each of its sentences. `filled` counts its lines up
/// to the last that is not blank. `of_development` is the development list's number of lines a
/// sentence. That number is kept if it fits the test list's length, and also if no number does.
pub fn lines_per_sentence(
    list: &str,
    filled: usize,
    lines: usize,
    sentences: usize,
    of_development: Option<usize>,
) -> usize {
    let fewest = filled.div_ceil(sentences).max(1);
    let fits = |count: usize| count >= fewest && count * sentences <= lines;
    if let Some(count) = of_development.filter(|&count| fits(count) || !fits(fewest)) {
        return count;
    }
    if fits(fewest) {
        TEST_LIST_LENGTH.adapt(&format!(
            "{list} is read as plain text with {fewest} line(s) for each of its {sentences} \
             sentences"
        ));
    }
    fewest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_is_told_from_text_with_brackets_and_quotes() {
        for line in [
            r#"{"hyp": "a"}"#,
            "{'hyp': 'a'}",
            r#"["a", "b"]"#,
            "['a', 'b']",
            r#"  "hyp": "a","#,
            "},",
        ] {
            assert!(is_json(line), "{line}");
        }
        for line in [
            "[Music]",
            "{name} has left {place}",
            r#""Stop", she said"#,
            r#""Stop": a film"#,
            "[1] See above [2]",
        ] {
            assert!(!is_json(line), "{line}");
        }
    }

    #[test]
    fn a_test_list_keeps_the_development_lists_length_unless_only_another_fits() {
        assert_eq!(lines_per_sentence("", 40, 40, 10, Some(6)), 4);
        assert_eq!(lines_per_sentence("", 39, 42, 10, None), 4);
        assert_eq!(lines_per_sentence("", 3, 6, 1, Some(6)), 6);
        assert_eq!(lines_per_sentence("", 59, 59, 10, Some(6)), 6);
        assert_eq!(lines_per_sentence("", 61, 61, 10, Some(6)), 6);
    }
}
