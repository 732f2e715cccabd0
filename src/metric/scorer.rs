//! Turns hypotheses into rows of statistics, in parallel over sentences.

use super::external::{ExternalMetric, Host, Request};
use super::set::Member;
use super::side::{SideView, with_structure_apart};
use super::{Line, MetricSet, Scoring, Segment, Supplied};
use crate::data::nbest::{Hypothesis, NbestList};
use crate::exec::process;
use crate::text::corpus::Corpus;
use crate::text::preparation::Preparation;
use crate::text::suitability::{Pair, Sample};
use crate::text::{Numberer, Token, Vocabulary, check_length, squeeze, word_count};
use crate::util::error::{Error, Result, refuse};
use crate::util::logging::warn_once;
use rayon::prelude::*;
use std::borrow::Cow;
use std::ops::Range;

/// This many sentences show what kind of text a corpus has, in a few milliseconds.
const SAMPLED_SENTENCES: usize = 500;

/// The statistics of one sentence's hypotheses.
#[derive(Clone, Default)]
pub struct Measured {
    /// One row after another.
    pub statistics: Vec<f64>,
    /// In words, as the first metric that compares words counts them.
    pub lengths: Vec<f32>,
    /// Of the first hypothesis: the words that occur in a reference, punctuation aside.
    pub known_words: usize,
}

enum Supplier {
    List { column: usize },
    Program(Box<ExternalMetric>),
}

impl Supplier {
    /// The numbers that it gives for a hypothesis.
    fn width(&self) -> usize {
        match self {
            Self::List { .. } => 1,
            Self::Program(program) => program.protocol.numbers(),
        }
    }
}

/// The references as they are after one preparation.
struct View {
    preparation: Preparation,
    references: Vec<Vec<String>>,
    side: SideView,
}

pub struct Scorer {
    pub metrics: MetricSet,
    pub corpus: Corpus,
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
        texts.iter_mut().flatten().zip(answers).for_each(|(text, answer)| *text = squeeze(&answer).into_owned().into());
    }
    if preparation.normalises() {
        let normalised: Vec<Result<Vec<_>>> = texts
            .into_par_iter()
            .map(|sentence| sentence.into_iter().map(|text| preparation.normalise(text)).collect())
            .collect();
        texts = normalised.into_iter().collect::<Result<_>>()?;
    }
    if let Some(name) = &preparation.external_tokenizer {
        let Some(tokenizer) = host.tokenizers.get(name) else {
            refuse!("the tokeniser `{name}` is not declared"; "give its command with `--external-tokenizer {name}=COMMAND`")
        };
        tokenizer.tokenize(texts.iter_mut().flatten())?;
    }
    Ok(texts)
}

impl Scorer {
    pub fn new(scoring: &Scoring, corpus: Corpus) -> Result<Self> {
        Self::hosted(scoring, corpus, Host::default())
    }

    pub fn hosted(scoring: &Scoring, corpus: Corpus, host: Host) -> Result<Self> {
        let metrics = MetricSet::new(scoring)?;
        let mut views: Vec<View> = Vec::new();
        // The first view also counts the words.
        let of_words = metrics.members().iter().filter(|member| member.metric.compares_words());
        for preparation in of_words.chain(metrics.members()).map(|member| &member.preparation) {
            if views.iter().all(|view| view.preparation != *preparation) {
                let texts = corpus.references.iter().map(|sentence| sentence.iter().map(Cow::from).collect()).collect();
                // Annotations count the words of their sentence as it stands.
                let of_references = if corpus.annotations.is_empty() {
                    preparation
                } else {
                    &Preparation { lowercase: preparation.lowercase, ..Preparation::default() }
                };
                let owned = |sentence: Vec<Cow<str>>| sentence.into_iter().map(Cow::into_owned).collect();
                let references: Vec<_> = prepare(of_references, &host, texts)?.into_iter().map(owned).collect();
                let side = SideView::new(&metrics, preparation, &references, &corpus, &host)?;
                views.push(View { preparation: preparation.clone(), references, side });
            }
        }
        let listed = || scoring.supplied.iter().filter(|supplied| supplied.command.is_none());
        let supplier = |(slot, supplied): (usize, &Supplied)| match &supplied.command {
            Some(command) => {
                let reader = metrics.members().iter().find(|member| member.supplied == Some(slot));
                let protocol = reader.expect("only metrics in use are listed").metric.protocol();
                Ok(Supplier::Program(Box::new(ExternalMetric::new(&supplied.name, command, protocol, &host)?)))
            }
            None => Ok(Supplier::List { column: listed().take_while(|other| *other != supplied).count() }),
        };
        let suppliers = metrics.supplied().iter().enumerate().map(supplier).collect::<Result<_>>()?;
        Ok(Self { suppliers, metrics, corpus, views, host, has_checked_text: false })
    }

    pub fn signatures(&self) -> Vec<String> {
        self.metrics.signatures(self.corpus.references.iter().map(Vec::len).max().unwrap_or(0))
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
        let mut measured: Vec<Measured> = vec![Measured::default(); hypotheses.len()];
        for (index, view) in self.views.iter().enumerate() {
            let joined = hypotheses
                .par_iter()
                .map(|sentence| sentence.iter().map(|h| view.preparation.join_subwords(h.text)).collect());
            let texts = prepare(&view.preparation, &self.host, joined.collect())?;
            let members: Vec<&Member> =
                self.metrics.members().iter().filter(|member| member.preparation == view.preparation).collect();
            let scorer = ViewScorer {
                view,
                members,
                corpus: &self.corpus,
                width: self.metrics.width(),
                counts_words: index == 0,
                supplied_widths: self.suppliers.iter().map(Supplier::width).collect(),
            };
            // The text of an M2 file is the uncorrected sentence, and its metric prepares text in its own way.
            if !self.has_checked_text && self.corpus.annotations.is_empty() {
                scorer.sample(&texts).warn();
            }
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
            for member in scorer.members.iter().filter(|member| member.supplied.is_some()) {
                let rows = measured.iter().flat_map(|sentence| sentence.statistics.chunks(scorer.width));
                warn_if_out_of_range(member, rows.map(|row| member.metric.sentence(&row[member.columns.clone()])));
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
        let joined = sentences.map(|texts| texts.iter().map(|text| preparation.join_subwords(text.as_ref())).collect());
        prepare(preparation, &self.host, joined.collect())
    }

    /// Warns, the first time, of what does not suit the metrics in texts that have no references.
    pub(super) fn check_alone<'a>(&mut self, texts: impl Iterator<Item = &'a str>) -> Result<()> {
        if std::mem::replace(&mut self.has_checked_text, true) {
            return Ok(());
        }
        let texts: Vec<&str> = texts.filter(|text| !text.is_empty()).take(SAMPLED_SENTENCES).collect();
        for Member { preparation, metric, .. } in self.metrics.members() {
            let prepared = self.prepare_as_hypotheses(preparation, [&texts[..]].into_iter())?;
            let pairs = prepared[0].iter().map(|text| Pair { hypothesis: text, reference: text }).collect();
            Sample { pairs, preparation, compares_words: metric.compares_words() }.warn();
        }
        Ok(())
    }

    /// The first metric's sentence scores on another corpus, whose references are hypotheses too, if it has any.
    /// Programs keep running from one call to the next.
    pub fn score_against(&mut self, corpus: Corpus, hypotheses: &[Vec<Hypothesis>]) -> Result<Vec<Vec<f64>>> {
        for at in 0..self.views.len() {
            let texts = corpus.references.iter().map(Vec::as_slice);
            let texts = self.prepare_as_hypotheses(&self.views[at].preparation, texts)?;
            self.views[at].references =
                texts.into_iter().map(|texts| texts.into_iter().map(Cow::into_owned).collect()).collect();
        }
        for supplier in &mut self.suppliers {
            if let Supplier::Program(program) = supplier {
                program.forget_unstored();
            }
        }
        (self.corpus, self.has_checked_text) = (corpus, true);
        let (measured, metrics) = (self.measure(hypotheses)?, &self.metrics);
        let scores = |sentence: &Measured| {
            sentence.statistics.chunks(metrics.width()).filter_map(|row| metrics.sentence_scores(row).next()).collect()
        };
        Ok(measured.iter().map(scores).collect())
    }

    /// Ends the programs of external metrics. Their scores are certain only once this has succeeded.
    pub fn finish(&mut self) -> Result<()> {
        self.suppliers.iter_mut().try_for_each(|supplier| match supplier {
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
        let alone = |hypothesis| vec![if has_structure { with_structure_apart(hypothesis) } else { hypothesis }];
        self.measure_chosen(&translations.map(alone).collect::<Vec<_>>())
    }

    /// Measures the first hypothesis of each of these sentences (ascending), or an empty one where there is none.
    pub fn measure_first_best(&mut self, list: &NbestList, sentences: &[usize]) -> Result<Translations> {
        let first =
            |(sentence, hypothesis)| Vec::from_iter(sentences.binary_search(&sentence).ok().and(Some(hypothesis)));
        self.measure_chosen(&list.first_best().enumerate().map(first).collect::<Vec<_>>())
    }

    /// Each sentence has one hypothesis, or none if it is to be left out.
    fn measure_chosen(&mut self, chosen: &[Vec<Hypothesis>]) -> Result<Translations> {
        let mut measured = self.measure(chosen)?;
        measured.retain(|sentence| !sentence.lengths.is_empty());
        Ok(Translations {
            words: measured.iter().map(|sentence| f64::from(sentence.lengths[0])).sum(),
            known_words: measured.iter().map(|sentence| sentence.known_words).sum::<usize>() as f64,
            rows: measured.into_iter().map(|sentence| sentence.statistics).collect(),
        })
    }
}

/// The statistics of a translated corpus.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Translations {
    pub rows: Vec<Vec<f64>>,
    pub words: f64,
    pub known_words: f64,
}

impl Translations {
    pub fn sums(&self) -> Vec<f64> {
        let width = self.rows.first().map_or(0, Vec::len);
        (0..width).map(|column| self.rows.iter().map(|row| row[column]).sum()).collect()
    }
}

/// Learned metrics stray a little past their range. Half its width beyond it, the range is that of another metric,
/// and the direction may be too.
fn warn_if_out_of_range(member: &Member, values: impl Iterator<Item = f64>) {
    let (name, metric) = (&member.name, &member.metric);
    let excess = |value: f64| (metric.gain(value) - 0.5).abs() - 0.5;
    let farthest = values.max_by(|&a, &b| excess(a).total_cmp(&excess(b)));
    if let Some(value) = farthest.filter(|&value| excess(value) > 0.5) {
        let direction = if metric.gain(1.0) > metric.gain(0.0) { "higher" } else { "lower" };
        warn_once(&format!("range of {name}"), || {
            format!(
                "the metric `{name}` has the value {value}, far outside its declared range (0 to 1 by default), and {direction} counts as better; \
                 declare both, as in `--metrics {name}:better=lower:min=0:max=25`"
            )
        });
    }
}

/// Scores the metrics that see one view.
struct ViewScorer<'a> {
    view: &'a View,
    members: Vec<&'a Member>,
    corpus: &'a Corpus,
    width: usize,
    counts_words: bool,
    /// For each supplier, the numbers that it gives for a hypothesis.
    supplied_widths: Vec<usize>,
}

impl ViewScorer<'_> {
    /// A supplier's place in a row of supplied values.
    fn supplied_columns(&self, slot: usize) -> Range<usize> {
        let start = self.supplied_widths[..slot].iter().sum();
        start..start + self.supplied_widths[slot]
    }

    fn sample<'a>(&'a self, texts: &'a [Vec<Cow<str>>]) -> Sample<'a> {
        let sentences = texts.iter().zip(&self.view.references).step_by(texts.len() / SAMPLED_SENTENCES + 1);
        let pairs = sentences.filter_map(|(hypotheses, references)| {
            Some(Pair {
                hypothesis: hypotheses.first().filter(|text| !text.is_empty())?,
                reference: references.first()?,
            })
        });
        let compares_words = self.members.iter().any(|member| member.metric.compares_words());
        Sample { pairs: pairs.collect(), preparation: &self.view.preparation, compares_words }
    }

    /// For each sentence, a row of supplied values for each hypothesis. Those of other views' metrics stay 0.
    fn supply(
        &self,
        suppliers: &mut [Supplier],
        hypotheses: &[Vec<Hypothesis>],
        texts: &[Vec<Cow<str>>],
    ) -> Result<Vec<Vec<f64>>> {
        let slots: usize = self.supplied_widths.iter().sum();
        let mut rows: Vec<Vec<f64>> = texts.iter().map(|sentence| vec![0.0; sentence.len() * slots]).collect();
        for (slot, supplier) in suppliers.iter_mut().enumerate() {
            let readers = || self.members.iter().filter(|member| member.supplied == Some(slot));
            let values = match supplier {
                _ if readers().next().is_none() => continue,
                Supplier::List { column } => {
                    let values: Option<Vec<f64>> =
                        hypotheses.iter().flatten().map(|hypothesis| hypothesis.listed.get(*column).copied()).collect();
                    values.ok_or_else(|| {
                        Error::new("a hypothesis lacks a precomputed metric value")
                            .remedy("give every sentence an entry with all metrics")
                    })?
                }
                Supplier::Program(program) if readers().any(|member| member.metric.compares_words()) => {
                    let split = |text: &str| self.view.preparation.split_words(text).into_owned();
                    let texts: Vec<Vec<_>> =
                        texts.iter().map(|texts| texts.iter().map(|text| split(text).into()).collect()).collect();
                    let references: Vec<Vec<_>> = self
                        .view
                        .references
                        .iter()
                        .map(|texts| texts.iter().map(|text| split(text)).collect())
                        .collect();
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
        let requests = texts.iter().zip(references).enumerate().flat_map(|(sentence, (texts, references))| {
            texts.iter().map(move |hypothesis| Request { source: self.corpus.source(sentence), hypothesis, references })
        });
        program.score(&requests.collect::<Vec<_>>())
    }

    /// Files are checked as they are read, but a tokeniser can multiply the tokens, and a metric may allow fewer.
    fn check_tokens(&self, sentence: usize, tokens: usize) -> Result<()> {
        if let Some(member) = self.members.iter().find(|member| tokens > member.metric.token_limit()) {
            refuse!("the sentence on line {} or its translation has {tokens} tokens as {} reads it ({}), past the limit of {}",
                sentence + 1, member.name, member.preparation.signature(), member.metric.token_limit();
                "split it into sentences, or use a metric that needs no tokens, such as chrf");
        }
        Ok(())
    }

    fn measure(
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
        let references = Some(&self.view.references[sentence][..]).filter(|texts| !texts.is_empty()).unwrap_or(&blank);
        let split: Vec<Cow<str>> = references.iter().map(|text| self.view.preparation.split_words(text)).collect();
        let mut vocabulary = Vocabulary::default();
        let tokens: Vec<Vec<Token>> = split
            .iter()
            .map(|text| text.split_ascii_whitespace().map(|word| vocabulary.learn(word)).collect())
            .collect();
        let mut longest = tokens.iter().map(Vec::len).max().unwrap_or(0);
        self.check_tokens(sentence, longest)?;
        let lines: Vec<Line> =
            references.iter().zip(&tokens).map(|(text, tokens)| Line { text, tokens, ..Line::default() }).collect();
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
                    member.supplied.map_or(0..0, |slot| self.supplied_columns(slot)),
                )
            })
            .collect();

        measured.statistics.resize(texts.len() * self.width, 0.0);
        let slots = supplied.len() / texts.len();
        let mut numberer = Numberer::new(&vocabulary);
        measured.lengths.reserve(texts.len());
        for (index, (text, row)) in texts.iter().zip(measured.statistics.chunks_mut(self.width)).enumerate() {
            let tokens = numberer.number(&self.view.preparation.split_words(text));
            if tokens.len() > longest {
                longest = tokens.len();
                self.check_tokens(sentence, longest)?;
            }
            let (supplied, structure) = (&supplied[index * slots..], structures.get(index).map_or("", Cow::as_ref));
            for (member, measure, own) in &mut measures {
                let line = Line { text, tokens, supplied: &supplied[own.clone()], structure };
                let place = || format!("in a translation of the sentence on line {}", sentence + 1);
                member.metric.check(&segment, line).map_err(|error| error.detail(place()))?;
                measure(line, &mut row[member.columns.clone()]);
            }
            if self.counts_words {
                measured.lengths.push(tokens.len() as f32);
            }
            if self.counts_words && index == 0 {
                let is_word = vocabulary.words();
                measured.known_words = tokens.iter().filter(|&&token| is_word[token as usize]).count();
            }
        }
        Ok(())
    }
}
