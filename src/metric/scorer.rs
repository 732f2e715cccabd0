//! The scorer turns hypotheses into rows of statistics, in parallel over sentences.

use super::external::{ExternalMetric, Host};
use super::preparing::{into_owned, prepare};
use super::ranges::Ranges;
use super::side::with_structure_apart;
use super::view::{Measured, Supplier, View, ViewScorer};
use super::{Member, MetricSet, Scoring, Stage, suitability};
use crate::check;
use crate::data::nbest::{Hypothesis, NbestList};
use crate::text::corpus::Corpus;
use crate::text::preparation::Preparation;
use crate::text::word_count;
use crate::util::error::Result;
use rayon::prelude::*;
use std::borrow::Cow;

/// A scope says which metrics measure some hypotheses. The statistics of the others stay 0.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Everything,
    /// The judges are left out.
    Tuned,
    /// The judges and the costly metrics are left out.
    Cheap,
    /// The tuned metrics measure a few hypotheses of a pool, which do not make a corpus.
    Picks,
}

impl Scope {
    fn includes(self, member: &Member) -> bool {
        match self {
            Self::Everything => true,
            Self::Tuned | Self::Picks => !member.is_judge,
            Self::Cheap => !member.is_judge && !member.is_costly,
        }
    }
}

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

/// Makes a view, which holds the prepared references, for each distinct way in which the metrics
/// prepare text.
fn make_views(metrics: &MetricSet, corpus: &Corpus, host: &Host) -> Result<Vec<View>> {
    let mut views: Vec<View> = Vec::new();
    // Lengths in words are taken from the first view, so it should belong to a metric that compares
    // words. Such metrics therefore come first, but for judges, which must change nothing.
    let of_words = metrics
        .members()
        .iter()
        .filter(|member| member.metric.compares_words() && !member.is_judge);
    for member in of_words.chain(metrics.members()) {
        if views
            .iter()
            .all(|view| view.preparation != member.preparation)
        {
            views.push(View::new(metrics, &member.preparation, corpus, host)?);
        }
    }
    Ok(views)
}

/// Sets up a supplier of values for each metric that a program or the list supplies.
fn make_suppliers(scoring: &Scoring, metrics: &MetricSet, host: &Host) -> Result<Vec<Supplier>> {
    let mut suppliers = Vec::new();
    for (slot, supplied) in metrics.supplied().iter().enumerate() {
        let Some(command) = &supplied.command else {
            let column = scoring
                .precomputed()
                .take_while(|other| *other != supplied)
                .count();
            suppliers.push(Supplier::List { column });
            continue;
        };
        let reader = metrics
            .members()
            .iter()
            .find(|member| member.supplied == Some(slot));
        let protocol = reader
            .expect("only metrics in use are listed")
            .metric
            .protocol();
        let program = ExternalMetric::new(&supplied.name, command, protocol, host)?;
        suppliers.push(Supplier::Program(Box::new(program)));
    }
    Ok(suppliers)
}

impl Scorer {
    pub fn new(scoring: &Scoring, corpus: Corpus) -> Result<Self> {
        Self::hosted(scoring, corpus, Host::default())
    }

    pub fn hosted(scoring: &Scoring, corpus: Corpus, host: Host) -> Result<Self> {
        let metrics = MetricSet::new(scoring)?;
        let views = make_views(&metrics, &corpus, &host)?;
        let suppliers = make_suppliers(scoring, &metrics, &host)?;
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

    /// Switches to these settings, once the text settings of the same metrics have been decided.
    pub fn settle(&mut self, scoring: &Scoring) -> Result<()> {
        self.metrics = MetricSet::new(scoring)?;
        self.views = make_views(&self.metrics, &self.corpus, &self.host)?;
        self.scoring = scoring.clone();
        Ok(())
    }

    pub fn signatures(&self) -> Vec<String> {
        self.metrics.signatures_on(&self.corpus)
    }

    /// Computes the mean length of each sentence's references, in words.
    pub fn reference_lengths(&self) -> Vec<f32> {
        let view = &self.views[0];
        let words = |text: &String| word_count(&view.preparation.split_words(text));
        view.references
            .par_iter()
            .map(|texts| texts.iter().map(words).sum::<usize>() as f32 / texts.len().max(1) as f32)
            .collect()
    }

    /// Measures `hypotheses[i]` against the references of sentence i. The corpus may have further
    /// sentences.
    pub fn measure(&mut self, hypotheses: &[Vec<Hypothesis>]) -> Result<Vec<Measured>> {
        self.measure_in(Scope::Everything, hypotheses)
    }

    /// Does the same as `measure`, with the metrics of this scope.
    pub fn measure_in(
        &mut self,
        scope: Scope,
        hypotheses: &[Vec<Hypothesis>],
    ) -> Result<Vec<Measured>> {
        if !self.has_checked_text && self.scoring.choice.stage == Stage::AsItStands {
            self.warn_of_text_faults(hypotheses);
        }
        let mut measured: Vec<Measured> = vec![Measured::default(); hypotheses.len()];
        // A row tells which sets it belongs to, even if this scope leaves their metrics out.
        if self.metrics.has_set_metrics() {
            for (sentence, own) in measured.iter_mut().enumerate() {
                let row = self.metrics.blank_row(&self.corpus, sentence);
                own.statistics = row.repeat(hypotheses[sentence].len());
            }
        }
        for (index, view) in self.views.iter().enumerate() {
            let members: Vec<&Member> = self
                .metrics
                .members()
                .iter()
                .filter(|member| member.preparation == view.preparation && scope.includes(member))
                .collect();
            // The first view counts the words, even if no metric of this scope reads it.
            if members.is_empty() && index > 0 {
                continue;
            }
            let joined = hypotheses.par_iter().map(|sentence| {
                sentence
                    .iter()
                    .map(|hypothesis| view.preparation.join_subwords(hypothesis.text))
                    .collect()
            });
            let texts = prepare(&view.preparation, &self.host, joined.collect())?;
            let scorer = ViewScorer {
                view,
                members,
                corpus: &self.corpus,
                width: self.metrics.width(),
                counts_words: index == 0,
                only_warns: self.scoring.choice.stage == Stage::AsItStands,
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
                // A formula's range is that of a corpus, so a few picks cannot be held to it.
                if scope != Scope::Picks || !member.metric.has_formula() {
                    self.ranges.check(member, &measured, scorer.width)?;
                }
            }
        }
        self.has_checked_text = true;
        Ok(measured)
    }

    /// Warns of faults in each sentence's first hypothesis, where text is scored as it stands.
    fn warn_of_text_faults(&self, hypotheses: &[Vec<Hypothesis>]) {
        let firsts: Vec<_> = hypotheses
            .iter()
            .map(|sentence| sentence.first().copied().unwrap_or("".into()))
            .collect();
        let reading = suitability::reading(&self.scoring, &self.metrics);
        check::text::warn_as_it_stands(&reading, &self.corpus, &firsts);
    }

    /// Prepares each sentence's texts in the way that hypotheses are prepared, with subwords
    /// joined.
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
    pub fn settle_alone<'a>(&mut self, texts: impl Iterator<Item = &'a str>) -> Result<()> {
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

    /// Replaces the corpus, and returns the first metric's sentence scores on the new one. Its
    /// references, if it has any, are a system's output, and are prepared as hypotheses are.
    /// Programs keep running from one call to the next.
    pub fn score_against(
        &mut self,
        corpus: Corpus,
        hypotheses: &[Vec<Hypothesis>],
    ) -> Result<Vec<Vec<f64>>> {
        for at in 0..self.views.len() {
            let texts = corpus.references.iter().map(Vec::as_slice);
            let texts = self.prepare_as_hypotheses(&self.views[at].preparation, texts)?;
            self.views[at].references = into_owned(texts);
            self.views[at].check_lengths(self.metrics.members(), &corpus)?;
        }
        for supplier in &mut self.suppliers {
            if let Supplier::Program(program) = supplier {
                program.forget_unstored();
            }
        }
        self.corpus = corpus;
        if !self.suppliers.is_empty() {
            self.corpus.derive_raw_source();
        }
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
        for supplier in &mut self.suppliers {
            if let Supplier::Program(program) = supplier {
                program.finish()?;
            }
        }
        Ok(())
    }

    /// Measures one translation of each sentence.
    pub fn measure_translations<'a>(
        &mut self,
        translations: impl Iterator<Item = Hypothesis<'a>>,
    ) -> Result<SentenceStatistics> {
        let has_structure = self.corpus.side.has_structure();
        let mut chosen = Vec::new();
        for translation in translations {
            if has_structure {
                chosen.push(vec![with_structure_apart(translation)]);
            } else {
                chosen.push(vec![translation]);
            }
        }
        self.measure_chosen(Scope::Everything, &chosen)
    }

    /// Measures the first hypothesis of each of these sentences, which must be in ascending order.
    /// A sentence with no hypothesis counts as translated by an empty one.
    pub fn measure_first_best(
        &mut self,
        list: &NbestList,
        sentences: &[usize],
    ) -> Result<SentenceStatistics> {
        self.measure_first_best_in(Scope::Everything, list, sentences)
    }

    /// Does the same as `measure_first_best`, with the metrics of this scope.
    pub fn measure_first_best_in(
        &mut self,
        scope: Scope,
        list: &NbestList,
        sentences: &[usize],
    ) -> Result<SentenceStatistics> {
        let mut chosen = Vec::new();
        for (sentence, hypothesis) in list.first_best().enumerate() {
            if sentences.binary_search(&sentence).is_ok() {
                chosen.push(vec![hypothesis]);
            } else {
                chosen.push(Vec::new());
            }
        }
        self.measure_chosen(scope, &chosen)
    }

    /// Measures the one hypothesis of each sentence, and leaves out the sentences that have none.
    fn measure_chosen(
        &mut self,
        scope: Scope,
        chosen: &[Vec<Hypothesis>],
    ) -> Result<SentenceStatistics> {
        let mut measured = self.measure_in(scope, chosen)?;
        measured.retain(|sentence| !sentence.lengths.is_empty());
        Ok(SentenceStatistics {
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

/// These are the statistics of a translated corpus.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct SentenceStatistics {
    pub rows: Vec<Vec<f64>>,
    pub words: f64,
}

impl SentenceStatistics {
    pub fn sums(&self) -> Vec<f64> {
        let width = self.rows.first().map_or(0, Vec::len);
        (0..width)
            .map(|column| self.rows.iter().map(|row| row[column]).sum())
            .collect()
    }
}
