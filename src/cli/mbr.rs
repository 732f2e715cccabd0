//! `pmo mbr` prints each sentence's consensus translation.

use super::rerank_weights::open_reranker;
use crate::metric::{Consensus, Scoring};
use crate::options::{self, Given, ListFormOptions, OutputOptions, ScoringOptions};
use crate::rerank::{self, MbrSelector, Weighting};
use crate::run::Settings;
use crate::util::error::Result;
use clap::Args;
use std::io::Write;
use std::path::PathBuf;

fn temperature(typed: &str) -> std::result::Result<f64, String> {
    let is_usable = |number: &f64| (1e-9..1e9).contains(&number.abs());
    typed
        .parse()
        .ok()
        .filter(is_usable)
        .ok_or_else(|| "give a number above 0, or below 0 for a cost".to_owned())
}

/// MBR has one metric, so the shared option `--metrics` goes by another name here.
fn single_metric(metrics: clap::Arg) -> clap::Arg {
    let help = "What hypotheses are compared by: any metric or sum of metrics, or an --external \
                program [default: chrf]";
    metrics
        .long("metric")
        .alias("metrics")
        .value_name("METRIC")
        .display_order(0)
        .help(help)
}

/// Print each sentence's consensus translation, by minimum Bayes risk
#[derive(Args)]
#[command(
    before_help = "Examples:\n  pmo mbr --nbest samples.jsonl --metric chrf > test.out\n  \
                   pmo mbr --nbest outputs/*.txt --lines-per-sentence 1 --json",
    mut_arg("metrics", single_metric)
)]
#[command(next_help_heading = "List")]
pub struct Mbr {
    /// The n-best list or samples, in any dialect or as JSON Lines; `-` is standard input; several
    /// lists are merged
    #[arg(long, value_name = "FILE", required = true, num_args = 1.., value_parser = options::path)]
    nbest: Vec<PathBuf>,
    /// The source sentences, for external programs; the list must have as many
    #[arg(long, value_name = "FILE", value_parser = options::path)]
    source: Option<PathBuf>,
    #[command(flatten)]
    form: ListFormOptions,
    /// Weigh hypotheses by the probability whose logarithm is this feature, or the list's `total`
    #[arg(long, value_name = "FEATURE", help_heading = "Consensus")]
    weight_by: Option<String>,
    /// Divide that logarithm by this; negative for a cost, unless the list's format says that it is
    /// one [default: 1]
    #[arg(
        long,
        value_name = "T",
        requires = "weight_by",
        allow_negative_numbers = true
    )]
    #[arg(value_parser = temperature, help_heading = "Consensus")]
    temperature: Option<f64>,
    /// Use only this many hypotheses of each sentence: each list's first, or the best under
    /// --prune-with
    #[arg(long, value_name = "K", value_parser = options::hypotheses(), help_heading = "Consensus")]
    keep: Option<usize>,
    /// The run of `pmo rerank`, or the weights file, that ranks hypotheses for --keep
    #[arg(long, value_name = "FOLDER|FILE", requires = "keep", value_parser = options::path)]
    #[arg(help_heading = "Consensus")]
    prune_with: Option<PathBuf>,
    /// Score against the mean n-gram counts, not against each hypothesis: approximate, in linear
    /// time
    #[arg(long, help_heading = "Consensus")]
    aggregate: bool,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    scoring: ScoringOptions,
}

impl Mbr {
    pub fn run(self, given: &Given, out: &mut dyn Write) -> Result<()> {
        let selector = self.selector()?;
        self.warn_of_idle_options(&selector, given);
        let files = self.form.files(&self.nbest);
        let options = self.output.get(selector.consensus.subwords());
        rerank::print_consensus(selector, &files, self.source.as_deref(), options, out)
    }

    fn selector(&self) -> Result<MbrSelector> {
        let mut settings = Settings {
            scoring: Scoring::open("chrf"),
            ..Settings::default()
        };
        let mut reranker = None;
        if let Some(path) = &self.prune_with {
            let pruner = open_reranker(path, "", &self.scoring)?;
            settings.scoring.preparation.detokenize = pruner.config.text.detokenize;
            reranker = Some(pruner);
        }
        self.scoring.apply(&mut settings)?;
        let scorer = settings
            .feature_scorers()
            .scorer(&settings.scoring.metrics)?;
        let consensus = Consensus::new(scorer, self.aggregate)?;
        consensus.metrics().check_directions()?;
        let weighting = self
            .weight_by
            .clone()
            .map(|feature| Weighting::new(feature, self.temperature));
        Ok(MbrSelector {
            consensus,
            weighting,
            keep: self.keep,
            reranker,
        })
    }

    fn warn_of_idle_options(&self, selector: &MbrSelector, given: &Given) {
        let reranker = selector.reranker.as_ref();
        // A program that the metric does not use may be declared for the reranker's features.
        if !reranker.is_some_and(|reranker| reranker.config.runs_programs()) {
            self.scoring.warn_of_unused(selector.consensus.metrics());
        }
        if reranker.is_none() && self.weight_by.is_none() {
            given
                .among(&["--feature-file"])
                .warn("without --weight-by or --prune-with");
        }
    }
}
