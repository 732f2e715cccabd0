//! Moses' protocol for one decode: the files that each shard reads, its command, and the list that it writes.

use super::command::Call;
use super::context::Context;
use super::graphs::{GraphRequest, Graphs};
use super::{Moses, MosesSettings, RawOutput};
use crate::data::features::Weights;
use crate::data::nbest::{Candidates, NbestList};
use crate::exec::attempt::Attempt;
use crate::exec::progress::cancel_leftover_job;
use crate::exec::shards::{ShardRunner, Work};
use crate::format::feature_list::FeatureList;
use crate::format::nbest::{self, Expected};
use crate::format::weights::write_sparse;
use crate::graph::{Graph, share_sparse_names};
use crate::system::{Decoded, Decoder, System};
use crate::text::corpus::Corpus;
use crate::util::error::{Error, Result, refuse};
use crate::util::files;
use crate::util::fingerprint::content_name;
use std::path::{Path, PathBuf};

/// More printed text than this is a decoder's chatter, not one translation a line.
const MOST_PRINTED_BYTES: u64 = 1 << 26;

pub struct MosesDecoder {
    settings: MosesSettings,
    fingerprint: String,
    features: FeatureList,
    /// The text of the config that decodes, without weights.
    config: String,
    config_weights: Weights,
    sources: Vec<String>,
    context: Context,
    graphs: Option<GraphRequest>,
    keeps_structure: bool,
    scratch: PathBuf,
    warned_of_missing: bool,
}

/// One decode under way.
struct Shards<'a> {
    decoder: &'a MosesDecoder,
    weights: &'a Weights,
    /// The sentence on each line of each shard's input.
    lines: &'a [Vec<Option<usize>>],
    folder: &'a Path,
}

struct ShardOutput {
    list: NbestList,
    /// By line; empty unless they were asked for.
    graphs: Vec<Option<Graph>>,
    attempt: Attempt,
    /// The shard's lines that have no entry in the list.
    missing: Vec<usize>,
}

impl MosesDecoder {
    pub fn new(moses: &Moses, corpus: &Corpus, scratch: &Path) -> Result<Self> {
        let (sources, scratch) = (&corpus.sources, std::path::absolute(scratch)?);
        cancel_leftover_job(&scratch);
        let config = moses.filtered()?.config;
        let context = Context::of(&moses.settings, &config, sources);
        if context == Context::Sentences && moses.settings.execution.jobs > 1 {
            log::warn!(
                "a model of this config depends on the sentences before each one, so a decode is one shard, whatever --jobs says"
            );
        }
        let algorithm = moses.settings.value_of("search-algorithm", &config);
        if !corpus.side.reorderings.is_empty() && algorithm.is_some_and(|number| number == "3") {
            refuse!("a metric of word order cannot read the chart decoder's alignments, whose positions count <s> and </s>";
                "use ribes, which needs no alignment");
        }
        let graphs = GraphRequest::of(&moses.settings, &config)?;
        if graphs.is_some() && corpus.side.has_structure() {
            refuse!("a metric needs each translation's alignment or tree, and the paths of a graph have none"; "tune on n-best lists alone");
        } else if graphs.is_some() && moses.settings.drop_in.parallel_script.is_some() {
            refuse!("the script of --mosesparallelcmd collects no graphs"; "leave it out, so that pmo submits the jobs");
        }
        Ok(Self {
            settings: moses.settings.clone(),
            fingerprint: moses.fingerprint().name(),
            features: moses.features.clone(),
            config: config.render(&FeatureList::default(), &[]),
            config_weights: moses.start.clone(),
            sources: sources.to_vec(),
            context,
            graphs,
            keeps_structure: corpus.side.has_structure(),
            scratch,
            warned_of_missing: false,
        })
    }

    fn split(&self, sentences: &[usize]) -> Vec<Vec<Option<usize>>> {
        let shards = if self.context == Context::Sentences { 1 } else { self.settings.execution.jobs };
        crate::system::deal(sentences, &self.sources, shards).iter().map(|shard| self.context.lines(shard)).collect()
    }

    fn read_list(&self, attempt: &Attempt, raw_kind: &str, kind: &str, sentences: usize) -> Result<NbestList> {
        let (raw, path) = (attempt.file(raw_kind), attempt.file(kind));
        if !raw.exists() {
            return Err(Error::new("the decoder exited with status 0 but wrote no n-best list")
                .remedy("check that the command is a Moses-style decoder, and the free disk space"));
        }
        files::remove(&path)?;
        match &self.settings.drop_in.transform {
            Some(transform) => transform.apply(&raw, &path, &self.settings.folder)?,
            None => std::os::unix::fs::symlink(raw, &path)?,
        }
        self.parse_list(&path, sentences)
    }

    fn parse_list(&self, path: &Path, sentences: usize) -> Result<NbestList> {
        nbest::read(
            path,
            Expected {
                sentences: Some(sentences),
                layout: Some(&self.features.layout()),
                structure: self.keeps_structure,
                ..Expected::default()
            },
        )
    }
}

impl Shards<'_> {
    fn input_file(&self, shard: usize) -> PathBuf {
        self.folder.join(format!("input{shard}"))
    }

    fn read_graphs(&self, attempt: &Attempt, list: &NbestList) -> Result<Vec<Option<Graph>>> {
        let Some(request) = self.decoder.graphs else { return Ok(Vec::new()) };
        let is_transformed = self.decoder.settings.drop_in.transform.is_some();
        let as_written =
            is_transformed.then(|| self.decoder.parse_list(&attempt.file("raw"), list.sentences.len())).transpose()?;
        request.read(attempt, as_written.as_ref().unwrap_or(list), &self.decoder.features, self.weights)
    }

    fn write_inputs(&self, texts: &[String]) -> Result<()> {
        files::write(&self.folder.join("moses.ini"), &self.decoder.config)?;
        if !self.weights.sparse.is_empty() {
            write_sparse(&self.folder.join("sparse-weights"), &self.weights.sparse)?;
        }
        texts.iter().enumerate().try_for_each(|(shard, text)| files::write(&self.input_file(shard), text))
    }
}

impl Work for Shards<'_> {
    type Output = ShardOutput;

    fn command(&self, shard: usize, attempt: &Attempt) -> String {
        let Self { decoder, weights, folder, .. } = *self;
        let dense = decoder.features.weight_lines(&weights.dense, |_, _| "x".to_owned()).join(" ");
        let left_to_config =
            dense.is_empty() || decoder.settings.drop_in.config_weights_first && *weights == decoder.config_weights;
        decoder.settings.shell_command(&Call {
            config: &folder.join("moses.ini"),
            dense_weights: (!left_to_config).then_some(&dense),
            sparse_weights: (!weights.sparse.is_empty()).then_some(&folder.join("sparse-weights")),
            input: &self.input_file(shard),
            nbest: &attempt.file("raw"),
            samples: &attempt.file("raw-samples"),
            graphs: decoder.graphs.map(|request| request.switches(attempt)).unwrap_or_default(),
        })
    }

    fn read(&self, shard: usize, attempt: &Attempt) -> Result<ShardOutput> {
        let (lines, count) = (&self.lines[shard], self.lines[shard].len());
        let mut list = self.decoder.read_list(attempt, "raw", "nbest", count)?;
        // A blank line among a full set of printed translations shows that the search found nothing.
        let printed = std::cell::LazyCell::new(|| {
            let path = attempt.file("out");
            let is_small = std::fs::metadata(&path).is_ok_and(|metadata| metadata.len() < MOST_PRINTED_BYTES);
            let text = if is_small {
                files::Blocks::open_lossy(&path).and_then(files::Blocks::into_text).unwrap_or_default()
            } else {
                String::new()
            };
            text.lines().map(|line| line.trim().is_empty()).collect::<Vec<bool>>()
        });
        let missing =
            nbest::check_complete(&mut list, count, |id| lines[id].is_none() || printed.len() == count && printed[id])
                .map_err(|error| error.in_file(attempt.file("raw")))?;
        let graphs = self.read_graphs(attempt, &list)?;
        if self.decoder.settings.drop_in.lattice_samples > 0 {
            list.merge(self.decoder.read_list(attempt, "raw-samples", "samples", count)?, |sentence| sentence);
        }
        Ok(ShardOutput { list, graphs, attempt: attempt.clone(), missing })
    }
}

impl Decoder for MosesDecoder {
    fn decode(&mut self, weights: &Weights, sentences: &[usize]) -> Result<Decoded> {
        let shards = self.split(sentences);
        let texts: Vec<String> = shards.iter().map(|lines| self.context.text(lines, &self.sources)).collect();
        let name = content_name(&(&self.fingerprint, &self.config, weights, &shards, &texts));
        let runner =
            ShardRunner::new(&self.settings.execution, shards.len(), &self.settings.folder, &self.scratch, &name)?;
        let work = Shards { decoder: self, weights, lines: &shards, folder: &runner.folder };
        work.write_inputs(&texts)?;
        let finished = runner.run(&work)?;

        let mut list = NbestList { layout: self.features.layout(), ..NbestList::default() };
        list.sentences.resize_with(self.sources.len(), Candidates::default);
        let (mut attempts, mut missing, mut graphs) = (Vec::new(), Vec::new(), vec![None; self.sources.len()]);
        for (mut output, lines) in finished.outputs.into_iter().zip(shards) {
            let (mut is_sentence, sentences) =
                (lines.iter().map(Option::is_some), Vec::from_iter(lines.iter().flatten()));
            output.list.sentences.retain(|_| is_sentence.next() == Some(true));
            list.merge(output.list, |place| *sentences[place]);
            missing.extend(output.missing.into_iter().filter_map(|line| lines[line]));
            for (graph, line) in output.graphs.into_iter().zip(&lines) {
                line.inspect(|&sentence| graphs[sentence] = graph);
            }
            attempts.push((output.attempt, lines));
        }
        share_sparse_names(&mut list, &graphs);
        if !missing.is_empty() && !std::mem::replace(&mut self.warned_of_missing, true) {
            missing.sort();
            nbest::warn_of_missing(&missing);
        }
        let transform =
            self.settings.drop_in.transform.clone().map(|transform| (transform, self.settings.folder.clone()));
        let graphs = self.graphs.map(|_| Graphs { sentences: graphs, transform });
        Ok(Decoded { list, graphs, raw: Some(RawOutput(attempts)), seconds: Some(finished.waited.as_secs_f64()) })
    }

    fn release(&mut self) -> Result<()> {
        // A cancelled task that still writes here must not end the run.
        let _ = files::remove(&self.scratch);
        Ok(())
    }
}
