//! A plan says what the search is to do. It is parsed once from a run's settings.

use super::forecast::{DEFAULT_FOLDS, Forecast};
use super::method::{Method, Strategy};
use super::selection::{Comparand, Selection};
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

fn default_selection(method: &Method, metrics: &MetricSet) -> Selection {
    if method.strategy == Strategy::Online && method.is_pareto(metrics) {
        Selection::first_then_others(metrics)
    } else {
        Selection::best(method.main_preference(metrics))
    }
}

impl SearchPlan {
    /// `select` is the selection as the user typed it, and is empty if there is none.
    pub fn new(scoring: &Scoring, method: &Method, stop: &Stop, select: &str) -> Result<Self> {
        let metrics = MetricSet::new(scoring)?;
        let typed = Selection::parse(select, &metrics)?;
        let user_has_selected = typed.is_some();
        let selection = typed.unwrap_or_else(|| default_selection(method, &metrics));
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
            && self.method.strategy == Strategy::Paper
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

    /// Returns the iteration that a selection names, which need not be the run's own selection. The
    /// online strategy goes by the forecast, among the points that have one. The classic loop is a
    /// baseline, so its decodes alone decide.
    pub fn choose_by(
        &self,
        selection: &Selection,
        gains: &[Gains],
        forecast: Option<&Forecast>,
    ) -> Result<usize> {
        if !self.goes_by_forecast(selection, forecast) {
            return selection.choose(gains);
        }
        let (iterations, expected_gains) = self.expected_gains(forecast);
        Ok(iterations[selection.choose(&expected_gains)?])
    }

    /// Tells whether the forecast decides this selection, and not the scores on the development
    /// set.
    pub fn goes_by_forecast(&self, selection: &Selection, forecast: Option<&Forecast>) -> bool {
        let (iterations, _) = self.expected_gains(forecast);
        let has_tuned_forecast = iterations.len() > 1;
        self.method.strategy == Strategy::Online && has_tuned_forecast && selection.goal().is_some()
    }

    /// Returns the points from which a selection's constraints measure their losses. There are none
    /// unless the forecast decides.
    pub fn comparands(&self, selection: &Selection, forecast: Option<&Forecast>) -> Vec<Comparand> {
        if !self.goes_by_forecast(selection, forecast) {
            return Vec::new();
        }
        let (iterations, expected_gains) = self.expected_gains(forecast);
        let mut comparands = selection.comparands(&expected_gains);
        for comparand in &mut comparands {
            comparand.iteration = iterations[comparand.iteration];
        }
        comparands
    }

    /// Returns the iterations that have a forecast, and the gains that they are expected to have.
    fn expected_gains(&self, forecast: Option<&Forecast>) -> (Vec<usize>, Vec<Gains>) {
        let mut iterations = Vec::new();
        let mut gains = Vec::new();
        let points = forecast.map_or(&[][..], |forecast| &forecast.points);
        for (iteration, expected) in points.iter().enumerate() {
            if let Some(expected) = expected {
                iterations.push(iteration);
                gains.push(self.metrics.gains(&expected.scores));
            }
        }
        (iterations, gains)
    }

    /// Returns the selection that holds if the user types none.
    pub fn default_selection(&self) -> Selection {
        default_selection(&self.method, &self.metrics)
    }

    pub fn describe(&self) -> String {
        self.method.describe(&self.metrics)
    }
}
