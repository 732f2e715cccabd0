//! The settings hold everything that describes a run. Every command line is turned into them, and
//! the run directory stores them.

use crate::check::trust::StoredCommand;
use crate::exec::process;
use crate::metric::suitability;
use crate::metric::{METEOR_PROGRAM, MetricProgram, MetricSet, ProgramSite, Scorer, Scoring};
use crate::search::{Method, ObjectiveKind, SearchPlan, Selection, Stop, Strategy};
use crate::store::fingerprint::{Fingerprint, content_name};
use crate::store::stamps;
use crate::system::SystemSettings;
use crate::text::corpus::Corpus;
use crate::util::error::Result;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// This says how the external programs that compute a reranker's features are run.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum FeaturePrograms {
    #[default]
    Uncached,
    /// Their answers are kept in this folder.
    Cached(PathBuf),
    /// They are only tried, for `--check`.
    Trial,
}

/// These are the files of one named development set.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DevelopmentSet {
    /// The name is in lower case.
    pub name: String,
    pub source: Option<PathBuf>,
    pub references: Vec<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub source: Option<PathBuf>,
    pub references: Vec<PathBuf>,
    /// If the development sets have names, these take the place of `source` and `references`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sets: Vec<DevelopmentSet>,
    /// External metrics read the source from these files, by the names of their sets. A set with no
    /// name is kept under the empty one.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub raw_sources: BTreeMap<String, PathBuf>,
    pub system: SystemSettings,
    pub scoring: Scoring,
    /// External metrics run in this folder, unless `programs` says otherwise.
    pub folder: PathBuf,
    /// This records the folder, files and version of each external program. A metric's key is its
    /// name, and a tokeniser's key comes from `tokenizer_key`.
    pub programs: BTreeMap<String, MetricProgram>,
    /// An external metric may stay silent for so many seconds.
    pub external_timeout: f64,
    #[serde(skip)]
    pub feature_programs: FeaturePrograms,
    pub method: Method,
    pub stop: Stop,
    /// The forecast uses so many folds, if the user has set a number.
    pub folds: Option<usize>,
    /// This is `--select` as it was typed. If it is empty, `SearchPlan` chooses the result.
    pub select: String,
    /// The user has waived the checks of these names.
    pub waived: BTreeSet<String>,
}

/// Returns a tokeniser's key in `Settings::programs`. It holds a space, which no metric's name
/// does.
pub fn tokenizer_key(name: &str) -> String {
    format!("tokenizer {name}")
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            source: None,
            references: Vec::new(),
            sets: Vec::new(),
            raw_sources: BTreeMap::new(),
            system: SystemSettings::Moses(Box::default()),
            scoring: Scoring::open("bleu,ribes"),
            folder: std::env::current_dir().unwrap_or(".".into()),
            programs: BTreeMap::new(),
            external_timeout: 600.0,
            feature_programs: FeaturePrograms::default(),
            method: Method::default(),
            stop: Stop::default(),
            folds: None,
            select: String::new(),
            waived: BTreeSet::new(),
        }
    }
}

impl Settings {
    /// Returns the defaults for reranking a fixed list.
    pub fn for_lists() -> Self {
        Self {
            system: SystemSettings::List(Default::default()),
            scoring: Scoring::open("bleu,chrf"),
            ..Self::default()
        }
    }

    /// Parses the settings that guide the search. `Plan` and `Run` keep the outcome.
    pub fn search_plan(&self) -> Result<SearchPlan> {
        let plan = SearchPlan::new(&self.scoring, &self.method, &self.stop, &self.select)?;
        Ok(SearchPlan {
            folds: self.folds.unwrap_or(plan.folds),
            ..plan
        })
    }

    /// Appends those metrics of a comma-separated list that the run does not have yet. They get no
    /// share of a preference, and a run that fits one weighted sum goes on fitting that sum.
    pub fn add_metrics(&mut self, typed: &str) -> Result<()> {
        for added in typed.split(',') {
            let added: String = added.split_whitespace().collect();
            let metrics = MetricSet::new(&self.scoring)?;
            let method = &mut self.method;
            if metrics.names().contains(&added.to_lowercase()) {
                continue;
            }
            // A name that is unknown here is reported when the settings are complete.
            if let Ok(alone) = MetricSet::new(&self.scoring.for_metrics(&added)) {
                alone.check_directions()?;
            }
            if !method.is_pareto(&metrics)
                && (method.strategy == Strategy::Paper || method.objective.is_some())
            {
                method.preference = method.main_preference(&metrics);
                method.objective = Some(ObjectiveKind::Linear);
            }
            if method.preference.len() == metrics.len() {
                method.preference.0.push(0.0);
            }
            self.scoring.metrics += &format!(",{added}");
            // A judge that is now tuned on is a judge no longer.
            let mut judges = metrics.judge_names().to_vec();
            judges.retain(|judge| !judge.eq_ignore_ascii_case(&added));
            self.scoring.judges = judges.join(",");
            self.select = Selection::widen(&self.select);
        }
        Ok(())
    }

    /// Returns the command of each external metric and tokeniser, by its key in `programs`.
    pub(super) fn commands(&self) -> BTreeMap<String, String> {
        let metrics = self
            .scoring
            .supplied
            .iter()
            .filter_map(|metric| Some((metric.name.clone(), metric.command.clone()?)));
        let meteor = self
            .scoring
            .meteor_jar
            .iter()
            .map(|jar| (METEOR_PROGRAM.to_owned(), process::quote_path(jar)));
        metrics
            .chain(meteor)
            .chain(
                self.scoring
                    .tokenizers
                    .iter()
                    .map(|(name, command)| (tokenizer_key(name), command.clone())),
            )
            .collect()
    }

    /// Looks at the files of the external programs. One whose files have changed since the
    /// `earlier` settings gets a new version, and with it a new cache.
    pub fn stamp_programs(&mut self, earlier: Option<&Self>, assume_unchanged: bool) {
        for (key, command) in &self.commands() {
            let program = self.programs.entry(key.clone()).or_default();
            let files = content_name(&stamps::of_shell_text(
                command,
                program.folder.as_ref().unwrap_or(&self.folder),
            ));
            let before = match earlier {
                Some(earlier) if earlier.commands().get(key) == Some(command) => {
                    Some(earlier.programs.get(key).cloned().unwrap_or_default())
                }
                _ if program.files.is_some() => Some(program.clone()),
                _ => None,
            };
            let has_same_files =
                |before: &MetricProgram| before.files.as_ref().is_none_or(|known| *known == files);
            program.version = match before {
                Some(before) if assume_unchanged || has_same_files(&before) => before.version,
                _ => files.clone(),
            };
            program.files = Some(files);
        }
    }

    /// Lists the source files of all development sets.
    pub fn source_files(&self) -> Vec<&PathBuf> {
        let of_sets = self.sets.iter().flat_map(|set| &set.source);
        self.source.iter().chain(of_sets).collect()
    }

    /// Lists the reference files of all development sets.
    pub fn reference_files(&self) -> Vec<&PathBuf> {
        let of_sets = self.sets.iter().flat_map(|set| &set.references);
        self.references.iter().chain(of_sets).collect()
    }

    pub fn has_source(&self) -> bool {
        !self.source_files().is_empty()
    }

    pub fn has_references(&self) -> bool {
        !self.reference_files().is_empty()
    }

    /// Reads the development set or a test set, in the form that the system and the metrics take.
    pub fn read_corpus(
        &self,
        metrics: &MetricSet,
        source: Option<&Path>,
        references: &[PathBuf],
    ) -> Result<Corpus> {
        let corpus = Corpus::read(references, metrics.reads_annotations())?;
        let mut corpus = self.system.add_source(corpus, source, &references[0])?;
        corpus.derive_raw_source();
        // The alignment and source files that the options name belong to the development set. Any
        // other set has its own files beside its references.
        let mut scoring = self.scoring.clone();
        if references != self.references {
            scoring.side_files.alignments = Default::default();
            scoring.side_files.source = Default::default();
        } else if let SystemSettings::List(list) = &self.system {
            list.files.extend(&mut corpus)?;
        }
        let corpus = scoring.add_side_data(corpus, references)?;
        suitability::accept_references(&scoring, &corpus, &references[0])?;
        Ok(corpus)
    }

    /// Makes a scorer. Its external metrics keep their answers in the folder `caches`, if there is
    /// one.
    pub fn scorer(&self, corpus: Corpus, caches: Option<PathBuf>) -> Result<Scorer> {
        self.program_site().scorer(&self.scoring, corpus, caches)
    }

    /// Tells where the programs that take part in scoring run.
    pub fn program_site(&self) -> ProgramSite {
        let mut commands = self.commands();
        let located = |key: &str, text: String| {
            let own_folder = self
                .programs
                .get(key)
                .and_then(|program| program.folder.as_ref());
            StoredCommand {
                text,
                folder: own_folder.unwrap_or(&self.folder).clone(),
            }
        };
        let mut tokenizers = BTreeMap::new();
        for (name, text) in &self.scoring.tokenizers {
            let key = tokenizer_key(name);
            commands.remove(&key);
            tokenizers.insert(name.clone(), located(&key, text.clone()));
        }
        let metrics = commands
            .into_iter()
            .map(|(name, text)| (name.clone(), located(&name, text)));
        ProgramSite {
            folder: self.folder.clone(),
            filter_folder: self
                .system
                .command_folder()
                .unwrap_or(&self.folder)
                .to_owned(),
            metrics: metrics.collect(),
            tokenizers,
            programs: self.programs.clone(),
            timeout_seconds: self.external_timeout,
        }
    }

    /// Returns a fingerprint of everything that decides a score, apart from the sentences.
    pub fn scoring_fingerprint(&self, metrics: &MetricSet) -> Fingerprint {
        let version = |name: &String| {
            self.programs
                .get(name)
                .map_or("", |program| &program.version)
        };
        let mut versions: Vec<&str> = metrics
            .supplied()
            .iter()
            .map(|supplied| version(&supplied.name))
            .collect();
        for name in metrics.external_tokenizers() {
            versions.extend([
                self.scoring
                    .tokenizers
                    .get(name)
                    .map_or(name, String::as_str),
                version(&tokenizer_key(name)),
            ]);
        }
        Fingerprint::default()
            .setting("metrics", metrics.with_judges().names().join(","))
            .setting("text", &self.scoring.preparation)
            .setting("--sacrebleu", self.scoring.sacrebleu)
            .setting(
                "--external-score",
                Vec::from_iter(
                    metrics
                        .supplied()
                        .iter()
                        .filter_map(|used| self.scoring.formulas.get(&used.name)),
                ),
            )
            .setting("preparation by metric", &self.scoring.preparation_by_metric)
            .command(
                "the command or a file of a tokeniser or external metric",
                (metrics.supplied(), versions),
            )
    }
}
