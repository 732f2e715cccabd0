//! This file lists the methods that can be compared, and plans a comparison's runs of them.

use super::comparison::ListedRun;
use super::migrate;
use crate::metric::MetricSet;
use crate::objective::Labels;
use crate::optimizer::Optimizer::{self, Ensemble, Expected, Mert, Mira, Pro, Ranksvm};
use crate::run::Settings;
use crate::search::ObjectiveKind::{self, Linear, Pareto};
use crate::search::{Init, Strategy, parse_preference};
use crate::util::error::{Result, refuse};
use crate::util::names::suggest;
use indexmap::IndexSet;
use std::path::Path;

/// A method with no objective is the online strategy, and the others are the classic loop. A linear
/// method tunes the first metric, or the preference that follows its name.
const METHODS: [(&str, Optimizer, Option<ObjectiveKind>); 12] = [
    ("online", Ensemble, None),
    ("pmo-pro", Ranksvm, Some(Pareto)),
    ("pmo-sampled", Pro, Some(Pareto)),
    ("pmo-mert", Mert, Some(Pareto)),
    ("pmo-mira", Mira, Some(Pareto)),
    ("pmo-expected", Expected, Some(Pareto)),
    ("ranksvm", Ranksvm, Some(Linear)),
    ("pro", Pro, Some(Linear)),
    ("mert", Mert, Some(Linear)),
    ("mira", Mira, Some(Linear)),
    ("expected", Expected, Some(Linear)),
    ("ensemble", Ensemble, Some(Linear)),
];

const DEFAULT_METHODS: [&str; 3] = ["online", "pmo-pro", "pro"];

const PAPER_PREFERENCES: [&str; 5] = ["0:1", "0.3:0.7", "0.5:0.5", "0.7:0.3", "1:0"];

/// A planned run is one that the comparison is to make itself.
pub struct PlannedRun {
    pub method: String,
    /// The runs of each method are numbered from 1.
    pub number: usize,
    pub settings: Settings,
}

impl PlannedRun {
    pub(super) fn entry(&self) -> ListedRun {
        ListedRun::own(&self.method, self.number)
    }
}

/// Plans this many runs of each method, for the comparison in `folder`. They go round by round, so
/// that an unfinished comparison is still a fair one.
pub fn plan_methods(
    folder: &Path,
    base: &Settings,
    methods: &[String],
    runs: usize,
) -> Result<Vec<PlannedRun>> {
    let methods: IndexSet<String> = methods
        .iter()
        .map(|method| method.trim().to_lowercase())
        .collect();
    let mut planned = Vec::new();
    for number in 1..=runs {
        for method in &methods {
            planned.push(PlannedRun {
                method: method.clone(),
                number,
                settings: settings_for(base, &migrate::present_method(folder, method), number)?,
            });
        }
    }
    Ok(planned)
}

/// Plans the runs of a command that names no method and no finished run.
pub fn plan_default_methods(
    folder: &Path,
    base: &Settings,
    runs: usize,
) -> Result<Vec<PlannedRun>> {
    let methods = migrate::default_methods(folder, DEFAULT_METHODS);
    plan_methods(folder, base, &methods, runs)
}

/// Plans the experiment of Duh et al.: five runs of PMO-PRO, and one of the linear combination at
/// each of five preferences. Both runs of a pair select their point by that preference, so that
/// paired tests compare like with like.
pub fn paper_protocol(base: &Settings) -> Result<Vec<PlannedRun>> {
    let count = MetricSet::new(&base.scoring)?.len();
    if count != 2 {
        refuse!(
            "the paper's protocol takes two metrics, not {count}",
            "name two, as in --metrics bleu,ribes"
        );
    }
    let mut planned = Vec::new();
    for (shares, number) in PAPER_PREFERENCES.into_iter().zip(1..) {
        let mut base = base.clone();
        base.method.options.textbook = true;
        if base.select.is_empty() {
            base.select = shares.replace(':', ",");
        }
        planned.push(PlannedRun {
            method: "pmo-pro".to_owned(),
            number,
            settings: settings_for(&base, "pmo-pro", number)?,
        });
        planned.push(PlannedRun {
            method: "linear".to_owned(),
            number,
            settings: settings_for(&base, &format!("ranksvm:{shares}"), number)?,
        });
    }
    Ok(planned)
}

fn look_up(name: &str) -> Result<(Optimizer, Option<ObjectiveKind>)> {
    if name == "sweep" {
        refuse!(
            "there is no method `sweep`",
            "use `online`, which finds the frontier with half the decoding"
        );
    }
    let Some(&(_, optimizer, objective)) = METHODS.iter().find(|known| known.0 == name) else {
        refuse!(
            "there is no method `{name}`",
            format!("{}", suggest(name, METHODS.map(|known| known.0)))
        )
    };
    Ok((optimizer, objective))
}

/// Gives the settings of one run of a method, which is typed as `NAME` or `NAME:SHARE:SHARE...`.
/// An option of `base` that the method has no use for is dropped.
fn settings_for(base: &Settings, typed: &str, number: usize) -> Result<Settings> {
    let (name, shares) = match typed.split_once(':') {
        Some((name, shares)) => (name, Some(shares)),
        None => (typed, None),
    };
    let (optimizer, objective) = look_up(name)?;
    let metrics = MetricSet::new(&base.scoring)?;
    let mut settings = base.clone();
    let method = &mut settings.method;
    method.optimizer = optimizer;
    method.objective = objective;
    if objective.is_none() {
        method.strategy = Strategy::Online;
        settings.folds = None;
    } else {
        method.strategy = Strategy::Paper;
        method.batches = None;
        method.no_verify = false;
        // A comparison shows no forecast, and only the online strategy chooses its result by one.
        settings.folds = Some(0);
    }
    if optimizer == Ensemble {
        method.options.textbook = false;
    }
    if optimizer == Mert {
        method.options.regularization = None;
    }

    // Run 1 starts from the config. Later runs start from random weights that all methods share.
    method.seed = method.seed.wrapping_add(number as u64 - 1);
    if number > 1 {
        method.init = Init::Random;
    }

    if let Some(shares) = shares {
        method.preference = parse_preference(&shares.replace(':', ","))?;
    }
    if objective == Some(Linear) {
        method.labels = Labels::default();
        if method.preference.is_empty() {
            method.preference = metrics.only(0);
        }
    } else if shares.is_none() && method.labels != Labels::Weighted {
        method.preference.0.clear();
    }
    settings.search_plan()?.check()?;
    Ok(settings)
}
