//! This file holds the list of all checks, in which `--waive` looks names up.

use super::{Check, Outcome, decoder, lists, overlap, pairing, stale, statistics, text, trust};
use crate::util::error::{Result, refuse};
use crate::util::names::suggest;

/// Finds the name of the check that a user has typed after `--waive`.
pub fn find_waivable(typed: &str) -> Result<&'static str> {
    let typed = typed.trim();
    let Some(check) = all().find(|check| check.name.eq_ignore_ascii_case(typed)) else {
        let waivable = all().filter(|check| check.outcome == Outcome::RefusesUnlessWaived);
        refuse!(
            "--waive names `{typed}`, and there is no such check",
            format!("{}", suggest(typed, waivable.map(|check| check.name)))
        );
    };
    if check.outcome != Outcome::RefusesUnlessWaived {
        refuse!(
            format!(
                "the check `{}` cannot be waived; it looks for {}",
                check.name, check.evidence
            ),
            "leave it out of --waive; the check's own message names the setting that answers it"
        );
    }
    Ok(check.name)
}

/// Lists every check, in the order of the manual.
fn all() -> impl Iterator<Item = &'static Check> {
    let kinds = [
        text::ALL,
        lists::ALL,
        pairing::ALL,
        overlap::ALL,
        decoder::ALL,
        stale::ALL,
        statistics::ALL,
        trust::ALL,
    ];
    kinds.into_iter().flatten().copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_has_a_row_for_each_check_and_no_other() {
        let page = include_str!("../../docs/checks.md");
        let rows: Vec<&str> = page
            .lines()
            .filter(|line| line.starts_with("| `"))
            .collect();
        assert_eq!(rows.len(), all().count());
        for (row, check) in rows.into_iter().zip(all()) {
            let start = format!(
                "| `{}` | {} |",
                check.name,
                check.evidence.replace('|', "\\|")
            );
            assert!(row.starts_with(&start), "expected {start}, found {row}");
            assert_eq!(
                row.contains("--waive"),
                check.outcome == Outcome::RefusesUnlessWaived,
                "{row}"
            );
        }
    }
}
