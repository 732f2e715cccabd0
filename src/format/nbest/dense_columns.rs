//! Where the values go in a list that names each of them.

use super::part::Row;
use crate::data::features::Layout;
use rustc_hash::FxHashMap;

pub struct DenseColumns {
    pub names: Vec<String>,
    by_name: FxHashMap<String, usize>,
}

impl DenseColumns {
    /// A feature's only value goes by `LM0` or `LM0_0`; one of several by `TM0_2`.
    pub fn of(layout: &Layout) -> Self {
        let names = layout.short_names();
        let by_name = layout
            .column_names()
            .into_iter()
            .zip(0..)
            .chain(names.iter().cloned().zip(0..))
            .collect();
        Self { names, by_name }
    }

    pub fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// A feature that the line leaves out is 0.
    pub fn reset(&self, row: &mut Row) {
        row.dense.clear();
        row.dense.resize(self.names.len(), 0.0);
    }

    /// Other names are sparse. A repeated name adds up, as sparse values do.
    pub fn assign(&self, name: &str, value: f32, row: &mut Row) {
        match self.by_name.get(name) {
            Some(&column) => row.dense[column] += value,
            None => row.add_sparse(name, value),
        }
    }
}
