//! Lines of the form `id ||| text ||| features ||| total`.

use super::features::FeatureDialect;
use super::{Expected, Row};
use crate::text::squeeze;
use crate::util::error::{Result, excerpt, refuse};
use regex::Regex;
use std::borrow::Cow;
use std::sync::LazyLock;

pub const SEPARATOR_HINT: &str =
    "if the hypothesis contains `|||`, escape `|` in the training data and the source as Moses' tokeniser does";

static SEGMENT_MARKER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^\|[0-9]+-[0-9]+\|$").expect("a fixed pattern"));
/// Marian's hard and soft alignments and its word scores.
static BEFORE_FEATURES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*([0-9]+-[0-9]+(\s|$)|[0-9.e-]+,[0-9]|WordScores=)").expect("a fixed pattern"));
static NEXT_ENTRY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\S\s*\r[0-9]+ ?$").expect("a fixed pattern"));

/// The text with single spaces and without the `|0-1|` markers of `-report-segmentation`.
pub fn without_segment_markers(text: &str) -> Cow<'_, str> {
    if memchr::memchr(b'|', text.as_bytes()).is_none() {
        return squeeze(text);
    }
    text.split_ascii_whitespace().filter(|word| !SEGMENT_MARKER.is_match(word)).collect::<Vec<_>>().join(" ").into()
}

fn columns(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(line);
    std::iter::from_fn(move || {
        let text = rest?;
        let separator = memchr::memchr_iter(b'|', text.as_bytes()).find(|&at| text[at..].starts_with("|||"));
        rest = separator.map(|at| &text[at + 3..]);
        Some(&text[..separator.unwrap_or(text.len())])
    })
}

fn is_filled(column: &&str) -> bool {
    !column.trim_ascii().is_empty()
}

pub struct ColumnDialect {
    pub features: FeatureDialect,
    /// Columns between the text and the features.
    skipped: usize,
    has_total: bool,
}

impl ColumnDialect {
    pub fn of(first_line: &str, expected: &Expected) -> Result<Self> {
        if let Some(name) = expected.listed.first() {
            refuse!("only JSON Lines can hold precomputed values of `{name}`"; "compute it with --external");
        }
        let after_text: Vec<&str> = columns(first_line).skip(2).collect();
        if after_text.iter().rev().skip(1).any(|column| NEXT_ENTRY.is_match(column)) {
            refuse!("the entries end in CR alone"; "convert the line ends to LF, as with `tr '\\r' '\\n'`");
        }
        let precedes_features = |&at: &usize| {
            let blank_before_labels = after_text[at].trim_ascii().is_empty() && after_text[at + 1].contains('=');
            blank_before_labels || BEFORE_FEATURES.is_match(after_text[at])
        };
        let skipped = (0..after_text.len().saturating_sub(1)).take_while(precedes_features).count();
        let features = after_text.get(skipped).copied().unwrap_or_default();
        let dialect = FeatureDialect::of(features, expected.layout)?;
        Ok(Self { features: dialect, skipped, has_total: after_text.get(skipped + 1).is_some_and(is_filled) })
    }

    pub fn parse<'a>(&self, line: &'a str, text_only: bool, row: &mut Row) -> Result<(usize, Cow<'a, str>)> {
        let mut columns = columns(line);
        let (id, text) = (columns.next().unwrap_or_default().trim_ascii(), columns.next());
        let aligned = columns
            .by_ref()
            .take(self.skipped)
            .all(|column| column.trim_ascii().is_empty() || BEFORE_FEATURES.is_match(column));
        let (Some(text), Some(features), true) =
            (text, columns.next(), !self.has_total || columns.next().as_ref().is_some_and(is_filled))
        else {
            refuse!("expected `id ||| text ||| features ||| total`, found `{}`", excerpt(line);
                "if the list is truncated, check the decoder and the free disk space")
        };
        let Ok(id) = id.parse() else {
            refuse!("the sentence id `{}` is not a number from 0", excerpt(id); "check the program that wrote the list")
        };
        if !aligned {
            refuse!("the columns are not those of the first line"; "{SEPARATOR_HINT}");
        }
        if text_only {
            self.features.check_start(features)?
        } else {
            self.features.parse(features, row)?
        }
        Ok((id, without_segment_markers(text)))
    }
}
