//! This file divides a pool's features into the sets that are explained, each as a whole.

use crate::pool::Pool;
use indexmap::IndexMap;

/// Sparse features that have more prefixes than this are explained as one set.
const MAX_SPARSE_SETS: usize = 8;

#[derive(Clone)]
pub struct FeatureSet {
    pub name: String,
    /// These are positions in a flattened weight vector, in ascending order.
    pub columns: Vec<usize>,
    pub is_sparse: bool,
}

impl FeatureSet {
    /// Makes a set of each dense column.
    pub fn of_dense_columns(pool: &Pool) -> Vec<Self> {
        let mut sets = Vec::new();
        for (column, name) in pool.layout.short_names().into_iter().enumerate() {
            sets.push(Self {
                name,
                columns: vec![column],
                is_sparse: false,
            });
        }
        sets
    }

    /// Makes a set of each dense feature, and of the sparse features of each prefix. If all dense
    /// columns belong to one feature, each is a set, since a fit needs some of them.
    pub fn all(pool: &Pool) -> Vec<Self> {
        let mut sets = Vec::new();
        if pool.layout.groups.len() == 1 {
            sets = Self::of_dense_columns(pool);
        } else {
            for (name, columns) in pool.layout.spans() {
                sets.push(Self {
                    name: name.to_owned(),
                    columns: columns.collect(),
                    is_sparse: false,
                });
            }
        }
        sets.extend(Self::of_sparse_prefixes(pool));
        sets
    }

    /// Moses names a sparse feature by its function, an underscore and the rest.
    fn of_sparse_prefixes(pool: &Pool) -> Vec<Self> {
        let dense = pool.layout.width();
        let mut by_prefix: IndexMap<&str, Vec<usize>> = IndexMap::new();
        for (number, name) in pool.sparse_names.iter().enumerate() {
            let prefix = name.find('_').map_or(&name[..], |end| &name[..=end]);
            by_prefix.entry(prefix).or_default().push(dense + number);
            if by_prefix.len() > MAX_SPARSE_SETS {
                return vec![Self {
                    name: "all sparse features".to_owned(),
                    columns: (dense..pool.features()).collect(),
                    is_sparse: true,
                }];
            }
        }
        let mut sets = Vec::new();
        for (prefix, columns) in by_prefix {
            let name = match columns[..] {
                [only] => pool.sparse_names[only - dense].clone(),
                _ => format!("{prefix}*"),
            };
            sets.push(Self {
                name,
                columns,
                is_sparse: true,
            });
        }
        sets
    }
}
