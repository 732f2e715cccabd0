//! This folder writes tables and figures for a paper in LaTeX.

mod layout;
mod text;

use super::chart::Drawing;
use super::table::{Mark, TitledTable};
use text::{breakable, escaped};

/// Every file of a table defines these macros, with which TeX fits the table to the page.
const FIT_MACROS: &str = include_str!("fit.tex");
const FLOAT_MACROS: &str = include_str!("float.tex");

/// LaTeX keeps only so many floats waiting, so it is made to print them after this many.
const MAX_WAITING_FLOATS: usize = 12;

fn join_floats(floats: &[String]) -> String {
    let batches = floats.chunks(MAX_WAITING_FLOATS).map(<[String]>::concat);
    batches.collect::<Vec<_>>().join("\\clearpage\n")
}

fn describe_signatures(signatures: &[String]) -> String {
    let plural = if signatures.len() == 1 { "" } else { "s" };
    format!("Signature{plural}: {}.", signatures.join("; "))
}

/// Gives the table alone, for a float and a caption of the user's.
pub fn tabular(titled: &TitledTable) -> String {
    let mut pages = Vec::new();
    for page in layout::pages(&titled.table) {
        pages.push(format!(
            "\\pmoset{{%\n{page}}}%\n\\pmofit{{0.95\\textheight}}%\n"
        ));
    }
    let name = titled.name;
    let mut source = format!("% Needs booktabs and graphicx. {name}-float.tex has a caption.\n");
    if pages.len() > 1 {
        source += "% Runs over several pages, so it belongs in no float.\n";
    }
    source + FIT_MACROS + &pages.join("\\par\\vspace{1em}\n")
}

/// Gives the table in a float, with a caption that explains its marks and states the signatures.
pub fn table_float(titled: &TitledTable, signatures: &[String]) -> String {
    let mut sentences = vec![format!("{}.", titled.title)];
    sentences.extend(titled.table.remarks(Mark::in_print));
    sentences.push(describe_signatures(signatures));
    let name = titled.name;
    let title = escaped(&titled.title);
    let explanation = breakable(&sentences.join(" "));
    let mut floats = Vec::new();
    for page in layout::pages(&titled.table) {
        let caption = if floats.is_empty() {
            format!("\\caption[{title}]{{{explanation}}}\n\\label{{tab:{name}}}")
        } else {
            format!("\\medskip Table~\\ref{{tab:{name}}}, continued.")
        };
        floats.push(format!("\\pmoset{{%\n{page}}}%\n\\pmofloat{{{caption}}}\n"));
    }
    let floats = join_floats(&floats);
    format!("% Needs booktabs and graphicx.\n{FIT_MACROS}{FLOAT_MACROS}{floats}")
}

/// Gives a float for each figure, with a caption that states the signatures.
pub fn figure_floats(drawings: &[Drawing], signatures: &[String]) -> String {
    let signatures = describe_signatures(signatures);
    let float = |drawing: &Drawing| {
        let name = &drawing.name;
        let title = escaped(&drawing.caption);
        let caption = breakable(&format!("{}. {signatures}", drawing.caption));
        format!(
            "\\begin{{figure}}[tp]\n\
             \\centering\n\
             \\includegraphics{{{name}.pdf}}\n\
             \\caption[{title}]{{{caption}}}\n\
             \\label{{fig:{name}}}\n\
             \\end{{figure}}\n"
        )
    };
    let floats: Vec<String> = drawings.iter().map(float).collect();
    let floats = join_floats(&floats);
    format!("% Needs graphicx, and this folder in \\graphicspath.\n{floats}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::table::{Cell, Name, Table};

    fn titled(table: Table) -> TitledTable {
        TitledTable::new("scores", "Scores", table)
    }

    #[test]
    fn numbers_get_marks_and_minus_signs_and_text_stays_text() {
        let best = Cell::mean(&[0.25, 0.5, 0.75], 100.0)
            .marked(Mark::Best)
            .marked(Mark::Significant);
        let level = Cell::percentage(-0.31254).marked(Mark::Level);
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
        assert!(float.contains("\\label{tab:scores}"), "{float}");
        assert!(
            float.contains("Scores. Bold: the best. Underlined: not"),
            "{float}"
        );
        assert!(float.contains("Signature: bleu${|}$nrefs:1."), "{float}");
    }
}
