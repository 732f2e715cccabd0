//! Everything that describes a run. Every command line ends here, and the run directory stores it.

use super::{Method, Selection, Stop};
use crate::decoder::DecoderSettings;
use crate::decoder::fixed::ListSettings;
use crate::metric::{Host, MetricSet, Scorer, Scoring};
use crate::text::corpus::Corpus;
use crate::util::error::{Result, refuse};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::Duration;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum System {
    Decoder(Box<DecoderSettings>),
    List(ListSettings),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub source: Option<PathBuf>,
    pub references: Vec<PathBuf>,
    pub system: System,
    pub scoring: Scoring,
    /// Where external metrics run.
    pub folder: PathBuf,
    /// Seconds that an external metric may stay silent.
    pub external_timeout: f64,
    pub method: Method,
    pub stop: Stop,
    /// Which decode is the result; empty for the best on the first metric.
    pub select: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            source: None,
            references: Vec::new(),
            system: System::Decoder(Box::default()),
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
    pub fn decoder(&self) -> Option<&DecoderSettings> {
        match &self.system {
            System::Decoder(decoder) => Some(decoder),
            System::List(_) => None,
        }
    }

    pub fn decoder_mut(&mut self) -> Option<&mut DecoderSettings> {
        match &mut self.system {
            System::Decoder(decoder) => Some(decoder),
            System::List(_) => None,
        }
    }

    pub fn selection(&self, metrics: &MetricSet) -> Result<Selection> {
        Selection::parse(&self.select, metrics)
    }

    /// The result among these decodes. The last stands in for an iteration that the run stopped short of.
    pub fn choose(&self, metrics: &MetricSet, gains: &[Vec<f64>]) -> Result<usize> {
        match self.selection(metrics)? {
            Selection::Iteration(iteration) if iteration >= gains.len() => Selection::Last.choose(gains),
            selection => selection.choose(gains),
        }
    }

    /// A scorer whose external metrics keep their answers in the folder `caches`, if there is one.
    pub fn scorer(&self, corpus: Corpus, caches: Option<PathBuf>) -> Result<Scorer> {
        let host = Host {
            filter_folder: self.decoder().map_or(&self.folder, |decoder| &decoder.folder).clone(),
            metric_folder: self.folder.clone(),
            caches,
            timeout: Duration::from_secs_f64(self.external_timeout),
        };
        Scorer::hosted(&self.scoring, corpus, host)
    }

    pub fn most_decodes(&self) -> usize {
        self.stop.decodes.unwrap_or(self.method.strategy.usual_decodes())
    }

    /// Refuses what makes no sense, before any file is read.
    pub fn check(&self) -> Result<MetricSet> {
        let metrics = MetricSet::new(&self.scoring)?;
        self.method.check(&metrics)?;
        if let Selection::Iteration(iteration) = self.selection(&metrics)?
            && iteration >= self.most_decodes()
        {
            refuse!("--select names iteration {iteration}, which {} decodes do not reach", self.most_decodes(); "iterations count from 0; choose an earlier one, or raise --decodes");
        }
        Ok(metrics)
    }
}
