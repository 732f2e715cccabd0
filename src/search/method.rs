//! How weights are learned: strategy, optimiser, objective and constraints.

use crate::data::features::Layout;
use crate::metric::MetricSet;
use crate::objective::{Labels, Objective};
use crate::optimizer::{self, Constraints, Optimizer};
use crate::util::error::{Result, refuse};
use crate::util::names::{Choice, choices};
use serde::{Deserialize, Serialize};

choices! {
    pub enum Strategy {
        /// Learn from a batch of sentences at a time, then verify a few points along the frontier
        Online = "online",
        /// Spend each decode where it promises most for the whole frontier
        Sweep = "sweep",
        /// Decode, pool, fit one objective, repeat (Duh et al., Algorithm 2)
        Paper = "paper",
    }
}

impl Strategy {
    pub fn usual_decodes(self) -> usize {
        match self {
            // The start, two passes of learning, and three points.
            Self::Online => 6,
            // The frontier seldom moves after this many.
            Self::Sweep => 12,
            // The start and the 20 iterations of Duh et al.
            Self::Paper => 21,
        }
    }

    pub fn usual_optimizer(self) -> Optimizer {
        if self == Self::Online { Optimizer::Ensemble } else { Optimizer::Ranksvm }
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
    /// A dense feature, or one of its columns.
    pub feature: String,
    pub low: f64,
    pub high: f64,
}

impl WeightRange {
    /// Parses `lo..hi`.
    pub fn parse(feature: &str, bounds: &str) -> Result<Self> {
        let number = |text: &str, open: f64| {
            if text.trim().is_empty() { Some(open) } else { crate::format::number::finite(text.trim()).ok() }
        };
        match bounds.split_once("..").and_then(|(low, high)| number(low, -1e30).zip(number(high, 1e30))) {
            Some((low, high)) if low <= high => Ok(Self { feature: feature.trim().to_owned(), low, high }),
            _ => refuse!("`{bounds}` is not a range for `{feature}`"; "write the lower bound first, as in 0..1"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Method {
    pub strategy: Strategy,
    pub optimizer: Optimizer,
    /// By default Pareto for several metrics.
    pub objective: Option<ObjectiveKind>,
    pub labels: Labels,
    pub preference: Vec<f64>,
    pub init: Init,
    pub seed: u64,
    pub frozen: Vec<String>,
    pub ranges: Vec<WeightRange>,
    /// The parts that the online strategy splits the sentences into.
    pub batches: Option<usize>,
    /// The online strategy decodes batches only, so its points are estimates.
    pub no_verify: bool,
    #[serde(flatten)]
    pub drop_in: DropInMethod,
    pub options: optimizer::Options,
}

/// What only the options of `mert-moses.pl` set.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DropInMethod {
    /// The ranges bound MERT's random points, and not the result.
    pub ranges_for_starts_only: bool,
    /// Pools only this many earlier lists with the latest.
    pub window: Option<usize>,
    /// From the fourth fit on, the new weights' share in a mixture with the last.
    pub interpolation: Option<f64>,
    /// MERT also starts from every weight vector decoded so far.
    pub historic_starts: bool,
    /// MERT then refines the optimiser's result.
    pub refine_with_mert: bool,
}

impl Default for Method {
    fn default() -> Self {
        Self {
            strategy: Strategy::default(),
            optimizer: Strategy::default().usual_optimizer(),
            objective: None,
            labels: Labels::default(),
            preference: Vec::new(),
            init: Init::default(),
            seed: 1,
            frozen: Vec::new(),
            ranges: Vec::new(),
            batches: None,
            no_verify: false,
            drop_in: DropInMethod::default(),
            options: optimizer::Options::default(),
        }
    }
}

/// Parses `0.7,0.3`.
pub fn parse_preference(typed: &str) -> Result<Vec<f64>> {
    let shares: Option<Vec<f64>> =
        typed.split(',').map(|share| share.trim().parse().ok().filter(|share| (0.0..1e9).contains(share))).collect();
    match shares {
        Some(shares) if shares.iter().any(|&share| share > 0.0) => Ok(shares),
        _ => {
            refuse!("`{typed}` is not a preference"; "give each metric a share of 0 or more, not all 0, as in 0.7,0.3")
        }
    }
}

pub fn check_preference(preference: &[f64], metrics: &MetricSet) -> Result<()> {
    if preference.len() != metrics.len() {
        refuse!("the preference has {} shares for {} metrics", preference.len(), metrics.len(); "give one share for each of {}", metrics.names().join(", "));
    }
    Ok(())
}

impl Method {
    /// Also sets the optimiser that goes with it.
    pub fn use_strategy(&mut self, strategy: Strategy) {
        (self.strategy, self.optimizer) = (strategy, strategy.usual_optimizer());
    }

    pub fn is_pareto(&self, metrics: &MetricSet) -> bool {
        self.objective.map_or(metrics.len() > 1, |kind| kind == ObjectiveKind::Pareto)
    }

    /// What counts most: the weighted sum of a linear objective, or else the first metric.
    pub fn main_preference(&self, metrics: &MetricSet) -> Vec<f64> {
        match &self.preference[..] {
            _ if self.is_pareto(metrics) => metrics.only(0),
            [] => vec![1.0; metrics.len()],
            shares => shares.to_vec(),
        }
    }

    pub fn objective<'a>(&self, metrics: &'a MetricSet) -> Objective<'a> {
        Objective::new(metrics, &self.preference, self.is_pareto(metrics).then_some(self.labels))
    }

    pub fn check(&self, metrics: &MetricSet) -> Result<()> {
        let pareto = self.is_pareto(metrics);
        if !self.preference.is_empty() {
            check_preference(&self.preference, metrics)?;
        }
        if pareto && metrics.len() == 1 {
            refuse!("Pareto labels need two or more metrics"; "add one, as in --metrics {},ribes, or use --objective linear", metrics.names()[0]);
        }
        if !pareto && self.labels != Labels::default() {
            refuse!("--labels {} belongs to the Pareto objective", self.labels.name(); "use --objective pareto with two or more metrics, or leave --labels out");
        }
        if pareto && !self.preference.is_empty() && self.labels != Labels::Weighted {
            refuse!("{} Pareto labels take no --preference", self.labels.name(); "add --objective linear, or --labels weighted");
        }
        if self.strategy == Strategy::Sweep && (self.options.textbook || self.objective == Some(ObjectiveKind::Linear))
        {
            refuse!("the sweep covers all preferences and has no textbook form"; "use --strategy paper with --textbook or --objective linear");
        }
        if self.options.textbook && (self.strategy == Strategy::Online || self.optimizer == Optimizer::Ensemble) {
            refuse!("the online strategy and the ensemble have no textbook form"; "use --strategy paper and one optimiser with --textbook");
        }
        if self.strategy != Strategy::Online && (self.batches.is_some() || self.no_verify) {
            refuse!("--batches and --no-verify belong to the online strategy"; "add --strategy online, or leave them out");
        }
        if self.optimizer == Optimizer::Mert
            && self.strategy != Strategy::Sweep
            && self.options.regularization.is_some()
        {
            refuse!("MERT has no penalty for --regularization to scale"; "use --optimizer expected, which climbs the same corpus metric");
        }
        Ok(())
    }

    /// The ranges, by column.
    fn column_ranges(&self, layout: &Layout) -> Result<Vec<(usize, f64, f64)>> {
        let mut ranges = std::collections::BTreeMap::new();
        for range in &self.ranges {
            ranges
                .extend(layout.columns_named(&range.feature)?.map(|column| (column, (column, range.low, range.high))));
        }
        Ok(ranges.into_values().collect())
    }

    /// The ranges that are narrow enough to draw random weights from.
    pub fn bounded_ranges(&self, layout: &Layout) -> Result<Vec<(usize, f64, f64)>> {
        Ok(self.column_ranges(layout)?.into_iter().filter(|&(_, low, high)| high - low < 1e6).collect())
    }

    pub fn constraints(&self, layout: &Layout) -> Result<Constraints> {
        let frozen: Vec<_> = self.frozen.iter().map(|name| layout.columns_named(name)).collect::<Result<_>>()?;
        let ranges = self.column_ranges(layout)?;
        Ok(Constraints {
            frozen: frozen.into_iter().flatten().collect(),
            ranges: if self.drop_in.ranges_for_starts_only { Vec::new() } else { ranges },
        })
    }

    /// In words, for the head of a log or a report.
    pub fn describe(&self, metrics: &MetricSet) -> String {
        let names: Vec<String> = (0..metrics.len()).map(|position| metrics.title(position)).collect();
        let names = match names.split_last() {
            Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
            _ => names.concat(),
        };
        let optimizer = match self.optimizer {
            Optimizer::Ranksvm => "ranking SVM",
            Optimizer::Pro => "sampled PRO",
            Optimizer::Mert => "MERT",
            Optimizer::Mira => "batch MIRA",
            Optimizer::Expected => "expected metric",
            Optimizer::Ensemble => "ensemble",
        };
        let form = if self.options.textbook { ", textbook form" } else { "" };
        let form = if self.strategy == Strategy::Online { ", online" } else { form };
        let labels = self.labels.name();
        match (self.strategy, self.is_pareto(metrics)) {
            (Strategy::Sweep, _) => format!("sweep over {names}"),
            (Strategy::Online, true) => format!("online PMO-PRO on {names} ({optimizer})"),
            (_, true) if self.optimizer.ranks_sentences() || self.optimizer == Optimizer::Ensemble => {
                format!("PMO-PRO on {names} ({optimizer}, {labels} labels{form})")
            }
            (_, true) => format!("{optimizer} on {labels} Pareto labels of {names}{form}"),
            _ if metrics.len() == 1 => format!("{optimizer} on {names}{form}"),
            _ if self.preference.is_empty() => format!("{optimizer} on the mean of {names}{form}"),
            _ => format!(
                "{optimizer} on {names} weighted {}{form}",
                crate::format::number::joined(&self.preference).replace(' ', " to ")
            ),
        }
    }
}
