//! Options that decide a score.

use super::{choice, positive, set, set_some};
use crate::format::nbest;
use crate::metric::{BUILT_IN, MetricSet, Scoring, Supplied};
use crate::run::Settings;
use crate::text::Tokenizer;
use crate::text::preparation::Subwords;
use crate::util::error::{Result, refuse};
use clap::Args;
use std::path::Path;

#[derive(Args, Default)]
#[command(next_help_heading = "Metrics")]
pub struct ScoringOptions {
    /// Metrics, with settings or as sums: `bleu,ribes:alpha=0.25`, `bleu,ter:case=lc:tok=none`, `bleu,0.75*bleu+0.25*ribes`
    #[arg(long, value_name = "LIST")]
    pub metrics: Option<String>,
    /// Score raw text with sacreBLEU's defaults: 13a for BLEU, and neither case nor a tokeniser for TER
    #[arg(long)]
    sacrebleu: bool,
    /// Ignore letter case
    #[arg(long, alias = "nocase")]
    lowercase: bool,
    /// Tokenise raw text, for every metric with no `tok` setting [default: none]
    #[arg(long, value_name = "KIND", ignore_case = true, value_parser = choice::<Tokenizer>())]
    tokenize: Option<Tokenizer>,
    /// Join the subwords of hypotheses
    #[arg(long, value_name = "KIND", ignore_case = true, value_parser = choice::<Subwords>())]
    detokenize: Option<Subwords>,
    /// A metric served by another program; then name it in --metrics
    #[arg(long, value_name = "NAME=COMMAND")]
    external: Vec<String>,
    /// How long an external metric may stay silent [default: 600]
    #[arg(long, value_name = "SECONDS", value_parser = positive)]
    external_timeout: Option<f64>,
}

/// Lets `--metrics` name the metrics that come with a list.
pub fn declare_precomputed(list: &Path, scoring: &mut Scoring) -> Result<()> {
    // Looking ahead would use up a pipe.
    let listed = if list.is_file() { nbest::listed_metrics(list)? } else { Vec::new() };
    for name in listed {
        // The mean of sentence scores is not the corpus score that such a name promises.
        if BUILT_IN.iter().any(|entry| entry.name == name) {
            log::warn!(
                "the list's values of `{name}` are not used, since pmo computes that metric; rename them to use them"
            );
        } else if scoring.supplied.iter().all(|declared| declared.name != name) {
            scoring.supplied.push(Supplied { name, command: None });
        }
    }
    Ok(())
}

impl ScoringOptions {
    pub fn apply(&self, settings: &mut Settings) -> Result<()> {
        let scoring = &mut settings.scoring;
        set(&mut scoring.metrics, &self.metrics);
        let turns_on_sacrebleu = self.sacrebleu && !scoring.sacrebleu;
        scoring.sacrebleu |= self.sacrebleu;
        for preparation in scoring.preparation_by_metric.iter_mut().chain([&mut scoring.preparation]) {
            preparation.lowercase |= self.lowercase;
            if turns_on_sacrebleu {
                preparation.tokenize = Tokenizer::Mteval13a;
            }
            set(&mut preparation.tokenize, &self.tokenize);
            set_some(&mut preparation.detokenize, &self.detokenize);
        }
        for declaration in &self.external {
            let is_name = |name: &str| {
                name.starts_with(char::is_alphabetic)
                    && name.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter))
            };
            let Some((name, command)) =
                declaration.split_once('=').filter(|(name, command)| is_name(name) && !command.trim().is_empty())
            else {
                refuse!("`{declaration}` does not declare an external metric"; "write NAME=COMMAND, with a name of letters, digits, `_` and `-`")
            };
            let declared = Supplied { name: name.to_lowercase(), command: Some(command.to_owned()) };
            if BUILT_IN.iter().any(|entry| entry.name == declared.name) {
                refuse!("--external declares `{name}`, which is a built-in metric"; "give yours another name, as in my-{name}");
            }
            scoring.supplied.retain(|other| other.name != declared.name);
            settings.programs.entry(declared.name.clone()).or_default().folder = Some(std::env::current_dir()?);
            scoring.supplied.push(declared);
        }
        set(&mut settings.external_timeout, &self.external_timeout);
        Ok(())
    }

    /// Names the options that none of the metrics heeds. A script may declare more metrics than one call uses.
    pub fn warn_of_unused(&self, metrics: &MetricSet) {
        for (name, _) in self.external.iter().filter_map(|declaration| declaration.split_once('=')) {
            if metrics.supplied().iter().all(|used| used.name != name.to_lowercase()) {
                log::warn!("--external {name} has no effect until --metrics or --add-metric names it");
            }
        }
        if self.external_timeout.is_some() && metrics.supplied().iter().all(|used| used.command.is_none()) {
            log::warn!("--external-timeout has no effect without an external metric");
        }
        let is_tokenised = metrics.members().iter().any(|member| member.metric.compares_words());
        if self.tokenize.is_some_and(|tokenizer| tokenizer != Tokenizer::default()) && !is_tokenised {
            log::warn!("--tokenize has no effect on these metrics, which take the text as it stands");
        }
    }
}
