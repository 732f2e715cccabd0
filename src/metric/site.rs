//! Scoring may run other programs: external metrics, tokenisers and filters. This file knows where
//! they run, and makes scorers that may start them.

use super::external::{Host, MetricProgram};
use super::{MetricSet, Scorer, Scoring};
use crate::check::trust::{self, StoredCommand};
use crate::text::corpus::Corpus;
use crate::text::external_tokenizer::{ExternalTokenizer, MECABS};
use crate::util::error::Result;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone)]
pub struct ProgramSite {
    /// A program runs in this folder unless it has one of its own.
    pub folder: PathBuf,
    pub filter_folder: PathBuf,
    /// These are the commands of the declared external metrics, by name.
    pub metrics: BTreeMap<String, StoredCommand>,
    /// These are the commands of the declared tokenisers, by name.
    pub tokenizers: BTreeMap<String, StoredCommand>,
    /// A program's version decides which of its cached answers still hold.
    pub programs: BTreeMap<String, MetricProgram>,
    /// A program may stay silent for this many seconds.
    pub timeout_seconds: f64,
}

impl ProgramSite {
    pub fn filter_commands(&self, scoring: &Scoring) -> Vec<StoredCommand> {
        let preparations = scoring
            .preparation_by_metric
            .iter()
            .chain([&scoring.preparation]);
        let filters = preparations.filter_map(|preparation| preparation.filter.clone());
        filters
            .map(|text| StoredCommand {
                text,
                folder: self.filter_folder.clone(),
            })
            .collect()
    }

    /// Gives the commands that scoring with these metrics runs.
    pub fn commands(&self, scoring: &Scoring, metrics: &MetricSet) -> Vec<StoredCommand> {
        let mut commands = Vec::new();
        for (name, command) in &self.metrics {
            if metrics.supplied().iter().any(|used| used.name == *name) {
                commands.push(command.clone());
            }
        }
        for (name, command) in &self.tokenizers {
            if metrics.external_tokenizers().contains(&name.as_str()) {
                commands.push(command.clone());
            }
        }
        commands.extend(self.filter_commands(scoring));
        commands
    }

    /// Makes a scorer, unless it would run a command that the user has not vouched for. Its
    /// external metrics keep their answers in the folder `caches`, if there is one.
    pub fn scorer(
        &self,
        scoring: &Scoring,
        corpus: Corpus,
        caches: Option<PathBuf>,
    ) -> Result<Scorer> {
        trust::check_may_run(&self.commands(scoring, &MetricSet::new(scoring)?))?;
        let timeout = Duration::from_secs_f64(self.timeout_seconds);
        let mut tokenizers = BTreeMap::new();
        for name in self.tokenizers.keys().map(String::as_str).chain(MECABS) {
            let declared = self.tokenizers.get(name);
            let command = declared.map(|command| command.text.as_str());
            let folder = declared.map_or(&self.folder, |command| &command.folder);
            let tokenizer = ExternalTokenizer::new(name, command, folder, timeout);
            tokenizers.insert(name.to_owned(), tokenizer);
        }
        let host = Host {
            filter_folder: self.filter_folder.clone(),
            metric_folder: self.folder.clone(),
            programs: self.programs.clone(),
            tokenizers,
            caches,
            timeout,
        };
        Scorer::hosted(scoring, corpus, host)
    }
}
