//! A report's table has a name and a title beside its cells.

use super::grid::Table;

pub struct TitledTable {
    /// The table's files have this name, and so has its key in JSON.
    pub name: &'static str,
    pub title: String,
    pub table: Table,
    /// A detail is for looking things up. The page folds it away.
    pub is_detail: bool,
}

impl TitledTable {
    pub fn new(name: &'static str, title: impl Into<String>, table: Table) -> Self {
        Self {
            name,
            title: title.into(),
            table,
            is_detail: false,
        }
    }
}
