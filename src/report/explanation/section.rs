//! This file makes the page's section of an explanation.

use super::wording::Wording;
use super::{advice, tables};
use crate::analysis::Analysis;
use crate::report::table::{Cell, TitledTable};
use crate::report::templates;
use minijinja::{Value, context};

/// The page cuts a feature's name to this width.
const NAME_COLUMNS: usize = 80;

/// Gives the section as HTML, or none if the analysis has no explanation.
pub fn page_section(analysis: &Analysis) -> Option<String> {
    let explanation = analysis.explanation.as_ref()?;
    let wording = Wording::new(analysis.study.runs[0].run, explanation, NAME_COLUMNS);
    let values = context! {
        introduction => wording.introduction(),
        tables => tables::all(&wording).iter().map(table).collect::<Vec<_>>(),
        has_refits => explanation.refits.is_some(),
        advice => advice::sentences(&wording),
        no_advice => advice::NONE,
    };
    Some(templates::render("explanation.html", values))
}

fn table(titled: &TitledTable) -> Value {
    let table = &titled.table;
    let mut columns = Vec::new();
    for (at, name) in table.header.iter().enumerate() {
        let label = name.label().to_owned();
        columns.push(context! { label, is_numeric => table.is_numeric(at) });
    }
    let texts = |row: &Vec<Cell>| row.iter().map(Cell::typeset).collect::<Vec<_>>();
    context! {
        title => titled.title.clone(),
        columns,
        rows => table.rows.iter().map(texts).collect::<Vec<_>>(),
        notes => table.notes.join(" "),
    }
}
