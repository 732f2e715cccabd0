//! A weights file records how pmo computed the features that it added, so that they can be computed
//! again for a new list.

use super::feature::AddedFeature;
use crate::check::lists::absent::Need;
use crate::check::lists::scores::ScoreUnit;
use crate::data::features::Layout;
use crate::exec::process;
use crate::format::named_weights::WeightsFile;
use crate::format::nbest::Totals;
use crate::metric::{METEOR_PROGRAM, MetricSet, Scoring, Stage};
use crate::text::preparation::{Preparation, Subwords};
use crate::util::error::{Error, Result, refuse};
use crate::util::names::suggest;
use crate::util::secrets;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FeatureConfig {
    pub added: Vec<AddedFeature>,
    /// The user did not ask for the added features. Cross-validation may leave them out, and then
    /// their weights are 0.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub are_on_trial: bool,
    /// A consensus feature alone chooses exactly as MBR does, even where its last digit ties.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub offers_mbr: bool,
    /// If there are several lists, these are their names in order.
    pub origins: Vec<String>,
    /// Each of those lists has the names of its own dense features here.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub listed: Vec<Vec<String>>,
    /// Each list has an entry here for the features that a new list in its place must have. A file
    /// of weights may lack this record.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<BTreeMap<String, Need>>,
    /// This is the unit of the feature `score`, if a list's format has fixed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score_unit: Option<ScoreUnit>,
    pub text: Preparation,
    /// The user asked for subwords to be left apart in learning, so a new list's are left too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub keeps_subwords: bool,
    /// The user has said how the subwords of the present list are joined.
    #[serde(skip)]
    pub has_typed_subwords: bool,
    /// The present list has subwords where learning had whole words, so lengths are counted after
    /// joining.
    #[serde(skip)]
    pub counts_joined_words: bool,
    pub sacrebleu: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub metric_defaults: BTreeMap<String, String>,
    /// This tells whether programs were given the source sentences.
    pub source: bool,
    /// These are the commands of the programs that the features use, by name. They are only a
    /// record, and none is ever run from here.
    pub commands: BTreeMap<String, String>,
    /// These are the commands of the features' external tokenisers, and are never run either.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tokenizers: BTreeMap<String, String>,
    /// A program that gives additive statistics has the formula of its score here.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub formulas: BTreeMap<String, String>,
}

/// Refuses a feature whose name is neither built in nor that of a declared program.
fn check_declared(name: &str, scoring: &Scoring) -> Result<()> {
    let programs = scoring
        .supplied
        .iter()
        .filter(|supplied| supplied.command.is_some());
    let programs: Vec<String> = programs.map(|program| program.name.clone()).collect();
    if programs.iter().any(|program| program == name) {
        return Ok(());
    }
    let mut known = Vec::from(AddedFeature::BUILT_IN.map(String::from));
    known.push("consensus:chrf".to_owned());
    known.extend(programs);
    refuse!(
        "there is no feature `{name}`",
        format!(
            "{} (--external declares a program, and --feature-file reads numbers)",
            suggest(name, known)
        )
    )
}

impl FeatureConfig {
    pub fn new(
        features: &[AddedFeature],
        origins: Vec<String>,
        has_source: bool,
        scoring: &Scoring,
    ) -> Result<Self> {
        let mut added = features.to_vec();
        if has_source && added.contains(&AddedFeature::Characters) {
            added.push(AddedFeature::CharactersRatio);
        }
        added.sort();
        added.dedup();
        let mut config = Self {
            origins,
            source: has_source,
            ..Self::default()
        };
        for feature in &added {
            if let AddedFeature::Program(name) = feature {
                check_declared(name, scoring)?;
            }
            if let Some(metric) = feature.metric() {
                config.record_programs_of(&metric, scoring)?;
            }
        }
        config.added = added;
        config.formulas = scoring.formulas.clone();
        config
            .formulas
            .retain(|name, _| config.commands.contains_key(name));
        config.use_text_settings(scoring);
        Ok(config)
    }

    /// Records the commands of the programs and tokenisers that a feature's metric runs.
    fn record_programs_of(&mut self, metric: &str, scoring: &Scoring) -> Result<()> {
        let metrics = MetricSet::new(&scoring.for_metrics(metric))?;
        for name in metrics.external_tokenizers() {
            if let Some(command) = scoring.tokenizers.get(name) {
                self.tokenizers.insert(name.to_owned(), command.clone());
            }
        }
        for used in metrics.supplied() {
            if let Some(command) = &used.command {
                self.commands.insert(used.name.clone(), command.clone());
            }
        }
        Ok(())
    }

    pub fn use_text_settings(&mut self, decided: &Scoring) {
        self.text = decided.preparation.clone();
        self.keeps_subwords = decided.choice.has_typed_subwords && self.text.detokenize.is_none();
        self.sacrebleu = decided.sacrebleu;
        self.metric_defaults.clone_from(&decided.metric_defaults);
    }

    /// Joins a new list's subwords as the user has typed, which may differ from learning.
    pub fn use_typed_subwords(&mut self, typed: Option<Subwords>) {
        self.counts_joined_words = self.text.detokenize.is_none() && !self.keeps_subwords;
        self.text.detokenize = typed;
        self.has_typed_subwords = true;
    }

    /// Gives the features the settings that they were learned with.
    pub fn apply_to(&self, scoring: &mut Scoring) {
        scoring.preparation = self.text.clone();
        scoring.sacrebleu = self.sacrebleu;
        scoring.metric_defaults.clone_from(&self.metric_defaults);
        scoring.choice.stage = Stage::Decided;
        scoring.formulas.extend(self.formulas.clone());
    }

    /// Copies from the stored config the fields that were found by reading the development list.
    pub fn with_findings_of(mut self, stored: Self) -> Self {
        if self.are_on_trial {
            self.added = stored.added;
        }
        Self {
            listed: stored.listed,
            needs: stored.needs,
            score_unit: stored.score_unit,
            ..self
        }
    }

    /// Gives the record for a weights file. A list's own features need no text settings, so those
    /// are left out if pmo has added none.
    pub fn to_record(&self) -> Option<serde_json::Value> {
        if !self.added.is_empty() || !self.origins.is_empty() || self.text.detokenize.is_some() {
            let mut shared = self.clone();
            for command in shared
                .commands
                .values_mut()
                .chain(shared.tokenizers.values_mut())
            {
                *command = secrets::masked(command);
            }
            return Some(serde_json::json!(shared));
        }
        if self.needs.is_empty() {
            return None;
        }
        Some(serde_json::json!({ "needs": self.needs, "score_unit": self.score_unit }))
    }

    /// Reads from a weights file how its features were computed. If the file has no such record,
    /// the built-in features that its weights name are added, with default settings.
    pub fn of_weights(file: &WeightsFile) -> Result<Self> {
        let Some(record) = file.feature_record() else {
            let names = file.dense_names();
            let added = AddedFeature::BUILT_IN
                .into_iter()
                .filter(|feature| names.contains(&feature.column_name()));
            return Ok(Self {
                added: added.collect(),
                ..Self::default()
            });
        };
        let mut config = Self::deserialize(record).map_err(|cause| {
            Error::new(format!(
                "the weights' record of their features is damaged: {cause}"
            ))
            .remedy("give a weights file that `pmo rerank` wrote")
        })?;
        // A text filter is a command, and a weights file must not be able to start one. Nothing is
        // lost by dropping it, since `pmo rerank` never records a filter.
        config.text.filter = None;
        Ok(config)
    }

    /// Pairs each added feature with its column. They are the last columns of a list's layout.
    pub fn added_columns(&self, layout: &Layout) -> impl Iterator<Item = (&AddedFeature, usize)> {
        self.added.iter().zip(layout.width() - self.added.len()..)
    }

    pub fn totals(&self) -> Totals {
        if self.added.contains(&AddedFeature::Total) {
            Totals::Required
        } else {
            Totals::IfPresent
        }
    }

    pub fn check_source(&self, has_source: bool) -> Result<()> {
        let needs_source = |feature: &&AddedFeature| match feature {
            AddedFeature::LengthRatio | AddedFeature::CharactersRatio => true,
            AddedFeature::Program(name) | AddedFeature::Consensus(name) => {
                self.source
                    && self
                        .commands
                        .keys()
                        .any(|program| name.split([':', '*', '+']).any(|part| part == program))
            }
            _ => false,
        };
        if !has_source && let Some(feature) = self.added.iter().find(needs_source) {
            refuse!(
                "the feature {feature} needs the source sentences",
                "add --source, and for a test list --test-source"
            );
        }
        Ok(())
    }

    pub fn runs_programs(&self) -> bool {
        !self.commands.is_empty() || !self.tokenizers.is_empty()
    }

    /// Refuses unless the user has declared every program that the features use.
    pub fn check_programs(&self, scoring: &Scoring) -> Result<()> {
        if self.commands.contains_key(METEOR_PROGRAM) && scoring.meteor_jar.is_none() {
            refuse!(
                "the weights have a feature that Meteor's program computes",
                "name it with --meteor JAR"
            );
        }
        for (name, recorded) in &self.commands {
            if name != METEOR_PROGRAM {
                let supplied = scoring
                    .supplied
                    .iter()
                    .find(|supplied| supplied.name == *name);
                let declared = supplied.and_then(|supplied| supplied.command.as_ref());
                check_program("--external", name, recorded, declared)?;
            }
        }
        for (name, recorded) in &self.tokenizers {
            check_program(
                "--external-tokenizer",
                name,
                recorded,
                scoring.tokenizers.get(name),
            )?;
        }
        Ok(())
    }
}

/// Compares the command that the user has `declared` with `flag` to the one that the weights
/// record. It refuses if none is declared, and warns if the two differ.
fn check_program(flag: &str, name: &str, recorded: &str, declared: Option<&String>) -> Result<()> {
    let recorded = secrets::masked(recorded);
    let Some(declared) = declared else {
        let option = process::quote(format!("{name}={recorded}")).replace(char::is_control, "?");
        refuse!(
            "the weights need the program `{name}`, and pmo runs no command that a weights file \
             names",
            "if you trust the command that they were learned with, add: {flag} {option}"
        );
    };
    let declared = secrets::masked(declared);
    if declared == recorded {
        log::info!("`{name}` is computed by: {declared}");
    } else {
        log::warn!(
            "the weights were learned with `{}` as `{name}`, so `{declared}` must give the same \
             numbers",
            recorded.escape_debug()
        );
    }
    Ok(())
}
