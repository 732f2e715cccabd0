//! Everything that describes a run. Every command line ends here, and the run directory stores it.

use crate::metric::{Host, MetricSet, Scorer, Scoring};
use crate::search::{Method, Plan, Selection, Stop};
use crate::system::SystemSettings;
use crate::text::corpus::Corpus;
use crate::util::error::Result;
use crate::util::fingerprint::Fingerprint;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub source: Option<PathBuf>,
    pub references: Vec<PathBuf>,
    pub system: SystemSettings,
    pub scoring: Scoring,
    /// Where external metrics run.
    pub folder: PathBuf,
    /// Seconds that an external metric may stay silent.
    pub external_timeout: f64,
    pub method: Method,
    pub stop: Stop,
    /// Which decode is the result; empty for the default of `Plan`.
    pub select: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            source: None,
            references: Vec::new(),
            system: SystemSettings::Moses(Box::default()),
            scoring: Scoring::of("bleu,ribes"),
            folder: std::env::current_dir().unwrap_or(".".into()),
            external_timeout: 600.0,
            method: Method::default(),
            stop: Stop::default(),
            select: String::new(),
        }
    }
}

impl Settings {
    pub fn plan(&self) -> Result<Plan> {
        Plan::new(&self.scoring, &self.method, &self.stop, &self.select)
    }

    /// Appends the metrics of a typed list that are not there yet. They get no share of a preference.
    pub fn add_metrics(&mut self, typed: &str) -> Result<()> {
        for added in typed.split(',') {
            let added: String = added.to_lowercase().split_whitespace().collect();
            if !MetricSet::new(&self.scoring)?.names().contains(&added) {
                self.scoring.metrics += &format!(",{added}");
                self.method.preference.extend((!self.method.preference.is_empty()).then_some(0.0));
                self.select = Selection::widen(&self.select);
            }
        }
        Ok(())
    }

    /// Reads sentences for these settings: their own, or a test set.
    pub fn read_corpus(&self, metrics: &MetricSet, source: Option<&Path>, references: &[PathBuf]) -> Result<Corpus> {
        let corpus = Corpus::read(references, metrics.reads_annotations())?;
        let corpus = self.system.add_source(corpus, source, &references[0])?;
        corpus.warn_of_blank_references(&references[0]);
        corpus.warn_of_lookalikes(&references[0], &metrics.tokenizers());
        Ok(corpus)
    }

    /// A scorer whose external metrics keep their answers in the folder `caches`, if there is one.
    pub fn scorer(&self, corpus: Corpus, caches: Option<PathBuf>) -> Result<Scorer> {
        let host = Host {
            filter_folder: self.system.command_folder().unwrap_or(&self.folder).to_owned(),
            metric_folder: self.folder.clone(),
            caches,
            timeout: Duration::from_secs_f64(self.external_timeout),
        };
        Scorer::hosted(&self.scoring, corpus, host)
    }

    /// All that decides a score, beside the sentences.
    pub fn scoring_fingerprint(&self, metrics: &MetricSet) -> Fingerprint {
        Fingerprint::default()
            .setting("metrics", metrics.names().join(","))
            .setting("text", &self.scoring.preparation)
            .setting("--sacrebleu", self.scoring.sacrebleu)
            .setting("preparation by metric", &self.scoring.preparation_by_metric)
            .command("an external metric", metrics.supplied())
    }
}
