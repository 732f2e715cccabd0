//! This file builds one metric of a run from its name and its typed settings.

use super::{
    Formula, Metric, Needs, Parameters, Scoring, Supplied, entries, meteor, set_name, supplied,
    text_settings,
};
use crate::data::matrix::Columns;
use crate::text::Tokenizer;
use crate::text::corpus::Corpus;
use crate::text::preparation::Preparation;
use crate::util::error::{Result, refuse};
use crate::util::names::{Choice, suggest};
use crate::util::secrets;
use std::ops::Range;

/// A member is a metric with its settings, which several entries of `--metrics` may share.
pub struct Member {
    pub metric: Box<dyn Metric>,
    pub name: String,
    pub preparation: Preparation,
    /// These columns of a row of statistics are the metric's own.
    pub columns: Range<usize>,
    /// If a program or the list supplies the values, this is an index into `MetricSet::supplied`.
    pub supplied: Option<usize>,
    /// A metric is costly if it is tuned on and the user's own program computes it, as with a
    /// neural model.
    pub is_costly: bool,
    /// If the metric is on one development set alone, this is that set's name.
    pub set: Option<String>,
    /// A judge scores only the outputs of points.
    pub is_judge: bool,
    pub(super) signature: String,
}

impl Member {
    /// Builds a metric such as `ter:case=lc`, whose statistics start at `first_column`. If its
    /// values are computed elsewhere, their supplier is added to `suppliers` unless it is there.
    pub(super) fn parse(
        typed: &str,
        shared: &Preparation,
        scoring: &Scoring,
        first_column: usize,
        suppliers: &mut Vec<Supplied>,
    ) -> Result<Self> {
        let (typed, set) = set_name::parse(typed, scoring)?;
        let name = typed.split(':').next().unwrap_or_default();
        let mut parameters = parameters(name, &typed, shared, scoring)?;
        let mut preparation = text_settings::preparation(&mut parameters, shared, scoring)?;
        let (metric, supplier) = build(name, &mut parameters, scoring)?;
        // An external tokeniser would replace the text, which such a metric reads as it stands.
        if preparation.external_tokenizer.is_some() && !metric.compares_words() {
            preparation.set_tokenizer(Tokenizer::None.name());
        }
        let of_settings = parameters.into_signature(name)?;
        let of_text = text_signature(&*metric, &preparation, scoring);
        let has_program = supplier.as_ref().is_some_and(|own| own.command.is_some());
        let of_set = set.map(|set| format!("|set:{set}")).unwrap_or_default();
        Ok(Self {
            is_costly: has_program && metric.declaration().is_some(),
            set: set.map(str::to_owned),
            is_judge: false,
            name: name.to_owned(),
            preparation,
            columns: first_column..first_column + metric.width(),
            supplied: supplier.map(|supplier| find_or_add(suppliers, supplier)),
            signature: format!("{of_settings}|{of_text}{of_set}"),
            metric,
        })
    }

    /// Gives the column that counts the sentences of the metric's set, if it has one.
    pub fn count_column(&self) -> Option<usize> {
        self.set.as_ref().map(|_| self.columns.end)
    }

    /// Tells whether the metric counts this sentence. In a corpus without named sets, such as a
    /// test set that is named as no development set, every metric counts every sentence.
    pub(super) fn counts(&self, corpus: &Corpus, sentence: usize) -> bool {
        match (&self.set, corpus.set_of(sentence)) {
            (Some(own), Some(set)) => *own == set.name,
            _ => true,
        }
    }

    /// Tells whether a row of statistics, or a sum of rows, has a sentence that the metric counts.
    pub fn is_in(&self, row: &[f64]) -> bool {
        // A count that is an expectation may be off by rounding.
        self.count_column().is_none_or(|column| row[column] > 0.5)
    }

    /// Tells whether the metric counts the sentence whose hypotheses have these statistics. The
    /// sentence must have a hypothesis.
    pub fn counts_sentence_of(&self, rows: &Columns) -> bool {
        self.count_column()
            .is_none_or(|column| rows.get(0, column) > 0.5)
    }

    /// Tells whether the metric reads alignments, trees or word classes.
    pub(super) fn reads_side_data(&self) -> bool {
        matches!(
            self.metric.needs(),
            Needs::Alignments | Needs::Trees | Needs::Classes
        )
    }

    pub fn reads_alignments(&self) -> bool {
        self.metric.needs() == Needs::Alignments
    }

    /// Tells whether the metric needs references. Only a supplied metric can do without them.
    pub fn needs_references(&self) -> bool {
        self.supplied.is_none() || self.metric.needs() != Needs::Text
    }
}

/// Gathers a metric's settings: sacreBLEU's defaults, then the setting that the development data
/// called for, then those that were typed. A later setting overrules an earlier one.
fn parameters(
    name: &str,
    typed: &str,
    shared: &Preparation,
    scoring: &Scoring,
) -> Result<Parameters> {
    let mut settings: Vec<&str> = Vec::new();
    if scoring.sacrebleu {
        settings.extend(text_settings::of_sacrebleu(name, shared));
    }
    // The default that is decided for M2 is `truecase=true`, under which gold corrections keep
    // their case. Lower-cased text would not match them, so that default is left out if the user
    // has typed `case=lc`.
    let lowers_m2 = name == "m2" && typed.contains(":case=lc");
    if !lowers_m2 && let Some(decided) = scoring.metric_defaults.get(name) {
        settings.push(decided);
    }
    settings.extend(typed.split(':').skip(1));
    Parameters::parse(settings.into_iter())
}

/// Builds the metric of this name, and tells what supplies its values if pmo does not compute them.
fn build(
    name: &str,
    parameters: &mut Parameters,
    scoring: &Scoring,
) -> Result<(Box<dyn Metric>, Option<Supplied>)> {
    let has_name = |supplied: &&Supplied| supplied.name.to_lowercase() == name;
    if let Some(declared) = scoring.supplied.iter().find(has_name) {
        let formula = match scoring.formulas.get(name) {
            Some(typed) if declared.command.is_some() => Some(Formula::parse(typed)?),
            _ => None,
        };
        let metric = supplied::build(parameters, formula)?;
        return Ok((metric, Some(declared.clone())));
    }
    if let Some(entry) = entries().find(|entry| entry.name == name) {
        let metric = (entry.build)(parameters)?;
        let jar = scoring.meteor_jar.as_ref();
        let program = jar.and_then(|jar| meteor::program(jar, &metric.protocol()));
        return Ok((metric, program));
    }
    if let Some((_, pointer)) = KNOWN_ELSEWHERE.iter().find(|(other, _)| *other == name) {
        refuse!("there is no metric `{name}`", "{pointer}");
    }
    let declared = scoring
        .supplied
        .iter()
        .map(|supplied| supplied.name.as_str());
    let suggestion = suggest(name, entries().map(|entry| entry.name).chain(declared));
    refuse!(
        "there is no metric `{name}`",
        "{suggestion} (`pmo score --list` describes the metrics; --external adds one)"
    )
}

/// Describes how the text is prepared for this metric.
fn text_signature(metric: &dyn Metric, preparation: &Preparation, scoring: &Scoring) -> String {
    let mut shown = preparation.clone();
    // A tokeniser may still count the words for the run's log, but it does not affect this score.
    if !metric.compares_words() {
        shown.tokenize = Tokenizer::None;
    }
    let mut signature = shown.signature();
    if let Some(name) = &preparation.external_tokenizer
        && let Some(command) = scoring.tokenizers.get(name)
    {
        signature += &format!("|tokenizer:{}", secrets::masked(command));
    }
    signature
}

/// Returns the supplier's index in the list, after adding it if it is new.
fn find_or_add(suppliers: &mut Vec<Supplied>, supplier: Supplied) -> usize {
    if let Some(index) = suppliers.iter().position(|known| *known == supplier) {
        return index;
    }
    suppliers.push(supplier);
    suppliers.len() - 1
}

/// Other tools use these names for metrics that pmo has under another name. They get a hint of
/// their own, since the usual suggestion of the nearest spelling would point to a different metric.
const KNOWN_ELSEWHERE: [(&str, &str); 3] = [
    (
        "cer",
        "`wer:tok=char` is the character error rate, without spaces",
    ),
    (
        "sacrebleu",
        "use `bleu`; --sacrebleu gives it sacreBLEU's settings",
    ),
    (
        "spbleu",
        "use `bleu`, with the SentencePiece model as an --external-tokenizer",
    ),
];
