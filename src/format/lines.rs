//! This reader hands out a text file a line at a time, so that it can be read in step with another.

use crate::util::error::{Error, Result};
use crate::util::files::{Block, Blocks};
use std::collections::VecDeque;
use std::path::{Path, PathBuf};

/// A stream yields the blocks of a file, the first of which may have been looked at already.
pub type BlockStream = Box<dyn Iterator<Item = Result<Block>> + Send>;

pub struct Lines {
    pub path: PathBuf,
    /// This many lines have been handed out.
    pub taken: usize,
    /// `has_text` has looked past this many blank lines. They come before those in `ready`.
    pub blank_ahead: usize,
    ready: VecDeque<String>,
    blocks: BlockStream,
}

impl Lines {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::of(path, Box::new(Blocks::open(path)?)))
    }

    pub fn of(path: &Path, blocks: BlockStream) -> Self {
        Self {
            path: path.to_owned(),
            taken: 0,
            blank_ahead: 0,
            ready: VecDeque::new(),
            blocks,
        }
    }

    fn peek(&mut self) -> Result<Option<&String>> {
        if self.ready.is_empty()
            && let Some(block) = self.blocks.next().transpose()?
        {
            self.ready
                .extend(block.lines().map(|(_, line)| line.to_owned()));
        }
        Ok(self.ready.front())
    }

    /// Tells whether any line that is left is not blank.
    pub fn has_text(&mut self) -> Result<bool> {
        while self
            .peek()?
            .is_some_and(|line| line.trim_ascii().is_empty())
        {
            self.ready.pop_front();
            self.blank_ahead += 1;
        }
        Ok(!self.ready.is_empty())
    }

    pub fn next_line(&mut self) -> Result<Option<String>> {
        let line = if self.blank_ahead > 0 {
            self.blank_ahead -= 1;
            Some(String::new())
        } else {
            self.peek()?;
            self.ready.pop_front()
        };
        if line.is_some() {
            self.taken += 1;
        }
        Ok(line)
    }

    /// Adds the file, and the line that was last handed out, to an error.
    pub fn locate(&self, error: Error) -> Error {
        error.in_file(&self.path).on_line(self.taken)
    }
}
