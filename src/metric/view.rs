//! Measures a sentence's hypotheses for the metrics that share one preparation of the text.

use super::external::{ExternalMetric, Request};
use super::set::Member;
use super::side::SideView;
use super::{Line, Segment, runaway_length};
use crate::data::nbest::Hypothesis;
use crate::text::corpus::Corpus;
use crate::text::preparation::Preparation;
use crate::text::{Numberer, Token, Vocabulary, word_count};
use crate::util::error::{Error, Result, refuse};
use std::borrow::Cow;
use std::ops::Range;

/// The statistics of one sentence's hypotheses.
#[derive(Clone, Default)]
pub struct Measured {
    /// One row after another.
    pub statistics: Vec<f64>,
    /// In words, as the first metric that compares words counts them.
    pub lengths: Vec<f32>,
}

pub enum Supplier {
    List { column: usize },
    Program(Box<ExternalMetric>),
}

impl Supplier {
    /// The numbers that it gives for a hypothesis.
    pub fn width(&self) -> usize {
        match self {
            Self::List { .. } => 1,
            Self::Program(program) => program.protocol.numbers(),
        }
    }
}

/// The references as they are after one preparation.
pub struct View {
    pub preparation: Preparation,
    pub references: Vec<Vec<String>>,
    pub side: SideView,
}

impl View {
    /// Refuses a reference that is too long for a metric which reads this view, before any is
    /// scored.
    pub fn check_lengths(&self, members: &[Member]) -> Result<()> {
        for member in members
            .iter()
            .filter(|member| member.preparation == self.preparation)
        {
            let Some(limit) = member.metric.token_limit() else {
                continue;
            };
            for (texts, line) in self.references.iter().zip(1..) {
                // A token takes at least a byte, so shorter text needs no count.
                let long_texts = texts.iter().filter(|text| text.len() > limit);
                let tokens = long_texts
                    .map(|text| word_count(&self.preparation.split_words(text)))
                    .max()
                    .unwrap_or(0);
                if tokens > limit {
                    let instead = if member.metric.reads_annotations() {
                        ""
                    } else {
                        ", or use bleu, chrf or per, which have no such limit"
                    };
                    refuse!(
                        format!(
                            "the text on line {line} has {tokens} tokens as {} reads it ({}), \
                             past that metric's limit of {limit}",
                            member.name,
                            member.preparation.signature()
                        ),
                        "split it into shorter segments, the same in every file{instead}"
                    );
                }
            }
        }
        Ok(())
    }
}

/// Scores the metrics that see one view.
pub struct ViewScorer<'a> {
    pub view: &'a View,
    pub members: Vec<&'a Member>,
    pub corpus: &'a Corpus,
    pub width: usize,
    pub counts_words: bool,
    /// For each supplier, the numbers that it gives for a hypothesis.
    pub supplied_widths: Vec<usize>,
}

fn first_words(mut text: String, count: usize) -> String {
    if let Some((end, _)) = text.match_indices(' ').nth(count - 1) {
        text.truncate(end);
    }
    text
}

impl ViewScorer<'_> {
    /// A supplier's place in a row of supplied values.
    fn supplied_columns(&self, slot: usize) -> Range<usize> {
        let start = self.supplied_widths[..slot].iter().sum();
        start..start + self.supplied_widths[slot]
    }

    /// For each sentence, a row of supplied values for each hypothesis. Those of other views'
    /// metrics stay 0.
    pub fn supply(
        &self,
        suppliers: &mut [Supplier],
        hypotheses: &[Vec<Hypothesis>],
        texts: &[Vec<Cow<str>>],
    ) -> Result<Vec<Vec<f64>>> {
        let slots: usize = self.supplied_widths.iter().sum();
        let mut rows: Vec<Vec<f64>> = texts
            .iter()
            .map(|sentence| vec![0.0; sentence.len() * slots])
            .collect();
        for (slot, supplier) in suppliers.iter_mut().enumerate() {
            let readers = || {
                self.members
                    .iter()
                    .filter(|member| member.supplied == Some(slot))
            };
            let values = match supplier {
                _ if readers().next().is_none() => continue,
                Supplier::List { column } => {
                    let values: Option<Vec<f64>> = hypotheses
                        .iter()
                        .flatten()
                        .map(|hypothesis| hypothesis.listed.get(*column).copied())
                        .collect();
                    values.ok_or_else(|| {
                        Error::new("a hypothesis lacks a precomputed metric value")
                            .remedy("give every sentence an entry with all metrics")
                    })?
                }
                Supplier::Program(program)
                    if readers().any(|member| member.metric.compares_words()) =>
                {
                    let split = |text: &str| self.view.preparation.split_words(text).into_owned();
                    let references: Vec<Vec<_>> = self
                        .view
                        .references
                        .iter()
                        .map(|texts| texts.iter().map(|text| split(text)).collect())
                        .collect();
                    let split_sentence = |(texts, references): (&Vec<Cow<str>>, &Vec<String>)| {
                        let longest = references
                            .iter()
                            .map(|text| word_count(text))
                            .max()
                            .unwrap_or(0);
                        texts
                            .iter()
                            .map(|text| first_words(split(text), runaway_length(longest)).into())
                            .collect()
                    };
                    let texts: Vec<Vec<_>> =
                        texts.iter().zip(&references).map(split_sentence).collect();
                    self.ask(program, &texts, &references)?
                }
                Supplier::Program(program) => self.ask(program, texts, &self.view.references)?,
            };
            let columns = self.supplied_columns(slot);
            rows.iter_mut()
                .flat_map(|rows| rows.chunks_mut(slots))
                .zip(values.chunks(columns.len()))
                .for_each(|(row, values)| row[columns.clone()].copy_from_slice(values));
        }
        Ok(rows)
    }

    fn ask(
        &self,
        program: &mut ExternalMetric,
        texts: &[Vec<Cow<str>>],
        references: &[Vec<String>],
    ) -> Result<Vec<f64>> {
        let requests =
            texts
                .iter()
                .zip(references)
                .enumerate()
                .flat_map(|(sentence, (texts, references))| {
                    texts.iter().map(move |hypothesis| Request {
                        source: self.corpus.source(sentence),
                        hypothesis,
                        references,
                    })
                });
        program.score(&requests.collect::<Vec<_>>())
    }

    pub fn measure(
        &self,
        sentence: usize,
        texts: &[Cow<str>],
        supplied: &[f64],
        structures: &[Cow<str>],
        measured: &mut Measured,
    ) -> Result<()> {
        if texts.is_empty() {
            return Ok(());
        }
        let blank = [String::new()];
        let references = Some(&self.view.references[sentence][..])
            .filter(|texts| !texts.is_empty())
            .unwrap_or(&blank);
        let split: Vec<Cow<str>> = references
            .iter()
            .map(|text| self.view.preparation.split_words(text))
            .collect();
        let mut vocabulary = Vocabulary::default();
        let tokens: Vec<Vec<Token>> = split
            .iter()
            .map(|text| {
                text.split_ascii_whitespace()
                    .map(|word| vocabulary.learn(word))
                    .collect()
            })
            .collect();
        let lines: Vec<Line> = references
            .iter()
            .zip(&tokens)
            .map(|(text, tokens)| Line {
                text,
                tokens,
                ..Line::default()
            })
            .collect();
        let segment = Segment {
            references: &lines,
            vocabulary_size: vocabulary.size(),
            annotation: self.corpus.annotations.get(sentence),
            side: self.view.side.of(sentence, self.corpus),
        };
        let mut measures: Vec<_> = self
            .members
            .iter()
            .map(|member| {
                (
                    member,
                    member.metric.prepare(&segment),
                    member
                        .supplied
                        .map_or(0..0, |slot| self.supplied_columns(slot)),
                )
            })
            .collect();

        measured.statistics.resize(texts.len() * self.width, 0.0);
        let slots = supplied.len() / texts.len();
        let mut numberer = Numberer::new(&vocabulary);
        measured.lengths.reserve(texts.len());
        for (index, (text, row)) in texts
            .iter()
            .zip(measured.statistics.chunks_mut(self.width))
            .enumerate()
        {
            let tokens = numberer.number(&self.view.preparation.split_words(text));
            let supplied = &supplied[index * slots..];
            let structure = structures.get(index).map_or("", Cow::as_ref);
            for (member, measure, own) in &mut measures {
                let line = Line {
                    text,
                    tokens,
                    supplied: &supplied[own.clone()],
                    structure,
                };
                let place = || format!("in a translation of the sentence on line {}", sentence + 1);
                member
                    .metric
                    .check(&segment, line)
                    .map_err(|error| error.detail(place()))?;
                measure(line, &mut row[member.columns.clone()]);
            }
            if self.counts_words {
                measured.lengths.push(tokens.len() as f32);
            }
        }
        Ok(())
    }
}
