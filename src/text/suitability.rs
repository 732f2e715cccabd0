//! Signs that a file holds more than sentences. `check::text` judges them.

use std::path::PathBuf;

/// A mark is a habit of the text, and no accident, if one sentence in this many has it.
pub const HABIT: usize = 20;

/// A file that was read as sentences, although most of its lines have columns.
#[derive(Debug, Clone, PartialEq)]
pub struct Columns {
    pub path: PathBuf,
    pub separator: &'static str,
    pub remedy: &'static str,
}

/// Counts the lines of a file that have columns, before white space is squeezed.
#[derive(Default)]
pub struct SeparatorCount {
    lines: usize,
    with_tabs: usize,
    with_bars: usize,
    has_spaces: bool,
    tabs_in_last_line: usize,
    tabs_vary: bool,
}

impl SeparatorCount {
    pub fn add(&mut self, line: &str) {
        let line = line.trim_ascii();
        if line.is_empty() {
            return;
        }
        let tabs = memchr::memchr_iter(b'\t', line.as_bytes()).count();
        self.tabs_vary |= self.lines > 0 && tabs != self.tabs_in_last_line;
        self.tabs_in_last_line = tabs;
        self.lines += 1;
        self.with_tabs += usize::from(tabs > 0);
        self.with_bars += usize::from(line.contains('|') && line.contains("|||"));
        self.has_spaces |= line.contains(' ');
    }

    /// The separator that most lines have. Tabs that vary in number, in a file with no spaces, only separate words.
    pub fn common(&self) -> Option<&'static str> {
        let has_tab_columns = 2 * self.with_tabs > self.lines && (self.has_spaces || !self.tabs_vary);
        has_tab_columns.then_some("a tab").or((2 * self.with_bars > self.lines).then_some("`|||`"))
    }
}
