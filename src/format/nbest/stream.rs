//! A list in any dialect, a sentence at a time.

use super::sentences::Conventions;
use super::{Expected, NumberFiles, Parser, Part, empty_list};
use crate::data::features::Layout;
use crate::data::nbest::Candidates;
use crate::format::lines::BlockStream;
use crate::util::error::{Result, excerpt, refuse};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;
use std::collections::VecDeque;
use std::rc::Rc;
use xxhash_rust::xxh3::xxh3_64;

/// Consecutive entries of one sentence, with the sparse names of the part that they came in.
struct Run {
    id: usize,
    candidates: Candidates,
    names: Rc<[String]>,
}

/// Numbers string ids in the order in which they come.
#[derive(Default)]
struct StringIds {
    /// Hashes, so that a sentence that has passed costs little.
    seen: FxHashSet<u64>,
    latest: u64,
    /// Those of the sentences that have not been handed out.
    waiting: VecDeque<String>,
}

impl StringIds {
    fn number(&mut self, id: &str) -> Result<usize> {
        let hash = xxh3_64(id.as_bytes());
        if self.seen.insert(hash) {
            self.waiting.push_back(id.to_owned());
        } else if hash != self.latest {
            refuse!(
                format!(
                    "the id `{}` comes again after another, so the output so far is not to be used",
                    excerpt(id)
                ),
                "the list is streamed, so keep each sentence's hypotheses together"
            );
        }
        self.latest = hash;
        Ok(self.seen.len() - 1)
    }
}

pub struct Stream<'a> {
    blocks: BlockStream,
    expected: Expected<'a>,
    parser: Option<Parser<'a>>,
    runs: VecDeque<Run>,
    latest_id: usize,
    ids: StringIds,
    /// The sparse names of the sentences handed out since `take_names`.
    names: IndexSet<String>,
    /// The latest part's names, and their numbers among those.
    renumbering: Option<(Rc<[String]>, Vec<u32>)>,
}

impl<'a> Stream<'a> {
    pub fn new(blocks: BlockStream, expected: Expected<'a>) -> Self {
        let (runs, ids, names) = Default::default();
        Self {
            blocks,
            expected,
            parser: None,
            runs,
            latest_id: 0,
            ids,
            names,
            renumbering: None,
        }
    }

    pub fn layout(&self) -> Layout {
        self.parser.as_ref().map(Parser::layout).unwrap_or_default()
    }

    pub fn conventions(&self) -> Conventions {
        self.parser
            .as_ref()
            .map(Parser::conventions)
            .unwrap_or_default()
    }

    fn add(
        &mut self,
        part: Part,
        sort_command: Option<&str>,
        numbers: &mut NumberFiles,
    ) -> Result<()> {
        let names: Rc<[String]> = part.sparse_names.into();
        for (id, candidates) in part.runs {
            let id = part
                .string_ids
                .get(id)
                .map_or(Ok(id), |id| self.ids.number(id))?;
            if let Some(command) = sort_command.filter(|_| id < self.latest_id) {
                refuse!(
                    format!(
                        "sentence {id} comes after sentence {}, so the output so far is not to be \
                         used",
                        self.latest_id
                    ),
                    "the list is streamed, so its ids must be in order: pass it through \
                     `{command}`"
                );
            }
            self.latest_id = id;
            self.runs.push_back(Run {
                id,
                candidates: numbers.attach(candidates)?,
                names: names.clone(),
            });
        }
        Ok(())
    }

    /// A list that is out of order by nature is read to its end.
    pub fn has_more(&mut self, numbers: &mut NumberFiles) -> Result<bool> {
        if !self.runs.is_empty() {
            return Ok(true);
        }
        while let Some(block) = self.blocks.next().transpose()? {
            if self.parser.is_none() {
                self.parser = Parser::for_block(&block, self.expected)?;
            }
            let Some(parser) = &self.parser else { continue };
            let part = parser.parse(&block)?;
            let sort_command = parser.sort_command();
            self.add(part, sort_command, numbers)?;
            if sort_command.is_some() && !self.runs.is_empty() {
                return Ok(true);
            }
        }
        self.runs.make_contiguous().sort_by_key(|run| run.id);
        self.parser
            .as_ref()
            .map(|_| !self.runs.is_empty())
            .ok_or_else(empty_list)
    }

    /// The hypotheses of this sentence, and its id if that is a string. Sentences are asked for in
    /// order.
    pub fn sentence(
        &mut self,
        id: usize,
        numbers: &mut NumberFiles,
    ) -> Result<(Candidates, Option<String>)> {
        let mut sentence = Candidates::default();
        while self.has_more(numbers)? && self.runs[0].id == id {
            let Run {
                mut candidates,
                names,
                ..
            } = self.runs.pop_front().expect("just seen");
            self.renumbering
                .take_if(|(known, _)| !Rc::ptr_eq(known, &names));
            let (_, new_numbers) = self.renumbering.get_or_insert_with(|| {
                (
                    names.clone(),
                    names
                        .iter()
                        .map(|name| self.names.insert_full(name.clone()).0 as u32)
                        .collect(),
                )
            });
            candidates.sparse.renumber(new_numbers);
            sentence.append(candidates);
            super::check_hypotheses(id, &sentence)?;
        }
        Ok((sentence, self.ids.waiting.pop_front()))
    }

    /// What the sparse numbers mean in the sentences handed out since the last call.
    pub fn take_names(&mut self) -> Vec<String> {
        self.renumbering = None;
        self.names.drain(..).collect()
    }
}
