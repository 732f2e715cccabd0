//! This file matches the features of a decoder's list, by name, to those of the starting weights.

use crate::data::features::Layout;
use crate::data::nbest::{Candidates, Entry, NbestList};
use crate::format::named_weights::{MAX_NAMES_AS_DENSE, WeightsFile, looks_dense};
use crate::util::error::{Result, excerpt, refuse};
use indexmap::IndexSet;
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

/// A feature that fires in this share of the hypotheses is dense, whatever its name.
const DENSE_SHARE: f64 = 0.9;

#[derive(Clone, Copy)]
enum FeatureSlot {
    Dense(usize),
    Sparse(u32),
}

/// Gives the name of each of a list's dense values and then of its sparse features, with its column
/// among the starting weights if it has one.
fn columns(list: &NbestList, start: &WeightsFile) -> Result<Vec<(String, Option<usize>)>> {
    let known: BTreeMap<String, usize> = start.dense_names().into_iter().zip(0..).collect();
    let is_unnamed = list.layout.groups.iter().any(|group| group.name.is_empty());
    if is_unnamed && list.layout.width() != known.len() {
        refuse!(
            format!(
                "the decoder lists {} feature values without names, and there are {} starting \
                 weights",
                list.layout.width(),
                known.len()
            ),
            "give a weight for each value, in the decoder's order"
        );
    }
    for group in &list.layout.groups {
        if let Some(own) = start
            .layout
            .groups
            .iter()
            .find(|own| own.name == group.name && own.width != group.width)
        {
            refuse!(
                format!(
                    "`{}` has {} starting weight(s), and {} value(s) in the decoder's list",
                    own.name, own.width, group.width
                ),
                "give a weight for each value; the values of `tm` may be named `tm_0`, `tm_1`, ..."
            );
        }
    }
    let names: IndexSet<String> = list
        .layout
        .short_names()
        .into_iter()
        .chain(list.sparse_names.clone())
        .collect();
    if names.len() < list.layout.width() + list.sparse_names.len() {
        refuse!(
            "two features in the decoder's list have one name",
            "the values of `tm` go by `tm_0`, `tm_1`, ..., so name no other feature so"
        );
    }
    let column = |(at, name): (usize, &String)| {
        // A feature with a single value may be named with or without an index, as `lm` or `lm_0`.
        let aliases = [
            Some(format!("{name}_0")),
            name.strip_suffix("_0").map(str::to_owned),
        ];
        let by_alias = || {
            aliases
                .iter()
                .flatten()
                .filter(|alias| !names.contains(*alias))
                .find_map(|alias| known.get(alias))
        };
        let by_place = (is_unnamed && at < known.len()).then_some(at);
        (
            name.clone(),
            by_place.or_else(|| known.get(name).or_else(by_alias).copied()),
        )
    };
    Ok(names.iter().enumerate().map(column).collect())
}

/// Gives an entry's values that are not 0, numbered as in `columns`.
fn values(entry: Entry<'_>) -> impl Iterator<Item = (usize, f32)> {
    let sparse = entry
        .sparse
        .iter()
        .map(move |&(number, value)| (entry.dense.len() + number as usize, value));
    entry
        .dense
        .iter()
        .copied()
        .enumerate()
        .chain(sparse)
        .filter(|&(_, value)| value != 0.0)
}

/// Gives the list with the dense features of `start`. All others become sparse.
pub fn conform(list: &NbestList, start: &WeightsFile) -> Result<NbestList> {
    let mut places = Vec::new();
    let mut sparse_names = Vec::new();
    for (name, column) in columns(list, start)? {
        places.push(column.map_or(
            FeatureSlot::Sparse(sparse_names.len() as u32),
            FeatureSlot::Dense,
        ));
        if column.is_none() {
            check_name(&name, start)?;
            sparse_names.push(name);
        }
    }
    let width = start.layout.width();
    let convert = |candidates: &Candidates| {
        let mut converted = Candidates::default();
        for entry in candidates.iter() {
            let mut dense = vec![0.0; width];
            let mut sparse = Vec::new();
            for (at, value) in values(entry) {
                match places[at] {
                    FeatureSlot::Dense(column) => dense[column] += value,
                    FeatureSlot::Sparse(number) => sparse.push((number, value)),
                }
            }
            converted.push(Entry {
                dense: &dense,
                sparse: &sparse,
                ..entry
            });
        }
        converted
    };
    Ok(NbestList {
        layout: start.layout.clone(),
        sparse_names,
        sentences: list.sentences.par_iter().map(convert).collect(),
    })
}

fn check_name(name: &str, start: &WeightsFile) -> Result<()> {
    if !start.can_hold(name) {
        refuse!(
            format!(
                "the decoder has a feature `{}`, which a line of a weights file cannot name",
                excerpt(name)
            ),
            "rename it, or give the starting weights as JSON"
        );
    }
    Ok(())
}

/// Gives the dense features that a trial's list has and `start` lacks.
pub fn lacking(list: &NbestList, start: &WeightsFile) -> Result<Layout> {
    let columns = columns(list, start)?;
    let mut rows = vec![0; columns.len()];
    for entry in list.sentences.iter().flat_map(Candidates::iter) {
        for (at, _) in values(entry) {
            rows[at] += 1;
        }
    }
    let is_frequent = |at: usize| f64::from(rows[at]) >= DENSE_SHARE * list.hypotheses() as f64;
    let in_groups = BTreeSet::from_iter(
        list.layout
            .spans()
            .map(|(_, span)| span)
            .filter(|span| span.len() > 1)
            .flatten(),
    );
    let is_sure = |at: usize| in_groups.contains(&at) || is_frequent(at);
    let mut new = Vec::from_iter((0..columns.len()).filter(|&at| columns[at].1.is_none()));
    new.retain(|&at| is_sure(at) || looks_dense(&columns[at].0));
    if new.len() > MAX_NAMES_AS_DENSE {
        new.retain(|&at| is_sure(at));
    }
    let is_unseen =
        |&(_, column): &(String, usize)| columns.iter().all(|(_, seen)| *seen != Some(column));
    let unseen = Vec::from_iter(start.dense_names().into_iter().zip(0..).filter(is_unseen));
    let mut layout = Layout::default();
    for &at in &new {
        let name = &columns[at].0;
        check_name(name, start)?;
        if let Some((misspelt, _)) = unseen
            .iter()
            .find(|(own, _)| own.eq_ignore_ascii_case(name))
        {
            refuse!(
                "the weight `{misspelt}` differs in letter case from its feature",
                "spell it as the decoder does: `{name}`"
            );
        }
        // Values stay together under their feature's name, unless some of them have weights
        // already.
        let group = list.layout.spans().find(|(_, span)| span.contains(&at));
        let whole = group.filter(|(_, span)| {
            columns[span.clone()]
                .iter()
                .all(|(_, column)| column.is_none())
        });
        layout.push(whole.map_or(name, |(name, _)| name), 1);
    }
    if start.layout.width() + columns.len() == 0 {
        refuse!(
            "there are no starting weights, and the decoder's list has no features",
            "have the decoder print each hypothesis's features"
        );
    }
    if !unseen.is_empty()
        && columns
            .iter()
            .all(|(name, column)| column.is_none() && !start.weights.sparse.contains_key(name))
    {
        let listed =
            Vec::from_iter(columns.iter().take(5).map(|(name, _)| excerpt(name))).join(", ");
        refuse!(
            "no starting weight has the name of a feature in the decoder's list",
            "check that the list has features, and name the weights as it does: {listed}"
        );
    }
    Ok(layout)
}
