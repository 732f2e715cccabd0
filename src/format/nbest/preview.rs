//! These functions look at the first lines of a list, to learn of its metrics before it is read.

use super::{ExpectedList, ListParser, head, jsonl};
use crate::format::lines::BlockStream;
use crate::util::error::{InFile, Result};
use crate::util::files::{Block, Blocks};
use indexmap::IndexSet;
use std::path::Path;

fn read_head(path: &Path) -> Result<Option<Block>> {
    let mut blocks: BlockStream = Box::new(Blocks::open(path)?);
    head::take(&mut blocks)
}

/// Returns the names of the precomputed metrics on the first line of a list. A metric that the user
/// has typed in `asked` is also looked for on the next lines, so that the error can point at a
/// first line that lacks it.
pub fn listed_metrics(path: &Path, asked: &str) -> Result<Vec<String>> {
    let Some(head) = read_head(path)? else {
        return Ok(Vec::new());
    };
    let asked = asked.to_lowercase();
    let mut of_lines =
        head::filled_lines(&head).map(|(_, line)| jsonl::metric_names(line).unwrap_or_default());
    let mut names: IndexSet<String> = of_lines.next().into_iter().flatten().collect();
    let is_asked = |name: &String| {
        asked
            .split([',', '*', '+', ':'])
            .flat_map(|part| {
                [
                    part,
                    part.rsplit_once('@').map_or(part, |(metric, _)| metric),
                ]
            })
            .any(|part| part.trim() == name)
    };
    names.extend(of_lines.flatten().filter(is_asked));
    Ok(names.into_iter().collect())
}

/// Refuses a list in JSON whose first lines cannot be read, and so show none of its metrics.
pub fn check_json_head(path: &Path) -> Result<()> {
    let Some(head) = read_head(path)? else {
        return Ok(());
    };
    if !head.text.trim_ascii_start().starts_with(['{', '[']) {
        return Ok(());
    }
    let expected = ExpectedList {
        text_only: true,
        ..ExpectedList::default()
    };
    let Some(parser) = ListParser::for_block(&head, expected).in_file(path)? else {
        return Ok(());
    };
    parser.parse(&head).in_file(path)?;
    Ok(())
}
