//! `pmo frontier` lists a run's points, and writes the weights of the trade-off that
//! the user names.

use super::output::print_json;
use crate::check;
use crate::exec::shutdown;
use crate::options::{self, ClusterOptions, Given};
use crate::report::{self, choice, points, screen};
use crate::run::results::{self, describe_scores};
use crate::run::{
    Chosen, Grounds, Recovery, Run, Verification, fit_constraints, fit_preference, verify,
};
use crate::search::{Selection, parse_preference};
use crate::util::error::Result;
use clap::{ArgGroup, Args};
use serde_json::json;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

/// List a run's points along the trade-off, and write the config of another trade-off
#[derive(Args)]
#[command(
    before_help = "Examples:\n  pmo frontier work --select \"ribes within 0.3 bleu\" --output \
                   tuned.ini\n  pmo frontier work --prefer 0.3,0.7 --verify"
)]
#[command(group(ArgGroup::new("choice").args(["select", "prefer"])))]
pub struct Frontier {
    /// The run's working directory
    #[arg(value_parser = options::path)]
    folder: PathBuf,
    /// Choose a point: `ribes`, `0.7,0.3`, `ribes within 0.3 bleu`, `ribes with no loss of bleu or
    /// chrf`, an iteration, `last`
    #[arg(long, value_name = "CHOICE")]
    select: Option<String>,
    /// Fit fresh weights for these shares of the metrics; their scores are estimates until --verify
    #[arg(long, value_name = "SHARES", conflicts_with = "select")]
    prefer: Option<String>,
    /// Decode the chosen weights if their scores are estimates, and keep the decode in the run
    #[arg(long, requires = "choice")]
    verify: bool,
    /// Decode them although the models or the config look changed, as after copying or moving them
    #[arg(long, requires = "verify")]
    assume_unchanged: bool,
    /// Where the chosen config goes [default: chosen.ini in the run's folder]
    #[arg(long, short, value_name = "FILE", value_parser = options::path)]
    output: Option<PathBuf>,
    /// List every point, not only the curve and the frontier
    #[arg(long)]
    all: bool,
    /// Print every point as JSON
    #[arg(long)]
    json: bool,
    /// Go on although these checks would refuse; a refusal names its check
    #[arg(long, value_name = "CHECK", value_delimiter = ',', requires = "choice")]
    waive: Vec<String>,
    #[command(flatten)]
    cluster: ClusterOptions,
}

impl Frontier {
    pub fn run(self, given: &Given, out: &mut dyn Write) -> Result<()> {
        let mut run = Run::open(&self.folder)?;
        for typed in &self.waive {
            run.manifest
                .settings
                .waived
                .insert(check::find_waivable(typed)?.to_owned());
        }
        check::waive(&run.settings().waived);
        if !self.verify || run.system.is_fixed_list() {
            given
                .in_group::<ClusterOptions>()
                .warn("where no decoder runs; --verify runs that of `pmo tune`");
        }
        let mut system = run.settings().system.clone();
        self.cluster.apply_to_system(&mut system)?;
        options::use_default_threads(system.execution())?;
        let selection =
            Selection::parse(self.select.as_deref().unwrap_or_default(), run.metrics())?;
        let (chosen, grounds) = self.choose(&mut run, selection.as_ref())?;
        let output = self.output_file(&run);
        if let Some(path) = &output {
            match &chosen {
                Chosen::Iteration(iteration) => results::write_decode(&run, *iteration, path)?,
                Chosen::Estimate { weights, scores } => {
                    results::write_estimate(&run, weights, scores, path)?
                }
            }
            log::info!("wrote {}", path.display());
            if let Some(change) = run.system.changed_models() {
                log::warn!("{change} since the run, so these scores may no longer hold");
            }
        }
        self.print(&run, &chosen, &grounds, output, out)
    }

    /// Returns the file for the chosen weights. There is none if the user only asks for the list.
    fn output_file(&self, run: &Run) -> Option<PathBuf> {
        let has_chosen = self.select.is_some() || self.prefer.is_some();
        if self.output.is_some() || !has_chosen {
            return self.output.clone();
        }
        let result = run.result_file();
        let extension = result.extension().unwrap_or_default();
        Some(self.folder.join("chosen").with_extension(extension))
    }

    fn choose(&self, run: &mut Run, selection: Option<&Selection>) -> Result<(Chosen, Grounds)> {
        // This refuses a run that has no point yet.
        let result = run.selected()?;
        if let Some(selection) = selection {
            shutdown::stop_on_signals()?;
            return self.choose_by_selection(run, selection);
        }
        let Some(typed) = &self.prefer else {
            return Ok((Chosen::Iteration(result), Grounds::default()));
        };
        shutdown::stop_on_signals()?;
        let preference = parse_preference(typed)?;
        let chosen = if self.verify {
            Chosen::Iteration(self.decode(run, Verification::Preference(&preference))?)
        } else {
            fit_preference(run, &preference)?
        };
        Ok((chosen, Grounds::default()))
    }

    fn choose_by_selection(
        &self,
        run: &mut Run,
        selection: &Selection,
    ) -> Result<(Chosen, Grounds)> {
        // Fitting new weights can fail, as when the run is in use or is another user's. That gets
        // only a warning, since the run's existing points can still be chosen from.
        if let Err(error) = fit_constraints(run, selection) {
            log::warn!(
                "the choice is among the run's points, since no weights could be fitted to the \
                 constraints: {error}"
            );
        }
        let iteration = run.choose_by(selection)?;
        if self.verify && run.decodes()[iteration].estimated {
            self.decode(run, Verification::Point(iteration))?;
            let best = run.choose_by(selection)?;
            if best != iteration {
                log::warn!(
                    "iteration {iteration} is written, as it was decoded; with that decode, \
                     --select would choose iteration {best}"
                );
            }
        } else if self.verify {
            log::info!("iteration {iteration} is decoded already");
        }
        Ok((
            Chosen::Iteration(iteration),
            run.grounds(selection, iteration, &BTreeMap::new())?,
        ))
    }

    /// Decodes the wanted weights, and returns their iteration.
    fn decode(&self, run: &mut Run, wanted: Verification) -> Result<usize> {
        self.cluster
            .apply_to_system(&mut run.manifest.settings.system)?;
        run.settings().system.check()?;
        let recovery = Recovery {
            assume_unchanged: self.assume_unchanged,
            repair: false,
        };
        let iteration = verify(run, wanted, recovery)?;
        report::write_beside(run);
        Ok(iteration)
    }

    fn print(
        &self,
        run: &Run,
        chosen: &Chosen,
        grounds: &Grounds,
        output: Option<PathBuf>,
        out: &mut dyn Write,
    ) -> Result<()> {
        let (selected, estimate) = match chosen {
            Chosen::Iteration(iteration) => (Some(*iteration), None),
            Chosen::Estimate { scores, .. } => (None, Some(scores)),
        };
        if self.json {
            let mut value = points::json(run, selected);
            value["estimate"] =
                json!(estimate.map(|scores| json!({ "scores": scores, "estimated": true })));
            choice::add_json(&mut value, run.metrics(), grounds);
            value["written"] = json!(output);
            return print_json(&value, out);
        }
        write!(out, "{}", points::summary(run, selected, self.all))?;
        let mut facts = Vec::new();
        if let Some(iteration) = selected {
            for line in choice::lines(run, grounds, iteration) {
                facts.push(line.to_string());
            }
        }
        if let Some(path) = output
            && selected != run.selected().ok()
        {
            facts.push(format!(
                "the chosen weights are in {}; the run's own result is still {}",
                screen::from_current_folder(&path).display(),
                screen::from_current_folder(&run.result_file()).display()
            ));
        }
        if let Some(scores) = estimate {
            let scores = describe_scores(run.metrics(), scores);
            facts.push(format!(
                "estimated, not decoded: {scores} (--verify decodes it)"
            ));
        }
        for fact in facts {
            writeln!(out, "{}", screen::wrap_fact(&fact).join("\n"))?;
        }
        Ok(())
    }
}
