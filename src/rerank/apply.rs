//! Learned weights at work on a list that streams by.

use super::batches::{Batch, Batches};
use super::feature::{Feature, PREFIX};
use super::feature_check::FeatureCheck;
use super::feature_config::FeatureConfig;
use super::features::Features;
use super::files::{ListFiles, file_column, origin_column};
use super::merge::Place;
use super::printer::{Output, Printer, best_rows};
use crate::data::nbest::Candidates;
use crate::format::named_weights::NamedWeights;
use crate::format::nbest::Expected;
use crate::metric::ScorerFactory;
use crate::util::error::{InFile, Result, refuse};
use std::io::Write;
use std::path::Path;

pub struct Reranker {
    weights: NamedWeights,
    pub config: FeatureConfig,
    features: Features,
    pub(super) check: FeatureCheck,
}

impl Reranker {
    pub fn new(
        weights: NamedWeights,
        config: FeatureConfig,
        scorers: ScorerFactory,
    ) -> Result<Self> {
        let columns: Vec<String> = weights.dense.keys().cloned().collect();
        let origins = config.origins.iter().map(|origin| origin_column(origin));
        let computed: Vec<String> = config
            .added
            .iter()
            .map(Feature::column_name)
            .chain(origins)
            .collect();
        let is_unknown = |name: &&String| {
            name.starts_with(PREFIX)
                && !name.starts_with(&file_column(""))
                && !computed.contains(name)
        };
        if let Some(name) = columns.iter().find(is_unknown) {
            refuse!(
                "the weights have the feature `{name}`, but no record of how it is computed",
                "give a weights file that `pmo rerank` wrote, with its \"features\""
            );
        }
        config.check_programs(&scorers.scoring)?;
        let features = Features::new(&config, scorers)?;
        let learned = weights
            .dense
            .iter()
            .map(|(name, &weight)| (name.clone(), weight != 0.0));
        let check = FeatureCheck::new(learned.collect(), &config);
        Ok(Self {
            features,
            check,
            weights,
            config,
        })
    }

    /// The files in the order of the lists that the weights were learned on.
    pub(super) fn matched(&self, files: &ListFiles, has_source: bool) -> Result<ListFiles> {
        self.config.check_source(has_source)?;
        files.matched(
            &self.config.origins,
            &Vec::from_iter(self.weights.dense.keys().cloned()),
        )
    }

    /// Adds the features to the batch, and gives each hypothesis' score.
    pub(super) fn score(&mut self, batch: &mut Batch, files: &ListFiles) -> Result<Vec<Vec<f64>>> {
        let weight = |name: &str| {
            self.weights
                .dense
                .get(name)
                .or(self.weights.sparse.get(name))
                .copied()
        };
        self.check
            .see_unweighted(&batch.merged, |name| weight(name).is_some())
            .in_file(files.describe())?;
        let list = &mut batch.merged.list;
        self.features
            .add_to(list, &batch.merged.places, &batch.sources)?;
        let [dense, sparse] = [&list.layout.short_names(), &list.sparse_names].map(|names| {
            names
                .iter()
                .map(|name| weight(name).unwrap_or(0.0))
                .collect::<Vec<_>>()
        });
        let scores = |candidates: &Candidates| {
            candidates
                .iter()
                .map(|entry| entry.terms(&dense, &sparse).sum())
                .collect()
        };
        Ok(list.sentences.iter().map(scores).collect())
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        self.features.finish()
    }

    /// Prints each sentence's best hypothesis.
    pub fn apply(
        mut self,
        files: &ListFiles,
        source: Option<&Path>,
        output: Output,
        out: &mut dyn Write,
    ) -> Result<()> {
        let files = self.matched(files, source.is_some())?;
        let origins = self.config.origins.clone();
        let expected = Expected {
            totals: self.config.totals(),
            ..Expected::default()
        };
        let mut batches = Batches::open(&files, &origins, source, output, expected)?;
        let mut printer = Printer::new(output, &origins);
        while let Some(mut batch) = batches.next_batch(Some(&mut self.check))? {
            let scores = self.score(&mut batch, &files)?;
            let rank = |(scores, places): (&Vec<f64>, &Vec<Place>)| {
                let rows = best_rows(scores, output.hypotheses(), |row| places[row].is_runaway);
                rows.into_iter().map(|row| (row, scores[row])).collect()
            };
            let ranked: Vec<_> = scores.iter().zip(&batch.merged.places).map(rank).collect();
            printer.print(&batch, &ranked, out)?;
        }
        printer.finish();
        self.finish()
    }
}
