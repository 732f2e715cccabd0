//! Makes one list of several, in which features of one name share a column.

use super::files::{ListFiles, file_column, origin_column};
use crate::check::lists::runaway;
use crate::check::lists::scores::ScoreUnit;
use crate::data::features::{Group, Layout};
use crate::data::nbest::{Candidates, Entry, NbestList};
use crate::format::nbest::{Provenance, Sentences};
use crate::text::squeeze;
use crate::util::error::{Result, excerpt, refuse};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// Where a hypothesis came from.
#[derive(Debug, Clone, Copy, Default)]
pub struct Place {
    /// The position of its list among the lists.
    pub origin: usize,
    /// Its position among its sentence's hypotheses in that list, from 0.
    pub rank: usize,
    /// The score by which that list ranked it, higher being better, if the list has one.
    pub total: Option<f64>,
    /// Its line in that list's file.
    pub line: usize,
    /// A runaway is never chosen, though it still counts in the consensus of its sentence.
    pub is_runaway: bool,
}

pub struct MergedList {
    /// A sentence has the first list's hypotheses, then the second's, and so on. Repeats are kept.
    pub list: NbestList,
    /// For each sentence and hypothesis.
    pub places: Vec<Vec<Place>>,
    /// Empty unless a list's ids are strings.
    pub string_ids: Vec<String>,
    /// For each list, the unit of its `score`, if its format fixes that.
    pub units: Vec<Option<ScoreUnit>>,
    /// The features of each of several lists, unless it has no hypothesis here. Merging gives it a
    /// 0 for any other.
    pub own_features: Vec<Option<FxHashSet<String>>>,
}

impl MergedList {
    /// `sources` may be empty.
    pub fn mark_runaways(&mut self, sources: &[String]) {
        (&self.list.sentences, &mut self.places)
            .into_par_iter()
            .enumerate()
            .for_each(|(sentence, (candidates, places))| {
                let texts: Vec<_> = candidates.iter().map(|entry| squeeze(entry.text)).collect();
                let texts: Vec<&str> = texts.iter().map(AsRef::as_ref).collect();
                for row in runaway::find(&texts, sources.get(sentence).map_or("", String::as_str)) {
                    places[row].is_runaway = true;
                }
            });
    }
}

/// Counts the runaways of a list, or of its batches in turn, for one note.
#[derive(Default)]
pub struct Runaways {
    count: usize,
    first: Option<Place>,
}

impl Runaways {
    pub fn add(&mut self, merged: &MergedList) {
        for place in merged
            .places
            .iter()
            .flatten()
            .filter(|place| place.is_runaway)
        {
            self.count += 1;
            self.first.get_or_insert(*place);
        }
    }

    pub fn note(&self, files: &ListFiles) {
        if let Some(first) = self.first {
            runaway::note_losers(
                self.count,
                &format!(
                    "line {} of {}",
                    first.line,
                    files.paths[first.origin].display()
                ),
            );
        }
    }
}

/// The widest come first, so that `tm_0` of one list finds the first value of another's `tm`.
fn union_of(lists: &[Sentences]) -> Layout {
    let mut groups: Vec<&Group> = lists
        .iter()
        .flat_map(|own| &own.list.layout.groups)
        .collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.width));
    let mut union = Layout::default();
    let mut known = FxHashSet::default();
    for group in groups {
        let mut names = Layout {
            groups: vec![group.clone()],
        }
        .short_names();
        names.retain(|name| known.insert(name.clone()));
        if names.len() == group.width {
            union.push(&group.name, group.width);
        } else {
            names.iter().for_each(|name| union.push(name, 1));
        }
    }
    union
}

/// Puts each value in the layout's column of its name. A column with no value is 0, and a value
/// with no column sparse.
pub fn arrange(list: &mut NbestList, layout: &Layout) {
    let columns: FxHashMap<String, usize> = layout.short_names().into_iter().zip(0..).collect();
    let names = [
        list.layout.short_names(),
        std::mem::take(&mut list.sparse_names),
    ];
    // Ok: a dense column. Err: a sparse number.
    let [of_dense, of_sparse] = names.map(|names| {
        let target = |name: String| {
            columns.get(&name).copied().ok_or_else(|| {
                list.sparse_names.push(name);
                list.sparse_names.len() as u32 - 1
            })
        };
        names.into_iter().map(target).collect::<Vec<_>>()
    });
    let width = layout.width();
    list.sentences.par_iter_mut().for_each(|candidates| {
        let mut arranged = Candidates::default();
        for entry in candidates.iter() {
            let mut dense = vec![0.0; width];
            let mut sparse = Vec::new();
            let named = entry
                .sparse
                .iter()
                .map(|(number, value)| (&of_sparse[*number as usize], value));
            for (target, &value) in of_dense.iter().zip(entry.dense).chain(named) {
                match *target {
                    Ok(column) => dense[column] += value,
                    Err(number) => sparse.push((number, value)),
                }
            }
            arranged.push(Entry {
                dense: &dense,
                sparse: &sparse,
                ..entry
            });
        }
        *candidates = arranged;
    });
    list.layout = layout.clone();
    list.sort_sparse_names();
}

fn common_ids(lists: &[Sentences], files: &ListFiles) -> Result<Vec<String>> {
    let mut with_ids = lists
        .iter()
        .map(|own| &own.string_ids)
        .zip(&files.paths)
        .filter(|(ids, _)| !ids.is_empty());
    let Some((first, first_path)) = with_ids.next() else {
        return Ok(Vec::new());
    };
    for (ids, path) in with_ids {
        if let Some((wanted, found)) = first.iter().zip(ids).find(|(a, b)| a != b) {
            refuse!(
                format!(
                    "{} has the id `{}` where {} has `{}`",
                    path.display(),
                    excerpt(found),
                    first_path.display(),
                    excerpt(wanted)
                ),
                "give every list the same ids in the same order, which is that of the source and \
                 the references"
            );
        }
    }
    Ok(first.clone())
}

/// Takes the provenance and the files' numbers out of `listed`. The numbers and the origin become
/// dense values.
fn unpack(
    candidates: &mut Candidates,
    origin: usize,
    origins: usize,
    numbers: usize,
) -> Vec<Place> {
    let mut unpacked = Candidates::default();
    let mut places = Vec::new();
    let mut dense = Vec::new();
    for (rank, entry) in candidates.iter().enumerate() {
        let listed = &entry.listed[Provenance::WIDTH..];
        let (listed, of_files) = listed.split_at(listed.len() - numbers);
        dense.clear();
        dense.extend_from_slice(entry.dense);
        dense.extend((0..origins).map(|other| f32::from(other == origin)));
        dense.extend(of_files.iter().map(|&number| number as f32));
        unpacked.push(Entry {
            dense: &dense,
            listed,
            ..entry
        });
        let Provenance { line, total } = Provenance::of(entry);
        places.push(Place {
            origin,
            rank,
            total,
            line,
            is_runaway: false,
        });
    }
    *candidates = unpacked;
    places
}

/// The lists have the same sentences, and were read from `files` with their totals.
pub fn merge(
    mut lists: Vec<Sentences>,
    files: &ListFiles,
    origins: &[String],
) -> Result<MergedList> {
    let mut own_features = Vec::new();
    if lists.len() > 1 {
        own_features.extend(
            lists
                .iter()
                .map(|own| (own.list.hypotheses() > 0).then(|| own.names().collect())),
        );
        let union = union_of(&lists);
        lists
            .iter_mut()
            .for_each(|own| arrange(&mut own.list, &union));
    }
    let mut merged = MergedList {
        list: NbestList {
            layout: lists[0].list.layout.clone(),
            ..NbestList::default()
        },
        places: vec![Vec::new(); lists[0].list.sentences.len()],
        string_ids: common_ids(&lists, files)?,
        units: lists.iter().map(|own| own.conventions.unit).collect(),
        own_features,
    };
    origins
        .iter()
        .for_each(|origin| merged.list.layout.push(&origin_column(origin), 1));
    files
        .numbers
        .keys()
        .for_each(|name| merged.list.layout.push(&file_column(name), 1));
    for (origin, Sentences { mut list, .. }) in lists.into_iter().enumerate() {
        (&mut list.sentences, &mut merged.places)
            .into_par_iter()
            .for_each(|(candidates, places)| {
                places.extend(unpack(
                    candidates,
                    origin,
                    origins.len(),
                    files.numbers.len(),
                ));
            });
        merged.list.merge(list, |sentence| sentence);
    }
    merged.list.sort_sparse_names();
    Ok(merged)
}
