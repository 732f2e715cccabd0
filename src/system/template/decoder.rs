//! One decode by a template: the weights and sentences that each shard reads, and the list that it writes.

use super::command::Call;
use super::{Template, features, numbering};
use crate::data::features::Weights;
use crate::data::nbest::{Candidates, NbestList};
use crate::exec::attempt::Attempt;
use crate::exec::progress::cancel_leftover_job;
use crate::exec::shards::{Finished, ShardRunner, Work};
use crate::format::nbest::{self, Expected};
use crate::system::{Decoded, Decoder, System, deal};
use crate::text::corpus::Corpus;
use crate::util::error::{InFile, Result, refuse};
use crate::util::files::{self, Blocks};
use crate::util::fingerprint::content_name;
use std::path::{Path, PathBuf};

pub struct TemplateDecoder {
    system: Template,
    sources: Vec<String>,
    /// Whether a metric reads alignments or trees.
    structure: bool,
    scratch: PathBuf,
    warned_of_missing: bool,
}

/// One decode under way.
struct Shards<'a> {
    system: &'a Template,
    /// By shard, the ids that the markup gives its lines; `None` if the list's ids do not matter.
    ids: Option<Vec<Vec<usize>>>,
    structure: bool,
    folder: &'a Path,
}

impl Shards<'_> {
    /// Some programs tell JSON by the file's name.
    fn weights_file(&self) -> PathBuf {
        self.folder.join(if self.system.start.is_json() { "weights.json" } else { "weights" })
    }

    fn input_file(&self, shard: usize) -> PathBuf {
        self.folder.join(format!("input{shard}"))
    }

    fn read_list(&self, shard: usize, path: &Path) -> Result<NbestList> {
        if !path.exists() {
            refuse!("the decoder exited with status 0 but wrote no n-best list"; "check that it writes the list to {{output}}; without that placeholder, its standard output is read");
        }
        let mut list =
            nbest::read(path, Expected { from_decoder: true, structure: self.structure, ..Expected::default() })?;
        let Some(ids) = self.ids.as_ref().map(|ids| &ids[shard]) else { return Ok(list) };
        numbering::arrange(&mut list, ids)?;
        // cdec prints a blank line for a sentence that it cannot parse.
        let missing = ids.len() - list.sentences.iter().filter(|candidates| !candidates.is_empty()).count();
        let is_explained = missing > 0 && blank_lines(path)? == missing;
        nbest::check_complete(&mut list, ids.len(), |_| is_explained).map_err(|error| {
            error
                .remedy("check that the decoder ran to its end, and that its ids count through all of its input from 0")
        })?;
        Ok(list)
    }
}

fn blank_lines(path: &Path) -> Result<usize> {
    let count = |block: files::Block| block.lines().filter(|(_, line)| line.trim_ascii().is_empty()).count();
    Blocks::open_lossy(path)?.map(|block| block.map(count)).sum()
}

impl Work for Shards<'_> {
    type Output = NbestList;

    fn command(&self, shard: usize, attempt: &Attempt) -> String {
        let settings = &self.system.settings;
        settings.command.shell_command(&Call {
            weights: &self.weights_file(),
            nbest: settings.nbest,
            input: &self.input_file(shard),
            output: &attempt.file("raw"),
        })
    }

    fn read(&self, shard: usize, attempt: &Attempt) -> Result<NbestList> {
        let path = attempt.file("raw");
        let list = self.read_list(shard, &path).in_file(&path);
        list.map_err(|error| error.detail(format!("the decoder's command: {}", self.command(shard, attempt))))
    }
}

impl TemplateDecoder {
    pub fn new(system: &Template, corpus: &Corpus, scratch: &Path) -> Result<Self> {
        let (sources, structure) = (corpus.sources.clone(), corpus.side.has_structure());
        let scratch = std::path::absolute(scratch)?;
        cancel_leftover_job(&scratch);
        system.settings.command.check_paths_under(&scratch)?;
        numbering::marked_ids(sources.iter().map(String::as_str).filter(|source| !source.is_empty()))?;
        Ok(Self { system: system.clone(), sources, structure, scratch, warned_of_missing: false })
    }

    /// Each shard's list, with the features as the decoder names them.
    fn run(&self, weights: &Weights, shards: &[Vec<usize>], with_ids: bool) -> Result<Finished<NbestList>> {
        let lines = |shard: usize| shards[shard].iter().map(|&sentence| self.sources[sentence].as_str());
        let texts = Vec::from_iter((0..shards.len()).map(|shard| Vec::from_iter(lines(shard))));
        let ids = with_ids.then(|| (0..shards.len()).map(|shard| numbering::marked_ids(lines(shard))).collect());
        let (settings, name) =
            (&self.system.settings, content_name(&(self.system.fingerprint().name(), weights, &texts)));
        let runner = ShardRunner::new(&settings.execution, shards.len(), &settings.folder, &self.scratch, &name)?;
        let work =
            Shards { system: &self.system, ids: ids.transpose()?, structure: self.structure, folder: &runner.folder };
        files::write(&work.weights_file(), self.system.start.render(weights))?;
        texts.iter().enumerate().try_for_each(|(shard, text)| files::write_lines(&work.input_file(shard), text))?;
        runner.run(&work)
    }

    /// The list of these sentences under the starting weights, which shows the decoder's features.
    pub fn try_out(&self, sentences: Vec<usize>) -> Result<NbestList> {
        Ok(self.run(&self.system.start.weights, &[sentences], false)?.outputs.remove(0))
    }
}

impl Decoder for TemplateDecoder {
    fn decode(&mut self, weights: &Weights, sentences: &[usize]) -> Result<Decoded> {
        // cdec skips a blank line without counting it, which would shift every later id.
        let filled = Vec::from_iter(sentences.iter().copied().filter(|&sentence| !self.sources[sentence].is_empty()));
        let shards = deal(&filled, &self.sources, self.system.settings.execution.jobs);
        let finished = self.run(weights, &shards, true)?;

        let mut list = NbestList { layout: self.system.start.layout.clone(), ..NbestList::default() };
        list.sentences.resize_with(self.sources.len(), Candidates::default);
        for (output, shard) in finished.outputs.into_iter().zip(shards) {
            let conformed = features::conform(&output, &self.system.start).in_file(&self.system.settings.start)?;
            list.merge(conformed, |line| shard[line]);
        }
        list.sort_sparse_names();
        let missing = Vec::from_iter(filled.into_iter().filter(|&sentence| list.sentences[sentence].is_empty()));
        if !missing.is_empty() && !std::mem::replace(&mut self.warned_of_missing, true) {
            nbest::warn_of_missing(&missing);
        }
        Ok(Decoded { seconds: Some(finished.waited.as_secs_f64()), ..list.into() })
    }

    fn release(&mut self) -> Result<()> {
        // A cancelled task that still writes here must not end the run.
        let _ = files::remove(&self.scratch);
        Ok(())
    }
}
