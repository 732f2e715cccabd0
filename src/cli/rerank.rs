//! `pmo rerank`.

use super::tune::RunOptions;
use crate::decoder::fixed::{BuiltInFeature, ListSettings};
use crate::format::named_weights::NamedWeights;
use crate::format::nbest;
use crate::metric::{BUILT_IN, Scoring, Supplied};
use crate::options;
use crate::rerank::{self, Outlook};
use crate::tune::results::describe_scores;
use crate::tune::{Run, Settings, System, Tuner};
use crate::util::error::{Result, refuse};
use clap::Args;
use std::io::Write;
use std::path::{Path, PathBuf};

/// Learn weights on a fixed n-best list, or apply them to another
#[derive(Args)]
#[command(
    before_help = "Examples:\n  pmo rerank --nbest dev.nbest --refs dev.ref --metrics bleu,chrf --working-dir work\n  \
                         pmo rerank --apply work --nbest test.nbest > test.out"
)]
#[command(next_help_heading = "List")]
pub struct Rerank {
    /// The n-best list, in any dialect or as JSON Lines; `-` is standard input
    #[arg(long, value_name = "FILE", value_parser = options::path)]
    nbest: Option<PathBuf>,
    /// The references: a file, or the stem of ref0, ref1, ...; may be repeated
    #[arg(long, value_name = "FILE", value_parser = options::path)]
    refs: Vec<PathBuf>,
    /// The source sentences, for length-ratio and for external metrics
    #[arg(long, value_name = "FILE", value_parser = options::path)]
    source: Option<PathBuf>,
    /// Features to add to those of the list
    #[arg(long, value_name = "FEATURES", value_delimiter = ',', ignore_case = true)]
    add_feature: Vec<BuiltInFeature>,
    /// Parts for cross-validation; 0 skips it
    #[arg(long, value_name = "N", default_value_t = 5)]
    folds: usize,
    /// Print the translations that this run's weights, or this weights file, choose from --nbest
    #[arg(long, value_name = "FOLDER|FILE", value_parser = options::path, requires = "nbest", conflicts_with_all = ["refs", "add_feature", "metrics"])]
    apply: Option<PathBuf>,
    #[command(flatten)]
    run: RunOptions,
}

impl Rerank {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let defaults = Settings {
            system: System::List(ListSettings::default()),
            scoring: Scoring::of("bleu,chrf"),
            ..Settings::default()
        };
        if let (Some(weights), Some(list)) = (&self.apply, &self.nbest) {
            let mut settings = self.run.settings(defaults)?;
            let weights = weights_in(weights, &mut settings)?;
            return rerank::apply(&weights, list, self.source.as_deref(), &settings.scoring.preparation, out);
        }
        let mut settings = self.run.settings(defaults)?;
        let System::List(list) = &mut settings.system else {
            refuse!("the working directory holds a run of `pmo tune`"; "resume it with that command, or choose another --working-dir")
        };
        list.path = self.nbest.unwrap_or(list.path.clone());
        if !self.add_feature.is_empty() {
            list.features = <BuiltInFeature as clap::ValueEnum>::value_variants()
                .iter()
                .copied()
                .filter(|feature| self.add_feature.contains(feature))
                .collect();
        }
        if !self.refs.is_empty() {
            settings.references = options::references(&self.refs)?;
        }
        if list.path.as_os_str().is_empty() || settings.references.is_empty() {
            refuse!("rerank needs --nbest and --refs, or --apply and --nbest"; "add them; --help shows examples");
        }
        // Looking ahead would use up a pipe.
        let listed = if list.path.is_file() { nbest::listed_metrics(&list.path)? } else { Vec::new() };
        for name in listed {
            // The mean of sentence scores is not the corpus score that such a name promises.
            if BUILT_IN.iter().any(|entry| entry.name == name) {
                log::warn!(
                    "the list's values of `{name}` are not used, since pmo computes that metric; rename them to use them"
                );
            } else if settings.scoring.supplied.iter().all(|declared| declared.name != name) {
                settings.scoring.supplied.push(Supplied { name, command: None });
            }
        }
        settings.source = self.source.or(settings.source);
        self.run.carry_out(settings, |tuner| outlook(tuner, self.folds), out)
    }
}

/// A run also passes on how it joined subwords.
fn weights_in(path: &Path, settings: &mut Settings) -> Result<NamedWeights> {
    if !path.is_dir() {
        return NamedWeights::read(path);
    }
    let run = Run::open(path)?;
    let subwords = &mut settings.scoring.preparation.detokenize;
    *subwords = subwords.or(run.settings().scoring.preparation.detokenize);
    let iteration = if settings.select.is_empty() {
        run.selected()?
    } else {
        settings.selection(&run.metrics)?.choose(&run.gains())?
    };
    Ok(NamedWeights::new(&run.model.layout, &run.weights(iteration)?))
}

fn outlook(tuner: &Tuner, folds: usize) -> Result<String> {
    let (run, outlook) = (&tuner.run, Outlook::measure(tuner, folds)?);
    outlook.save(run)?;
    let Some(expected) = &outlook.cross_validated else { return Ok(String::new()) };
    let changes = expected
        .iter()
        .zip(&run.decodes()[0].scores)
        .map(|(after, before)| format!("{:+.2}", 100.0 * (after - before)));
    Ok(format!(
        "expected on new text, by {}-fold cross-validation: {} ({} against the start)\n",
        outlook.folds,
        describe_scores(&run.metrics, expected),
        changes.collect::<Vec<_>>().join(", "),
    ))
}
