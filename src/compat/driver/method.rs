//! This file turns the driver's options into the run's metrics, strategy and optimiser.

use super::passed_on::{PassedOn, named_optimizers, runs_hg_mira};
use super::syntax::OwnOptions;
use crate::compat::getopt::Parsed;
use crate::compat::optimizer_options::{apply_to_mert, apply_to_mira, names};
use crate::compat::scorer_type::ScorerType;
use crate::optimizer::{MertSearch, Optimizer};
use crate::run::Settings;
use crate::search::{Method, ObjectiveKind, Strategy, WeightRange};
use crate::util::error::{Result, refuse};
use std::collections::HashMap;

/// A run goes on from this work, which the working directory holds.
#[derive(Clone, Copy)]
pub enum EarlierWork<'a> {
    Nothing,
    /// A run of pmo has begun with this method.
    OwnRun(&'a Method),
    StepsOfMoses,
}

/// Reads `--range Name:lo..hi,lo..hi,Other:lo..hi`. Each range goes to the next column of the last
/// name.
fn ranges(driver: &Parsed) -> Result<Vec<WeightRange>> {
    let mut ranges = Vec::new();
    let mut columns_used = HashMap::<&str, usize>::new();
    for list in driver.all("range") {
        let mut feature = None;
        for part in list.split(',') {
            let (name, bounds) = part.rsplit_once([':', '=']).unzip();
            feature = name.or(feature);
            let Some(feature) = feature else {
                refuse!("--range {list} names no feature", "write it as in LM0:0..1")
            };
            let column = columns_used.entry(feature).or_default();
            ranges.push(WeightRange::parse(
                &format!("{feature}_{column}"),
                bounds.unwrap_or(part),
            )?);
            *column += 1;
        }
    }
    Ok(ranges)
}

/// Chooses the optimiser where none is named. A resumed run that began with the ranking SVM goes on
/// with it.
fn default_optimizer(own: &OwnOptions, earlier: EarlierWork) -> Optimizer {
    let began_with_svm =
        matches!(earlier, EarlierWork::OwnRun(method) if method.optimizer == Optimizer::Ranksvm);
    if began_with_svm || own.method.textbook {
        Optimizer::Ranksvm
    } else {
        Optimizer::Ensemble
    }
}

fn choose_optimizer(
    driver: &Parsed,
    own: &OwnOptions,
    wants_mert: bool,
    usual: Optimizer,
    notices: &mut Vec<String>,
) -> Result<Optimizer> {
    if driver.has("promix-training") || driver.has("promix-table") {
        refuse!(
            "--promix-training is not supported",
            "give each phrase table its own features in the config, and tune them with \
             --pairwise-ranked"
        );
    }
    let mut named = named_optimizers(driver);
    let Some((name, optimizer)) = named.next() else {
        let usual = if wants_mert || own.classic {
            Optimizer::Mert
        } else {
            usual
        };
        return Ok(own.method.optimizer.unwrap_or(usual));
    };
    if own.method.optimizer.is_some_and(|other| other != optimizer) {
        refuse!(
            "--{name} and --optimizer name different optimisers",
            "keep one"
        );
    }
    for (other, _) in named {
        notices.push(format!(
            "--{other} has no effect beside --{name}, as in Moses"
        ));
    }
    Ok(optimizer)
}

fn apply_to_optimizers(
    driver: &Parsed,
    passed: &PassedOn,
    method: &mut Method,
    notices: &mut Vec<String>,
) -> Result<()> {
    let runs_mert = method.optimizer == Optimizer::Mert || method.drop_in.refine_with_mert;
    let options = &mut method.options.mert;
    options.restarts = driver
        .number("random-restarts", 0..=100_000)?
        .unwrap_or(options.restarts);
    options.random_directions = driver
        .number("number-of-random-directions", 0..=100_000)?
        .unwrap_or(0);
    options.search = if driver.has("random-directions") {
        MertSearch::RandomDirections
    } else {
        MertSearch::Axes
    };
    apply_to_mert(&passed.mert, options)?;
    apply_to_mira(&passed.mira, &mut method.options.mira)?;
    let seeds = [
        passed.mert.seed("rseed")?,
        passed.pro.seed("random-seed")?,
        passed.mira.seed("random-seed")?,
    ];
    method.seed = seeds.into_iter().flatten().last().unwrap_or(method.seed);
    method.drop_in.historic_starts = driver.has("historic-bests") && runs_mert;
    method.drop_in.window = driver
        .number("prev-aggregate-nbestlist", -1..=i64::MAX)?
        .and_then(|lists| usize::try_from(lists).ok());
    method.drop_in.interpolation = driver
        .number("historic-interpolation", 0.0..=1.0)?
        .filter(|&share| share > 0.0);
    method.ranges = ranges(driver)?;
    method.drop_in.ranges_for_starts_only = runs_mert && !passed.mert.has("positive");
    if let Some(list) = passed.mert.text("positive") {
        method.ranges.extend(names(list).map(|name| WeightRange {
            feature: name.to_owned(),
            low: 1e-6,
            high: 1e30,
        }));
    }
    if driver.has("range") && !method.drop_in.ranges_for_starts_only {
        notices.push("--range bounds the weights themselves here".to_owned());
    }
    if passed.mira.has("streaming-out") {
        notices.push(
            "--streaming-out has no effect here; `pmo kbmira` prints the weights after each \
             sentence"
                .to_owned(),
        );
    }
    let has_own_settings =
        |parsed: &Parsed| parsed.given.iter().any(|(name, _)| name != "random-seed");
    for (name, parsed, user) in [
        ("proargs", &passed.pro, Optimizer::Pro),
        ("batch-mira-args", &passed.mira, Optimizer::Mira),
    ] {
        if has_own_settings(parsed) && method.optimizer != user {
            notices.push(format!(
                "--{name} has no effect without its optimiser, as in Moses"
            ));
        }
    }
    Ok(())
}

/// Finds a given option that needs every iteration to decode the whole development set.
fn whole_set_option(driver: &Parsed) -> Option<&'static str> {
    let whole_set_only = [
        "prev-aggregate-nbestlist",
        "historic-interpolation",
        "historic-bests",
        "pro-starting-point",
        "spe-symal",
        "skip-decoder",
    ];
    whole_set_only.into_iter().find(|name| driver.has(name))
}

/// Chooses between the default of `pmo tune` and Moses' iterations. `wants_mert` says that the
/// options or the metric call for MERT.
fn choose_strategy(
    driver: &Parsed,
    own: &OwnOptions,
    wants_mert: bool,
    earlier: EarlierWork,
    notices: &mut Vec<String>,
) -> Strategy {
    if let Some(strategy) = own.method.implied_strategy() {
        return strategy;
    }
    if let EarlierWork::OwnRun(stored) = earlier {
        return stored.strategy;
    }
    if own.classic || wants_mert || named_optimizers(driver).next().is_some() {
        return Strategy::Paper;
    }
    if let Some(name) = whole_set_option(driver) {
        notices.push(format!(
            "every iteration decodes the whole set, as --{name} needs"
        ));
        return Strategy::Paper;
    }
    if matches!(earlier, EarlierWork::StepsOfMoses) {
        notices.push("every iteration decodes the whole set, as the earlier ones did".to_owned());
        return Strategy::Paper;
    }
    Strategy::Online
}

/// Refuses the options that the online strategy cannot follow.
fn check_suits_batches(driver: &Parsed, is_resumed: bool, notices: &mut Vec<String>) -> Result<()> {
    match whole_set_option(driver) {
        // EMS users add this option to resume a step whose decoder had finished.
        Some("skip-decoder") if is_resumed => notices.push(
            "--skip-decoder has no effect: a resumed run keeps whatever was decoded".to_owned(),
        ),
        Some(name) => refuse!(
            "--{name} needs iterations over the whole set, and the online strategy decodes batches",
            "leave it out, or start afresh with --strategy paper"
        ),
        None => {}
    }
    Ok(())
}

/// Fills in the scoring and the method. Returns the scorer whose statistics go into `scores.dat`,
/// which is the one that is named, or else BLEU, which Moses' programs can read. With `--metrics`
/// there is no such scorer.
pub fn apply(
    driver: &Parsed,
    passed: &PassedOn,
    own: &OwnOptions,
    earlier: EarlierWork,
    settings: &mut Settings,
    notices: &mut Vec<String>,
) -> Result<Option<ScorerType>> {
    let named = passed.common("sctype")?;
    let own_metrics = own.scoring.metrics.is_some();
    if named.is_some() && own_metrics {
        refuse!("both --sctype and --metrics name the metric", "keep one");
    }
    let mut scorer = ScorerType::new(named.unwrap_or("BLEU"), &passed.scorer_config(driver)?)?;
    scorer.factors = passed.extractor.text("factors").map(str::to_owned);
    scorer.filter = passed.extractor.text("filter").map(str::to_owned);
    if let Some(source) = &settings.source {
        scorer.assume_source(source);
    }
    let mert_option = passed.mert_option(driver, &scorer)?;
    let method = &mut settings.method;
    // A sentence's own F-score of corrections says little, so M2 needs an optimiser of the corpus
    // score.
    let wants_mert = mert_option.is_some() || scorer.name().contains("M2");
    method.strategy = choose_strategy(driver, own, wants_mert, earlier, notices);
    let usual = default_optimizer(own, earlier);
    method.options.textbook = own.classic;
    method.optimizer = choose_optimizer(driver, own, wants_mert, usual, notices)?;
    method.drop_in.refine_with_mert =
        driver.has("pro-starting-point") && !driver.has("pairwise-ranked");
    match mert_option {
        Some(name) if method.optimizer == Optimizer::Mert && !own.classic => notices.push(format!(
            "--{name} belongs to MERT, so MERT is the optimiser"
        )),
        Some(name) if method.optimizer != Optimizer::Mert && !method.drop_in.refine_with_mert => {
            notices.push(format!("--{name} has no effect without MERT, as in Moses"))
        }
        _ => {}
    }
    apply_to_optimizers(driver, passed, method, notices)?;
    // Moses' hypergraph MIRA learns from the latest decode alone.
    if own.classic && runs_hg_mira(driver) && !driver.has("prev-aggregate-nbestlist") {
        method.drop_in.window = if method.strategy == Strategy::Online {
            None
        } else {
            Some(0)
        };
    }
    method.options.mert.smoothing = scorer.smoothing()?;
    method.preference = scorer.preference()?;
    if own.classic || !method.preference.is_empty() {
        method.objective = Some(ObjectiveKind::Linear);
    }
    let pads_bleu = method.optimizer == Optimizer::Pro && passed.pro.has("smooth-brevity-penalty");
    if own_metrics && (pads_bleu || scorer.has_metric_settings()) {
        refuse!(
            "Moses' metric settings do not reach the metrics of --metrics",
            "write them there, as in --metrics bleu:reflen=shortest,ribes"
        );
    }
    settings.scoring = scorer.scoring(pads_bleu)?;
    if named.is_none() && !own.classic {
        settings.scoring.metrics += ",ribes";
    }
    own.scoring.apply(settings)?;
    own.judges.apply(settings);
    own.method.apply(&mut settings.method)?;
    own.method
        .check_used_by(|optimizer| optimizer == settings.method.optimizer)?;
    if settings.method.strategy == Strategy::Online {
        let is_resumed = matches!(earlier, EarlierWork::OwnRun(_));
        check_suits_batches(driver, is_resumed, notices)?;
    }
    Ok(if own_metrics { None } else { Some(scorer) })
}
