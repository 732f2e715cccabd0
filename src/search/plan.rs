//! What a run is to do, parsed from its settings once.

use super::{Forecast, Method, Selection, Stop};
use crate::metric::{MetricSet, Scoring};
use crate::util::error::{Result, refuse};

pub struct Plan {
    pub metrics: MetricSet,
    pub method: Method,
    pub stop: Stop,
    /// In decodes of the whole set.
    pub budget: usize,
    pub selection: Selection,
    /// If the user has not, a forecast may overrule it.
    pub user_has_selected: bool,
}

impl Plan {
    pub fn new(scoring: &Scoring, method: &Method, stop: &Stop, select: &str) -> Result<Self> {
        let metrics = MetricSet::new(scoring)?;
        let typed = Selection::parse(select, &metrics)?;
        let user_has_selected = typed.is_some();
        let selection = typed.unwrap_or_else(|| Selection::best(method.main_preference(&metrics)));
        let budget = stop.decodes.unwrap_or(method.strategy.usual_decodes());
        Ok(Self { metrics, method: method.clone(), stop: stop.clone(), budget, selection, user_has_selected })
    }

    /// Refuses what makes no sense to run. A stored run opens without this.
    pub fn check(&self) -> Result<()> {
        self.method.check(&self.metrics)?;
        match self.selection {
            Selection::Iteration(iteration) if iteration >= self.budget && !self.method.no_verify => {
                refuse!("--select names iteration {iteration}, which {} decodes do not reach", self.budget; "iterations count from 0; choose an earlier one, or raise --decodes")
            }
            _ => Ok(()),
        }
    }

    /// The result among these points. The last stands in for an iteration that the run stopped short of.
    pub fn choose(&self, gains: &[Vec<f64>], forecast: Option<&Forecast>) -> Result<usize> {
        match &self.selection {
            Selection::Iteration(iteration) if *iteration >= gains.len() => Selection::Last.choose(gains),
            selection => selection.choose_by(gains, forecast, &self.metrics),
        }
    }

    pub fn describe(&self) -> String {
        self.method.describe(&self.metrics)
    }
}
