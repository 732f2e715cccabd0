//! Some lists name each of their values. This file finds the dense column that such a name stands
//! for.

use super::part::EntryValues;
use crate::data::features::Layout;
use rustc_hash::FxHashMap;

pub struct DenseColumns {
    pub names: Vec<String>,
    by_name: FxHashMap<String, usize>,
}

impl DenseColumns {
    /// A feature's only value may be named `LM0` or `LM0_0`, and one of several is named as in
    /// `TM0_2`.
    pub fn of(layout: &Layout) -> Self {
        let names = layout.short_names();
        let mut by_name = FxHashMap::default();
        by_name.extend(layout.column_names().into_iter().zip(0..));
        by_name.extend(names.iter().cloned().zip(0..));
        Self { names, by_name }
    }

    pub fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// Sets every dense value to 0, which is the value of a feature that the line leaves out.
    pub fn reset(&self, row: &mut EntryValues) {
        row.dense.clear();
        row.dense.resize(self.names.len(), 0.0);
    }

    /// Adds a value to its dense column, or as a sparse feature if its name has no column. A
    /// repeated name adds up, as sparse values do.
    pub fn assign(&self, name: &str, value: f32, row: &mut EntryValues) {
        match self.by_name.get(name) {
            Some(&column) => row.dense[column] += value,
            None => row.add_sparse(name, value),
        }
    }
}
