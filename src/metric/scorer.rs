//! Turns hypotheses into rows of statistics, in parallel over sentences.

use super::external::{ExternalMetric, Host};
use super::set::Member;
use super::side::{SideView, with_structure_apart};
use super::supplied::Ranges;
use super::view::{Measured, Supplier, View, ViewScorer};
use super::{MetricSet, Scoring, Stage, Supplied, suitability};
use crate::check;
use crate::data::nbest::{Hypothesis, NbestList};
use crate::exec::process;
use crate::text::corpus::Corpus;
use crate::text::preparation::Preparation;
use crate::text::{check_length, squeeze, word_count};
use crate::util::error::{Result, refuse};
use rayon::prelude::*;
use std::borrow::Cow;

pub struct Scorer {
    pub metrics: MetricSet,
    pub corpus: Corpus,
    pub ranges: Ranges,
    scoring: Scoring,
    views: Vec<View>,
    suppliers: Vec<Supplier>,
    host: Host,
    has_checked_text: bool,
}

pub(super) fn prepare<'a>(
    preparation: &Preparation,
    host: &Host,
    mut texts: Vec<Vec<Cow<'a, str>>>,
) -> Result<Vec<Vec<Cow<'a, str>>>> {
    if let Some(command) = &preparation.filter {
        let answers = process::filter_lines(
            command,
            &host.filter_folder,
            &texts.iter().flatten().map(Cow::as_ref).collect::<Vec<_>>(),
        )?;
        answers
            .iter()
            .try_for_each(|answer| check_length(answer))
            .map_err(|error| error.detail(format!("after the filter `{command}`")))?;
        texts
            .iter_mut()
            .flatten()
            .zip(answers)
            .for_each(|(text, answer)| *text = squeeze(&answer).into_owned().into());
    }
    if preparation.normalises() {
        let normalised: Vec<Result<Vec<_>>> = texts
            .into_par_iter()
            .map(|sentence| {
                sentence
                    .into_iter()
                    .map(|text| preparation.normalise(text))
                    .collect()
            })
            .collect();
        texts = normalised.into_iter().collect::<Result<_>>()?;
    }
    if let Some(name) = &preparation.external_tokenizer {
        let Some(tokenizer) = host.tokenizers.get(name) else {
            refuse!(
                "the tokeniser `{name}` is not declared",
                "give its command with `--external-tokenizer {name}=COMMAND`"
            )
        };
        tokenizer.tokenize(texts.iter_mut().flatten())?;
    }
    Ok(texts)
}

fn make_views(metrics: &MetricSet, corpus: &Corpus, host: &Host) -> Result<Vec<View>> {
    let mut views: Vec<View> = Vec::new();
    // The first view also counts the words.
    let of_words = metrics
        .members()
        .iter()
        .filter(|member| member.metric.compares_words());
    for preparation in of_words
        .chain(metrics.members())
        .map(|member| &member.preparation)
    {
        if views.iter().all(|view| view.preparation != *preparation) {
            let texts = corpus
                .references
                .iter()
                .map(|sentence| sentence.iter().map(Cow::from).collect())
                .collect();
            // Annotations count the words of their sentence as it stands.
            let of_references = if corpus.annotations.is_empty() {
                preparation
            } else {
                &Preparation {
                    lowercase: preparation.lowercase,
                    ..Preparation::default()
                }
            };
            let owned =
                |sentence: Vec<Cow<str>>| sentence.into_iter().map(Cow::into_owned).collect();
            let references: Vec<_> = prepare(of_references, host, texts)?
                .into_iter()
                .map(owned)
                .collect();
            let side = SideView::new(metrics, preparation, &references, corpus, host)?;
            let view = View {
                preparation: preparation.clone(),
                references,
                side,
            };
            view.check_lengths(metrics.members())?;
            views.push(view);
        }
    }
    Ok(views)
}

impl Scorer {
    pub fn new(scoring: &Scoring, corpus: Corpus) -> Result<Self> {
        Self::hosted(scoring, corpus, Host::default())
    }

    pub fn hosted(scoring: &Scoring, corpus: Corpus, host: Host) -> Result<Self> {
        let metrics = MetricSet::new(scoring)?;
        let views = make_views(&metrics, &corpus, &host)?;
        let listed = || {
            scoring
                .supplied
                .iter()
                .filter(|supplied| supplied.command.is_none())
        };
        let supplier = |(slot, supplied): (usize, &Supplied)| match &supplied.command {
            Some(command) => {
                let reader = metrics
                    .members()
                    .iter()
                    .find(|member| member.supplied == Some(slot));
                let protocol = reader
                    .expect("only metrics in use are listed")
                    .metric
                    .protocol();
                Ok(Supplier::Program(Box::new(ExternalMetric::new(
                    &supplied.name,
                    command,
                    protocol,
                    &host,
                )?)))
            }
            None => Ok(Supplier::List {
                column: listed().take_while(|other| *other != supplied).count(),
            }),
        };
        let suppliers = metrics
            .supplied()
            .iter()
            .enumerate()
            .map(supplier)
            .collect::<Result<_>>()?;
        Ok(Self {
            suppliers,
            metrics,
            corpus,
            ranges: Ranges::default(),
            scoring: scoring.clone(),
            views,
            host,
            has_checked_text: false,
        })
    }

    pub fn scoring(&self) -> &Scoring {
        &self.scoring
    }

    /// Takes up the text settings that have been decided for its metrics.
    pub fn settle(&mut self, scoring: &Scoring) -> Result<()> {
        self.metrics = MetricSet::new(scoring)?;
        self.views = make_views(&self.metrics, &self.corpus, &self.host)?;
        self.scoring = scoring.clone();
        Ok(())
    }

    pub fn signatures(&self) -> Vec<String> {
        self.metrics.signatures(
            self.corpus
                .references
                .iter()
                .map(Vec::len)
                .max()
                .unwrap_or(0),
        )
    }

    /// The mean length of each sentence's references.
    pub fn reference_lengths(&self) -> Vec<f32> {
        let view = &self.views[0];
        let words = |text: &String| word_count(&view.preparation.split_words(text));
        view.references
            .par_iter()
            .map(|texts| texts.iter().map(words).sum::<usize>() as f32 / texts.len().max(1) as f32)
            .collect()
    }

    /// Measures the hypotheses of the first sentences, `hypotheses[i]` being those of sentence i.
    pub fn measure(&mut self, hypotheses: &[Vec<Hypothesis>]) -> Result<Vec<Measured>> {
        if !self.has_checked_text && self.scoring.choice.stage == Stage::AsItStands {
            let firsts: Vec<_> = hypotheses
                .iter()
                .map(|sentence| sentence.first().copied().unwrap_or("".into()))
                .collect();
            check::text::warn_as_it_stands(
                &suitability::reading(&self.scoring, &self.metrics),
                &self.corpus,
                &firsts,
            );
        }
        let mut measured: Vec<Measured> = vec![Measured::default(); hypotheses.len()];
        for (index, view) in self.views.iter().enumerate() {
            let joined = hypotheses.par_iter().map(|sentence| {
                sentence
                    .iter()
                    .map(|h| view.preparation.join_subwords(h.text))
                    .collect()
            });
            let texts = prepare(&view.preparation, &self.host, joined.collect())?;
            let members: Vec<&Member> = self
                .metrics
                .members()
                .iter()
                .filter(|member| member.preparation == view.preparation)
                .collect();
            let scorer = ViewScorer {
                view,
                members,
                corpus: &self.corpus,
                width: self.metrics.width(),
                counts_words: index == 0,
                supplied_widths: self.suppliers.iter().map(Supplier::width).collect(),
            };
            let supplied = scorer.supply(&mut self.suppliers, hypotheses, &texts)?;
            let structures = view.side.structures(hypotheses, &self.corpus, &self.host)?;
            let outcomes: Vec<Result<()>> = (&mut measured, &texts, &supplied, &structures)
                .into_par_iter()
                .enumerate()
                .map(|(sentence, (measured, texts, supplied, structures))| {
                    scorer.measure(sentence, texts, supplied, structures, measured)
                })
                .collect();
            outcomes.into_iter().collect::<Result<()>>()?;
            for member in &scorer.members {
                self.ranges.check(member, &measured, scorer.width)?;
            }
        }
        self.has_checked_text = true;
        Ok(measured)
    }

    /// Each sentence's texts as a metric with this preparation reads a hypothesis.
    pub(super) fn prepare_as_hypotheses<'a, S: AsRef<str> + 'a>(
        &self,
        preparation: &Preparation,
        sentences: impl Iterator<Item = &'a [S]>,
    ) -> Result<Vec<Vec<Cow<'a, str>>>> {
        let joined = sentences.map(|texts| {
            texts
                .iter()
                .map(|text| preparation.join_subwords(text.as_ref()))
                .collect()
        });
        prepare(preparation, &self.host, joined.collect())
    }

    /// Decides the text settings that are still open from texts that have no references.
    pub(super) fn settle_alone<'a>(&mut self, texts: impl Iterator<Item = &'a str>) -> Result<()> {
        if !self.scoring.is_open() {
            return Ok(());
        }
        let mut scoring = self.scoring.clone();
        suitability::decide(
            &mut scoring,
            &Corpus::default(),
            &[texts.map(Hypothesis::from).collect()],
        )?;
        self.settle(&scoring)
    }

    /// The first metric's sentence scores on another corpus, whose references are hypotheses too,
    /// if it has any. Programs keep running from one call to the next.
    pub fn score_against(
        &mut self,
        corpus: Corpus,
        hypotheses: &[Vec<Hypothesis>],
    ) -> Result<Vec<Vec<f64>>> {
        for at in 0..self.views.len() {
            let texts = corpus.references.iter().map(Vec::as_slice);
            let texts = self.prepare_as_hypotheses(&self.views[at].preparation, texts)?;
            self.views[at].references = texts
                .into_iter()
                .map(|texts| texts.into_iter().map(Cow::into_owned).collect())
                .collect();
            self.views[at].check_lengths(self.metrics.members())?;
        }
        for supplier in &mut self.suppliers {
            if let Supplier::Program(program) = supplier {
                program.forget_unstored();
            }
        }
        self.corpus = corpus;
        self.has_checked_text = true;
        let measured = self.measure(hypotheses)?;
        let metrics = &self.metrics;
        let scores = |sentence: &Measured| {
            sentence
                .statistics
                .chunks(metrics.width())
                .filter_map(|row| metrics.sentence_scores(row).next())
                .collect()
        };
        Ok(measured.iter().map(scores).collect())
    }

    /// Ends the programs of external metrics. Their scores are certain only once this has
    /// succeeded.
    pub fn finish(&mut self) -> Result<()> {
        self.suppliers
            .iter_mut()
            .try_for_each(|supplier| match supplier {
                Supplier::Program(program) => program.finish(),
                Supplier::List { .. } => Ok(()),
            })
    }

    /// Measures one translation of each sentence.
    pub fn measure_translations<'a>(
        &mut self,
        translations: impl Iterator<Item = Hypothesis<'a>>,
    ) -> Result<Translations> {
        let has_structure = self.corpus.side.has_structure();
        let alone = |hypothesis| {
            vec![if has_structure {
                with_structure_apart(hypothesis)
            } else {
                hypothesis
            }]
        };
        self.measure_chosen(&translations.map(alone).collect::<Vec<_>>())
    }

    /// Measures the first hypothesis of each of these sentences (ascending), or an empty one where
    /// there is none.
    pub fn measure_first_best(
        &mut self,
        list: &NbestList,
        sentences: &[usize],
    ) -> Result<Translations> {
        let first = |(sentence, hypothesis)| {
            Vec::from_iter(
                sentences
                    .binary_search(&sentence)
                    .ok()
                    .and(Some(hypothesis)),
            )
        };
        self.measure_chosen(&list.first_best().enumerate().map(first).collect::<Vec<_>>())
    }

    /// Each sentence has one hypothesis, or none if it is to be left out.
    fn measure_chosen(&mut self, chosen: &[Vec<Hypothesis>]) -> Result<Translations> {
        let mut measured = self.measure(chosen)?;
        measured.retain(|sentence| !sentence.lengths.is_empty());
        Ok(Translations {
            words: measured
                .iter()
                .map(|sentence| f64::from(sentence.lengths[0]))
                .sum(),
            rows: measured
                .into_iter()
                .map(|sentence| sentence.statistics)
                .collect(),
        })
    }
}

/// The statistics of a translated corpus.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Translations {
    pub rows: Vec<Vec<f64>>,
    pub words: f64,
}

impl Translations {
    pub fn sums(&self) -> Vec<f64> {
        let width = self.rows.first().map_or(0, Vec::len);
        (0..width)
            .map(|column| self.rows.iter().map(|row| row[column]).sum())
            .collect()
    }
}
