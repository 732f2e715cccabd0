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
    /// Those that have as many tabs as the line before. Tabs that vary in number only separate
    /// words.
    with_tabs: usize,
    with_bars: usize,
    tabs_in_last_line: usize,
}

impl SeparatorCount {
    pub fn add(&mut self, line: &str) {
        let line = line.trim_ascii();
        if line.is_empty() {
            return;
        }
        let tabs = memchr::memchr_iter(b'\t', line.as_bytes()).count();
        let is_steady = self.lines == 0 || tabs == self.tabs_in_last_line;
        self.tabs_in_last_line = tabs;
        self.lines += 1;
        self.with_tabs += usize::from(tabs > 0 && is_steady && !follows_first_word(line, tabs));
        self.with_bars += usize::from(line.contains('|') && line.contains("|||"));
    }

    /// The separator that most lines have.
    pub fn common(&self) -> Option<&'static str> {
        let has_tab_columns = 2 * self.with_tabs > self.lines;
        has_tab_columns
            .then_some("a tab")
            .or((2 * self.with_bars > self.lines).then_some("`|||`"))
    }
}

/// Whether the only tab stands for the space after a sentence's first word, which is no score or
/// id.
fn follows_first_word(line: &str, tabs: usize) -> bool {
    let is_word = |first: &str| !first.contains(|mark: char| mark == ' ' || mark.is_ascii_digit());
    tabs == 1
        && line
            .split_once('\t')
            .is_some_and(|(first, rest)| is_word(first) && rest.contains(' '))
}
