//! Whether a list has the features of the one that weights were learned on.

use super::feature::PREFIX;
use super::files::file_column;
use super::merge::{MergedList, UNLABELLED};
use crate::data::nbest::NbestList;
use crate::util::error::{Result, refuse};
use indexmap::IndexSet;

const REMEDY: &str = "make it in the same way as the development list";

pub struct FeatureCheck {
    /// The learned features that the list has not shown yet.
    unseen: IndexSet<String>,
    has_begun: bool,
}

/// These are dense features in all but form. Other sparse names may well be new in each list.
fn names_on_every_line(list: &NbestList) -> impl Iterator<Item = String> {
    let (mut lines_with, lines) = (vec![0; list.sparse_names.len()], list.hypotheses());
    for &(number, _) in list.sentences.iter().flat_map(|candidates| candidates.sparse.entries()) {
        lines_with[number as usize] += 1;
    }
    list.sparse_names.iter().zip(lines_with).filter(move |&(_, count)| count >= lines).map(|(name, _)| name.clone())
}

impl FeatureCheck {
    /// `learned` names the dense weights.
    pub fn new(learned: &[String]) -> Self {
        Self { unseen: learned.iter().filter(|name| !name.starts_with(PREFIX)).cloned().collect(), has_begun: false }
    }

    fn describe_unseen(&self) -> String {
        self.unseen.iter().map(String::as_str).collect::<Vec<_>>().join(", ")
    }

    /// Takes the list, or its batches in turn.
    pub fn see(&mut self, merged: &MergedList, has_weight: impl Fn(&str) -> bool) -> Result<()> {
        let (list, learned) = (&merged.list, self.unseen.len());
        if list.hypotheses() == 0 {
            return Ok(());
        }
        let mut unweighted = list.layout.short_names();
        let present: IndexSet<&String> = unweighted.iter().chain(&list.sparse_names).collect();
        self.unseen.retain(|name| !present.contains(name));
        if std::mem::replace(&mut self.has_begun, true) {
            return Ok(());
        }
        let may_be_absent = merged.names_every_value && self.unseen.len() < learned;
        if !self.unseen.is_empty() && !may_be_absent {
            refuse!("the list lacks features that the weights were learned on: {}", self.describe_unseen(); "{REMEDY}");
        }
        unweighted.extend(names_on_every_line(list));
        unweighted.retain(|name| !has_weight(name));
        // Values without names are known by position alone.
        if unweighted.iter().any(|name| name.starts_with(UNLABELLED)) {
            refuse!("the list has more unlabelled features than the weights were learned on"; "{REMEDY}");
        } else if !unweighted.is_empty() {
            let names = unweighted.join(", ").replace(&file_column(""), "");
            log::warn!("these features of the list have no learned weight, and are ignored: {names}");
        }
        Ok(())
    }

    pub fn finish(&self) {
        if !self.unseen.is_empty() {
            log::warn!("the list never has these learned features, which so counted as 0: {}", self.describe_unseen());
        }
    }
}
