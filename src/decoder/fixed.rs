//! A fixed n-best list in the decoder's place: "decoding" picks each sentence's best hypothesis.

use super::{Decoded, Decoder, Model};
use crate::data::features::{Layout, Weights};
use crate::data::nbest::{Candidates, Entry, NbestList};
use crate::format::nbest::{self, Expected};
use crate::text::corpus::Corpus;
use crate::text::word_count;
use crate::util::error::{InFile, Result, refuse};
use clap::ValueEnum;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Features that pmo can add to any list.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum BuiltInFeature {
    /// The number of words
    Length,
    /// Words over the source's words
    LengthRatio,
}

impl BuiltInFeature {
    /// Prefixed, so that it cannot clash with a list's own `length`.
    pub fn name(self) -> String {
        format!("pmo:{}", crate::util::names::name_of(&self))
    }

    pub fn value(self, text: &str, source: &str) -> f32 {
        match self {
            Self::Length => word_count(text) as f32,
            Self::LengthRatio => word_count(text) as f32 / word_count(source).max(1) as f32,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ListSettings {
    pub path: PathBuf,
    pub features: Vec<BuiltInFeature>,
}

/// Gives unlabelled values a name that a weights file can hold.
pub fn named(mut layout: Layout) -> Layout {
    layout
        .groups
        .iter_mut()
        .filter(|group| group.name.is_empty())
        .for_each(|group| group.name = "unlabelled".to_owned());
    layout
}

pub struct FixedList {
    list: NbestList,
    whole_list_given: bool,
}

impl FixedList {
    /// `listed` names the precomputed metrics to keep.
    pub fn load(settings: &ListSettings, corpus: &Corpus, listed: &[String]) -> Result<Self> {
        if settings.features.contains(&BuiltInFeature::LengthRatio) && corpus.sources.is_empty() {
            refuse!("the feature length-ratio needs the source sentences"; "add --source");
        }
        let mut list =
            nbest::read(&settings.path, Expected { sentences: Some(corpus.len()), listed, ..Expected::default() })?;
        nbest::warn_of_missing(&nbest::check_complete(&mut list, corpus.len(), |_| false).in_file(&settings.path)?);
        // A name such as `lm_score` looks sparse, but is not if every line has it.
        let hypotheses = list.hypotheses();
        list.make_dense(|rows| rows >= hypotheses);
        let list = arrange(list, &settings.features, corpus);
        if list.layout.width() + list.sparse_names.len() == 0 {
            refuse!("{} has no features to weigh", settings.path.display(); "add some to the list, or use --add-feature length");
        }
        Ok(Self { list, whole_list_given: false })
    }

    /// All weights start at 0, under which each sentence keeps its first hypothesis.
    pub fn model(&self) -> Model {
        let hash =
            |candidates: &Candidates| xxhash_rust::xxh3::xxh3_64(&postcard::to_stdvec(candidates).expect("plain data"));
        let hashes: Vec<u8> =
            self.list.sentences.par_iter().flat_map_iter(|candidates| hash(candidates).to_le_bytes()).collect();
        let layout = self.list.layout.clone();
        Model {
            start: Weights::zero(&layout),
            layout,
            decoder: None,
            overrides: Default::default(),
            list_fingerprint: Some(xxhash_rust::xxh3::xxh3_64(&hashes)),
        }
    }
}

/// Sorts the dense features by name, so that their order in the file has no effect, and adds the built-in ones.
fn arrange(mut list: NbestList, added: &[BuiltInFeature], corpus: &Corpus) -> NbestList {
    let original = named(std::mem::take(&mut list.layout));
    let mut spans: Vec<_> = original.spans().collect();
    spans.sort_by_key(|(name, _)| *name);
    spans.iter().for_each(|(name, span)| list.layout.push(name, span.len()));
    added.iter().for_each(|feature| list.layout.push(&feature.name(), 1));
    list.sentences.par_iter_mut().enumerate().for_each(|(sentence, candidates)| {
        let (mut arranged, mut dense) = (Candidates::default(), Vec::new());
        for entry in candidates.iter() {
            dense.clear();
            spans.iter().for_each(|(_, span)| dense.extend_from_slice(&entry.dense[span.clone()]));
            dense.extend(added.iter().map(|feature| feature.value(entry.text, corpus.source(sentence))));
            arranged.push(Entry { dense: &dense, ..entry });
        }
        *candidates = arranged;
    });
    list
}

impl Decoder for FixedList {
    /// After the first time the pool has all hypotheses, so the best of each sentence is enough.
    fn decode(&mut self, weights: &Weights) -> Result<Decoded> {
        let sparse = self.list.sparse_weights(weights);
        let whole = !std::mem::replace(&mut self.whole_list_given, true);
        let choose = |candidates: &Candidates| {
            let best = candidates.best(&weights.dense, &sparse);
            candidates.select(best.into_iter().chain((0..candidates.len()).filter(|&row| whole && Some(row) != best)))
        };
        Ok(self.list.with_sentences(self.list.sentences.par_iter().map(choose).collect()).into())
    }
}
