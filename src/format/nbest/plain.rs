//! Plain text with the same number of lines for each sentence. A blank line is an empty hypothesis.

use super::features::value;
use super::head::filled_lines;
use super::part::PartBuilder;
use super::{Expected, SCORE, sockeye};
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

/// Whether a file that starts so is in none of the formats of lists. Any one hypothesis may look
/// like an entry.
pub fn is_plain(head: &Block) -> bool {
    let lines: Vec<String> = filled_lines(head)
        .map(|(_, line)| squeeze(line).into_owned())
        .collect();
    let entries = lines.iter().filter(|line| is_entry(line)).count();
    // Behind a blank line, only the share of fairseq's lines can make this a list.
    let others = lines
        .iter()
        .filter(|line| !super::fairseq::is_log(line))
        .cloned();
    let is_fairseq = is_nbest_list(
        &[String::new()]
            .into_iter()
            .chain(others)
            .collect::<Vec<_>>(),
    );
    2 * entries <= lines.len() && !is_fairseq
}

/// Refuses lines that hold anything else beside their text.
pub fn has_scores_before_text(head: &Block) -> Result<bool> {
    let lines: Vec<&str> = filled_lines(head).map(|(_, line)| line).collect();
    if have_scores_before_text(&lines) {
        return Ok(true);
    }
    let mut separators = SeparatorCount::default();
    lines.iter().for_each(|line| separators.add(line));
    check_is_text_alone(&lines, separators.common())?;
    Ok(false)
}

pub struct PlainText<'a> {
    pub lines: Lines,
    pub per_sentence: usize,
    /// Whether each line is `score ||| text`, as CTranslate2 writes it.
    has_scores: bool,
    expected: Expected<'a>,
}

impl<'a> PlainText<'a> {
    pub fn new(
        lines: Lines,
        per_sentence: usize,
        has_scores: bool,
        expected: Expected<'a>,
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
        entries.push(
            id,
            &if self.expected.verbatim {
                text.into()
            } else {
                squeeze(text)
            },
        )
    }

    /// `how` compares its lines with those that it should have.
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
        Ok(entries.finish().runs.pop().unwrap_or_default().1)
    }
}
