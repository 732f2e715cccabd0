//! What `fairseq-generate` and `fairseq-interactive` print: `H-ID<tab>SCORE<tab>TEXT` for each hypothesis, and the same
//! detokenised under `D-ID`. Lines with other letters (source, reference, word scores, time) and the log lie between.

use super::dense_columns::DenseColumns;
use super::features::value;
use super::part::PartBuilder;
use crate::text::squeeze;
use crate::util::error::{Result, excerpt, refuse};
use crate::util::files::Block;
use crate::util::logging::warn_once;
use regex::Regex;
use std::sync::LazyLock;

static HYPOTHESIS_START: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[HD]-[0-9]+\t").expect("a fixed pattern"));

struct Record<'a> {
    letter: u8,
    id: usize,
    rest: &'a str,
}

fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim_ascii_start();
    text.split_once(|letter: char| letter.is_ascii_whitespace()).unwrap_or((text, ""))
}

fn record(line: &str) -> Option<Record<'_>> {
    let (tag, rest) = split_word(line);
    let &[letter @ b'A'..=b'Z', b'-', ..] = tag.as_bytes() else { return None };
    Some(Record { letter, id: tag[2..].parse().ok()?, rest })
}

pub fn is_log(line: &str) -> bool {
    line.contains("fairseq") && line.contains("INFO")
}

pub struct FairseqDialect {
    /// `D` where there are such lines, since fairseq itself scores those; else `H`.
    letter: u8,
}

impl FairseqDialect {
    pub fn of(block: &Block) -> Option<Self> {
        let has = |letter: &u8| block.lines().filter_map(|(_, line)| record(line)).any(|found| found.letter == *letter);
        [b'D', b'H'].into_iter().find(has).map(|letter| Self { letter })
    }

    pub fn parse(&self, line: &str, columns: &DenseColumns, entries: &mut PartBuilder) -> Result<()> {
        match record(line) {
            Some(Record { letter, id, rest }) if letter == self.letter => {
                let (score, text) = split_word(rest);
                columns.reset(&mut entries.row);
                // A line that has lost its score must not lose its first word too, so even the text needs it checked.
                let score = value(score, "score")?;
                if !entries.expected.text_only {
                    columns.assign("score", score, &mut entries.row);
                }
                entries.row.total = Some(score.into());
                entries.push(id, &squeeze(text))
            }
            Some(Record { letter: b'D', .. }) => {
                let problem = "the list's `D-` lines are not used, since it starts without any; its `H-` lines are";
                warn_once("fairseq", || problem.to_owned());
                Ok(())
            }
            None if HYPOTHESIS_START.is_match(line) => {
                refuse!("other output runs into a hypothesis of fairseq: `{}`", excerpt(line);
                    "keep its standard error apart from the list, as --results-path does")
            }
            _ => Ok(()),
        }
    }
}
