//! Run directories store an n-best list in the postcard encoding, gzipped. The structs here are the
//! file format, so the layout in memory is free to change.

use crate::data::features::Layout;
use crate::data::nbest::{Candidates, Entry, NbestList};
use crate::util::error::{Error, InFile, Result};
use crate::util::files;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::io::Read;
use std::path::Path;

/// This many sentences are encoded at a time, which spares a copy of the whole list.
const SENTENCES_PER_BLOCK: usize = 256;

/// The file begins with this head, and the sentences that it counts follow.
#[derive(Serialize, Deserialize)]
struct StoredListHead {
    /// This gives the name of each dense feature, and its number of values.
    features: Vec<(String, usize)>,
    sparse_names: Vec<String>,
    sentences: usize,
}

/// Each field holds one kind of value for all of a sentence's hypotheses, one after another.
#[derive(Default, Serialize, Deserialize)]
struct StoredSentence {
    /// A hypothesis' alignment or tree, if it has one, follows its text after a line feed.
    text: String,
    text_ends: Vec<usize>,
    dense: Vec<f32>,
    /// This says where each hypothesis' sparse features end, up to the last hypothesis that has
    /// any.
    sparse_ends: Vec<u32>,
    sparse: Vec<(u32, f32)>,
    listed: Vec<f64>,
}

pub fn encode_sentence(candidates: &Candidates) -> Vec<u8> {
    let mut stored = StoredSentence::default();
    for (row, entry) in candidates.iter().enumerate() {
        stored.text.push_str(entry.text);
        if !entry.structure.is_empty() {
            stored.text.extend(["\n", entry.structure]);
        }
        stored.text_ends.push(stored.text.len());
        stored.dense.extend_from_slice(entry.dense);
        stored.listed.extend_from_slice(entry.listed);
        if !entry.sparse.is_empty() {
            stored.sparse_ends.resize(row, stored.sparse.len() as u32);
            stored.sparse.extend_from_slice(entry.sparse);
            stored.sparse_ends.push(stored.sparse.len() as u32);
        }
    }
    postcard::to_stdvec(&stored).expect("plain data")
}

impl StoredSentence {
    /// Rebuilds the hypotheses, or returns `None` if the stored parts do not fit together.
    fn decode(&self, list: &NbestList) -> Option<Candidates> {
        let dense = list.layout.width();
        let listed = self
            .listed
            .len()
            .checked_div(self.text_ends.len())
            .unwrap_or(0);
        let mut candidates = Candidates::default();
        let mut text_start = 0;
        let mut sparse_start = 0;
        for (row, &text_end) in self.text_ends.iter().enumerate() {
            let sparse_end = self
                .sparse_ends
                .get(row)
                .map_or(sparse_start, |&end| end as usize);
            let text = self.text.get(text_start..text_end)?;
            let (text, structure) = text.split_once('\n').unwrap_or((text, ""));
            candidates.push(Entry {
                text,
                structure,
                dense: self.dense.get(row * dense..(row + 1) * dense)?,
                sparse: self.sparse.get(sparse_start..sparse_end)?,
                listed: &self.listed[row * listed..][..listed],
            });
            text_start = text_end;
            sparse_start = sparse_end;
        }
        let has_name = |&(number, _): &(u32, f32)| (number as usize) < list.sparse_names.len();
        if !self.sparse.iter().all(has_name) {
            return None;
        }
        Some(candidates)
    }
}

pub fn write(path: &Path, list: &NbestList) -> Result<()> {
    let head = StoredListHead {
        features: list
            .layout
            .groups
            .iter()
            .map(|group| (group.name.clone(), group.width))
            .collect(),
        sparse_names: list.sparse_names.clone(),
        sentences: list.sentences.len(),
    };
    files::write_gzip(path, |out| {
        out.write_all(&postcard::to_stdvec(&head).expect("plain data"))?;
        for block in list.sentences.chunks(SENTENCES_PER_BLOCK) {
            let encoded: Vec<Vec<u8>> = block.par_iter().map(encode_sentence).collect();
            for bytes in &encoded {
                out.write_all(bytes)?;
            }
        }
        Ok(())
    })
}

fn decode(bytes: &[u8]) -> Option<NbestList> {
    let (head, mut rest) = postcard::take_from_bytes::<StoredListHead>(bytes).ok()?;
    let mut list = NbestList {
        layout: Layout::default(),
        sparse_names: head.sparse_names,
        sentences: Vec::new(),
    };
    for (name, width) in &head.features {
        list.layout.push(name, *width);
    }
    for _ in 0..head.sentences {
        let (sentence, after) = postcard::take_from_bytes::<StoredSentence>(rest).ok()?;
        list.sentences.push(sentence.decode(&list)?);
        rest = after;
    }
    if rest.is_empty() { Some(list) } else { None }
}

pub fn read(path: &Path) -> Result<NbestList> {
    let mut bytes = Vec::new();
    files::open(path)?.read_to_end(&mut bytes).in_file(path)?;
    decode(&bytes).ok_or_else(|| {
        Error::new("the file is damaged")
            .in_file(path)
            .remedy("restore it from a copy, or start again in another folder")
    })
}
