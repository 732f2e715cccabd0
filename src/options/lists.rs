//! These options say how fixed lists are read, which features they get, and how a choice from them
//! is printed. The option `--nbest`, which names the lists, is not here: each command defines its
//! own, because with a decoder it gives the size of a list instead.

use super::scoring::declare_precomputed;
use super::values::{complaint, set_some};
use crate::format::nbest;
use crate::metric::Scoring;
use crate::rerank::{AddedFeature, ListFiles, ListStart, PrintOptions};
use crate::run::Settings;
use crate::text::preparation::Subwords;
use crate::util::error::{Result, refuse};
use crate::util::{files, limits};
use clap::Args;
use clap::builder::RangedU64ValueParser;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// Parses a number of hypotheses for one sentence.
pub fn hypotheses() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=limits::HYPOTHESES_PER_SENTENCE as u64)
}

pub(super) fn parse_feature_file(typed: &str) -> Result<(String, PathBuf)> {
    let is_name = |name: &str| {
        !name.is_empty()
            && name
                .chars()
                .all(|letter| letter.is_alphanumeric() || "_-".contains(letter))
    };
    match typed.split_once('=') {
        Some((name, path)) if is_name(name) && !path.is_empty() => {
            Ok((name.to_lowercase(), files::resolve(path)?))
        }
        _ => refuse!(
            "this names no feature and file",
            "write NAME=FILE, with a name of letters, digits, `_` and `-`"
        ),
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "List")]
pub struct ListFormOptions {
    /// Read lists of plain text, with this many lines for each sentence; 1 for a file from each
    /// system
    #[arg(long, value_name = "N", value_parser = hypotheses())]
    lines_per_sentence: Option<usize>,
    /// A feature from a file with a number for each hypothesis; with several lists, one file for
    /// each
    #[arg(long, value_name = "NAME=FILE")]
    #[arg(value_parser = |typed: &str| parse_feature_file(typed).map_err(complaint))]
    feature_file: Vec<(String, PathBuf)>,
}

impl ListFormOptions {
    pub fn apply(&self, files: &mut ListFiles) {
        set_some(&mut files.lines_per_sentence, &self.lines_per_sentence);
        let mut numbers: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
        for (name, path) in &self.feature_file {
            numbers.entry(name.clone()).or_default().push(path.clone());
        }
        files.numbers.extend(numbers);
    }

    pub fn files(&self, paths: &[PathBuf]) -> ListFiles {
        let mut files = ListFiles {
            paths: paths.to_vec(),
            ..ListFiles::default()
        };
        self.apply(&mut files);
        files
    }
}

// The commands that learn on fixed lists have these options.
#[derive(Args, Default)]
#[command(next_help_heading = "List")]
pub struct ListOptions {
    /// Features to add: consensus:METRIC, aggregate:METRIC, characters, length, length-ratio, rank,
    /// total, or the NAME of an --external program; `none` adds none [default: `pmo rerank` tries a
    /// consensus and the length]
    #[arg(long, value_name = "FEATURES", value_delimiter = ',')]
    #[arg(value_parser = |typed: &str| AddedFeature::parse(typed).map_err(complaint))]
    add_feature: Vec<AddedFeature>,
    #[command(flatten)]
    pub form: ListFormOptions,
}

impl ListOptions {
    fn named_features(&self) -> Result<Vec<AddedFeature>> {
        let mut features = self.add_feature.clone();
        features.sort();
        features.dedup();
        if !features.contains(&AddedFeature::Program("none".to_owned())) {
            return Ok(features);
        }
        if features.len() > 1 {
            refuse!(
                "--add-feature names both `none` and a feature",
                "leave out `none`, since only the features that are named are added"
            );
        }
        Ok(Vec::new())
    }

    /// Applies these options to settings whose system is a fixed list, and has its files already.
    pub fn apply(&self, settings: &mut Settings) -> Result<()> {
        let list = settings.system.list_mut()?;
        self.form.apply(&mut list.files);
        if !self.add_feature.is_empty() {
            list.features = self.named_features()?;
            list.tries_features = false;
        }
        declare_common_precomputed(&list.files.paths, &mut settings.scoring)
    }
}

/// Decides the starting weights on a fixed list. Call it after the method's options are applied:
/// without a file, a frozen weight starts and stays at 0, which is how a feature is left out.
pub fn choose_list_start(file: Option<&PathBuf>, settings: &mut Settings) -> Result<()> {
    let is_constrained = !settings.method.frozen.is_empty() || !settings.method.ranges.is_empty();
    let start = &mut settings.system.list_mut()?.start;
    match file {
        Some(path) => *start = ListStart::File(path.clone()),
        None if is_constrained && *start == ListStart::Ranking => *start = ListStart::Zero,
        None => {}
    }
    Ok(())
}

/// Declares the metrics whose values come with the lists, so that `--metrics` can name them. A
/// metric of the first list that another list lacks is left out, unless `--metrics` asks for it.
fn declare_common_precomputed(paths: &[PathBuf], scoring: &mut Scoring) -> Result<()> {
    let Some((first, others)) = paths.split_first() else {
        return Ok(());
    };
    declare_precomputed(first, scoring)?;
    let asked = scoring.metrics_and_judges().to_lowercase();
    for path in others {
        // Only a regular file is inspected for metrics, since a pipe can be read only once.
        let listed = if path.is_file() {
            nbest::listed_metrics(path, &asked)?
        } else {
            Vec::new()
        };
        scoring.supplied.retain(|own| {
            own.command.is_some() || listed.contains(&own.name) || asked.contains(&own.name)
        });
    }
    Ok(())
}

#[derive(Args, Default)]
#[command(next_help_heading = "Output")]
pub struct OutputOptions {
    /// Print an object for each sentence, with its id and the chosen hypothesis' position, score
    /// and exact text
    #[arg(long)]
    json: bool,
    /// List this many of the best hypotheses in each object
    #[arg(long, value_name = "K", requires = "json", value_parser = hypotheses())]
    top: Option<usize>,
}

impl OutputOptions {
    pub fn get(&self, detokenize: Option<Subwords>) -> PrintOptions {
        PrintOptions {
            json: self.json,
            top: self.top,
            detokenize,
        }
    }
}
