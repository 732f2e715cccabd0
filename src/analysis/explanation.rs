//! An explanation says which features decide a run's choices, and what moves along its frontier.
//! With refits it also says what each feature is worth.

use crate::metric::Gains;
use crate::run::Run;
use crate::search::Session;
use crate::search::explain::{
    FeatureInfluence, FrontierEnd, Influence, InfluenceGauge, Refits, WeightShift,
};
use crate::util::error::{Result, refuse};

/// A stretch leads from the frontier's best point on the first metric to its best on another.
pub struct FrontierStretch {
    pub metric: usize,
    /// These two are iterations.
    pub from: usize,
    pub to: usize,
    pub shifts: Vec<WeightShift>,
}

pub struct Explanation {
    /// The influences are those under this iteration's weights, which are the run's result.
    pub iteration: usize,
    /// The features are in the order of falling influence.
    pub features: Vec<FeatureInfluence>,
    pub sparse: Vec<Influence>,
    pub stretches: Vec<FrontierStretch>,
    /// Refits need a scored pool and many fits, so only `add_refits` makes them.
    pub refits: Option<Refits>,
}

/// Finds the point of the frontier that is best on each metric.
fn best_points(run: &Run) -> Vec<usize> {
    let gains: Vec<Gains> = run.gains();
    let frontier = run.frontier();
    let best_on = |metric: usize| {
        let points = frontier.iter().copied();
        points.max_by(|&a, &b| gains[a][metric].total_cmp(&gains[b][metric]))
    };
    (0..run.metrics().len()).filter_map(best_on).collect()
}

fn stretches(run: &Run, gauge: &InfluenceGauge) -> Result<Vec<FrontierStretch>> {
    let mut stretches = Vec::new();
    let best = best_points(run);
    for (metric, &to) in best.iter().enumerate() {
        let from = best[0];
        if to != from {
            stretches.push(FrontierStretch {
                metric,
                from,
                to,
                shifts: gauge.shifts(&run.weights(from)?, &run.weights(to)?),
            });
        }
    }
    Ok(stretches)
}

impl Explanation {
    /// Measures all that needs no score and no fit, which is cheap enough for every report.
    pub fn of_run(run: &Run) -> Result<Self> {
        if run.decodes().is_empty() {
            refuse!(
                format!("{} has no finished decode to explain", run.folder.display()),
                "wait for one, or resume the run"
            )
        }
        let iteration = run.selected()?;
        let weights = run.weights(iteration)?;
        let pool = run.unscored_pool()?;
        let gauge = InfluenceGauge::new(&pool);
        Ok(Self {
            iteration,
            features: gauge.features(&weights),
            sparse: gauge.leading_sparse_features(&weights),
            stretches: stretches(run, &gauge)?,
            refits: None,
        })
    }

    /// `session` is the run's own, with its scored pool.
    pub fn measure_refits(&self, run: &Run, session: &Session) -> Result<Option<Refits>> {
        let mut ends = Vec::new();
        // Under a linear objective the frontier is a by-product, and no fit aims at its ends.
        if run.plan.method.is_pareto(run.metrics()) {
            for stretch in &self.stretches {
                ends.push(FrontierEnd {
                    metric: stretch.metric,
                    weights: run.weights(stretch.to)?,
                });
            }
        }
        let forecast = run.manifest.forecast.as_ref();
        let penalty = forecast.and_then(|forecast| forecast.sparse_penalty);
        Ok(Refits::measure(session, &self.features, &ends, penalty))
    }
}
