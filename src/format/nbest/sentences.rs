//! A reader hands out consecutive sentences of one list, together with what the list's format says
//! about their numbers.

use crate::check::lists::absent::Absence;
use crate::check::lists::scores::ScoreUnit;
use crate::data::nbest::{Candidates, Entry, NbestList};

/// This feature holds the model's own score in the lists of fairseq, Sockeye and CTranslate2.
pub const SCORE: &str = "score";
/// Values with no label get this name, since a weights file needs a name for every value.
pub const UNLABELLED: &str = "unlabelled";
/// Lists that name every value are read as dense, unless they have more names than this.
/// Systems have a few dozen dense features, and sparse ones by the thousand.
const MAX_NAMES_AS_DENSE: usize = 200;

/// The conventions are what a list's format says about its numbers.
#[derive(Clone, Copy, Default)]
pub struct Conventions {
    pub absence: Absence,
    /// This is the unit of the feature `score`, if the format fixes it.
    pub unit: Option<ScoreUnit>,
}

impl Conventions {
    /// Tells whether the format gives every value by name and lets a line leave any feature out.
    /// The first line of such a list cannot show which features are dense.
    pub fn names_every_value(self) -> bool {
        self.absence != Absence::Sparse
    }

    pub fn make_dense(self, list: &mut NbestList) {
        if self.names_every_value() && list.sparse_names.len() <= MAX_NAMES_AS_DENSE {
            list.make_dense(|_| true);
        }
    }
}

/// This holds an entry's line number in its file, and its total score. A reader that keeps totals
/// stores the two at the start of the entry's `listed` values, before its precomputed metrics.
pub struct EntryOrigin {
    pub line: usize,
    pub total: Option<f64>,
}

impl EntryOrigin {
    pub const WIDTH: usize = 2;

    pub fn of(entry: Entry) -> Self {
        Self {
            line: entry.listed[0] as usize,
            total: Some(entry.listed[1]).filter(|total| !total.is_nan()),
        }
    }

    pub(super) fn values(&self) -> [f64; Self::WIDTH] {
        [self.line as f64, self.total.unwrap_or(f64::NAN)]
    }
}

/// These are consecutive sentences of one list. A value that a line names is still sparse here, so
/// that it shows which lines leave it out.
#[derive(Default)]
pub struct Sentences {
    pub list: NbestList,
    /// This is empty unless the ids are strings.
    pub string_ids: Vec<String>,
    pub conventions: Conventions,
}

impl Sentences {
    pub(super) fn new(
        mut list: NbestList,
        string_ids: Vec<String>,
        conventions: Conventions,
    ) -> Self {
        for group in &mut list.layout.groups {
            if group.name.is_empty() {
                group.name = UNLABELLED.to_owned();
            }
        }
        Self {
            list,
            string_ids,
            conventions,
        }
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        self.list
            .layout
            .short_names()
            .into_iter()
            .chain(self.list.sparse_names.iter().cloned())
    }

    /// Converts the feature `score` and the total to another unit, if the format fixes theirs. The
    /// total keeps its sign, since it was already turned so that higher is better.
    pub fn convert_scores(&mut self, target: ScoreUnit, list_name: &str) {
        let Some(unit) = self.conventions.unit.filter(|&unit| unit != target) else {
            return;
        };
        unit.note_conversion(list_name, target);
        self.conventions.unit = Some(target);
        let factor = unit.factor() / target.factor();
        let score_number = self.list.sparse_names.iter().position(|name| name == SCORE);
        for candidates in &mut self.list.sentences {
            let mut converted = Candidates::default();
            for entry in candidates.iter() {
                let mut sparse = entry.sparse.to_vec();
                for (number, value) in &mut sparse {
                    if Some(*number as usize) == score_number {
                        *value = (f64::from(*value) * factor) as f32;
                    }
                }
                let mut origin = EntryOrigin::of(entry);
                origin.total = origin.total.map(|total| total * factor.abs());
                let listed = [&origin.values(), &entry.listed[EntryOrigin::WIDTH..]].concat();
                converted.push(Entry {
                    sparse: &sparse,
                    listed: &listed,
                    ..entry
                });
            }
            *candidates = converted;
        }
    }
}
