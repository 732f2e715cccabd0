//! What a weights file records of the features that pmo added, so that they can be computed again.

use super::feature::Feature;
use crate::check::lists::absent::Need;
use crate::check::lists::scores::ScoreUnit;
use crate::format::named_weights::NamedWeights;
use crate::format::nbest::Totals;
use crate::metric::{METEOR_PROGRAM, MetricSet, Scoring, Stage};
use crate::text::preparation::Preparation;
use crate::util::error::{Error, Result, refuse};
use crate::util::names::suggest;
use crate::util::secrets;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FeatureConfig {
    pub added: Vec<Feature>,
    /// The names of the lists in their order, if there are several.
    pub origins: Vec<String>,
    /// For each of those lists, its own dense features.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub listed: Vec<Vec<String>>,
    /// For each list, the features that a new one must have. Weights of an earlier release do not
    /// record them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<BTreeMap<String, Need>>,
    /// Of the feature `score`, if a list's format has fixed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score_unit: Option<ScoreUnit>,
    pub text: Preparation,
    pub sacrebleu: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub metric_defaults: BTreeMap<String, String>,
    /// Whether programs were given the source sentences.
    pub source: bool,
    /// Of the programs that the features use, by name. They are a record: none is ever run from
    /// here.
    pub commands: BTreeMap<String, String>,
    /// Likewise of their external tokenisers.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tokenizers: BTreeMap<String, String>,
    /// Of those programs that give additive statistics.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub formulas: BTreeMap<String, String>,
}

impl FeatureConfig {
    pub fn new(
        features: &[Feature],
        origins: Vec<String>,
        has_source: bool,
        scoring: &Scoring,
    ) -> Result<Self> {
        let mut added = features.to_vec();
        added.extend(
            (has_source && added.contains(&Feature::Characters))
                .then_some(Feature::CharactersRatio),
        );
        added.sort();
        added.dedup();
        let programs = || {
            scoring
                .supplied
                .iter()
                .filter(|supplied| supplied.command.is_some())
        };
        let mut commands = BTreeMap::new();
        let mut tokenizers = BTreeMap::new();
        for feature in &added {
            if matches!(feature, Feature::Program(name) if programs().all(|program| program.name != *name))
            {
                let known = Feature::BUILT_IN
                    .into_iter()
                    .chain([Feature::Consensus("chrf".to_owned())])
                    .map(String::from);
                let known = known.chain(programs().map(|program| program.name.clone()));
                refuse!(
                    "there is no feature `{feature}`",
                    format!(
                        "{} (--external declares a program, and --feature-file reads numbers)",
                        suggest(&feature.to_string(), known)
                    )
                );
            }
            let Some(metrics) = feature.metric() else {
                continue;
            };
            let metrics = MetricSet::new(&Scoring {
                metrics,
                ..scoring.clone()
            })?;
            for name in metrics.external_tokenizers() {
                tokenizers.extend(
                    scoring
                        .tokenizers
                        .get(name)
                        .map(|command| (name.to_owned(), command.clone())),
                );
            }
            for used in metrics.supplied() {
                commands.extend(
                    used.command
                        .clone()
                        .map(|command| (used.name.clone(), command)),
                );
            }
        }
        let mut formulas = scoring.formulas.clone();
        formulas.retain(|name, _| commands.contains_key(name));
        Ok(Self {
            added,
            origins,
            listed: Vec::new(),
            needs: Vec::new(),
            score_unit: None,
            formulas,
            text: scoring.preparation.clone(),
            sacrebleu: scoring.sacrebleu,
            metric_defaults: scoring.metric_defaults.clone(),
            source: has_source,
            commands,
            tokenizers,
        })
    }

    pub fn use_text_settings(&mut self, decided: &Scoring) {
        self.text = decided.preparation.clone();
        self.sacrebleu = decided.sacrebleu;
        self.metric_defaults.clone_from(&decided.metric_defaults);
    }

    /// Gives the features the settings that they were learned with.
    pub fn apply_to(&self, scoring: &mut Scoring) {
        scoring.preparation = self.text.clone();
        scoring.sacrebleu = self.sacrebleu;
        scoring.metric_defaults.clone_from(&self.metric_defaults);
        scoring.choice.stage = Stage::Decided;
        scoring.formulas.extend(self.formulas.clone());
    }

    /// Takes over what only reading the development list could tell.
    pub fn with_findings_of(self, stored: Self) -> Self {
        Self {
            listed: stored.listed,
            needs: stored.needs,
            score_unit: stored.score_unit,
            ..self
        }
    }

    /// What goes into a weights file. The list's own features need no text settings.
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
        (!self.needs.is_empty())
            .then(|| serde_json::json!({ "needs": self.needs, "score_unit": self.score_unit }))
    }

    /// In a file with no record, the names of the weights tell the features that need no settings.
    pub fn of_weights(weights: &NamedWeights) -> Result<Self> {
        let Some(record) = &weights.features else {
            let added = Feature::BUILT_IN
                .into_iter()
                .filter(|feature| weights.dense.contains_key(&feature.column_name()));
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
        // `pmo rerank` sets none, and a file must not be able to start a command.
        config.text.filter = None;
        Ok(config)
    }

    pub fn totals(&self) -> Totals {
        if self.added.contains(&Feature::Total) {
            Totals::Required
        } else {
            Totals::IfPresent
        }
    }

    pub fn check_source(&self, has_source: bool) -> Result<()> {
        let needs_source = |feature: &&Feature| match feature {
            Feature::LengthRatio | Feature::CharactersRatio => true,
            Feature::Program(name) | Feature::Consensus(name) => {
                self.source
                    && self
                        .commands
                        .keys()
                        .any(|program| name.split([':', '*', '+']).any(|part| part == program))
            }
            _ => false,
        };
        match self.added.iter().find(needs_source).filter(|_| !has_source) {
            Some(feature) => {
                refuse!(
                    "the feature {feature} needs the source sentences",
                    "add --source, and for a test list --test-source"
                )
            }
            None => Ok(()),
        }
    }

    pub fn runs_programs(&self) -> bool {
        !self.commands.is_empty() || !self.tokenizers.is_empty()
    }

    /// Refuses unless the user has declared every program that the features use.
    pub fn check_programs(&self, scoring: &Scoring) -> Result<()> {
        let of_metric = |name: &str| {
            scoring
                .supplied
                .iter()
                .find(|supplied| supplied.name == name)?
                .command
                .as_ref()
        };
        if self.commands.contains_key(METEOR_PROGRAM) && scoring.meteor_jar.is_none() {
            refuse!(
                "the weights have a feature that Meteor's program computes",
                "name it with --meteor JAR"
            );
        }
        let metrics = self
            .commands
            .iter()
            .filter(|(name, _)| *name != METEOR_PROGRAM);
        let metrics = metrics.map(|entry| ("--external", entry, of_metric(entry.0)));
        let tokenizers = self.tokenizers.iter().map(|entry| {
            (
                "--external-tokenizer",
                entry,
                scoring.tokenizers.get(entry.0),
            )
        });
        for (flag, (name, recorded), declared) in metrics.chain(tokenizers) {
            let recorded = &secrets::masked(recorded);
            match &declared.map(|command| secrets::masked(command)) {
                None => {
                    let option = crate::exec::process::quote(format!("{name}={recorded}"))
                        .replace(char::is_control, "?");
                    refuse!(
                        "the weights need the program `{name}`, and pmo runs no command that a \
                         weights file names",
                        "if you trust the command that they were learned with, add: {flag} \
                         {option}"
                    )
                }
                Some(command) if command != recorded => {
                    log::warn!(
                        "the weights were learned with `{}` as `{name}`, so `{command}` must give \
                         the same numbers",
                        recorded.escape_debug()
                    );
                }
                Some(command) => log::info!("`{name}` is computed by: {command}"),
            }
        }
        Ok(())
    }
}
