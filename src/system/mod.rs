//! What is tuned, behind one trait. `SystemSettings` lists the kinds.

pub mod list;
pub mod moses;
mod named_files;
pub mod recheck;
mod settings;
mod shard_files;
pub mod template;

pub use settings::SystemSettings;
pub use shard_files::check_encoding_of;

use crate::data::features::{Layout, Weights};
use crate::data::nbest::NbestList;
use crate::exec::shards::balance;
use crate::rerank::baselines::Baseline;
use crate::store::fingerprint::Fingerprint;
use crate::text::corpus::Corpus;
use crate::text::word_count;
use crate::util::error::{Result, refuse};
use crate::util::limits;
use moses::{Graphs, RawOutput};
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// As in Moses' driver.
const DEFAULT_NBEST: usize = 100;

/// The ways of a decoder that pmo has to allow for, as a trial has shown them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Habits {
    /// A sentence's hypotheses depend on the line that it stands on.
    pub counts_lines: bool,
    /// The decoder ranks by the weighted sum over the length to this power.
    pub length_exponent: Option<f64>,
}

/// All but `decoder` work from what a run directory stores, without the system's own files.
pub trait System {
    fn layout(&self) -> &Layout;

    fn starting_weights(&self) -> &Weights;

    /// Where the starting weights are zeros, which rank nothing, weights that rank nearly as the
    /// untuned system does.
    fn near_start(&self) -> Option<&Weights> {
        None
    }

    /// What a report calls the output under the starting weights.
    fn untuned_name(&self) -> &'static str;

    /// Whether a sentence's first list has every hypothesis that any weights could choose.
    fn is_exhaustive(&self) -> bool {
        false
    }

    /// All that decides a decode, beside the weights and the sentences.
    fn fingerprint(&self) -> Fingerprint;

    /// Words that name the models which are no longer as they were when the system was loaded, if
    /// there are any.
    fn changed_models(&self) -> Option<String> {
        None
    }

    /// The system with its starting weights, for a message that says that they have changed.
    fn describe(&self) -> String;

    /// What `SystemSettings::restore` needs beside the settings.
    fn to_store(&self) -> serde_json::Value;

    /// Something that decodes this corpus, and keeps its files in `scratch`.
    fn decoder(&self, corpus: &Corpus, scratch: &Path) -> Result<Box<dyn Decoder>>;

    /// About the disk space that one decode takes while it runs.
    fn scratch_bytes(&self, _corpus: &Corpus) -> u64 {
        0
    }

    fn habits(&self) -> Habits {
        Habits::default()
    }

    /// The config's line for a model that looks sentences up by line number, if it has one.
    fn line_keyed_model(&self) -> Option<&str> {
        None
    }

    /// Refuses sentences that the models were not made for: the development set's, or those of the
    /// named test set.
    fn check_covers(&self, _sources: &[String], _test_set: Option<&str>) -> Result<()> {
        Ok(())
    }

    /// Words for what may make the untuned output poor, if anything is known.
    fn doubt_about_start(&self) -> Option<&str> {
        None
    }

    /// The system that decodes a few sentences again, in one shard. `None` if no such call can be
    /// made.
    fn for_recheck(&self) -> Option<Arc<dyn System>> {
        None
    }

    /// Refuses a folder in which a result with sparse weights could not be written.
    fn check_place_for_sparse_weights(&self, _folder: &Path) -> Result<()> {
        Ok(())
    }

    /// Checks the place where decodes will run, and gives the system for a trial on this machine.
    fn for_trial(self: Arc<Self>, out: &mut dyn Write) -> Result<Arc<dyn System>>;

    /// The system that gives one translation each of sentences outside the development set.
    fn for_new_text(&self) -> Result<Arc<dyn System>>;

    /// The same for a system that chooses among given candidates.
    fn for_new_list(&self, _list: list::NewList) -> Result<Arc<dyn System>> {
        self.for_new_text()
    }

    /// Ways to choose translations with no tuning, to which a test set holds the result as it does
    /// to a run's `start`.
    fn baselines(&self, _start: &Weights) -> Vec<Baseline<'_>> {
        Vec::new()
    }

    /// The name of the result file in a working directory.
    fn result_name(&self) -> &'static str;

    /// The paths and texts of a result file and of any that it names. The comment is left out where
    /// the format has no place for one.
    fn result_files(
        &self,
        path: &Path,
        weights: &Weights,
        comment: &str,
    ) -> Result<Vec<(PathBuf, String)>>;
}

/// About the size of the text that a decoder writes for the corpus.
fn list_bytes(corpus: &Corpus, layout: &Layout, nbest: usize) -> u64 {
    // A feature takes about 16 bytes of a line, and the id and the total 20. Few lists fill more
    // than 1,000 lines.
    let line = |references: &Vec<String>| {
        references.first().map_or(0, String::len) + 16 * layout.width() + 20
    };
    (corpus.references.iter().map(line).sum::<usize>() * nbest.min(1000)) as u64
}

/// Splits these sentences into shards of about as many words each.
fn deal(sentences: &[usize], sources: &[String], shards: usize) -> Vec<Vec<usize>> {
    let lengths: Vec<usize> = sentences
        .iter()
        .map(|&sentence| word_count(&sources[sentence]))
        .collect();
    balance(&lengths, shards)
        .iter()
        .map(|places| places.iter().map(|&place| sentences[place]).collect())
        .collect()
}

fn check_nbest(nbest: usize) -> Result<()> {
    if !(1..=limits::HYPOTHESES_PER_SENTENCE).contains(&nbest) {
        refuse!(
            "--nbest is {nbest}",
            format!(
                "give a size from 1 to the limit of {}",
                limits::HYPOTHESES_PER_SENTENCE
            )
        );
    }
    Ok(())
}

pub struct Decoded {
    /// Has an entry for every sentence of the corpus, which is empty if the sentence was not
    /// decoded.
    pub list: NbestList,
    /// The translations, where they are not the first entries of `list`.
    pub printed: Option<NbestList>,
    /// The sentences, ascending, whose shards an earlier command had finished.
    pub reused: Vec<usize>,
    /// The search graphs, if they were asked for.
    pub graphs: Option<Graphs>,
    /// Moses' own files, which last until `Decoder::release`.
    pub raw: Option<RawOutput>,
    /// Spent waiting for another program, if one ran.
    pub seconds: Option<f64>,
}

impl Decoded {
    /// A list whose first entries are what the system gives for each sentence.
    pub fn translations(&self) -> &NbestList {
        self.printed.as_ref().unwrap_or(&self.list)
    }
}

impl From<NbestList> for Decoded {
    fn from(list: NbestList) -> Self {
        Self {
            list,
            printed: None,
            reused: Vec::new(),
            graphs: None,
            raw: None,
            seconds: None,
        }
    }
}

pub trait Decoder {
    /// `sentences` ascend.
    fn decode(&mut self, weights: &Weights, sentences: &[usize]) -> Result<Decoded>;

    /// The decoder has been found to count lines, so from now on each call must hold all earlier
    /// sentences too.
    fn keep_line_numbers(&mut self) {}

    /// The last decode has been stored, so its files may go.
    fn release(&mut self) -> Result<()> {
        Ok(())
    }

    /// The last decode has been refused for itself, so it must be made anew.
    fn discard(&mut self) -> Result<()> {
        self.release()
    }
}
