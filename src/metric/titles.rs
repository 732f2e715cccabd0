//! This file makes the names that tables and figures give to the metrics of a run.

use super::set::{Criterion, WeightedMember};
use super::{Member, MetricSet};

impl MetricSet {
    /// Spells the metric at `position` as papers do, with only those settings that tell it from
    /// the run's other metrics.
    pub fn title(&self, position: usize) -> String {
        let plain = self.plain_title(position);
        let namesakes: Vec<usize> = (0..self.len())
            .filter(|&other| self.plain_title(other) == plain)
            .collect();
        let own = self.distinguishing_settings(position, &namesakes);
        let has_twin = namesakes.iter().any(|&other| {
            other != position && self.distinguishing_settings(other, &namesakes) == own
        });
        let marks = own.join(", ");
        if has_twin {
            format!("{plain} ({})", position + 1)
        } else if marks.is_empty() {
            plain
        } else {
            format!("{plain} ({marks})")
        }
    }

    /// Joins all the titles, as in `BLEU, TER and chrF`.
    pub fn describe(&self) -> String {
        let titles: Vec<String> = (0..self.len())
            .map(|position| self.title(position))
            .collect();
        match titles.split_last() {
            Some((last, others)) if !others.is_empty() => {
                format!("{} and {last}", others.join(", "))
            }
            _ => titles.concat(),
        }
    }

    /// Lists the settings of the metric at `position` that not all of its `namesakes` have.
    fn distinguishing_settings(&self, position: usize, namesakes: &[usize]) -> Vec<&str> {
        let settings = |position: usize| self.names()[position].split([':', '+']).skip(1);
        let is_shared = |setting: &str| {
            namesakes
                .iter()
                .all(|&other| settings(other).any(|own| own == setting))
        };
        settings(position)
            .filter(|setting| !is_shared(setting))
            .collect()
    }

    fn plain_title(&self, position: usize) -> String {
        match &self.criteria[position] {
            Criterion::Plain(member) => self.member_title(&self.members()[*member]),
            Criterion::Derived(terms) => {
                let titles: Vec<String> = terms.iter().map(|term| self.term_title(term)).collect();
                titles.join(" + ")
            }
        }
    }

    fn member_title(&self, member: &Member) -> String {
        let title = match member.supplied {
            Some(slot) => self.supplied()[slot].name.clone(),
            None => member.name.to_uppercase().replace("CHRF", "chrF"),
        };
        match &member.set {
            Some(set) => format!("{title}@{set}"),
            None => title,
        }
    }

    fn term_title(&self, term: &WeightedMember) -> String {
        let member = &self.members()[term.member];
        let title = self.member_title(member);
        let lower_is_better = member.metric.gain(1.0) < member.metric.gain(0.0);
        if lower_is_better {
            format!("{} (1−{title})", term.factor)
        } else {
            format!("{} {title}", term.factor)
        }
    }
}
