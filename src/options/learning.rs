//! These options decide how weights are learned, and when to stop.

use super::values::{choice, positive, set, set_some, share};
use crate::metric::MetricSet;
use crate::objective::Labels;
use crate::optimizer::Optimizer;
use crate::run::Settings;
use crate::search::{Init, Method, ObjectiveKind, Strategy, WeightRange, parse_preference};
use crate::util::error::{Result, refuse};
use clap::builder::{PossibleValue, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Arg, Args, Command};
use std::ffi::OsStr;

/// This parses a strategy's name. For `sweep`, which has been removed, its error says what to use
/// instead.
#[derive(Clone)]
struct StrategyParser;

impl TypedValueParser for StrategyParser {
    type Value = Strategy;

    fn parse_ref(
        &self,
        command: &Command,
        option: Option<&Arg>,
        typed: &OsStr,
    ) -> std::result::Result<Strategy, clap::Error> {
        if typed.eq_ignore_ascii_case("sweep") {
            let message = "there is no strategy `sweep`\n  remedy: leave out --strategy, since \
                           the default finds the frontier with half the decoding; a stored sweep \
                           goes on under the default too\n";
            return Err(clap::Error::raw(ErrorKind::InvalidValue, message).with_cmd(command));
        }
        choice::<Strategy>().parse_ref(command, option, typed)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        let values: Vec<PossibleValue> = choice::<Strategy>().possible_values()?.collect();
        Some(Box::new(values.into_iter()))
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "Method")]
pub struct MethodOptions {
    /// How decodes are spent [default: online; paper if any of the next five options is given]
    #[arg(long, ignore_case = true, value_parser = StrategyParser)]
    pub strategy: Option<Strategy>,
    /// How weights are fitted [default: ensemble; paper: ranksvm]
    #[arg(long, alias = "optimiser", ignore_case = true, value_parser = choice::<Optimizer>())]
    pub optimizer: Option<Optimizer>,
    /// What is fitted [default: pareto for two or more metrics]
    #[arg(long, ignore_case = true, value_parser = choice::<ObjectiveKind>())]
    pub objective: Option<ObjectiveKind>,
    /// The kind of Pareto labels [default: soft]
    #[arg(long, ignore_case = true, value_parser = choice::<Labels>())]
    pub labels: Option<Labels>,
    /// Each metric's share, for --objective linear and --labels weighted: `0.7,0.3`
    #[arg(long, value_name = "SHARES")]
    pub preference: Option<String>,
    /// The methods as published, without the length correction and the outlier filter
    #[arg(long)]
    pub textbook: bool,
    /// Online: the parts that the sentences are decoded in; each loads the models again [default:
    /// 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    batches: Option<u16>,
    /// Online: spend every decode on batches, so that even the start and the result are estimates
    #[arg(long)]
    no_verify: bool,
    /// The share of the hypotheses that an external metric scores for the fits; 1 scores all
    /// [default: 0.1]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    score_share: Option<f64>,
    /// The starting weights; random ones come from the seed [default: config]
    #[arg(long, ignore_case = true, value_parser = choice::<Init>())]
    pub init: Option<Init>,
    /// Decides every random choice [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Dense features, or single columns, that keep their weights: `LM0,TranslationModel0_2`
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    freeze: Vec<String>,
    /// Keep a dense weight within bounds: `LM0=0..1`, `Distortion0=0..`
    #[arg(long, value_name = "NAME=LOW..HIGH", value_delimiter = ',')]
    range: Vec<String>,
    /// Multiply the usual penalty on large weights [default: 1]
    #[arg(long, alias = "regularisation", value_name = "FACTOR", value_parser = positive)]
    regularization: Option<f64>,
    /// MERT's random starting points [default: 20]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16))]
    restarts: Option<u16>,
    /// MERT's random directions in each round [default: 0]
    #[arg(long, value_name = "N")]
    directions: Option<u16>,
    /// MIRA's passes over the pool [default: 60]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    epochs: Option<u16>,
}

impl MethodOptions {
    /// Returns the strategy that the options name or imply.
    pub fn implied_strategy(&self) -> Option<Strategy> {
        if self.strategy.is_some() {
            self.strategy
        } else if self.batches.is_some() || self.no_verify {
            Some(Strategy::Online)
        } else if self.names_a_method() {
            Some(Strategy::Paper)
        } else {
            None
        }
    }

    /// Tells whether an option asks for a particular method of fitting, which only `--strategy
    /// paper` runs.
    fn names_a_method(&self) -> bool {
        self.optimizer.is_some()
            || self.objective.is_some()
            || self.labels.is_some()
            || self.preference.is_some()
            || self.textbook
    }

    pub fn apply(&self, method: &mut Method) -> Result<()> {
        if let Some(strategy) = self.strategy
            && strategy != method.strategy
        {
            method.use_strategy(strategy);
        }
        set_some(&mut method.batches, &self.batches.map(usize::from));
        method.no_verify |= self.no_verify;
        set_some(&mut method.score_share, &self.score_share);
        set(&mut method.optimizer, &self.optimizer);
        set_some(&mut method.objective, &self.objective);
        set(&mut method.labels, &self.labels);
        if let Some(typed) = &self.preference {
            method.preference = parse_preference(typed)?;
        }
        set(&mut method.init, &self.init);
        set(&mut method.seed, &self.seed);
        if !self.freeze.is_empty() {
            method.frozen.clone_from(&self.freeze);
        }
        if !self.range.is_empty() {
            let parse = |typed: &String| {
                let (feature, bounds) = typed.rsplit_once(['=', ':']).unwrap_or((typed, ""));
                WeightRange::parse(feature, bounds)
            };
            method.ranges = self.range.iter().map(parse).collect::<Result<_>>()?;
        }
        let options = &mut method.options;
        options.textbook |= self.textbook;
        set_some(&mut options.regularization, &self.regularization);
        set(&mut options.mert.restarts, &self.restarts.map(usize::from));
        set(
            &mut options.mert.random_directions,
            &self.directions.map(usize::from),
        );
        set(&mut options.mira.epochs, &self.epochs.map(usize::from));
        Ok(())
    }

    /// Names the options that none of the run's metrics heeds.
    pub fn warn_of_unused(&self, metrics: &MetricSet) {
        if self.score_share.is_some() && !metrics.has_costly() {
            log::warn!("--score-share has no effect unless an external metric is tuned on");
        }
    }

    /// Refuses the settings of an optimiser that is not among those to run.
    pub fn check_used_by(&self, runs: impl Fn(Optimizer) -> bool) -> Result<()> {
        if (self.restarts.is_some() || self.directions.is_some()) && !runs(Optimizer::Mert) {
            refuse!(
                "--restarts and --directions belong to MERT",
                "add --optimizer mert, or leave them out"
            );
        }
        if self.epochs.is_some() && !runs(Optimizer::Mira) {
            refuse!(
                "--epochs belongs to MIRA",
                "add --optimizer mira, or leave it out"
            );
        }
        Ok(())
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "Stopping and choosing")]
pub struct StopOptions {
    /// The most work, in decodes of the whole set, that of the start among them [default: 4; paper:
    /// 21]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    decodes: Option<u32>,
    /// The same as --decodes N+1; under --strategy paper, the most fits
    #[arg(long, value_name = "N", conflicts_with = "decodes")]
    iterations: Option<u32>,
    /// Start no decode that would end after this many hours of work
    #[arg(long, value_name = "HOURS", value_parser = positive)]
    hours: Option<f64>,
    /// Stop learning when this many batches in a row gain nothing (paper: decodes that leave the
    /// frontier as it was); 0 never does [default: 6]
    #[arg(long, value_name = "N")]
    pub patience: Option<usize>,
    /// The point to keep: `ribes`, `0.7,0.3`, `ribes within 0.3 bleu`, `ribes with no loss of bleu
    /// or chrf`, an iteration, `last` [default: the best on the other metrics within 0.1 of the
    /// first; paper: the first metric]
    #[arg(long, value_name = "CHOICE")]
    pub select: Option<String>,
}

impl StopOptions {
    pub fn has_budget(&self) -> bool {
        self.decodes.is_some() || self.iterations.is_some()
    }

    pub fn apply(&self, settings: &mut Settings) {
        let decodes = self.decodes.map(|decodes| decodes as usize);
        // The start is decoded too, before the first fit.
        let decodes = decodes.or(self.iterations.map(|fits| fits as usize + 1));
        set_some(&mut settings.stop.decodes, &decodes);
        set_some(&mut settings.stop.hours, &self.hours);
        set(&mut settings.stop.patience, &self.patience);
        set(&mut settings.select, &self.select);
    }
}
