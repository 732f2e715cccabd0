//! A reranker ranks a new list under given weights. It checks that the list has the features that
//! the weights were learned on, and computes the added features as learning did.

use super::batch::ListBatch;
use super::feature::AddedFeature;
use super::feature_check::FeatureCheck;
use super::feature_config::FeatureConfig;
use super::features::Features;
use super::files::ListFiles;
use super::linear_model::{LinearModel, Ranked};
use super::names::{PREFIX, column_named, file_column, origin_column};
use crate::check::lists::subwords;
use crate::data::nbest::{Entry, NbestList};
use crate::format::named_weights::WeightsFile;
use crate::format::nbest::Sentences;
use crate::metric::{Consensus, ScorerFactory};
use crate::util::error::{InFile, Result, refuse};
use indexmap::IndexMap;
use std::collections::BTreeMap;

pub struct Reranker {
    dense: IndexMap<String, f64>,
    sparse: BTreeMap<String, f64>,
    /// This is true until the weights' names have been matched to the columns of the first batch. A
    /// user may spell them otherwise than the list does.
    has_unsettled_names: bool,
    pub config: FeatureConfig,
    features: Features,
    check: FeatureCheck,
}

/// Refuses a weight for an added feature that the config does not say how to compute.
fn check_computable(names: &[String], config: &FeatureConfig) -> Result<()> {
    let mut computed: Vec<String> = config.added.iter().map(AddedFeature::column_name).collect();
    computed.extend(config.origins.iter().map(|origin| origin_column(origin)));
    for name in names {
        let is_added = name.starts_with(PREFIX) && !name.starts_with(&file_column(""));
        if is_added && !computed.contains(name) {
            refuse!(
                "the weights have the feature `{name}`, but no record of how it is computed",
                "give a weights file that `pmo rerank` wrote, with its \"features\""
            );
        }
    }
    Ok(())
}

/// Takes out the added features whose weight is 0, so that they cost no time.
fn forget_unweighted(dense: &mut IndexMap<String, f64>, config: &mut FeatureConfig) {
    for feature in std::mem::take(&mut config.added) {
        let name = feature.column_name();
        if dense.get(&name) == Some(&0.0) {
            dense.shift_remove(&name);
        } else {
            config.added.push(feature);
        }
    }
}

fn feature_check(dense: &IndexMap<String, f64>, config: &FeatureConfig) -> FeatureCheck {
    let learned = dense
        .iter()
        .map(|(name, &weight)| (name.clone(), weight != 0.0));
    FeatureCheck::new(learned.collect(), config)
}

impl Reranker {
    pub fn new(
        file: WeightsFile,
        mut config: FeatureConfig,
        scorers: ScorerFactory,
    ) -> Result<Self> {
        let names = file.dense_names();
        check_computable(&names, &config)?;
        config.check_programs(&scorers.scoring)?;
        let has_unsettled_names = !file.is_of_reranker();
        let mut dense: IndexMap<String, f64> = names.into_iter().zip(file.weights.dense).collect();
        if config.are_on_trial {
            forget_unweighted(&mut dense, &mut config);
        }
        Ok(Self {
            features: Features::new(&config, scorers)?,
            check: feature_check(&dense, &config),
            dense,
            sparse: file.weights.sparse,
            has_unsettled_names,
            config,
        })
    }

    /// Puts the files in the order of the lists that the weights were learned on.
    pub(super) fn match_files(&self, files: &ListFiles, has_source: bool) -> Result<ListFiles> {
        self.config.check_source(has_source)?;
        let names: Vec<String> = self.dense.keys().cloned().collect();
        files.matched(&self.config.origins, &names)
    }

    /// Checks that a batch of each list has the features that the weights need, before the lists
    /// are merged.
    pub(super) fn conform(
        &mut self,
        lists: &mut [Sentences],
        files: &ListFiles,
        is_last: bool,
    ) -> Result<()> {
        if std::mem::take(&mut self.has_unsettled_names) {
            let mut columns: Vec<String> = lists.iter().flat_map(Sentences::names).collect();
            columns.extend(files.numbers.keys().map(|name| file_column(name)));
            self.spell_names_as(&columns);
        }
        self.check.conform(lists, files, is_last)
    }

    /// Gives each weight the name of the column that it means, unless another weight has that name.
    fn spell_names_as(&mut self, columns: &[String]) {
        let mut respelt = IndexMap::new();
        for (name, &weight) in &self.dense {
            let column = column_named(name, columns).map_or(name, |at| &columns[at]);
            let is_taken = self.dense.contains_key(column) || respelt.contains_key(column);
            let name = if is_taken { name } else { column };
            respelt.insert(name.clone(), weight);
        }
        self.dense = respelt;
        self.check = feature_check(&self.dense, &self.config);
    }

    /// Checks that the list's subwords suit the learned weights. It looks only at a fixed number of
    /// first sentences, so that the verdict does not depend on the size of a batch.
    fn check_subwords(&self, list: &NbestList) -> Result<()> {
        if self.config.keeps_subwords || self.config.has_typed_subwords {
            return Ok(());
        }
        let sentences = list.sentences.iter().take(Consensus::DECIDING_SENTENCES);
        let hypotheses: Vec<_> = sentences
            .flat_map(|candidates| candidates.iter().map(Entry::hypothesis))
            .collect();
        let reads_text = self.config.added.iter().any(AddedFeature::reads_text);
        subwords::check_as_learned(&hypotheses, self.config.text.detokenize, reads_text)
    }

    /// Adds the features to the batch, and gives each sentence's `count` best hypotheses.
    pub(super) fn rank(
        &mut self,
        batch: &mut ListBatch,
        files: &ListFiles,
        count: usize,
    ) -> Result<Vec<Vec<Ranked>>> {
        let merged = &mut batch.merged;
        if batch.first == 0 {
            self.check_subwords(&merged.list)
                .in_file(files.describe())?;
        }
        let weight_of = |name: &str| self.dense.get(name).or(self.sparse.get(name)).copied();
        self.check
            .see_unweighted(merged, |name| weight_of(name).is_some())
            .in_file(files.describe())?;
        self.features
            .add_to(&mut merged.list, &merged.places, &batch.sources)?;
        let model = LinearModel::by_name(&merged.list, weight_of);
        let sentences = merged.list.sentences.iter().zip(&merged.places);
        let ranked = sentences.map(|(candidates, places)| {
            model.rank(candidates, count, |row| places[row].is_runaway)
        });
        Ok(ranked.collect())
    }

    /// Ends the features' programs. Their numbers are certain only once this has succeeded.
    pub(super) fn finish(&mut self) -> Result<()> {
        self.features.finish()
    }
}
