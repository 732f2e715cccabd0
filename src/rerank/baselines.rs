//! What a user could choose from a test list with no tuning.

use super::choices::Choices;
use super::feature::Feature;
use super::feature_config::FeatureConfig;
use super::mbr::mbr_picks;
use crate::data::features::Weights;
use crate::data::nbest::{Candidates, NbestList};
use crate::metric::{Consensus, MetricSet, ScorerFactory, Scoring};
use crate::util::error::Result;

pub const FIRST_BEST: &str = "first-best";
const DEFAULT_UTILITY: &str = "chrf";

pub struct Baseline<'a> {
    pub name: String,
    /// Gives a list with one hypothesis a sentence.
    pub choose: Box<dyn Fn() -> Result<NbestList> + 'a>,
}

pub struct Baselines {
    pub sources: Vec<String>,
    pub scorers: ScorerFactory,
}

pub fn first_best<'a>(list: &'a NbestList, name: &str) -> Baseline<'a> {
    Baseline {
        name: name.to_owned(),
        choose: Box::new(|| Ok(list.firsts())),
    }
}

pub fn chooses_firsts(choices: &Choices, weights: &Weights) -> bool {
    let sparse = choices.list.sparse_weights(weights);
    choices
        .list
        .sentences
        .iter()
        .enumerate()
        .all(|(sentence, candidates)| {
            let best = choices.best(sentence, &weights.dense, &sparse);
            best.is_none_or(|row| candidates.get(row).text == candidates.get(0).text)
        })
}

impl Baselines {
    /// Plain MBR under the metric of each consensus feature, since the reranker must beat that to
    /// be worth its tuning.
    pub fn mbr<'a>(&'a self, choices: &'a Choices, config: &'a FeatureConfig) -> Vec<Baseline<'a>> {
        let list = &choices.list;
        let utility = |feature: &'a Feature| match feature {
            Feature::Consensus(metric) => Some((metric.as_str(), false)),
            Feature::Aggregate(metric) => Some((metric.as_str(), true)),
            _ => None,
        };
        let mut utilities: Vec<(&str, bool)> = config.added.iter().filter_map(utility).collect();
        if utilities.is_empty() {
            utilities.push((DEFAULT_UTILITY, false));
        }
        let baseline = |(metric, aggregates): (&'a str, bool)| {
            let choose = move || {
                let consensus = Consensus::new(self.scorers.scorer(metric)?, aggregates)?;
                let picks = mbr_picks(list, &choices.runaways, &self.sources, consensus)?;
                let chosen: Vec<Candidates> = list
                    .sentences
                    .iter()
                    .zip(picks)
                    .map(|(all, row)| all.select(row))
                    .collect();
                Ok(list.with_sentences(chosen))
            };
            // A title has no settings, and they may be all that tells two baselines apart.
            let plain = MetricSet::new(&Scoring::of(metric))
                .ok()
                .filter(|_| !metric.contains(':'));
            let title = plain.map_or_else(|| metric.to_owned(), |metrics| metrics.title(0));
            let name = format!(
                "MBR ({title}{})",
                if aggregates { ", aggregated" } else { "" }
            );
            Baseline {
                name,
                choose: Box::new(choose),
            }
        };
        utilities.into_iter().map(baseline).collect()
    }
}
