//! Whether a list has the features of the one that weights were learned on.

use super::feature::PREFIX;
use super::files::file_column;
use super::merge::{MergedList, UNLABELLED};
use super::recipe::Recipe;
use crate::data::nbest::NbestList;
use crate::util::error::{Result, refuse};
use indexmap::IndexSet;

const REMEDY: &str = "make it in the same way as the development list";

/// The learned features that a list has not shown yet.
struct Unseen {
    /// What messages call the list.
    list: String,
    names: IndexSet<String>,
    has_begun: bool,
}

impl Unseen {
    fn new(list: String, learned: &[String]) -> Self {
        let names = learned.iter().filter(|name| !name.starts_with(PREFIX)).cloned().collect();
        Self { list, names, has_begun: false }
    }

    fn describe(&self) -> String {
        self.names.iter().map(String::as_str).collect::<Vec<_>>().join(", ")
    }

    fn see(&mut self, is_present: impl Fn(&String) -> bool, names_every_value: bool) -> Result<()> {
        let learned = self.names.len();
        self.names.retain(|name| !is_present(name));
        let may_be_absent = names_every_value && self.names.len() < learned;
        if !std::mem::replace(&mut self.has_begun, true) && !self.names.is_empty() && !may_be_absent {
            refuse!("{} lacks features that the weights were learned on: {}", self.list, self.describe(); "{REMEDY}");
        }
        Ok(())
    }
}

pub struct FeatureCheck {
    whole: Unseen,
    /// A merged list that lost its log probability would have 0 there, and win every sentence.
    of_origins: Vec<Unseen>,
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
    pub fn new(learned: &[String], recipe: &Recipe) -> Self {
        let of_origin = |(origin, own): (&String, &Vec<String>)| Unseen::new(format!("the list `{origin}`"), own);
        let of_origins = recipe.origins.iter().zip(&recipe.listed).map(of_origin).collect();
        Self { whole: Unseen::new("the list".to_owned(), learned), of_origins }
    }

    /// Takes the list, or its batches in turn.
    pub fn see(&mut self, merged: &MergedList, has_weight: impl Fn(&str) -> bool) -> Result<()> {
        let (list, has_begun) = (&merged.list, self.whole.has_begun);
        if list.hypotheses() == 0 {
            return Ok(());
        }
        let mut unweighted = list.layout.short_names();
        let present: IndexSet<&String> = unweighted.iter().chain(&list.sparse_names).collect();
        self.whole.see(|name| present.contains(name), merged.names_every_value)?;
        for (unseen, own) in self.of_origins.iter_mut().zip(&merged.own_features) {
            own.iter().try_for_each(|own| unseen.see(|name| own.names.contains(name), own.names_every_value))?;
        }
        if has_begun {
            return Ok(());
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
        let mut all = [&self.whole].into_iter().chain(&self.of_origins);
        if let Some(unseen) = all.find(|unseen| !unseen.names.is_empty()) {
            log::warn!(
                "{} never has these learned features, which so counted as 0: {}",
                unseen.list,
                unseen.describe()
            );
        }
    }
}
