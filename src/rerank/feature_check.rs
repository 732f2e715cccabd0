//! This file checks that a list has its features on every line, and that a new list has those that
//! the weights were learned on.

use super::feature_config::FeatureConfig;
use super::files::ListFiles;
use super::merge::MergedList;
use super::names::{PREFIX, file_column};
use crate::check::lists::absent::{self, Absence, Need, Survey};
use crate::check::lists::scores::ScoreUnit;
use crate::format::nbest::{EntryOrigin, SCORE, Sentences, UNLABELLED};
use crate::util::error::{InFile, Result, refuse};
use indexmap::IndexMap;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// Gives the sentences in which there is a choice to make.
fn contested(lists: &[Sentences]) -> Vec<usize> {
    let hypotheses = |sentence: usize| {
        lists
            .iter()
            .map(|own| own.list.sentences[sentence].len())
            .sum::<usize>()
    };
    (0..lists[0].list.sentences.len())
        .filter(|&sentence| hypotheses(sentence) > 1)
        .collect()
}

fn convert_scores(lists: &mut [Sentences], files: &ListFiles, unit: Option<ScoreUnit>) {
    let Some(unit) = unit else { return };
    for (own, path) in lists.iter_mut().zip(&files.paths) {
        own.convert_scores(unit, &path.display().to_string());
    }
}

/// Features of one name share a weight, so scores whose units differ are all turned into natural
/// logarithms.
fn common_unit(lists: &[Sentences]) -> Option<ScoreUnit> {
    let unit = lists.iter().find_map(|own| own.conventions.unit)?;
    let mut with_score = lists
        .iter()
        .filter(|own| own.names().any(|name| name == SCORE));
    let is_common = with_score.all(|own| own.conventions.unit == Some(unit));
    Some(if is_common {
        unit
    } else {
        ScoreUnit::NaturalLog
    })
}

/// Checks the lists to learn on, and records in the config the features and the unit of scores that
/// a new list must have.
pub fn learn(lists: &mut [Sentences], files: &ListFiles, config: &mut FeatureConfig) -> Result<()> {
    config.score_unit = common_unit(lists);
    convert_scores(lists, files, config.score_unit);
    let contested = contested(lists);
    for (own, path) in lists.iter().zip(&files.paths) {
        let survey = Survey::of(&own.list, own.conventions.absence, &contested);
        for name in survey.scores_with_holes() {
            survey
                .check_on_every_line(name, |entry| EntryOrigin::of(entry).line)
                .in_file(path)?;
        }
        config.needs.push(survey.needs());
    }
    Ok(())
}

/// A new list is held to these expectations.
struct Expectation {
    /// Messages call the list by this title.
    title: String,
    /// The list must have these features. This is `None` if the weights do not record them.
    needs: Option<BTreeMap<String, Need>>,
    /// If the list is one of several, it had these dense features in learning.
    own: Option<Vec<String>>,
    /// The list must have these features, and has not shown them yet.
    unseen: Vec<String>,
    has_begun: bool,
}

impl Expectation {
    fn need_of(&self, name: &str) -> Option<Need> {
        self.needs.as_ref()?.get(name).copied()
    }

    /// Refuses a list that lacks a feature which it must have. A feature that may be rare counts as
    /// lacking only if it has not appeared by the last batch.
    fn check_lacking(&mut self, own: &Sentences, survey: &Survey, is_last: bool) -> Result<()> {
        let present: FxHashSet<String> = own.names().collect();
        let expected = self.unseen.len();
        self.unseen.retain(|name| !present.contains(name));
        let shows_none = !self.has_begun && self.needs.is_none() && self.unseen.len() == expected;
        if self.needs.is_none() && !shows_none {
            if own.conventions.absence != Absence::Zero {
                self.unseen.retain(|name| !survey.may_lack(name));
            } else if is_last {
                absent::note_zeros(&self.title, &std::mem::take(&mut self.unseen));
            }
        }
        let is_due = |name: &&String| {
            is_last
                || shows_none
                || own.conventions.absence == Absence::Sparse
                || self.need_of(name) == Some(Need::EveryLine)
        };
        let lacking: Vec<String> = self.unseen.iter().filter(is_due).cloned().collect();
        self.unseen.retain(|name| !lacking.contains(name));
        absent::check_none_lacking(&self.title, &lacking)
    }

    fn check(
        &mut self,
        own: &Sentences,
        survey: &Survey,
        learned: &IndexMap<String, bool>,
        is_last: bool,
    ) -> Result<()> {
        if own.list.hypotheses() == 0 {
            return if is_last && self.has_begun {
                self.check_lacking(own, survey, true)
            } else {
                Ok(())
            };
        }
        if !self.unseen.is_empty() {
            self.check_lacking(own, survey, is_last)?;
        }
        let is_weighed = |name: &str| learned.get(name) == Some(&true);
        let mut scores: Vec<&str> = Vec::new();
        match &self.needs {
            Some(needs) => scores.extend(
                needs
                    .iter()
                    .filter(|(_, need)| **need == Need::EveryLine)
                    .map(|(name, _)| name.as_str()),
            ),
            None => scores.extend(
                survey
                    .scores_with_holes()
                    .into_iter()
                    .filter(|name| is_weighed(name)),
            ),
        }
        for name in scores
            .into_iter()
            .filter(|name| learned.get(*name) != Some(&false))
        {
            survey.check_on_every_line(name, |entry| EntryOrigin::of(entry).line)?;
        }
        if let Some(in_learning) = &self.own
            && !self.has_begun
        {
            let mut unexpected = survey.complete_names();
            unexpected.retain(|name| is_weighed(name) && !in_learning.contains(name));
            absent::check_none_unexpected(&self.title, &unexpected)?;
        }
        self.has_begun = true;
        Ok(())
    }
}

pub struct FeatureCheck {
    /// For each dense feature that was learned, this tells whether its weight can change a choice.
    learned: IndexMap<String, bool>,
    score_unit: Option<ScoreUnit>,
    of_lists: Vec<Expectation>,
    has_seen_unweighted: bool,
}

impl FeatureCheck {
    pub fn new(learned: IndexMap<String, bool>, config: &FeatureConfig) -> Self {
        let mut of_lists = Vec::new();
        for at in 0..config.origins.len().max(1) {
            let title = config
                .origins
                .get(at)
                .map_or("the list".to_owned(), |origin| {
                    format!("the list `{origin}`")
                });
            let needs = config.needs.get(at).cloned();
            let own = config.listed.get(at).cloned();
            let mut unseen: Vec<String> = match (&needs, &own) {
                (Some(needs), _) => needs.keys().cloned().collect(),
                (None, Some(own)) => own.clone(),
                (None, None) if config.origins.is_empty() => learned.keys().cloned().collect(),
                (None, None) => Vec::new(),
            };
            unseen.retain(|name| !name.starts_with(PREFIX) && learned.get(name) != Some(&false));
            of_lists.push(Expectation {
                title,
                needs,
                own,
                unseen,
                has_begun: false,
            });
        }
        Self {
            learned,
            score_unit: config.score_unit,
            of_lists,
            has_seen_unweighted: false,
        }
    }

    /// Takes the lists before they are merged, whole or in batches. Their scores get the unit that
    /// was learned.
    pub fn conform(
        &mut self,
        lists: &mut [Sentences],
        files: &ListFiles,
        is_last: bool,
    ) -> Result<()> {
        convert_scores(lists, files, self.score_unit);
        let contested = contested(lists);
        for ((expectation, own), path) in self.of_lists.iter_mut().zip(&*lists).zip(&files.paths) {
            let survey = Survey::of(&own.list, own.conventions.absence, &contested);
            expectation
                .check(own, &survey, &self.learned, is_last)
                .in_file(path)?;
        }
        Ok(())
    }

    /// Tells the user of the list's features that have no weight. Only the first batch that has
    /// hypotheses is looked at.
    pub fn see_unweighted(
        &mut self,
        merged: &MergedList,
        has_weight: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let list = &merged.list;
        if list.hypotheses() == 0 || std::mem::replace(&mut self.has_seen_unweighted, true) {
            return Ok(());
        }
        let all: Vec<usize> = (0..list.sentences.len()).collect();
        // A sparse feature that only some hypotheses have is not reported, since each list may well
        // bring new ones.
        let mut unweighted = Survey::of(list, Absence::Sparse, &all).complete_names();
        unweighted.retain(|name| !has_weight(name));
        // Unlabelled values are matched to weights by position alone, so an extra one may have
        // shifted the others.
        if unweighted.iter().any(|name| name.starts_with(UNLABELLED)) {
            refuse!(
                "the list has more unlabelled features than the weights were learned on",
                "make it in the same way as the development list"
            );
        } else if !unweighted.is_empty() {
            let names = unweighted.join(", ").replace(&file_column(""), "");
            log::warn!(
                "these features of the list have no learned weight, and are ignored: {names}"
            );
        }
        Ok(())
    }
}
