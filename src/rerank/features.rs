//! This file computes a reranker's added features. The same code serves learning and applying.

use super::feature::AddedFeature;
use super::feature_config::FeatureConfig;
use super::merge::Place;
use super::utility::best_means;
use crate::data::features::Layout;
use crate::data::nbest::{Candidates, Entry, Hypothesis, NbestList};
use crate::metric::{Consensus, MetricSet, Scorer, ScorerFactory, Support};
use crate::text::corpus::Corpus;
use crate::text::preparation::Preparation;
use crate::text::{squeeze, word_count};
use crate::util::error::Result;
use rayon::prelude::*;
use std::borrow::Cow;
use std::ops::Range;

/// In a trial, a program scores only this many sentences.
const TRIAL_SENTENCES: usize = 2;

/// A hypothesis' lengths, rank and total are computed from these.
struct FeatureInput<'a> {
    text: &'a str,
    source: &'a str,
    place: &'a Place,
    preparation: &'a Preparation,
    counts_joined_words: bool,
}

impl FeatureInput<'_> {
    fn words(&self) -> f64 {
        if self.counts_joined_words {
            word_count(&self.preparation.join_subwords(&squeeze(self.text))) as f64
        } else {
            word_count(self.text) as f64
        }
    }

    fn characters(&self) -> f64 {
        self.preparation
            .join_subwords(&squeeze(self.text))
            .chars()
            .count() as f64
    }
}

enum Computation {
    Simple(fn(&FeatureInput) -> f64),
    Consensus(Consensus),
    Program(Scorer),
}

impl Computation {
    fn of(feature: &AddedFeature, scorers: &ScorerFactory) -> Result<Self> {
        let scorer = || scorers.scorer(&feature.metric().unwrap_or_default());
        Ok(match feature {
            AddedFeature::Length => Self::Simple(|at| at.words()),
            AddedFeature::LengthRatio => {
                Self::Simple(|at| at.words() / word_count(at.source).max(1) as f64)
            }
            AddedFeature::Characters => Self::Simple(|at| at.characters()),
            AddedFeature::CharactersRatio => {
                Self::Simple(|at| at.characters() / at.source.chars().count().max(1) as f64)
            }
            AddedFeature::Rank => Self::Simple(|at| at.place.rank as f64),
            AddedFeature::Total => {
                Self::Simple(|at| at.place.total.expect("the reader has required it"))
            }
            AddedFeature::Consensus(_) => Self::Consensus(Consensus::new(scorer()?, false)?),
            AddedFeature::Aggregate(_) => Self::Consensus(Consensus::new(scorer()?, true)?),
            AddedFeature::Program(_) => Self::Program(scorer()?),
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

/// Gives a sentence's source, which is empty if there are no sources.
pub fn source_of(sources: &[String], sentence: usize) -> &str {
    sources.get(sentence).map_or("", String::as_str)
}

/// Prepares each sentence for a consensus in which every hypothesis counts alike. `sources` may be
/// empty.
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

/// Gives each hypothesis' score under a program that needs no reference.
pub fn ask_program(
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

/// A feature is stored with about seven digits, in which MBR's choice may tie with an earlier
/// hypothesis. This then improves the last digit of that choice, so that it still wins.
fn keep_winner_ahead(metrics: &MetricSet, means: &mut [f64], places: &[Place]) {
    let winner_of = |means: &[f64]| best_means(metrics, means, 1, |row| places[row].is_runaway);
    let rounded: Vec<f64> = means.iter().map(|&mean| f64::from(mean as f32)).collect();
    let winner = winner_of(means);
    if winner == winner_of(&rounded) {
        return;
    }
    let mean = means[winner[0]] as f32;
    means[winner[0]] = if metrics.lower_is_better(0) {
        f64::from(mean.next_down())
    } else {
        f64::from(mean.next_up())
    };
}

pub struct Features {
    /// Each computation comes with the name of its column.
    computations: Vec<(String, Computation)>,
    preparation: Preparation,
    counts_joined_words: bool,
    offers_mbr: bool,
    is_trial: bool,
    /// A program that was learned without the source would give other numbers with it.
    programs_get_source: bool,
}

impl Features {
    /// The text settings are the config's, and the programs are those that `scorers` knows.
    pub fn new(config: &FeatureConfig, mut scorers: ScorerFactory) -> Result<Self> {
        config.apply_to(&mut scorers.scoring);
        let named = |feature: &AddedFeature| {
            Ok((feature.column_name(), Computation::of(feature, &scorers)?))
        };
        let computations = config.added.iter().map(named).collect::<Result<_>>()?;
        Ok(Self {
            computations,
            preparation: config.text.clone(),
            counts_joined_words: config.counts_joined_words,
            offers_mbr: config.offers_mbr,
            is_trial: scorers.is_trial,
            programs_get_source: config.source,
        })
    }

    /// Computes one feature that needs no scorer, for each hypothesis of each sentence.
    fn simple_values(
        &self,
        value: fn(&FeatureInput) -> f64,
        sentences: &[Candidates],
        places: &[Vec<Place>],
        sources: &[String],
    ) -> Vec<Vec<f64>> {
        let preparation = &self.preparation;
        let counts_joined_words = self.counts_joined_words;
        let of_sentence = |(at, candidates): (usize, &Candidates)| {
            let source = source_of(sources, at);
            let input = |(entry, place): (Entry, &Place)| {
                value(&FeatureInput {
                    text: entry.text,
                    source,
                    place,
                    preparation,
                    counts_joined_words,
                })
            };
            candidates.iter().zip(&places[at]).map(input).collect()
        };
        sentences.par_iter().enumerate().map(of_sentence).collect()
    }

    /// Computes the feature with this index, for each hypothesis of each sentence.
    fn compute(
        &mut self,
        index: usize,
        all: &[Candidates],
        places: &[Vec<Place>],
        sources: &[String],
    ) -> Result<Vec<Vec<f64>>> {
        let (_, computation) = &mut self.computations[index];
        let mut sentences = all;
        if self.is_trial && computation.runs_a_program() {
            sentences = &all[..all.len().min(TRIAL_SENTENCES)];
        }
        let for_programs = if self.programs_get_source {
            sources
        } else {
            &[]
        };
        let mut values = match computation {
            Computation::Consensus(consensus) => {
                let mut means = consensus.scores(&uniform_supports(sentences, for_programs))?;
                if self.offers_mbr {
                    for (means, places) in means.iter_mut().zip(places) {
                        keep_winner_ahead(consensus.metrics(), means, places);
                    }
                }
                means
            }
            Computation::Program(scorer) => ask_program(scorer, sentences, for_programs)?,
            &mut Computation::Simple(value) => {
                self.simple_values(value, sentences, places, sources)
            }
        };
        for skipped in &all[sentences.len()..] {
            values.push(vec![0.0; skipped.len()]);
        }
        Ok(values)
    }

    /// Sorts the list's dense features by name, so that their order in the file has no effect, and
    /// appends the added features.
    pub fn add_to(
        &mut self,
        list: &mut NbestList,
        places: &[Vec<Place>],
        sources: &[String],
    ) -> Result<()> {
        let mut added = Vec::new();
        for index in 0..self.computations.len() {
            added.push(self.compute(index, &list.sentences, places, sources)?);
        }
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
                    for (_, span) in &spans {
                        dense.extend_from_slice(&entry.dense[span.clone()]);
                    }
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
        for (name, span) in &spans {
            layout.push(name, span.len());
        }
        for (name, _) in &self.computations {
            layout.push(name, 1);
        }
        list.layout = layout;
        Ok(())
    }

    /// Ends the programs. Their numbers are certain only once this has succeeded.
    pub fn finish(&mut self) -> Result<()> {
        for (_, computation) in &mut self.computations {
            match computation {
                Computation::Simple(_) => {}
                Computation::Consensus(consensus) => consensus.finish()?,
                Computation::Program(scorer) => scorer.finish()?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metric::Scoring;

    #[test]
    fn the_choice_of_mbr_survives_the_rounding_of_a_feature() {
        for (metric, sign) in [("chrf", 1.0), ("ter", -1.0)] {
            let metrics = MetricSet::new(&Scoring::of(metric)).unwrap();
            let mut means = [0.5, 0.5 + f64::from(sign) * 1e-10];
            keep_winner_ahead(&metrics, &mut means, &[Place::default(); 2]);
            assert!(sign * means[1] as f32 > sign * means[0] as f32, "{metric}");
        }
    }
}
