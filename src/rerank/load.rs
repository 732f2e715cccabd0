//! This file reads a whole list and adds its features. The list is the one to learn on, or a
//! further one to test on.

use super::feature::AddedFeature;
use super::feature_check::{self, FeatureCheck};
use super::feature_config::FeatureConfig;
use super::features::Features;
use super::files::ListFiles;
use super::merge::{MergedList, Place, Runaways, arrange, merge};
use super::start::ListStart;
use crate::data::features::Layout;
use crate::data::nbest::NbestList;
use crate::format::nbest::{self, ExpectedList, LinesPerSentence, Sentences};
use crate::metric::suitability::{self, Purpose};
use crate::metric::{MetricSet, ScorerFactory, Scoring};
use crate::text::corpus::Corpus;
use crate::util::error::{InFile, Result, refuse};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ListSettings {
    #[serde(flatten)]
    pub files: ListFiles,
    /// If the development sets have names, each list has the name of its set here.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sets: Vec<String>,
    pub features: Vec<AddedFeature>,
    /// The user has named no features, so pmo adds a consensus and the length on trial.
    pub tries_features: bool,
    /// Plain MBR under the metric of each consensus feature is one of the run's points.
    pub offers_mbr: bool,
    pub start: ListStart,
}

pub struct LoadedList {
    /// The list has an entry for every sentence of the corpus.
    pub list: NbestList,
    /// Each hypothesis of each sentence has a place, which tells the list that it came from.
    pub places: Vec<Vec<Place>>,
    pub config: FeatureConfig,
}

/// Reads each of the lists, with an entry for every sentence of the corpus.
fn read(
    files: &ListFiles,
    plain: LinesPerSentence,
    config: &FeatureConfig,
    corpus: &Corpus,
    scoring: &Scoring,
) -> Result<Vec<Sentences>> {
    let listed: Vec<String> = scoring
        .precomputed()
        .map(|supplied| supplied.name.clone())
        .collect();
    // The list may carry scores that no chosen metric uses. The reader is told which they are,
    // since such scores (human ones, say) may exist for only some hypotheses.
    let metrics = MetricSet::new(scoring)?;
    let mut unused = listed.clone();
    unused.retain(|name| {
        metrics
            .supplied()
            .iter()
            .all(|supplied| supplied.name != *name)
    });
    let expected = ExpectedList {
        sentences: Some(corpus.len()),
        listed: &listed,
        unused: &unused,
        totals: config.totals(),
        structure: corpus.side.has_structure(),
        ..ExpectedList::default()
    };
    let mut lists = Vec::new();
    for (list, path) in files.open(plain, expected)?.into_iter().zip(&files.paths) {
        let mut own = list.read_all(corpus)?;
        let missing =
            nbest::check_complete(&mut own.list, corpus.len(), |_| false).in_file(path)?;
        if let Some(first) = missing.first()
            && files.paths.len() > 1
        {
            log::warn!(
                "{} has no entry for {} sentence(s); the first is id {first}",
                path.display(),
                missing.len()
            );
        }
        lists.push(own);
    }
    Ok(lists)
}

fn merge_whole(
    mut lists: Vec<Sentences>,
    files: &ListFiles,
    config: &FeatureConfig,
    corpus: &Corpus,
) -> Result<MergedList> {
    for own in &mut lists {
        own.conventions.make_dense(&mut own.list);
    }
    let mut merged = merge(lists, files, &config.origins)?;
    nbest::warn_of_missing(&Vec::from_iter(
        (0..corpus.len()).filter(|&id| merged.places[id].is_empty()),
    ));
    merged.mark_runaways(&corpus.sources);
    let mut runaways = Runaways::default();
    runaways.add(&merged);
    runaways.note(files);
    Ok(merged)
}

fn with_features(
    merged: MergedList,
    config: FeatureConfig,
    mut features: Features,
    corpus: &Corpus,
) -> Result<LoadedList> {
    let MergedList {
        mut list, places, ..
    } = merged;
    if config
        .added
        .iter()
        .any(|feature| feature.metric().is_some())
    {
        let names: Vec<String> = config.added.iter().map(AddedFeature::to_string).collect();
        log::info!(
            "computing {} for {} hypotheses",
            names.join(", "),
            list.hypotheses()
        );
    }
    features.add_to(&mut list, &places, &corpus.sources)?;
    features.finish()?;
    Ok(LoadedList {
        list,
        places,
        config,
    })
}

impl ListSettings {
    /// Gives the lists of one named set, with their files of numbers.
    pub fn files_of_set(&self, name: &str) -> ListFiles {
        let of_set = |paths: &[PathBuf]| {
            let own = paths.iter().zip(&self.sets).filter(|(_, set)| *set == name);
            Vec::from_iter(own.map(|(path, _)| path.clone()))
        };
        let mut files = self.files.clone();
        files.paths = of_set(&files.paths);
        for paths in files.numbers.values_mut() {
            *paths = of_set(paths);
        }
        files
    }

    pub fn feature_config(&self, has_source: bool, scoring: &Scoring) -> Result<FeatureConfig> {
        // Every named set has a list from each system, and the first set's files name the systems.
        let origins = match scoring.sets.first() {
            Some(first) if !self.sets.is_empty() => self.files_of_set(first).origins(),
            _ => self.files.origins(),
        };
        let config = FeatureConfig::new(&self.features, origins, has_source, scoring)?;
        Ok(FeatureConfig {
            are_on_trial: self.tries_features,
            offers_mbr: self.offers_mbr,
            ..config
        })
    }

    /// Reads the list to learn on. Its text decides the text settings that are still open in
    /// `scorers`.
    pub fn load(&self, corpus: &Corpus, scorers: &mut ScorerFactory) -> Result<LoadedList> {
        let scoring = scorers.scoring.clone();
        let has_source = !corpus.sources.is_empty();
        let mut config = self.feature_config(has_source, &scoring)?;
        config.check_source(has_source)?;
        // A faulty feature is refused before the list is read.
        Features::new(&config, scorers.clone())?;
        let plain = LinesPerSentence::Typed(self.files.lines_per_sentence);
        let mut lists = read(&self.files, plain, &config, corpus, &scoring)?;
        feature_check::learn(&mut lists, &self.files, &mut config)?;
        let mut merged = merge_whole(lists, &self.files, &config, corpus)?;
        // A name such as `lm_score` looks sparse, but is not if every line has it.
        let hypotheses = merged.list.hypotheses();
        merged.list.make_dense(|rows| rows >= hypotheses);
        if self.tries_features {
            config.added = AddedFeature::worth_trying(&merged.list);
        }
        if merged.list.layout.width() + merged.list.sparse_names.len() + config.added.len() == 0 {
            refuse!(
                format!("{} has no features to weigh", self.files.describe()),
                "add some to the list, or use --add-feature consensus:chrf,characters"
            );
        }
        let columns = merged.list.layout.short_names();
        let among_columns = |own: &Option<FxHashSet<String>>| {
            columns
                .iter()
                .filter(|name| own.as_ref().is_some_and(|own| own.contains(*name)))
                .cloned()
                .collect()
        };
        config.listed = merged.own_features.iter().map(among_columns).collect();
        suitability::accept(
            &mut scorers.scoring,
            corpus,
            merged.list.first_best(),
            Purpose::Tuning,
        )
        .in_file(self.files.describe())?;
        config.use_text_settings(&scorers.scoring);
        let features = Features::new(&config, scorers.clone())?;
        with_features(merged, config, features, corpus)
    }
}

/// Reads a list for another corpus. It gets the features of `config` and the columns of `tuned`, so
/// that the tuned weights apply to it as they are.
pub fn load_further(
    files: &ListFiles,
    config: FeatureConfig,
    tuned: &Layout,
    corpus: &Corpus,
    scorers: ScorerFactory,
) -> Result<LoadedList> {
    let scoring = scorers.scoring.clone();
    let columns = tuned.short_names();
    config.check_source(!corpus.sources.is_empty())?;
    let files = files.matched(&config.origins, &columns)?;
    let features = Features::new(&config, scorers)?;
    let plain = LinesPerSentence::OfTestList {
        sentences: corpus.len(),
        of_development: files.lines_per_sentence,
    };
    let mut lists = read(&files, plain, &config, corpus, &scoring)?;
    let mut check = FeatureCheck::new(
        columns.iter().map(|name| (name.clone(), true)).collect(),
        &config,
    );
    check.conform(&mut lists, &files, true)?;
    let merged = merge_whole(lists, &files, &config, corpus)?;
    check
        .see_unweighted(&merged, |name| columns.iter().any(|column| column == name))
        .in_file(files.describe())?;
    suitability::accept(
        &mut scoring.clone(),
        corpus,
        merged.list.first_best(),
        Purpose::Scoring,
    )
    .in_file(files.describe())?;
    let mut loaded = with_features(merged, config, features, corpus)?;
    arrange(&mut loaded.list, tuned);
    Ok(loaded)
}
