//! A list may be plain text with the same number of lines for each sentence. A blank line is an
//! empty hypothesis.

use super::features::value;
use super::head::filled_lines;
use super::part::PartBuilder;
use super::{ExpectedList, SCORE, sockeye};
use crate::check::lists::plain::{check_is_text_alone, have_scores_before_text};
use crate::data::features::Layout;
use crate::data::nbest::Candidates;
use crate::format::lines::Lines;
use crate::text::corpus::is_nbest_list;
use crate::text::squeeze;
use crate::text::suitability::SeparatorCount;
use crate::util::error::{Error, Result, excerpt, refuse};
use crate::util::files::Block;

fn is_entry(line: &str) -> bool {
    if line.trim_ascii_start().starts_with('{') {
        let Ok(record) = sockeye::object(line) else {
            return line.contains(r#""id""#) && line.contains(r#""text""#);
        };
        return sockeye::wrote(&record)
            || record.get("id").is_some() && record.get("text").is_some();
    }
    line.split_once("|||")
        .is_some_and(|(id, _)| id.trim_ascii().parse::<usize>().is_ok())
}

/// Tells whether a file with this head is in none of the dialects. One hypothesis may happen to
/// look like an entry, so the majority of the lines decides.
pub fn is_plain(head: &Block) -> bool {
    let lines: Vec<String> = filled_lines(head)
        .map(|(_, line)| squeeze(line).into_owned())
        .collect();
    let entries = lines.iter().filter(|line| is_entry(line)).count();
    // `is_nbest_list` recognises fairseq's output by the share of lines in its form, and every
    // other dialect by the first line. Only the test for fairseq is wanted here, so a blank line is
    // put first.
    let mut without_log = vec![String::new()];
    without_log.extend(
        lines
            .iter()
            .filter(|line| !super::fairseq::is_log(line))
            .cloned(),
    );
    let is_fairseq = is_nbest_list(&without_log);
    2 * entries <= lines.len() && !is_fairseq
}

/// Tells whether the lines are `score ||| text`. Lines that hold anything else beside their text
/// are refused.
pub fn has_scores_before_text(head: &Block) -> Result<bool> {
    let lines: Vec<&str> = filled_lines(head).map(|(_, line)| line).collect();
    if have_scores_before_text(&lines) {
        return Ok(true);
    }
    let mut separators = SeparatorCount::default();
    for line in &lines {
        separators.add(line);
    }
    check_is_text_alone(&lines, separators.common())?;
    Ok(false)
}

pub struct PlainText<'a> {
    pub lines: Lines,
    pub per_sentence: usize,
    /// This is true if each line is `score ||| text`, as CTranslate2 writes it.
    has_scores: bool,
    expected: ExpectedList<'a>,
}

impl<'a> PlainText<'a> {
    pub fn new(
        lines: Lines,
        per_sentence: usize,
        has_scores: bool,
        expected: ExpectedList<'a>,
    ) -> Result<Self> {
        if let Some(name) = expected.first_needed_metric() {
            refuse!(
                "plain text cannot hold precomputed values of `{name}`",
                "compute it with --external"
            );
        }
        Ok(Self {
            lines,
            per_sentence,
            has_scores,
            expected,
        })
    }

    pub fn layout(&self) -> Layout {
        let mut layout = Layout::default();
        if self.has_scores {
            layout.push(SCORE, 1);
        }
        layout
    }

    /// The scores of tokens and the attention that may follow a scored text are left out.
    fn parse(&self, id: usize, line: &str, entries: &mut PartBuilder) -> Result<()> {
        let mut text = line;
        if self.has_scores {
            let mut columns = line.split("|||").map(str::trim_ascii);
            let (Some(score), Some(scored)) = (columns.next(), columns.next()) else {
                refuse!(
                    format!(
                        "expected `score ||| text`, as on the other lines, found `{}`",
                        excerpt(line)
                    ),
                    "give every line a score"
                );
            };
            let score = value(score, SCORE)?;
            entries.row.dense = vec![score];
            entries.row.total = Some(score.into());
            text = scored;
        }
        entries.line = self.lines.taken;
        if self.expected.verbatim {
            entries.push(id, text)
        } else {
            entries.push(id, &squeeze(text))
        }
    }

    /// Makes the error for a file with the wrong number of lines. `how` says how many it has, and
    /// how many it should have.
    pub fn miscounted(&self, how: &str) -> Error {
        Error::new(format!(
            "the file has {how}, at {} for each sentence",
            self.per_sentence
        ))
        .remedy(
            "check --lines-per-sentence, and look for a lost line or a line break in a \
             hypothesis; JSON Lines can hold lists of unequal length",
        )
    }

    pub fn next_sentence(&mut self) -> Result<Candidates> {
        let id = self.lines.taken / self.per_sentence;
        let mut entries = PartBuilder::new(self.expected);
        for _ in 0..self.per_sentence {
            let Some(line) = self.lines.next_line()? else {
                return Err(self.miscounted(&format!(
                    "{} lines, too few for sentence {id}",
                    self.lines.taken
                )));
            };
            self.parse(id, &line, &mut entries)
                .map_err(|error| self.lines.locate(error))?;
        }
        let (_, candidates) = entries.finish().runs.pop().unwrap_or_default();
        Ok(candidates)
    }
}
