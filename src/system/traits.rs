//! Tuning needs only the small trait `System`. What only a decoder's program has, or only a fixed
//! list, lies in a trait of its own. The methods on `dyn System` at the end answer for either kind,
//! so that their callers need not ask which it is.

use super::decoder::{Decoder, Habits};
use crate::data::features::{Layout, Weights};
use crate::metric::ScorerFactory;
use crate::rerank::baselines::Baseline;
use crate::rerank::{FeatureConfig, ListFiles};
use crate::store::fingerprint::Fingerprint;
use crate::text::corpus::Corpus;
use crate::util::error::{Result, refuse};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Every method but `decoder` works from what a run directory stores, without the system's files.
pub trait System {
    fn kind(&self) -> SystemKind<'_>;

    fn layout(&self) -> &Layout;

    fn starting_weights(&self) -> &Weights;

    /// The fingerprint covers all that decides a decode, beside the weights and the sentences.
    fn fingerprint(&self) -> Fingerprint;

    /// Names the system and its starting weights, for a message that says that they have changed.
    fn describe(&self) -> String;

    /// Gives what `SystemSettings::restore` needs beside the settings.
    fn to_store(&self) -> serde_json::Value;

    /// Makes a decoder for this corpus, which keeps its files in `scratch`. Tables that it has
    /// filtered for the corpus outlast a decode, and lie beside that folder.
    fn decoder(&self, corpus: &Corpus, scratch: &Path) -> Result<Box<dyn Decoder>>;

    /// Gives the name of the result file in a working directory.
    fn result_name(&self) -> &'static str;

    /// Gives the paths and texts of a result file and of any files that it names. The comment is
    /// left out where the format has no place for one.
    fn result_files(
        &self,
        path: &Path,
        weights: &Weights,
        comment: &str,
    ) -> Result<Vec<(PathBuf, String)>>;
}

pub enum SystemKind<'a> {
    Program(&'a dyn ProgramSystem),
    List(&'a dyn ListSystem),
}

/// A system with this trait runs another program to translate.
pub trait ProgramSystem {
    /// Names the models that have changed since the system was loaded, if any have.
    fn changed_models(&self) -> Option<String>;

    /// Estimates the disk space that one decode takes while it runs.
    fn scratch_bytes(&self, corpus: &Corpus) -> u64;

    /// Gives the system that decodes a few sentences again in one shard, if such a call can be
    /// made.
    fn for_recheck(&self) -> Option<Arc<dyn System>>;

    /// Checks the place where decodes will run, and gives the system for a trial on this machine.
    fn for_trial(&self, out: &mut dyn Write) -> Result<Arc<dyn System>>;

    /// Gives the system that translates sentences outside the development set.
    fn for_new_text(&self) -> Result<Arc<dyn System>>;

    fn habits(&self) -> Habits {
        Habits::default()
    }

    /// Gives the config's line for a model that looks sentences up by line number, if it has one.
    fn line_keyed_model(&self) -> Option<&str> {
        None
    }

    /// Refuses sentences that the models were not made for. They are those of the named test set,
    /// or else of the development set.
    fn check_covers(&self, _sources: &[String], _test_set: Option<&str>) -> Result<()> {
        Ok(())
    }

    /// Says what may make the untuned output poor, if anything is known.
    fn doubt_about_start(&self) -> Option<&str> {
        None
    }

    /// Refuses a folder in which a result with sparse weights could not be written.
    fn check_place_for_sparse_weights(&self, _folder: &Path) -> Result<()> {
        Ok(())
    }
}

/// A system with this trait chooses among translations that are given.
pub trait ListSystem {
    fn files(&self) -> &ListFiles;
    /// Counts the distinct texts of each sentence, if the list has been read.
    fn distinct_texts(&self) -> Vec<usize>;

    fn feature_config(&self) -> &FeatureConfig;

    /// If the starting weights are zeros, which rank nothing, this gives weights that rank nearly
    /// as the list does.
    fn near_start(&self) -> Option<&Weights>;

    /// Gives a report's name for the output under the starting weights.
    fn untuned_name(&self) -> &'static str;

    /// Gives the system that chooses among the candidates of a test set.
    fn for_new_list(&self, list: NewList) -> Result<Arc<dyn System>>;

    /// Gives the ways to choose from a test list with no tuning. A test set compares the result
    /// with these, as it does with the run's `start`.
    fn baselines(&self, start: &Weights) -> Vec<Baseline<'_>>;
}

/// These are the candidates of a test set.
pub struct NewList<'a> {
    pub files: &'a ListFiles,
    pub corpus: &'a Corpus,
    pub scorers: ScorerFactory,
}

/// Where a method here has the name of one in `ProgramSystem` or `ListSystem`, that trait's comment
/// explains it.
impl dyn System + '_ {
    fn program(&self) -> Option<&dyn ProgramSystem> {
        match self.kind() {
            SystemKind::Program(program) => Some(program),
            SystemKind::List(_) => None,
        }
    }

    fn list(&self) -> Option<&dyn ListSystem> {
        match self.kind() {
            SystemKind::Program(_) => None,
            SystemKind::List(list) => Some(list),
        }
    }

    /// Tells whether a sentence's first list has every hypothesis that any weights could choose.
    pub fn is_fixed_list(&self) -> bool {
        self.list().is_some()
    }

    pub fn distinct_texts(&self) -> Vec<usize> {
        self.list().map_or(Vec::new(), ListSystem::distinct_texts)
    }

    pub fn changed_models(&self) -> Option<String> {
        self.program()?.changed_models()
    }

    pub fn scratch_bytes(&self, corpus: &Corpus) -> u64 {
        self.program()
            .map_or(0, |program| program.scratch_bytes(corpus))
    }

    pub fn for_recheck(&self) -> Option<Arc<dyn System>> {
        self.program()?.for_recheck()
    }

    pub fn for_new_text(&self) -> Result<Arc<dyn System>> {
        match self.kind() {
            SystemKind::Program(program) => program.for_new_text(),
            SystemKind::List(list) => refuse!(
                format!(
                    "a run that reranks a fixed list ({}) has no decoder to translate a test set",
                    list.files().describe()
                ),
                "give the set's candidates with --test-nbest"
            ),
        }
    }

    pub fn habits(&self) -> Habits {
        self.program()
            .map(ProgramSystem::habits)
            .unwrap_or_default()
    }

    pub fn line_keyed_model(&self) -> Option<&str> {
        self.program()?.line_keyed_model()
    }

    pub fn check_covers(&self, sources: &[String], test_set: Option<&str>) -> Result<()> {
        self.program()
            .map_or(Ok(()), |program| program.check_covers(sources, test_set))
    }

    pub fn doubt_about_start(&self) -> Option<&str> {
        self.program()?.doubt_about_start()
    }

    pub fn check_place_for_sparse_weights(&self, folder: &Path) -> Result<()> {
        self.program().map_or(Ok(()), |program| {
            program.check_place_for_sparse_weights(folder)
        })
    }

    pub fn feature_config(&self) -> Option<&FeatureConfig> {
        self.list().map(ListSystem::feature_config)
    }

    pub fn near_start(&self) -> Option<&Weights> {
        self.list()?.near_start()
    }

    pub fn untuned_name(&self) -> &'static str {
        self.list().map_or("untuned", ListSystem::untuned_name)
    }

    /// A program has no use for given candidates, so it translates the test set itself.
    pub fn for_new_list(&self, new: NewList) -> Result<Arc<dyn System>> {
        match self.kind() {
            SystemKind::Program(program) => program.for_new_text(),
            SystemKind::List(list) => list.for_new_list(new),
        }
    }

    pub fn baselines(&self, start: &Weights) -> Vec<Baseline<'_>> {
        self.list().map_or(Vec::new(), |list| list.baselines(start))
    }
}

impl dyn System {
    /// A fixed list runs nowhere else, so it is tried as it is.
    pub fn for_trial(self: Arc<Self>, out: &mut dyn Write) -> Result<Arc<dyn System>> {
        match self.program() {
            Some(program) => program.for_trial(out),
            None => Ok(self),
        }
    }
}
