//! The table `coverage` says how much of each other's frontiers the methods dominate.

use crate::analysis::{Study, frontiers};
use crate::report::table::{Cell, Table, TitledTable};

pub fn table(study: &Study) -> TitledTable {
    let mut header = vec!["method", "other"];
    header.extend(study.sets.iter().map(|set| set.name.as_str()));
    let mut rows = Vec::new();
    for (method, name) in study.methods.iter().enumerate() {
        for (other, other_name) in study.methods.iter().enumerate() {
            if other == method {
                continue;
            }
            let mut cells = vec![Cell::from(name), Cell::from(other_name)];
            for set in &study.sets {
                cells.push(Cell::percentage(frontiers::coverage(
                    study, method, other, set,
                )));
            }
            rows.push(cells);
        }
    }
    let title = "Percentage of the other's frontier that a method dominates";
    TitledTable::new("coverage", title, Table::new(&header, rows))
}
