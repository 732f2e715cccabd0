//! This file compares the texts of result files, whose headings change with the day and the folder.

/// Tells whether two texts are the same, but for their headings and the place of their sparse
/// weights.
pub(super) fn is_same_result(one: &str, other: &str) -> bool {
    body(one) == body(other)
}

/// The heading is the opening comments, up to and including pmo's own line.
fn body(text: &str) -> Vec<&str> {
    let mut comments = text.lines().take_while(|line| line.starts_with('#'));
    let heading_lines = match comments.position(|line| line.starts_with("# pmo: ")) {
        Some(last) => last + 1,
        None => 0,
    };
    text.lines()
        .skip(heading_lines)
        .filter(|line| !line.ends_with("sparse-weights"))
        .collect()
}
