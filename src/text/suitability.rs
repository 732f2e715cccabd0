//! This file collects signs that an input holds more than sentences. `check::text` judges them.

use std::path::PathBuf;

/// A trait of a text, such as a subword mark, counts as regular and not as an accident if at least
/// one sentence in this many has it.
pub const HABIT: usize = 20;

/// This file was read as sentences, although most of its lines have columns.
#[derive(Debug, Clone, PartialEq)]
pub struct ColumnarFile {
    pub path: PathBuf,
    pub separator: &'static str,
    pub remedy: &'static str,
}

/// This counts the lines of a file that have columns, before white space is squeezed.
#[derive(Default)]
pub struct SeparatorCount {
    lines: usize,
    /// This counts the lines that have as many tabs as the line before. Tabs that vary in number
    /// only separate words.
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
        if self.lines == 1 && !is_steady {
            // The first line was counted on trust, with no line to compare it with. The second line
            // has another number of tabs, so that count is taken back.
            self.with_tabs = 0;
        }
        self.tabs_in_last_line = tabs;
        self.lines += 1;
        self.with_tabs += usize::from(tabs > 0 && is_steady && !follows_first_word(line, tabs));
        self.with_bars += usize::from(line.contains('|') && line.contains("|||"));
    }

    /// Names the separator that most lines have, if there is one.
    pub fn common(&self) -> Option<&'static str> {
        if 2 * self.with_tabs > self.lines {
            Some("a tab")
        } else if 2 * self.with_bars > self.lines {
            Some("`|||`")
        } else {
            None
        }
    }
}

/// Tells whether a line's only tab merely stands for the space after its first word. That is so if
/// the word does not look like a score or an id.
fn follows_first_word(line: &str, tabs: usize) -> bool {
    let is_word = |first: &str| !first.contains(|mark: char| mark == ' ' || mark.is_ascii_digit());
    tabs == 1
        && line
            .split_once('\t')
            .is_some_and(|(first, rest)| is_word(first) && rest.contains(' '))
}
