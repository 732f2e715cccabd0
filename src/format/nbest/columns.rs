//! This dialect has lines of the form `id ||| text ||| features ||| total`, or Travatar's `id |||
//! text ||| total ||| features`.

use super::features::{FeatureDialect, SEPARATOR_HINT, is_number};
use super::further::{
    AppendedScores, WORD_SCORES, after_alignment, holds_scores, is_alignment, split_off_scores,
};
use super::markers::without_segment_markers;
use super::part::PartBuilder;
use super::{ExpectedList, Totals};
use crate::util::error::{Error, Result, excerpt, refuse};
use crate::util::logging::warn_once;
use regex::Regex;
use std::sync::LazyLock;

/// This matches a column that runs into the next entry's id, as it does if lines end in CR alone.
static NEXT_ENTRY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\S\s*\r[0-9]+ ?$").expect("a fixed pattern"));

fn columns(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(line);
    std::iter::from_fn(move || {
        let text = rest?;
        let separator =
            memchr::memchr_iter(b'|', text.as_bytes()).find(|&at| text[at..].starts_with("|||"));
        rest = separator.map(|at| &text[at + 3..]);
        Some(&text[..separator.unwrap_or(text.len())])
    })
}

fn is_blank(column: &str) -> bool {
    column.trim_ascii().is_empty()
}

/// Splits a column into its first word and the rest.
fn split_word(column: &str) -> (&str, &str) {
    let column = column.trim_ascii();
    let space = column.bytes().position(|byte| byte.is_ascii_whitespace());
    column.split_at(space.unwrap_or(column.len()))
}

/// Tells whether a column holds alignments, hard or soft, or word scores, which Marian puts before
/// the features.
fn precedes_features(column: &str) -> bool {
    let (word, _) = split_word(column);
    let is_soft_alignment =
        word.starts_with("1,0") || word.starts_with("0,1,") || word.starts_with("0,0,");
    word.starts_with(WORD_SCORES) || is_alignment(word) || is_soft_alignment
}

fn parse_id(column: &str) -> Result<usize> {
    match column.trim_ascii().parse() {
        Ok(id) => Ok(id),
        Err(_) => refuse!(
            format!(
                "the sentence id `{}` is not a number from 0",
                excerpt(column.trim_ascii())
            ),
            "start every line with the number of its sentence, as in `0 ||| a dog ||| lm=-3.2`, \
             and leave out any header"
        ),
    }
}

fn too_few_columns(line: &str) -> Error {
    let remedy = if line.contains('|') || line.trim_ascii().parse::<usize>().is_ok() {
        "if the list is truncated, check the decoder and the free disk space; else give every line \
         the columns of the first"
    } else {
        "keep log lines out of the list, and line breaks out of its hypotheses"
    };
    Error::new(format!(
        "expected `id ||| text ||| features ||| total`, found `{}`",
        excerpt(line)
    ))
    .remedy(remedy)
}

pub fn ends_in_cr() -> Error {
    Error::new("the entries end in CR alone")
        .remedy("convert the line ends to LF, as with `tr '\\r' '\\n'`")
}

fn other_columns() -> Error {
    Error::new("the columns are not those of the first line")
        .remedy(format!("make the two lines alike; {SEPARATOR_HINT}"))
}

#[derive(Clone, Copy, PartialEq)]
enum TotalColumn {
    Absent,
    BeforeFeatures,
    AfterFeatures,
}

impl TotalColumn {
    /// Counts the columns that the features and the total take up together.
    fn columns_with_features(self) -> usize {
        if self == Self::Absent { 1 } else { 2 }
    }
}

/// This says what the first line has in a column after the features and the total.
#[derive(Clone, Copy, PartialEq)]
enum FurtherColumn {
    AppendedScores,
    /// The column is empty, or holds an alignment alone.
    Nothing,
    Text,
}

impl FurtherColumn {
    fn of(column: &str) -> Self {
        match after_alignment(column) {
            "" => Self::Nothing,
            rest if holds_scores(rest) => Self::AppendedScores,
            _ => Self::Text,
        }
    }
}

pub struct ColumnDialect {
    pub features: FeatureDialect,
    /// This is true if the column that is taken for the total might be a score of its own. Only
    /// Moses' layout, with labelled features, rules that out.
    pub total_is_in_doubt: bool,
    /// This many columns of alignments and word scores follow the text.
    skipped: usize,
    total: TotalColumn,
    /// This is true if the lines are `id ||| text` and no more.
    ends_with_text: bool,
    further: Vec<FurtherColumn>,
    /// Every line has this many scores outside its column of features.
    required_scores: usize,
}

impl ColumnDialect {
    /// Works out the columns from the first line that has a translation. Phrasal and Travatar give
    /// an empty translation no features, so such a line cannot decide.
    pub fn of<'a>(
        mut lines: impl Iterator<Item = (usize, &'a str)>,
        expected: &ExpectedList,
    ) -> Result<Self> {
        let first = lines.next().unwrap_or_default();
        let has_text =
            |(_, line): &(usize, &str)| columns(line).nth(1).is_some_and(|text| !is_blank(text));
        let (number, line) = [first]
            .into_iter()
            .chain(lines)
            .find(has_text)
            .unwrap_or(first);
        Self::of_line(line, expected).map_err(|error| error.on_line(number))
    }

    fn of_line(line: &str, expected: &ExpectedList) -> Result<Self> {
        parse_id(columns(line).next().unwrap_or_default())?;
        let after_text: Vec<&str> = columns(line).skip(2).collect();
        if after_text
            .iter()
            .rev()
            .skip(1)
            .any(|column| NEXT_ENTRY.is_match(column))
        {
            return Err(ends_in_cr());
        }
        let is_skipped = |pair: &&[&str]| {
            is_blank(pair[0]) && pair[1].contains('=') || precedes_features(pair[0])
        };
        let skipped = after_text.windows(2).take_while(is_skipped).count();
        let column = |at: usize| after_text.get(skipped + at).copied().unwrap_or_default();
        let starts_with_number = |at: usize| is_number(split_word(column(at)).0);
        let has_names = !starts_with_number(1)
            && holds_scores(column(1))
            && !is_alignment(split_word(column(1)).0);
        let total = if is_number(column(0).trim_ascii()) && has_names && !starts_with_number(2) {
            TotalColumn::BeforeFeatures
        } else if starts_with_number(1) {
            TotalColumn::AfterFeatures
        } else {
            TotalColumn::Absent
        };
        let features_at = if total == TotalColumn::BeforeFeatures {
            1
        } else {
            0
        };
        let features = FeatureDialect::of(column(features_at), expected.layout)?;

        let takes_scores = !expected.text_only && !expected.is_from_decoder();
        let further = after_text
            .get(skipped + total.columns_with_features()..)
            .unwrap_or_default();
        // The first line's appended scores are parsed only to count them.
        let mut scores = AppendedScores::default();
        if !expected.text_only {
            for column in &after_text[..skipped] {
                scores.parse(split_off_scores(column).1, |_, _| Ok(()))?;
            }
        }
        let mut appended = Vec::new();
        if total == TotalColumn::AfterFeatures {
            appended.push(split_word(column(1)).1);
        }
        appended.extend(further.iter().map(|column| after_alignment(column)));
        for text in appended {
            if takes_scores && holds_scores(text) {
                scores.parse(text, |_, _| Ok(()))?;
            }
        }
        Ok(Self {
            features,
            total_is_in_doubt: takes_scores
                && total != TotalColumn::Absent
                && starts_with_number(0),
            skipped,
            total,
            ends_with_text: after_text.is_empty() && !expected.is_from_decoder(),
            further: further
                .iter()
                .map(|column| FurtherColumn::of(column))
                .collect(),
            required_scores: scores.required,
        })
    }

    pub fn parse(&self, line: &str, entries: &mut PartBuilder) -> Result<()> {
        let mut columns = columns(line);
        let id = columns.next().unwrap_or_default();
        let text = columns.next();
        let mut scores = AppendedScores::default();
        let mut in_place = true;
        for column in columns.by_ref().take(self.skipped) {
            let (structure, added) = split_off_scores(column);
            // This column must start with an alignment or word scores, or be blank. It may hold a
            // rescorer's scores alone only if the hypothesis is empty, and so has no alignment.
            in_place &= precedes_features(structure)
                || is_blank(structure) && (added.is_empty() || is_blank(text.unwrap_or("")));
            if in_place && !entries.expected.text_only {
                scores.parse(added, |name, value| {
                    self.features.add_appended(name, value, &mut entries.row)
                })?;
            }
        }
        let features;
        let total;
        match self.total {
            TotalColumn::Absent => {
                features = if self.ends_with_text {
                    Some("")
                } else {
                    columns.next()
                };
                total = Some("");
            }
            TotalColumn::AfterFeatures => {
                features = columns.next();
                total = columns.next().filter(|total| !is_blank(total));
            }
            TotalColumn::BeforeFeatures => {
                total = columns.next();
                features = columns.next();
            }
        }
        if !in_place {
            return Err(other_columns());
        }
        let (Some(text), Some(features), Some(total)) = (text, features, total) else {
            return Err(too_few_columns(line));
        };
        let id = parse_id(id)?;
        if self.total == TotalColumn::BeforeFeatures && !is_number(total.trim_ascii()) {
            return Err(other_columns());
        }
        let (total, behind_total) = split_word(total);
        if entries.expected.text_only {
            self.features.check_start(features)?;
        } else {
            self.features.parse(features, &mut entries.row)?;
        }
        if self.total != TotalColumn::Absent && total.ends_with(['=', ':']) {
            return Err(other_columns());
        }
        if self.total_is_in_doubt {
            entries
                .totals
                .push(fast_float2::parse(total).map_err(|_| other_columns())?);
        }
        if entries.expected.totals != Totals::Skipped {
            entries.row.total = fast_float2::parse(total).ok();
        }
        if entries.expected.structure {
            self.keep_structure(line, entries);
        }
        self.parse_further(behind_total, columns, scores, entries)?;
        entries.push(id, &without_segment_markers(text))
    }

    /// Keeps the columns other than the id, the text, the features and the total, since they hold
    /// alignments and trees.
    fn keep_structure(&self, line: &str, entries: &mut PartBuilder) {
        let mut after_text = columns(line).skip(2);
        for column in after_text.by_ref().take(self.skipped) {
            let (structure, _) = split_off_scores(column);
            entries.row.add_structure(structure);
        }
        for column in after_text.skip(self.total.columns_with_features()) {
            entries.row.add_structure(column);
        }
    }

    /// Parses what follows an entry's features and total. Scores that a rescorer appended there
    /// become features, unless a decoder wrote the list, since it could not use their weights.
    fn parse_further<'a>(
        &self,
        behind_total: &'a str,
        further: impl Iterator<Item = &'a str>,
        mut scores: AppendedScores,
        entries: &mut PartBuilder,
    ) -> Result<()> {
        let expected = entries.expected;
        let on_first_line = self
            .further
            .iter()
            .copied()
            .map(Some)
            .chain(std::iter::repeat(None));
        let texts = [(behind_total, Some(FurtherColumn::AppendedScores))]
            .into_iter()
            .chain(further.map(after_alignment).zip(on_first_line));
        for (text, on_first_line) in texts.filter(|(text, _)| !text.is_empty()) {
            match on_first_line {
                // The line has more columns than the first. In a list without totals, that is the
                // only sign that a `|||` in the text has moved the columns.
                None if self.total == TotalColumn::Absent => return Err(other_columns()),
                // Either the first line lacks Travatar's features, or this line's columns differ
                // from the first line's.
                Some(FurtherColumn::Nothing | FurtherColumn::Text)
                    if self.total == TotalColumn::Absent
                        && text.contains('=')
                        && holds_scores(text) =>
                {
                    return Err(other_columns());
                }
                _ if expected.text_only || expected.structure && text.starts_with('[') => {}
                _ if on_first_line != Some(FurtherColumn::Text)
                    && !expected.is_from_decoder()
                    && holds_scores(text) =>
                {
                    scores.parse(text, |name, value| {
                        self.features.add_appended(name, value, &mut entries.row)
                    })?
                }
                _ if text.contains(|letter: char| letter.is_ascii_digit()) => {
                    warn_once("further columns", || {
                        format!(
                            "the list has numbers after its features that are not used, as in \
                             `{}`; to weigh them, make them features",
                            excerpt(text.trim_ascii())
                        )
                    })
                }
                _ => {}
            }
        }
        if scores.required != self.required_scores {
            refuse!(
                format!(
                    "the line has {} scores after its total or its alignment, but the first line \
                     has {}",
                    scores.required, self.required_scores
                ),
                "give every line the same scores; check that the rescorer ran to its end"
            );
        }
        Ok(())
    }
}
