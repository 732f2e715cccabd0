//! `pmo frontier`.

use super::print_json;
use crate::data::features::Weights;
use crate::exec::backend::Execution;
use crate::exec::shutdown;
use crate::options::{self, ClusterOptions};
use crate::report::{self, points};
use crate::tune::results::{self, describe_scores};
use crate::tune::strategy::{Origin, sweep};
use crate::tune::{Inputs, Lock, Run, Selection, Tuner, check_preference, parse_preference};
use crate::util::error::{Result, refuse};
use clap::Args;
use serde_json::json;
use std::io::Write;
use std::path::PathBuf;

/// List a run's Pareto-optimal weights, and write the config of another trade-off
#[derive(Args)]
#[command(before_help = "Examples:\n  pmo frontier work --select \"ribes within 0.3 bleu\" --output tuned.ini\n  \
                         pmo frontier work --prefer 0.3,0.7 --verify")]
pub struct Frontier {
    /// The run's working directory
    #[arg(value_parser = options::path)]
    folder: PathBuf,
    /// Choose a decode: `ribes`, `0.7,0.3`, `ribes within 0.3 bleu`, an iteration, `last`
    #[arg(long, value_name = "CHOICE")]
    select: Option<String>,
    /// Fit fresh weights for these shares of the metrics; their scores are estimates until --verify
    #[arg(long, value_name = "SHARES", conflicts_with = "select")]
    prefer: Option<String>,
    /// Decode the fresh weights and add them to the run
    #[arg(long, requires = "prefer")]
    verify: bool,
    /// Where the chosen config goes [default: chosen.ini in the run's folder]
    #[arg(long, short, value_name = "FILE", value_parser = options::path)]
    output: Option<PathBuf>,
    /// List every decode, not only the frontier
    #[arg(long)]
    all: bool,
    /// Print every decode as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    cluster: ClusterOptions,
}

enum Choice {
    Decoded(usize),
    Estimated { weights: Weights, scores: Vec<f64> },
}

impl Frontier {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let _lock = (self.verify && Run::exists(&self.folder)).then(|| Lock::acquire(&self.folder)).transpose()?;
        let run = Run::open(&self.folder)?;
        let selected = match &self.select {
            Some(typed) => Selection::parse(typed, &run.metrics)?.choose(&run.gains())?,
            None => run.selected()?,
        };
        let (run, choice) = match &self.prefer {
            Some(typed) => self.fit(run, &parse_preference(typed)?)?,
            None => (run, Choice::Decoded(selected)),
        };
        let default_output = || {
            self.folder
                .join("chosen")
                .with_extension(PathBuf::from(run.model.result_name()).extension().unwrap_or_default())
        };
        let output =
            self.output.clone().or_else(|| (self.select.is_some() || self.prefer.is_some()).then(default_output));
        if let Some(path) = &output {
            match &choice {
                Choice::Decoded(iteration) => results::write_decode(&run, *iteration, path)?,
                Choice::Estimated { weights, scores } => {
                    run.model.write(
                        path,
                        weights,
                        &format!("# pmo: estimated, not decoded: {}\n", describe_scores(&run.metrics, scores)),
                        None,
                    )?;
                }
            }
            log::info!("wrote {}", path.display());
        }
        self.print(&run, &choice, output, out)
    }

    fn fit(&self, run: Run, preference: &[f64]) -> Result<(Run, Choice)> {
        check_preference(preference, &run.metrics)?;
        shutdown::stop_on_signals()?;
        let corpus = run.corpus()?;
        let mut tuner = Tuner::load(run, corpus.clone())?;
        let proposal = tuner.with_context(|context| sweep::fit_preference(context, preference))?;
        let weights = tuner.pool.name(&proposal.weights);
        if !self.verify && tuner.iteration_of(&weights).is_none() {
            let scores = proposal
                .estimate
                .iter()
                .enumerate()
                .map(|(position, &gain)| tuner.run.metrics.score_of_gain(position, gain))
                .collect();
            return Ok((tuner.run, Choice::Estimated { weights, scores }));
        }
        if tuner.iteration_of(&weights).is_none() {
            let mut settings = tuner.run.settings().clone();
            self.cluster
                .apply(settings.decoder_mut().map_or(&mut Execution::default(), |decoder| &mut decoder.execution))?;
            let mut inputs = Inputs::with_corpus(&settings, corpus)?;
            if !inputs.model.continues(&tuner.run.model) {
                refuse!("the config or list of this run has changed since it was tuned"; "undo the change, or tune again");
            }
            let mut decoder = inputs.decoder(&settings, &Run::scratch(&self.folder))?;
            let decoded = decoder.decode(&weights)?;
            tuner.adopt(weights, Origin::Requested(preference.to_vec()), &decoded, &mut ())?;
            decoder.release()?;
            let result = results::write_all(&tuner.run)?;
            if tuner.run.selected()? + 1 == tuner.run.decodes().len() {
                log::info!("the new decode is now the run's result, {}", result.display());
            }
            report::write_beside(&tuner.run);
        }
        // The fresh point may turn out worse than one that the run already had.
        let best = Selection::best(preference.to_vec()).choose(&tuner.run.gains())?;
        Ok((tuner.run, Choice::Decoded(best)))
    }

    fn print(&self, run: &Run, choice: &Choice, output: Option<PathBuf>, out: &mut dyn Write) -> Result<()> {
        let (selected, estimate) = match choice {
            Choice::Decoded(iteration) => (Some(*iteration), None),
            Choice::Estimated { scores, .. } => (None, Some(scores)),
        };
        if self.json {
            let mut value = points::json(run, selected);
            value["estimate"] = json!(estimate.map(|scores| json!({ "scores": scores, "estimated": true })));
            value["written"] = json!(output);
            return print_json(&value, out);
        }
        write!(out, "{}", points::table(run, selected, self.all))?;
        Ok(estimate.iter().try_for_each(|scores| {
            writeln!(out, "estimated, not decoded: {} (--verify decodes it)", describe_scores(&run.metrics, scores))
        })?)
    }
}
