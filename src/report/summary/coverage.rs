//! The table `coverage` says how much of each other's frontiers the methods dominate.

use crate::analysis::{Study, frontiers};
use crate::report::table::{Cell, Mark, Table, TitledTable};

pub fn table(study: &Study) -> TitledTable {
    let mut header = vec!["method", "other"];
    header.extend(study.frontier_sets().iter().map(|set| set.name.as_str()));
    let mut rows = Vec::new();
    for (method, name) in study.methods.iter().enumerate() {
        for (other, other_name) in study.methods.iter().enumerate() {
            if other == method {
                continue;
            }
            let mut cells = vec![Cell::from(name), Cell::from(other_name)];
            for set in study.frontier_sets() {
                let share = frontiers::coverage(study, method, other, set);
                let is_estimated = study.has_estimated_frontier(method, set)
                    || study.has_estimated_frontier(other, set);
                cells.push(Cell::percentage(share).marked_if(is_estimated, Mark::Estimated));
            }
            rows.push(cells);
        }
    }
    let title = "Percentage of the other's frontier that a method dominates";
    let table = Table::new(&header, rows).with_column_of_estimates();
    TitledTable::new("coverage", title, table)
}
