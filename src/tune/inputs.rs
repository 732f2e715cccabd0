//! Reading a run's files and making the checks that cost no decode.

use super::{Settings, System};
use crate::decoder::fixed::FixedList;
use crate::decoder::{Decoder, DecoderSettings, Model, Subprocess, switches};
use crate::format::config::Config;
use crate::metric::MetricSet;
use crate::text::corpus::Corpus;
use crate::util::error::{Result, refuse};
use std::path::{Path, PathBuf};

pub struct Inputs {
    pub corpus: Corpus,
    pub model: Model,
    /// What the decoder printed for `-show-weights`.
    pub feature_list: String,
    fixed: Option<FixedList>,
}

fn input_type(decoder: &DecoderSettings) -> Result<u8> {
    let named = !decoder.config.as_os_str().is_empty();
    let config = if named { Config::read(&decoder.config)? } else { Config::default() };
    let switches = switches(&decoder.command);
    let typed = switches
        .iter()
        .find(|(name, _)| *name == "inputtype")
        .and_then(|(_, values)| values.first())
        .map(String::as_str);
    Ok(decoder.input_type.or_else(|| typed.or(config.values("inputtype").first().copied())?.parse().ok()).unwrap_or(0))
}

impl Inputs {
    /// Reads sentences for these settings: their own, or a test set.
    pub fn read_corpus(settings: &Settings, source: Option<&Path>, references: &[PathBuf]) -> Result<Corpus> {
        let metrics = MetricSet::new(&settings.scoring)?;
        let corpus = Corpus::read(references, metrics.reads_annotations())?;
        let corpus = match (source, settings.decoder()) {
            (Some(source), decoder) => {
                corpus.with_source(source, decoder.map_or(Ok(0), input_type)?, &references[0])?
            }
            (None, None) => corpus,
            (None, Some(_)) => refuse!("no source is named"; "give the sentences to translate with --source"),
        };
        corpus.warn_of_blank_references(&references[0]);
        corpus.warn_of_lookalikes(&references[0]);
        Ok(corpus)
    }

    pub fn read(settings: &Settings) -> Result<Self> {
        settings.check()?;
        settings.decoder().map(DecoderSettings::check).transpose()?;
        Self::with_corpus(settings, Self::read_corpus(settings, settings.source.as_deref(), &settings.references)?)
    }

    pub fn with_corpus(settings: &Settings, corpus: Corpus) -> Result<Self> {
        let inputs = match &settings.system {
            System::Decoder(decoder) => {
                let (model, feature_list) = Model::load(decoder)?;
                Self { corpus, model, feature_list, fixed: None }
            }
            System::List(list) => {
                let listed = settings.scoring.supplied.iter().filter(|supplied| supplied.command.is_none());
                let fixed =
                    FixedList::load(list, &corpus, &listed.map(|supplied| supplied.name.clone()).collect::<Vec<_>>())?;
                Self { corpus, model: fixed.model(), feature_list: String::new(), fixed: Some(fixed) }
            }
        };
        let frozen = settings.method.constraints(&inputs.model.layout)?.frozen;
        if !frozen.is_empty() && (0..inputs.model.layout.width()).all(|column| frozen.contains(&column)) {
            log::warn!("every dense weight is frozen, so only sparse weights can change");
        }
        Ok(inputs)
    }

    /// The decoder, which keeps its files in `scratch`. Call this once.
    pub fn decoder(&mut self, settings: &Settings, scratch: &Path) -> Result<Box<dyn Decoder>> {
        Ok(match (self.fixed.take(), settings.decoder()) {
            (Some(fixed), _) => Box::new(fixed),
            (None, Some(decoder)) => Box::new(Subprocess::new(decoder, &self.model, &self.corpus.sources, scratch)?),
            (None, None) => unreachable!("the list was taken before"),
        })
    }
}
