//! Each named development set has lists of its own. This file reads them, and joins them into one
//! list for the joined corpus.

use super::load::{ListSettings, LoadedList, load_further};
use crate::metric::ScorerFactory;
use crate::text::corpus::Corpus;
use crate::util::error::{InFile, Result, refuse};

/// Refuses a later set's list if every hypothesis has a feature that the first set's list lacks.
fn check_no_further_feature(first: &LoadedList, later: &LoadedList) -> Result<()> {
    let mut hypotheses_with = vec![0; later.list.sparse_names.len()];
    for candidates in &later.list.sentences {
        for &(number, _) in candidates.sparse.entries() {
            hypotheses_with[number as usize] += 1;
        }
    }
    let hypotheses = later.list.hypotheses();
    for (name, count) in later.list.sparse_names.iter().zip(hypotheses_with) {
        if count == hypotheses && first.list.sparse_names.binary_search(name).is_err() {
            refuse!(
                "every hypothesis has the feature `{name}`, which the first set's list lacks",
                "give the lists of all sets the same features, since they share their weights"
            );
        }
    }
    Ok(())
}

impl ListSettings {
    /// Reads the lists of all development sets as one. The first set's lists decide the features
    /// and the open text settings, and the others are held to them as test lists are.
    pub fn load_all_sets(
        &self,
        corpus: &Corpus,
        scorers: &mut ScorerFactory,
    ) -> Result<LoadedList> {
        let Some((first, others)) = corpus.sets.split_first() else {
            return self.load(corpus, scorers);
        };
        self.files.check()?;
        let of_first = Self {
            files: self.files_of_set(&first.name),
            sets: Vec::new(),
            ..self.clone()
        };
        let mut joined = of_first.load(&corpus.only(first), scorers)?;
        for set in others {
            let files = self.files_of_set(&set.name);
            let config = joined.config.clone();
            let layout = &joined.list.layout;
            let own = load_further(&files, config, layout, &corpus.only(set), scorers.clone())
                .map_err(|error| error.detail(format!("in the set `{}`", set.name)))?;
            check_no_further_feature(&joined, &own).in_file(files.describe())?;
            joined
                .list
                .merge(own.list, |sentence| set.sentences.start + sentence);
            joined.list.sort_sparse_names();
            joined.places.extend(own.places);
        }
        Ok(joined)
    }
}
