//! This file sets a table as `tabular` environments. A table with many columns is cut into blocks
//! of columns, and one with many rows into pages. Nothing is measured here: TeX breaks the long
//! texts into lines, and shrinks a page that turns out too large.

use super::text::{breakable, escaped};
use crate::report::table::{Cell, Mark, Table};
use std::collections::HashSet;

/// A block has at most this many columns beside those that name its rows.
const MAX_COLUMNS: usize = 8;
/// At most this many columns name the rows.
const MAX_NAMING_COLUMNS: usize = 4;
/// A page has at most this many rows, which leaves room for a caption in LaTeX's `article`.
const MAX_ROWS: usize = 36;
/// The headings and rules of a block take about as much room as this many rows.
const HEADING_ROWS: usize = 4;
/// A text with more letters than this is set as a paragraph, so that it can wrap.
const MAX_LETTERS: usize = 24;

/// Gives the LaTeX of each page of the table.
pub fn pages(table: &Table) -> Vec<String> {
    let mut pages = Vec::new();
    let mut tabulars = Vec::new();
    let mut rows_used = 0;
    for block in blocks(table) {
        let rows = body_rows(table, &block);
        for chunk in rows.chunks(MAX_ROWS - HEADING_ROWS) {
            let rows_needed = HEADING_ROWS + chunk.len();
            if rows_used + rows_needed > MAX_ROWS {
                pages.push(stacked(&tabulars));
                tabulars.clear();
                rows_used = 0;
            }
            tabulars.push(tabular(table, &block, chunk));
            rows_used += rows_needed;
        }
    }
    pages.push(stacked(&tabulars));
    pages
}

/// Counts the first columns that it takes to tell the rows apart.
fn count_naming_columns(table: &Table, columns: &[usize]) -> usize {
    let is_name = |cell: &Cell| {
        matches!(
            cell,
            Cell::Text(_) | Cell::Named(_) | Cell::Count(_) | Cell::Empty
        )
    };
    let holds_names = |&&column: &&usize| table.rows.iter().all(|row| is_name(&row[column]));
    let most = columns.iter().take_while(holds_names).count();
    let most = most.clamp(1, MAX_NAMING_COLUMNS);
    let tells_apart = |&count: &usize| {
        let name = |row: &Vec<Cell>| -> Vec<String> {
            columns[..count]
                .iter()
                .map(|&at| row[at].to_string())
                .collect()
        };
        let names: HashSet<Vec<String>> = table.rows.iter().map(name).collect();
        names.len() == table.rows.len()
    };
    (1..most).find(tells_apart).unwrap_or(most)
}

/// Cuts the columns into blocks, each of which begins with the columns that name the rows. The
/// columns of a group stay together if they can.
fn blocks(table: &Table) -> Vec<Vec<usize>> {
    let columns = table.shown_columns();
    let (naming, others) = columns.split_at(count_naming_columns(table, &columns));
    let mut blocks = Vec::new();
    let mut block = naming.to_vec();
    for group in table.groups(others) {
        for part in group.chunks(MAX_COLUMNS) {
            if block.len() + part.len() > naming.len() + MAX_COLUMNS {
                blocks.push(block);
                block = naming.to_vec();
            }
            block.extend(part);
        }
    }
    blocks.push(block);
    blocks
}

/// Sets a text. If it wraps, `baseline` is `t` or `b` for the line that stays level with its row.
fn text_cell(text: &str, baseline: char) -> String {
    if text.chars().count() <= MAX_LETTERS {
        return escaped(text);
    }
    let text = breakable(text);
    format!("\\pmowrap{{{baseline}}}{{{text}}}")
}

/// Sets a cell with its marks and its deviation. `filler` is invisible text after the deviation.
fn body_cell(cell: &Cell, filler: &str) -> String {
    let text = cell.typeset();
    if text.is_empty() {
        return text;
    }
    let mut source = text_cell(&text, 't');
    if cell.has(Mark::Best) {
        source = format!("\\textbf{{{source}}}");
    } else if cell.has(Mark::Level) {
        source = format!("\\underline{{{source}}}");
    }
    if cell.has(Mark::Estimated) {
        source.insert_str(0, &escaped(Mark::Estimated.in_print()));
    }
    // The daggers take no room, so that they do not move the digits out of line.
    source += match (cell.has(Mark::Significant), cell.has(Mark::Chose)) {
        (true, true) => "\\rlap{$^{\\dagger\\ddagger}$}",
        (true, false) => "\\rlap{$^\\dagger$}",
        (false, true) => "\\rlap{$^\\ddagger$}",
        (false, false) => "",
    };
    let mut subscript = String::new();
    if let Some(deviation) = cell.deviation() {
        subscript += &format!("±{deviation}");
    }
    if !filler.is_empty() {
        subscript += &format!("\\hphantom{{{filler}}}");
    }
    if !subscript.is_empty() {
        source += &format!("$_{{{}}}$", subscript.replace('±', "\\pm"));
    }
    source
}

fn row_of(cells: &[String]) -> String {
    format!("{} \\\\\n", cells.join(" & "))
}

fn body_rows(table: &Table, block: &[usize]) -> Vec<String> {
    let mut rows = vec![Vec::new(); table.rows.len()];
    for &column in block {
        for (at, filler) in table.deviation_fillers(column).iter().enumerate() {
            rows[at].push(body_cell(&table.rows[at][column], filler));
        }
    }
    rows.iter().map(|cells| row_of(cells)).collect()
}

/// Sets the row of the groups' headings and the rules under it, if the block has any groups.
fn group_headings(table: &Table, block: &[usize]) -> String {
    let mut headings = Vec::new();
    let mut rules = String::new();
    let mut first = 1;
    for group in table.groups(block) {
        let name = &table.header[group[0]].group;
        let span = group.len();
        if name.is_empty() {
            headings.extend(vec![String::new(); span]);
        } else {
            let heading = text_cell(name, 'b');
            headings.push(format!("\\multicolumn{{{span}}}{{c}}{{{heading}}}"));
            rules += &format!("\\cmidrule(lr){{{first}-{}}}", first + span - 1);
        }
        first += span;
    }
    if rules.is_empty() {
        return String::new();
    }
    format!("{}{rules}\n", row_of(&headings))
}

fn tabular(table: &Table, block: &[usize], rows: &[String]) -> String {
    let mut alignments = String::new();
    let mut headings = Vec::new();
    for &column in block {
        alignments.push(if table.is_numeric(column) { 'r' } else { 'l' });
        headings.push(text_cell(table.header[column].label(), 'b'));
    }
    let mut source = format!("\\begin{{tabular}}{{{alignments}}}\n\\toprule\n");
    source += &group_headings(table, block);
    source += &row_of(&headings);
    source += "\\midrule\n";
    source += &rows.concat();
    source + "\\bottomrule\n\\end{tabular}"
}

/// Sets these tabulars one above the other.
fn stacked(tabulars: &[String]) -> String {
    if let [only] = tabulars {
        return only.clone();
    }
    let joined = tabulars.join("\n\\\\\\addlinespace\n");
    format!("\\begin{{tabular}}{{@{{}}l@{{}}}}\n{joined}\n\\end{{tabular}}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::table::Name;
    use proptest::prelude::*;

    /// Each number of the table has six digits, and differs from all others.
    fn table_of(names: &[String], groups: &[(String, usize)]) -> Table {
        let mut header = vec![Name::from("method"), Name::from("run")];
        for (group, size) in groups {
            header.extend(vec![Name::from("BLEU").under(group); *size]);
        }
        let mut rows = Vec::new();
        for (at, name) in names.iter().enumerate() {
            let mut cells = vec![name.into(), Cell::Count(at)];
            let numbers = (2..header.len()).map(|column| 100_000 + 100 * at + column);
            cells.extend(numbers.map(Cell::Count));
            rows.push(cells);
        }
        Table::named(header, rows)
    }

    proptest! {
        #![proptest_config(crate::util::testing::seeded())]

        #[test]
        fn a_table_of_any_shape_is_cut_to_size_and_keeps_each_number_once(
            names in prop::collection::vec("[a-zW ]{1,60}", 1..50),
            groups in prop::collection::vec(("[a-zW ]{0,30}", 1..5usize), 1..5),
        ) {
            let table = table_of(&names, &groups);
            let pages = pages(&table);
            for page in &pages {
                prop_assert!(page.matches(" \\\\\n").count() <= MAX_ROWS);
                for line in page.lines() {
                    prop_assert!(line.matches(" & ").count() < MAX_NAMING_COLUMNS + MAX_COLUMNS);
                }
            }
            let source = pages.concat();
            for number in table.rows.iter().flat_map(|row| &row[2..]) {
                prop_assert_eq!(source.matches(&number.to_string()).count(), 1);
            }
        }
    }
}
