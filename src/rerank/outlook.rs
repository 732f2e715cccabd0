//! How much of a reranker's gain to expect on new text, and how much the list could give at best.

use crate::data::matrix::argmax;
use crate::objective::Objective;
use crate::objective::pareto;
use crate::pool::{Sentence, best_statistics};
use crate::tune::strategy::{self, Context, Origin, Visit, sweep};
use crate::tune::{Run, Tuner, state_folder};
use crate::util::error::Result;
use crate::util::files;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Serialize, Deserialize)]
pub struct Outlook {
    pub folds: usize,
    /// The scores of each part of the list under weights that were learned and chosen without it.
    pub cross_validated: Option<Vec<f64>>,
    /// Scores of choosing each sentence's best hypothesis with the references in hand, for several preferences.
    pub oracle: Vec<Vec<f64>>,
}

fn path(run: &Run) -> PathBuf {
    state_folder(&run.folder).join("outlook.json")
}

/// The whole run again in memory, on some of the sentences; gives the weights that it would select.
fn learn(tuner: &Tuner, sentences: &[&Sentence]) -> Result<Vec<f64>> {
    let (run, settings) = (&tuner.run, tuner.run.settings());
    let weights = tuner.pool.flatten(&run.weights(0)?);
    let gains = run.metrics.gains(&run.metrics.corpus_scores(&best_statistics(sentences, &weights)));
    let mut history = vec![Visit { weights, gains, origin: Origin::Start }];
    let gains = |history: &[Visit]| history.iter().map(|visit| visit.gains.clone()).collect::<Vec<_>>();
    while settings.stop.reason(settings.most_decodes(), &gains(&history), &[]).is_none() {
        let context = Context::new(sentences, &run.metrics, &settings.method, &tuner.pool.layout, &history)?;
        let Some(proposal) = strategy::propose(&context) else { break };
        let gains = context.pool_gains(&proposal.weights);
        history.push(Visit { weights: proposal.weights, gains, origin: proposal.origin });
    }
    let chosen = settings.choose(&run.metrics, &gains(&history))?;
    Ok(history.swap_remove(chosen).weights)
}

/// Folds are contiguous, since neighbouring sentences often share a document.
fn cross_validate(tuner: &Tuner, folds: usize) -> Result<Vec<f64>> {
    let all = tuner.pool.all();
    let mut sums = vec![0.0; tuner.run.metrics.width()];
    for fold in 0..folds {
        let held_out = fold * all.len() / folds..(fold + 1) * all.len() / folds;
        let weights = learn(tuner, &[&all[..held_out.start], &all[held_out.end..]].concat())?;
        sums.iter_mut().zip(best_statistics(&all[held_out], &weights)).for_each(|(sum, part)| *sum += part);
    }
    Ok(tuner.run.metrics.corpus_scores(&sums))
}

fn oracle_frontier(tuner: &Tuner) -> Vec<Vec<f64>> {
    let (metrics, all) = (&tuner.run.metrics, tuner.pool.all());
    let scores = |preference: Vec<f64>| {
        let objective = Objective::linear(metrics, &preference);
        let rows: Vec<usize> = all.iter().map(|sentence| argmax(&objective.labels(sentence))).collect();
        metrics.corpus_scores(&objective.over(&all).sum_rows(&rows))
    };
    let mut points: Vec<Vec<f64>> = sweep::preferences(metrics.len(), 10).into_iter().map(scores).collect();
    points.dedup();
    let gains: Vec<Vec<f64>> = points.iter().map(|scores| metrics.gains(scores)).collect();
    pareto::frontier(&gains).into_iter().map(|member| points[member].clone()).collect()
}

impl Outlook {
    /// With fewer than two folds there is no cross-validation.
    pub fn measure(tuner: &Tuner, folds: usize) -> Result<Self> {
        let folds = folds.min(tuner.pool.sentences.len());
        let cross_validated = (folds > 1).then(|| cross_validate(tuner, folds)).transpose()?;
        Ok(Self { folds, cross_validated, oracle: oracle_frontier(tuner) })
    }

    pub fn save(&self, run: &Run) -> Result<()> {
        files::write_json(&path(run), self)
    }

    /// `None` unless a rerank has finished here with the run's present metrics.
    pub fn open(run: &Run) -> Option<Self> {
        files::read_json::<Self>(&path(run))
            .ok()
            .filter(|outlook| outlook.oracle.iter().all(|scores| scores.len() == run.metrics.len()))
    }
}
