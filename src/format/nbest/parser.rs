//! The parser tells a list's dialect from its first lines, and parses blocks of lines in it.

use super::columns::{ColumnDialect, ends_in_cr};
use super::dense_columns::DenseColumns;
use super::fairseq::{self, FairseqDialect};
use super::head::filled_lines;
use super::part::{ListPart, PartBuilder};
use super::sentences::Conventions;
use super::{ExpectedList, Totals, jsonl, sockeye, total};
use crate::check::lists::absent::Absence;
use crate::check::lists::plain::starts_with_score;
use crate::check::lists::scores::ScoreUnit;
use crate::data::features::Layout;
use crate::util::error::{Error, Result, excerpt, refuse};
use crate::util::files::Block;

enum Dialect {
    Columns(Box<ColumnDialect>),
    JsonLines { has_string_ids: bool },
    Sockeye,
    Fairseq(FairseqDialect),
}

pub struct ListParser<'a> {
    expected: ExpectedList<'a>,
    dialect: Dialect,
    /// This gives the column of each dense feature, for the dialects in which every value on a line
    /// has a name.
    dense: DenseColumns,
}

impl Dialect {
    /// Tells the dialect from the first block, or returns `None` if that holds only fairseq's log.
    fn of(first_line: &str, block: &Block, expected: &ExpectedList) -> Result<Option<Self>> {
        let line = first_line.trim_ascii();
        let has_more = filled_lines(block).nth(1).is_some();
        if !has_more && (line.contains("}\r{") || line.contains("\rH-")) {
            return Err(ends_in_cr());
        }
        let starts_with_id = line
            .split_once("|||")
            .is_some_and(|(id, _)| id.trim_ascii().parse::<usize>().is_ok());
        if !starts_with_id && let Some(dialect) = FairseqDialect::of(block) {
            return Ok(Some(Self::Fairseq(dialect)));
        }
        let is_array = line.strip_prefix('[').is_some_and(|rest| {
            rest.is_empty() || rest.trim_ascii_start().starts_with(['{', '[', '"'])
        });
        if is_array || line.starts_with('{') && line.ends_with(['{', '[', ',']) && has_more {
            refuse!(
                format!(
                    "this is one JSON document{}, not JSON Lines",
                    if has_more { " spread over lines" } else { "" }
                ),
                format!(
                    "write one object for each hypothesis, each on a line of its own: {} (`jq -c \
                     '.[]'` does so for an array)",
                    jsonl::EXAMPLE
                )
            );
        }
        if line.starts_with('{') {
            return Self::of_json(line, expected).map(Some);
        }
        if filled_lines(block)
            .take(2)
            .all(|(_, line)| starts_with_score(line) && line.contains('.'))
        {
            refuse!(
                format!(
                    "the lines start with a score, and have no sentence ids: `{}`",
                    excerpt(line)
                ),
                "`pmo rerank` and `pmo mbr` read such lines with --lines-per-sentence"
            );
        }
        if line.contains("|||") {
            let dialect = ColumnDialect::of(filled_lines(block), expected)?;
            return Ok(Some(Self::Columns(Box::new(dialect))));
        }
        if fairseq::is_log(line) {
            return Ok(None);
        }
        let seen = match line {
            _ if line.contains('\t') => "tab-separated columns",
            _ if line.starts_with('<') => "markup",
            _ => "a line with no `|||`",
        };
        refuse!(
            format!(
                "this is not an n-best list in a known format: it starts with {seen}, `{}`",
                excerpt(line)
            ),
            format!(
                "write each hypothesis as `0 ||| a dog ||| lm=-3.2 tm=-1`, or as {}; `pmo rerank` \
                 and `pmo mbr` read plain text with --lines-per-sentence",
                jsonl::EXAMPLE
            )
        )
    }

    fn of_json(line: &str, expected: &ExpectedList) -> Result<Self> {
        let record = sockeye::object(line)?;
        // A decoder's sentences are known by their numbers alone.
        let has_string_ids = jsonl::has_string_id(&record) && !expected.is_from_decoder();
        Ok(if sockeye::wrote(&record) {
            Self::Sockeye
        } else {
            Self::JsonLines { has_string_ids }
        })
    }
}

impl<'a> ListParser<'a> {
    fn new(dialect: Dialect, expected: ExpectedList<'a>) -> Self {
        Self {
            expected,
            dialect,
            dense: DenseColumns::of(expected.layout.unwrap_or(&Layout::default())),
        }
    }

    /// Returns another parser if the first line gave a wrong idea of the dialect. That line may
    /// have no features, or an id that happens to be a number. So the first line that cannot be
    /// read decides instead, if the whole block can then be read. A line with fewer numbers than
    /// the first never decides, since it may be truncated.
    fn after_second_look(&self, block: &Block, first_line: &str) -> Option<Self> {
        let mut entries = PartBuilder::new(self.expected);
        let (number, line) = filled_lines(block)
            .find(|&(number, line)| self.parse_line(number, line, &mut entries).is_err())?;
        let words_after_text = |line: &str| {
            line.split("|||")
                .skip(2)
                .flat_map(str::split_ascii_whitespace)
                .count()
        };
        let dialect = match self.dialect {
            Dialect::Columns(_) if words_after_text(line) > words_after_text(first_line) => {
                let dialect = ColumnDialect::of([(number, line)].into_iter(), &self.expected);
                Dialect::Columns(Box::new(dialect.ok()?))
            }
            Dialect::JsonLines { .. } | Dialect::Sockeye => {
                Dialect::of_json(line, &self.expected).ok()?
            }
            _ => return None,
        };
        let other = Self::new(dialect, self.expected);
        other.parse_entries(block).ok()?;
        Some(other)
    }

    /// Makes a parser for the dialect of this block. Returns `None` if the block is blank or holds
    /// only a log, so that the caller tries the next.
    pub fn for_block(block: &Block, expected: ExpectedList<'a>) -> Result<Option<Self>> {
        let Some((number, line)) = filled_lines(block).next() else {
            return Ok(None);
        };
        let Some(dialect) =
            Dialect::of(line, block, &expected).map_err(|error| error.on_line(number))?
        else {
            return Ok(None);
        };
        let mut parser = Self::new(dialect, expected);
        if let Some(other) = parser.after_second_look(block, line) {
            parser = other;
        }
        if let Some(name) = expected.first_needed_metric()
            && !matches!(parser.dialect, Dialect::JsonLines { .. })
        {
            let problem = format!("only JSON Lines can hold precomputed values of `{name}`");
            return Err(Error::new(problem)
                .on_line(number)
                .remedy("compute it with --external"));
        }
        let is_in_doubt =
            matches!(&parser.dialect, Dialect::Columns(dialect) if dialect.total_is_in_doubt);
        if is_in_doubt && expected.totals != Totals::Required {
            let mut entries = parser.parse_entries(block)?;
            let totals = std::mem::take(&mut entries.totals);
            total::warn_unless_weighted_sum(&totals, &entries.finish());
        }
        Ok(Some(parser))
    }

    pub fn layout(&self) -> Layout {
        match &self.dialect {
            _ if self.expected.text_only => Layout::default(),
            Dialect::Columns(dialect) => dialect.features.layout.clone(),
            _ => self.expected.layout.cloned().unwrap_or_default(),
        }
    }

    pub fn conventions(&self) -> Conventions {
        let absence = match &self.dialect {
            Dialect::Columns(dialect) if dialect.features.leaves_out_zeros => Absence::Zero,
            Dialect::Columns(_) => Absence::Sparse,
            Dialect::JsonLines { .. } | Dialect::Sockeye | Dialect::Fairseq(_) => Absence::Unstated,
        };
        let unit = match &self.dialect {
            Dialect::Sockeye => Some(ScoreUnit::Cost),
            Dialect::Fairseq(_) => Some(ScoreUnit::Log2),
            Dialect::Columns(_) | Dialect::JsonLines { .. } => None,
        };
        Conventions { absence, unit }
    }

    pub fn names_every_value(&self) -> bool {
        self.conventions().names_every_value()
    }

    /// Returns a shell command that puts the sentences in order. There is none for fairseq, which
    /// sorts them by length.
    pub fn sort_command(&self) -> Option<&'static str> {
        match self.dialect {
            Dialect::Columns(_) => Some("sort -s -n -k1,1"),
            Dialect::JsonLines { .. } => Some("jq -c -s 'sort_by(.id | tonumber)[]'"),
            Dialect::Sockeye => Some("jq -c -s 'sort_by(.sentence_id // .id)[]'"),
            Dialect::Fairseq(_) => None,
        }
    }

    pub fn parse(&self, block: &Block) -> Result<ListPart> {
        self.parse_entries(block).map(PartBuilder::finish)
    }

    fn parse_line(&self, number: usize, line: &str, entries: &mut PartBuilder) -> Result<()> {
        entries.line = number;
        let outcome = match &self.dialect {
            Dialect::Columns(dialect) => dialect.parse(line, entries),
            Dialect::JsonLines { has_string_ids } => {
                jsonl::parse(line, *has_string_ids, &self.dense, entries)
            }
            Dialect::Sockeye => sockeye::parse(line, number, &self.dense, entries),
            Dialect::Fairseq(dialect) => dialect.parse(line, &self.dense, entries),
        };
        outcome.map_err(|error| error.on_line(number))
    }

    fn parse_entries(&self, block: &Block) -> Result<PartBuilder<'a>> {
        let mut entries = PartBuilder::new(self.expected);
        for (number, line) in filled_lines(block) {
            self.parse_line(number, line, &mut entries)?;
        }
        if let Dialect::Fairseq(dialect) = &self.dialect {
            dialect.check_none_skipped(block)?;
        }
        Ok(entries)
    }
}
