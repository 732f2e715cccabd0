//! `pmo mbr` chooses each sentence's translation with no training: by consensus, by quality
//! estimation, or by both.

use super::rerank_weights::open_reranker;
use crate::metric::{Consensus, MetricSet, RankConsensus, Scoring};
use crate::options::{self, Given, ListFormOptions, OutputOptions, ScoringOptions};
use crate::rerank::{self, ListFiles, MbrSelector, QualityEstimator, Reranker, Utility, Weighting};
use crate::run::Settings;
use crate::util::error::{Result, refuse};
use clap::Args;
use std::io::Write;
use std::path::PathBuf;

/// `--prune` drops a candidate once it is this certain to lose.
const DEFAULT_CONFIDENCE: f64 = 0.99;

fn confidence(typed: &str) -> std::result::Result<f64, String> {
    let is_usable = |number: &f64| (0.5..=1.0).contains(number);
    typed
        .parse()
        .ok()
        .filter(is_usable)
        .ok_or_else(|| "give a number from 0.5 to 1".to_owned())
}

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

/// Print each sentence's consensus translation, by minimum Bayes risk, or its best by quality
/// estimation
#[derive(Args)]
#[command(
    before_help = "Examples:\n  pmo mbr --nbest samples.jsonl --metric chrf > test.out\n  \
                   pmo mbr --nbest outputs/*.txt --lines-per-sentence 1 --json\n  \
                   pmo mbr --nbest samples.jsonl --source test.src --external qe=./qe --quality qe",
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
    /// --prune-with or --quality
    #[arg(long, value_name = "K", value_parser = options::hypotheses(), help_heading = "Consensus")]
    keep: Option<usize>,
    /// The run of `pmo rerank`, or the weights file, that ranks hypotheses for --keep
    #[arg(long, value_name = "FOLDER|FILE", requires = "keep", value_parser = options::path)]
    #[arg(help_heading = "Consensus")]
    prune_with: Option<PathBuf>,
    /// Print the best by this --external program, which needs no reference; with --keep, MBR
    /// chooses among its best
    #[arg(long, value_name = "METRIC", conflicts_with = "prune_with")]
    #[arg(help_heading = "Consensus")]
    quality: Option<String>,
    /// Score the candidates against the hypotheses of these lists, not against each other
    #[arg(long, value_name = "FILE", num_args = 1.., value_parser = options::path)]
    #[arg(help_heading = "Consensus")]
    pseudo_refs: Vec<PathBuf>,
    /// Read those lists as plain text, with this many lines for each sentence [default: as
    /// --lines-per-sentence]
    #[arg(long, value_name = "N", requires = "pseudo_refs")]
    #[arg(value_parser = options::hypotheses(), help_heading = "Consensus")]
    pseudo_ref_lines: Option<usize>,
    /// Score against only this many pseudo-references of each sentence, drawn at random
    #[arg(long, value_name = "N", value_parser = options::hypotheses(), help_heading = "Consensus")]
    draw_refs: Option<usize>,
    /// Stop scoring a candidate once it is unlikely to win, which saves most of a costly metric's
    /// work
    #[arg(long, conflicts_with_all = ["aggregate", "by_rank"], help_heading = "Consensus")]
    prune: bool,
    /// Drop a candidate when it is this certain to lose; a lower number saves more [default: 0.99]
    #[arg(long, value_name = "P", requires = "prune")]
    #[arg(value_parser = confidence, help_heading = "Consensus")]
    confidence: Option<f64>,
    /// Decides the random choices of --draw-refs and --prune
    #[arg(
        long,
        value_name = "N",
        default_value_t = 1,
        help_heading = "Consensus"
    )]
    seed: u64,
    /// Average the ranks that the terms of a sum of metrics give, not their scores
    #[arg(long, help_heading = "Consensus")]
    by_rank: bool,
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
        let estimator = match &self.quality {
            Some(metric) => {
                let scorer = settings.feature_scorers().scorer(metric)?;
                Some(QualityEstimator::new(scorer)?)
            }
            None => None,
        };
        let files = self.form.files(&self.nbest);
        let source = self.source.as_deref();
        let options = self.output.get(settings.scoring.preparation.detokenize);
        match estimator {
            Some(estimator) if self.keep.is_none() => {
                refuse_options_of_consensus(given)?;
                self.scoring.warn_of_unused(estimator.metrics());
                self.warn_of_idle_options(given);
                rerank::print_best_estimated(estimator, &files, source, options, out)
            }
            estimator => {
                let selector = MbrSelector {
                    utility: self.utility(&settings)?,
                    weighting: self.weighting(),
                    keep: self.keep,
                    reranker,
                    estimator,
                    pseudo_references: self.pseudo_references(&files)?,
                    draws: self.draw_refs,
                    seed: self.seed,
                };
                self.warn_of_unused_programs(&settings.scoring, selector.reranker.as_ref())?;
                self.warn_of_idle_options(given);
                rerank::print_consensus(selector, &files, source, options, out)
            }
        }
    }

    fn utility(&self, settings: &Settings) -> Result<Utility> {
        let scorers = settings.feature_scorers();
        let scorer = scorers.scorer(&settings.scoring.metrics)?;
        let consensus = Consensus::new(scorer, self.aggregate)?;
        consensus.metrics().check_directions()?;
        Ok(if self.by_rank {
            let ranks = RankConsensus::new(consensus.metrics(), &scorers, self.aggregate)?;
            Utility::MeanRank(ranks)
        } else if self.prune {
            Utility::PrunedMean(consensus, self.confidence.unwrap_or(DEFAULT_CONFIDENCE))
        } else {
            Utility::Mean(consensus)
        })
    }

    fn weighting(&self) -> Option<Weighting> {
        let feature = self.weight_by.clone()?;
        Some(Weighting::new(feature, self.temperature))
    }

    fn pseudo_references(&self, candidates: &ListFiles) -> Result<Option<ListFiles>> {
        if self.pseudo_refs.is_empty() {
            return Ok(None);
        }
        for path in &self.pseudo_refs {
            if self.nbest.contains(path) && !path.is_file() {
                refuse!(
                    format!(
                        "{} is named by both --nbest and --pseudo-refs, and is no regular file",
                        path.display()
                    ),
                    "save the list in a file, which can be read twice"
                );
            }
        }
        Ok(Some(ListFiles {
            paths: self.pseudo_refs.clone(),
            lines_per_sentence: self.pseudo_ref_lines.or(candidates.lines_per_sentence),
            ..ListFiles::default()
        }))
    }

    fn warn_of_unused_programs(
        &self,
        scoring: &Scoring,
        reranker: Option<&Reranker>,
    ) -> Result<()> {
        // A program that the metric does not use may be declared for the reranker's features.
        if reranker.is_some_and(|reranker| reranker.config.runs_programs()) {
            return Ok(());
        }
        let mut in_use = scoring.clone();
        if let Some(quality) = &self.quality {
            // The two are joined as a sum, since a list of metrics may not name one twice.
            in_use.metrics += &format!("+{quality}");
        }
        self.scoring.warn_of_unused(&MetricSet::new(&in_use)?);
        Ok(())
    }

    fn warn_of_idle_options(&self, given: &Given) {
        let weighs_candidates = self.weight_by.is_some() && self.pseudo_refs.is_empty();
        if self.prune_with.is_none() && !weighs_candidates {
            given
                .among(&["--feature-file"])
                .warn("without --prune-with, or --weight-by on the list itself");
        }
        if !self.prune && self.draw_refs.is_none() {
            given
                .among(&["--seed"])
                .warn("without --prune or --draw-refs");
        }
    }
}

fn refuse_options_of_consensus(given: &Given) -> Result<()> {
    let of_consensus = [
        "--metric",
        "--weight-by",
        "--pseudo-refs",
        "--draw-refs",
        "--prune",
        "--by-rank",
        "--aggregate",
    ];
    given.among(&of_consensus).refuse(
        "when --quality alone chooses",
        "add --keep K, so that MBR chooses among its K best",
    )
}
