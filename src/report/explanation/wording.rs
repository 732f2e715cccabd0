//! This file holds the words that an explanation's tables and its advice share.

use crate::analysis::Explanation;
use crate::run::Run;
use crate::search::explain::{Difference, Verdict};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub struct Wording<'a> {
    pub run: &'a Run,
    pub explanation: &'a Explanation,
    /// A feature's name is cut to this many columns.
    name_columns: usize,
}

pub fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Helps => "helps",
        Verdict::Useless => "useless",
        Verdict::Harms => "harms",
        Verdict::Unclear => "unclear",
    }
}

/// Gives a text such as `0.35 ± 0.12`.
pub fn with_margin(difference: &Difference) -> String {
    let margin = difference.high - difference.points;
    // Adding 0 turns a value that rounds to -0 into 0.
    let points = (difference.points * 100.0).round() / 100.0 + 0.0;
    format!("{points:.2} ± {margin:.2}")
}

impl<'a> Wording<'a> {
    pub fn new(run: &'a Run, explanation: &'a Explanation, name_columns: usize) -> Self {
        Self {
            run,
            explanation,
            name_columns,
        }
    }

    pub fn introduction(&self) -> String {
        let iteration = self.explanation.iteration;
        let mut text = if self.run.manifest.stopped.is_some() {
            format!("The weights are those of iteration {iteration}, which is the run's result.")
        } else {
            format!(
                "The run is not finished, so the pool is only what is there so far. The weights \
                 are those of iteration {iteration}."
            )
        };
        let refits = self.explanation.refits.as_ref();
        if refits.is_some_and(|refits| refits.is_sampled) {
            text += " An external metric's held-out figures are for choices among the sample that \
                     it has scored, so their sizes are only a guide.";
        }
        text
    }

    /// Makes a user's name safe for a terminal. A long one loses its middle, since names that
    /// belong together often differ only at their ends.
    pub fn name(&self, name: &str) -> String {
        let name = name.replace(char::is_control, "?");
        if name.width() <= self.name_columns {
            return name;
        }
        let room = (self.name_columns - 1) / 2;
        let head = within(name.chars(), room);
        let mut tail = within(name.chars().rev(), room);
        tail.reverse();
        format!("{}…{}", String::from_iter(head), String::from_iter(tail))
    }

    /// Lists the metrics that have a share in the objective of the refits.
    pub fn fitted_metrics(&self) -> Vec<usize> {
        let metrics = self.run.metrics();
        let preference = self.run.plan.method.main_preference(metrics);
        (0..metrics.len())
            .filter(|&metric| preference[metric] > 0.0)
            .collect()
    }

    /// Names what losses are measured in.
    pub fn objective(&self) -> String {
        match self.fitted_metrics()[..] {
            [only] => self.run.metrics().title(only),
            _ => "the weighted sum of the metrics".to_owned(),
        }
    }
}

/// Takes letters while they fit in this many columns.
fn within(letters: impl Iterator<Item = char>, columns: usize) -> Vec<char> {
    let mut taken = Vec::new();
    let mut used = 0;
    for letter in letters {
        used += letter.width().unwrap_or(0);
        if used > columns {
            break;
        }
        taken.push(letter);
    }
    taken
}
