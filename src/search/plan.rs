//! A plan says what the search is to do. It is parsed once from a run's settings.

use super::forecast::{DEFAULT_FOLDS, Forecast};
use super::method::{Method, Strategy};
use super::selection::Selection;
use super::stop::Stop;
use crate::metric::{Gains, MetricSet, Scoring};
use crate::util::error::{Result, refuse};

pub struct SearchPlan {
    pub metrics: MetricSet,
    pub method: Method,
    pub stop: Stop,
    /// The run may decode at most this much, counted in decodes of the whole set.
    pub budget: usize,
    /// The forecast uses this many folds. With fewer than two there is no forecast.
    pub folds: usize,
    pub selection: Selection,
    /// This is true if the user typed the selection. Otherwise the forecast recommends the result.
    pub user_has_selected: bool,
}

impl SearchPlan {
    /// `select` is the selection as the user typed it, and is empty if there is none.
    pub fn new(scoring: &Scoring, method: &Method, stop: &Stop, select: &str) -> Result<Self> {
        let metrics = MetricSet::new(scoring)?;
        let typed = Selection::parse(select, &metrics)?;
        let user_has_selected = typed.is_some();
        let selection = typed.unwrap_or_else(|| Selection::best(method.main_preference(&metrics)));
        let budget = stop.decodes.unwrap_or(method.strategy.default_decodes());
        Ok(Self {
            metrics,
            method: method.clone(),
            stop: stop.clone(),
            budget,
            folds: DEFAULT_FOLDS,
            selection,
            user_has_selected,
        })
    }

    /// Refuses a plan that makes no sense to run. A stored run is opened without this check.
    pub fn check(&self) -> Result<()> {
        self.method.check(&self.metrics)?;
        if let Selection::Iteration(iteration) = self.selection
            && iteration >= self.budget
            && !self.method.no_verify
        {
            refuse!(
                format!(
                    "--select names iteration {iteration}, which {} decodes do not reach",
                    self.budget
                ),
                "iterations count from 0; choose an earlier one, or raise --decodes"
            )
        }
        Ok(())
    }

    /// Returns the iteration that is the run's result. If the run stopped short of the iteration
    /// that the user named, its last one stands in.
    pub fn choose(&self, gains: &[Gains], forecast: Option<&Forecast>) -> Result<usize> {
        if let Some(forecast) = forecast
            && !self.user_has_selected
        {
            return Ok(forecast.recommended);
        }
        match &self.selection {
            Selection::Iteration(iteration) if *iteration >= gains.len() => {
                Selection::Last.choose(gains)
            }
            selection => self.choose_by(selection, gains, forecast),
        }
    }

    /// Returns the iteration that a selection names, which need not be the run's own selection.
    pub fn choose_by(
        &self,
        selection: &Selection,
        gains: &[Gains],
        forecast: Option<&Forecast>,
    ) -> Result<usize> {
        match (self.method.strategy, forecast) {
            (Strategy::Online, Some(forecast)) => {
                let expected_gains = |iteration: usize| {
                    Some(self.metrics.gains(&forecast.of_point(iteration)?.scores))
                };
                let expected: Vec<Option<Gains>> = (0..gains.len()).map(expected_gains).collect();
                selection.choose_with_forecast(gains, &expected)
            }
            // The classic loop is a baseline, so its decodes alone decide.
            _ => selection.choose(gains),
        }
    }

    pub fn describe(&self) -> String {
        self.method.describe(&self.metrics)
    }
}
