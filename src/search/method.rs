//! A method says how weights are learned: its strategy, optimiser, objective and constraints.

use crate::data::features::Layout;
use crate::format::number;
use crate::metric::{MetricSet, Preference};
use crate::objective::{Labels, Objective};
use crate::optimizer::{self, Constraints, Optimizer};
use crate::util::error::{Result, refuse};
use crate::util::names::{Choice, choices};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// This stands for infinity in a range, which JSON could not store.
const OPEN_BOUND: f64 = 1e30;
/// A fit to a tenth of the hypotheses does as well on new text as one to all of them.
const DEFAULT_SCORE_SHARE: f64 = 0.1;

choices! {
    pub enum Strategy {
        /// Learn from a batch of sentences at a time, then fit a curve of points along the frontier
        Online = "online",
        /// Decode, pool, fit one objective, repeat (Duh et al., Algorithm 2)
        Paper = "paper",
    }
}

impl Strategy {
    pub fn default_decodes(self) -> usize {
        match self {
            // This pays for the start, two passes of learning, and the result.
            Self::Online => 4,
            // This pays for the start and the 20 iterations of Duh et al.
            Self::Paper => 21,
        }
    }

    pub fn default_optimizer(self) -> Optimizer {
        if self == Self::Online {
            Optimizer::Ensemble
        } else {
            Optimizer::Ranksvm
        }
    }
}

choices! {
    pub enum ObjectiveKind {
        /// Labels from each sentence's Pareto frontier
        Pareto = "pareto",
        /// A weighted sum of the metrics
        Linear = "linear",
    }
}

choices! {
    pub enum Init {
        Config = "config",
        Random = "random",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WeightRange {
    /// This names a dense feature, or one of its columns.
    pub feature: String,
    pub low: f64,
    pub high: f64,
}

impl WeightRange {
    /// Parses `lo..hi`, where a bound that is left out is open.
    pub fn parse(feature: &str, bounds: &str) -> Result<Self> {
        let bound = |text: &str, open: f64| match text.trim() {
            "" => Some(open),
            number => number::finite(number).ok(),
        };
        if let Some((low, high)) = bounds.split_once("..")
            && let Some(low) = bound(low, -OPEN_BOUND)
            && let Some(high) = bound(high, OPEN_BOUND)
            && low <= high
        {
            return Ok(Self {
                feature: feature.trim().to_owned(),
                low,
                high,
            });
        }
        refuse!(
            "`{bounds}` is not a range for `{feature}`",
            "write the lower bound first, as in 0..1"
        )
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Method {
    pub strategy: Strategy,
    pub optimizer: Optimizer,
    /// If none is named, the objective is Pareto's if there are several metrics.
    pub objective: Option<ObjectiveKind>,
    pub labels: Labels,
    /// The preference gives each metric's share. It is empty if the user has named none.
    pub preference: Preference,
    pub init: Init,
    pub seed: u64,
    pub frozen: Vec<String>,
    pub ranges: Vec<WeightRange>,
    /// The online strategy splits the sentences into this many batches.
    pub batches: Option<usize>,
    /// If this is set, the online strategy decodes batches only, so all its points are estimates.
    pub no_verify: bool,
    /// Costly metrics are fitted on this share of the hypotheses, if the user has named one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score_share: Option<f64>,
    #[serde(flatten)]
    pub drop_in: DropInMethod,
    pub options: optimizer::Options,
}

/// Only the options of `mert-moses.pl` set these parts of the method.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DropInMethod {
    /// If this is set, the ranges bound MERT's random points, and not the result.
    pub ranges_for_starts_only: bool,
    /// The pool holds only the latest list and this many earlier ones.
    pub window: Option<usize>,
    /// From the fourth fit on, new weights are mixed with the last ones, and have this share.
    pub interpolation: Option<f64>,
    /// If this is set, MERT also starts from every weight vector decoded so far.
    pub historic_starts: bool,
    /// If this is set, MERT refines the optimiser's result.
    pub refine_with_mert: bool,
}

impl Default for Method {
    fn default() -> Self {
        Self {
            strategy: Strategy::default(),
            optimizer: Strategy::default().default_optimizer(),
            objective: None,
            labels: Labels::default(),
            preference: Preference::default(),
            init: Init::default(),
            seed: 1,
            frozen: Vec::new(),
            ranges: Vec::new(),
            batches: None,
            no_verify: false,
            score_share: None,
            drop_in: DropInMethod::default(),
            options: optimizer::Options::default(),
        }
    }
}

/// Parses a list of the metrics' shares, such as `0.7,0.3`.
pub fn parse_preference(typed: &str) -> Result<Preference> {
    let parse_share = |share: &str| {
        share
            .trim()
            .parse()
            .ok()
            .filter(|share| (0.0..1e9).contains(share))
    };
    let shares: Option<Preference> = typed.split(',').map(parse_share).collect();
    match shares {
        Some(shares) if shares.iter().any(|&share| share > 0.0) => Ok(shares),
        _ => {
            refuse!(
                "`{typed}` is not a preference",
                "give each metric a share of 0 or more, not all 0, as in 0.7,0.3"
            )
        }
    }
}

pub fn check_preference(preference: &Preference, metrics: &MetricSet) -> Result<()> {
    if preference.len() != metrics.len() {
        refuse!(
            format!(
                "the preference has {} shares for {} metrics",
                preference.len(),
                metrics.len()
            ),
            format!("give one share for each of {}", metrics.names().join(", "))
        );
    }
    Ok(())
}

impl Method {
    /// Sets the strategy, and with it that strategy's default optimiser.
    pub fn use_strategy(&mut self, strategy: Strategy) {
        self.strategy = strategy;
        self.optimizer = strategy.default_optimizer();
    }

    /// Returns the share of the hypotheses that costly metrics are fitted on. There is none if
    /// every hypothesis is scored by every metric.
    pub fn sampled_share(&self, metrics: &MetricSet) -> Option<f64> {
        let share = self.score_share.unwrap_or(DEFAULT_SCORE_SHARE);
        (metrics.has_costly() && share < 1.0).then_some(share)
    }

    /// Takes the share of a stored method, unless the user has named one.
    pub fn inherit_score_share(&mut self, stored: &Self) {
        self.score_share = self.score_share.or(stored.score_share);
    }

    pub fn is_pareto(&self, metrics: &MetricSet) -> bool {
        match self.objective {
            Some(kind) => kind == ObjectiveKind::Pareto,
            None => metrics.len() > 1,
        }
    }

    /// Returns the preference that counts most: that of a linear objective, or else the first
    /// metric alone.
    pub fn main_preference(&self, metrics: &MetricSet) -> Preference {
        if self.is_pareto(metrics) {
            metrics.only(0)
        } else if self.preference.is_empty() {
            Preference(vec![1.0; metrics.len()])
        } else {
            self.preference.clone()
        }
    }

    /// Returns the weighted sum that the online strategy's second track fits in place of Pareto
    /// labels, if it does. A sentence's own frontier shows no trade-off between sets, so the track
    /// fits the metrics that count other sets than the first metric does.
    pub fn preference_of_other_sets(metrics: &MetricSet) -> Option<Preference> {
        let is_on_other_sets = |position: usize| metrics.sets_of(position) != metrics.sets_of(0);
        let shares: Preference = (0..metrics.len())
            .map(|position| f64::from(is_on_other_sets(position)))
            .collect();
        shares.contains(&1.0).then_some(shares)
    }

    /// Tells whether the curve runs between development sets.
    pub fn is_between_sets(metrics: &MetricSet) -> bool {
        Self::preference_of_other_sets(metrics).is_some()
    }

    pub fn objective<'a>(&self, metrics: &'a MetricSet) -> Objective<'a> {
        Objective::new(
            metrics,
            &self.preference,
            self.is_pareto(metrics).then_some(self.labels),
        )
    }

    pub fn check(&self, metrics: &MetricSet) -> Result<()> {
        let pareto = self.is_pareto(metrics);
        if !self.preference.is_empty() {
            check_preference(&self.preference, metrics)?;
        }
        if pareto && metrics.len() == 1 {
            refuse!(
                "Pareto labels need two or more metrics",
                format!(
                    "add one, as in --metrics {},ribes, or use --objective linear",
                    metrics.names()[0]
                )
            );
        }
        if !pareto && self.labels != Labels::default() {
            refuse!(
                format!(
                    "--labels {} belongs to the Pareto objective",
                    self.labels.name()
                ),
                "use --objective pareto with two or more metrics, or leave --labels out"
            );
        }
        if pareto && !self.preference.is_empty() && self.labels != Labels::Weighted {
            refuse!(
                format!("{} Pareto labels take no --preference", self.labels.name()),
                "add --objective linear, or --labels weighted"
            );
        }
        if self.options.textbook
            && (self.strategy == Strategy::Online || self.optimizer == Optimizer::Ensemble)
        {
            refuse!(
                "the online strategy and the ensemble have no textbook form",
                "use --strategy paper and one optimiser with --textbook"
            );
        }
        if self.strategy != Strategy::Online && (self.batches.is_some() || self.no_verify) {
            refuse!(
                "--batches and --no-verify belong to the online strategy",
                "add --strategy online, or leave them out"
            );
        }
        if self.optimizer == Optimizer::Mert && self.options.regularization.is_some() {
            refuse!(
                "MERT has no penalty for --regularization to scale",
                "use --optimizer expected, which climbs the same corpus metric"
            );
        }
        Ok(())
    }

    /// Lists each column that has a range, with its lower and upper bound. A later range overrules
    /// an earlier one.
    fn column_ranges(&self, layout: &Layout) -> Result<Vec<(usize, f64, f64)>> {
        let mut ranges = BTreeMap::new();
        for range in &self.ranges {
            for column in layout.columns_named(&range.feature)? {
                ranges.insert(column, (column, range.low, range.high));
            }
        }
        Ok(ranges.into_values().collect())
    }

    /// Lists the ranges that are narrow enough to draw random weights from.
    pub fn bounded_ranges(&self, layout: &Layout) -> Result<Vec<(usize, f64, f64)>> {
        let mut ranges = self.column_ranges(layout)?;
        ranges.retain(|&(_, low, high)| high - low < 1e6);
        Ok(ranges)
    }

    pub fn constraints(&self, layout: &Layout) -> Result<Constraints> {
        let frozen: Vec<_> = self
            .frozen
            .iter()
            .map(|name| layout.columns_named(name))
            .collect::<Result<_>>()?;
        let ranges = self.column_ranges(layout)?;
        Ok(Constraints {
            frozen: frozen.into_iter().flatten().collect(),
            ranges: if self.drop_in.ranges_for_starts_only {
                Vec::new()
            } else {
                ranges
            },
        })
    }

    /// Describes the method in words, for the head of a log or a report.
    pub fn describe(&self, metrics: &MetricSet) -> String {
        let names = metrics.describe();
        let optimizer = match self.optimizer {
            Optimizer::Ranksvm => "ranking SVM",
            Optimizer::Pro => "sampled PRO",
            Optimizer::Mert => "MERT",
            Optimizer::Mira => "batch MIRA",
            Optimizer::Expected => "expected metric",
            Optimizer::Ensemble => "ensemble",
        };
        let form = match self.strategy {
            Strategy::Online => ", online",
            Strategy::Paper if self.options.textbook => ", textbook form",
            Strategy::Paper => "",
        };
        if self.is_pareto(metrics) {
            let labels = self.labels.name();
            return if self.strategy == Strategy::Online {
                format!("online PMO-PRO on {names} ({optimizer})")
            } else if self.optimizer.ranks_sentences() || self.optimizer == Optimizer::Ensemble {
                format!("PMO-PRO on {names} ({optimizer}, {labels} labels{form})")
            } else {
                format!("{optimizer} on {labels} Pareto labels of {names}{form}")
            };
        }
        if metrics.len() == 1 {
            format!("{optimizer} on {names}{form}")
        } else if self.preference.is_empty() {
            format!("{optimizer} on the mean of {names}{form}")
        } else {
            let shares = number::joined(&self.preference).replace(' ', " to ");
            format!("{optimizer} on {names} weighted {shares}{form}")
        }
    }
}
