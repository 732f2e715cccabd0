//! This file makes one decode by a template. It writes the weights and sentences that each shard
//! reads, and reads the list that comes back.

use super::command::TemplateCall;
use super::{Template, features, numbering};
use crate::check::decoder::ranking::{self, Rankings};
use crate::data::features::Weights;
use crate::data::nbest::{Candidates, NbestList};
use crate::exec::attempt::Attempt;
use crate::exec::progress::cancel_leftover_job;
use crate::exec::shards::{FinishedShards, ShardRunner, Work};
use crate::format::nbest::{self, ExpectedList, Totals};
use crate::store::fingerprint::content_name;
use crate::system::shard_files::{check_encoding_of, printed_lines, printed_translations};
use crate::system::sizes::deal;
use crate::system::{Decoded, Decoder, System};
use crate::text::corpus::Corpus;
use crate::util::error::{InFile, Result, refuse};
use crate::util::files::{self, Blocks};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub const RANKING_CAUSES: &str = "check that it does not ignore {weights}, that no weight in its \
                                  own config overrules them (as in Joshua), that it lists every \
                                  feature that it scores (Marian does not list --word-penalty), \
                                  and that it puts the highest weighted sum first";

/// If a list lacks at most this many sentences, or a quarter of its input if that is more, pmo
/// tests whether the decoder is just unable to translate them. If it lacks more, and the decoder
/// has not marked them with blank lines, the decode has failed.
const MAX_UNTRANSLATED: usize = 3;

pub struct TemplateDecoder {
    system: Template,
    sources: Vec<String>,
    /// This tells whether a metric reads alignments or trees.
    structure: bool,
    scratch: PathBuf,
    /// Lists that were known to be whole have had no entry for these sentences.
    untranslated: RefCell<BTreeSet<usize>>,
    warned_of_missing: bool,
}

/// This says how much is asked of a shard's list.
#[derive(Clone, Copy, PartialEq)]
enum Strictness {
    /// The list must only be readable.
    AsWritten,
    /// The list's ids must be those of the input, and it is put in the input's order.
    Arranged,
    /// The list must also cover the input.
    Whole,
}

/// These are the shards of one decode that is under way.
struct TemplateShards<'a> {
    decoder: &'a TemplateDecoder,
    weights: &'a Weights,
    /// For each shard, this gives the number of the sentence on each line of its input.
    lines: &'a [Vec<usize>],
    strictness: Strictness,
    folder: &'a Path,
}

struct TemplateShardOutput {
    /// The features are named as the decoder names them, and each entry has its total as its last
    /// listed value.
    list: NbestList,
    path: PathBuf,
    /// This is the standard output beside a list in `{output}`, if it has a line for each line of
    /// the input.
    printed: Option<Vec<String>>,
}

/// Counts the lines of a list, and those among them that are blank.
fn count_lines(path: &Path) -> Result<(usize, usize)> {
    let mut lines = 0;
    let mut blank = 0;
    Blocks::open_lossy(path)?.for_each_line(|_, line| {
        lines += 1;
        blank += usize::from(line.trim_ascii().is_empty());
        Ok(())
    })?;
    Ok((lines, blank))
}

fn lacks(list: &NbestList, line: usize) -> bool {
    list.sentences.get(line).is_none_or(Candidates::is_empty)
}

impl TemplateShards<'_> {
    /// Gives the path of the weights. It ends in `.json` if they are JSON, since some decoders
    /// choose their parser by the extension.
    fn weights_file(&self) -> PathBuf {
        self.folder.join(if self.decoder.system.start.is_json() {
            "weights.json"
        } else {
            "weights"
        })
    }

    fn input_file(&self, shard: usize) -> PathBuf {
        self.folder.join(format!("input{shard}"))
    }

    fn read_list(&self, lines: &[usize], attempt: &Attempt) -> Result<NbestList> {
        let path = attempt.file("raw");
        if !path.exists() {
            refuse!(
                "the decoder exited with status 0 but wrote no n-best list",
                "check that it writes the list to {{output}}; without that placeholder, its \
                 standard output is read"
            );
        }
        // A small batch may hold nothing that the decoder can translate.
        let may_be_empty = self.strictness == Strictness::Whole && lines.len() <= MAX_UNTRANSLATED;
        let mut list = NbestList::default();
        if !may_be_empty || count_lines(&path).map(|(lines, blank)| lines > blank)? {
            let structure = self.decoder.structure;
            let expected = ExpectedList {
                from_decoder: true,
                structure,
                totals: Totals::IfPresent,
                ..ExpectedList::default()
            };
            list = nbest::read(&path, expected)?;
        }
        if self.strictness != Strictness::AsWritten {
            numbering::arrange(&mut list, &self.decoder.ids_of(lines)?)?;
        }
        if self.strictness == Strictness::Whole {
            self.check_whole(&mut list, lines, attempt)?;
        }
        Ok(list)
    }

    /// Checks that the list was not cut short. A sentence may lack an entry for that reason, or
    /// because the decoder cannot translate it, so the two cases must be told apart.
    fn check_whole(&self, list: &mut NbestList, lines: &[usize], attempt: &Attempt) -> Result<()> {
        let missing: Vec<usize> = (0..lines.len()).filter(|&line| lacks(list, line)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        // cdec puts a blank line in its list for such a sentence, and Travatar among its printed
        // translations.
        let (_, blank_lines) = count_lines(&attempt.file("raw"))?;
        let are_marked = blank_lines == missing.len();
        let printed = printed_lines(attempt, lines.len());
        let is_explained = |line: usize| {
            are_marked
                || printed
                    .as_ref()
                    .is_some_and(|printed| printed[line].is_empty())
                || self.decoder.untranslated.borrow().contains(&lines[line])
        };
        if let Err(error) = nbest::check_complete(list, lines.len(), is_explained)
            && !self.cannot_translate(lines, &missing)
        {
            return Err(error.remedy(
                "check that the decoder ran to its end, and that its ids count through all of its \
                 input from 0",
            ));
        }
        self.decoder
            .untranslated
            .borrow_mut()
            .extend(missing.iter().map(|&line| lines[line]));
        Ok(())
    }

    /// Tells whether the decoder is unable to translate the missing lines. `cdec --quiet` leaves no
    /// mark for such lines, so they are decoded again with other sentences after them. If the
    /// decoder skips them and translates the later ones, its list was not cut short.
    fn cannot_translate(&self, lines: &[usize], missing: &[usize]) -> bool {
        if missing.len() > MAX_UNTRANSLATED.max(lines.len() / 4) {
            return false;
        }
        let decoder = self.decoder;
        let doubtful: Vec<usize> = missing.iter().map(|&line| lines[line]).collect();
        let mut again = if decoder.system.settings.habits.counts_lines {
            lines.to_vec()
        } else {
            doubtful.clone()
        };
        let places: Vec<usize> = (0..again.len())
            .filter(|&line| doubtful.contains(&again[line]))
            .collect();
        let end = again.len();
        let may_follow = |sentence: &usize| {
            !decoder.sources[*sentence].is_empty()
                && !doubtful.contains(sentence)
                && !decoder.untranslated.borrow().contains(sentence)
        };
        again.extend((0..decoder.sources.len()).filter(may_follow).take(2));
        let Ok(finished) = decoder.run(
            self.weights,
            &[again],
            Strictness::Arranged,
            &self.folder.join("again"),
        ) else {
            return false;
        };
        let list = &finished.outputs[0].list;
        places.iter().all(|&line| lacks(list, line)) && !(lacks(list, end) && lacks(list, end + 1))
    }
}

impl Work for TemplateShards<'_> {
    type Output = TemplateShardOutput;

    fn command(&self, shard: usize, attempt: &Attempt) -> String {
        let settings = &self.decoder.system.settings;
        settings.command.shell_command(&TemplateCall {
            weights: &self.weights_file(),
            values: &self.weights.dense,
            nbest: settings.nbest,
            input: &self.input_file(shard),
            output: &attempt.file("raw"),
        })
    }

    fn read(&self, shard: usize, attempt: &Attempt) -> Result<TemplateShardOutput> {
        let path = attempt.file("raw");
        match self.read_list(&self.lines[shard], attempt).in_file(&path) {
            Ok(list) => Ok(TemplateShardOutput {
                list,
                path,
                printed: printed_lines(attempt, self.lines[shard].len()),
            }),
            Err(error) => Err(error.detail(format!(
                "the decoder's command: {}",
                self.command(shard, attempt)
            ))),
        }
    }
}

impl TemplateDecoder {
    pub fn new(system: &Template, corpus: &Corpus, scratch: &Path) -> Result<Self> {
        let scratch = std::path::absolute(scratch)?;
        cancel_leftover_job(&scratch);
        system.settings.command.check_paths_under(&scratch)?;
        numbering::marked_ids(
            corpus
                .sources
                .iter()
                .map(String::as_str)
                .filter(|source| !source.is_empty()),
        )?;
        Ok(Self {
            system: system.clone(),
            sources: corpus.sources.clone(),
            structure: corpus.side.has_structure(),
            scratch,
            untranslated: RefCell::default(),
            warned_of_missing: false,
        })
    }

    fn ids_of(&self, lines: &[usize]) -> Result<Vec<usize>> {
        numbering::marked_ids(
            lines
                .iter()
                .map(|&sentence| self.sources[sentence].as_str()),
        )
    }

    /// Gives the sentence on each line of each shard. cdec skips a blank line without counting it,
    /// so none is sent.
    fn split(&self, filled: &[usize]) -> Result<Vec<Vec<usize>>> {
        let settings = &self.system.settings;
        let shards = match filled.last() {
            // This decoder needs every sentence on its own line number, so a blank line is filled
            // with another sentence instead of being left out.
            Some(&last) if settings.habits.counts_lines => {
                let sentence_on = |line: usize| {
                    if self.sources[line].is_empty() {
                        last
                    } else {
                        line
                    }
                };
                vec![(0..=last).map(sentence_on).collect()]
            }
            _ => deal(filled, &self.sources, settings.execution.jobs),
        };
        shards
            .into_iter()
            .map(|lines| Ok(numbering::in_plain_order(&lines, &self.ids_of(&lines)?)))
            .collect()
    }

    fn run(
        &self,
        weights: &Weights,
        lines: &[Vec<usize>],
        strictness: Strictness,
        scratch: &Path,
    ) -> Result<FinishedShards<TemplateShardOutput>> {
        let text_of = |lines: &Vec<usize>| {
            Vec::from_iter(
                lines
                    .iter()
                    .map(|&sentence| self.sources[sentence].as_str()),
            )
        };
        let texts: Vec<Vec<&str>> = lines.iter().map(text_of).collect();
        let settings = &self.system.settings;
        let name = content_name(&(self.system.fingerprint().name(), weights, &texts));
        let runner = ShardRunner::new(
            &settings.execution,
            lines.len(),
            &settings.folder,
            scratch,
            &name,
        )?;
        let work = TemplateShards {
            decoder: self,
            weights,
            lines,
            strictness,
            folder: &runner.folder,
        };
        files::write(&work.weights_file(), self.system.start.render(weights))?;
        for (shard, text) in texts.iter().enumerate() {
            files::write_lines(&work.input_file(shard), text)?;
        }
        runner.run(&work)
    }

    /// Calls the decoder once with these sentences on its lines, and gives the list as it was
    /// written.
    pub fn try_out(&self, weights: &Weights, lines: &[usize]) -> Result<NbestList> {
        let shards = [lines.to_vec()];
        let mut finished = self.run(weights, &shards, Strictness::AsWritten, &self.scratch)?;
        Ok(finished.outputs.remove(0).list)
    }

    /// Joins the shards' lists, checks them, and keeps the sentences that were asked for.
    fn collect(
        &self,
        weights: &Weights,
        outputs: Vec<TemplateShardOutput>,
        shards: &[Vec<usize>],
        wanted: &[usize],
    ) -> Result<Decoded> {
        let mut list = NbestList {
            layout: self.system.start.layout.clone(),
            ..NbestList::default()
        };
        list.sentences
            .resize_with(self.sources.len(), Candidates::default);
        let mut paths = Vec::new();
        let has_printed = outputs.iter().all(|output| output.printed.is_some());
        let mut printed = BTreeMap::new();
        for (output, lines) in outputs.into_iter().zip(shards) {
            let mut conformed = features::conform(&output.list, &self.system.start)
                .in_file(&self.system.settings.start)?;
            // The last sentence may also stand in for earlier blank lines. Its own line comes last,
            // so only its last occurrence is kept.
            let mut seen = BTreeSet::new();
            for (candidates, sentence) in conformed.sentences.iter_mut().zip(lines).rev() {
                if wanted.binary_search(sentence).is_err() || !seen.insert(sentence) {
                    *candidates = Candidates::default();
                }
            }
            list.merge(conformed, |line| lines[line]);
            paths.push(output.path);
            printed.extend(
                lines
                    .iter()
                    .copied()
                    .zip(output.printed.unwrap_or_default()),
            );
        }
        list.sort_sparse_names();
        if let Some(exponent) = self.system.settings.habits.length_exponent {
            ranking::normalise(&mut list, weights, exponent);
        }
        Rankings::of(&list, weights).check(RANKING_CAUSES)?;
        check_encoding_of(&list, &paths)?;
        list.forget_listed();
        // A printed line has no alignment or tree for a metric that needs one.
        if !has_printed || !self.system.settings.scores_printed || self.structure {
            return Ok(list.into());
        }
        let (sentences, lines): (Vec<usize>, Vec<String>) = printed.into_iter().unzip();
        let printed = printed_translations(&list, &sentences, &lines, false)?;
        Ok(Decoded {
            printed,
            ..list.into()
        })
    }
}

impl Decoder for TemplateDecoder {
    fn decode(&mut self, weights: &Weights, sentences: &[usize]) -> Result<Decoded> {
        let filled = Vec::from_iter(
            sentences
                .iter()
                .copied()
                .filter(|&sentence| !self.sources[sentence].is_empty()),
        );
        let shards = self.split(&filled)?;
        let finished = self.run(weights, &shards, Strictness::Whole, &self.scratch)?;
        let decoded = self.collect(weights, finished.outputs, &shards, &filled);
        if decoded.is_err() {
            self.discard()?;
        }
        let decoded = decoded?;

        let reused: BTreeSet<&usize> = finished
            .reused
            .iter()
            .flat_map(|&shard| &shards[shard])
            .collect();
        let reused = filled
            .iter()
            .copied()
            .filter(|sentence| reused.contains(sentence))
            .collect();
        let missing = Vec::from_iter(
            filled
                .into_iter()
                .filter(|&sentence| lacks(&decoded.list, sentence)),
        );
        if !missing.is_empty() && !std::mem::replace(&mut self.warned_of_missing, true) {
            nbest::warn_of_missing(&missing);
        }
        Ok(Decoded {
            seconds: Some(finished.waited.as_secs_f64()),
            reused,
            ..decoded
        })
    }

    fn keep_line_numbers(&mut self) {
        self.system.settings.habits.counts_lines = true;
    }

    fn release(&mut self) -> Result<()> {
        // A failure to remove the folder is ignored, since a cancelled task may still be writing
        // there, and that must not end the run.
        let _ = files::remove(&self.scratch);
        Ok(())
    }
}
