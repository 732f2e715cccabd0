//! This file measures a sentence's hypotheses for the metrics that share one preparation of the
//! text.

use super::external::{ExternalMetric, ScoreRequest};
use super::preparing::{into_owned, prepare};
use super::side::SideView;
use super::{Host, Member, MetricSet, PreparedText, Segment, runaway_length};
use crate::check;
use crate::data::nbest::Hypothesis;
use crate::text::corpus::Corpus;
use crate::text::preparation::Preparation;
use crate::text::{Numberer, Token, Vocabulary, word_count};
use crate::util::error::{Error, Result, refuse};
use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;

/// These are the statistics of one sentence's hypotheses.
#[derive(Clone, Default)]
pub struct Measured {
    /// The hypotheses' rows follow one another.
    pub statistics: Vec<f64>,
    /// Each length is in words, as the first metric that compares words counts them.
    pub lengths: Vec<f32>,
}

/// A supplier is the source of a supplied metric's values: a column of the n-best list, or a
/// program.
pub enum Supplier {
    List { column: usize },
    Program(Box<ExternalMetric>),
}

impl Supplier {
    /// Returns how many numbers the supplier gives for a hypothesis.
    pub fn width(&self) -> usize {
        match self {
            Self::List { .. } => 1,
            Self::Program(program) => program.protocol.numbers(),
        }
    }
}

/// A view holds the references after one preparation of the text, such as lowercasing. All metrics
/// that ask for the same preparation read the same view.
pub struct View {
    pub preparation: Preparation,
    pub references: Vec<Vec<String>>,
    pub side: SideView,
}

impl View {
    pub fn new(
        metrics: &MetricSet,
        preparation: &Preparation,
        corpus: &Corpus,
        host: &Host,
    ) -> Result<Self> {
        let mut of_references = preparation.clone();
        // Annotations refer to a reference's words by their positions in the text as given. So an
        // annotated reference may be lowercased, but gets no preparation that would move its words.
        if !corpus.annotations.is_empty() {
            of_references = Preparation {
                lowercase: preparation.lowercase,
                ..Preparation::default()
            };
        }
        let texts = corpus
            .references
            .iter()
            .map(|sentence| sentence.iter().map(Cow::from).collect());
        let references = into_owned(prepare(&of_references, host, texts.collect())?);
        let side = SideView::new(metrics, preparation, &references, corpus, host)?;
        let view = Self {
            preparation: preparation.clone(),
            references,
            side,
        };
        view.check_lengths(metrics.members(), corpus)?;
        Ok(view)
    }

    /// Refuses a reference that is too long for a metric which reads this view, before any is
    /// scored.
    pub fn check_lengths(&self, members: &[Member], corpus: &Corpus) -> Result<()> {
        for member in members
            .iter()
            .filter(|member| member.preparation == self.preparation)
        {
            let Some(limit) = member.metric.token_limit() else {
                continue;
            };
            for (sentence, texts) in self.references.iter().enumerate() {
                // A token takes at least a byte, so shorter text needs no count.
                let long_texts = texts.iter().filter(|text| text.len() > limit);
                let tokens = long_texts
                    .map(|text| word_count(&self.preparation.split_words(text)))
                    .max()
                    .unwrap_or(0);
                if tokens > limit && member.counts(corpus, sentence) {
                    let instead = if member.metric.reads_annotations() {
                        ""
                    } else {
                        ", or use bleu, chrf or per, which have no such limit"
                    };
                    refuse!(
                        format!(
                            "the text on {} has {tokens} tokens as {} reads it ({}), past that \
                             metric's limit of {limit}",
                            corpus.describe_line(sentence),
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
    /// If this is set, a metric's search that was cut short draws a warning and no refusal. It is
    /// set for the stand-ins for Moses' programs, since those score whatever they are given.
    pub only_warns: bool,
    /// This holds how many numbers each supplier gives for a hypothesis.
    pub supplied_widths: Vec<usize>,
}

fn listed_values(
    hypotheses: &[Vec<Hypothesis>],
    sentences: &[usize],
    column: usize,
) -> Result<Vec<f64>> {
    let value = |hypothesis: &Hypothesis| hypothesis.listed.get(column).copied();
    let wanted = sentences.iter().flat_map(|&sentence| &hypotheses[sentence]);
    let values: Option<Vec<f64>> = wanted.map(value).collect();
    values.ok_or_else(|| {
        Error::new("a hypothesis lacks a precomputed metric value")
            .remedy("give every sentence an entry with all metrics")
    })
}

fn first_words(mut text: String, count: usize) -> String {
    if let Some((end, _)) = text.match_indices(' ').nth(count - 1) {
        text.truncate(end);
    }
    text
}

impl ViewScorer<'_> {
    /// Returns the columns that one supplier fills in a row of supplied values.
    fn supplied_columns(&self, slot: usize) -> Range<usize> {
        let start = self.supplied_widths[..slot].iter().sum();
        start..start + self.supplied_widths[slot]
    }

    /// Gathers a row of supplied values for each hypothesis of each sentence. The values of metrics
    /// that read another view stay 0.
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
            let is_reader = |member: &&&Member| member.supplied == Some(slot);
            let readers: Vec<_> = self.members.iter().filter(is_reader).collect();
            if readers.is_empty() {
                continue;
            }
            let compares_words = readers.iter().any(|member| member.metric.compares_words());
            // A program is not asked about the sets that its metrics leave out.
            let is_counted = |sentence: usize| {
                readers
                    .iter()
                    .any(|member| member.counts(self.corpus, sentence))
            };
            let sentences = Vec::from_iter((0..texts.len()).filter(|&at| is_counted(at)));
            let values = match supplier {
                Supplier::List { column } => listed_values(hypotheses, &sentences, *column)?,
                Supplier::Program(program) if compares_words => {
                    self.ask_in_words(program, &sentences, texts)?
                }
                Supplier::Program(program) => {
                    self.ask(program, &sentences, texts, &self.view.references)?
                }
            };
            let columns = self.supplied_columns(slot);
            let counted = rows
                .iter_mut()
                .enumerate()
                .filter(|(at, _)| is_counted(*at));
            let each_row = counted.flat_map(|(_, rows)| rows.chunks_mut(slots));
            for (row, values) in each_row.zip(values.chunks(columns.len())) {
                row[columns.clone()].copy_from_slice(values);
            }
        }
        Ok(rows)
    }

    /// Gets scores from a program that compares words, such as Meteor's. The program is sent
    /// tokenised text, and a hypothesis that is far longer than its references is cut short.
    fn ask_in_words(
        &self,
        program: &mut ExternalMetric,
        sentences: &[usize],
        texts: &[Vec<Cow<str>>],
    ) -> Result<Vec<f64>> {
        let split = |text: &str| self.view.preparation.split_words(text).into_owned();
        let mut split_texts = Vec::new();
        let mut split_references = Vec::new();
        for (texts, references) in texts.iter().zip(&self.view.references) {
            let references: Vec<String> = references.iter().map(|text| split(text)).collect();
            let longest = references.iter().map(|text| word_count(text)).max();
            let max_words = runaway_length(longest.unwrap_or(0));
            let cut = texts
                .iter()
                .map(|text| first_words(split(text), max_words).into());
            split_texts.push(cut.collect());
            split_references.push(references);
        }
        self.ask(program, sentences, &split_texts, &split_references)
    }

    fn ask(
        &self,
        program: &mut ExternalMetric,
        sentences: &[usize],
        texts: &[Vec<Cow<str>>],
        references: &[Vec<String>],
    ) -> Result<Vec<f64>> {
        let mut requests = Vec::new();
        for &sentence in sentences {
            let source = self.corpus.raw_source(sentence);
            for hypothesis in &texts[sentence] {
                requests.push(ScoreRequest {
                    source,
                    hypothesis,
                    references: &references[sentence],
                });
            }
        }
        program.score(&requests)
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
        let mut references = &self.view.references[sentence][..];
        if references.is_empty() {
            references = &blank;
        }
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
        let lines: Vec<PreparedText> = references
            .iter()
            .zip(&tokens)
            .map(|(text, tokens)| PreparedText {
                text,
                tokens,
                ..PreparedText::default()
            })
            .collect();
        let search_was_cut_short = Cell::new(false);
        let segment = Segment {
            search_was_cut_short: &search_was_cut_short,
            references: &lines,
            vocabulary_size: vocabulary.size(),
            annotation: self.corpus.annotations.get(sentence),
            side: self.view.side.of(sentence, self.corpus),
        };
        let mut measures = Vec::new();
        for member in &self.members {
            if !member.counts(self.corpus, sentence) {
                continue;
            }
            let columns = member
                .supplied
                .map_or(0..0, |slot| self.supplied_columns(slot));
            measures.push((member, member.metric.prepare(&segment), columns));
        }

        measured.statistics.resize(texts.len() * self.width, 0.0);
        let slots = supplied.len() / texts.len();
        let place = || {
            let line = self.corpus.describe_line(sentence);
            format!("in a translation of the sentence on {line}")
        };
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
                let line = PreparedText {
                    text,
                    tokens,
                    supplied: &supplied[own.clone()],
                    structure,
                };
                member
                    .metric
                    .check(&segment, line)
                    .map_err(|error| error.detail(place()))?;
                measure(line, &mut row[member.columns.clone()]);
            }
            if search_was_cut_short.take() {
                check::text::check_cut_search(text, &place(), self.only_warns)?;
            }
            if self.counts_words {
                measured.lengths.push(tokens.len() as f32);
            }
        }
        Ok(())
    }
}
