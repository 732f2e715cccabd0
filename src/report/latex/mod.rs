//! Tables and figures for a paper in LaTeX.

mod layout;
mod text;

use super::drawing::Drawing;
use super::summary::Titled;
use super::table::Mark;
use layout::{ARTICLE, COLUMN, PAGE, Piece};
use text::{breakable, escaped};

/// Lines of a table that fit on a page of LaTeX's `article`, which is shorter than ACL's.
const PAGE_LINES: usize = 46;

/// LaTeX keeps only so many floats waiting, so it is made to print them now and then.
fn joined_floats(floats: &[String]) -> String {
    floats
        .chunks(12)
        .map(<[String]>::concat)
        .collect::<Vec<_>>()
        .join("\\clearpage\n")
}

fn describe_signatures(signatures: &[String]) -> String {
    format!(
        "Signature{}: {}.",
        if signatures.len() == 1 { "" } else { "s" },
        signatures.join("; ")
    )
}

/// Only the table, for an environment and a caption of the user's.
pub fn tabular(titled: &Titled) -> String {
    let boxes = layout::fit(&titled.table, ARTICLE, PAGE_LINES);
    let place = match &boxes[..] {
        [only] if only.width <= COLUMN => "Fits one of two columns",
        [_] => "Needs the width of a page",
        _ => "Runs over several pages, so it belongs in no float",
    };
    let sources: Vec<String> = boxes
        .iter()
        .map(|piece| format!("\\noindent{}%\n", piece.source))
        .collect();
    let heading = format!(
        "% Needs booktabs. {place}. {}-float.tex has a caption.\n",
        titled.name
    );
    heading + &sources.join("\\par\\vspace{1em}\n")
}

/// The table in a float, with a caption that explains its marks and states the signatures.
pub fn table_float(titled: &Titled, signatures: &[String]) -> String {
    let sentences = [format!("{}.", titled.title)]
        .into_iter()
        .chain(titled.table.remarks(Mark::in_print));
    let caption = sentences
        .chain([describe_signatures(signatures)])
        .collect::<Vec<_>>()
        .join(" ");
    // A caption's lines are higher than a table's, and end early before a long word.
    let caption_lines = (1.4 * text::width(&caption, 10.0) / ARTICLE).ceil() as usize + 1;
    let boxes = layout::fit(
        &titled.table,
        PAGE,
        PAGE_LINES.saturating_sub(caption_lines).max(PAGE_LINES / 4),
    );
    let float = |(at, piece): (usize, &Piece)| {
        let environment = if piece.width <= COLUMN {
            "table"
        } else {
            "table*"
        };
        let body = if piece.width <= ARTICLE {
            piece.source.clone()
        } else {
            format!(
                "\\resizebox{{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}}{{!}}{{{}}}",
                piece.source
            )
        };
        let ending = match at {
            0 => format!(
                "\\caption[{}]{{{}}}\n\\label{{tab:{}}}",
                escaped(&titled.title),
                breakable(&caption),
                titled.name
            ),
            _ => format!(
                "\\par\\medskip Table~\\ref{{tab:{}}}, continued.",
                titled.name
            ),
        };
        format!(
            "\\begin{{{environment}}}[tp]\n\\centering\n{body}\n{ending}\n\\end{{{environment}}}\n"
        )
    };
    let packages = if boxes.iter().all(|piece| piece.width <= ARTICLE) {
        "booktabs"
    } else {
        "booktabs and graphicx"
    };
    format!(
        "% Needs {packages}.\n{}",
        joined_floats(&Vec::from_iter(boxes.iter().enumerate().map(float)))
    )
}

/// A float for each figure, with a caption that states the signatures.
pub fn figure_floats(drawings: &[Drawing], signatures: &[String]) -> String {
    let float = |Drawing { name, caption, .. }: &Drawing| {
        let whole = breakable(&format!("{caption}. {}", describe_signatures(signatures)));
        format!(
            "\\begin{{figure}}[tp]\n\\centering\n\\includegraphics{{{name}.pdf}}\n\\\
             caption[{}]{{{whole}}}\n\\label{{fig:{name}}}\n\\end{{figure}}\n",
            escaped(caption)
        )
    };
    format!(
        "% Needs graphicx, and this folder in \\graphicspath.\n{}",
        joined_floats(&Vec::from_iter(drawings.iter().map(float)))
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::table::{Cell, Name, Table};
    use proptest::prelude::*;

    fn titled(table: Table) -> Titled {
        Titled::new("scores", "Scores", table)
    }

    #[test]
    fn numbers_get_marks_and_minus_signs_and_text_stays_text() {
        let best = Cell::mean(&[0.25, 0.5, 0.75], 100.0)
            .marked_if(true, Mark::Best)
            .marked_if(true, Mark::Significant);
        let level = Cell::score(-0.31254).marked_if(true, Mark::Level);
        let header = vec!["name".into(), Name::new("bleu", "BLEU").under("test")];
        let table = titled(Table::named(
            header,
            vec![vec!["a-1".into(), best], vec!["[\\_%".into(), level]],
        ));
        let expected = [
            r" & \multicolumn{1}{c}{test} \\",
            r"\cmidrule(lr){2-2}",
            r"name & BLEU \\",
            r"\midrule",
            r"a-1 & \textbf{50.00}\rlap{$^\dagger$}$_{\pm25.00}$ \\",
            r"{[}\textbackslash{}\_\% & \underline{$-$31.25}$_{\hphantom{\pm25.00}}$ \\",
        ];
        let bare = tabular(&table);
        let float = table_float(&table, &["bleu|nrefs:1".to_owned()]);
        assert!(bare.contains(&expected.join("\n")), "{bare}");
        assert!(!bare.contains("\\caption"), "{bare}");
        assert!(float.contains("\\begin{table}"), "{float}");
        assert!(
            float.contains("Scores. Bold: the best. Underlined: not"),
            "{float}"
        );
        assert!(float.contains("Signature: bleu${|}$nrefs:1."), "{float}");
    }

    proptest! {
        #![proptest_config(crate::util::testing::seeded())]

        #[test]
        fn a_table_of_any_shape_fits_and_keeps_each_number_once(
            names in prop::collection::vec("[a-zW ]{1,60}", 1..50),
            groups in prop::collection::vec(("[a-zW ]{0,30}", 1..5usize), 1..5),
        ) {
            let columns = groups.iter().flat_map(|(group, size)| (0..*size).map(|_| Name::from("BLEU").under(group)));
            let header: Vec<Name> = ["method", "run"].map(Name::from).into_iter().chain(columns).collect();
            let numbers = |row: usize| (2..header.len()).map(move |column| 100_000 + 100 * row + column);
            let row = |(at, name): (usize, &String)| {
                [name.into(), Cell::Count(at)].into_iter().chain(numbers(at).map(Cell::Count)).collect()
            };
            let table = Table::named(header.clone(), names.iter().enumerate().map(row).collect());
            let boxes = layout::fit(&table, ARTICLE, PAGE_LINES);
            prop_assert!(boxes.iter().all(|piece| piece.width <= ARTICLE && piece.lines <= PAGE_LINES));
            let source: String = boxes.into_iter().map(|piece| piece.source).collect();
            prop_assert!((0..names.len()).flat_map(numbers).all(|number| source.matches(&number.to_string()).count() == 1));
        }
    }
}
