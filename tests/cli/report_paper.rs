//! A report's tables and figures in a paper. `PMO_TEST_LATEX` names pdflatex, and Poppler's tools
//! read the PDF files.

use crate::report_samples as samples;
use crate::support::{Sandbox, required};
use crate::tiny::{self, SYSTEM, TEST_SET};
use regex::Regex;

const ARTICLE: &str = r"\documentclass{article}";
/// The measures of ACL's style. Its Times is narrower than this typeface.
const ACL: &str = r"\documentclass[11pt,twocolumn]{article}
    \usepackage[a4paper,margin=2.5cm]{geometry}\setlength{\columnsep}{0.6cm}";

/// Compiles these files of the folders in `all`, and gives the paper's text.
fn compile(sandbox: &Sandbox, preamble: &str, is_wanted: impl Fn(&str) -> bool) -> String {
    let mut body = String::new();
    for path in sandbox.run("ls all/*/*.tex").ok().stdout.lines() {
        let (folder, name) = path.rsplit_once('/').unwrap();
        if is_wanted(name) {
            if name == "figures-float.tex" {
                body += &format!("\\graphicspath{{{{{folder}/}}}}");
            }
            body += &format!("\\input{{{path}}}\\clearpage\n");
        }
    }
    let packages = "booktabs,graphicx";
    let paper =
        format!("{preamble}\\usepackage{{{packages}}}\\begin{{document}}\n{body}\\end{{document}}");
    sandbox.write("paper.tex", paper);
    let latex = required("PMO_TEST_LATEX");
    let log = sandbox
        .run(&format!(
            "'{}' -halt-on-error -interaction=nonstopmode paper.tex",
            latex.display()
        ))
        .ok()
        .stdout;
    let faults = Regex::new(r"(?s)(Overfull|Float too large|pdfTeX warning).{0,300}").unwrap();
    assert_eq!(
        faults.find(&log).map(|found| found.as_str()),
        None,
        "{preamble}"
    );
    sandbox.run("pdftotext paper.pdf -").ok().stdout
}

#[test]
#[ignore = "needs PMO_TEST_LATEX"]
fn tables_and_figures_fit_a_plain_article_and_an_acl_paper() {
    let sandbox = tiny::system();
    let reranked = samples::reranked();
    let marked_up = samples::with_markup();
    let metrics = "--metrics bleu,ribes,ter,chrf++,0.5*bleu+0.5*ter";
    let methods = "--methods pmo-pro,pro,mert --runs 3 --decodes 6";
    sandbox
        .run(&format!(
            "pmo compare {SYSTEM} {TEST_SET} {metrics} {methods} --working-dir wide"
        ))
        .ok();
    sandbox
        .run(&format!("pmo tune {SYSTEM} --decodes 3 --working-dir run"))
        .ok();
    let folders = [
        sandbox.path("wide"),
        sandbox.path("run"),
        reranked.path("work"),
        marked_up.path("c"),
    ]
    .into_iter()
    .enumerate();
    for (number, folder) in folders {
        sandbox
            .run(&format!(
                "mkdir -p all && cp -r '{}/report' all/{number}",
                folder.display()
            ))
            .ok();
    }
    assert!(
        sandbox
            .read("all/0/decodes.tex")
            .contains("Runs over several pages")
    );
    // Its many figures would only slow the test.
    sandbox.run("rm all/0/figures-float.tex").ok();

    let bare = compile(&sandbox, ARTICLE, |name| !name.contains("-float"));
    assert!(bare.contains("chrF++"), "{bare}");
    // A long name may be broken across lines.
    assert!(bare.replace('\n', "").contains(r"\stop{"), "{bare}");
    assert!(!bare.contains("Signature"), "{bare}");
    compile(&sandbox, ARTICLE, |name| name.contains("-float"));
    let paper: String = compile(&sandbox, ACL, |_| true)
        .split_whitespace()
        .collect();
    for signature in sandbox.run("pmo frontier run --json").json()["signatures"]
        .as_array()
        .unwrap()
    {
        assert!(
            paper.contains(signature.as_str().unwrap()),
            "no {signature} in: {paper}"
        );
    }

    let figure = "all/2/frontier-dev-1-2.pdf";
    let read = sandbox
        .run(&format!(
            "pdffonts {figure} && pdfinfo {figure} && pdftotext {figure} -"
        ))
        .ok();
    assert_eq!(read.stderr, "");
    let expected = concat!(
        r"(?s)DejaVuSansCondensed +CID TrueType +Identity-H +yes yes yes",
        r".*size: +218 x.*dev mqm \(lower is better\)"
    );
    assert!(
        Regex::new(expected).unwrap().is_match(&read.stdout),
        "{}",
        read.stdout
    );
}
