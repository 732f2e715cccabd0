//! The columns that pmo adds to a list have names of their own. This file makes them, and finds
//! the column that a user means by a name in a file of weights.

/// This starts the name of every column that pmo adds, so that none can clash with a list's own
/// `length`.
pub const PREFIX: &str = "pmo:";

/// Names the column that is 1 for the hypotheses from one of several lists.
pub fn origin_column(origin: &str) -> String {
    format!("{PREFIX}origin:{origin}")
}

/// Names the column that holds the numbers of a `--feature-file`.
pub fn file_column(name: &str) -> String {
    format!("{PREFIX}file:{name}")
}

/// Finds the column that a name means. The name may be in any letter case, and may have or lack
/// pmo's prefix, or the `_0` of a feature's only value.
pub fn column_named(name: &str, columns: &[String]) -> Option<usize> {
    if let Some(exact) = columns.iter().position(|column| column == name) {
        return Some(exact);
    }
    let spellings = [
        name,
        &format!("{PREFIX}{name}"),
        &file_column(name),
        name.strip_suffix("_0").unwrap_or(name),
        &format!("{name}_0"),
    ];
    spellings.into_iter().find_map(|spelling| {
        columns
            .iter()
            .position(|column| column.eq_ignore_ascii_case(spelling))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_finds_its_column_however_it_is_spelt() {
        let columns = ["LM0", "lm0", "pmo:length", "pmo:file:qe", "tm_0"].map(String::from);
        for (name, column) in [
            ("lm0", 1),
            ("LM0_0", 0),
            ("Length", 2),
            ("qe", 3),
            ("TM", 4),
        ] {
            assert_eq!(column_named(name, &columns), Some(column), "{name}");
        }
        assert_eq!(column_named("tm_1", &columns), None);
    }
}
