//! This file follows Moses' protocol for one decode. It writes the files that each shard reads,
//! gives the shard's command, and reads the list that comes back.

use super::command::MosesCall;
use super::context::SentenceContext;
use super::filter::filter_for_text;
use super::graphs::{GraphRequest, Graphs};
use super::{Moses, MosesSettings, RawOutput, printed};
use crate::check::decoder::ranking::Rankings;
use crate::data::features::Weights;
use crate::data::nbest::{Candidates, NbestList};
use crate::exec::attempt::Attempt;
use crate::exec::progress::cancel_leftover_job;
use crate::exec::shards::{ShardRunner, Work};
use crate::format::config::Config;
use crate::format::feature_list::FeatureList;
use crate::format::nbest::{self, ExpectedList, Totals};
use crate::format::weights::write_sparse;
use crate::graph::{Graph, share_sparse_names};
use crate::store::fingerprint::content_name;
use crate::system::shard_files::{check_encoding_of, printed_lines};
use crate::system::{Decoded, Decoder, System};
use crate::text::corpus::Corpus;
use crate::util::error::{Error, Result, refuse};
use crate::util::files;
use std::path::{Path, PathBuf};

const RANKING_CAUSES: &str = "check that it does not ignore -weight-overwrite, as a wrapper does \
                              that drops its arguments, that no [alternate-weight-setting] \
                              overrules it, and that it puts the highest score first";

pub struct MosesDecoder {
    settings: MosesSettings,
    fingerprint: String,
    features: FeatureList,
    config: Config,
    /// The tables are filtered just before the first decode, since a command may need no decode.
    awaits_filtering: bool,
    config_weights: Weights,
    sources: Vec<String>,
    context: SentenceContext,
    graphs: Option<GraphRequest>,
    keeps_structure: bool,
    /// This tells whether the decoder is set to MBR, and its printed translations are to be scored.
    scores_mbr: bool,
    ranks_by_tuned_weights: bool,
    scratch: PathBuf,
    warned_of_missing: bool,
}

/// These are the shards of one decode that is under way.
struct MosesShards<'a> {
    decoder: &'a MosesDecoder,
    weights: &'a Weights,
    /// For each shard, this gives the number of the sentence on each line of its input. A line that
    /// is there only as context has `None`.
    lines: &'a [Vec<Option<usize>>],
    folder: &'a Path,
}

struct MosesShardOutput {
    list: NbestList,
    /// Each line has its graph here, if graphs were asked for.
    graphs: Vec<Option<Graph>>,
    attempt: Attempt,
    /// These lines of the shard have no entry in the list.
    missing: Vec<usize>,
    /// This is the decoder's standard output, if that has a line for each line of the input.
    printed: Option<Vec<String>>,
    rankings: Rankings,
}

impl MosesDecoder {
    pub fn new(moses: &Moses, corpus: &Corpus, scratch: &Path) -> Result<Self> {
        let sources = &corpus.sources;
        let scratch = std::path::absolute(scratch)?;
        cancel_leftover_job(&scratch);
        let mut config = moses.filtered()?.config;
        let context = SentenceContext::of(&moses.settings, &config, sources);
        if context == SentenceContext::Sentences && moses.settings.execution.jobs > 1 {
            log::warn!(
                "a model of this config depends on the sentences before each one, so a decode is \
                 one shard, whatever --jobs says"
            );
        }
        let algorithm = moses.settings.value_of("search-algorithm", &config);
        if !corpus.side.reorderings.is_empty() && algorithm.is_some_and(|number| number == "3") {
            refuse!(
                "a metric of word order cannot read the chart decoder's alignments, whose \
                 positions count <s> and </s>",
                "use ribes, which needs no alignment"
            );
        }
        let graphs = GraphRequest::of(&moses.settings, &config)?;
        if graphs.is_some() && corpus.side.has_structure() {
            refuse!(
                "a metric needs each translation's alignment or tree, and the paths of a graph \
                 have none",
                "tune on n-best lists alone"
            );
        } else if graphs.is_some() && moses.settings.drop_in.parallel_script.is_some() {
            refuse!(
                "the script of --mosesparallelcmd collects no graphs",
                "leave it out, so that pmo submits the jobs"
            );
        }
        let scores_mbr = moses.settings.scores_printed && moses.settings.uses_mbr(&config);
        if scores_mbr && corpus.side.has_structure() {
            refuse!(
                "a metric needs each translation's alignment or tree, and what the decoder prints \
                 under MBR has none",
                "leave out -mbr, or that metric"
            );
        }
        let mut settings = moses.settings.clone();
        if let Some(graphs) = graphs {
            graphs.make_way(&mut settings, &mut config);
        }
        Ok(Self {
            awaits_filtering: !settings.whole_tables && settings.drop_in.filtered_config.is_none(),
            settings,
            fingerprint: moses.fingerprint().name(),
            features: moses.features.clone(),
            config,
            config_weights: moses.start.clone(),
            sources: sources.to_vec(),
            context,
            graphs,
            keeps_structure: corpus.side.has_structure(),
            scores_mbr,
            ranks_by_tuned_weights: moses.ranks_by_tuned_weights(),
            scratch,
            warned_of_missing: false,
        })
    }

    /// Gives the text of the config that decodes, without its weights.
    fn config_text(&self) -> String {
        self.config.render(&FeatureList::default(), &[])
    }

    fn split(&self, sentences: &[usize]) -> Vec<Vec<Option<usize>>> {
        let shards = if self.context == SentenceContext::Sentences {
            1
        } else {
            self.settings.execution.jobs
        };
        crate::system::sizes::deal(sentences, &self.sources, shards)
            .iter()
            .map(|shard| self.context.lines(shard))
            .collect()
    }

    fn read_list(
        &self,
        attempt: &Attempt,
        raw_kind: &str,
        kind: &str,
        sentences: usize,
    ) -> Result<NbestList> {
        let raw = attempt.file(raw_kind);
        let path = attempt.file(kind);
        if !raw.exists() {
            return Err(
                Error::new("the decoder exited with status 0 but wrote no n-best list").remedy(
                    "check that the command is a Moses-style decoder, and the free disk space",
                ),
            );
        }
        files::remove(&path)?;
        match &self.settings.drop_in.transform {
            Some(transform) => transform.apply(&raw, &path, &self.settings.folder)?,
            None => std::os::unix::fs::symlink(raw, &path)?,
        }
        self.parse_list(&path, sentences)
    }

    /// Reads an n-best list, and keeps the decoder's total score of each entry as the last of that
    /// entry's listed values.
    fn parse_list(&self, path: &Path, sentences: usize) -> Result<NbestList> {
        nbest::read(
            path,
            ExpectedList {
                sentences: Some(sentences),
                layout: Some(&self.features.layout()),
                structure: self.keeps_structure,
                totals: Totals::IfPresent,
                ..ExpectedList::default()
            },
        )
    }

    /// Joins the outputs of the shards and checks them. `shards` has the sentence on each of their
    /// lines.
    fn collect(
        &mut self,
        outputs: Vec<MosesShardOutput>,
        shards: Vec<Vec<Option<usize>>>,
    ) -> Result<Decoded> {
        let mut list = NbestList {
            layout: self.features.layout(),
            ..NbestList::default()
        };
        list.sentences
            .resize_with(self.sources.len(), Candidates::default);
        let mut attempts = Vec::new();
        let mut missing = Vec::new();
        let mut graphs = vec![None; self.sources.len()];
        let mut printed = Some(Vec::new());
        let mut rankings = Rankings::default();
        for (mut output, lines) in outputs.into_iter().zip(shards) {
            let mut is_sentence = lines.iter().map(Option::is_some);
            let sentences = Vec::from_iter(lines.iter().flatten());
            output
                .list
                .sentences
                .retain(|_| is_sentence.next() == Some(true));
            list.merge(output.list, |place| *sentences[place]);
            missing.extend(output.missing.into_iter().filter_map(|line| lines[line]));
            for (graph, line) in output.graphs.into_iter().zip(&lines) {
                if let Some(sentence) = *line {
                    graphs[sentence] = graph;
                }
            }
            match (&mut printed, output.printed) {
                (Some(all), Some(own)) => all.extend(
                    lines
                        .iter()
                        .zip(own)
                        .filter_map(|(&line, text)| Some((line?, text))),
                ),
                _ => printed = None,
            }
            rankings = rankings.and(output.rankings);
            attempts.push((output.attempt, lines));
        }
        share_sparse_names(&mut list, &graphs);
        if self.ranks_by_tuned_weights {
            rankings.check(RANKING_CAUSES)?;
        }
        check_encoding_of(
            &list,
            &Vec::from_iter(attempts.iter().map(|(attempt, _)| attempt.file("raw"))),
        )?;
        if !missing.is_empty() && !std::mem::replace(&mut self.warned_of_missing, true) {
            missing.sort();
            nbest::warn_of_missing(&missing);
        }
        let printed = if self.settings.scores_printed && !self.keeps_structure {
            printed::translations(&self.settings, self.scores_mbr, &list, printed)?
        } else {
            None
        };
        let transform = self.settings.drop_in.transform.clone();
        let transform = transform.map(|transform| (transform, self.settings.folder.clone()));
        let graphs = self.graphs.map(|_| Graphs {
            sentences: graphs,
            transform,
        });
        Ok(Decoded {
            printed,
            graphs,
            raw: Some(RawOutput(attempts)),
            ..list.into()
        })
    }
}

impl MosesShards<'_> {
    fn input_file(&self, shard: usize) -> PathBuf {
        self.folder.join(format!("input{shard}"))
    }

    fn read_graphs(&self, attempt: &Attempt, list: &NbestList) -> Result<Vec<Option<Graph>>> {
        let Some(request) = self.decoder.graphs else {
            return Ok(Vec::new());
        };
        let is_transformed = self.decoder.settings.drop_in.transform.is_some();
        // The transform is not applied to the graphs, so they are checked against the list as the
        // decoder wrote it, before the transform.
        let mut as_written = None;
        if is_transformed {
            as_written = Some(
                self.decoder
                    .parse_list(&attempt.file("raw"), list.sentences.len())?,
            );
        }
        request.read(
            attempt,
            as_written.as_ref().unwrap_or(list),
            &self.decoder.features,
            self.weights,
        )
    }

    fn write_inputs(&self, texts: &[String]) -> Result<()> {
        files::write(&self.folder.join("moses.ini"), self.decoder.config_text())?;
        if !self.weights.sparse.is_empty() {
            write_sparse(&self.folder.join("sparse-weights"), &self.weights.sparse)?;
        }
        for (shard, text) in texts.iter().enumerate() {
            files::write(&self.input_file(shard), text)?;
        }
        Ok(())
    }
}

impl Work for MosesShards<'_> {
    type Output = MosesShardOutput;

    fn command(&self, shard: usize, attempt: &Attempt) -> String {
        let Self {
            decoder,
            weights,
            folder,
            ..
        } = *self;
        let dense = decoder
            .features
            .weight_lines(&weights.dense, |_, _| "x".to_owned())
            .join(" ");
        let left_to_config = dense.is_empty()
            || decoder.settings.drop_in.config_weights_first && *weights == decoder.config_weights;
        decoder.settings.shell_command(&MosesCall {
            config: &folder.join("moses.ini"),
            dense_weights: (!left_to_config).then_some(&dense),
            sparse_weights: (!weights.sparse.is_empty()).then_some(&folder.join("sparse-weights")),
            input: &self.input_file(shard),
            nbest: &attempt.file("raw"),
            samples: &attempt.file("raw-samples"),
            graphs: decoder
                .graphs
                .map(|request| request.switches(attempt))
                .unwrap_or_default(),
        })
    }

    fn read(&self, shard: usize, attempt: &Attempt) -> Result<MosesShardOutput> {
        let lines = &self.lines[shard];
        let count = lines.len();
        let mut list = self.decoder.read_list(attempt, "raw", "nbest", count)?;
        let printed = printed_lines(attempt, count);
        // A line may be missing from the list if it is only context, or if the decoder printed a
        // blank translation for it, which shows that the search found nothing.
        let is_explained = |id: usize| {
            lines[id].is_none()
                || printed
                    .as_ref()
                    .is_some_and(|printed| printed[id].is_empty())
        };
        let missing = nbest::check_complete(&mut list, count, is_explained)
            .map_err(|error| error.in_file(attempt.file("raw")))?;
        let rankings = Rankings::of(&list, self.weights);
        let graphs = self.read_graphs(attempt, &list)?;
        if self.decoder.settings.drop_in.lattice_samples > 0 {
            list.merge(
                self.decoder
                    .read_list(attempt, "raw-samples", "samples", count)?,
                |sentence| sentence,
            );
        }
        list.forget_listed();
        Ok(MosesShardOutput {
            list,
            graphs,
            attempt: attempt.clone(),
            missing,
            printed,
            rankings,
        })
    }
}

impl Decoder for MosesDecoder {
    fn decode(&mut self, weights: &Weights, sentences: &[usize]) -> Result<Decoded> {
        if self.awaits_filtering {
            filter_for_text(
                &self.settings,
                &mut self.config,
                &self.sources,
                &self.scratch,
            )?;
            self.awaits_filtering = false;
        }
        let shards = self.split(sentences);
        let texts: Vec<String> = shards
            .iter()
            .map(|lines| self.context.text(lines, &self.sources))
            .collect();
        let config = self.config_text();
        let name = content_name(&(&self.fingerprint, config, weights, &shards, &texts));
        let runner = ShardRunner::new(
            &self.settings.execution,
            shards.len(),
            &self.settings.folder,
            &self.scratch,
            &name,
        )?;
        let work = MosesShards {
            decoder: self,
            weights,
            lines: &shards,
            folder: &runner.folder,
        };
        work.write_inputs(&texts)?;
        let finished = runner.run(&work)?;

        let mut reused: Vec<usize> = finished
            .reused
            .iter()
            .flat_map(|&shard| &shards[shard])
            .flatten()
            .copied()
            .collect();
        reused.sort();
        let decoded = self.collect(finished.outputs, shards);
        if decoded.is_err() {
            self.discard()?;
        }
        Ok(Decoded {
            reused,
            seconds: Some(finished.waited.as_secs_f64()),
            ..decoded?
        })
    }

    fn keep_line_numbers(&mut self) {
        // Moses counts blank lines, but another decoder may skip them. So the earlier sentences
        // themselves are sent to keep the line numbers.
        self.context = SentenceContext::Sentences;
    }

    fn release(&mut self) -> Result<()> {
        // A failure to remove the folder is ignored, since a cancelled task may still be writing
        // there, and that must not end the run.
        let _ = files::remove(&self.scratch);
        Ok(())
    }
}
