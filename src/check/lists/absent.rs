//! This file checks the features that some lines of a list leave out. Such a feature counts as 0,
//! which is right for a count or an indicator. For a log probability, 0 is the best possible value,
//! so the line would wrongly win.

use crate::check::{Check, Outcome};
use crate::data::nbest::{Entry, NbestList};
use crate::util::error::{Error, Result, excerpt};
use crate::util::logging::note_once;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const ABSENT_FEATURE: Check = Check {
    name: "absent-feature",
    evidence: "Some lines of a list lack a score that the others have, or a new list lacks a \
               learned feature",
    outcome: Outcome::RefusesUnlessWaived,
};

pub const UNEXPECTED_FEATURE: Check = Check {
    name: "unexpected-feature",
    evidence: "One of several lists has a feature that only the others had when the weights were \
               learned",
    outcome: Outcome::RefusesUnlessWaived,
};

/// A feature is taken for a count only if some value of it is at most this far from 0.
const MAX_SMALLEST_COUNT: f32 = 2.0;
/// A list with more feature names than this is taken to have sparse features. The commonest of
/// those can be on most lines, so in such a list a feature counts as widespread only if it is on
/// nine lines in ten.
const MAX_DENSE_NAMES: usize = 200;
/// A sparse feature of a word or a phrase seldom has fractional values in this many sentences and
/// on a tenth of the lines, so one that does is taken for a score.
const MIN_SENTENCES_OF_A_SCORE: usize = 10;

/// This is what a list's format says about a named feature that a line leaves out.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Absence {
    /// The feature is 0, as in the lists of cdec, Joshua, Travatar and Phrasal.
    Zero,
    /// Only a sparse feature may be left out, as in Moses' lists.
    #[default]
    Sparse,
    /// The format does not say, as JSON does not.
    Unstated,
}

/// This says on which lines a new list must have a feature that the weights were learned on.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Need {
    EveryLine,
    SomeLine,
}

/// This summarises the values that one named feature has in a list.
#[derive(Clone)]
struct FeatureValues {
    lines: usize,
    sentences: usize,
    last_sentence: Option<usize>,
    lowest: f32,
    highest: f32,
    /// This is the smallest absolute value.
    smallest: f32,
    are_whole: bool,
}

impl FeatureValues {
    const NONE: Self = Self {
        lines: 0,
        sentences: 0,
        last_sentence: None,
        lowest: f32::INFINITY,
        highest: f32::NEG_INFINITY,
        smallest: f32::INFINITY,
        are_whole: true,
    };

    fn add(&mut self, sentence: usize, value: f32) {
        self.lines += 1;
        if self.last_sentence.replace(sentence) != Some(sentence) {
            self.sentences += 1;
        }
        self.lowest = self.lowest.min(value);
        self.highest = self.highest.max(value);
        self.smallest = self.smallest.min(value.abs());
        self.are_whole &= value.fract() == 0.0;
    }

    fn is_indicator(&self) -> bool {
        let is_constant = self.lowest == self.highest && (self.are_whole || self.lines > 1);
        let is_binary = self.are_whole && self.lowest >= 0.0 && self.highest <= 1.0;
        is_constant || is_binary
    }

    /// Tells whether the values look like a count whose zeros are left out. They do not if any 0 is
    /// written, since a program that writes some zeros writes them all.
    fn is_count(&self) -> bool {
        self.are_whole && self.smallest > 0.0 && self.smallest <= MAX_SMALLEST_COUNT
    }
}

fn has(entry: &Entry, number: usize) -> bool {
    entry.sparse.iter().any(|&(own, _)| own as usize == number)
}

/// A survey shows how a list's named features are spread over its lines. A sentence with no choice
/// to make is left out.
pub struct Survey<'a> {
    list: &'a NbestList,
    absence: Absence,
    sentences: &'a [usize],
    lines: usize,
    /// This has an entry for each of the list's sparse names, in their order.
    values: Vec<FeatureValues>,
}

impl<'a> Survey<'a> {
    /// Surveys the list's `sentences`, which are those that have several hypotheses, in this list
    /// or among all that are merged.
    pub fn of(list: &'a NbestList, absence: Absence, sentences: &'a [usize]) -> Self {
        let mut values = vec![FeatureValues::NONE; list.sparse_names.len()];
        let mut lines = 0;
        for &sentence in sentences {
            lines += list.sentences[sentence].len();
            for &(number, value) in list.sentences[sentence].sparse.entries() {
                values[number as usize].add(sentence, value);
            }
        }
        Self {
            list,
            absence,
            sentences,
            lines,
            values,
        }
    }

    fn entries(&self) -> impl Iterator<Item = Entry<'a>> {
        self.sentences
            .iter()
            .flat_map(|&sentence| self.list.sentences[sentence].iter())
    }

    /// Tells whether the feature is a score, for which 0 would be no natural value.
    fn is_score(&self, values: &FeatureValues) -> bool {
        match self.absence {
            Absence::Zero => false,
            Absence::Sparse => !values.is_indicator() && !values.are_whole,
            Absence::Unstated => !values.is_indicator() && !values.is_count(),
        }
    }

    fn is_widespread(&self, values: &FeatureValues) -> bool {
        if self.values.len() > MAX_DENSE_NAMES {
            return 10 * values.lines >= 9 * self.lines;
        }
        let is_in_many_sentences =
            values.sentences >= MIN_SENTENCES_OF_A_SCORE && 10 * values.lines >= self.lines;
        2 * values.lines >= self.lines || is_in_many_sentences
    }

    /// Tells whether indicators such as `sys_beam` separate the lines that have the feature from
    /// those that lack it. Their weights then make up for the zeros, as those of merged lists do.
    fn belongs_to_some_systems(&self, number: usize) -> bool {
        let names_a_system = |values: &FeatureValues| {
            values.is_indicator() && 2 * values.sentences > self.sentences.len()
        };
        let mut lines_with_both = vec![0; self.values.len()];
        for entry in self.entries().filter(|entry| has(entry, number)) {
            for &(other, _) in entry.sparse {
                lines_with_both[other as usize] += 1;
            }
        }
        let is_marked = |entry: &Entry| {
            entry.sparse.iter().any(|&(other, _)| {
                let values = &self.values[other as usize];
                let lines_of_pure_system = if has(entry, number) { values.lines } else { 0 };
                names_a_system(values) && lines_with_both[other as usize] == lines_of_pure_system
            })
        };
        let are_all_marked = |with_feature: bool| {
            self.entries()
                .filter(|entry| has(entry, number) == with_feature)
                .all(|entry| is_marked(&entry))
        };
        are_all_marked(true) || are_all_marked(false)
    }

    /// Names the features that some lines lack, although their values show them to be scores that
    /// every line should have.
    pub fn scores_with_holes(&self) -> Vec<&'a str> {
        let mut names = Vec::new();
        for (number, values) in self.values.iter().enumerate() {
            let has_holes = 0 < values.lines && values.lines < self.lines;
            if has_holes
                && self.is_score(values)
                && self.is_widespread(values)
                && !self.belongs_to_some_systems(number)
            {
                names.push(self.list.sparse_names[number].as_str());
            }
        }
        names
    }

    /// Refuses if some lines lack this feature. `line_of` gives an entry's line in the file.
    pub fn check_on_every_line(&self, name: &str, line_of: impl Fn(Entry) -> usize) -> Result<()> {
        let is_dense = || {
            self.list
                .layout
                .short_names()
                .iter()
                .any(|dense| dense == name)
        };
        let number = self.list.sparse_names.iter().position(|own| own == name);
        let is_complete =
            number.map_or_else(is_dense, |number| self.values[number].lines >= self.lines);
        if is_complete || self.absence == Absence::Zero {
            return Ok(());
        }
        let Some(entry) = self
            .entries()
            .find(|entry| number.is_none_or(|number| !has(entry, number)))
        else {
            return Ok(());
        };
        let problem = format!(
            "the hypothesis lacks the feature `{}`, which others have; it would count as 0, and \
             that can decide the sentence",
            excerpt(name)
        );
        let remedy = "give the feature on every line, as 0 where it is 0, or leave out the \
                      hypotheses that have no value";
        ABSENT_FEATURE.refuse(Error::new(problem).on_line(line_of(entry)).remedy(remedy))
    }

    /// Tells which features a new list must have, if weights are learned on this one.
    pub fn needs(&self) -> BTreeMap<String, Need> {
        let mut needs = BTreeMap::new();
        for (column, name) in self.list.layout.short_names().into_iter().enumerate() {
            if self.absence != Absence::Zero {
                needs.insert(name, Need::EveryLine);
            } else if self.entries().all(|entry| entry.dense[column] != 0.0) {
                needs.insert(name, Need::SomeLine);
            }
        }
        for (name, values) in self
            .list
            .sparse_names
            .iter()
            .zip(&self.values)
            .filter(|(_, values)| values.lines > 0)
        {
            let is_complete = values.lines >= self.lines;
            if is_complete && self.is_score(values) {
                needs.insert(name.clone(), Need::EveryLine);
            } else if is_complete && values.lowest < values.highest
                || self.is_score(values) && self.is_widespread(values)
            {
                needs.insert(name.clone(), Need::SomeLine);
            }
        }
        needs
    }

    /// Tells whether the list may rightly lack a feature, when the weights do not record which
    /// features they need. It may if its format does not say what absence means, and it has an
    /// indicator whose name has the same prefix. For example, an indicator `sys_beam` suggests that
    /// the missing `sys_llm` is an indicator too.
    pub fn may_lack(&self, name: &str) -> bool {
        let family = |name: &str| {
            name.split_once(['_', ':', '=', '-', '.'])
                .map(|(family, _)| family.to_owned())
        };
        let is_kin = |(own, values): (&String, &FeatureValues)| {
            values.is_indicator() && family(own) == family(name)
        };
        let has_kin =
            family(name).is_some() && self.list.sparse_names.iter().zip(&self.values).any(is_kin);
        self.absence == Absence::Unstated && has_kin
    }

    /// Names the features that every line has.
    pub fn complete_names(&self) -> Vec<String> {
        let mut names = self.list.layout.short_names();
        for (name, values) in self.list.sparse_names.iter().zip(&self.values) {
            if values.lines >= self.lines.max(1) {
                names.push(name.clone());
            }
        }
        names
    }
}

/// Refuses a list that never has the learned features `names`. `list` is what the message calls it.
pub fn check_none_lacking(list: &str, names: &[String]) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let problem = format!(
        "{list} lacks features that the weights were learned on: {}",
        names.join(", ")
    );
    ABSENT_FEATURE
        .refuse(Error::new(problem).remedy("make it in the same way as the development list"))
}

/// Says that these features count as 0. This is for weights that do not record what they need, and
/// a format that leaves out zeros: such a list may well have no line with a penalty for unknown
/// words.
pub fn note_zeros(list: &str, names: &[String]) {
    if !names.is_empty() {
        note_once(&format!(
            "{list} leaves out zeros, so these features count as 0 on every line: {}",
            names.join(", ")
        ));
    }
}

/// Refuses one of several merged lists that now has features which it lacked in tuning. The weight
/// that favours or penalises that list's hypotheses was learned while those features were 0 for
/// them, so it would no longer fit.
pub fn check_none_unexpected(list: &str, names: &[String]) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let problem = format!(
        "{list} has features that only other lists had when the weights were learned: {}",
        names.join(", ")
    );
    UNEXPECTED_FEATURE.refuse(
        Error::new(problem)
            .remedy("leave them out, or learn the weights again on lists that have them"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::nbest::Candidates;
    use crate::util::random;
    use rand::Rng;

    /// Builds a list with four hypotheses for each sentence. `features` gets a line's number, and
    /// gives each name's value if it has one.
    fn list_of(
        sentences: usize,
        names: &[&str],
        mut features: impl FnMut(usize) -> Vec<Option<f32>>,
    ) -> NbestList {
        let mut list = NbestList {
            sparse_names: names.iter().map(|&name| name.into()).collect(),
            ..NbestList::default()
        };
        for sentence in 0..sentences {
            let mut candidates = Candidates::default();
            for row in 0..4 {
                let values = (0..).zip(features(4 * sentence + row));
                let sparse: Vec<(u32, f32)> = values
                    .filter_map(|(number, value)| Some((number, value?)))
                    .collect();
                candidates.push(Entry {
                    sparse: &sparse,
                    ..Entry::default()
                });
            }
            list.sentences.push(candidates);
        }
        list
    }

    fn holes(list: &NbestList, absence: Absence) -> String {
        let sentences: Vec<usize> = (0..list.sentences.len()).collect();
        Survey::of(list, absence, &sentences)
            .scores_with_holes()
            .join(" ")
    }

    #[test]
    fn a_score_with_holes_is_found_unless_the_format_leaves_out_zeros() {
        let list = list_of(20, &["lm"], |line| {
            vec![(line != 9).then_some(-0.3 * line as f32 - 1.0)]
        });
        assert_eq!(holes(&list, Absence::Unstated), "lm");
        assert_eq!(holes(&list, Absence::Sparse), "lm");
        assert_eq!(holes(&list, Absence::Zero), "");
    }

    #[test]
    fn whole_numbers_are_scores_if_they_are_far_from_zero_or_zeros_are_written() {
        let features = |line: usize| {
            vec![
                (line != 9).then_some(-5.0 - (line % 4) as f32),
                (line != 9).then_some((line % 4) as f32),
            ]
        };
        assert_eq!(
            holes(&list_of(20, &["qe", "rank"], features), Absence::Unstated),
            "qe rank"
        );
    }

    #[test]
    fn a_score_that_stops_early_or_is_given_for_the_best_alone_has_holes() {
        let features = |line: usize| {
            vec![
                (line < 50).then_some(0.01 * line as f32),
                line.is_multiple_of(4).then_some(0.01 * line as f32),
            ]
        };
        assert_eq!(
            holes(
                &list_of(50, &["early", "best"], features),
                Absence::Unstated
            ),
            "early best"
        );
    }

    #[test]
    fn a_score_may_belong_to_one_system() {
        let of_system = |lost: usize| {
            move |line: usize| {
                let is_beam = line % 4 < 3;
                vec![
                    (is_beam && line != lost).then_some(-0.3 * line as f32),
                    is_beam.then_some(1.0),
                    (!is_beam).then_some(1.0),
                ]
            }
        };
        let names = ["lm", "sys_beam", "sys_llm"];
        assert_eq!(
            holes(
                &list_of(20, &names, of_system(usize::MAX)),
                Absence::Unstated
            ),
            ""
        );
        assert_eq!(
            holes(&list_of(20, &names, of_system(8)), Absence::Unstated),
            "lm"
        );
    }

    #[test]
    fn indicators_counts_and_rare_features_are_rightly_absent_in_lists_of_any_size() {
        for seed in 0..200 {
            let mut stream = random::stream(seed, 0);
            let sentences = stream.random_range(5..60);
            let share = stream.random::<f64>();
            let list = list_of(sentences, &["flag", "count", "rare", "sys"], |line| {
                let count = stream.random_range(0..4) as f32;
                vec![
                    stream.random_bool(share).then_some(1.0),
                    (count > 0.0).then_some(-count),
                    stream.random_bool(0.02).then(|| stream.random()),
                    line.is_multiple_of(4).then_some(0.5),
                ]
            });
            assert_eq!(holes(&list, Absence::Unstated), "", "seed {seed}");
        }
    }
}
