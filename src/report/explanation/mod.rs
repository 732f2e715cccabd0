//! This folder gives an explanation as text, as JSON, and as a section of the page.

mod advice;
mod json;
mod section;
mod tables;
mod wording;

pub use json::json;
pub use section::page_section;

use crate::analysis::Explanation;
use crate::run::Run;
use wording::Wording;

/// No line of the text is wider than this.
const COLUMNS: usize = 100;
/// The terminal cuts a feature's name to this width, so that the table of features fits.
const NAME_COLUMNS: usize = 24;

/// Gives the explanation for the terminal.
pub fn text(run: &Run, explanation: &Explanation) -> String {
    let wording = Wording::new(run, explanation, NAME_COLUMNS);
    let mut text = textwrap::fill(&wording.introduction(), COLUMNS) + "\n";
    for mut titled in tables::all(&wording) {
        let notes = std::mem::take(&mut titled.table.notes).join(" ");
        let title = textwrap::fill(&titled.title, COLUMNS);
        text += &format!("\n{title}\n{}", titled.table);
        if !notes.is_empty() {
            text += &format!("{}\n", textwrap::fill(&notes, COLUMNS));
        }
    }
    if explanation.refits.is_some() {
        text += "\nAdvice\n";
        let item = textwrap::Options::new(COLUMNS)
            .initial_indent("- ")
            .subsequent_indent("  ");
        let advice = advice::sentences(&wording);
        for sentence in &advice {
            text += &format!("{}\n", textwrap::fill(sentence, &item));
        }
        if advice.is_empty() {
            text += &format!("{}\n", advice::NONE);
        }
    }
    text
}
