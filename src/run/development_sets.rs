//! This file reads a run's development sentences, which are one set or several named ones.

use super::settings::Settings;
use crate::metric::MetricSet;
use crate::system::SystemSettings;
use crate::text::corpus::Corpus;
use crate::util::error::{Result, refuse};
use crate::util::{limits, logging};

impl Settings {
    /// Reads the development sentences. Named sets are joined in their order.
    pub fn read_development_set(&self, metrics: &MetricSet) -> Result<Corpus> {
        if !self.raw_sources.is_empty() && !metrics.runs_a_program() {
            logging::warn_once("raw source", || {
                "--raw-source has no effect without an external metric".to_owned()
            });
        }
        if self.sets.is_empty() {
            let mut corpus = self.read_corpus(metrics, self.source.as_deref(), &self.references)?;
            if let Some(path) = self.raw_sources.get("") {
                corpus.read_raw_source(path, &self.references[0])?;
            }
            return Ok(corpus);
        }
        let mut joined = Corpus::default();
        for set in &self.sets {
            let mut corpus = self.read_corpus(metrics, set.source.as_deref(), &set.references)?;
            if let SystemSettings::List(list) = &self.system {
                list.files_of_set(&set.name).extend(&mut corpus)?;
            }
            if let Some(path) = self.raw_sources.get(&set.name) {
                corpus.read_raw_source(path, &set.references[0])?;
            }
            joined.append(corpus.named(&set.name, &set.references[0]));
            if joined.len() > limits::SENTENCES {
                refuse!(
                    format!(
                        "the development sets together have more sentences than the limit of {}",
                        limits::SENTENCES
                    ),
                    "tune on a part of each"
                );
            }
            if !metrics.counts_set(&set.name) {
                log::warn!(
                    "no metric counts the set `{}`; add one to --metrics, or leave the set out",
                    set.name
                );
            }
        }
        Ok(joined)
    }
}
