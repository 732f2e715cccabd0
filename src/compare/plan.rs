//! Which runs a comparison consists of.

use crate::metric::MetricSet;
use crate::optimizer::Optimizer::{self, Ensemble, Expected, Mert, Mira, Pro, Ranksvm};
use crate::run::Settings;
use crate::search::ObjectiveKind::{self, Linear, Pareto};
use crate::search::{Init, Strategy, parse_preference};
use crate::util::error::{Result, refuse};
use crate::util::names::{Choice, suggest};

/// With no objective the name is a strategy's. Linear methods tune the first metric, or the
/// preference after their name.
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

const PAPER_PREFERENCES: [&str; 5] = ["0:1", "0.3:0.7", "0.5:0.5", "0.7:0.3", "1:0"];

pub struct Planned {
    pub method: String,
    /// From 1.
    pub number: usize,
    pub settings: Settings,
}

/// Run 1 starts from the config; later runs start from random weights that all methods share.
fn settings_for(base: &Settings, method: &str, number: usize) -> Result<Settings> {
    let (name, shares) = method
        .split_once(':')
        .map_or((method, None), |(name, shares)| (name, Some(shares)));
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
    let mut settings = base.clone();
    let metrics = MetricSet::new(&base.scoring)?;
    let chosen = &mut settings.method;
    chosen.optimizer = optimizer;
    chosen.objective = objective;
    chosen.strategy = Strategy::ALL
        .iter()
        .copied()
        .find(|strategy| strategy.name() == name)
        .unwrap_or(Strategy::Paper);
    chosen.options.textbook &= objective.is_some() && optimizer != Ensemble;
    if chosen.strategy != Strategy::Online {
        chosen.batches = None;
        chosen.no_verify = false;
    }
    chosen.options.regularization.take_if(|_| optimizer == Mert);
    chosen.seed = chosen.seed.wrapping_add(number as u64 - 1);
    chosen.init = if number == 1 {
        chosen.init
    } else {
        Init::Random
    };
    if let Some(shares) = shares {
        chosen.preference = parse_preference(&shares.replace(':', ","))?;
    }
    if objective == Some(Linear) {
        chosen.labels = Default::default();
        if chosen.preference.is_empty() {
            chosen.preference = metrics.only(0);
        }
    } else if shares.is_none() && chosen.labels != crate::objective::Labels::Weighted {
        chosen.preference.0.clear();
    }
    // A comparison shows no forecast, and only the online strategy chooses its result by one.
    settings.folds = if settings.method.strategy == Strategy::Online {
        None
    } else {
        Some(0)
    };
    settings.plan()?.check()?;
    Ok(settings)
}

/// The methods where none are named.
pub fn default_methods() -> [String; 3] {
    ["online", "pmo-pro", "pro"].map(String::from)
}

/// Round by round, so that an unfinished comparison is still a fair one.
pub fn plan(base: &Settings, methods: &[String], runs: usize) -> Result<Vec<Planned>> {
    let methods: indexmap::IndexSet<String> = methods
        .iter()
        .map(|method| method.trim().to_lowercase())
        .collect();
    let planned = |number, method: &String| {
        Ok(Planned {
            method: method.clone(),
            number,
            settings: settings_for(base, method, number)?,
        })
    };
    (1..=runs)
        .flat_map(|number| methods.iter().map(move |method| planned(number, method)))
        .collect()
}

/// Duh et al.'s experiment: five runs of PMO-PRO, and one of the linear combination at each of five
/// preferences. Both runs of a pair select their point by that preference, so that paired tests
/// compare like with like.
pub fn paper_protocol(base: &Settings) -> Result<Vec<Planned>> {
    let count = MetricSet::new(&base.scoring)?.len();
    if count != 2 {
        refuse!(
            "the paper's protocol takes two metrics, not {count}",
            "name two, as in --metrics bleu,ribes"
        );
    }
    let mut base = base.clone();
    base.method.options.textbook = true;
    let arms = |(shares, number): (&str, usize)| {
        let mut base = base.clone();
        if base.select.is_empty() {
            base.select = shares.replace(':', ",");
        }
        [
            ("pmo-pro", "pmo-pro".to_owned()),
            ("linear", format!("ranksvm:{shares}")),
        ]
        .map(|(arm, method)| {
            Ok(Planned {
                method: arm.to_owned(),
                number,
                settings: settings_for(&base, &method, number)?,
            })
        })
    };
    PAPER_PREFERENCES
        .into_iter()
        .zip(1..)
        .flat_map(arms)
        .collect()
}
