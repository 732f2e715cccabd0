//! Computes a reranker's added features, by the same code when it learns and when it is applied.

use super::feature::Feature;
use super::feature_config::FeatureConfig;
use super::merge::Place;
use crate::data::features::Layout;
use crate::data::nbest::{Candidates, Entry, Hypothesis, NbestList};
use crate::metric::{Consensus, Scorer, ScorerFactory, Support};
use crate::text::corpus::Corpus;
use crate::text::preparation::Preparation;
use crate::text::{squeeze, word_count};
use crate::util::error::Result;
use rayon::prelude::*;
use std::borrow::Cow;
use std::ops::Range;

/// In a trial, a program scores only this many sentences.
const TRIAL_SENTENCES: usize = 2;

/// What one hypothesis' simple features are computed from.
struct Context<'a> {
    text: &'a str,
    source: &'a str,
    place: &'a Place,
    preparation: &'a Preparation,
}

impl Context<'_> {
    fn characters(&self) -> f64 {
        self.preparation
            .join_subwords(&squeeze(self.text))
            .chars()
            .count() as f64
    }
}

enum Computation {
    Simple(fn(&Context) -> f64),
    Consensus(Consensus),
    Program(Scorer),
}

impl Computation {
    fn of(feature: &Feature, scorers: &ScorerFactory) -> Result<Self> {
        let scorer = || scorers.scorer(&feature.metric().unwrap_or_default());
        Ok(match feature {
            Feature::Length => Self::Simple(|at| word_count(at.text) as f64),
            Feature::LengthRatio => {
                Self::Simple(|at| word_count(at.text) as f64 / word_count(at.source).max(1) as f64)
            }
            Feature::Characters => Self::Simple(|at| at.characters()),
            Feature::CharactersRatio => {
                Self::Simple(|at| at.characters() / at.source.chars().count().max(1) as f64)
            }
            Feature::Rank => Self::Simple(|at| at.place.rank as f64),
            Feature::Total => {
                Self::Simple(|at| at.place.total.expect("the reader has required it"))
            }
            Feature::Consensus(_) => Self::Consensus(Consensus::new(scorer()?, false)?),
            Feature::Aggregate(_) => Self::Consensus(Consensus::new(scorer()?, true)?),
            Feature::Program(_) => Self::Program(scorer()?),
        })
    }

    fn runs_a_program(&self) -> bool {
        match self {
            Self::Simple(_) => false,
            Self::Consensus(consensus) => !consensus.metrics().supplied().is_empty(),
            Self::Program(_) => true,
        }
    }
}

fn source_of(sources: &[String], sentence: usize) -> &str {
    sources.get(sentence).map_or("", String::as_str)
}

/// Every hypothesis counts alike. `sources` may be empty.
pub fn uniform_supports<'a>(
    sentences: &'a [Candidates],
    sources: &'a [String],
) -> Vec<Support<'a>> {
    let support = |(at, candidates): (usize, &'a Candidates)| {
        Support::uniform(
            source_of(sources, at),
            candidates.iter().map(|entry| entry.text),
        )
    };
    sentences.par_iter().enumerate().map(support).collect()
}

fn ask_program(
    scorer: &mut Scorer,
    sentences: &[Candidates],
    sources: &[String],
) -> Result<Vec<Vec<f64>>> {
    let texts: Vec<Vec<Cow<str>>> = sentences
        .iter()
        .map(|candidates| candidates.iter().map(|entry| squeeze(entry.text)).collect())
        .collect();
    let hypotheses: Vec<Vec<Hypothesis>> = texts
        .iter()
        .map(|texts| texts.iter().map(|text| text.as_ref().into()).collect())
        .collect();
    let corpus = Corpus {
        sources: sources.to_vec(),
        references: vec![Vec::new(); texts.len()],
        ..Corpus::default()
    };
    scorer.score_against(corpus, &hypotheses)
}

pub struct Features {
    /// With the names of their columns.
    computations: Vec<(String, Computation)>,
    preparation: Preparation,
    is_trial: bool,
    /// A program that was learned without the source would give other numbers with it.
    programs_get_source: bool,
}

impl Features {
    /// The text settings are the config's, and the programs are those that `scorers` knows.
    pub fn new(config: &FeatureConfig, mut scorers: ScorerFactory) -> Result<Self> {
        config.apply_to(&mut scorers.scoring);
        let named =
            |feature: &Feature| Ok((feature.column_name(), Computation::of(feature, &scorers)?));
        let computations = config.added.iter().map(named).collect::<Result<_>>()?;
        Ok(Self {
            computations,
            preparation: config.text.clone(),
            is_trial: scorers.is_trial,
            programs_get_source: config.source,
        })
    }

    /// For each feature and sentence, a value for each hypothesis.
    fn compute(
        &mut self,
        all: &[Candidates],
        places: &[Vec<Place>],
        sources: &[String],
    ) -> Result<Vec<Vec<Vec<f64>>>> {
        let preparation = &self.preparation;
        let is_trial = self.is_trial;
        let for_programs = if self.programs_get_source {
            sources
        } else {
            &[]
        };
        let compute = |(_, computation): &mut (String, Computation)| {
            let is_cut = is_trial && computation.runs_a_program();
            let sentences = if is_cut {
                &all[..all.len().min(TRIAL_SENTENCES)]
            } else {
                all
            };
            let mut values = match computation {
                Computation::Consensus(consensus) => {
                    consensus.scores(&uniform_supports(sentences, for_programs))?
                }
                Computation::Program(scorer) => ask_program(scorer, sentences, for_programs)?,
                &mut Computation::Simple(value) => {
                    let of_sentence = |(at, candidates): (usize, &Candidates)| {
                        let source = source_of(sources, at);
                        let entries = candidates.iter().zip(&places[at]);
                        entries
                            .map(|(entry, place)| {
                                value(&Context {
                                    text: entry.text,
                                    source,
                                    place,
                                    preparation,
                                })
                            })
                            .collect()
                    };
                    sentences.par_iter().enumerate().map(of_sentence).collect()
                }
            };
            values.extend(
                all[sentences.len()..]
                    .iter()
                    .map(|candidates| vec![0.0; candidates.len()]),
            );
            Ok(values)
        };
        self.computations.iter_mut().map(compute).collect()
    }

    /// Sorts the list's dense features by name, so that their order in the file has no effect, and
    /// appends the added.
    pub fn add_to(
        &mut self,
        list: &mut NbestList,
        places: &[Vec<Place>],
        sources: &[String],
    ) -> Result<()> {
        let added = self.compute(&list.sentences, places, sources)?;
        let listed = std::mem::take(&mut list.layout);
        let mut spans: Vec<(&str, Range<usize>)> = listed.spans().collect();
        spans.sort_by_key(|(name, _)| *name);
        list.sentences
            .par_iter_mut()
            .enumerate()
            .for_each(|(sentence, candidates)| {
                let mut extended = Candidates::default();
                let mut dense = Vec::new();
                for (row, entry) in candidates.iter().enumerate() {
                    dense.clear();
                    spans
                        .iter()
                        .for_each(|(_, span)| dense.extend_from_slice(&entry.dense[span.clone()]));
                    // Adding 0 turns -0 into 0.
                    dense.extend(
                        added
                            .iter()
                            .map(|values| values[sentence][row] as f32 + 0.0),
                    );
                    extended.push(Entry {
                        dense: &dense,
                        ..entry
                    });
                }
                *candidates = extended;
            });
        let mut layout = Layout::default();
        spans
            .iter()
            .for_each(|(name, span)| layout.push(name, span.len()));
        self.computations
            .iter()
            .for_each(|(name, _)| layout.push(name, 1));
        list.layout = layout;
        Ok(())
    }

    /// Ends the programs. Their numbers are certain only once this has succeeded.
    pub fn finish(&mut self) -> Result<()> {
        self.computations
            .iter_mut()
            .try_for_each(|(_, computation)| match computation {
                Computation::Simple(_) => Ok(()),
                Computation::Consensus(consensus) => consensus.finish(),
                Computation::Program(scorer) => scorer.finish(),
            })
    }
}
