//! Telling a list's dialect from its first lines, and parsing blocks of lines in it.

use super::columns::{ColumnDialect, ends_in_cr};
use super::dense_columns::DenseColumns;
use super::fairseq::{self, FairseqDialect};
use super::part::{Part, PartBuilder};
use super::{Expected, Totals, json, jsonl, sockeye, total};
use crate::data::features::Layout;
use crate::util::error::{Error, Result, excerpt, refuse};
use crate::util::files::Block;

enum Dialect {
    Columns(Box<ColumnDialect>),
    JsonLines { has_string_ids: bool },
    Sockeye,
    Fairseq(FairseqDialect),
}

pub struct Parser<'a> {
    expected: Expected<'a>,
    dialect: Dialect,
    /// For the dialects that name each value.
    dense: DenseColumns,
}

fn filled_lines(block: &Block) -> impl Iterator<Item = (usize, &str)> {
    block.lines().filter(|(_, line)| !line.trim_ascii().is_empty())
}

impl Dialect {
    /// `None` if the block holds only fairseq's log.
    fn of(first_line: &str, block: &Block, expected: &Expected) -> Result<Option<Self>> {
        let (line, has_more) = (first_line.trim_ascii(), filled_lines(block).nth(1).is_some());
        if !has_more && (line.contains("}\r{") || line.contains("\rH-")) {
            return Err(ends_in_cr());
        }
        let is_array = line
            .strip_prefix('[')
            .is_some_and(|rest| rest.is_empty() || rest.trim_ascii_start().starts_with(['{', '[', '"']));
        if is_array || line.starts_with('{') && line.ends_with(['{', '[', ',']) && has_more {
            refuse!("this is one JSON document{}, not JSON Lines", if has_more { " spread over lines" } else { "" };
                "write one object for each hypothesis, each on a line of its own: {} (`jq -c '.[]'` does so for an array)", jsonl::EXAMPLE);
        }
        if line.starts_with('{') {
            let record = json::object(line)?;
            // A decoder's sentences are known by their numbers alone.
            let has_string_ids = jsonl::has_string_id(&record) && !expected.is_from_decoder();
            return Ok(Some(if sockeye::wrote(&record) { Self::Sockeye } else { Self::JsonLines { has_string_ids } }));
        }
        let starts_with_id = line.split_once("|||").is_some_and(|(id, _)| id.trim_ascii().parse::<usize>().is_ok());
        if !starts_with_id && let Some(dialect) = FairseqDialect::of(block) {
            return Ok(Some(Self::Fairseq(dialect)));
        }
        if line.contains("|||") {
            return Ok(Some(Self::Columns(Box::new(ColumnDialect::of(filled_lines(block), expected)?))));
        }
        if fairseq::is_log(line) {
            return Ok(None);
        }
        let seen = match line {
            _ if line.contains('\t') => "tab-separated columns",
            _ if line.starts_with('<') => "markup",
            _ => "a line with no `|||`",
        };
        refuse!("this is not an n-best list in a known format: it starts with {seen}, `{}`", excerpt(line);
            "write each hypothesis as `0 ||| a dog ||| lm=-3.2 tm=-1`, or as {}; `pmo rerank` and `pmo mbr` read plain text with --lines-per-sentence", jsonl::EXAMPLE)
    }
}

impl<'a> Parser<'a> {
    /// Takes the dialect from the list's first block that is not blank or a log; `None` for one that is.
    pub fn for_block(block: &Block, expected: Expected<'a>) -> Result<Option<Self>> {
        let Some((number, line)) = filled_lines(block).next() else { return Ok(None) };
        let Some(dialect) = Dialect::of(line, block, &expected).map_err(|error| error.on_line(number))? else {
            return Ok(None);
        };
        if let Some(name) = expected.listed.first().filter(|_| !matches!(dialect, Dialect::JsonLines { .. })) {
            let problem = format!("only JSON Lines can hold precomputed values of `{name}`");
            return Err(Error::new(problem).on_line(number).remedy("compute it with --external"));
        }
        let parser = Self { expected, dialect, dense: DenseColumns::of(expected.layout.unwrap_or(&Layout::default())) };
        let is_in_doubt = matches!(&parser.dialect, Dialect::Columns(dialect) if dialect.total_is_in_doubt);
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

    /// Whether a feature may be left off a line, and then counts as 0.
    pub fn names_every_value(&self) -> bool {
        match &self.dialect {
            Dialect::Columns(dialect) => dialect.features.leaves_out_zeros,
            _ => true,
        }
    }

    /// A shell command that puts the sentences in order. There is none for fairseq, which sorts them by length.
    pub fn sort_command(&self) -> Option<&'static str> {
        match self.dialect {
            Dialect::Columns(_) => Some("sort -s -n -k1,1"),
            Dialect::JsonLines { .. } => Some("jq -c -s 'sort_by(.id | tonumber)[]'"),
            Dialect::Sockeye => Some("jq -c -s 'sort_by(.sentence_id // .id)[]'"),
            Dialect::Fairseq(_) => None,
        }
    }

    pub fn parse(&self, block: &Block) -> Result<Part> {
        self.parse_entries(block).map(PartBuilder::finish)
    }

    fn parse_entries(&self, block: &Block) -> Result<PartBuilder<'a>> {
        let mut entries = PartBuilder::new(self.expected);
        for (number, line) in filled_lines(block) {
            let outcome = match &self.dialect {
                Dialect::Columns(dialect) => dialect.parse(line, &mut entries),
                Dialect::JsonLines { has_string_ids } => jsonl::parse(line, *has_string_ids, &self.dense, &mut entries),
                Dialect::Sockeye => sockeye::parse(line, number, &self.dense, &mut entries),
                Dialect::Fairseq(dialect) => dialect.parse(line, &self.dense, &mut entries),
            };
            outcome.map_err(|error| error.on_line(number))?;
        }
        Ok(entries)
    }
}
