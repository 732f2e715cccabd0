//! `pmo rerank` learns weights as a run whose system is a fixed list. With `--apply` it prints what
//! given weights choose from a list.

use super::rerank_weights::open_reranker;
use super::run_options::RunOptions;
use crate::options::{
    self, DevelopmentFiles, Given, ListOptions, OutputOptions, ScoringOptions, SetFile,
    development_file,
};
use crate::rerank;
use crate::run::Settings;
use crate::util::error::{Result, refuse};
use clap::Args;
use std::io::Write;
use std::path::{Path, PathBuf};

/// Learn weights on a fixed n-best list, or apply them to another
#[derive(Args)]
#[command(
    before_help = "Examples:\n  pmo rerank --nbest dev.nbest --refs dev.ref \
                   --working-dir work \\\n             --test-nbest test.nbest \
                   --test-refs test.ref\n  pmo rerank --apply work --nbest test.nbest > test.out"
)]
#[command(next_help_heading = "List")]
pub struct Rerank {
    /// The n-best list, in any dialect or as JSON Lines; `-` is standard input; several lists are
    /// merged; several development sets each have a NAME, as in `bleu@NAME`
    #[arg(long, value_name = "[NAME=]FILE", num_args = 1.., value_parser = development_file)]
    nbest: Vec<SetFile>,
    /// The references: a file, or the stem of ref0, ref1, ...; may be repeated
    #[arg(long, value_name = "[NAME=]FILE", value_parser = development_file)]
    refs: Vec<SetFile>,
    /// The source sentences, for ratios of length and for external programs
    #[arg(long, value_name = "[NAME=]FILE", value_parser = development_file)]
    source: Vec<SetFile>,
    /// The starting weights: `name value` lines, or JSON [default: those that ranked the list]
    #[arg(long, value_name = "FILE", value_parser = options::path, conflicts_with = "apply")]
    weights: Option<PathBuf>,
    /// Parts for cross-validation; 0 skips it [default: 5]
    #[arg(long, value_name = "N")]
    folds: Option<usize>,
    /// Print the translations that this run's weights, or this weights file, choose from --nbest
    #[arg(long, value_name = "FOLDER|FILE", value_parser = options::path, requires = "nbest")]
    #[arg(conflicts_with_all = ["refs", "add_feature", "metrics"])]
    apply: Option<PathBuf>,
    #[command(flatten)]
    list: ListOptions,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    run: RunOptions,
}

impl Rerank {
    pub fn run(self, given: &Given, out: &mut dyn Write) -> Result<()> {
        match &self.apply {
            Some(weights) => self.apply(weights, given, out),
            None => self.learn(given, out),
        }
    }

    fn learn(self, given: &Given, out: &mut dyn Write) -> Result<()> {
        given.in_group::<OutputOptions>().refuse(
            "without --apply",
            "for the scores of a run, use `pmo frontier --json`",
        )?;
        let defaults = options::with_set_names(defaults_for_learning()?, &self.refs);
        let mut settings = self.run.settings(defaults)?;
        let files = DevelopmentFiles {
            sources: &self.source,
            references: &self.refs,
            lists: &self.nbest,
        };
        files.apply(&mut settings)?;
        self.list.apply(&mut settings)?;
        options::choose_list_start(self.weights.as_ref(), &mut settings)?;
        settings.folds = self.folds.or(settings.folds);
        if settings.system.list_mut()?.files.paths.is_empty() || !settings.has_references() {
            refuse!(
                "rerank needs --nbest and --refs, or --apply and --nbest",
                "add them; --help shows examples"
            );
        }
        self.run.carry_out(settings, out)
    }

    fn apply(&self, weights: &Path, given: &Given, out: &mut dyn Write) -> Result<()> {
        refuse_options_of_learning(given)?;
        if !weights.is_dir() {
            given
                .among(&["--select"])
                .refuse("on a file of weights", "give --apply the run's folder")?;
        }
        let select = self.run.settings(Settings::for_lists())?.select;
        let reranker = open_reranker(weights, &select, &self.run.scoring)?;
        warn_of_idle_options(given, reranker.config.runs_programs());
        let files = self.list.form.files(&paths_to_apply_to(&self.nbest)?);
        let sources = paths_to_apply_to(&self.source)?;
        if sources.len() > 1 {
            refuse!("--source is given more than once", "give one file");
        }
        let source = sources.first().map(PathBuf::as_path);
        let options = self.output.get(reranker.config.text.detokenize);
        rerank::print_reranked(reranker, &files, source, options, out)
    }
}

/// Gives the paths of files that `--apply` reads, which belong to no named set.
fn paths_to_apply_to(files: &[SetFile]) -> Result<Vec<PathBuf>> {
    if let Some(name) = files.iter().find_map(|file| file.set.as_ref()) {
        refuse!(
            "`{name}=` begins the name of no file, and --apply takes no named sets",
            "check the path, or leave `{name}=` out; the same weights serve every set"
        );
    }
    Ok(files.iter().map(|file| file.path.clone()).collect())
}

/// Gives the settings of a new run. Those of a comparison try no features and offer no MBR, so that
/// its methods differ in nothing but their fits.
fn defaults_for_learning() -> Result<Settings> {
    let mut settings = Settings::for_lists();
    let list = settings.system.list_mut()?;
    list.tries_features = true;
    list.offers_mbr = true;
    Ok(settings)
}

fn refuse_options_of_learning(given: &Given) -> Result<()> {
    let of_learning = given
        .in_group::<RunOptions>()
        .except_group::<ScoringOptions>()
        .and(given.among(&["--folds"]));
    of_learning.except(&["--select", "--working-dir"]).refuse(
        "with --apply, which learns nothing",
        "give that to the command that learns the weights",
    )
}

fn warn_of_idle_options(given: &Given, runs_programs: bool) {
    let mut used = vec!["--detokenize"];
    if runs_programs {
        used.extend([
            "--external",
            "--external-tokenizer",
            "--external-timeout",
            "--meteor",
        ]);
    }
    given
        .in_group::<ScoringOptions>()
        .except(&["--waive"])
        .and(given.among(&["--working-dir"]))
        .except(&used)
        .warn("with --apply, which stores nothing and computes features as they were learned");
}
