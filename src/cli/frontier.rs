//! `pmo frontier` lists a run's points, and writes the weights of the trade-off that
//! the user names.

use super::output::print_json;
use crate::check;
use crate::exec::shutdown;
use crate::options::{self, ClusterOptions, Given};
use crate::report::{self, points};
use crate::run::results::{self, describe_scores};
use crate::run::{Chosen, Recovery, Run, fit_preference, verify_preference};
use crate::search::parse_preference;
use crate::util::error::Result;
use clap::Args;
use serde_json::json;
use std::io::Write;
use std::path::PathBuf;

/// List a run's Pareto-optimal weights, and write the config of another trade-off
#[derive(Args)]
#[command(
    before_help = "Examples:\n  pmo frontier work --select \"ribes within 0.3 bleu\" --output \
                   tuned.ini\n  pmo frontier work --prefer 0.3,0.7 --verify"
)]
pub struct Frontier {
    /// The run's working directory
    #[arg(value_parser = options::path)]
    folder: PathBuf,
    /// Choose a decode: `ribes`, `0.7,0.3`, `ribes within 0.3 bleu`, `ribes with no loss of bleu or
    /// chrf`, an iteration, `last`
    #[arg(long, value_name = "CHOICE")]
    select: Option<String>,
    /// Fit fresh weights for these shares of the metrics; their scores are estimates until --verify
    #[arg(long, value_name = "SHARES", conflicts_with = "select")]
    prefer: Option<String>,
    /// Decode the fresh weights and add them to the run
    #[arg(long, requires = "prefer")]
    verify: bool,
    /// Decode them although the models or the config look changed, as after copying or moving them
    #[arg(long, requires = "verify")]
    assume_unchanged: bool,
    /// Where the chosen config goes [default: chosen.ini in the run's folder]
    #[arg(long, short, value_name = "FILE", value_parser = options::path)]
    output: Option<PathBuf>,
    /// List every decode, not only the frontier
    #[arg(long)]
    all: bool,
    /// Print every decode as JSON
    #[arg(long)]
    json: bool,
    /// Go on although these checks would refuse; a refusal names its check
    #[arg(long, value_name = "CHECK", value_delimiter = ',', requires = "prefer")]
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
                .warn("where no decoder runs; --prefer with --verify runs that of `pmo tune`");
        }
        let mut system = run.settings().system.clone();
        self.cluster.apply_to_system(&mut system)?;
        options::use_default_threads(system.execution())?;
        let chosen = self.choose(&mut run)?;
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
        self.print(&run, &chosen, output, out)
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

    fn choose(&self, run: &mut Run) -> Result<Chosen> {
        let selected = run.select(self.select.as_deref().unwrap_or_default())?;
        let Some(typed) = &self.prefer else {
            return Ok(Chosen::Iteration(selected));
        };
        shutdown::stop_on_signals()?;
        if !self.verify {
            return fit_preference(run, &parse_preference(typed)?);
        }
        self.cluster
            .apply_to_system(&mut run.manifest.settings.system)?;
        run.settings().system.check()?;
        let recovery = Recovery {
            assume_unchanged: self.assume_unchanged,
            repair: false,
        };
        let chosen = verify_preference(run, &parse_preference(typed)?, recovery)?;
        report::write_beside(run);
        Ok(chosen)
    }

    fn print(
        &self,
        run: &Run,
        chosen: &Chosen,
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
            value["written"] = json!(output);
            return print_json(&value, out);
        }
        write!(out, "{}", points::summary(run, selected, self.all))?;
        if let Some(path) = output
            && selected != run.selected().ok()
        {
            let path = path.display();
            let result = run.result_file();
            writeln!(
                out,
                "the chosen weights are in {path}; the run's own result is still {}",
                result.display()
            )?;
        }
        if let Some(scores) = estimate {
            let scores = describe_scores(run.metrics(), scores);
            writeln!(
                out,
                "estimated, not decoded: {scores} (--verify decodes it)"
            )?;
        }
        Ok(())
    }
}
