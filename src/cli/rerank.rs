//! `pmo rerank`.

use super::tune::RunOptions;
use crate::format::named_weights::NamedWeights;
use crate::metric::Scoring;
use crate::options::{self, Given};
use crate::run::results::describe_scores;
use crate::run::{Run, Settings, Tuner};
use crate::search::{CrossValidation, USUAL_FOLDS};
use crate::system::SystemSettings;
use crate::system::list::{self, BuiltInFeature, ListSettings};
use crate::util::error::{Result, refuse};
use crate::util::names::Choice;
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
    #[arg(long, value_name = "FEATURES", value_delimiter = ',', ignore_case = true, value_parser = options::choice::<BuiltInFeature>())]
    add_feature: Vec<BuiltInFeature>,
    /// Parts for cross-validation; 0 skips it
    #[arg(long, value_name = "N", default_value_t = USUAL_FOLDS)]
    folds: usize,
    /// Print the translations that this run's weights, or this weights file, choose from --nbest
    #[arg(long, value_name = "FOLDER|FILE", value_parser = options::path, requires = "nbest", conflicts_with_all = ["refs", "add_feature", "metrics"])]
    apply: Option<PathBuf>,
    #[command(flatten)]
    run: RunOptions,
}

impl Rerank {
    pub fn run(self, given: &Given, out: &mut dyn Write) -> Result<()> {
        let defaults = Settings {
            system: SystemSettings::List(ListSettings::default()),
            scoring: Scoring::of("bleu,chrf"),
            ..Settings::default()
        };
        if let (Some(weights), Some(list)) = (&self.apply, &self.nbest) {
            let of_learning = given.among(&["Run", "Method", "Stopping and choosing", "Recovery", "--folds"]);
            of_learning
                .except(&["--select", "--working-dir"])
                .refuse("with --apply, which learns nothing", "give that to the command that learns the weights")?;
            given
                .among(&["Metrics", "--working-dir"])
                .except(&["--detokenize"])
                .warn("with --apply, which scores and stores nothing");
            if !weights.is_dir() {
                given.among(&["--select"]).refuse("on a file of weights", "give --apply the run's folder")?;
            }
            let mut settings = self.run.settings(defaults)?;
            let weights = weights_in(weights, &mut settings)?;
            return list::apply(&weights, list, self.source.as_deref(), &settings.scoring.preparation, out);
        }
        let mut settings = self.run.settings(defaults)?;
        let list = settings.system.list_mut()?;
        list.path = self.nbest.unwrap_or(list.path.clone());
        if !self.add_feature.is_empty() {
            list.features =
                BuiltInFeature::ALL.iter().copied().filter(|feature| self.add_feature.contains(feature)).collect();
        }
        if !self.refs.is_empty() {
            settings.references = options::references(&self.refs)?;
        }
        if list.path.as_os_str().is_empty() || settings.references.is_empty() {
            refuse!("rerank needs --nbest and --refs, or --apply and --nbest"; "add them; --help shows examples");
        }
        options::declare_precomputed(&list.path, &mut settings.scoring)?;
        settings.source = self.source.or(settings.source);
        self.run.carry_out(settings, self.folds, |tuner| cross_validate(tuner, self.folds), out)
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
    let iteration = run.select(&settings.select)?;
    let weights = NamedWeights::new(run.system.layout(), &run.weights(iteration)?);
    for file in [run.result_file(), path.join("chosen.json")].iter().filter(|_| settings.select.is_empty()) {
        if NamedWeights::read(file).is_ok_and(|other| other.dense != weights.dense || other.sparse != weights.sparse) {
            let file = file.display();
            log::warn!(
                "the run's result, iteration {iteration}, is applied, and {file} has other weights; for those, use --apply {file}"
            );
        }
    }
    Ok(weights)
}

fn cross_validate(tuner: &mut Tuner, folds: usize) -> Result<String> {
    let measured = CrossValidation::measure(&tuner.session, folds, tuner.run.expected(tuner.run.selected()?))?;
    tuner.run.store_cross_validation(&measured)?;
    let (run, forecast) = (&tuner.run, tuner.run.expected(tuner.run.selected()?));
    let Some(expected) = measured.cross_validated.as_ref().filter(|_| forecast.is_none()) else {
        return Ok(String::new());
    };
    let changes =
        expected.iter().zip(&run.decodes()[0].scores).enumerate().map(|(position, (after, before))| {
            format!("{:+.2}", run.metrics().display_scale(position) * (after - before))
        });
    Ok(format!(
        "expected on new text, by {}-fold cross-validation: {} ({} against the start)\n",
        measured.folds,
        describe_scores(run.metrics(), expected),
        changes.collect::<Vec<_>>().join(", "),
    ))
}
