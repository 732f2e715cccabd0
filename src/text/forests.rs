//! This file reads Moses' input type 6: a parse forest for each sentence, as the Egret parser
//! writes them.
//!
//! A forest is a line that names it, a line with the sentence, its hyperedges, and a blank line.
//! Where the parser failed, another blank line stands in the hyperedges' place.

use super::lines::filled;
use crate::util::error::{Error, Result, excerpt};

/// Splits the lines into forests. Each keeps its line ends, and loses its last blank line.
pub fn split(lines: &[String]) -> Result<Vec<String>> {
    let line = |at: usize| lines.get(at).map_or("", String::as_str);
    let mut forests = Vec::new();
    let mut start = 0;
    let end_of_text = filled(lines);
    while start < end_of_text {
        let first_edge = start + 2;
        let end = (first_edge + 1..)
            .find(|&at| line(at).is_empty())
            .expect("lines past the end are blank");
        let is_edge = |at: usize| line(at).contains(" => ") && line(at).contains(" ||| ");
        let fault = if line(start).is_empty() {
            Some((start, "the line that names a forest"))
        } else if !line(first_edge).is_empty() {
            let expected = "a hyperedge such as `NP[0,1] => N[0,0] N[1,1] ||| 0.5`";
            (first_edge..end)
                .find(|&at| !is_edge(at))
                .map(|at| (at, expected))
        } else if end > first_edge + 1 {
            Some((first_edge + 1, "a second blank line after a failed parse"))
        } else {
            None
        };
        if let Some((at, expected)) = fault {
            return Err(Error::new(format!(
                "expected {expected}, found `{}`",
                excerpt(line(at))
            ))
            .on_line(at + 1)
            .remedy(
                "in input type 6, a forest is a line that names it, the sentence, its hyperedges \
                 and a blank line",
            ));
        }
        forests.push((start..end).flat_map(|at| [line(at), "\n"]).collect());
        start = end + 1;
    }
    Ok(forests)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn forests(text: &str) -> Result<Vec<String>> {
        split(&text.lines().map(str::to_owned).collect::<Vec<_>>())
    }

    #[test]
    fn a_failed_parse_keeps_its_two_blank_lines() {
        let parsed = "sentence 1\na\nN[0,0] => a ||| 0\nS[0,0] => N[0,0] ||| 0\n";
        let failed = "sentence 2\nb\n\n";
        for end in ["", "\n", "\n\n\n"] {
            assert_eq!(
                forests(&format!("{parsed}\n{failed}\n{parsed}{end}")).unwrap(),
                [parsed, failed, parsed]
            );
            assert_eq!(
                forests(&format!("{parsed}\nsentence 2\nb\n{end}")).unwrap(),
                [parsed, failed]
            );
        }
    }

    #[test]
    fn other_text_is_refused_at_its_line() {
        let cases = [
            ("a\nb\nc\n", "line 3"),
            ("1\na\n\n2\nb\n", "line 4"),
            ("1\na\nN[0,0] => a ||| 0\n\n\n2\n", "line 5"),
        ];
        for (text, line) in cases {
            assert!(
                forests(text).unwrap_err().to_string().starts_with(line),
                "{text}"
            );
        }
    }
}
