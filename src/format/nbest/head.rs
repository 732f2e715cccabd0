//! The head of a list is its first lines, from which its format is told.

use super::fairseq;
use crate::format::lines::BlockStream;
use crate::util::error::Result;
use crate::util::files::Block;

/// The head has at least this many lines, so that no single line decides the format, even if each
/// is a whole document.
const MIN_LINES: usize = 32;
const MAX_BYTES: usize = 8 << 20;

/// Yields the lines of a block that are not blank, with their numbers.
pub fn filled_lines(block: &Block) -> impl Iterator<Item = (usize, &str)> {
    block
        .lines()
        .filter(|(_, line)| !line.trim_ascii().is_empty())
}

/// Takes the first blocks as one, or gives `None` if the file is empty.
pub fn take(blocks: &mut BlockStream) -> Result<Option<Block>> {
    let count = |block: &Block| {
        filled_lines(block)
            .filter(|(_, line)| !fairseq::is_log(line))
            .take(MIN_LINES)
            .count()
    };
    let Some(mut head) = blocks.next().transpose()? else {
        return Ok(None);
    };
    let mut lines = count(&head);
    while lines < MIN_LINES
        && head.text.len() < MAX_BYTES
        && let Some(block) = blocks.next().transpose()?
    {
        lines += count(&block);
        head.text.push_str(&block.text);
    }
    Ok(Some(head))
}

/// Returns the whole file's blocks again, after `take` has looked at its head.
pub fn put_back(head: Block, rest: BlockStream) -> BlockStream {
    Box::new([Ok(head)].into_iter().chain(rest).fuse())
}
