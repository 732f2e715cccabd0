//! These checks keep a significance test or a forecast from overstating its evidence.

use super::{Check, Outcome};
use crate::text::corpus::Corpus;
use crate::util::error::{Error, Result};
use std::collections::HashMap;
use std::hash::Hash;
use std::path::Path;

pub const ALL: &[&Check] = &[&REPEATED_SENTENCES, &COPIED_RUNS, &OTHER_SOURCE];

pub const REPEATED_SENTENCES: Check = Check {
    name: "repeated-sentences",
    evidence: "sentences of one set with the same source or the same references",
    outcome: Outcome::Adapts,
};

/// These are the sentences of a set, with those that repeat each other in one group. A group is the
/// unit of evidence: it lies in one fold, and is left out, drawn or swapped as a whole.
#[derive(Debug, Clone, PartialEq)]
pub struct SentenceGroups {
    /// This gives the group of each sentence. Groups are numbered in the order of their first
    /// sentences.
    group_of: Vec<usize>,
    count: usize,
}

impl SentenceGroups {
    /// Puts each sentence in a group of its own, for sentences that are known to differ.
    pub fn all_distinct(sentences: usize) -> Self {
        Self {
            group_of: (0..sentences).collect(),
            count: sentences,
        }
    }

    pub fn of(corpus: &Corpus) -> Self {
        let sources = corpus.sources.iter();
        let sources = sources.map(|source| {
            if source.is_empty() {
                None
            } else {
                Some(source)
            }
        });
        let by_source = first_equals(sources);
        let by_references = first_equals(
            corpus
                .references
                .iter()
                .map(|references| as_set(references)),
        );
        let mut sides = vec![by_source, by_references];
        // A file with the same text on every line is only a filler that the metric does not read,
        // if the other side varies. It must not join all sentences into one group.
        if sides.iter().any(|firsts| varies(firsts)) {
            sides.retain(|firsts| varies(firsts));
        }
        let mut parents: Vec<usize> = (0..corpus.len()).collect();
        for (sentence, first) in sides.into_iter().flatten() {
            let own = root(&mut parents, sentence);
            let other = root(&mut parents, first);
            parents[own.max(other)] = own.min(other);
        }
        let mut groups = Self {
            group_of: Vec::new(),
            count: 0,
        };
        for sentence in 0..corpus.len() {
            let first = root(&mut parents, sentence);
            if first == sentence {
                groups.group_of.push(groups.count);
                groups.count += 1;
            } else {
                groups.group_of.push(groups.group_of[first]);
            }
        }
        groups
    }

    /// Groups the sentences as `of` does, and tells the user of any repeats. `set` names the
    /// sentences for that message.
    pub fn find(corpus: &Corpus, set: &str) -> Self {
        let groups = Self::of(corpus);
        let repeats = corpus.len() - groups.count;
        if repeats > 0 {
            REPEATED_SENTENCES.adapt(&format!(
                "{repeats} of the {} sentences of {set} repeat another's source or references, so \
                 folds, intervals and tests count {} units",
                corpus.len(),
                groups.count
            ));
        }
        groups
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn group_of(&self, sentence: usize) -> usize {
        self.group_of[sentence]
    }

    /// Turns a row of statistics for each sentence into one for each group. The statistics of the
    /// set stay the same.
    pub fn merge(&self, rows: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let mut merged: Vec<Vec<f64>> = Vec::with_capacity(self.count);
        for (row, &group) in rows.iter().zip(&self.group_of) {
            match merged.get_mut(group) {
                Some(sums) => {
                    for (sum, value) in sums.iter_mut().zip(row) {
                        *sum += value;
                    }
                }
                None => merged.push(row.clone()),
            }
        }
        merged
    }
}

/// Sorts a sentence's references, since the order of their files means nothing. A sentence without
/// references gives `None`, so that it equals no other.
fn as_set(references: &[String]) -> Option<Vec<&String>> {
    let mut sorted: Vec<&String> = references.iter().collect();
    sorted.sort();
    sorted.dedup();
    if sorted.is_empty() {
        None
    } else {
        Some(sorted)
    }
}

/// Pairs the position of each key with that of the first key that equals it.
fn first_equals<Key: Hash + Eq>(keys: impl Iterator<Item = Option<Key>>) -> Vec<(usize, usize)> {
    let mut firsts = HashMap::new();
    let mut pairs = Vec::new();
    for (position, key) in keys.enumerate() {
        if let Some(key) = key {
            pairs.push((position, *firsts.entry(key).or_insert(position)));
        }
    }
    pairs
}

fn varies(firsts: &[(usize, usize)]) -> bool {
    firsts.windows(2).any(|pair| pair[0].1 != pair[1].1)
}

/// Finds the first sentence of a group in a union-find forest, and halves the path to it.
fn root(parents: &mut [usize], mut sentence: usize) -> usize {
    while parents[sentence] != sentence {
        parents[sentence] = parents[parents[sentence]];
        sentence = parents[sentence];
    }
    sentence
}

pub const COPIED_RUNS: Check = Check {
    name: "copied-runs",
    evidence: "runs of one method that gave the same translations, as a run that is named twice \
               or copied does",
    outcome: Outcome::Adapts,
};

/// Keeps the first of the runs that have the same translations.
pub fn distinct_runs<Run, SentenceStatistics: PartialEq>(
    runs: impl Iterator<Item = Run>,
    translations_of: impl Fn(&Run) -> SentenceStatistics,
) -> Vec<Run> {
    let mut seen = Vec::new();
    let mut distinct = Vec::new();
    for run in runs {
        let translations = translations_of(&run);
        if !seen.contains(&translations) {
            seen.push(translations);
            distinct.push(run);
        }
    }
    distinct
}

/// Tells the user if a method counts for fewer runs than were named or made.
pub fn note_copied_runs(method: &str, runs: usize, distinct: usize) {
    if distinct < runs {
        COPIED_RUNS.adapt(&format!(
            "runs that gave the same translations count once, so the {runs} of {method} count as \
             {distinct}"
        ));
    }
}

pub const OTHER_SOURCE: Check = Check {
    name: "other-source",
    evidence: "decoders that were tuned on different sources for the same references, and are to \
               translate one test source",
    outcome: Outcome::RefusesUnlessWaived,
};

/// Refuses a run that was tuned on another source than the others. Its decoder expects input that
/// is prepared in another way, so it would lose by the preparation alone.
pub fn check_same_source(run: &Path, own: &[String], others: &[String]) -> Result<()> {
    let Some(line) = own.iter().zip(others).position(|(own, other)| own != other) else {
        return Ok(());
    };
    let problem = format!(
        "this run was tuned on another source than the rest, first at line {}, so one test source \
         cannot suit them all",
        line + 1
    );
    let remedy = "give each run its own test source with `pmo tune --continue`, and compare the \
                  translations with `pmo score --baseline`";
    OTHER_SOURCE.refuse(Error::new(problem).in_file(run).remedy(remedy))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// Groups a corpus in which spaces separate each sentence's references.
    fn groups(sources: &[&str], references: &[&str]) -> SentenceGroups {
        let split = |text: &&str| text.split_whitespace().map(str::to_owned).collect();
        SentenceGroups::of(&Corpus {
            sources: sources.iter().map(|source| source.to_string()).collect(),
            references: references.iter().map(split).collect(),
            ..Corpus::default()
        })
    }

    #[test]
    fn either_side_joins_sentences_and_the_order_of_references_does_not_matter() {
        assert_eq!(
            groups(&["a", "b", "c", "b", "d"], &["x y", "z", "w", "y x", "x"]).group_of,
            [0, 0, 1, 0, 2]
        );
    }

    #[test]
    fn blank_lines_are_no_repeats() {
        assert_eq!(
            groups(&["", "", "a", "b"], &["x", "y", "", ""]),
            SentenceGroups::all_distinct(4)
        );
    }

    #[test]
    fn a_file_of_fillers_joins_nothing_but_one_sentence_given_thrice_is_one() {
        assert_eq!(groups(&["a", "b", "a"], &["none"; 3]).group_of, [0, 1, 0]);
        assert_eq!(groups(&["a"; 3], &["x"; 3]).count(), 1);
    }

    #[test]
    fn merging_adds_the_rows_of_a_group() {
        let rows = [vec![1.0, 2.0], vec![10.0, 20.0], vec![3.0, 4.0]];
        assert_eq!(
            groups(&[], &["x", "y", "x"]).merge(&rows),
            [[4.0, 6.0], [10.0, 20.0]]
        );
    }

    proptest! {
        #![proptest_config(crate::util::testing::seeded())]

        #[test]
        fn groups_are_the_transitive_closure(
            more in prop::collection::vec(("[a-l]", "[a-l]"), 0..12),
        ) {
            let more = more.iter().map(|(a, b)| (&a[..], &b[..]));
            let sentences = [("a", "a"), ("b", "b")].into_iter().chain(more);
            let (sources, references): (Vec<&str>, Vec<&str>) = sentences.unzip();
            let count = sources.len();
            let is_repeat =
                |a: usize, b: usize| sources[a] == sources[b] || references[a] == references[b];
            let mut labels: Vec<usize> = (0..count).collect();
            for _ in 0..count {
                let lowest = |a| (0..count).filter(|&b| is_repeat(a, b)).map(|b| labels[b]).min();
                labels = (0..count).map(|a| lowest(a).unwrap()).collect();
            }
            let found = groups(&sources, &references);
            for (a, b) in (0..count).flat_map(|a| (0..a).map(move |b| (a, b))) {
                prop_assert_eq!(found.group_of(a) == found.group_of(b), labels[a] == labels[b]);
            }
        }
    }
}
