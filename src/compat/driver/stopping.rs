//! This file turns the driver's options into the run's budget and its rules for stopping.

use super::syntax::OwnOptions;
use crate::compat::getopt::Parsed;
use crate::run::Settings;
use crate::search::Strategy;
use crate::util::error::Result;

/// This many iterations stand for "no limit".
const ENDLESS: usize = 1_000_000;
/// Moses' driver stops after this many iterations.
const DEFAULT_FITS: usize = 25;

/// Gives the budget of the online strategy. `fits` is the user's `--maximum-iterations`, and 0
/// means that there is no limit.
fn online_budget(
    fits: usize,
    own: &OwnOptions,
    stored: Option<&Settings>,
    notices: &mut Vec<String>,
) -> usize {
    let stored_budget = stored.and_then(|stored| stored.stop.decodes).unwrap_or(0);
    let usual = stored_budget.max(Strategy::Online.default_decodes());
    if fits == 0 {
        return usual;
    }
    // A user's limit was chosen for Moses' iterations, so it only lowers the budget, unless it is
    // given together with the strategy.
    if fits < usual || own.method.implied_strategy().is_some() {
        return fits + 1;
    }
    if !own.stop.has_budget() {
        notices.push(format!(
            "this method stops after {usual} passes, within --maximum-iterations {fits}; --decodes \
             gives it more"
        ));
    }
    usual
}

/// `stored` has the settings of the run that is resumed, if there is one.
pub fn apply(
    parsed: &Parsed,
    own: &OwnOptions,
    stored: Option<&Settings>,
    settings: &mut Settings,
    notices: &mut Vec<String>,
) -> Result<()> {
    let fits = parsed.number("maximum-iterations", 0..=ENDLESS)?;
    let strategy = settings.method.strategy;
    // The starting weights are decoded too, so there is one more decode than there are fits.
    settings.stop.decodes = Some(match (strategy, fits) {
        (Strategy::Online, fits) => online_budget(fits.unwrap_or(0), own, stored, notices),
        (Strategy::Paper, Some(0)) => ENDLESS,
        (Strategy::Paper, fits) => fits.unwrap_or(DEFAULT_FITS) + 1,
    });
    // A user who gives --patience has chosen another rule, and a stored run keeps its own.
    settings.stop.within_noise = strategy == Strategy::Paper
        && !settings.method.options.textbook
        && own.stop.patience.is_none()
        && stored.is_none_or(|stored| stored.stop.within_noise);
    if own.classic {
        settings.stop.patience = 0;
    }
    if own.classic && !parsed.has("return-best-dev") {
        settings.select = "last".to_owned();
    }
    if strategy == Strategy::Online && parsed.has("return-best-dev") {
        notices.push(
            "--return-best-dev is not needed: the forecast chooses among all points, the start \
             included"
                .to_owned(),
        );
    }
    own.stop.apply(settings);
    Ok(())
}
