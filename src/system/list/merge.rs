//! Makes one list of several, in which features of one name share a column.

use super::files::{ListFiles, file_column, origin_column};
use crate::data::features::{Group, Layout};
use crate::data::nbest::{Candidates, Entry, NbestList};
use crate::format::nbest::Sentences;
use crate::util::error::{Result, excerpt, refuse};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// A weights file needs a name for every value.
pub const UNLABELLED: &str = "unlabelled";

/// Where a hypothesis came from.
#[derive(Debug, Clone, Copy)]
pub struct Place {
    /// The position of its list among the lists.
    pub origin: usize,
    /// Its position among its sentence's hypotheses in that list, from 0.
    pub rank: usize,
    /// The score by which that list ranked it, higher being better, if the list has one.
    pub total: Option<f64>,
}

/// The features that one of the lists brought.
pub struct OwnFeatures {
    pub names: FxHashSet<String>,
    pub names_every_value: bool,
}

impl OwnFeatures {
    fn of(own: &Sentences) -> Option<Self> {
        let names = own.list.layout.short_names().into_iter().chain(own.list.sparse_names.iter().cloned());
        (own.list.hypotheses() > 0).then(|| Self { names: names.collect(), names_every_value: own.names_every_value })
    }
}

pub struct MergedList {
    /// A sentence has the first list's hypotheses, then the second's, and so on. Repeats are kept.
    pub list: NbestList,
    /// For each sentence and hypothesis.
    pub places: Vec<Vec<Place>>,
    /// Empty unless a list's ids are strings.
    pub string_ids: Vec<String>,
    /// Whether a feature may be left off a line, and then counts as 0.
    pub names_every_value: bool,
    /// For each of several lists, unless it has no hypothesis here. Merging gives it a 0 for any other feature.
    pub own_features: Vec<Option<OwnFeatures>>,
}

/// The widest come first, so that `tm_0` of one list finds the first value of another's `tm`.
fn union_of(lists: &[Sentences]) -> Layout {
    let mut groups: Vec<&Group> = lists.iter().flat_map(|own| &own.list.layout.groups).collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.width));
    let (mut union, mut known) = (Layout::default(), FxHashSet::default());
    for group in groups {
        let mut names = Layout { groups: vec![group.clone()] }.short_names();
        names.retain(|name| known.insert(name.clone()));
        if names.len() == group.width {
            union.push(&group.name, group.width);
        } else {
            names.iter().for_each(|name| union.push(name, 1));
        }
    }
    union
}

/// Puts each value in the layout's column of its name. A column with no value is 0, and a value with no column sparse.
pub fn arrange(list: &mut NbestList, layout: &Layout) {
    let columns: FxHashMap<String, usize> = layout.short_names().into_iter().zip(0..).collect();
    let names = [list.layout.short_names(), std::mem::take(&mut list.sparse_names)];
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
            let (mut dense, mut sparse) = (vec![0.0; width], Vec::new());
            let named = entry.sparse.iter().map(|(number, value)| (&of_sparse[*number as usize], value));
            for (target, &value) in of_dense.iter().zip(entry.dense).chain(named) {
                match *target {
                    Ok(column) => dense[column] += value,
                    Err(number) => sparse.push((number, value)),
                }
            }
            arranged.push(Entry { dense: &dense, sparse: &sparse, ..entry });
        }
        *candidates = arranged;
    });
    list.layout = layout.clone();
    list.sort_sparse_names();
}

fn common_ids(lists: &[Sentences], files: &ListFiles) -> Result<Vec<String>> {
    let mut with_ids = lists.iter().map(|own| &own.string_ids).zip(&files.paths).filter(|(ids, _)| !ids.is_empty());
    let Some((first, first_path)) = with_ids.next() else { return Ok(Vec::new()) };
    for (ids, path) in with_ids {
        if let Some((wanted, found)) = first.iter().zip(ids).find(|(a, b)| a != b) {
            refuse!("{} has the id `{}` where {} has `{}`", path.display(), excerpt(found), first_path.display(), excerpt(wanted);
                "give every list the same ids in the same order, which is that of the source and the references");
        }
    }
    Ok(first.clone())
}

/// Takes the total and the files' numbers off the end of `listed`. The numbers and the origin become dense values.
fn unpack(candidates: &mut Candidates, origin: usize, origins: usize, numbers: usize) -> Vec<Place> {
    let (mut unpacked, mut places, mut dense) = (Candidates::default(), Vec::new(), Vec::new());
    for (rank, entry) in candidates.iter().enumerate() {
        let (listed, rest) = entry.listed.split_at(entry.listed.len() - 1 - numbers);
        dense.clear();
        dense.extend_from_slice(entry.dense);
        dense.extend((0..origins).map(|other| f32::from(other == origin)));
        dense.extend(rest[1..].iter().map(|&number| number as f32));
        unpacked.push(Entry { dense: &dense, listed, ..entry });
        places.push(Place { origin, rank, total: Some(rest[0]).filter(|total| !total.is_nan()) });
    }
    *candidates = unpacked;
    places
}

/// The lists have the same sentences, and were read from `files` with their totals.
pub fn merge(mut lists: Vec<Sentences>, files: &ListFiles, origins: &[String]) -> Result<MergedList> {
    let groups = lists.iter_mut().flat_map(|own| &mut own.list.layout.groups);
    groups.filter(|group| group.name.is_empty()).for_each(|group| group.name = UNLABELLED.to_owned());
    let mut own_features = Vec::new();
    if lists.len() > 1 {
        own_features.extend(lists.iter().map(OwnFeatures::of));
        let union = union_of(&lists);
        lists.iter_mut().for_each(|own| arrange(&mut own.list, &union));
    }
    let mut merged = MergedList {
        list: NbestList { layout: lists[0].list.layout.clone(), ..NbestList::default() },
        places: vec![Vec::new(); lists[0].list.sentences.len()],
        string_ids: common_ids(&lists, files)?,
        names_every_value: lists.iter().any(|own| own.names_every_value),
        own_features,
    };
    origins.iter().for_each(|origin| merged.list.layout.push(&origin_column(origin), 1));
    files.numbers.keys().for_each(|name| merged.list.layout.push(&file_column(name), 1));
    for (origin, Sentences { mut list, .. }) in lists.into_iter().enumerate() {
        (&mut list.sentences, &mut merged.places).into_par_iter().for_each(|(candidates, places)| {
            places.extend(unpack(candidates, origin, origins.len(), files.numbers.len()));
        });
        merged.list.merge(list, |sentence| sentence);
    }
    merged.list.sort_sparse_names();
    Ok(merged)
}
