//! `fairseq-generate` and `fairseq-interactive` print `H-ID<tab>SCORE<tab>TEXT` for each
//! hypothesis, and the same detokenised under `D-ID`. Lines with other letters (source, reference,
//! word scores, time) and the log lie between.

use super::SCORE;
use super::dense_columns::DenseColumns;
use super::features::value;
use super::part::PartBuilder;
use crate::text::squeeze;
use crate::util::error::{Error, Result, excerpt, refuse};
use crate::util::files::Block;
use regex::Regex;
use std::sync::LazyLock;

static HYPOTHESIS_START: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[HD]-[0-9]+\t").expect("a fixed pattern"));

/// A record is a line that starts with a letter and a sentence's id, as in `H-12`.
struct FairseqRecord<'a> {
    letter: u8,
    id: usize,
    rest: &'a str,
}

fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim_ascii_start();
    text.split_once(|letter: char| letter.is_ascii_whitespace())
        .unwrap_or((text, ""))
}

fn record(line: &str) -> Option<FairseqRecord<'_>> {
    let (tag, rest) = split_word(line);
    let &[letter @ b'A'..=b'Z', b'-', ..] = tag.as_bytes() else {
        return None;
    };
    Some(FairseqRecord {
        letter,
        id: tag[2..].parse().ok()?,
        rest,
    })
}

pub fn is_log(line: &str) -> bool {
    line.contains("fairseq") && line.contains("INFO")
}

fn mixed_lines() -> Error {
    Error::new(
        "only some of fairseq's `H-` lines have a `D-` line, which holds another form of the text",
    )
    .remedy("write all of the list in one way, or keep the `H-` lines alone, as `grep ^H-` does")
}

pub struct FairseqDialect {
    /// Lines with this letter are read. It is `D` if there are such lines, since fairseq itself
    /// scores those, and `H` otherwise.
    letter: u8,
}

impl FairseqDialect {
    pub fn of(block: &Block) -> Option<Self> {
        let has = |letter: &u8| {
            block
                .lines()
                .filter_map(|(_, line)| record(line))
                .any(|found| found.letter == *letter)
        };
        [b'D', b'H']
            .into_iter()
            .find(has)
            .map(|letter| Self { letter })
    }

    /// Refuses an `H-` line that has no `D-` line, if `D-` lines are being read, since that
    /// hypothesis would be lost.
    pub fn check_none_skipped(&self, block: &Block) -> Result<()> {
        if self.letter != b'D' {
            return Ok(());
        }
        // This is the number of an `H-` line whose `D-` line has not come yet.
        let mut waiting = None;
        for (number, line) in block.lines() {
            match (record(line).map(|found| found.letter), waiting) {
                (Some(b'H'), Some(earlier)) => return Err(mixed_lines().on_line(earlier)),
                (Some(b'H'), _) => waiting = Some(number),
                (Some(b'D'), _) => waiting = None,
                _ => {}
            }
        }
        Ok(())
    }

    pub fn parse(
        &self,
        line: &str,
        columns: &DenseColumns,
        entries: &mut PartBuilder,
    ) -> Result<()> {
        match record(line) {
            Some(FairseqRecord { letter, id, rest }) if letter == self.letter => {
                let (score, text) = split_word(rest);
                columns.reset(&mut entries.row);
                // The score is checked even if only the text is wanted. Otherwise a line that has
                // lost its score would lose its first word too.
                let score = value(score, SCORE)?;
                if !entries.expected.text_only {
                    columns.assign(SCORE, score, &mut entries.row);
                }
                entries.row.total = Some(score.into());
                entries.push(id, &squeeze(text))
            }
            Some(FairseqRecord { letter: b'D', .. }) => Err(mixed_lines()),
            None if HYPOTHESIS_START.is_match(line) => {
                refuse!(
                    format!(
                        "other output runs into a hypothesis of fairseq: `{}`",
                        excerpt(line)
                    ),
                    "keep its standard error apart from the list, as --results-path does"
                )
            }
            _ => Ok(()),
        }
    }
}
