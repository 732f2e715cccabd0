//! Merging makes one list of several, in which features of one name share a column.

use super::files::ListFiles;
use super::names::{file_column, origin_column};
use crate::check::lists::runaway;
use crate::check::lists::scores::ScoreUnit;
use crate::data::features::{Group, Layout};
use crate::data::nbest::{Candidates, Entry, NbestList};
use crate::format::nbest::{EntryOrigin, Sentences};
use crate::text::squeeze;
use crate::util::error::{Result, excerpt, refuse};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// A place says where a hypothesis came from.
#[derive(Debug, Clone, Copy, Default)]
pub struct Place {
    /// This is the position of the hypothesis' list among the lists.
    pub origin: usize,
    /// This is its position among its sentence's hypotheses in that list, from 0.
    pub rank: usize,
    /// That list ranked it by this score, if the list has one. Higher is better.
    pub total: Option<f64>,
    /// It stands on this line of that list's file.
    pub line: usize,
    /// A runaway is a hypothesis that loops or runs on. It is never chosen, though it still counts
    /// in the consensus of its sentence.
    pub is_runaway: bool,
}

pub struct MergedList {
    /// A sentence has the first list's hypotheses, then the second's, and so on. Repeats are kept.
    pub list: NbestList,
    /// Each hypothesis of each sentence has a place.
    pub places: Vec<Vec<Place>>,
    /// Each sentence has its id here if the lists' ids are strings. Otherwise this is empty.
    pub string_ids: Vec<String>,
    /// Each list has the unit of its `score` here, if its format fixes that.
    pub units: Vec<Option<ScoreUnit>>,
    /// Each of several lists has the names of its own features here, unless it has no hypothesis.
    /// Merging gives it a 0 for any other feature.
    pub own_features: Vec<Option<FxHashSet<String>>>,
}

impl MergedList {
    /// Marks the hypotheses that loop or run on. `sources` may be empty.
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

/// This counts the runaways of a list, or of its batches in turn, so that one note can name them
/// all.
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

/// Gives a layout with every list's dense features. Features with the most values come first, so
/// that a lone `tm_0` in one list shares the column of the first value of another list's `tm`.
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
            for name in &names {
                union.push(name, 1);
            }
        }
    }
    union
}

/// A feature's value goes to a dense column, or stays sparse under a new number.
#[derive(Clone, Copy)]
enum ValueTarget {
    Dense(usize),
    Sparse(u32),
}

/// Puts each value in the layout's column of its name. A column with no value is 0, and a value
/// with no column becomes sparse.
pub fn arrange(list: &mut NbestList, layout: &Layout) {
    let columns: FxHashMap<String, usize> = layout.short_names().into_iter().zip(0..).collect();
    let mut sparse_names = Vec::new();
    let mut target_of = |name: String| match columns.get(&name) {
        Some(&column) => ValueTarget::Dense(column),
        None => {
            sparse_names.push(name);
            ValueTarget::Sparse(sparse_names.len() as u32 - 1)
        }
    };
    let of_dense: Vec<_> = list
        .layout
        .short_names()
        .into_iter()
        .map(&mut target_of)
        .collect();
    let of_sparse: Vec<_> = list.sparse_names.drain(..).map(&mut target_of).collect();
    list.sparse_names = sparse_names;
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
                    ValueTarget::Dense(column) => dense[column] += value,
                    ValueTarget::Sparse(number) => sparse.push((number, value)),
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

/// The reader leaves each entry's line, total and numbers from files among its `listed` values.
/// This takes them out, makes dense values of the numbers and of the origin, and gives the places.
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
        let listed = &entry.listed[EntryOrigin::WIDTH..];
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
        let EntryOrigin { line, total } = EntryOrigin::of(entry);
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

/// The lists must have the same sentences, and must have been read from `files` with their totals.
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
        for own in &mut lists {
            arrange(&mut own.list, &union);
        }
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
    for origin in origins {
        merged.list.layout.push(&origin_column(origin), 1);
    }
    for name in files.numbers.keys() {
        merged.list.layout.push(&file_column(name), 1);
    }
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
