//! Fits a table to a width and a page's height, with no package but booktabs.
//!
//! Headings and long texts wrap first, then the type gets smaller, and last the table is cut into
//! blocks.

use super::text::{escaped, longest_word, width, wrapped};
use crate::report::table::{Cell, Mark, Table};
use std::collections::HashSet;

/// In points: a column and a page of an ACL paper, and the text of LaTeX's `article`.
pub const COLUMN: f64 = 219.0;
pub const PAGE: f64 = 455.0;
pub const ARTICLE: f64 = 345.0;
/// On either side of a cell.
const PADDING: f64 = 4.0;
/// A text that is wider than this may wrap.
const LONG_TEXT: f64 = 110.0;
const SUBSCRIPT_SIZE: f64 = 6.0;
const BOLD_WIDENING: f64 = 1.16;

/// A piece of LaTeX, with its width in points and its height in lines.
pub struct Piece {
    pub source: String,
    pub width: f64,
    pub lines: usize,
}

/// One line above the other. `alignment` is `t` or `b`, and `side` is `l`, `c` or `r`.
fn stacked(text: &str, size: f64, room: f64, alignment: char, side: char) -> Piece {
    let lines = wrapped(text, size, room);
    let joined = lines
        .iter()
        .map(|line| escaped(line))
        .collect::<Vec<_>>()
        .join("\\\\");
    let source = match lines.len() {
        1 => joined,
        _ => format!("\\begin{{tabular}}[{alignment}]{{@{{}}{side}@{{}}}}{joined}\\end{{tabular}}"),
    };
    Piece {
        source,
        width: lines
            .iter()
            .map(|line| width(line, size))
            .fold(0.0, f64::max),
        lines: lines.len(),
    }
}

fn typeset(cell: &Cell, size: f64, room: f64, filler: impl Fn(Option<&str>) -> String) -> Piece {
    let (text, deviation) = cell.typeset();
    let mut piece = stacked(&text, size, room, 't', 'l');
    if cell.has(Mark::Best) {
        piece.source = format!("\\textbf{{{}}}", piece.source);
        piece.width = BOLD_WIDENING * piece.width;
    } else if cell.has(Mark::Level) {
        piece.source = format!("\\underline{{{}}}", piece.source);
    }
    // Neither a mark nor the lack of a deviation may move the digits out of line.
    if cell.has(Mark::Significant) {
        piece.source += "\\rlap{$^\\dagger$}";
    }
    let filler = filler(deviation.as_deref());
    let deviation = deviation.map(|digits| format!("±{digits}"));
    let seen = deviation.unwrap_or_default();
    if !text.is_empty() && seen.len() + filler.len() > 0 {
        piece.width += 1.0 + width(&format!("{seen}{filler}"), SUBSCRIPT_SIZE);
        let unseen = if filler.is_empty() {
            filler
        } else {
            format!("\\hphantom{{{filler}}}")
        };
        piece.source += &format!("$_{{{seen}{unseen}}}$").replace('±', "\\pm");
    }
    piece
}

struct Column<'a> {
    group: &'a str,
    side: char,
    heading: Piece,
    cells: Vec<Piece>,
    /// With its padding.
    width: f64,
}

/// A table's columns, in type of one size.
struct Setting<'a> {
    size: f64,
    columns: Vec<Column<'a>>,
}

impl<'a> Setting<'a> {
    /// Texts wrap at `room`, or at their longest word if that is no wider than `word_room`.
    fn new(table: &'a Table, size: f64, room: f64, word_room: f64) -> Self {
        let column = |(at, is_numeric): (usize, bool)| {
            let name = &table.header[at];
            let side = if is_numeric { 'r' } else { 'l' };
            let filler = table.deviation_filler(at);
            let words = table
                .rows
                .iter()
                .map(|row| longest_word(&row[at].to_string(), size).min(word_room));
            let cell_room = if is_numeric {
                f64::INFINITY
            } else {
                words.fold(room, f64::max)
            };
            let cells: Vec<Piece> = table
                .rows
                .iter()
                .map(|row| typeset(&row[at], size, cell_room, &filler))
                .collect();
            // A heading gets about two lines.
            let word_room = if is_numeric { LONG_TEXT } else { word_room };
            let least = longest_word(name.label(), size)
                .min(word_room)
                .max(room.min(0.6 * width(name.label(), size)));
            let body = cells.iter().map(|cell| cell.width).fold(0.0, f64::max);
            let heading = stacked(name.label(), size, body.max(least), 'b', side);
            Column {
                group: &name.group,
                side,
                width: body.max(heading.width) + 2.0 * PADDING,
                heading,
                cells,
            }
        };
        Self {
            size,
            columns: table.shown().zip(table.numeric()).map(column).collect(),
        }
    }

    fn groups<'b>(&self, block: &'b [usize]) -> Vec<&'b [usize]> {
        block
            .chunk_by(|&a, &b| self.columns[a].group == self.columns[b].group)
            .collect()
    }

    /// Of the columns of one group, under their shared heading.
    fn group_width(&self, group: &[usize]) -> f64 {
        let heading =
            longest_word(self.columns[group[0]].group, self.size).min(LONG_TEXT) + 2.0 * PADDING;
        heading.max(group.iter().map(|&at| self.columns[at].width).sum())
    }

    fn width(&self, block: &[usize]) -> f64 {
        self.groups(block)
            .into_iter()
            .map(|group| self.group_width(group))
            .sum()
    }

    /// Runs of columns that fit `limit`, each after the first `repeated` ones. A group stays
    /// together if it can.
    fn blocks(&self, repeated: usize, limit: f64) -> Vec<Vec<usize>> {
        let all: Vec<usize> = (0..self.columns.len()).collect();
        let (leading, rest) = all.split_at(repeated);
        let fits = |block: &[usize], more: &[usize]| self.width(&[block, more].concat()) <= limit;
        let mut blocks = Vec::new();
        let mut block = leading.to_vec();
        for group in self.groups(rest) {
            let is_whole = !self.columns[group[0]].group.is_empty() && fits(leading, group);
            for part in group.chunks(if is_whole { group.len() } else { 1 }) {
                if block.len() > repeated && !fits(&block, part) {
                    blocks.push(std::mem::replace(&mut block, leading.to_vec()));
                }
                block.extend(part);
            }
        }
        blocks.push(block);
        blocks
    }

    /// The row of the groups' headings and the rules under it, if there are groups.
    fn group_headings(&self, block: &[usize]) -> (String, usize) {
        let mut headings = Vec::new();
        let mut rules = String::new();
        let mut lines = 0;
        let mut first = 1;
        for group in self.groups(block) {
            let name = self.columns[group[0]].group;
            let span = group.len();
            if name.is_empty() {
                headings.extend(vec![String::new(); span]);
            } else {
                // The sum of the widths may be rounded down.
                let heading = stacked(
                    name,
                    self.size,
                    self.group_width(group) - 2.0 * PADDING + 1e-6,
                    'b',
                    'c',
                );
                headings.push(format!(
                    "\\multicolumn{{{span}}}{{c}}{{{}}}",
                    heading.source
                ));
                rules += &format!("\\cmidrule(lr){{{first}-{}}}", first + span - 1);
                lines = lines.max(heading.lines);
            }
            first += span;
        }
        (
            if rules.is_empty() {
                rules
            } else {
                format!("{} \\\\\n{rules}\n", headings.join(" & "))
            },
            lines,
        )
    }

    /// A block as one `tabular`, or as several if it has more than `most_lines`.
    fn tabulars(&self, block: &[usize], most_lines: usize) -> Vec<Piece> {
        /// The rules, and the space to the next block.
        const MORE_LINES: usize = 2;
        let columns = || block.iter().map(|&at| &self.columns[at]);
        let row = |cells: Vec<&Piece>| {
            let sources: Vec<&str> = cells.iter().map(|cell| cell.source.as_str()).collect();
            (
                format!("{} \\\\\n", sources.join(" & ")),
                cells.iter().map(|cell| cell.lines).max().unwrap_or(1),
            )
        };
        let (groups, group_lines) = self.group_headings(block);
        let (headings, heading_lines) = row(columns().map(|column| &column.heading).collect());
        let sides: String = columns().map(|column| column.side).collect();
        let opened = || Piece {
            source: format!(
                "\\begin{{tabular}}{{{sides}}}\n\\toprule\n{groups}{headings}\\midrule\n"
            ),
            width: self.width(block),
            lines: group_lines + heading_lines + MORE_LINES,
        };
        let mut tabulars = Vec::new();
        let mut open = opened();
        for at in 0..self.columns[0].cells.len() {
            let (source, lines) = row(columns().map(|column| &column.cells[at]).collect());
            if at > 0 && open.lines + lines > most_lines {
                tabulars.push(std::mem::replace(&mut open, opened()));
            }
            open.source += &source;
            open.lines += lines;
        }
        tabulars.push(open);
        tabulars
            .iter_mut()
            .for_each(|tabular| tabular.source += "\\bottomrule\n\\end{tabular}");
        tabulars
    }

    /// One box of these tabulars, in this setting's type.
    fn boxed(&self, tabulars: &[Piece]) -> Piece {
        let joined = tabulars
            .iter()
            .map(|tabular| tabular.source.as_str())
            .collect::<Vec<_>>();
        let body = match joined[..] {
            [only] => only.to_owned(),
            _ => format!(
                "\\begin{{tabular}}{{@{{}}l@{{}}}}\n{}\n\\end{{tabular}}",
                joined.join("\n\\\\\\addlinespace\n")
            ),
        };
        let size = self.size;
        let line = self.size + 2.0;
        Piece {
            source: format!(
                "{{\\fontsize{{{size}}}{{{line}}}\\selectfont\\setlength{{\\\
                 tabcolsep}}{{{PADDING}pt}}%\n{body}}}"
            ),
            width: tabulars
                .iter()
                .map(|tabular| tabular.width)
                .fold(0.0, f64::max),
            lines: tabulars.iter().map(|tabular| tabular.lines).sum(),
        }
    }
}

/// How many of the first columns it takes to tell the rows apart.
fn naming_columns(table: &Table) -> usize {
    const MOST: usize = 4;
    let shown: Vec<usize> = table.shown().collect();
    let tells_apart = |&count: &usize| {
        let name = |row: &Vec<Cell>| {
            shown[..count]
                .iter()
                .map(|&at| row[at].to_string())
                .collect::<Vec<_>>()
        };
        table.rows.iter().map(name).collect::<HashSet<_>>().len() == table.rows.len()
    };
    let is_name = |cell: &Cell| {
        matches!(
            cell,
            Cell::Text(_) | Cell::Named(_) | Cell::Count(_) | Cell::Empty
        )
    };
    let most = shown
        .iter()
        .take_while(|&&at| table.rows.iter().all(|row| is_name(&row[at])))
        .count()
        .clamp(1, MOST);
    (1..most).find(tells_apart).unwrap_or(most)
}

/// Boxes of at most `limit` points by `most_lines` lines that together hold the table. A column's
/// width is preferred.
pub fn fit(table: &Table, limit: f64, most_lines: usize) -> Vec<Piece> {
    let attempts = [
        (COLUMN, 9.0, f64::INFINITY),
        (COLUMN, 9.0, LONG_TEXT),
        (limit, 9.0, f64::INFINITY),
        (limit, 9.0, LONG_TEXT),
        (limit, 8.0, LONG_TEXT),
        (limit, 8.0, LONG_TEXT / 2.0),
    ];
    let all = Vec::from_iter(0..table.shown().count());
    let repeated = naming_columns(table);
    let whole = attempts.into_iter().find_map(|(limit, size, room)| {
        Some(Setting::new(table, size, room, LONG_TEXT.max(room)))
            .filter(|setting| setting.width(&all) <= limit)
    });
    // The repeated columns leave half of the width to the others.
    let room = LONG_TEXT.min(0.5 * limit / repeated as f64);
    let setting = whole.unwrap_or_else(|| Setting::new(table, 8.0, room, room));
    let mut boxes: Vec<Vec<Piece>> = Vec::new();
    for tabular in setting
        .blocks(repeated, limit)
        .iter()
        .flat_map(|block| setting.tabulars(block, most_lines))
    {
        match boxes.last_mut() {
            Some(last)
                if last.iter().map(|piece| piece.lines).sum::<usize>() + tabular.lines
                    <= most_lines =>
            {
                last.push(tabular)
            }
            _ => boxes.push(vec![tabular]),
        }
    }
    boxes
        .iter()
        .map(|tabulars| setting.boxed(tabulars))
        .collect()
}
