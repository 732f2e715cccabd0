//! This file names a run's points for what they are, as in `best BLEU`. Programs know a point by
//! its iteration instead.

use crate::metric::{MetricSet, Preference};
use crate::run::Run;
use crate::search::{Init, Origin, Selection};

/// Gives the name of a run's start, such as `untuned` or `first-best`.
pub(super) fn start_name(run: &Run) -> &'static str {
    if run.plan.method.init == Init::Config {
        run.system.untuned_name()
    } else {
        "random start"
    }
}

/// Joins names as in `BLEU, RIBES and TER`.
pub fn list_in_words(names: &[String]) -> String {
    match names {
        [] => String::new(),
        [only] => only.clone(),
        [earlier @ .., last] => format!("{} and {last}", earlier.join(", ")),
    }
}

/// This holds what it takes to name each point of one run.
pub struct PointNames<'a> {
    run: &'a Run,
    selected: Option<usize>,
    frontier: Vec<usize>,
    /// These points are named after their shares of the metrics.
    curve: Vec<usize>,
    /// Each metric has the iteration that is best on it here.
    pub best: Vec<usize>,
}

impl<'a> PointNames<'a> {
    /// The point that is named best on a metric is the one that `--select` gives for that metric.
    pub fn of(run: &'a Run) -> Self {
        let mut best = Vec::new();
        for metric in 0..run.metrics().len() {
            let selection = Selection::best(run.metrics().only(metric));
            // A run that has no point yet has no best one.
            best.extend(run.choose_by(&selection).ok());
        }
        Self {
            curve: run.curve(),
            ..Self::in_comparison(run, best)
        }
    }

    /// A comparison has its own rule for the `best` points. It names no point after its shares,
    /// since a run may have been tuned on other metrics than the comparison's.
    pub(super) fn in_comparison(run: &'a Run, best: Vec<usize>) -> Self {
        Self {
            run,
            selected: run.selected().ok(),
            frontier: run.frontier(),
            curve: Vec::new(),
            best,
        }
    }

    /// Says what a point is, unless it is only a step on the way.
    pub fn describe(&self, iteration: usize) -> Option<String> {
        let roles = self.roles(iteration);
        if !roles.is_empty() {
            return Some(roles.join(", "));
        }
        if self.curve.contains(&iteration)
            && let Origin::Preference(shares) | Origin::Requested(shares) =
                &self.run.decodes()[iteration].origin
        {
            return Some(describe_shares(self.run.metrics(), shares));
        }
        if self.frontier.contains(&iteration) {
            return Some("trade-off".to_owned());
        }
        None
    }

    /// Gives a name that no other point of the run has, as in `best BLEU (iteration 3)`.
    pub fn with_iteration(&self, iteration: usize) -> String {
        match self.describe(iteration) {
            Some(name) => format!("{name} (iteration {iteration})"),
            None => format!("iteration {iteration}"),
        }
    }

    fn roles(&self, iteration: usize) -> Vec<String> {
        let metrics = self.run.metrics();
        let mut roles = Vec::new();
        if iteration == 0 {
            roles.push(start_name(self.run).to_owned());
        }
        if let Origin::Mbr(name) = &self.run.decodes()[iteration].origin {
            roles.push(name.clone());
        }
        if self.selected == Some(iteration) {
            roles.push("selected".to_owned());
        }
        let mut titles = Vec::new();
        for (metric, &best) in self.best.iter().enumerate() {
            if best == iteration {
                titles.push(metrics.title(metric));
            }
        }
        match titles.len() {
            0 => {}
            1 | 2 => roles.push(format!("best {}", list_in_words(&titles))),
            count => roles.push(format!("best on {count} metrics")),
        }
        roles
    }
}

/// Gives a text such as `70% BLEU, 30% RIBES`.
fn describe_shares(metrics: &MetricSet, shares: &Preference) -> String {
    let total: f64 = shares.iter().sum();
    let mut parts = Vec::new();
    for (metric, share) in shares.iter().enumerate().take(metrics.len()) {
        let percent = (100.0 * share / total).round();
        if percent > 0.0 {
            parts.push(format!("{percent}% {}", metrics.title(metric)));
        }
    }
    parts.join(", ")
}
