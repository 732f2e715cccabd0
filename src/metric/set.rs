//! The metrics of a run, parsed from `--metrics`, with their statistics side by side in one row.

use super::vectors::{Gains, Preference, Scores};
use super::{
    Formula, Metric, Parameters, Supplied, TextChoice, entries, meteor, supplied, text_settings,
};
use crate::data::matrix::Columns;
use crate::text::Tokenizer;
use crate::text::external_tokenizer::MECABS;
use crate::text::preparation::Preparation;
use crate::text::side_files::SideFiles;
use crate::util::error::{Result, refuse};
use crate::util::limits;
use crate::util::names::{Choice, suggest};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;

/// Everything that decides a score.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scoring {
    /// As typed: `bleu,0.75*bleu+0.25*ribes:alpha=0.3`.
    pub metrics: String,
    pub preparation: Preparation,
    /// Replaces `preparation` for the metric at each position, where metrics see different text.
    pub preparation_by_metric: Vec<Preparation>,
    pub supplied: Vec<Supplied>,
    /// The commands of the external tokenisers that were declared, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tokenizers: BTreeMap<String, String>,
    /// Whether the metrics that sacreBLEU has take its defaults.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sacrebleu: bool,
    /// By metric, a setting that the evidence has called for. It overrules sacreBLEU's, and a typed
    /// one overrules it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub metric_defaults: BTreeMap<String, String>,
    pub choice: TextChoice,
    /// By name, the formula of each external metric that gives statistics, as typed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub formulas: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meteor_jar: Option<PathBuf>,
    #[serde(skip_serializing_if = "SideFiles::is_empty")]
    pub side_files: SideFiles,
}

impl Scoring {
    pub fn of(metrics: &str) -> Self {
        Self {
            metrics: metrics.to_owned(),
            ..Self::default()
        }
    }

    /// The metrics whose values come with a list, in the order of `Hypothesis::listed`.
    pub fn precomputed(&self) -> impl Iterator<Item = &Supplied> {
        self.supplied
            .iter()
            .filter(|supplied| supplied.command.is_none())
    }

    /// What `--tokenize` and `tok=` may name.
    pub fn tokenizer_names(&self) -> impl Iterator<Item = &str> {
        let external = MECABS
            .into_iter()
            .chain(self.tokenizers.keys().map(String::as_str));
        Tokenizer::ALL
            .iter()
            .map(|tokenizer| -> &str { tokenizer.name() })
            .chain(external)
    }
}

/// A metric with its settings, which several entries of `--metrics` may share.
pub struct Member {
    pub metric: Box<dyn Metric>,
    pub name: String,
    pub preparation: Preparation,
    /// Its place in a row of statistics.
    pub columns: Range<usize>,
    /// Its place in `MetricSet::supplied`, if its values are computed elsewhere.
    pub supplied: Option<usize>,
    signature: String,
}

struct Term {
    member: usize,
    factor: f64,
}

/// One entry of `--metrics`: a metric, or a weighted sum of metrics' gains.
enum Criterion {
    Plain(usize),
    Derived(Vec<Term>),
}

pub struct MetricSet {
    members: Vec<Member>,
    criteria: Vec<Criterion>,
    names: Vec<String>,
    typed_names: Vec<String>,
    supplied: Vec<Supplied>,
}

/// Metrics of other tools that pmo has under another name. The nearest spelling would be a
/// different metric.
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

/// Splits a sum at each `+` that starts a term, leaving `chrf++`, `1e+1` and `=+1` whole.
fn terms(sum: &str) -> Vec<&str> {
    let is_in_number = |before: &str| {
        let mantissa = before
            .strip_suffix('e')
            .and_then(|rest| rest.rsplit(['=', '*', '+']).next());
        before.ends_with('=')
            || mantissa.is_some_and(|digits| digits.parse::<f64>().is_ok_and(f64::is_finite))
    };
    let starts_term = |&at: &usize| {
        sum[at + 1..].starts_with(|letter: char| letter.is_alphanumeric() || letter == '.')
            && !is_in_number(&sum[..at])
    };
    let cuts: Vec<usize> = sum
        .match_indices('+')
        .map(|(at, _)| at)
        .filter(starts_term)
        .collect();
    let starts = [0].into_iter().chain(cuts.iter().map(|cut| cut + 1));
    starts
        .zip(cuts.iter().copied().chain([sum.len()]))
        .map(|(start, end)| &sum[start..end])
        .collect()
}

impl MetricSet {
    pub fn new(scoring: &Scoring) -> Result<Self> {
        let typed: String = scoring.metrics.split_whitespace().collect();
        let mut set = Self {
            members: Vec::new(),
            criteria: Vec::new(),
            names: Vec::new(),
            typed_names: Vec::new(),
            supplied: Vec::new(),
        };
        for (position, typed_name) in typed.split(',').filter(|name| !name.is_empty()).enumerate() {
            let name = typed_name.to_lowercase();
            if position == limits::METRICS {
                refuse!(
                    format!(
                        "more metrics are named than the limit of {}",
                        limits::METRICS
                    ),
                    "combine some, as in `0.5*bleu+0.5*chrf`"
                );
            }
            let preparation = scoring
                .preparation_by_metric
                .get(position)
                .unwrap_or(&scoring.preparation);
            if set.names.iter().any(|known| *known == name)
                && scoring.preparation_by_metric.is_empty()
            {
                refuse!("the metric `{name}` is named twice", "name it once");
            }
            let criterion = match terms(&name)[..] {
                [only] if !only.contains('*') => {
                    Criterion::Plain(set.add(only, preparation, scoring)?)
                }
                ref terms => Criterion::Derived(
                    terms
                        .iter()
                        .map(|term| set.add_term(term, preparation, scoring))
                        .collect::<Result<_>>()?,
                ),
            };
            let is_supplied = |member: usize| set.members[member].metric.declared().is_some();
            let is_named_by_user = match &criterion {
                Criterion::Plain(member) => is_supplied(*member),
                Criterion::Derived(terms) => terms.iter().any(|term| is_supplied(term.member)),
            };
            set.typed_names.push(if is_named_by_user {
                typed_name.to_owned()
            } else {
                name.clone()
            });
            set.criteria.push(criterion);
            set.names.push(name);
        }
        if set.criteria.is_empty() {
            refuse!(
                "no metric is named",
                "name one or more, as in `--metrics bleu,ribes`"
            );
        }
        let plain_text = |member: &Member| !member.metric.reads_annotations();
        if set.reads_annotations() && set.members.iter().any(plain_text) {
            refuse!(
                "m2 reads an annotation file, which the other metrics cannot",
                "use m2 alone, or with other settings of itself: `m2,m2:beta=2`"
            );
        }
        Ok(set)
    }

    fn add_term(
        &mut self,
        term: &str,
        preparation: &Preparation,
        scoring: &Scoring,
    ) -> Result<Term> {
        let (factor, metric) = term.split_once('*').unwrap_or(("1", term));
        match factor.parse::<f64>() {
            Ok(factor) if factor > 0.0 && factor < 1e9 => Ok(Term {
                member: self.add(metric, preparation, scoring)?,
                factor,
            }),
            _ => {
                refuse!(
                    "`{factor}` in `{term}` is not a positive number",
                    "write a sum as in `0.75*bleu+0.25*ribes`; error rates count as 1 - rate"
                )
            }
        }
    }

    /// The index of the member, which is shared if it is named again.
    fn add(&mut self, typed: &str, preparation: &Preparation, scoring: &Scoring) -> Result<usize> {
        let mut parts = typed.split(':');
        let name = parts.next().unwrap_or_default();
        let defaults = if scoring.sacrebleu {
            text_settings::of_sacrebleu(name, preparation)
        } else {
            &[]
        };
        // Gold corrections keep their case under `truecase`, so lowered text would never match
        // them.
        let lowers_m2 = name == "m2" && typed.contains(":case=lc");
        let decided = scoring
            .metric_defaults
            .get(name)
            .map(String::as_str)
            .filter(|_| !lowers_m2);
        let mut parameters =
            Parameters::parse(defaults.iter().copied().chain(decided).chain(parts))?;
        let mut preparation = text_settings::preparation(&mut parameters, preparation, scoring)?;
        let slot;
        let metric = if let Some(declared) = scoring
            .supplied
            .iter()
            .find(|supplied| supplied.name.to_lowercase() == name)
        {
            slot = Some(self.slot_of(declared));
            let formula = scoring
                .formulas
                .get(name)
                .filter(|_| declared.command.is_some());
            supplied::build(
                &mut parameters,
                formula.map(|typed| Formula::parse(typed)).transpose()?,
            )?
        } else if let Some(entry) = entries().find(|entry| entry.name == name) {
            let metric = (entry.build)(&mut parameters)?;
            let program = scoring
                .meteor_jar
                .as_ref()
                .and_then(|jar| meteor::program(jar, &metric.protocol()));
            slot = program.map(|program| self.slot_of(&program));
            metric
        } else if let Some((_, pointer)) = KNOWN_ELSEWHERE.iter().find(|(other, _)| *other == name)
        {
            refuse!("there is no metric `{name}`", "{pointer}")
        } else {
            let known = entries().map(|entry| entry.name).chain(
                scoring
                    .supplied
                    .iter()
                    .map(|supplied| supplied.name.as_str()),
            );
            refuse!(
                "there is no metric `{name}`",
                format!(
                    "{} (`pmo score --list` describes the metrics; --external adds one)",
                    suggest(name, known)
                )
            )
        };
        // An external tokeniser replaces the text, which such a metric reads as it stands.
        if preparation.external_tokenizer.is_some() && !metric.compares_words() {
            preparation.set_tokenizer(Tokenizer::None.name());
        }
        // Its signature names no tokeniser, although one may still count the words for the run's
        // log.
        let tokenize = if metric.compares_words() {
            preparation.tokenize
        } else {
            Tokenizer::None
        };
        let text = Preparation {
            tokenize,
            ..preparation.clone()
        }
        .signature();
        let mut signature = format!("{}|{text}", parameters.into_signature(name)?);
        if let Some(command) = preparation
            .external_tokenizer
            .as_ref()
            .and_then(|name| scoring.tokenizers.get(name))
        {
            signature += &format!("|tokenizer:{}", crate::util::secrets::masked(command));
        }
        Ok(self
            .members
            .iter()
            .position(|member| member.signature == signature)
            .unwrap_or_else(|| {
                let columns = self.width()..self.width() + metric.width();
                self.members.push(Member {
                    metric,
                    name: name.to_owned(),
                    preparation,
                    columns,
                    supplied: slot,
                    signature,
                });
                self.members.len() - 1
            }))
    }

    /// Its place in `supplied`, which it joins if it is new.
    fn slot_of(&mut self, declared: &Supplied) -> usize {
        self.supplied
            .iter()
            .position(|known| known == declared)
            .unwrap_or_else(|| {
                self.supplied.push(declared.clone());
                self.supplied.len() - 1
            })
    }

    /// The number of entries in `--metrics`.
    pub fn len(&self) -> usize {
        self.criteria.len()
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The names by which a program looks for its results. A supplied metric keeps the letter case
    /// that was typed, and pmo's own are in lower case.
    pub fn typed_names(&self) -> &[String] {
        &self.typed_names
    }

    pub fn has_sums(&self) -> bool {
        self.criteria
            .iter()
            .any(|criterion| matches!(criterion, Criterion::Derived(_)))
    }

    /// The metric at `position` as papers spell it, with only the settings that tell it from the
    /// others.
    pub fn title(&self, position: usize) -> String {
        let plain = self.plain_title(position);
        let alike: Vec<usize> = (0..self.len())
            .filter(|&other| self.plain_title(other) == plain)
            .collect();
        let settings = |position: usize| self.names[position].split([':', '+']).skip(1);
        let own = |position: usize| -> Vec<&str> {
            let is_shared = |setting: &str| {
                alike
                    .iter()
                    .all(|&other| settings(other).any(|own| own == setting))
            };
            settings(position)
                .filter(|setting| !is_shared(setting))
                .collect()
        };
        let mut marks = own(position).join(", ");
        if alike
            .iter()
            .any(|&other| other != position && own(other) == own(position))
        {
            marks = (position + 1).to_string();
        }
        if marks.is_empty() {
            plain
        } else {
            format!("{plain} ({marks})")
        }
    }

    /// All the titles, as in `BLEU, TER and chrF`.
    pub fn describe(&self) -> String {
        let titles: Vec<String> = (0..self.len())
            .map(|position| self.title(position))
            .collect();
        match titles.split_last() {
            Some((last, others)) if !others.is_empty() => {
                format!("{} and {last}", others.join(", "))
            }
            _ => titles.concat(),
        }
    }

    fn plain_title(&self, position: usize) -> String {
        let of_member = |member: &Member| match member.supplied {
            Some(slot) => self.supplied[slot].name.clone(),
            None => member.name.to_uppercase().replace("CHRF", "chrF"),
        };
        let of_term = |&Term { member, factor }: &Term| {
            let title = of_member(&self.members[member]);
            let metric = &self.members[member].metric;
            if metric.gain(1.0) < metric.gain(0.0) {
                format!("{factor} (1−{title})")
            } else {
                format!("{factor} {title}")
            }
        };
        match &self.criteria[position] {
            Criterion::Plain(member) => of_member(&self.members[*member]),
            Criterion::Derived(terms) => terms.iter().map(of_term).collect::<Vec<_>>().join(" + "),
        }
    }

    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// The metrics in use that are computed elsewhere.
    pub fn supplied(&self) -> &[Supplied] {
        &self.supplied
    }

    /// Whether the entry at `position` is a metric that a list or a program supplies.
    pub fn is_supplied(&self, position: usize) -> bool {
        matches!(self.criteria[position], Criterion::Plain(member) if self.members[member].metric.declared().is_some())
    }

    /// The length of a row of statistics.
    pub fn width(&self) -> usize {
        self.members.last().map_or(0, |member| member.columns.end)
    }

    pub fn reads_annotations(&self) -> bool {
        self.members
            .iter()
            .any(|member| member.metric.reads_annotations())
    }

    /// Whether no metric reads annotations, alignments, trees or word classes.
    pub fn reads_plain_text(&self) -> bool {
        !self.reads_annotations() && !self.members.iter().any(Member::reads_side_data)
    }

    /// The members that compare the text of a translation with that of its references.
    pub fn readers_of_text(&self) -> impl Iterator<Item = &Member> {
        let is_listed = |member: &Member| {
            member
                .supplied
                .is_some_and(|slot| self.supplied[slot].command.is_none())
        };
        self.members
            .iter()
            .filter(move |member| !is_listed(member) && !member.reads_alignments())
    }

    /// The names of the external tokenisers in use.
    pub fn external_tokenizers(&self) -> BTreeSet<&str> {
        self.members
            .iter()
            .filter_map(|member| member.preparation.external_tokenizer.as_deref())
            .collect()
    }

    /// What the score at `position` is multiplied by for people to read: 100, unless it is no
    /// fraction.
    pub fn display_scale(&self, position: usize) -> f64 {
        match self.criteria[position] {
            Criterion::Plain(member) => self.members[member].metric.display_scale(),
            Criterion::Derived(_) => 100.0,
        }
    }

    /// The position of a metric that a user named, with or without its settings.
    pub fn position(&self, typed: &str) -> Result<usize> {
        let typed = typed.to_lowercase();
        let exact = self.names.iter().position(|name| *name == typed);
        match exact.or_else(|| {
            self.names
                .iter()
                .position(|name| name.split(':').next() == Some(&typed))
        }) {
            Some(position) => Ok(position),
            None => refuse!(
                "`{typed}` is not one of this run's metrics",
                format!("{}", suggest(&typed, &self.names))
            ),
        }
    }

    /// The preference for one metric alone.
    pub fn only(&self, position: usize) -> Preference {
        (0..self.len())
            .map(|other| f64::from(other == position))
            .collect()
    }

    pub fn signatures(&self, references: usize) -> Vec<String> {
        let describe = |criterion: &Criterion| match criterion {
            Criterion::Plain(member) => self.members[*member].signature.clone(),
            Criterion::Derived(terms) => terms
                .iter()
                .map(|&Term { member, factor }| {
                    format!("{factor}*({})", self.members[member].signature)
                })
                .collect::<Vec<_>>()
                .join("+"),
        };
        let version = env!("CARGO_PKG_VERSION");
        self.criteria
            .iter()
            .map(|criterion| format!("{}|nrefs:{references}|pmo:{version}", describe(criterion)))
            .collect()
    }

    fn value(
        &self,
        criterion: &Criterion,
        row: &[f64],
        level: impl Fn(&dyn Metric, &[f64]) -> f64,
    ) -> f64 {
        let score = |member: usize| {
            level(
                &*self.members[member].metric,
                &row[self.members[member].columns.clone()],
            )
        };
        match criterion {
            Criterion::Plain(member) => score(*member),
            Criterion::Derived(terms) => terms
                .iter()
                .map(|&Term { member, factor }| {
                    factor * self.members[member].metric.gain(score(member))
                })
                .sum(),
        }
    }

    /// Corpus scores as they are printed: error rates as rates.
    pub fn corpus_scores(&self, sums: &[f64]) -> Scores {
        self.criteria
            .iter()
            .map(|criterion| self.value(criterion, sums, |metric, sums| metric.corpus(sums)))
            .collect()
    }

    pub fn sentence_scores(&self, row: &[f64]) -> impl Iterator<Item = f64> {
        self.criteria
            .iter()
            .map(move |criterion| self.value(criterion, row, |metric, row| metric.sentence(row)))
    }

    /// The printed score of the metric at `position`, turned so that higher is better.
    pub fn gain(&self, position: usize, score: f64) -> f64 {
        match self.criteria[position] {
            Criterion::Plain(member) => self.members[member].metric.gain(score),
            Criterion::Derived(_) => score,
        }
    }

    /// The inverse of `gain`.
    pub fn score_of_gain(&self, position: usize, gain: f64) -> f64 {
        let at_zero = self.gain(position, 0.0);
        (gain - at_zero) / (self.gain(position, 1.0) - at_zero)
    }

    pub fn lower_is_better(&self, position: usize) -> bool {
        self.gain(position, 1.0) < self.gain(position, 0.0)
    }

    /// The inverse of `gains`.
    pub fn scores_of_gains(&self, gains: &Gains) -> Scores {
        gains
            .iter()
            .enumerate()
            .map(|(position, &gain)| self.score_of_gain(position, gain))
            .collect()
    }

    pub fn share_with_brevity_penalty(&self, preference: &Preference) -> f64 {
        let terms = self.weighted_sum(preference).terms;
        terms
            .iter()
            .filter(|(member, _)| member.metric.has_brevity_penalty())
            .map(|(_, share)| share)
            .sum()
    }

    pub fn gains(&self, scores: &Scores) -> Gains {
        scores
            .iter()
            .enumerate()
            .map(|(position, &score)| self.gain(position, score))
            .collect()
    }

    pub fn corpus_gains(&self, sums: &[f64]) -> Gains {
        self.gains(&self.corpus_scores(sums))
    }

    /// A weighted sum of the metrics, one weight for each entry of `--metrics`.
    pub fn weighted_sum(&self, preference: &Preference) -> WeightedSum<'_> {
        let mut weights = vec![0.0; self.members.len()];
        for (criterion, share) in self.criteria.iter().zip(preference.iter()) {
            match criterion {
                Criterion::Plain(member) => weights[*member] += share,
                Criterion::Derived(terms) => terms
                    .iter()
                    .for_each(|&Term { member, factor }| weights[member] += share * factor),
            }
        }
        WeightedSum {
            terms: self
                .members
                .iter()
                .zip(weights)
                .filter(|&(_, weight)| weight != 0.0)
                .collect(),
        }
    }
}

/// A weighted sum of gains, as a function of summed statistics.
pub struct WeightedSum<'a> {
    pub(super) terms: Vec<(&'a Member, f64)>,
}

impl WeightedSum<'_> {
    fn total(&self, sums: &[f64], level: impl Fn(&dyn Metric, &[f64]) -> f64) -> f64 {
        let term = |&(member, weight): &(&Member, f64)| {
            weight
                * member
                    .metric
                    .gain(level(&*member.metric, &sums[member.columns.clone()]))
        };
        self.terms.iter().map(term).sum()
    }

    pub fn gain(&self, sums: &[f64]) -> f64 {
        self.total(sums, |metric, sums| metric.corpus(sums))
    }

    pub fn smooth_gain(&self, sums: &[f64]) -> f64 {
        self.total(sums, |metric, sums| metric.smooth(sums))
    }

    /// See `Metric::add_gains_in_context`.
    pub fn add_gains_in_context(
        &self,
        background: &[f64],
        rows: &Columns,
        scale: f64,
        gains: &mut [f32],
    ) {
        for &(member, weight) in &self.terms {
            member.metric.add_gains_in_context(
                &background[member.columns.clone()],
                rows,
                member.columns.clone(),
                scale * weight,
                gains,
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derived_metrics_share_statistics_and_use_gains() {
        let set = MetricSet::new(&Scoring::of("WER, 0.75*wer + 0.25*ribes")).unwrap();
        assert_eq!(set.width(), 4);
        assert_eq!(
            set.corpus_scores(&[1.0, 4.0, 1.0, 2.0]).0,
            [0.25, 0.75 * 0.75 + 0.25 * 0.5]
        );
        assert_eq!(set.gains(&Scores(vec![0.25, 0.5])).0, [0.75, 0.5]);
    }

    #[test]
    fn titles_are_short_and_tell_variants_apart() {
        let titles = |typed: &str| {
            let supplied = vec![Supplied {
                name: "mqm".to_owned(),
                command: None,
            }];
            let set = MetricSet::new(&Scoring {
                supplied,
                ..Scoring::of(typed)
            })
            .unwrap();
            (0..set.len())
                .map(|position| set.title(position))
                .collect::<Vec<_>>()
                .join("; ")
        };
        assert_eq!(
            titles("bleu,chrf++,ribes:alpha=0.3,mqm:better=lower:max=25"),
            "BLEU; chrF++; RIBES; mqm"
        );
        assert_eq!(
            titles("chrf:case=lc,chrf:case=lc:beta=1"),
            "chrF; chrF (beta=1)"
        );
        assert_eq!(
            titles("chrf:case=lc:beta=1,chrf:beta=1:case=lc"),
            "chrF (1); chrF (2)"
        );
        assert_eq!(titles("0.75*bleu+0.25*ter"), "0.75 BLEU + 0.25 (1−TER)");
    }

    #[test]
    fn the_pluses_of_chrf_are_not_a_sum() {
        assert_eq!(
            terms("0.5*chrf+++0.5*chrf++:beta=3"),
            ["0.5*chrf++", "0.5*chrf++:beta=3"]
        );
    }

    #[test]
    fn the_sign_of_a_number_is_not_a_sum() {
        assert_eq!(
            terms("5e+0*chrf:beta=1e+1+2*m:max=+3"),
            ["5e+0*chrf:beta=1e+1", "2*m:max=+3"]
        );
        assert_eq!(
            terms("bleu:reflen=average+2*ter+m2e+1*wer"),
            ["bleu:reflen=average", "2*ter", "m2e", "1*wer"]
        );
    }

    proptest::proptest! {
        #![proptest_config(crate::util::testing::seeded())]

        #[test]
        fn any_list_of_metrics_is_read_or_refused_with_a_remedy(
            typed in "(bleu|ter|chrf|m2|beta|tok|case|lc|13a|[-+*:=,.eé ]|[0-9]){0,12}",
        ) {
            match MetricSet::new(&Scoring::of(&typed)) {
                Ok(set) => assert_eq!(set.signatures(1).len(), set.len()),
                Err(error) => assert!(error.to_string().contains("remedy: "), "{error}"),
            }
        }
    }

    #[test]
    fn mistakes_get_the_nearest_name() {
        let message = |typed| {
            MetricSet::new(&Scoring::of(typed))
                .err()
                .unwrap()
                .to_string()
        };
        assert!(message("blue").contains("did you mean `bleu`"));
        assert!(message("cer").contains("`wer:tok=char`"));
        assert!(message("ribes:alfa=1").contains("did you mean `alpha`"));
        assert!(message("-1*ter").contains("positive"));
    }

    #[test]
    fn bleu_in_context_equals_corpus_bleu() {
        let set = MetricSet::new(&Scoring::of("bleu")).unwrap();
        let background = [70.0, 100.0, 45.0, 90.0, 30.0, 80.0, 20.0, 70.0, 101.0];
        let rows = [
            [6.0, 7.0, 4.0, 6.0, 2.0, 5.0, 1.0, 4.0, 9.0],
            [8.0, 14.0, 4.0, 13.0, 1.0, 12.0, 0.0, 11.0, 9.0],
        ];
        let weighted_sum = set.weighted_sum(&set.only(0));
        let mut gains = [0.0; 2];
        weighted_sum.add_gains_in_context(
            &background,
            &Columns::from_fn(2, 9, |row, k| rows[row][k] as f32),
            1.0,
            &mut gains,
        );
        for (row, gain) in rows.iter().zip(gains) {
            let sums: Vec<f64> = background.iter().zip(row).map(|(a, b)| a + b).collect();
            assert!(
                (weighted_sum.gain(&sums) - weighted_sum.gain(&background) - f64::from(gain)).abs()
                    < 1e-6
            );
        }
    }
}
