//! A baseline is what a user could choose from a test list with no tuning.

use super::choices::Choices;
use super::feature::AddedFeature;
use super::feature_config::FeatureConfig;
use super::linear_model::LinearModel;
use super::mbr::plain_mbr;
use crate::data::features::{Layout, Weights};
use crate::data::nbest::NbestList;
use crate::metric::{Consensus, MetricSet, ScorerFactory, Scoring};
use crate::util::error::Result;

pub const FIRST_BEST: &str = "first-best";
const DEFAULT_UTILITY: &str = "chrf";

pub struct Baseline<'a> {
    pub name: String,
    /// This gives a list with one hypothesis for each sentence. It is called only if needed, since
    /// MBR is slow.
    pub choose: Box<dyn Fn() -> Result<NbestList> + 'a>,
}

/// The MBR baselines need these inputs beside a test list.
pub struct MbrBaselines {
    pub sources: Vec<String>,
    pub scorers: ScorerFactory,
}

pub fn first_best<'a>(list: &'a NbestList, name: &str) -> Baseline<'a> {
    Baseline {
        name: name.to_owned(),
        choose: Box::new(|| Ok(list.firsts())),
    }
}

/// Tells whether the weights choose the text of every sentence's first hypothesis.
pub fn chooses_firsts(choices: &Choices, weights: &Weights) -> bool {
    let model = LinearModel::new(&choices.list, weights);
    let mut sentences = choices.list.sentences.iter().enumerate();
    sentences.all(|(sentence, candidates)| {
        let best = choices.best(sentence, &model);
        best.is_none_or(|row| candidates.get(row).text == candidates.get(0).text)
    })
}

fn mbr_name(metric: &str, aggregates: bool) -> String {
    // A metric's title leaves out its settings, which may be all that tells two baselines apart.
    let title = match MetricSet::new(&Scoring::of(metric)) {
        Ok(metrics) if !metric.contains(':') => metrics.title(0),
        _ => metric.to_owned(),
    };
    let manner = if aggregates { ", aggregated" } else { "" };
    format!("MBR ({title}{manner})")
}

/// Gives the weights under which each consensus feature alone decides, which is plain MBR. Each
/// comes with its name.
pub fn mbr_weights(
    config: &FeatureConfig,
    layout: &Layout,
    scoring: &Scoring,
) -> Result<Vec<(String, Weights)>> {
    let mut all = Vec::new();
    for (feature, column) in config.added_columns(layout) {
        let (AddedFeature::Consensus(metric) | AddedFeature::Aggregate(metric)) = feature else {
            continue;
        };
        let metrics = MetricSet::new(&scoring.for_metrics(metric))?;
        let mut weights = Weights::zero(layout);
        weights.dense[column] = if metrics.lower_is_better(0) {
            -1.0
        } else {
            1.0
        };
        let aggregates = matches!(feature, AddedFeature::Aggregate(_));
        all.push((mbr_name(metric, aggregates), weights));
    }
    Ok(all)
}

impl MbrBaselines {
    /// Gives plain MBR under the metric of each consensus feature, since the reranker must beat
    /// that to be worth its tuning.
    pub fn all<'a>(&'a self, choices: &'a Choices, config: &'a FeatureConfig) -> Vec<Baseline<'a>> {
        let mut baselines = Vec::new();
        for feature in &config.added {
            match feature {
                AddedFeature::Consensus(metric) => baselines.push(self.one(choices, metric, false)),
                AddedFeature::Aggregate(metric) => baselines.push(self.one(choices, metric, true)),
                _ => {}
            }
        }
        if baselines.is_empty() {
            baselines.push(self.one(choices, DEFAULT_UTILITY, false));
        }
        baselines
    }

    fn one<'a>(&'a self, choices: &'a Choices, metric: &'a str, aggregates: bool) -> Baseline<'a> {
        let choose = move || {
            let consensus = Consensus::new(self.scorers.scorer(metric)?, aggregates)?;
            plain_mbr(choices, &self.sources, consensus)
        };
        Baseline {
            name: mbr_name(metric, aggregates),
            choose: Box::new(choose),
        }
    }
}
