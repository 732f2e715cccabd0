//! Reading a whole list with its added features: the one to learn on, or a further one to test on.

use super::feature::Feature;
use super::feature_check::FeatureCheck;
use super::features::Features;
use super::files::ListFiles;
use super::merge::{MergedList, OwnFeatures, Place, arrange, merge};
use super::recipe::Recipe;
use super::start::ListStart;
use crate::data::features::Layout;
use crate::data::nbest::{Candidates, Entry, NbestList};
use crate::format::nbest::{self, Expected};
use crate::metric::{MetricSet, ScorerFactory, Scoring};
use crate::text::corpus::Corpus;
use crate::util::error::{InFile, Result, refuse};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ListSettings {
    #[serde(flatten)]
    pub files: ListFiles,
    pub features: Vec<Feature>,
    #[serde(default = "ListStart::zero")]
    pub start: ListStart,
    /// Parts for cross-validation, if the user has chosen.
    pub folds: Option<usize>,
}

pub struct LoadedList {
    /// Has an entry for every sentence of the corpus.
    pub list: NbestList,
    /// For each sentence and hypothesis: its list, its rank there, and that list's own total.
    pub places: Vec<Vec<Place>>,
    pub recipe: Recipe,
}

fn precomputed_names(scoring: &Scoring) -> Vec<String> {
    scoring.precomputed().map(|supplied| supplied.name.clone()).collect()
}

/// Gives each declared metric its place, which holds no number if the metric was not read.
fn spread_listed(list: &mut NbestList, read: &[String], declared: &[String]) {
    let places: Vec<Option<usize>> = declared.iter().map(|name| read.iter().position(|own| own == name)).collect();
    for candidates in &mut list.sentences {
        let mut spread = Candidates::default();
        for entry in candidates.iter() {
            let listed: Vec<f64> = places.iter().map(|place| place.map_or(f64::NAN, |at| entry.listed[at])).collect();
            spread.push(Entry { listed: &listed, ..entry });
        }
        *candidates = spread;
    }
}

/// `listed` names the precomputed metrics that every line must have.
fn read(files: &ListFiles, recipe: &Recipe, corpus: &Corpus, listed: &[String]) -> Result<MergedList> {
    let expected = Expected {
        sentences: Some(corpus.len()),
        listed,
        totals: recipe.totals(),
        structure: corpus.side.has_structure(),
        ..Expected::default()
    };
    let mut lists = Vec::new();
    for (list, path) in files.open(expected)?.into_iter().zip(&files.paths) {
        let mut own = list.read_all(corpus.len())?;
        let missing = nbest::check_complete(&mut own.list, corpus.len(), |_| false).in_file(path)?;
        if let Some(first) = missing.first().filter(|_| files.paths.len() > 1) {
            log::warn!("{} has no entry for {} sentence(s); the first is id {first}", path.display(), missing.len());
        }
        lists.push(own);
    }
    let merged = merge(lists, files, &recipe.origins)?;
    nbest::warn_of_missing(&Vec::from_iter((0..corpus.len()).filter(|&id| merged.places[id].is_empty())));
    Ok(merged)
}

fn with_features(merged: MergedList, recipe: Recipe, mut features: Features, corpus: &Corpus) -> Result<LoadedList> {
    let MergedList { mut list, places, .. } = merged;
    if recipe.added.iter().any(|feature| feature.metric().is_some()) {
        let names: Vec<String> = recipe.added.iter().map(Feature::to_string).collect();
        log::info!("computing {} for {} hypotheses", names.join(", "), list.hypotheses());
    }
    features.add_to(&mut list, &places, &corpus.sources)?;
    features.finish().map(|()| LoadedList { list, places, recipe })
}

impl ListSettings {
    pub fn recipe(&self, has_source: bool, scoring: &Scoring) -> Result<Recipe> {
        Recipe::new(&self.features, self.files.origins(), has_source, scoring)
    }

    /// The list to learn on.
    pub fn load(&self, corpus: &Corpus, scorers: ScorerFactory) -> Result<LoadedList> {
        let (scoring, has_source) = (scorers.scoring.clone(), !corpus.sources.is_empty());
        let mut recipe = self.recipe(has_source, &scoring)?;
        recipe.check_source(has_source)?;
        let features = Features::new(&recipe, scorers)?;
        let mut merged = read(&self.files, &recipe, corpus, &precomputed_names(&scoring))?;
        // A name such as `lm_score` looks sparse, but is not if every line has it.
        let hypotheses = merged.list.hypotheses();
        merged.list.make_dense(|rows| rows >= hypotheses);
        if merged.list.layout.width() + merged.list.sparse_names.len() + recipe.added.len() == 0 {
            refuse!("{} has no features to weigh", self.files.describe(); "add some to the list, or use --add-feature consensus:chrf,characters");
        }
        let columns = merged.list.layout.short_names();
        let among_columns = |own: &Option<OwnFeatures>| {
            columns.iter().filter(|name| own.as_ref().is_some_and(|own| own.names.contains(*name))).cloned().collect()
        };
        recipe.listed = merged.own_features.iter().map(among_columns).collect();
        with_features(merged, recipe, features, corpus)
    }
}

/// Another list, of another corpus, with the origins and added features of a recipe and the columns that were tuned.
/// So the tuned weights apply to it as they are.
pub fn load_further(
    files: &ListFiles,
    recipe: Recipe,
    tuned: &Layout,
    corpus: &Corpus,
    scorers: ScorerFactory,
) -> Result<LoadedList> {
    let (scoring, columns) = (scorers.scoring.clone(), tuned.short_names());
    recipe.check_source(!corpus.sources.is_empty())?;
    let (files, features) = (files.matched(&recipe.origins, &columns)?, Features::new(&recipe, scorers)?);
    // Human scores, say, may exist for the development set alone.
    let (declared, metrics) = (precomputed_names(&scoring), MetricSet::new(&scoring)?);
    let mut used = declared.clone();
    used.retain(|name| metrics.supplied().iter().any(|supplied| supplied.name == *name));
    let (mut merged, mut check) = (read(&files, &recipe, corpus, &used)?, FeatureCheck::new(&columns, &recipe));
    if used != declared {
        spread_listed(&mut merged.list, &used, &declared);
    }
    check.see(&merged, |name| columns.iter().any(|column| column == name)).in_file(files.describe())?;
    check.finish();
    let mut loaded = with_features(merged, recipe, features, corpus)?;
    arrange(&mut loaded.list, tuned);
    Ok(loaded)
}
